/* One step of a ray through a field, by each marcher.
 *
 * A ray is on one side of the surface, and its `gap` is the field's value on that side plus a small
 * tolerance. It hits where the gap closes. So it passes the sheets on which a field only touches
 * zero, as where a hole is flush with a face or two parts abut. */
#pragma once

#include "geometry/sdf/intervals.h"

typedef enum { STRIDE_GOING, STRIDE_HIT, STRIDE_LEFT } StrideState;

typedef struct {
    float t, end; /* `end` is where it leaves the cell */
    float length; /* of the segment to try; for other marchers, of the last step */
    float memory; /* the last sphere's radius, or -1 once relaxing has failed; 1 while bisecting */
    float side;   /* 1 outside, -1 inside; 0 until known */
    int32_t state;
} Stride;

/* The shortest step, which is about the rounding error of the field at p. */
KERNEL float grain_at(float size, Vec3 p, float t) {
    return 0x1p-21f * (max_component(abs3(p)) + t + size);
}

KERNEL Stride with_state(Stride s, bool hit, bool left) {
    s.state = selecti(hit, STRIDE_HIT, selecti(left, STRIDE_LEFT, STRIDE_GOING));
    return s;
}

/* How long the next segment can be, as a share of the last, if the gap changes as it did and the
 * doubt in it goes with the square of the length. */
KERNEL float next_share(float gap, float change, float doubt) {
    float rate = 1 / (fabsf(change) + doubt + gap + TINY); /* keeps the squares finite */
    gap *= rate, change *= rate, doubt *= rate;
    float root = safe_sqrt(change * change + 4 * doubt * gap);
    return clampf(selectf(change > 0, 0.4f * (root + change) / (doubt + TINY),
                          2 * gap / (root - change + TINY)),
                  0.125f, 4);
}

/* Segment tracing (Galin et al. 2020): as far as the bounds over the segment prove free. The gap
 * at its end is within [least, most]. If `any`, it is enough to prove that there is a hit. */
KERNEL Stride by_segments(Stride s, float gap, float least, float most, float reach, float grain,
                          bool any) {
    float safe = selectf(least > 0, 1, gap / maxf(gap - least, TINY));
    float sure =
        selectf(most < 0, gap / maxf(gap - most, TINY), 2); /* the gap has closed by then */
    float doubt = (sure - safe) * s.length, step = minf(safe, reach) * s.length;
    bool is_bracketed = sure <= reach, is_found = is_bracketed & (any | (doubt < 2 * grain));
    step = selectf(is_found, step, selectf(reach < safe, step + grain, maxf(step, grain)));
    float growth = next_share(mix(gap, 0.5f * (least + most), safe), 0.5f * (least + most) - gap,
                              0.5f * (most - least));
    growth = maxf(growth, selectf(safe < 1, 0, 2));
    s.t += selectf(gap <= 0, 0, step);
    /* A jump that seems very near may only be in doubt, over so long a segment. */
    growth = selectf(reach < safe, selectf(reach < 0x1p-5f, 0.25f, 1), growth);
    s.length = selectf(is_bracketed, 1.0625f * doubt, s.length * growth);
    s.length = minf(s.length + 2 * grain, s.end - s.t);
    return with_state(s, (gap <= 0) | is_found, s.length < grain);
}

/* Sphere tracing (Hart 1996). With a factor above 1 it overshoots, and goes back for good when two
 * spheres fail to meet (Keinert et al. 2014). */
KERNEL Stride by_spheres(Stride s, float radius, float factor, float grain) {
    bool overshot =
        (s.memory > 0) & (s.length > s.memory) & ((radius <= 0) | (radius + s.memory < s.length));
    bool hit = (radius <= 0) & !overshot, relaxes = (s.memory >= 0) & !overshot;
    radius = maxf(radius, grain);
    bool left = !overshot & (s.t + radius >= s.end);
    float step = minf(radius * selectf(relaxes, factor, 1), s.end - s.t);
    s.t += selectf(overshot, s.memory - s.length, selectf(hit, 0, step));
    s.length = step;
    s.memory = selectf(relaxes, radius, -1);
    return with_state(s, hit, left);
}

/* Even steps, which miss whatever is thinner than one; then bisection. */
KERNEL Stride by_fixed_steps(Stride s, float gap, float step, float grain) {
    bool bisects = (gap <= 0) | (s.memory > 0), left = !bisects & (s.t + grain >= s.end);
    s.length = selectf(bisects, 0.5f * s.length, minf(maxf(step, grain), s.end - s.t));
    s.t += selectf(gap <= 0, -s.length, s.length);
    s.memory = selectf(bisects, 1, 0);
    return with_state(s, bisects & (s.length < grain), left);
}
