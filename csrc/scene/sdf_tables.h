/* Signed distance fields as tables: each is a tape of instructions from a point to a value, which
 * is negative inside. */
#pragma once

#include "math/vector.h"

/* OPERATION(name, operands, constants). The operands are a, b and c, and the constants are those of
 * Constants, in order. An operation of one operand works on u = v.x a + v.y. */
#define EACH_OPERATION(OPERATION)                                                                  \
    OPERATION(OP_COPY, 1, 0) /* a itself */                                                        \
    OPERATION(OP_ABS, 1, 2)                                                                        \
    OPERATION(OP_SQUARE, 1, 2)                                                                     \
    OPERATION(OP_SQRT, 1, 2)                                                                       \
    OPERATION(OP_RECIPROCAL, 1, 2)                                                                 \
    OPERATION(OP_EXP, 1, 2)                                                                        \
    OPERATION(OP_LOG, 1, 2)                                                                        \
    OPERATION(OP_SIN, 1, 2)   /* of u turns */                                                     \
    OPERATION(OP_FLOOR, 1, 4) /* held within [v.z, w] */                                           \
    OPERATION(OP_MULTIPLY, 2, 0)                                                                   \
    OPERATION(OP_ANGLE, 2, 0) /* of the point (a, b), in radians */                                \
    OPERATION(OP_MIN, 2, 0)                                                                        \
    OPERATION(OP_MAX, 2, 0)                                                                        \
    OPERATION(OP_SMOOTH_MIN, 2, 2) /* blends where they differ by less than v.x = 1 / v.y */       \
    OPERATION(OP_SMOOTH_MAX, 2, 2)                                                                 \
    OPERATION(OP_AFFINE, 3, 4) /* v . (a, b, c) + w */                                             \
    OPERATION(OP_LENGTH, 3, 4) /* the distance from v, less w */                                   \
    OPERATION(OP_BOX, 3, 7)    /* from a box about v, less w */                                    \
    OPERATION(OP_CORNER, 3, 4) /* from all that lies below v, less w */                            \
    OPERATION(OP_RANDOM, 3, 1) /* in [-1, 1], from three whole numbers and the seed v.x */         \
    OPERATION(OP_SPLINE, 3, 1) /* number v.x, at a place in units of its samples */

#define DECLARE_OPERATION(name, operands, constants) name,
typedef enum { EACH_OPERATION(DECLARE_OPERATION) OP_COUNT } Operation;

typedef struct {
    Vec3 v;
    float w;
    Vec3 half;
} Constants;

#define CONSTANT_COUNT 7

enum {
    IS_PIECEWISE_CONSTANT = 1, /* constant along a segment, as far as that reaches */
    KEEPS_PAINT = 2,           /* a's paint shows, even where b decides the value */
};

/* Registers 0 to 2 hold the point, and 3 holds zero. Instruction i writes number 4 + i. */
#define ZERO_REGISTER 3
#define FIXED_REGISTERS 4

typedef struct {
    union {
        Constants constants;
        _Alignas(16) float numbers[CONSTANT_COUNT];
    };
    int32_t paint; /* which its result has if no operand has any; 0 is none */
    int32_t operation, flags;
    int32_t operands[3];
} Instruction;

/* A tricubic B-spline, with size + 3 coefficients along each axis and z changing fastest. */
typedef struct {
    int32_t first; /* in `samples` */
    int32_t size[3];
    int32_t is_periodic;    /* whether it repeats; if not, it is asked only within [0, size] */
    float slope, curvature; /* bounds, in any direction */
} Spline;

typedef enum {
    MARCHER_SEGMENT,
    MARCHER_SPHERE,
    MARCHER_RELAXED,
    MARCHER_FIXED,
    MARCHER_COUNT
} MarcherKind;

/* Lengths are the tape's own. An object's [-1, 1] is `half` here. */
typedef struct {
    int32_t first_instruction, instruction_count, paint_count;
    Vec3 half;
    Bounds bounds; /* of its surface; wider than `half`, and much wider if it is endless */
    int32_t is_infinite;
    float octree_half_size; /* half the side of the cube that is split into cells; or 0 */
    int32_t proxy;          /* a mesh about its surface, or NONE */
    float
        tolerance; /* the most by which a ray must pass zero to hit: see geometry/sdf/marchers.h */
    int32_t marcher, max_steps;
    float lipschitz; /* the Lipschitz constant that spheres go by */
    float stride;    /* a fixed step's length, or the factor of over-relaxation */
} Field;
