/* Lights as a surface sees them: samples for next-event estimation, and their densities. */
#pragma once

#include "geometry/surface.h"
#include "lights/environment.h"

/* The light that arrives is emitted_spectrum(uv) * falloff / pdf. */
typedef struct {
    Vec3 direction; /* toward the light */
    float distance;
    float shadow_length;  /* how far a shadow ray goes, so as to stop short of an emitter */
    float pdf;            /* per solid angle; distance^2 for a point, and 1 for parallel light */
    float falloff;        /* 0 where no light arrives */
    float projected_area; /* inverse_area_pdf times the cosine at an emitter; else 1 */
    Vec2 uv;
} LightSample;

/* Whether a scattered ray can find it. */
KERNEL bool is_hittable(const Light *light) {
    return light->kind == LIGHT_SUN ? light->one_minus_cos > 0 : light->kind > LIGHT_BEAM;
}

/* An even sky is left to scattered rays, which sample it better. */
KERNEL bool is_sampled(const Light *light) {
    return light->share > 0 && (light->kind != LIGHT_ENVIRONMENT || light->cdf != NONE);
}

KERNEL Spectrum emitted_spectrum(const Scene *scene, const Light *light, Vec2 uv, int32_t bin) {
    Spectrum filter = light->kind == LIGHT_ENVIRONMENT && light->color.texture != NONE
                          ? from_rgb(scene->spectra, bin, environment_rgb(scene, light, uv))
                          : color_at(scene, light->color, uv, bin);
    return times(product(filter, scene->spectra[light->emission].bin[bin]), light->strength);
}

/* For light that leaves a point light along `travel`. */
KERNEL float spot_falloff(const Light *light, Vec3 travel) {
    float inward = light->one_minus_cos - one_minus_cos_between(travel, light->direction);
    float t = clampf(inward / maxf(light->one_minus_cos - light->core, TINY), 0, 1);
    return t * t * (3 - 2 * t);
}

/* The sun's radiance over its irradiance, and the density of its samples. */
KERNEL float sun_falloff(const Light *sun) {
    return 1 /
           (PI * sun->one_minus_cos * (2 - sun->one_minus_cos) + (float)(sun->one_minus_cos == 0));
}

KERNEL float sun_pdf(const Light *sun) {
    return 1 / (2 * PI * sun->one_minus_cos + (float)(sun->one_minus_cos == 0));
}

/* The cone that a sphere light fills; 0 from inside it. */
KERNEL float sphere_one_minus_cos(const Object *sphere, Vec3 from) {
    float sin2 = length2(sphere->axes.x) / maxf(length2(sub(sphere->origin, from)), TINY);
    return selectf(sin2 < 1, sin2 / (1 + safe_sqrt(1 - sin2)), 0);
}

KERNEL LightSample distant_sample(Vec3 direction, float pdf, float falloff, Vec2 uv) {
    LightSample s = {direction, FAR, FAR, pdf, falloff, 1, uv};
    return s;
}

/* `margin` is the sum of those at both ends, and `cosine` is at the emitter. */
KERNEL float shadow_ray_length(float distance, float offset_epsilon, float cosine) {
    return maxf(distance * (1 - 0x1p-19f) - offset_epsilon / maxf(cosine, 1e-9f), 0.5f * distance);
}

KERNEL LightSample area_sample(Vec3 from, float offset_epsilon, SurfacePoint at, float area) {
    Vec3 direction = normalize(sub(at.position, from));
    float distance = length(sub(at.position, from)), cosine = -dot(direction, at.normal);
    float aspect = maxf(area * cosine, TINY);
    LightSample s = {direction,
                     distance,
                     shadow_ray_length(distance, offset_epsilon + at.offset_epsilon, cosine),
                     minf(square(distance) / aspect, 1e30f),
                     selectf(cosine > 0, 1, 0),
                     aspect,
                     at.uv};
    return s;
}

KERNEL LightSample sample_sphere(const Object *sphere, Vec3 from, float offset_epsilon, Vec2 u) {
    Vec3 to_center = sub(sphere->origin, from);
    float one_minus_cos = sphere_one_minus_cos(sphere, from), radius = length(sphere->axes.x),
          away = length(to_center);
    Vec3 local = sample_cone(u, one_minus_cos),
         direction = transform(coordinate_frame(normalize(to_center)), local);
    float cosine = safe_sqrt(1 - (square(local.x) + square(local.y)) * square(away / radius));
    float distance = away * local.z - radius * cosine;
    /* Near the limb, rounding moves the hit by the square root of the error. */
    float error = offset_epsilon + length(sphere->error_bound) + away * 0x1p-20f;
    LightSample s = {
        direction,
        distance,
        shadow_ray_length(distance, error, maxf(cosine, 0.25f * sqrtf(error / radius))),
        1 / maxf(2 * PI * one_minus_cos, TINY),
        selectf(one_minus_cos > 0, 1, 0),
        maxf(4 * PI * square(radius) * cosine, TINY),
        vec2(0, 0)};
    return s;
}

