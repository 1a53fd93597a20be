/* From a hit on any object to a point with its normals and texture coordinates. */
#pragma once

#include "geometry/shapes.h"
#include "scene/objects.h"
#include "scene/texture.h"

typedef struct {
    float t;
    int32_t object; /* or NONE */
    int32_t part;   /* of an exact shape; a mesh's face; a field's paint */
    Vec2 uv;        /* barycentric, on a face */
} Hit;

typedef struct {
    Vec3 position;
    Vec3 normal;          /* unit; outward, or to the front */
    Vec3 shading;         /* unit; on the same side */
    Vec2 uv;              /* set where the material has a texture */
    float offset_epsilon; /* a ray that starts this far off the surface is clear of it */
} SurfacePoint;

KERNEL float offset_epsilon_of(const Object *object, Vec3 normal) {
    return dot(abs3(normal), object->error_bound);
}

/* A surface as the tables give it, before any square root. */
typedef struct {
    Vec3 position;
    Vec3 normal, shading; /* of any length; `shading` may be zero, or point inward */
    Vec2 uv;
    Vec3 error_bound;
} RawSurfacePoint;

/* A sliver with no area in float32 takes `fallback` as its normal. A shading normal that is zero or
 * lies sideways gives way to the true one. */
KERNEL SurfacePoint finish_surface(RawSurfacePoint raw, Vec3 fallback) {
    Vec3 normal = normalize_robust(raw.normal), shading = normalize_robust(raw.shading);
    normal = select3(length2(normal) > 0.5f, normal, fallback);
    float agreement = dot(shading, normal);
    SurfacePoint s = {raw.position, normal,
                      select3(fabsf(agreement) > 0.01f, scale(shading, sign(agreement)), normal),
                      raw.uv, dot(abs3(normal), raw.error_bound)};
    return s;
}

/* A tangent-space map: red along u, green along v, blue outward. */
KERNEL Vec3 map_normal(const Scene *scene, const Material *material, RawSurfacePoint raw,
                       Vec3 along_u, Vec3 along_v) {
    Vec3 texel = image_at(scene, &scene->textures[material->normal_map], raw.uv);
    Vec3 z = finish_surface(raw, vec3(0, 0, 1)).shading;
    Vec3 x = normalize_robust(advance(along_u, z, -dot(along_u, z))), y = cross(z, x);
    Axes frame = {x, scale(y, sign(dot(y, along_v))), z};
    return transform(frame, sub(scale(texel, 2), vec3(1, 1, 1)));
}

KERNEL bool has_texture(const Material *m) {
    return m->color.texture != NONE || m->normal_map != NONE;
}

/* Sets the uv and any mapped normal, at the point p with the normal n in the shape's own space. */
KERNEL void chart_surface(const Scene *scene, const Object *object, const Material *material,
                          ShapeKind kind, int32_t part, Vec3 p, Vec3 n, RawSurfacePoint *s) {
    Chart chart = shape_chart(kind, part, p, n);
    s->uv = chart.uv;
    if (material->normal_map != NONE)
        s->shading = map_normal(scene, material, *s, transform(object->axes, chart.along_u),
                                transform(object->axes, cross(n, chart.along_u)));
}

/* `near` is a point in the shape's own space, close to the given part. */
KERNEL RawSurfacePoint shape_surface(const Scene *scene, const Object *object, int32_t part,
                                     Vec3 near) {
    const Material *material = &scene->materials[object->material];
    ShapeKind kind = object->shape;
    Vec3 n = shape_normal(kind, part, near), p = shape_point(kind, near, n);
    if (kind == SHAPE_LENS && part > 0) {
        Conic face = object->faces[part - 1];
        n = conic_gradient(face, near);
        p = advance(near, n, -0.5f * conic_value(face, near) / maxf(length2(n), TINY));
        n = scale(normalize(conic_gradient(face, p)), part == 1 ? 1 : -1);
        part = 2;
    }
    RawSurfacePoint s = {to_world(object, p), transform(object->inverse, n), vec3(0, 0, 0),
                         vec2(0, 0), object->error_bound};
    if (has_texture(material))
        chart_surface(scene, object, material, kind, part, p, n, &s);
    return s;
}

KERNEL Vec3 interpolate(const Vec3 *values, Face face, Vec2 b) {
    Vec3 first = values[face.vertex[0]];
    return advance(advance(first, sub(values[face.vertex[1]], first), b.x),
                   sub(values[face.vertex[2]], first), b.y);
}

