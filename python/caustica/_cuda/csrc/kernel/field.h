/* Fields as objects: a ray in the tape's coordinates, and the surface where it hits. */
#pragma once

#include "kernel/operations.h"
#include "kernel/surface.h"

typedef struct {
    Vec3 origin, direction; /* from where it enters the field's bounds; unit */
    float start, rate;      /* it is `start` + `rate` * t along the ray in the world */
} FieldRay;

KERNEL Vec3 each_over(Vec3 a, Vec3 b) { return vec3(a.x / b.x, a.y / b.y, a.z / b.z); }

KERNEL Vec3 inverse_of(Vec3 d) {
    return vec3(finite_inverse(d.x), finite_inverse(d.y), finite_inverse(d.z));
}

/* Where a ray enters and leaves a box; `rates` is inverse_of its direction. */
KERNEL Vec2 box_span(Bounds box, Vec3 origin, Vec3 rates) {
    Vec3 low = sub(box.low, origin), high = sub(box.high, origin);
    Vec3 a = vec3(low.x * rates.x, low.y * rates.y, low.z * rates.z);
    Vec3 b = vec3(high.x * rates.x, high.y * rates.y, high.z * rates.z);
    return vec2(largest(lower(a, b)), -largest(negate(upper(a, b))));
}

KERNEL FieldRay field_ray(const Field *field, const Object *object, Vec3 origin, Vec3 direction) {
    Precise o = to_local(object, origin);
    Vec3 h = field->half, d = project(object->inverse, direction);
    o.x *= h.x, o.y *= h.y, o.z *= h.z;
    d = vec3(d.x * h.x, d.y * h.y, d.z * h.z);
    float rate = 1 / length(d);
    d = scale(d, rate);
    float skipped = maxf(box_span(field->bounds, rounded(o), inverse_of(d)).x, 0) * (1 - 0x1p-20f);
    FieldRay ray = {rounded(shift(o, precise(d), skipped)), d, skipped * rate, rate};
    return ray;
}

/* In the world. */
KERNEL Bounds field_bounds(const Field *field, const Object *object) {
    Vec3 low = each_over(field->bounds.low, field->half);
    Vec3 high = each_over(field->bounds.high, field->half);
    Bounds all = no_bounds();
    for (int corner = 0; corner < 8; corner++) {
        Vec3 p = to_world(object, vec3(corner & 1 ? high.x : low.x, corner & 2 ? high.y : low.y,
                                       corner & 4 ? high.z : low.z));
        Vec3 error = advance(object->slack, absolute(p), 0x1p-20f);
        all = enclose(all, sub(p, error), add(p, error));
    }
    all.low = upper(all.low, vec3(-1e12f, -1e12f, -1e12f));
    all.high = lower(all.high, vec3(1e12f, 1e12f, 1e12f));
    return all;
}

/* A hit, settled onto the surface. */
typedef struct {
    float t;
    Vec3 point, normal;
    float error;
} FieldHit;

/* Where the field jumps across zero, the surface is that of the jump. */
KERNEL Expansion surface_at(Vec3 direction, float side, Expansion at, Expansion jump, float grain) {
    bool is_root = (fabsf(at.value) < 16 * grain * length(at.partials)) &
                   (side * dot(at.partials, direction) < 0);
    if (is_root || fabsf(jump.value) > 8 * grain)
        return at;
    float way = -side * sign(dot(jump.partials, direction));
    Expansion e = {way * jump.value, scale(jump.partials, way)};
    return e;
}

/* One step of Newton's method from the value and gradient at t. With no gradient, it faces the ray.
 */
KERNEL FieldHit settle(FieldRay ray, float t, float side, Expansion at, float size, float grain) {
    Vec3 normal = normalize_any(at.partials);
    float cosine = dot(normal, ray.direction), height = at.value / dot(at.partials, normal);
    bool is_near = fabsf(height) < maxf(0x1p-9f * size, 64 * grain), faces = side * cosine < 0;
    height = pick(is_near & faces, height, 0);
    float back = pick(fabsf(cosine) > 0.03f, height / cosine, 0);
    FieldHit hit = {t - back,
                    advance(advance(ray.origin, ray.direction, t - back), normal,
                            pick(faces, back * cosine - height, 0)),
                    pick3(faces, normal, scale(ray.direction, -side)),
                    3 * grain + 0.25f * fabsf(height)};
    return hit;
}

/* Textures lie as on the box of its bounds, by the axis that it faces most. */
KERNEL RawSurface field_surface(const Scene *scene, const Field *field, const Object *object,
                                const Material *material, FieldHit hit) {
    Vec3 h = field->half, p = each_over(hit.point, h), n = hit.normal;
    Axes spread = {absolute(object->axes.x), absolute(object->axes.y), absolute(object->axes.z)};
    RawSurface s = {to_world(object, p),
                    combine(object->inverse, vec3(n.x * h.x, n.y * h.y, n.z * h.z)), vec3(0, 0, 0),
                    vec2(0, 0),
                    combine(spread, each_over(vec3(hit.error, hit.error, hit.error), h))};
    s.slack = advance(s.slack, absolute(s.position), 0x1p-20f);
    if (has_texture(material)) {
        float most = largest(absolute(n));
        int32_t part = fabsf(n.z) == most ? 2 : fabsf(n.y) == most ? 1 : 0;
        chart_surface(scene, object, material, SHAPE_BOX, part, p, shape_normal(SHAPE_BOX, part, n),
                      &s);
    }
    return s;
}
