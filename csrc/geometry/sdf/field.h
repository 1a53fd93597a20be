/* Fields as objects: a ray in field space, and the surface point where it hits. Lengths called
 * `epsilon` are the rounding error of the field at the hit: see field_epsilon. */
#pragma once

#include "geometry/sdf/operations.h"
#include "geometry/surface.h"

/* A relative bound, 8 ulps, on the rounding error of a slab test or a transformed position. */
#define FIELD_ROUNDING 0x1p-20f

/* In epsilons: how near a hit must be to a root, or else to a discontinuity, to lie on it. A
 * marcher stops within a few epsilons of either. */
#define FIELD_ROOT_EPSILONS 16
#define FIELD_JUMP_EPSILONS 8

/* The longest Newton step that is trusted to refine a hit is the greater of these: a fraction of
 * the field's size, and a number of epsilons. */
#define NEWTON_MAX_STEP_FRACTION 0x1p-9f
#define NEWTON_MAX_STEP_EPSILONS 64

/* At a more grazing angle the step is along the normal, since one along the ray would be long. */
#define NEWTON_MIN_COSINE 0.03f

/* The error of a refined hit is bounded by so many epsilons, plus this fraction of the step. */
#define FIELD_HIT_ERROR_EPSILONS 3
#define NEWTON_RESIDUAL 0.25f

/* A ray in field space. Its origin is moved up to the field's bounds, which keeps t small and so
 * precise. Distance t along it is t_offset + t_scale * t along the world ray. */
typedef struct {
    Vec3 origin, direction; /* the direction is a unit vector */
    float t_offset, t_scale;
} FieldRay;

/* In field space. */
typedef struct {
    float t;
    Vec3 point, normal;
    float error; /* bound on the distance from `point` to the surface */
} FieldHit;

KERNEL Vec3 safe_inverse3(Vec3 d) {
    return vec3(safe_inverse(d.x), safe_inverse(d.y), safe_inverse(d.z));
}

/* The slab test: the distances at which a line enters and leaves a box. */
KERNEL Vec2 box_span(Bounds box, Vec3 origin, Vec3 inverse_direction) {
    Vec3 a = mul3(sub(box.low, origin), inverse_direction);
    Vec3 b = mul3(sub(box.high, origin), inverse_direction);
    return vec2(max_component(min3(a, b)), -max_component(negate(max3(a, b))));
}

KERNEL FieldRay field_ray(const Field *field, const Object *object, Vec3 origin, Vec3 direction) {
    Vec3d o = to_local(object, origin);
    Vec3 h = field->half, d = mul3(transform_transposed(object->inverse, direction), h);
    o.x *= h.x, o.y *= h.y, o.z *= h.z;
    float t_scale = 1 / length(d);
    d = scale(d, t_scale);
    float t_enter =
        maxf(box_span(field->bounds, to_float(o), safe_inverse3(d)).x, 0) * (1 - FIELD_ROUNDING);
    return MAKE(FieldRay, to_float(advance_d(o, to_double(d), t_enter)), d, t_enter * t_scale,
                t_scale);
}

/* The implicit function whose zero set was hit: the field f; or, where f changes sign by a
 * discontinuity, the signed distance to that. `side` is 1 for a ray outside and -1 inside. */
KERNEL Dual root_or_jump(Vec3 direction, float side, Dual f, Dual jump, float epsilon) {
    bool is_root = (fabsf(f.value) < FIELD_ROOT_EPSILONS * epsilon * length(f.partials)) &
                   (side * dot(f.partials, direction) < 0);
    if (is_root || fabsf(jump.value) > FIELD_JUMP_EPSILONS * epsilon)
        return f;
    float orientation = -side * sign(dot(jump.partials, direction));
    return MAKE(Dual, orientation * jump.value, scale(jump.partials, orientation));
}

/* One Newton step from the value and gradient f at t. If the gradient vanishes or points the wrong
 * way, the hit stays at t and its normal is along the ray. */
KERNEL FieldHit refine_field_hit(FieldRay ray, float t, float side, Dual f, float size,
                                 float epsilon) {
    Vec3 normal = normalize_robust(f.partials);
    float cosine = dot(normal, ray.direction), height = f.value / dot(f.partials, normal);
    bool is_near =
        fabsf(height) < maxf(NEWTON_MAX_STEP_FRACTION * size, NEWTON_MAX_STEP_EPSILONS * epsilon);
    bool faces_ray = side * cosine < 0;
    height = selectf(is_near & faces_ray, height, 0);
    float dt = selectf(fabsf(cosine) > NEWTON_MIN_COSINE, height / cosine, 0);
    FieldHit hit = {t - dt,
                    advance(advance(ray.origin, ray.direction, t - dt), normal,
                            selectf(faces_ray, dt * cosine - height, 0)),
                    select3(faces_ray, normal, scale(ray.direction, -side)),
                    FIELD_HIT_ERROR_EPSILONS * epsilon + NEWTON_RESIDUAL * fabsf(height)};
    return hit;
}

/* The hit in world space. Textures are box-mapped, along the normal's dominant axis. */
KERNEL RawSurfacePoint field_surface(const Scene *scene, const Field *field, const Object *object,
                                     const Material *material, FieldHit hit) {
    Vec3 h = field->half, p = div3(hit.point, h), n = hit.normal;
    Axes abs_axes = {abs3(object->axes.x), abs3(object->axes.y), abs3(object->axes.z)};
    RawSurfacePoint s = {to_world(object, p), transform(object->inverse, mul3(n, h)), vec3(0, 0, 0),
                         vec2(0, 0),
                         transform(abs_axes, div3(vec3(hit.error, hit.error, hit.error), h))};
    s.error_bound = advance(s.error_bound, abs3(s.position), FIELD_ROUNDING);
    if (has_texture(material)) {
        float dominant = max_component(abs3(n));
        int32_t axis = fabsf(n.z) == dominant ? 2 : fabsf(n.y) == dominant ? 1 : 0;
        set_surface_uv(scene, object, material, SHAPE_BOX, axis, p, box_face_normal(axis, n), &s);
    }
    return s;
}