KERNEL LightSample sample_panel(const Object *panel, Vec3 from, float offset_epsilon, Vec2 u) {
    bool round = panel->shape == SHAPE_DISK;
    Vec2 disk = sample_disk(u);
    Vec3 p = vec3(selectf(round, disk.x, 2 * u.x - 1), selectf(round, disk.y, 2 * u.y - 1), 0);
    Vec3 normal = normalize(panel->inverse.z);
    SurfacePoint at = {to_world(panel, p), normal, normal,
                       vec2(0.5f + 0.5f * p.x, 0.5f + 0.5f * p.y),
                       offset_epsilon_of(panel, normal)};
    float area = selectf(round, PI, 4) * fabsf(dot(cross(panel->axes.x, panel->axes.y), normal));
    return area_sample(from, offset_epsilon, at, area);
}

/* A point of the triangle with these corners, in the mesh's own space. */
KERNEL LightSample sample_face(const Object *emitter, float mesh_area, Axes corners, Vec3 from,
                               float offset_epsilon, Vec2 u) {
    Vec2 b = sample_triangle(u);
    Vec3 edge1 = sub(corners.y, corners.x), edge2 = sub(corners.z, corners.x);
    Vec3 point = to_world(emitter, add(corners.x, advance(scale(edge1, b.x), edge2, b.y)));
    Vec3 normal = normalize_robust(transform(emitter->inverse, cross(edge1, edge2)));
    SurfacePoint at = {point, normal, normal, vec2(0, 0), offset_epsilon_of(emitter, normal)};
    return area_sample(from, offset_epsilon, at, mesh_area * area_scale(emitter, normal));
}

/* `kind` is the light's and `emitter` its object, given apart so that a loop can fix them. */
KERNEL LightSample sample_direct(const Scene *scene, LightKind kind, const Light *light,
                                 const Object *emitter, Vec3 from, float offset_epsilon, Vec2 u) {
    Vec3 to_light = sub(light->position, from), back = negate(light->direction);
    Vec2 no_uv = vec2(0, 0);
    switch (kind) {
    case LIGHT_POINT: {
        Vec3 direction = normalize(to_light);
        float d = length(to_light), falloff = spot_falloff(light, negate(direction));
        LightSample s = {direction, d,    shadow_ray_length(d, offset_epsilon, 1), d * d, falloff,
                         1,         no_uv};
        return s;
    }
    case LIGHT_BEAM: {
        float d = dot(to_light, back);
        bool lit = (d > 0) & (length2(advance(to_light, back, -d)) < square(light->radius));
        LightSample s = {back, d,    shadow_ray_length(d, offset_epsilon, 1), 1, selectf(lit, 1, 0),
                         1,    no_uv};
        return s;
    }
    case LIGHT_SPHERE:
        return sample_sphere(emitter, from, offset_epsilon, u);
    case LIGHT_FLAT:
        return sample_panel(emitter, from, offset_epsilon, u);
    case LIGHT_MESH:
    case LIGHT_SHAPE: {
        SurfaceSample at = sample_surface(scene, emitter, u);
        return area_sample(from, offset_epsilon, at.surface, at.area);
    }
    case LIGHT_SUN:
        return distant_sample(
            transform(coordinate_frame(back), sample_cone(u, light->one_minus_cos)), sun_pdf(light),
            sun_falloff(light), no_uv);
    default: {
        EnvironmentSample sky = sample_environment(scene, light, u);
        return distant_sample(sky.direction, sky.pdf, 1, sky.uv);
    }
    }
}

/* The sample that would have drawn this point of an emitter. */
KERNEL LightSample eval_emitter_hit(const Scene *scene, const Light *light, Vec3 from, int32_t part,
                                    SurfacePoint at) {
    const Object *emitter = &scene->objects[light->object];
    LightSample s = area_sample(from, 0, at, inverse_area_pdf(scene, emitter, part, at.normal));
    if (light->kind == LIGHT_SPHERE)
        s.pdf = 1 / maxf(2 * PI * sphere_one_minus_cos(emitter, from), TINY);
    return s;
}

/* The same for a ray that leaves the scene along `direction`, and a sun or an environment, whose
 * environment_uv is `uv`. */
KERNEL LightSample eval_escaped_ray(const Scene *scene, const Light *light, Vec3 direction,
                                    Vec2 uv) {
    if (light->kind == LIGHT_ENVIRONMENT)
        return distant_sample(direction, environment_pdf(scene, light, direction, uv), 1, uv);
    bool within = one_minus_cos_between(direction, negate(light->direction)) < light->one_minus_cos;
    return distant_sample(direction, sun_pdf(light), selectf(within, sun_falloff(light), 0), uv);
}
