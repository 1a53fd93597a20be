/* Uniform tricubic B-splines, for sampled grids and for noise. */
#pragma once

#include "geometry/sdf/intervals.h"
#include "scene/tables.h"

/* The most coefficients of a periodic spline that bound_by_hull reads. It bounds a larger box by
 * [-1, 1], which holds all the coefficients of noise, the only periodic spline. */
#define MAX_PERIODIC_HULL 1024

/* The support of a point: 4 x 4 x 4 coefficients. */
typedef struct {
    int32_t first; /* index in `samples` of the first */
    Vec3 fraction; /* the point's position in its cell, in [0, 1] */
} SplineSupport;

/* The weights of four consecutive coefficients. */
typedef struct {
    float a, b, c, d;
} SplineBasis;

KERNEL SplineBasis spline_basis(float t) {
    float r = 1 - t;
    return MAKE(SplineBasis, r * r * r * (1.f / 6), 2.f / 3 - t * t * (1 - 0.5f * t),
                2.f / 3 - r * r * (1 - 0.5f * r), t * t * t * (1.f / 6));
}

KERNEL SplineBasis spline_basis_derivative(float t) {
    float r = 1 - t;
    return MAKE(SplineBasis, -0.5f * r * r, t * (1.5f * t - 2), r * (2 - 1.5f * r), 0.5f * t * t);
}

KERNEL float spline_sum(SplineBasis w, float a, float b, float c, float d) {
    return w.a * a + w.b * b + w.c * c + w.d * d;
}

/* Wraps or clamps x to [0, size]. */
KERNEL float spline_coordinate(const Spline *s, int axis, float x) {
    float size = (float)s->size[axis];
    return clampf(x - (float)s->is_periodic * size * floorf(x / size), 0, size);
}

KERNEL int32_t spline_cell(const Spline *s, int axis, float coordinate) {
    return mini((int32_t)coordinate, s->size[axis] - 1);
}

KERNEL SplineSupport spline_support(const Spline *s, Vec3 p) {
    p = vec3(spline_coordinate(s, 0, p.x), spline_coordinate(s, 1, p.y),
             spline_coordinate(s, 2, p.z));
    int32_t x = spline_cell(s, 0, p.x), y = spline_cell(s, 1, p.y), z = spline_cell(s, 2, p.z);
    return MAKE(SplineSupport, s->first + (x * (s->size[1] + 3) + y) * (s->size[2] + 3) + z,
                sub(p, vec3((float)x, (float)y, (float)z)));
}

KERNEL const float *spline_row(const Scene *scene, const Spline *s, int64_t x, int64_t y) {
    return scene->samples + s->first + (x * (s->size[1] + 3) + y) * (s->size[2] + 3);
}

/* Contracts a support along x and y. `bases` are the basis in x, its derivative, and the same two
 * in y. `sums` gets four coefficients along z for each of f, df/dx and df/dy. */
KERNEL void spline_sum_xy(const Spline *s, const float *support, const SplineBasis *bases,
                          float *sums) {
    int64_t row = s->size[2] + 3, plane = row * (s->size[1] + 3);
    IN_PARALLEL
    for (int z = 0; z < 4; z++) {
#define SUM_Y(w, x)                                                                                \
    spline_sum(w, support[(x) * plane + z], support[(x) * plane + row + z],                        \
               support[(x) * plane + 2 * row + z], support[(x) * plane + 3 * row + z])
        float a = SUM_Y(bases[2], 0), b = SUM_Y(bases[2], 1), c = SUM_Y(bases[2], 2),
              d = SUM_Y(bases[2], 3);
        sums[z] = spline_sum(bases[0], a, b, c, d);
        sums[4 + z] = spline_sum(bases[1], a, b, c, d);
        sums[8 + z] = spline_sum(bases[0], SUM_Y(bases[3], 0), SUM_Y(bases[3], 1),
                                 SUM_Y(bases[3], 2), SUM_Y(bases[3], 3));
    }
}

/* Narrows f over a box by the convex hull property: a B-spline lies between the least and the
 * greatest of the coefficients that support it. */
KERNEL Interval bound_by_hull(const Scene *scene, const Spline *s, Vec3 low, Vec3 high,
                              Interval f) {
    float from[3] = {low.x, low.y, low.z}, to[3] = {high.x, high.y, high.z}, count = 1;
    int32_t first[3], end[3];
    for (int axis = 0; axis < 3; axis++) {
        float a = spline_coordinate(s, axis, from[axis]), b = spline_coordinate(s, axis, to[axis]);
        bool may_wrap =
            s->is_periodic && (b < a || !(to[axis] - from[axis] < 0.5f * (float)s->size[axis]));
        first[axis] = may_wrap ? 0 : spline_cell(s, axis, a);
        end[axis] = may_wrap ? s->size[axis] + 3 : spline_cell(s, axis, b) + 4;
        count *= (float)(end[axis] - first[axis]);
    }
    float lower = -1, upper = 1;
    if (!s->is_periodic || count <= MAX_PERIODIC_HULL) {
        lower = UNBOUNDED, upper = -UNBOUNDED;
        for (int32_t x = first[0]; x < end[0]; x++) {
            for (int32_t y = first[1]; y < end[1]; y++) {
                const float *row = spline_row(scene, s, x, y);
                for (int32_t z = first[2]; z < end[2]; z++)
                    lower = minf(row[z], lower), upper = maxf(row[z], upper);
            }
        }
    }
    return interval(f.value, maxf(f.low, lower), minf(f.high, upper));
}

/* Over a box or along a segment, from the value and gradient f at in.value. */
KERNEL Interval bound_spline(const Spline *s, Dual f, Intervals in) {
    return bound_taylor(bound_tangent(f, 3, in), length(max_deviation(in)), s->slope, s->curvature);
}
