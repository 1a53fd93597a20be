/* Maps from the unit square to discs, directions and tables. */
#pragma once

#include "math/elementary.h"

KERNEL Vec2 sample_disk(Vec2 u) {
    Vec2 around = cos_sin_turns(u.y);
    float r = sqrtf(u.x);
    return vec2(r * around.x, r * around.y);
}

/* The weights of a triangle's second and third corners. */
KERNEL Vec2 sample_triangle(Vec2 u) {
    float r = sqrtf(u.x);
    return vec2(r * u.y, r - r * u.y);
}

/* Density cos(theta) / pi about +z. */
KERNEL Vec3 sample_cosine_hemisphere(Vec2 u) {
    Vec2 d = sample_disk(u);
    return vec3(d.x, d.y, sqrtf(1 - u.x));
}

/* Uniform in a cone about +z. `cap` is 1 - cos(half angle), which keeps narrow cones exact; the
 * solid angle is 2 pi cap, and 2 is the whole sphere. */
KERNEL Vec3 sample_cone(Vec2 u, float one_minus_cos) {
    Vec2 around = cos_sin_turns(u.y);
    float drop = u.x * one_minus_cos, r = safe_sqrt(drop * (2 - drop));
    return vec3(r * around.x, r * around.y, 1 - drop);
}

/* 1 - cos(angle between unit vectors), without cancellation. */
KERNEL float one_minus_cos_between(Vec3 a, Vec3 b) { return 0.5f * length2(sub(a, b)); }

/* The equal-area octahedral map of [-1, 1]^2 onto the sphere (Clarberg 2008): pi steradians for
 * each unit of area, and little distortion anywhere. */
KERNEL Vec3 square_to_sphere(Vec2 p) {
    float u = fabsf(p.x), v = fabsf(p.y), side = 1 - (u + v), r = 1 - fabsf(side);
    Vec2 around = cos_sin_turns(clampf(((v - u) / maxf(r, TINY) + 1) * 0.125f, 0, 0.25f));
    float radial = r * safe_sqrt(2 - r * r);
    return vec3(copysignf(around.x * radial, p.x), copysignf(around.y * radial, p.y),
                copysignf(1 - r * r, side));
}

KERNEL Vec2 sphere_to_square(Vec3 d) {
    float r = sqrtf((d.x * d.x + d.y * d.y) / (1 + fabsf(d.z)));
    float v = 4 * atan2_turns(fabsf(d.x), fabsf(d.y)) * r, u = r - v;
    return vec2(copysignf(selectf(d.z < 0, 1 - v, u), d.x),
                copysignf(selectf(d.z < 0, 1 - u, v), d.y));
}

typedef struct {
    int32_t index;
    float probability;
    float remapped; /* what is left of the random number, uniform in [0, 1) again */
} DiscreteSample;

/* For the step of `cdf` that starts at entry `at` and holds u. */
KERNEL DiscreteSample discrete_sample_at(const float *cdf, int32_t at, int32_t index, float u) {
    float probability = cdf[at + 1] - cdf[at];
    DiscreteSample c = {index, probability,
                        clampf((u - cdf[at]) / maxf(probability, TINY), 0, BELOW_ONE)};
    return c;
}

/* `cdf` has count + 1 entries, from 0 to 1. */
KERNEL DiscreteSample sample_discrete(const float *cdf, int32_t count, float u) {
    int32_t first = 0;
    NOT_UNROLLED
    for (; count > 1; count -= count / 2)
        first += selecti(cdf[first + count / 2] <= u, count / 2, 0);
    return discrete_sample_at(cdf, first, first, u);
}
