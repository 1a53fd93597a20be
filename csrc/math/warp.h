/* Warps from uniform samples u in [0, 1)^2 to disks, triangles and directions, and discrete
 * sampling. */
#pragma once

#include "math/elementary.h"

/* Uniform on the unit disk, by the polar mapping. */
KERNEL Vec2 sample_disk(Vec2 u) {
    Vec2 azimuth = cos_sin_turns(u.y);
    float r = sqrtf(u.x);
    return vec2(r * azimuth.x, r * azimuth.y);
}

/* Uniform on a triangle: the barycentric coordinates of its second and third vertices. */
KERNEL Vec2 sample_triangle(Vec2 u) {
    float r = sqrtf(u.x);
    return vec2(r * u.y, r - r * u.y);
}

/* A direction about +z with pdf cos(theta) / pi. */
KERNEL Vec3 sample_cosine_hemisphere(Vec2 u) {
    Vec2 d = sample_disk(u);
    return vec3(d.x, d.y, sqrtf(1 - u.x));
}

/* Uniform in a cone about +z, whose solid angle is 2 pi one_minus_cos; 2 gives the whole sphere. 1
 * - cos(half angle) stays accurate for narrow cones, where the cosine would round to 1. */
KERNEL Vec3 sample_cone(Vec2 u, float one_minus_cos) {
    Vec2 azimuth = cos_sin_turns(u.y);
    float one_minus_z = u.x * one_minus_cos, r = safe_sqrt(one_minus_z * (2 - one_minus_z));
    return vec3(r * azimuth.x, r * azimuth.y, 1 - one_minus_z);
}

/* 1 - cos(angle between unit vectors), without cancellation. */
KERNEL float one_minus_cos_between(Vec3 a, Vec3 b) { return 0.5f * length2(sub(a, b)); }

/* A spot light's relative intensity, from 1 at `inner` to 0 at `outer`. Those and `off_axis` are
 * 1 - cos of angles from its axis, in which it is a smoothstep or the square of a linear ramp. */
KERNEL float cone_falloff(float off_axis, float inner, float outer, bool is_quadratic) {
    float t = clampf((outer - off_axis) / maxf(outer - inner, TINY), 0, 1);
    return t * t * selectf(is_quadratic, 1, 3 - 2 * t);
}

/* The equal-area octahedral map from [-1, 1]^2 to the sphere (Clarberg 2008). Its Jacobian is pi
 * steradians per unit area, and its distortion is low everywhere. */
KERNEL Vec3 square_to_sphere(Vec2 p) {
    float u = fabsf(p.x), v = fabsf(p.y), signed_distance = 1 - (u + v);
    float r = minf(u + v, 2 - (u + v)); /* exact near the centre, which maps to +z */
    Vec2 azimuth = cos_sin_turns(clampf(((v - u) / maxf(r, TINY) + 1) * 0.125f, 0, 0.25f));
    float radial = r * safe_sqrt(2 - r * r);
    return vec3(copysignf(azimuth.x * radial, p.x), copysignf(azimuth.y * radial, p.y),
                copysignf(1 - r * r, signed_distance));
}

/* The inverse of square_to_sphere. */
KERNEL Vec2 sphere_to_square(Vec3 d) {
    float r = sqrtf((d.x * d.x + d.y * d.y) / (1 + fabsf(d.z)));
    float v = 4 * atan2_turns(fabsf(d.x), fabsf(d.y)) * r, u = r - v;
    return vec2(copysignf(selectf(d.z < 0, 1 - v, u), d.x),
                copysignf(selectf(d.z < 0, 1 - u, v), d.y));
}

typedef struct {
    int32_t index;
    float probability;
    float remapped; /* the random number, rescaled to be uniform in [0, 1) for reuse */
} DiscreteSample;

/* The sample `index`, given that u lies in [cdf[at], cdf[at + 1]). */
KERNEL DiscreteSample discrete_sample_at(const float *cdf, int32_t at, int32_t index, float u) {
    float probability = cdf[at + 1] - cdf[at];
    DiscreteSample c = {index, probability,
                        clampf((u - cdf[at]) / maxf(probability, TINY), 0, BELOW_ONE)};
    return c;
}

/* Inverts a CDF by branchless binary search. `cdf` has count + 1 entries, from 0 to 1. */
KERNEL DiscreteSample sample_discrete(const float *cdf, int32_t count, float u) {
    int32_t first = 0;
    NOT_UNROLLED
    for (; count > 1; count -= count / 2)
        first += selecti(cdf[first + count / 2] <= u, count / 2, 0);
    return discrete_sample_at(cdf, first, first, u);
}
