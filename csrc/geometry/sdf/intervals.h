/* Interval bounds on each tape operation, over a box or along a ray segment.
 *
 * Over a box this is ordinary interval arithmetic: [low, high] holds every value in the box, and
 * `value` is that at its centre.
 *
 * Along a segment, `value` is exact at the start, and the function stays between the two straight
 * lines from there to `low` and to `high` at the end: a one-sided Lipschitz bound in each
 * direction, local to this segment. That is far tighter. A convex operation lies above its tangent
 * and below its chord, so near a root the march converges as Newton's method does. */
#pragma once

#include "geometry/sdf/operations.h"

/* The least radius by which the bounds on OP_ANGLE divide. Its inverse square is finite. */
#define ANGLE_MIN_RADIUS 1e-15f

typedef struct {
    float value, low, high;
} Interval;

/* The intervals of the three operands. */
typedef struct {
    Vec3 value, low, high;
} Intervals;

KERNEL Interval interval(float value, float low, float high) {
    return MAKE(Interval, value, low, high);
}

/* Bounds offset + dot(weights, x) for x in [low, high], over the first `count` components. */
KERNEL Interval bound_affine(float offset, Vec3 weights, int count, Vec3 low, Vec3 high) {
    Vec3 a = mul3(weights, low), b = mul3(weights, high);
    Vec3 lower = min3(a, b), upper = max3(a, b);
    if (count > 1)
        lower.x += lower.y, upper.x += upper.y;
    if (count > 2)
        lower.x += lower.z, upper.x += upper.z;
    return interval(offset, offset + lower.x, offset + upper.x);
}

/* Bounds the first-order Taylor expansion f of an operation of `count` operands. */
KERNEL Interval bound_tangent(Dual f, int count, Intervals in) {
    return bound_affine(f.value, f.partials, count, sub(in.low, in.value), sub(in.high, in.value));
}

/* The greatest deviation of each operand from its `value`. */
KERNEL Vec3 max_deviation(Intervals in) {
    return max3(sub(in.high, in.value), sub(in.value, in.low));
}

/* The tighter of the Lipschitz bound and Taylor's second-order bound, for a function whose first
 * and second derivatives are at most `slope` and `curvature`, within `deviation` of the start. */
KERNEL Interval bound_taylor(Interval tangent, float deviation, float slope, float curvature) {
    float remainder = 0.5f * curvature * deviation * deviation;
    return interval(tangent.value, maxf(tangent.low - remainder, tangent.value - slope * deviation),
                    minf(tangent.high + remainder, tangent.value + slope * deviation));
}

KERNEL float farther_end(float center, float low, float high) {
    return selectf(high - center > center - low, high, low);
}

/* For a convex operation that grows with each operand's distance from `center`. */
KERNEL Interval bound_convex(Operation op, Constants k, Vec3 center, bool is_box, Intervals in,
                             Interval tangent) {
    Vec3 far =
        vec3(farther_end(center.x, in.low.x, in.high.x), farther_end(center.y, in.low.y, in.high.y),
             farther_end(center.z, in.low.z, in.high.z));
    Vec3 near = min3(max3(center, in.low), in.high);
    return interval(tangent.value, is_box ? eval_operation(op, k, near).value : tangent.low,
                    eval_operation(op, k, far).value);
}

/* Bounds x * y over a rectangle. */
KERNEL Interval bound_product(Vec3 low, Vec3 high) {
    float a = low.x * low.y, b = low.x * high.y, c = high.x * low.y, d = high.x * high.y;
    return interval(0, minf(minf(a, b), minf(c, d)), maxf(maxf(a, b), maxf(c, d)));
}

KERNEL bool contains_integer(float low, float high) { return floorf(high) >= low; }

/* The branch cut of atan2 is the negative x axis. */
KERNEL bool overlaps_branch_cut(Vec3 low, Vec3 high) {
    return (low.x <= 0) & (low.y <= 0) & (high.y >= 0);
}

/* At radius r, the angle's slope is 1 / r and its curvature at most 1 / r^2. */
KERNEL Interval bound_angle(bool is_box, Intervals in, Interval tangent) {
    Vec3 deviations = max_deviation(in);
    float deviation = sqrtf(square(deviations.x) + square(deviations.y));
    float radius = sqrtf(square(in.value.x) + square(in.value.y));
    float slope = 1 / maxf(radius - deviation, ANGLE_MIN_RADIUS);
    Interval f = bound_taylor(tangent, deviation, slope, slope * slope);
    bool wraps = overlaps_branch_cut(in.low, in.high);
    return is_box ? interval(f.value, selectf(wraps, -PI, maxf(f.low, -PI)),
                             selectf(wraps, PI, minf(f.high, PI)))
                  : f;
}

/* Over a box if `is_box`, else along a segment. The bounds may be NaN or infinite: pass them
 * through finite_interval. `op` and `is_box` are compile-time constants. */
