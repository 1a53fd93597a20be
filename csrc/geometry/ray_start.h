/* Advances distant rays to the scene bounds in float64, so that their float32 origins are
 * precise. */
#pragma once

#include "math/vector.h"

/* A ray counts as parallel to a slab if its direction component is smaller. */
#define RAY_START_MIN_DIRECTION 1e-12

/* Metres. Keeps the origin of a ray that misses the bounds well within FAR. */
#define RAY_START_MAX_SKIP 1e12

typedef struct {
    Vec3 origin, direction;
    double skipped; /* metres from the true origin to this one */
} RayStart;

KERNEL double slab_entry(double low, double high, double o, double d, double t_min) {
    double t = ((d > 0 ? low : high) - o) / d;
    return ((fabs(d) > RAY_START_MIN_DIRECTION) & (t > t_min)) ? t : t_min;
}

/* Starts the ray at its entry into `bounds`, or at t_min if that is later. `direction` is a unit
 * vector. A ray that misses the bounds starts at an arbitrary point, which is harmless. */
KERNEL RayStart start_ray_after(Bounds bounds, Vec3d point, Vec3d direction, double t_min) {
    double t = slab_entry(bounds.low.x, bounds.high.x, point.x, direction.x, t_min);
    t = slab_entry(bounds.low.y, bounds.high.y, point.y, direction.y, t);
    t = slab_entry(bounds.low.z, bounds.high.z, point.z, direction.z, t);
    t = t < RAY_START_MAX_SKIP ? t : RAY_START_MAX_SKIP;
    RayStart start = {to_float(advance_d(point, direction, t)), to_float(direction), t};
    return start;
}

KERNEL RayStart start_ray(Bounds bounds, Vec3d origin, Vec3d direction) {
    return start_ray_after(bounds, origin, direction, 0);
}
