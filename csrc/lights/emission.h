/* Lights as sources of photons.
 *
 * Where a photon is aimed is a point of the square [-1, 1]^2, the same for every kind of light, so
 * that one guide can learn which points matter. For parallel and distant light it is a position on
 * a plane across the rays. For the rest it is a point on a sphere about the light that passes
 * through the specular objects, so that rays from all over a large emitter meet there. */
#pragma once

#include "geometry/ray_start.h"
#include "lights/light.h"

typedef struct {
    Vec3 center;
    float radius; /* the sphere's radius, or half the plane's width */
} EmissionTarget;

KERNEL bool is_collimated(const Light *light) {
    return light->kind == LIGHT_BEAM || light->kind >= LIGHT_SUN;
}

KERNEL Axes target_plane(const Light *light, Vec3 travel) {
    return coordinate_frame(light->kind == LIGHT_ENVIRONMENT ? travel : light->direction);
}

typedef struct {
    Vec2 primary;
    float jacobian; /* area across the ray, or solid angle, for each unit of the square's area */
} PrimarySample;

/* Where the ray through `point` along `travel` is aimed. For a sphere, `point` is on the light. */
KERNEL PrimarySample primary_sample_of(const Light *light, EmissionTarget target, Vec3 point,
                                       Vec3 travel) {
    Vec3 from = scale(sub(point, target.center), 1 / target.radius);
    if (is_collimated(light)) {
        Axes plane = target_plane(light, travel);
        float cosine = maxf(dot(travel, plane.z), 1e-6f);
        Vec3 p = transform_transposed(plane, advance(from, travel, -dot(from, plane.z) / cosine));
        PrimarySample a = {vec2(p.x, p.y), square(target.radius) * cosine};
        return a;
    }
    float along = dot(from, travel), cosine = safe_sqrt(1 - length2(from) + along * along);
    float t = cosine - along;
    PrimarySample a = {sphere_to_square(advance(from, travel, t)), PI * cosine / maxf(t * t, TINY)};
    return a;
}

/* The part of the light that a photon leaves from. */
typedef struct {
    Vec3 point, direction; /* the point on a local light; the direction of any other */
    SurfacePoint surface;  /* of an emitter; its uv also serves an environment */
    float inverse_pdf;     /* 1 / the density of this choice: m^2, sr, or 1 */
    float falloff;
} EmissionOrigin;

KERNEL EmissionOrigin sample_emission_origin(const Scene *scene, const Light *light, Vec2 u) {
    EmissionOrigin s;
    memset(&s, 0, sizeof s);
    s.point = light->position, s.direction = light->direction, s.inverse_pdf = 1, s.falloff = 1;
    if (light->object != NONE) {
        SurfaceSample at = sample_surface(scene, &scene->objects[light->object], u);
        s.point = at.surface.position, s.surface = at.surface, s.inverse_pdf = at.area;
    } else if (light->kind >= LIGHT_SUN) {
        LightSample sky = sample_direct(scene, (LightKind)light->kind, light, 0, s.point, 0, u);
        s.direction = negate(sky.direction), s.surface.uv = sky.uv;
        s.inverse_pdf = 1 / maxf(sky.pdf, TINY), s.falloff = sky.falloff;
    }
    return s;
}

/* For a distant light. */
KERNEL bool is_below_infinite_medium(const Scene *scene, EmissionOrigin source) {
    return scene->has_infinite_medium && source.direction.z >= 0;
}

/* The most that distant light starts before the plane. From the end of an endless field it would
 * arrive with no precision left, so it starts nearer, and a shadow ray looks back. */
KERNEL double max_start_distance(const Scene *scene, EmissionTarget target) {
    return scene->is_infinite ? 2 * (target.radius + length(bounds_size(scene->extent))) : 1e12;
}

/* The photon carries emitted_spectrum(uv) * falloff * measure / (photons per unit of the square).
 */
