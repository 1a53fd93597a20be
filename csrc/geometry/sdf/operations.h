/* The value of each operation of a tape, with its exact partial derivatives. At a kink they are
 * those of one side, so a true distance has a unit gradient everywhere. */
#pragma once

#include "math/elementary.h"
#include "math/sampler.h"
#include "scene/sdf_tables.h"

#define UNBOUNDED 1e36f

typedef struct {
    float value;
    Vec3 partials; /* by a, or u; by b; and by c */
} Dual;

#define OPERANDS_CASE(name, operands, constants) operation == (name) ? (operands):
#define CONSTANTS_CASE(name, operands, constants) operation == (name) ? (constants):
// NOLINTBEGIN(bugprone-branch-clone)
KERNEL int operand_count(Operation operation) { return EACH_OPERATION(OPERANDS_CASE) 0; }
KERNEL int constant_count(Operation operation) { return EACH_OPERATION(CONSTANTS_CASE) 0; }
// NOLINTEND(bugprone-branch-clone)

KERNEL bool is_unary(Operation op) { return op >= OP_ABS && op <= OP_FLOOR; }
KERNEL bool is_choice(Operation op) { return op >= OP_MIN && op <= OP_SMOOTH_MAX; }
KERNEL bool is_minimum(Operation op) { return op == OP_MIN || op == OP_SMOOTH_MIN; }
KERNEL bool is_blend(Operation op) { return op == OP_SMOOTH_MIN || op == OP_SMOOTH_MAX; }

/* Whether u is outside its domain. */
KERNEL bool is_undefined(Operation op, float u) {
    return (op == OP_SQRT || op == OP_LOG) & (u < 0);
}

KERNEL Dual expansion(float value, float by_a, float by_b) {
    Dual e = {value, vec3(by_a, by_b, 0)};
    return e;
}

KERNEL float safe_inverse(float u) { return 1 / copysignf(maxf(fabsf(u), 1e-18f), u); }

/* The quadratic blend, which lies up to a quarter of its width beyond both. `way` is 1 for the
 * greater and -1 for the lesser. */
KERNEL Dual blend(float way, Constants k, bool is_smooth, float a, float b) {
    float near = is_smooth ? maxf(1 - fabsf(a - b) * k.v.y, 0) : 0;
    bool first = way > 0 ? a >= b : a <= b;
    float value = selectf(first, a, b), share = selectf(first, 1 - 0.5f * near, 0.5f * near);
    return expansion(is_smooth ? value + way * 0.25f * k.v.x * near * near : value, share,
                     1 - share);
}

KERNEL Dual from_point(Vec3 q) {
    float distance = length(q);
    Dual e = {distance, select3(distance > 0, scale(q, 1 / maxf(distance, TINY)), vec3(1, 0, 0))};
    return e;
}

/* The signed distance from the octant in which no coordinate is positive. */
KERNEL Dual from_corner(Vec3 q) {
    Dual outside = from_point(max3(q, vec3(0, 0, 0)));
    float top = max_component(q), x = selectf(q.x == top, 1, 0), y = selectf(q.y == top, 1 - x, 0);
    Dual e = {selectf(outside.value > 0, outside.value, top),
              select3(outside.value > 0, outside.partials, vec3(x, y, 1 - x - y))};
    return e;
}

KERNEL uint32_t whole_bits(float v) { return (uint32_t)(int32_t)clampf(v, -2e9f, 2e9f); }

/* All but OP_SPLINE. For a unary operation, p.x is u. */
KERNEL Dual expand(Operation op, Constants k, Vec3 p) {
    float u = p.x;
    switch (op) {
    case OP_ABS:
        return expansion(fabsf(u), sign(u), 0);
    case OP_SQUARE:
        return expansion(u * u, 2 * u, 0);
    case OP_SQRT:
        return expansion(safe_sqrt(u), 0.5f * safe_inverse(safe_sqrt(u)), 0);
    case OP_RECIPROCAL:
        return expansion(safe_inverse(u), -square(safe_inverse(u)), 0);
    case OP_EXP: {
        float less = exp_neg(fabsf(minf(u, 41))), value = selectf(u > 0, safe_inverse(less), less);
        return expansion(value, value, 0);
    }
    case OP_LOG:
        return expansion(fast_log(maxf(u, 1e-36f)), 1 / maxf(u, 1e-36f), 0);
    case OP_SIN: {
        Vec2 turn = cos_sin_turns(u - floorf(u));
        return expansion(turn.y, 2 * PI * turn.x, 0);
    }
    case OP_FLOOR:
        return expansion(clampf(floorf(u), k.v.z, k.w), 0, 0);
    case OP_MULTIPLY:
        return expansion(p.x * p.y, p.y, p.x);
    case OP_ANGLE: {
        float rate = 1 / maxf(p.x * p.x + p.y * p.y, 1e-36f);
        return expansion(2 * PI * atan2_turns(p.x, p.y), -p.y * rate, p.x * rate);
    }
    case OP_MIN:
    case OP_MAX:
    case OP_SMOOTH_MIN:
    case OP_SMOOTH_MAX:
        return blend(is_minimum(op) ? -1 : 1, k, is_blend(op), p.x, p.y);
    case OP_AFFINE: {
        Dual e = {dot(k.v, p) + k.w, k.v};
        return e;
    }
    case OP_LENGTH:
    case OP_CORNER: {
        Dual e = op == OP_LENGTH ? from_point(sub(p, k.v)) : from_corner(sub(p, k.v));
        e.value -= k.w;
        return e;
    }
    case OP_BOX: {
        Vec3 q = sub(p, k.v);
        Dual e = from_corner(sub(abs3(q), k.half));
        e.partials = vec3(copysignf(e.partials.x, q.x), copysignf(e.partials.y, q.y),
                          copysignf(e.partials.z, q.z));
        e.value -= k.w;
        return e;
    }
    case OP_RANDOM: {
        uint32_t bits = hash_pair(hash_pair(whole_bits(k.v.x), whole_bits(p.x)),
                                  hash_pair(whole_bits(p.y), whole_bits(p.z)));
        return expansion(2 * unit_float(bits) - 1, 0, 0);
    }
    default:
        return expansion(u, 1, 0);
    }
}

/* For a floor, a reciprocal or an angle: a function of a and b that is zero where it jumps. */
KERNEL Dual jump_of(Operation op, Constants k, Vec3 p) {
    if (op == OP_ANGLE)
        return expansion(selectf(p.x < 0, p.y, UNBOUNDED), 0, 1);
    return expansion(op == OP_FLOOR ? p.x - floorf(p.x + 0.5f) : p.x, k.v.x, 0);
}
