/* The value and exact partial derivatives of each tape operation, for forward-mode automatic
 * differentiation. At a kink the derivatives are one-sided, so an exact distance has a unit
 * gradient everywhere. */
#pragma once

#include "math/elementary.h"
#include "math/sampler.h"
#include "scene/sdf_tables.h"

/* Stands for infinity, which times zero would be NaN. A sum of a few is still a finite float. */
#define UNBOUNDED 1e36f

/* Operands are clamped so that values, and the squares in their derivatives, stay finite. */
#define TAPE_MIN_DIVISOR 1e-18f
#define TAPE_MAX_QUOTIENT 1e18f  /* 1 / TAPE_MIN_DIVISOR */
#define TAPE_MIN_POSITIVE 1e-36f /* of a logarithm's argument, or a squared divisor */
#define TAPE_MIN_LOG (-83)       /* just below log(TAPE_MIN_POSITIVE) */
#define TAPE_MAX_EXPONENT 41     /* just below log(TAPE_MAX_QUOTIENT) */
#define TAPE_MAX_INTEGER 2e9f    /* fits in an int32_t */

/* A dual number. For one operation, `partials` are with respect to a (or u), b and c; for a whole
 * tape, they are the gradient. */
typedef struct {
    float value;
    Vec3 partials;
} Dual;

KERNEL Dual dual(float value, float d_da, float d_db) {
    return MAKE(Dual, value, vec3(d_da, d_db, 0));
}

#define OPERAND_COUNT_CASE(name, operands, constants)                                              \
    case name:                                                                                     \
        return operands;
#define CONSTANT_COUNT_CASE(name, operands, constants)                                             \
    case name:                                                                                     \
        return constants;

// NOLINTBEGIN(bugprone-branch-clone)
KERNEL int operand_count(Operation op) {
    switch (op) { EACH_OPERATION(OPERAND_COUNT_CASE) }
    __builtin_unreachable();
}

KERNEL int constant_count(Operation op) {
    switch (op) { EACH_OPERATION(CONSTANT_COUNT_CASE) }
    __builtin_unreachable();
}
// NOLINTEND(bugprone-branch-clone)

/* Whether it is applied to u = scale * a + offset. */
KERNEL bool is_unary(Operation op) { return operand_count(op) == 1 && op != OP_COPY; }

KERNEL bool is_minimum(Operation op) { return op == OP_MIN || op == OP_SMOOTH_MIN; }
KERNEL bool is_blend(Operation op) { return op == OP_SMOOTH_MIN || op == OP_SMOOTH_MAX; }
KERNEL bool is_min_or_max(Operation op) { return op == OP_MIN || op == OP_MAX || is_blend(op); }

/* Whether it is undefined for u < 0. */
KERNEL bool needs_non_negative(Operation op) { return op == OP_SQRT || op == OP_LOG; }

KERNEL float safe_inverse(float u) { return 1 / copysignf(maxf(fabsf(u), TAPE_MIN_DIVISOR), u); }

/* The maximum (sense = 1) or minimum (sense = -1). If `is_smooth`, the quadratic blend, which goes
 * beyond both operands by up to a quarter of its width. */
KERNEL Dual min_or_max(float sense, Constants k, bool is_smooth, float a, float b) {
    float h = is_smooth ? maxf(1 - fabsf(a - b) * blend_inverse_width(k), 0) : 0;
    bool takes_a = sense > 0 ? a >= b : a <= b;
    float value = selectf(takes_a, a, b), weight = selectf(takes_a, 1 - 0.5f * h, 0.5f * h);
    return dual(is_smooth ? value + sense * 0.25f * blend_width(k) * h * h : value, weight,
                1 - weight);
}

KERNEL Dual distance_to_origin(Vec3 q) {
    float distance = length(q);
    return MAKE(Dual, distance,
                select3(distance > 0, scale(q, 1 / maxf(distance, TINY)), vec3(1, 0, 0)));
}

/* The signed distance to the octant in which no coordinate is positive. */
KERNEL Dual distance_to_octant(Vec3 q) {
    Dual outside = distance_to_origin(max3(q, vec3(0, 0, 0)));
    float inside = max_component(q);
    float x = selectf(q.x == inside, 1, 0), y = selectf(q.y == inside, 1 - x, 0);
    return MAKE(Dual, selectf(outside.value > 0, outside.value, inside),
                select3(outside.value > 0, outside.partials, vec3(x, y, 1 - x - y)));
}

