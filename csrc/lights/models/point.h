/* Point lights and spot lights. */
#pragma once

#include "lights/emission_target.h"

/* The relative intensity of light that leaves along `direction`. */
KERNEL float spot_falloff(const Light *light, Vec3 direction) {
    return cone_falloff(one_minus_cos_between(direction, light->direction),
                        light->inner_one_minus_cos, light->one_minus_cos,
                        light->has_quadratic_falloff);
}

KERNEL LightSample point_light_sample_direct(LightQuery q, Vec2 u) {
    (void)u;
    Vec3 to_light = sub(q.light->position, q.from), wi = normalize(to_light);
    float d = length(to_light), falloff = spot_falloff(q.light, negate(wi));
    LightSample s = {wi, d,         shadow_ray_length(d, q.offset_epsilon, 1), d * d, falloff,
                     1,  vec2(0, 0)};
    return s;
}

KERNEL EmissionOrigin point_light_sample_origin(const Scene *scene, const Light *light, Vec2 u) {
    (void)scene, (void)u;
    return fixed_origin(light);
}

KERNEL float point_light_origin_pdf(Vec3 point, float inverse_pdf, float cosine, Vec3 from) {
    (void)inverse_pdf, (void)cosine;
    return length2(sub(from, point));
}

KERNEL EmissionSample point_light_emit_toward(const Scene *scene, const Light *light,
                                              EmissionTarget target, EmissionOrigin origin,
                                              Vec2 primary) {
    EmissionSample e = emit_through_sphere(target, origin, primary);
    e.falloff = spot_falloff(light, e.ray.direction);
    e.ray = start_ray(scene->bounds, to_double(origin.point), to_double(e.ray.direction));
    return e;
}

KERNEL EmissionSample point_light_sample_emission(const Scene *scene, const Light *light,
                                                  EmissionTarget region, EmissionOrigin origin,
                                                  Vec2 u) {
    (void)region;
    float one_minus_cos = minf(light->one_minus_cos, 2);
    Vec3 direction = light->one_minus_cos > 2 ? sample_cone(u, 2)
                                              : transform(coordinate_frame(light->direction),
                                                          sample_cone(u, one_minus_cos));
    EmissionSample e = {start_ray(scene->bounds, to_double(origin.point), to_double(direction)),
                        spot_falloff(light, direction), 2 * PI * one_minus_cos};
    return e;
}

KERNEL LightBounds point_light_bounds(const Scene *scene, const Light *light) {
    (void)scene;
    float outer = 2 * asinf(sqrtf(minf(light->one_minus_cos / 2, 1)));
    float inner = 2 * asinf(sqrtf(minf(light->inner_one_minus_cos / 2, 1)));
    float spread = cone_spread(outer, outer - inner);
    LightBounds b = {light->position,
                     light->direction,
                     0,
                     outer,
                     outer - inner,
                     light->irradiance_scale * spread,
                     spread,
                     0,
                     false};
    return b;
}
