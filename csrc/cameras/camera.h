/* Any camera. cameras/camera_types.h describes the interface. */
#pragma once

#include "base/kinds.h"
#include "cameras/models/irradiance_meter.h"
#include "cameras/models/projective.h"

enum { CAMERA_COUNT = 0 EACH_CAMERA(PLUS_ONE, ) };

#define CAMERA_CASE(kind, prefix, method, ...)                                                     \
    case kind:                                                                                     \
        return prefix##_##method(__VA_ARGS__);

/* The ray for a film position, moved up to the scene's `bounds`. u samples the lens. `kind` is the
 * camera's own, given apart so that a SIMD loop can make it a constant. */
KERNEL RayStart generate_ray(CameraKind kind, const Camera *c, Bounds bounds, double x, double y,
                             Vec2 u) {
    switch (kind) { EACH_CAMERA(CAMERA_CASE, generate_ray, c, bounds, x, y, u) }
    __builtin_unreachable();
}

KERNEL ImportanceSample sample_importance_of(CameraKind kind, const Camera *c, Vec3 point, Vec2 u) {
    switch (kind) { EACH_CAMERA(CAMERA_CASE, sample_importance, c, point, u) }
    __builtin_unreachable();
}

KERNEL ImportanceSample sample_importance(const Camera *c, Vec3 point, Vec2 u) {
    return sample_importance_of(c->kind, c, point, u);
}

KERNEL bool is_irradiance_meter(const Camera *c) { return c->kind == CAMERA_IRRADIANCE_METER; }

/* The row-major index of the pixel of an ImportanceSample. */
KERNEL int32_t pixel_of(const Camera *c, Vec2 film) {
    return (int32_t)clampf(film.y, 0, (float)(c->height - 1)) * c->width +
           (int32_t)clampf(film.x, 0, (float)(c->width - 1));
}
