/* The tables of signed distance fields. A field is compiled to a tape: straight-line code that maps
 * a point to a value, which is negative inside. python/caustica/sdf/_tape.py writes the tapes. */
#pragma once

#include "base/kinds.h"
#include "math/vector.h"

/* OPERATION(name, operand count, constant count). The operands are registers a, b and c. The
 * constants are v.x, v.y, v.z, w and half of Constants, in that order. Except for OP_COPY, a unary
 * operation is applied to u = v.x a + v.y, which saves an OP_AFFINE before it. */
#define EACH_OPERATION(OPERATION)                                                                  \
    OPERATION(OP_COPY, 1, 0) /* a */                                                               \
    OPERATION(OP_ABS, 1, 2)                                                                        \
    OPERATION(OP_SQUARE, 1, 2)                                                                     \
    OPERATION(OP_SQRT, 1, 2)                                                                       \
    OPERATION(OP_RECIPROCAL, 1, 2)                                                                 \
    OPERATION(OP_EXP, 1, 2)                                                                        \
    OPERATION(OP_LOG, 1, 2)                                                                        \
    OPERATION(OP_SIN, 1, 2)   /* sin(2 pi u) */                                                    \
    OPERATION(OP_FLOOR, 1, 4) /* floor(u), clamped to [v.z, w] */                                  \
    OPERATION(OP_MULTIPLY, 2, 0)                                                                   \
    OPERATION(OP_ANGLE, 2, 0) /* atan2(b, a), in radians */                                        \
    OPERATION(OP_MIN, 2, 0)                                                                        \
    OPERATION(OP_MAX, 2, 0)                                                                        \
    OPERATION(OP_SMOOTH_MIN, 2, 2) /* quadratic blend where |a - b| < v.x; v.y = 1 / v.x */        \
    OPERATION(OP_SMOOTH_MAX, 2, 2)                                                                 \
    OPERATION(OP_AFFINE, 3, 4) /* dot(v, (a, b, c)) + w */                                         \
    OPERATION(OP_LENGTH, 3, 4) /* distance to the point v, minus w */                              \
    OPERATION(OP_BOX, 3, 7)    /* signed distance to the box v +- half, minus w */                 \
    OPERATION(OP_CORNER, 3, 4) /* signed distance to the octant (a, b, c) <= v, minus w */         \
    OPERATION(OP_RANDOM, 3, 1) /* hash of three integers and the seed v.x, in [-1, 1] */           \
    OPERATION(OP_SPLINE, 3, 1) /* row v.x of `splines`, at a position in units of its cells */

typedef enum { EACH_OPERATION(ENUMERATOR) } Operation;

enum { OP_COUNT = EACH_OPERATION(PLUS_ONE) };

/* An instruction's immediate arguments. Its operation is the tag that gives them their meaning:
 * read them through the accessors below. */
typedef struct {
    Vec3 v;
    float w;
    Vec3 half; /* OP_BOX only */
} Constants;

#define CONSTANT_COUNT 7
#define COMMON_CONSTANT_COUNT 4 /* v and w: all that any operation but OP_BOX reads */

KERNEL float unary_scale(Constants k) { return k.v.x; }
KERNEL float unary_offset(Constants k) { return k.v.y; }
KERNEL float floor_min(Constants k) { return k.v.z; }
KERNEL float floor_max(Constants k) { return k.w; }
KERNEL float blend_width(Constants k) { return k.v.x; }
KERNEL float blend_inverse_width(Constants k) { return k.v.y; }
KERNEL Vec3 affine_weights(Constants k) { return k.v; }
KERNEL float affine_offset(Constants k) { return k.w; }
KERNEL Vec3 primitive_center(Constants k) { return k.v; } /* OP_LENGTH, OP_BOX and OP_CORNER */
KERNEL float primitive_radius(Constants k) { return k.w; }
KERNEL float random_seed(Constants k) { return k.v.x; }
KERNEL int32_t spline_index(Constants k) { return (int32_t)k.v.x; }

/* Instruction.flags */
enum {
    IS_PIECEWISE_CONSTANT = 1, /* depends on the point only through OP_FLOOR */
    KEEPS_PAINT = 2,           /* a min or max takes a's paint even where b gives the value */
};

/* Tapes are in single-assignment form: registers 0 to 2 hold the point, register 3 holds zero, and
 * instruction i writes register 4 + i. */
#define ZERO_REGISTER 3
#define FIXED_REGISTERS 4

typedef struct {
    union { /* the same data, by name and by index */
        Constants constants;
        _Alignas(16) float numbers[CONSTANT_COUNT];
    };
    int32_t paint;            /* of the result, if no operand has one; 0 is unpainted */
    int32_t operation, flags; /* an Operation; the bits above */
    int32_t operands[3];      /* registers; ZERO_REGISTER where unused */
} Instruction;

/* A uniform tricubic B-spline, with size + 3 coefficients along each axis and z varying fastest. */
typedef struct {
    int32_t first;          /* index of its first coefficient in `samples` */
    int32_t size[3];        /* in cells */
    int32_t is_periodic;    /* if not, it is evaluated only within [0, size] */
    float slope, curvature; /* bounds on the first and second derivatives in any direction */
} Spline;

/* See geometry/sdf/marchers.h. */
typedef enum { MARCHER_SEGMENT, MARCHER_SPHERE, MARCHER_RELAXED, MARCHER_FIXED } MarcherKind;
enum { MARCHER_COUNT = MARCHER_FIXED + 1 };

/* Lengths are in field space, where the tape is evaluated. Object space [-1, 1]^3 maps to the box
 * from -half to half. */
typedef struct {
    int32_t first_instruction, instruction_count, paint_count;
    Vec3 half;
    Bounds bounds; /* of the surface: wider than `half`, and much wider if it is infinite */
    int32_t is_infinite;
    float octree_half_size; /* half the side of the root cell; 0 for no octree */
    int32_t proxy;          /* a mesh that encloses the surface, or NONE */
    float tolerance;        /* the most by which the value must pass zero for a hit */
    int32_t marcher;        /* a MarcherKind */
    int32_t max_steps;
    float lipschitz;  /* Lipschitz bound for sphere tracing */
    float relaxation; /* over-relaxation factor for sphere tracing; 1 for MARCHER_SPHERE */
    float fixed_step; /* step length of MARCHER_FIXED */
} Field;
