/* Bounds on each operation of a tape, over a box or along a segment.
 *
 * Over a box, `low` and `high` are those of interval arithmetic, and `value` is at the middle.
 * Along a segment, `value` is at the start, and the truth stays between the straight lines from
 * there to `low` and to `high` at the end. That is far tighter: a convex operation lies above its
 * tangent and below its chord, so a march converges as Newton's method does. */
#pragma once

#include "geometry/sdf/operations.h"

typedef struct {
    float value, low, high;
} Interval;

/* The same of three operands. */
typedef struct {
    Vec3 value, low, high;
} Intervals;

KERNEL Interval interval(float value, float low, float high) {
    Interval e = {value, low, high};
    return e;
}

/* Of `value` plus the first `count` weights times these ends. */
KERNEL Interval weighted(float value, Vec3 weights, int count, Vec3 low, Vec3 high) {
    Vec3 a = mul3(weights, low), b = mul3(weights, high);
    Vec3 least = min3(a, b), most = max3(a, b);
    if (count > 1)
        least.x += least.y, most.x += most.y;
    if (count > 2)
        least.x += least.z, most.x += most.z;
    return interval(value, value + least.x, value + most.x);
}

KERNEL Interval tangent_of(Dual e, int count, Intervals in) {
    return weighted(e.value, e.partials, count, sub(in.low, in.value), sub(in.high, in.value));
}

/* How far each operand strays from its value. */
KERNEL Vec3 straying(Intervals in) { return max3(sub(in.high, in.value), sub(in.value, in.low)); }

/* For a function with these bounds on its slope and curvature, within `stray` of the start. */
KERNEL Interval near_tangent(Interval tangent, float stray, float slope, float curvature) {
    float bend = 0.5f * curvature * stray * stray;
    return interval(tangent.value, maxf(tangent.low - bend, tangent.value - slope * stray),
                    minf(tangent.high + bend, tangent.value + slope * stray));
}

KERNEL float farther(float center, float low, float high) {
    return selectf(high - center > center - low, high, low);
}

/* For an operation that is convex, and grows with each operand's distance from `center`. */
KERNEL Interval about_center(Operation op, Constants k, Vec3 center, bool is_box, Intervals in,
                             Interval tangent) {
    Vec3 far = vec3(farther(center.x, in.low.x, in.high.x), farther(center.y, in.low.y, in.high.y),
                    farther(center.z, in.low.z, in.high.z));
    Vec3 near = min3(max3(center, in.low), in.high);
    return interval(tangent.value, is_box ? expand(op, k, near).value : tangent.low,
                    expand(op, k, far).value);
}

KERNEL Interval product_range(Vec3 low, Vec3 high) {
    float a = low.x * low.y, b = low.x * high.y, c = high.x * low.y, d = high.x * high.y;
    return interval(0, minf(minf(a, b), minf(c, d)), maxf(maxf(a, b), maxf(c, d)));
}

KERNEL bool holds_whole_number(float low, float high) { return floorf(high) >= low; }

/* Whether a box meets the negative x axis, where an angle jumps. */
KERNEL bool meets_cut(Vec3 low, Vec3 high) { return (low.x <= 0) & (low.y <= 0) & (high.y >= 0); }

KERNEL Interval enclose_angle(bool is_box, Intervals in, Interval tangent) {
    Vec3 moved = straying(in);
    float stray = sqrtf(square(moved.x) + square(moved.y));
    float radius = sqrtf(square(in.value.x) + square(in.value.y));
    float rate = 1 / maxf(radius - stray, 1e-15f);
    Interval e = near_tangent(tangent, stray, rate, rate * rate);
    bool any = meets_cut(in.low, in.high);
    return is_box ? interval(e.value, selectf(any, -PI, maxf(e.low, -PI)),
                             selectf(any, PI, minf(e.high, PI)))
                  : e;
}

