/* One step of each ray marcher.
 *
 * The marchers look for the first root of the `clearance`, side * f + tolerance, where `side` is
 * the sign of the field f at the start of the ray. The small tolerance lets a ray pass surfaces on
 * which f only touches zero, as where a hole is flush with a face or two parts abut. */
#pragma once

#include "geometry/sdf/intervals.h"

/* The rounding error of a field, relative to the magnitude of its coordinates: 4 ulps. */
#define FIELD_RELATIVE_EPSILON 0x1p-21f

/* Segment tracing's step control. Each is a ratio of the next segment's length to the last's. */
#define SEGMENT_MIN_GROWTH 0.125f /* limits on the prediction, which is only a model */
#define SEGMENT_MAX_GROWTH 4
#define SEGMENT_FREE_GROWTH 2 /* the least, after a segment that was proven free throughout */

/* While the ray moves away from the surface, it aims at 80% of the predicted free length: this
 * replaces the 1/2 of the quadratic formula. */
#define SEGMENT_RECEDING_FACTOR 0.4f

/* A discontinuity within this fraction of a segment's start may be an artefact of bounds that are
 * loose over so long a segment. The next is then shorter by SEGMENT_JUMP_GROWTH. */
#define SEGMENT_NEAR_JUMP 0x1p-5f
#define SEGMENT_JUMP_GROWTH 0.25f

/* The next segment over the width of a bracketed root: above 1, so that it brackets it again. */
#define SEGMENT_BRACKET_MARGIN 1.0625f

#define BEYOND_SEGMENT 2 /* any fraction above 1 */

typedef enum { FIELD_MARCHING, FIELD_HIT, FIELD_CELL_EXITED } FieldMarchStatus;

typedef struct {
    float t, t_exit; /* the position along the ray, and where it leaves its cell */
    /* The step length. Segment tracing proposes it ahead of t; the others record it behind t. */
    float step;
    float last_radius;    /* sphere tracing: of the last unbounding sphere; 0 at first */
    int32_t has_overshot; /* whether a step in this cell went too far and was taken back */
    float side;           /* 1 outside, -1 inside; 0 before the first evaluation */
    int32_t status;       /* a FieldMarchStatus */
} FieldMarch;

/* Whether a marcher needs ARITHMETIC_SEGMENT; if not, values are enough. */
KERNEL bool needs_segment_bounds(MarcherKind marcher) {
    switch (marcher) {
    case MARCHER_SEGMENT:
        return true;
    case MARCHER_SPHERE:
    case MARCHER_RELAXED:
    case MARCHER_FIXED:
        return false;
    }
    __builtin_unreachable();
}

/* The rounding error of a field of this size at p, t along a ray. It is also the shortest step. */
KERNEL float field_epsilon(float size, Vec3 p, float t) {
    return FIELD_RELATIVE_EPSILON * (max_component(abs3(p)) + t + size);
}

KERNEL FieldMarch with_march_status(FieldMarch s, bool hit, bool exited) {
    s.status = selecti(hit, FIELD_HIT, selecti(exited, FIELD_CELL_EXITED, FIELD_MARCHING));
    return s;
}

/* Predicts the longest segment that can be proven free, as a multiple x of the last. It assumes
 * that the clearance keeps its `change` per segment and that the half-width of its bounds grows
 * quadratically, and so solves clearance + change x - half_width x^2 = 0. */
KERNEL float predict_segment_growth(float clearance, float change, float half_width) {
    float norm = 1 / (fabsf(change) + half_width + clearance + TINY); /* keeps squares finite */
    clearance *= norm, change *= norm, half_width *= norm;
    float root = safe_sqrt(change * change + 4 * half_width * clearance);
    return clampf(selectf(change > 0,
                          SEGMENT_RECEDING_FACTOR * (root + change) / (half_width + TINY),
                          2 * clearance / (root - change + TINY)),
                  SEGMENT_MIN_GROWTH, SEGMENT_MAX_GROWTH);
}

/* Segment tracing (after Galin et al. 2020): advances as far as the bounds on the clearance over
 * the segment prove free, and no further than the `continuous` fraction on which they hold. With
 * `any_hit`, it is enough to prove that there is a root. */
KERNEL FieldMarch segment_tracing_step(FieldMarch s, Interval bounds, float continuous,
                                       float epsilon, bool any_hit) {
    float clearance = bounds.value, low = bounds.low, high = bounds.high;
    /* Fractions of the segment: there is no root before `safe`, and there is one by `certain`. */
    float safe = selectf(low > 0, 1, clearance / maxf(clearance - low, TINY));
    float certain = selectf(high < 0, clearance / maxf(clearance - high, TINY), BEYOND_SEGMENT);
    float bracket = (certain - safe) * s.step, dt = minf(safe, continuous) * s.step;
    bool is_bracketed = certain <= continuous;
    bool is_found = is_bracketed & (any_hit | (bracket < 2 * epsilon));
    dt = selectf(is_found, dt, selectf(continuous < safe, dt + epsilon, maxf(dt, epsilon)));
    float middle = 0.5f * (low + high);
    float growth = predict_segment_growth(mix(clearance, middle, safe), middle - clearance,
                                          0.5f * (high - low));
    growth = maxf(growth, selectf(safe < 1, 0, SEGMENT_FREE_GROWTH));
    s.t += selectf(clearance <= 0, 0, dt);
    growth = selectf(continuous < safe,
                     selectf(continuous < SEGMENT_NEAR_JUMP, SEGMENT_JUMP_GROWTH, 1), growth);
    s.step = selectf(is_bracketed, SEGMENT_BRACKET_MARGIN * bracket, s.step * growth);
    s.step = minf(s.step + 2 * epsilon, s.t_exit - s.t);
    return with_march_status(s, (clearance <= 0) | is_found, s.step < epsilon);
}

/* Sphere tracing (Hart 1996), where `radius` is the clearance over the Lipschitz bound. With a
 * relaxation above 1 it steps further (Keinert et al. 2014), until two consecutive spheres fail to
 * overlap; then it steps back, and does not relax again in this cell. */
KERNEL FieldMarch sphere_tracing_step(FieldMarch s, float radius, float relaxation, float epsilon) {
    bool overshot = (s.has_overshot == 0) & (s.last_radius > 0) & (s.step > s.last_radius) &
                    ((radius <= 0) | (radius + s.last_radius < s.step));
    bool hit = (radius <= 0) & !overshot;
    s.has_overshot |= overshot;
    radius = maxf(radius, epsilon);
    bool exited = !overshot & (s.t + radius >= s.t_exit);
    float dt = minf(radius * selectf(s.has_overshot == 0, relaxation, 1), s.t_exit - s.t);
    s.t += selectf(overshot, s.last_radius - s.step, selectf(hit, 0, dt));
    s.step = dt, s.last_radius = radius;
    return with_march_status(s, hit, exited);
}

/* Steps of a fixed length, which can miss anything thinner; after a sign change, bisection. */
KERNEL FieldMarch fixed_length_step(FieldMarch s, float clearance, float length, float epsilon) {
    bool bisects = (clearance <= 0) | (s.has_overshot != 0);
    bool exited = !bisects & (s.t + epsilon >= s.t_exit);
    s.step = selectf(bisects, 0.5f * s.step, minf(maxf(length, epsilon), s.t_exit - s.t));
    s.t += selectf(clearance <= 0, -s.step, s.step);
    s.has_overshot = bisects;
    return with_march_status(s, bisects & (s.step < epsilon), exited);
}