KERNEL uint32_t integer_bits(float v) {
    return (uint32_t)(int32_t)clampf(v, -TAPE_MAX_INTEGER, TAPE_MAX_INTEGER);
}

/* One operation on the operands p = (a, b, c); for a unary one, p.x is u. `op` is a compile-time
 * constant at every call, so the switch folds away and the loop over lanes vectorises. */
KERNEL Dual eval_operation(Operation op, Constants k, Vec3 p) {
    float u = p.x;
    switch (op) {
    case OP_COPY:
        return dual(u, 1, 0);
    case OP_ABS:
        return dual(fabsf(u), sign(u), 0);
    case OP_SQUARE:
        return dual(u * u, 2 * u, 0);
    case OP_SQRT:
        return dual(safe_sqrt(u), 0.5f * safe_inverse(safe_sqrt(u)), 0);
    case OP_RECIPROCAL:
        return dual(safe_inverse(u), -square(safe_inverse(u)), 0);
    case OP_EXP: {
        float decay = exp_neg(fabsf(minf(u, TAPE_MAX_EXPONENT)));
        float value = selectf(u > 0, safe_inverse(decay), decay);
        return dual(value, value, 0);
    }
    case OP_LOG:
        return dual(fast_log(maxf(u, TAPE_MIN_POSITIVE)), 1 / maxf(u, TAPE_MIN_POSITIVE), 0);
    case OP_SIN: {
        Vec2 cos_sin = cos_sin_turns(u - floorf(u));
        return dual(cos_sin.y, 2 * PI * cos_sin.x, 0);
    }
    case OP_FLOOR:
        return dual(clampf(floorf(u), floor_min(k), floor_max(k)), 0, 0);
    case OP_MULTIPLY:
        return dual(p.x * p.y, p.y, p.x);
    case OP_ANGLE: {
        float inverse_r2 = 1 / maxf(p.x * p.x + p.y * p.y, TAPE_MIN_POSITIVE);
        return dual(2 * PI * atan2_turns(p.x, p.y), -p.y * inverse_r2, p.x * inverse_r2);
    }
    case OP_MIN:
    case OP_MAX:
    case OP_SMOOTH_MIN:
    case OP_SMOOTH_MAX:
        return min_or_max(is_minimum(op) ? -1 : 1, k, is_blend(op), p.x, p.y);
    case OP_AFFINE:
        return MAKE(Dual, dot(affine_weights(k), p) + affine_offset(k), affine_weights(k));
    case OP_LENGTH:
    case OP_CORNER: {
        Vec3 q = sub(p, primitive_center(k));
        Dual f = op == OP_LENGTH ? distance_to_origin(q) : distance_to_octant(q);
        f.value -= primitive_radius(k);
        return f;
    }
    case OP_BOX: {
        Vec3 q = sub(p, primitive_center(k));
        Dual f = distance_to_octant(sub(abs3(q), k.half));
        f.partials = vec3(copysignf(f.partials.x, q.x), copysignf(f.partials.y, q.y),
                          copysignf(f.partials.z, q.z));
        f.value -= primitive_radius(k);
        return f;
    }
    case OP_RANDOM: {
        uint32_t bits = hash_pair(hash_pair(integer_bits(random_seed(k)), integer_bits(p.x)),
                                  hash_pair(integer_bits(p.y), integer_bits(p.z)));
        return dual(2 * unit_float(bits) - 1, 0, 0);
    }
    case OP_SPLINE: /* reads the scene's tables: see run_spline */
        break;
    }
    __builtin_unreachable();
}

/* Three operations are discontinuous. Each has a function of a and b that is zero at its jump. */
KERNEL Dual floor_jump(Constants k, float u) {
    return dual(u - floorf(u + 0.5f), unary_scale(k), 0);
}
KERNEL Dual reciprocal_jump(Constants k, float u) { return dual(u, unary_scale(k), 0); }
KERNEL Dual angle_jump(float a, float b) { return dual(selectf(a < 0, b, UNBOUNDED), 0, 1); }