KERNEL Interval bound_operation(Operation op, Constants k, bool is_box, Intervals in) {
    Dual f = eval_operation(op, k, in.value);
    Interval tangent = bound_tangent(f, operand_count(op), in);
    float value = f.value, at_low = eval_operation(op, k, in.low).value,
          at_high = eval_operation(op, k, in.high).value;
    float u = in.value.x, low = in.low.x, high = in.high.x;
    switch (op) {
    case OP_COPY:
        return interval(u, low, high);
    case OP_ABS:
    case OP_SQUARE:
        return bound_convex(op, k, vec3(0, 0, 0), is_box, in, tangent);
    case OP_LENGTH:
    case OP_BOX:
        return bound_convex(op, k, primitive_center(k), is_box, in, tangent);
    case OP_EXP: /* increasing and convex */
    case OP_MAX:
    case OP_SMOOTH_MAX:
    case OP_CORNER:
        return interval(value, is_box ? at_low : tangent.low, at_high);
    case OP_MIN: /* increasing and concave */
    case OP_SMOOTH_MIN:
        return interval(value, at_low, is_box ? at_high : tangent.high);
    case OP_SQRT: /* likewise; if the bound on u passes 0, the chord to there is extrapolated */
        at_low = is_box ? at_low : selectf(low < 0, value * low / maxf(u, TINY), at_low);
        return interval(value, at_low, is_box ? at_high : tangent.high);
    case OP_LOG: {
        float chord = (value - TAPE_MIN_LOG) * low / maxf(u, TINY) + TAPE_MIN_LOG;
        at_low = is_box ? at_low : selectf(low < 0, chord, at_low);
        return interval(value, at_low, is_box ? at_high : tangent.high);
    }
    case OP_RECIPROCAL: {
        bool avoids_pole = (minf(low, u) > 0) | (maxf(high, u) < 0);
        bool is_positive = is_box & (low >= 0);
        return interval(value,
                        selectf(avoids_pole | is_positive,
                                selectf(is_box | (u < 0), at_high, tangent.low),
                                -TAPE_MAX_QUOTIENT),
                        selectf(avoids_pole, selectf(is_box | (u > 0), at_low, tangent.high),
                                TAPE_MAX_QUOTIENT));
    }
    case OP_SIN: /* minima are at u = n - 1/4 and maxima at u = n + 1/4 */
        if (!is_box)
            return bound_taylor(tangent, max_deviation(in).x, 2 * PI, 4 * PI * PI);
        return interval(
            value, selectf(contains_integer(low + 0.25f, high + 0.25f), -1, minf(at_low, at_high)),
            selectf(contains_integer(low - 0.25f, high - 0.25f), 1, maxf(at_low, at_high)));
    case OP_FLOOR: /* along a segment, valid only up to fraction_before_floor_jump */
        return is_box ? interval(value, at_low, at_high) : interval(value, value, value);
    case OP_MULTIPLY: { /* along a segment, the tangent plus the second-order term */
        Interval product = is_box ? bound_product(in.low, in.high)
                                  : bound_product(sub(in.low, in.value), sub(in.high, in.value));
        return is_box ? interval(value, product.low, product.high)
                      : interval(value, tangent.low + minf(product.low, 0),
                                 tangent.high + maxf(product.high, 0));
    }
    case OP_ANGLE: /* along a segment, valid only up to fraction_before_angle_jump */
        return bound_angle(is_box, in, tangent);
    case OP_AFFINE: {
        Interval sum = bound_affine(affine_offset(k), affine_weights(k), 3, in.low, in.high);
        return interval(value, sum.low, sum.high);
    }
    case OP_RANDOM: {
        bool is_point = max_component(sub(in.high, in.low)) == 0;
        return interval(value, selectf(is_point, value, -1), selectf(is_point, value, 1));
    }
    case OP_SPLINE: /* see bound_spline */
        break;
    }
    __builtin_unreachable();
}

/* Clamps the bounds to +-UNBOUNDED. A NaN becomes the widest bound. */
KERNEL Interval finite_interval(Interval f) {
    return interval(f.value, minf(maxf(f.low, -UNBOUNDED), UNBOUNDED),
                    maxf(minf(f.high, UNBOUNDED), -UNBOUNDED));
}

/* The fraction of a segment after which a quantity may have moved by `distance`, if it moves by at
 * most `max_change` over the whole. */
KERNEL float fraction_before(float distance, float max_change) {
    return selectf(max_change > distance, distance / maxf(max_change, TINY), 1);
}

/* The fraction of a segment on which a floor or an angle is certain to be continuous. Its bounds
 * hold only that far, so the marcher steps to the jump and starts a new segment. */
KERNEL float fraction_before_floor_jump(Constants k, Intervals in, float value) {
    float u = in.value.x, rise = in.high.x - u, fall = u - in.low.x;
    return minf(selectf(value < floor_max(k), fraction_before(value + 1 - u, rise), 1),
                selectf(value > floor_min(k), fraction_before(u - value, fall), 1));
}

KERNEL float fraction_before_angle_jump(Intervals in) {
    Vec3 rise = sub(in.high, in.value), fall = sub(in.value, in.low);
    float to_x_axis =
        fraction_before(fabsf(in.value.y), selectf(sign(in.value.y) > 0, fall.y, rise.y));
    return maxf(to_x_axis, fraction_before(maxf(in.value.x, 0), fall.x));
}
