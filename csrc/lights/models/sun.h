/* A distant disc of uniform radiance; with a diameter of zero, parallel light. */
#pragma once

#include "lights/light_types.h"

/* Its radiance over its irradiance. */
KERNEL float sun_falloff(const Light *sun) {
    float cone = sun->one_minus_cos;
    return 1 / (PI * cone * (2 - cone) + (float)(cone == 0));
}

KERNEL float sun_pdf(const Light *sun) {
    return 1 / (2 * PI * sun->one_minus_cos + (float)(sun->one_minus_cos == 0));
}

KERNEL LightSample sun_light_sample_direct(LightQuery q, Vec2 u) {
    Axes frame = coordinate_frame(negate(q.light->direction));
    return distant_sample(transform(frame, sample_cone(u, q.light->one_minus_cos)),
                          sun_pdf(q.light), sun_falloff(q.light), vec2(0, 0));
}

KERNEL LightSample sun_light_eval(const Light *sun, Vec3 wi, Vec2 uv) {
    bool is_hit = one_minus_cos_between(wi, negate(sun->direction)) < sun->one_minus_cos;
    return distant_sample(wi, sun_pdf(sun), selectf(is_hit, sun_falloff(sun), 0), uv);
}