/* All but OP_SPLINE. The ends may be NaN or infinite: see `limited`. */
KERNEL Interval enclose_operation(Operation op, Constants k, bool is_box, Intervals in) {
    Dual e = expand(op, k, in.value);
    Interval tangent = tangent_of(e, operand_count(op), in);
    float value = e.value, at_low = expand(op, k, in.low).value,
          at_high = expand(op, k, in.high).value;
    float u = in.value.x, low = in.low.x, high = in.high.x;
    switch (op) {
    case OP_ABS:
    case OP_SQUARE:
        return about_center(op, k, vec3(0, 0, 0), is_box, in, tangent);
    case OP_LENGTH:
    case OP_BOX:
        return about_center(op, k, k.v, is_box, in, tangent);
    case OP_EXP:
    case OP_MAX:
    case OP_SMOOTH_MAX:
    case OP_CORNER:
        return interval(value, is_box ? at_low : tangent.low, at_high);
    case OP_MIN:
    case OP_SMOOTH_MIN:
        return interval(value, at_low, is_box ? at_high : tangent.high);
    case OP_SQRT: /* the chord runs to where the bound on u reaches zero, and on */
        at_low = is_box ? at_low : selectf(low < 0, value * low / maxf(u, TINY), at_low);
        return interval(value, at_low, is_box ? at_high : tangent.high);
    case OP_LOG:
        at_low =
            is_box ? at_low : selectf(low < 0, (value + 83) * low / maxf(u, TINY) - 83, at_low);
        return interval(value, at_low, is_box ? at_high : tangent.high);
    case OP_RECIPROCAL: {
        bool is_apart = (minf(low, u) > 0) | (maxf(high, u) < 0);
        bool is_positive = is_box & (low >= 0);
        return interval(value,
                        selectf(is_apart | is_positive,
                                selectf(is_box | (u < 0), at_high, tangent.low), -1e18f),
                        selectf(is_apart, selectf(is_box | (u > 0), at_low, tangent.high), 1e18f));
    }
    case OP_SIN:
        if (!is_box)
            return near_tangent(tangent, straying(in).x, 2 * PI, 4 * PI * PI);
        return interval(
            value,
            selectf(holds_whole_number(low + 0.25f, high + 0.25f), -1, minf(at_low, at_high)),
            selectf(holds_whole_number(low - 0.25f, high - 0.25f), 1, maxf(at_low, at_high)));
    case OP_FLOOR:
        return is_box ? interval(value, at_low, at_high) : interval(value, value, value);
    case OP_MULTIPLY: {
        Interval range = is_box ? product_range(in.low, in.high)
                                : product_range(sub(in.low, in.value), sub(in.high, in.value));
        return is_box ? interval(value, range.low, range.high)
                      : interval(value, tangent.low + minf(range.low, 0),
                                 tangent.high + maxf(range.high, 0));
    }
    case OP_ANGLE:
        return enclose_angle(is_box, in, tangent);
    case OP_AFFINE: {
        Interval ends = weighted(k.w, k.v, 3, in.low, in.high);
        return interval(value, ends.low, ends.high);
    }
    case OP_RANDOM: {
        bool is_one = max_component(sub(in.high, in.low)) == 0;
        return interval(value, selectf(is_one, value, -1), selectf(is_one, value, 1));
    }
    default:
        return interval(u, low, high);
    }
}

/* Finite; and with no bound where there was a NaN. */
KERNEL Interval limited(Interval e) {
    return interval(e.value, minf(maxf(e.low, -UNBOUNDED), UNBOUNDED),
                    maxf(minf(e.high, UNBOUNDED), -UNBOUNDED));
}

KERNEL float share_before(float gap, float approach) {
    return selectf(approach > gap, gap / maxf(approach, TINY), 1);
}

/* The share of a segment before the operation may jump. Its enclosure holds only that far, so a
 * march steps to the jump and starts afresh. */
KERNEL float reach_of(Operation op, Constants k, Intervals in, float value) {
    Vec3 rise = sub(in.high, in.value), fall = sub(in.value, in.low);
    if (op == OP_FLOOR)
        return minf(selectf(value < k.w, share_before(value + 1 - in.value.x, rise.x), 1),
                    selectf(value > k.v.z, share_before(in.value.x - value, fall.x), 1));
    float to_axis = share_before(fabsf(in.value.y), selectf(sign(in.value.y) > 0, fall.y, rise.y));
    return maxf(to_axis, share_before(maxf(in.value.x, 0), fall.x));
}
