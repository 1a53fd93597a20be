/* Tricubic B-splines, for sampled fields and for noise. */
#pragma once

#include "geometry/sdf/intervals.h"
#include "scene/tables.h"

/* Where a point is among the coefficients: the first of the 64 that count, and how far past it. */
typedef struct {
    int32_t first;
    Vec3 within;
} SplinePlace;

/* The weights of four coefficients in a row, and their derivatives. */
typedef struct {
    float a, b, c, d;
} Taps;

KERNEL Taps taps_at(float t) {
    float r = 1 - t;
    Taps taps = {r * r * r * (1.f / 6), 2.f / 3 - t * t * (1 - 0.5f * t),
                 2.f / 3 - r * r * (1 - 0.5f * r), t * t * t * (1.f / 6)};
    return taps;
}

KERNEL Taps slopes_at(float t) {
    float r = 1 - t;
    Taps taps = {-0.5f * r * r, t * (1.5f * t - 2), r * (2 - 1.5f * r), 0.5f * t * t};
    return taps;
}

KERNEL float tapped(Taps w, float a, float b, float c, float d) {
    return w.a * a + w.b * b + w.c * c + w.d * d;
}

KERNEL float spline_place(const Spline *s, int axis, float x) {
    float size = (float)s->size[axis];
    return clampf(x - (float)s->is_periodic * size * floorf(x / size), 0, size);
}

KERNEL int32_t spline_cell(const Spline *s, int axis, float place) {
    return mini((int32_t)place, s->size[axis] - 1);
}

KERNEL SplinePlace place_in_spline(const Spline *s, Vec3 p) {
    p = vec3(spline_place(s, 0, p.x), spline_place(s, 1, p.y), spline_place(s, 2, p.z));
    int32_t x = spline_cell(s, 0, p.x), y = spline_cell(s, 1, p.y), z = spline_cell(s, 2, p.z);
    SplinePlace at = {s->first + (x * (s->size[1] + 3) + y) * (s->size[2] + 3) + z,
                      sub(p, vec3((float)x, (float)y, (float)z))};
    return at;
}

KERNEL const float *spline_row(const Scene *scene, const Spline *s, int64_t x, int64_t y) {
    return scene->samples + s->first + (x * (s->size[1] + 3) + y) * (s->size[2] + 3);
}

/* Sums a place's coefficients across x and y, by those taps and their slopes. That leaves four
 * along z for the value, four for its derivative by x, and four for that by y. */
KERNEL void spline_columns(const Spline *s, const float *samples, const Taps *taps, float *sums) {
    int64_t row = s->size[2] + 3, plane = row * (s->size[1] + 3);
    IN_PARALLEL
    for (int z = 0; z < 4; z++) {
#define ACROSS_Y(w, x)                                                                             \
    tapped(w, samples[(x) * plane + z], samples[(x) * plane + row + z],                            \
           samples[(x) * plane + 2 * row + z], samples[(x) * plane + 3 * row + z])
        float a = ACROSS_Y(taps[2], 0), b = ACROSS_Y(taps[2], 1), c = ACROSS_Y(taps[2], 2),
              d = ACROSS_Y(taps[2], 3);
        sums[z] = tapped(taps[0], a, b, c, d);
        sums[4 + z] = tapped(taps[1], a, b, c, d);
        sums[8 + z] = tapped(taps[0], ACROSS_Y(taps[3], 0), ACROSS_Y(taps[3], 1),
                             ACROSS_Y(taps[3], 2), ACROSS_Y(taps[3], 3));
    }
}

/* A spline stays within the hull of its coefficients. Past this many, one that wraps is not read.
 */
#define MAX_WRAPPED_HULL 1024

/* Narrows `e` to the least and the greatest coefficient that count within a box. */
KERNEL Interval within_hull(const Scene *scene, const Spline *s, Vec3 low, Vec3 high, Interval e) {
    float from[3] = {low.x, low.y, low.z}, to[3] = {high.x, high.y, high.z}, total = 1;
    int32_t first[3], end[3];
    for (int axis = 0; axis < 3; axis++) {
        float a = spline_place(s, axis, from[axis]), b = spline_place(s, axis, to[axis]);
        bool is_whole =
            s->is_periodic && (b < a || !(to[axis] - from[axis] < 0.5f * (float)s->size[axis]));
        first[axis] = is_whole ? 0 : spline_cell(s, axis, a);
        end[axis] = is_whole ? s->size[axis] + 3 : spline_cell(s, axis, b) + 4;
        total *= (float)(end[axis] - first[axis]);
    }
    float least = -1, most = 1; /* one that wraps is within these */
    if (!s->is_periodic || total <= MAX_WRAPPED_HULL) {
        least = UNBOUNDED, most = -UNBOUNDED;
        for (int32_t x = first[0]; x < end[0]; x++) {
            for (int32_t y = first[1]; y < end[1]; y++) {
                const float *row = spline_row(scene, s, x, y);
                for (int32_t z = first[2]; z < end[2]; z++)
                    least = minf(row[z], least), most = maxf(row[z], most);
            }
        }
    }
    return interval(e.value, maxf(e.low, least), minf(e.high, most));
}

KERNEL Interval enclose_spline(const Spline *s, Dual e, Intervals in) {
    return near_tangent(tangent_of(e, 3, in), length(straying(in)), s->slope, s->curvature);
}
