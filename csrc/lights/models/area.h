/* Diffuse area lights of any shape, sampled by area. They emit from the front only. */
#pragma once

#include "lights/emission_target.h"

/* Converts a point with the density 1 / `area` to solid angle. */
KERNEL LightSample area_sample(Vec3 from, float offset_epsilon, SurfacePoint at, float area) {
    Vec3 wi = normalize(sub(at.position, from));
    float distance = length(sub(at.position, from)), cosine = -dot(wi, at.normal);
    float projected_area = maxf(area * cosine, TINY);
    LightSample s = {wi,
                     distance,
                     shadow_ray_length(distance, offset_epsilon + at.offset_epsilon, cosine),
                     minf(square(distance) / projected_area, 1e30f),
                     selectf(cosine > 0, 1, 0),
                     projected_area,
                     at.uv};
    return s;
}

KERNEL LightSample area_light_sample_direct(LightQuery q, Vec2 u) {
    SurfaceSample at = sample_surface(q.scene, q.emitter, u);
    return area_sample(q.from, q.offset_epsilon, at.surface, at.area);
}

/* The same for a rectangle or a disk, in a form that vectorises. */
KERNEL LightSample flat_light_sample_direct(LightQuery q, Vec2 u) {
    const Object *shape = q.emitter;
    bool is_disk = shape->shape == SHAPE_DISK;
    Vec2 disk = sample_disk(u);
    Vec3 p = vec3(selectf(is_disk, disk.x, 2 * u.x - 1), selectf(is_disk, disk.y, 2 * u.y - 1), 0);
    Vec3 normal = normalize(shape->inverse.z);
    SurfacePoint at = {to_world(shape, p), normal, normal,
                       vec2(0.5f + 0.5f * p.x, 0.5f + 0.5f * p.y),
                       offset_epsilon_of(shape, normal)};
    float area = selectf(is_disk, PI, 4) * fabsf(dot(cross(shape->axes.x, shape->axes.y), normal));
    return area_sample(q.from, q.offset_epsilon, at, area);
}

/* And for an untextured mesh, once a triangle is chosen. Its corners are in object space. */
KERNEL LightSample sample_mesh_light(LightQuery q, float mesh_area, Axes corners, Vec2 u) {
    Vec2 b = sample_triangle(u);
    Vec3 edge1 = sub(corners.y, corners.x), edge2 = sub(corners.z, corners.x);
    Vec3 point = to_world(q.emitter, add(corners.x, advance(scale(edge1, b.x), edge2, b.y)));
    Vec3 normal = normalize_robust(transform(q.emitter->inverse, cross(edge1, edge2)));
    SurfacePoint at = {point, normal, normal, vec2(0, 0), offset_epsilon_of(q.emitter, normal)};
    return area_sample(q.from, q.offset_epsilon, at, mesh_area * area_scale(q.emitter, normal));
}

KERNEL EmissionOrigin area_light_sample_origin(const Scene *scene, const Light *light, Vec2 u) {
    SurfaceSample at = sample_surface(scene, &scene->objects[light->object], u);
    EmissionOrigin o = fixed_origin(light);
    o.point = at.surface.position, o.surface = at.surface, o.inverse_pdf = at.area;
    return o;
}

KERNEL float area_light_origin_pdf(Vec3 point, float inverse_pdf, float cosine, Vec3 from) {
    return length2(sub(from, point)) / maxf(inverse_pdf * cosine, TINY);
}

KERNEL EmissionSample area_light_emit_toward(const Scene *scene, const Light *light,
                                             EmissionTarget target, EmissionOrigin origin,
                                             Vec2 primary) {
    (void)scene, (void)light;
    EmissionSample e = emit_through_sphere(target, origin, primary);
    float cosine = dot(e.ray.direction, origin.surface.normal);
    e.ray.origin = advance(origin.point, origin.surface.normal, origin.surface.offset_epsilon);
    e.falloff = selectf(cosine > 0, 1, 0);
    e.measure *= cosine;
    return e;
}

KERNEL EmissionSample area_light_sample_emission(const Scene *scene, const Light *light,
                                                 EmissionTarget region, EmissionOrigin origin,
                                                 Vec2 u) {
    (void)scene, (void)light, (void)region;
    SurfacePoint s = origin.surface;
    RayStart ray = {advance(s.position, s.normal, s.offset_epsilon),
                    transform(coordinate_frame(s.normal), sample_cosine_hemisphere(u)), 0};
    EmissionSample e = {ray, 1, PI * origin.inverse_pdf};
    return e;
}

KERNEL LightBounds area_light_bounds(const Scene *scene, const Light *light) {
    Bounds box = scene->objects[light->object].bounds;
    float size2 = TINY + 0.25f * length2(bounds_size(box));
    LightBounds b = {bounds_center(box), light->direction, ALL_DIRECTIONS, INFINITY, 1, size2};
    return b;
}
