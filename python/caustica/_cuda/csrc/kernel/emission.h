/* Lights as sources of photons.
 *
 * Where a photon is aimed is a point of the square [-1, 1]^2, the same for every kind of light, so
 * that one guide can learn which points matter. For parallel and distant light it is a position on
 * a plane across the rays. For the rest it is a point on a sphere about the light that passes
 * through the specular objects, so that rays from all over a large emitter meet there. */
#pragma once

#include "kernel/camera.h"
#include "kernel/light.h"

typedef struct {
    Vec3 center;
    float reach; /* the sphere's radius, or half the plane's width */
} Aim;

KERNEL bool aims_at_plane(const Light *light) {
    return light->kind == LIGHT_BEAM || light->kind >= LIGHT_SUN;
}

KERNEL Axes aim_plane(const Light *light, Vec3 travel) {
    return frame_about(light->kind == LIGHT_ENVIRONMENT ? travel : light->direction);
}

typedef struct {
    Vec2 square;
    float spread; /* area across the ray, or solid angle, for each unit of the square's area */
} Aimed;

/* Where the ray through `point` along `travel` is aimed. For a sphere, `point` is on the light. */
KERNEL Aimed aim_of(const Light *light, Aim aim, Vec3 point, Vec3 travel) {
    Vec3 from = scale(sub(point, aim.center), 1 / aim.reach);
    if (aims_at_plane(light)) {
        Axes plane = aim_plane(light, travel);
        float cosine = maxf(dot(travel, plane.z), 1e-6f);
        Vec3 p = project(plane, advance(from, travel, -dot(from, plane.z) / cosine));
        Aimed a = {vec2(p.x, p.y), square(aim.reach) * cosine};
        return a;
    }
    float along = dot(from, travel), cosine = safe_sqrt(1 - length2(from) + along * along);
    float t = cosine - along;
    Aimed a = {sphere_to_square(advance(from, travel, t)), PI * cosine / maxf(t * t, TINY)};
    return a;
}

/* The part of the light that a photon leaves from. */
typedef struct {
    Vec3 point, travel; /* the point on a local light; the direction of any other */
    Surface surface;    /* of an emitter; its uv also serves an environment */
    float extent;       /* 1 / the density of this choice: m^2, sr, or 1 */
    float falloff;
} Source;

KERNEL Source sample_source(const Scene *scene, const Light *light, Vec2 u) {
    Source s;
    memset(&s, 0, sizeof s);
    s.point = light->position, s.travel = light->direction, s.extent = 1, s.falloff = 1;
    if (light->object != NONE) {
        SurfaceSample at = sample_surface(scene, &scene->objects[light->object], u);
        s.point = at.surface.position, s.surface = at.surface, s.extent = at.area;
    } else if (light->kind >= LIGHT_SUN) {
        LightSample sky = sample_light(scene, (LightKind)light->kind, light, 0, s.point, 0, u);
        s.travel = negate(sky.direction), s.surface.uv = sky.uv;
        s.extent = 1 / maxf(sky.pdf, TINY), s.falloff = sky.falloff;
    }
    return s;
}

/* For a distant light. */
KERNEL bool is_shut_out(const Scene *scene, Source source) {
    return scene->is_bottomless && source.travel.z >= 0;
}

/* The most that distant light starts before the plane. From the end of an endless field it would
 * arrive with no precision left, so it starts nearer, and a shadow ray looks back. */
KERNEL double head_start(const Scene *scene, Aim aim) {
    return scene->is_endless ? 2 * (aim.reach + length(bounds_size(scene->extent))) : 1e12;
}

/* The photon carries light_spectrum(uv) * falloff * measure / (photons per unit of the square). */
typedef struct {
    Launch ray;
    float falloff;
    float measure; /* etendue for each unit of the square's area, or its one finite factor */
} Emitted;

KERNEL Emitted emit(const Scene *scene, const Light *light, Aim aim, Source source, Vec2 square) {
    Emitted e = {{source.point, source.travel, 0}, source.falloff, source.extent};
    if (aims_at_plane(light)) {
        Axes plane = aim_plane(light, source.travel);
        Precise point = shift(precise(aim.center), precise(plane.x), (double)square.x * aim.reach);
        point = shift(point, precise(plane.y), (double)square.y * aim.reach);
        e.measure *= aim.reach * aim.reach * dot(source.travel, plane.z);
        bool is_beam = light->kind == LIGHT_BEAM;
        if (is_beam ? square.x * square.x + square.y * square.y >= 1 : is_shut_out(scene, source))
            e.falloff = 0;
        e.ray = launch_after(scene->bounds, point, precise(source.travel),
                             is_beam ? 0 : -head_start(scene, aim));
        return e;
    }
    Vec3 target = scale(square_to_sphere(square), aim.reach);
    Vec3 ray = sub(target, sub(source.point, aim.center)), travel = normalize(ray);
    e.measure *= PI * aim.reach * dot(travel, target) / maxf(length2(ray), TINY);
    if (light->object == NONE) {
        e.falloff = spot_falloff(light, travel);
        e.ray = launch(scene->bounds, precise(source.point), precise(travel));
        return e;
    }
    float cosine = dot(travel, source.surface.normal);
    e.ray.origin = advance(source.point, source.surface.normal, source.surface.margin);
    e.ray.direction = travel;
    e.falloff = pick(cosine > 0, 1, 0);
    e.measure *= cosine;
    return e;
}

/* With no guide: over the light's whole output, or a distant light's over the sphere `region`. The
 * measure is then the whole etendue. */
KERNEL Emitted emit_freely(const Scene *scene, const Light *light, Aim region, Source source,
                           Vec2 u) {
    if (aims_at_plane(light)) {
        Aim disk = {light->position, light->radius};
        if (light->kind != LIGHT_BEAM)
            disk = region;
        Emitted e = emit(scene, light, disk, source, in_disk(u));
        e.measure *= PI;
        return e;
    }
    if (light->object == NONE) {
        float cap = minf(light->cap, 2);
        Vec3 travel = combine(frame_about(light->direction), in_cone(u, cap));
        travel = light->cap > 2 ? in_cone(u, 2) : travel;
        Emitted e = {launch(scene->bounds, precise(source.point), precise(travel)),
                     spot_falloff(light, travel), 2 * PI * cap};
        return e;
    }
    Surface s = source.surface;
    Launch ray = {advance(s.position, s.normal, s.margin),
                  combine(frame_about(s.normal), in_cosine_lobe(u)), 0};
    Emitted e = {ray, 1, PI * source.extent};
    return e;
}

/* The same measure as emit's, for the photon that would run back along a light sample taken at
 * `from`. */
KERNEL Aimed sample_as_photon(const Light *light, Aim aim, Vec3 from, LightSample s) {
    Vec3 point = aims_at_plane(light)    ? from
                 : light->object == NONE ? light->position
                                         : advance(from, s.direction, s.distance);
    Aimed a = aim_of(light, aim, point, negate(s.direction));
    a.spread *= light->kind >= LIGHT_SUN ? 1 / maxf(s.pdf, TINY) : s.aspect;
    return a;
}
