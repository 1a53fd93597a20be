/* A spherical area light, sampled within the cone that it subtends. */
#pragma once

#include "lights/light_types.h"

/* Of that cone's half angle; 0 from inside the sphere. */
KERNEL float sphere_one_minus_cos(const Object *sphere, Vec3 from) {
    float sin2 = length2(sphere->axes.x) / maxf(length2(sub(sphere->origin, from)), TINY);
    return selectf(sin2 < 1, sin2 / (1 + safe_sqrt(1 - sin2)), 0);
}

KERNEL float sphere_light_pdf(const Object *sphere, Vec3 from) {
    return 1 / maxf(2 * PI * sphere_one_minus_cos(sphere, from), TINY);
}

KERNEL LightSample sphere_light_sample_direct(LightQuery q, Vec2 u) {
    const Object *sphere = q.emitter;
    Vec3 to_center = sub(sphere->origin, q.from);
    float one_minus_cos = sphere_one_minus_cos(sphere, q.from);
    float radius = length(sphere->axes.x), d = length(to_center);
    Vec3 local = sample_cone(u, one_minus_cos);
    Vec3 wi = transform(coordinate_frame(normalize(to_center)), local);
    float cosine = safe_sqrt(1 - (square(local.x) + square(local.y)) * square(d / radius));
    float distance = d * local.z - radius * cosine;

    /* Near the limb, rounding moves the hit by the square root of the error. */
    float error = q.offset_epsilon + length(sphere->error_bound) + d * 0x1p-20f;
    float shadow_length =
        shadow_ray_length(distance, error, maxf(cosine, 0.25f * sqrtf(error / radius)));
    LightSample s = {wi,
                     distance,
                     shadow_length,
                     sphere_light_pdf(sphere, q.from),
                     selectf(one_minus_cos > 0, 1, 0),
                     maxf(4 * PI * square(radius) * cosine, TINY),
                     vec2(0, 0)};
    return s;
}