KERNEL RawSurfacePoint mesh_surface(const Scene *scene, const Object *object, int32_t part,
                                    Vec2 b) {
    const Material *material = &scene->materials[object->material];
    const Mesh *mesh = &scene->meshes[object->mesh];
    const Vec3 *vertices = scene->vertices + mesh->first_vertex;
    Face face = scene->faces[mesh->first_face + part];
    Vec3 corner = vertices[face.vertex[0]];
    Vec3 edge1 = sub(vertices[face.vertex[1]], corner),
         edge2 = sub(vertices[face.vertex[2]], corner);
    RawSurfacePoint s = {add(corner, advance(scale(edge1, b.x), edge2, b.y)), cross(edge1, edge2),
                         vec3(0, 0, 0), vec2(0, 0), object->error_bound};
    if (mesh->first_normal != NONE)
        s.shading = interpolate(scene->normals + mesh->first_normal, face, b);
    if (WITH_INSTANCES && object->shape == SHAPE_INSTANCE) {
        s.position = to_world(object, s.position);
        s.normal = transform(object->inverse, s.normal);
        s.shading = transform(object->inverse, s.shading);
    }
    if (mesh->first_uv != NONE && has_texture(material)) {
        const Vec2 *uvs = scene->uvs + mesh->first_uv;
        Vec2 at = uvs[face.vertex[0]], to1 = uvs[face.vertex[1]], to2 = uvs[face.vertex[2]];
        Vec2 d1 = vec2(to1.x - at.x, to1.y - at.y), d2 = vec2(to2.x - at.x, to2.y - at.y);
        s.uv = vec2(at.x + d1.x * b.x + d2.x * b.y, at.y + d1.y * b.x + d2.y * b.y);
        if (material->normal_map != NONE) {
            float handed = sign(d1.x * d2.y - d1.y * d2.x);
            Vec3 along_u = scale(advance(scale(edge1, d2.y), edge2, -d1.y), handed);
            Vec3 along_v = scale(advance(scale(edge2, d1.x), edge1, -d2.x), handed);
            s.shading = map_normal(scene, material, s, transform(object->axes, along_u),
                                   transform(object->axes, along_v));
        }
    }
    return s;
}

KERNEL RawSurfacePoint raw_surface_at(const Scene *scene, Hit hit, Vec3 origin, Vec3 direction) {
    const Object *object = &scene->objects[hit.object];
    if (!WITH_SHAPES || is_mesh(object))
        return mesh_surface(scene, object, hit.part, hit.uv);
    Vec3 near = advance(to_float(to_local(object, origin)),
                        transform_transposed(object->inverse, direction), hit.t);
    RawSurfacePoint s = shape_surface(scene, object, hit.part, near);
    if (object->is_huge) { /* settled onto the surface, to within its own rounding */
        ShapeKind kind = object->shape;
        Vec3 along_ray = advance(origin, direction, hit.t);
        float height = height_over(kind, hit.part, to_local(object, along_ray),
                                   shape_normal(kind, hit.part, near));
        s.position = advance(along_ray, s.normal, -height / length2(s.normal));
        s.error_bound = advance(s.error_bound, abs3(s.position), 0x1p-20f);
    }
    return s;
}

/* Where a ray that leaves the surface along `direction` starts. */
KERNEL Vec3 offset_ray_origin(Vec3 position, Vec3 normal, float offset_epsilon, Vec3 direction) {
    return advance(position, normal, copysignf(offset_epsilon, dot(direction, normal)));
}

/* The chance of each part: its share of the area, roughly, once the shape is stretched. */
KERNEL Vec3 part_probabilities(const Object *object) {
    Vec3 areas = part_areas(object->shape);
    areas = vec3(areas.x * length(object->inverse.x), areas.y * length(object->inverse.y),
                 areas.z * length(object->inverse.z));
    return scale(areas, 1 / (areas.x + areas.y + areas.z));
}

/* How much the object's transform enlarges a patch that ends up with this normal. */
KERNEL float area_scale(const Object *object, Vec3 normal) {
    Axes m = object->axes;
    return fabsf(dot(cross(m.x, m.y), m.z)) / maxf(length(transform_transposed(m, normal)), TINY);
}

/* 1 / (the density with which sample_surface draws a point of this part and normal), in m^2. */
KERNEL float inverse_area_pdf(const Scene *scene, const Object *object, int32_t part, Vec3 normal) {
    float stretch = area_scale(object, normal);
    if (is_mesh(object))
        return stretch * scene->meshes[object->mesh].area;
    Vec3 areas = part_areas(object->shape), probabilities = part_probabilities(object);
    return stretch * (part == 0   ? areas.x / probabilities.x
                      : part == 1 ? areas.y / probabilities.y
                                  : areas.z / probabilities.z);
}

typedef struct {
    SurfacePoint surface;
    float area; /* inverse_area_pdf */
} SurfaceSample;

/* A mesh must have its cdf. */
KERNEL SurfaceSample sample_surface(const Scene *scene, const Object *object, Vec2 u) {
    SurfaceSample sample;
    RawSurfacePoint raw;
    DiscreteSample part;
    if (is_mesh(object)) {
        const Mesh *mesh = &scene->meshes[object->mesh];
        part = sample_discrete(scene->cdfs + mesh->cdf, mesh->face_count, u.x);
        raw = mesh_surface(scene, object, part.index, sample_triangle(vec2(part.remapped, u.y)));
    } else {
        Vec3 probabilities = part_probabilities(object);
        float cdf[4] = {0, probabilities.x,
                        probabilities.z > 0 ? probabilities.x + probabilities.y : 1, 1};
        cdf[1] = probabilities.y > 0 ? cdf[1] : cdf[2];
        part = sample_discrete(cdf, 3, u.x);
        Vec3 p = on_part(object->shape, part.index, vec2(part.remapped, u.y));
        raw = shape_surface(scene, object, part.index, p);
    }
    sample.surface = finish_surface(raw, vec3(0, 0, 1));
    sample.area = inverse_area_pdf(scene, object, part.index, sample.surface.normal);
    return sample;
}