typedef struct {
    RayStart ray;
    float falloff;
    float measure; /* etendue for each unit of the square's area, or its one finite factor */
} EmissionSample;

KERNEL EmissionSample emit_toward_target(const Scene *scene, const Light *light,
                                         EmissionTarget target, EmissionOrigin source,
                                         Vec2 square) {
    EmissionSample e = {{source.point, source.direction, 0}, source.falloff, source.inverse_pdf};
    if (is_collimated(light)) {
        Axes plane = target_plane(light, source.direction);
        Vec3d point = advance_d(to_double(target.center), to_double(plane.x),
                                (double)square.x * target.radius);
        point = advance_d(point, to_double(plane.y), (double)square.y * target.radius);
        e.measure *= target.radius * target.radius * dot(source.direction, plane.z);
        bool is_beam = light->kind == LIGHT_BEAM;
        if (is_beam ? square.x * square.x + square.y * square.y >= 1
                    : is_below_infinite_medium(scene, source))
            e.falloff = 0;
        e.ray = start_ray_after(scene->bounds, point, to_double(source.direction),
                                is_beam ? 0 : -max_start_distance(scene, target));
        return e;
    }
    Vec3 on_sphere = scale(square_to_sphere(square), target.radius);
    Vec3 ray = sub(on_sphere, sub(source.point, target.center)), travel = normalize(ray);
    e.measure *= PI * target.radius * dot(travel, on_sphere) / maxf(length2(ray), TINY);
    if (light->object == NONE) {
        e.falloff = spot_falloff(light, travel);
        e.ray = start_ray(scene->bounds, to_double(source.point), to_double(travel));
        return e;
    }
    float cosine = dot(travel, source.surface.normal);
    e.ray.origin = advance(source.point, source.surface.normal, source.surface.offset_epsilon);
    e.ray.direction = travel;
    e.falloff = selectf(cosine > 0, 1, 0);
    e.measure *= cosine;
    return e;
}

/* With no guide: over the light's whole output, or a distant light's over the sphere `region`. The
 * measure is then the whole etendue. */
KERNEL EmissionSample sample_emission(const Scene *scene, const Light *light, EmissionTarget region,
                                      EmissionOrigin source, Vec2 u) {
    if (is_collimated(light)) {
        EmissionTarget disk = {light->position, light->radius};
        if (light->kind != LIGHT_BEAM)
            disk = region;
        EmissionSample e = emit_toward_target(scene, light, disk, source, sample_disk(u));
        e.measure *= PI;
        return e;
    }
    if (light->object == NONE) {
        float one_minus_cos = minf(light->one_minus_cos, 2);
        Vec3 travel = transform(coordinate_frame(light->direction), sample_cone(u, one_minus_cos));
        travel = light->one_minus_cos > 2 ? sample_cone(u, 2) : travel;
        EmissionSample e = {start_ray(scene->bounds, to_double(source.point), to_double(travel)),
                            spot_falloff(light, travel), 2 * PI * one_minus_cos};
        return e;
    }
    SurfacePoint s = source.surface;
    RayStart ray = {advance(s.position, s.normal, s.offset_epsilon),
                    transform(coordinate_frame(s.normal), sample_cosine_hemisphere(u)), 0};
    EmissionSample e = {ray, 1, PI * source.inverse_pdf};
    return e;
}

/* The same measure as emit's, for the photon that would run back along a light sample taken at
 * `from`. */
KERNEL PrimarySample primary_sample_of_direct(const Light *light, EmissionTarget target, Vec3 from,
                                              LightSample s) {
    Vec3 point = is_collimated(light)    ? from
                 : light->object == NONE ? light->position
                                         : advance(from, s.direction, s.distance);
    PrimarySample a = primary_sample_of(light, target, point, negate(s.direction));
    a.jacobian *= light->kind >= LIGHT_SUN ? 1 / maxf(s.pdf, TINY) : s.projected_area;
    return a;
}
