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

/* A mesh with more triangles is taken to shine all round, so that its instances cost no more. */
#define MAX_ORIENTED_FACES 64

/* In world space; 0 if it has no area. */
KERNEL Vec3 emitter_face_normal(const Scene *scene, const Object *emitter, int32_t index) {
    const Mesh *mesh = &scene->meshes[emitter->mesh];
    const int32_t *corner = scene->faces[mesh->first_face + index].vertex;
    const Vec3 *v = scene->vertices + mesh->first_vertex;
    Vec3 normal = cross(sub(v[corner[1]], v[corner[0]]), sub(v[corner[2]], v[corner[0]]));
    return normalize_robust(transform(emitter->inverse, normal));
}

KERNEL LightBounds area_light_bounds(const Scene *scene, const Light *light) {
    const Object *emitter = &scene->objects[light->object];
    Vec3 axis = vec3(0, 0, 0);
    float tilt = PI; /* the most of any normal from the axis */
    if (light->kind == LIGHT_FLAT) {
        axis = normalize_robust(emitter->inverse.z), tilt = 0;
    } else if (is_mesh(emitter) && scene->meshes[emitter->mesh].face_count <= MAX_ORIENTED_FACES) {
        int32_t faces = scene->meshes[emitter->mesh].face_count;
        for (int32_t i = 0; i < faces; i++)
            axis = add(axis, emitter_face_normal(scene, emitter, i));
        axis = normalize(axis), tilt = 0;
        for (int32_t i = 0; i < faces; i++)
            tilt = maxf(tilt, angle_between(axis, emitter_face_normal(scene, emitter, i)));
    }
    float radius = 0.5f * length(bounds_size(emitter->bounds)), half_angle = tilt + PI / 2;
    LightBounds b = {bounds_center(emitter->bounds),
                     half_angle < PI ? axis : vec3(0, 0, 0),
                     radius,
                     half_angle,
                     PI / 2,
                     light->irradiance_scale,
                     cone_spread(half_angle, PI / 2),
                     0.5f * square(radius),
                     false};
    return b;
}
