/* Fields as objects: a ray in the tape's coordinates, and the surface where it hits. */
#pragma once

#include "geometry/sdf/operations.h"
#include "geometry/surface.h"

typedef struct {
    Vec3 origin, direction; /* from where it enters the field's bounds; unit */
    float start, rate;      /* it is `start` + `rate` * t along the ray in the world */
} FieldRay;

KERNEL Vec3 safe_inverse3(Vec3 d) {
    return vec3(safe_inverse(d.x), safe_inverse(d.y), safe_inverse(d.z));
}

/* Where a ray enters and leaves a box; `rates` is safe_inverse3 its direction. */
KERNEL Vec2 box_span(Bounds box, Vec3 origin, Vec3 rates) {
    Vec3 low = sub(box.low, origin), high = sub(box.high, origin);
    Vec3 a = vec3(low.x * rates.x, low.y * rates.y, low.z * rates.z);
    Vec3 b = vec3(high.x * rates.x, high.y * rates.y, high.z * rates.z);
    return vec2(max_component(min3(a, b)), -max_component(negate(max3(a, b))));
}

KERNEL FieldRay field_ray(const Field *field, const Object *object, Vec3 origin, Vec3 direction) {
    Vec3d o = to_local(object, origin);
    Vec3 h = field->half, d = transform_transposed(object->inverse, direction);
    o.x *= h.x, o.y *= h.y, o.z *= h.z;
    d = vec3(d.x * h.x, d.y * h.y, d.z * h.z);
    float rate = 1 / length(d);
    d = scale(d, rate);
    float skipped =
        maxf(box_span(field->bounds, to_float(o), safe_inverse3(d)).x, 0) * (1 - 0x1p-20f);
    FieldRay ray = {to_float(advance_d(o, to_double(d), skipped)), d, skipped * rate, rate};
    return ray;
}

/* A hit, settled onto the surface. */
typedef struct {
    float t;
    Vec3 point, normal;
    float error;
} FieldHit;

/* Where the field jumps across zero, the surface is that of the jump. */
KERNEL Dual surface_at(Vec3 direction, float side, Dual at, Dual jump, float grain) {
    bool is_root = (fabsf(at.value) < 16 * grain * length(at.partials)) &
                   (side * dot(at.partials, direction) < 0);
    if (is_root || fabsf(jump.value) > 8 * grain)
        return at;
    float way = -side * sign(dot(jump.partials, direction));
    Dual e = {way * jump.value, scale(jump.partials, way)};
    return e;
}

/* One step of Newton's method from the value and gradient at t. With no gradient, it faces the ray.
 */
KERNEL FieldHit settle(FieldRay ray, float t, float side, Dual at, float size, float grain) {
    Vec3 normal = normalize_robust(at.partials);
    float cosine = dot(normal, ray.direction), height = at.value / dot(at.partials, normal);
    bool is_near = fabsf(height) < maxf(0x1p-9f * size, 64 * grain), faces = side * cosine < 0;
    height = selectf(is_near & faces, height, 0);
    float back = selectf(fabsf(cosine) > 0.03f, height / cosine, 0);
    FieldHit hit = {t - back,
                    advance(advance(ray.origin, ray.direction, t - back), normal,
                            selectf(faces, back * cosine - height, 0)),
                    select3(faces, normal, scale(ray.direction, -side)),
                    3 * grain + 0.25f * fabsf(height)};
    return hit;
}

/* Textures lie as on the box of its bounds, by the axis that it faces most. */
KERNEL RawSurfacePoint field_surface(const Scene *scene, const Field *field, const Object *object,
                                     const Material *material, FieldHit hit) {
    Vec3 h = field->half, p = div3(hit.point, h), n = hit.normal;
    Axes spread = {abs3(object->axes.x), abs3(object->axes.y), abs3(object->axes.z)};
    RawSurfacePoint s = {to_world(object, p),
                         transform(object->inverse, vec3(n.x * h.x, n.y * h.y, n.z * h.z)),
                         vec3(0, 0, 0), vec2(0, 0),
                         transform(spread, div3(vec3(hit.error, hit.error, hit.error), h))};
    s.error_bound = advance(s.error_bound, abs3(s.position), 0x1p-20f);
    if (has_texture(material)) {
        float most = max_component(abs3(n));
        int32_t part = fabsf(n.z) == most ? 2 : fabsf(n.y) == most ? 1 : 0;
        chart_surface(scene, object, material, SHAPE_BOX, part, p, shape_normal(SHAPE_BOX, part, n),
                      &s);
    }
    return s;
}
