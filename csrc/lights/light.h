/* Any light, as a shading point sees it: samples for next-event estimation, and their pdfs for MIS.
 * lights/light_types.h describes the interface. */
#pragma once

#include "lights/models/area.h"
#include "lights/models/beam.h"
#include "lights/models/environment.h"
#include "lights/models/point.h"
#include "lights/models/sphere.h"
#include "lights/models/sun.h"

/* In the unit of Light.strength. */
KERNEL Spectrum emitted_spectrum(const Scene *scene, const Light *light, Vec2 uv, int32_t bin) {
    Spectrum filter = light->kind == LIGHT_ENVIRONMENT && light->color.texture != NONE
                          ? from_rgb(scene->spectra, bin, environment_rgb(scene, light, uv))
                          : color_at(scene, light->color, uv, bin);
    return times(product(filter, scene->spectra[light->emission].bin[bin]), light->strength);
}

#define SAMPLE_DIRECT_CASE(kind, prefix, emission, reads_scene, emissions, q, u)                   \
    case kind:                                                                                     \
        if ((emissions) >> (emission) & 1)                                                         \
            return prefix##_sample_direct(q, u);                                                   \
        break;

/* The light's emission must be in the bit mask `emissions`, a constant that leaves other code out.
 */
KERNEL LightSample sample_direct_among(uint32_t emissions, LightKind kind, LightQuery q, Vec2 u) {
    switch (kind) { EACH_LIGHT(SAMPLE_DIRECT_CASE, emissions, q, u) }
    __builtin_unreachable();
}

/* `kind` is the light's own, given apart so that a SIMD loop can make it a constant. */
KERNEL LightSample sample_direct(LightKind kind, LightQuery q, Vec2 u) {
    return sample_direct_among(~0U, kind, q, u);
}

/* The pdf of sample_direct at `from`, for a point of the light to which sample_emission_origin
 * gives `origin_pdf`. Both are per solid angle. */
KERNEL float pdf_direct(const Scene *scene, const Light *light, Vec3 from, float origin_pdf) {
    switch (light->kind) {
    case LIGHT_SPHERE:
        return sphere_light_pdf(&scene->objects[light->object], from);
    case LIGHT_POINT:
    case LIGHT_BEAM:
    case LIGHT_FLAT:
    case LIGHT_SHAPE:
    case LIGHT_SUN:
    case LIGHT_ENVIRONMENT:
        return origin_pdf;
    }
    __builtin_unreachable();
}

/* For a ray from `from` that has hit an area light: the light sample of the same point. */
KERNEL LightSample eval_emitter_hit(const Scene *scene, const Light *light, Vec3 from, int32_t part,
                                    SurfacePoint at) {
    const Object *emitter = &scene->objects[light->object];
    LightSample s = area_sample(from, 0, at, inverse_area_pdf(scene, emitter, part, at.normal));
    s.pdf = pdf_direct(scene, light, from, s.pdf);
    return s;
}

/* The same for a distant light, and a ray that leaves the scene along wi. `uv` is environment_uv.
 */
KERNEL LightSample eval_escaped_ray(const Scene *scene, const Light *light, Vec3 wi, Vec2 uv) {
    switch (light->kind) {
    case LIGHT_SUN:
        return sun_light_eval(light, wi, uv);
    case LIGHT_ENVIRONMENT:
        return distant_sample(wi, environment_pdf(scene, light, wi, uv), 1, uv);
    case LIGHT_POINT:
    case LIGHT_BEAM:
    case LIGHT_SPHERE:
    case LIGHT_FLAT:
    case LIGHT_SHAPE:
        break;
    }
    __builtin_unreachable();
}
