/* Rays that may come from far away start at the scene bounds, so that float32 keeps its precision.
 */
#pragma once

#include "math/vector.h"

typedef struct {
    Vec3 origin, direction;
    double skipped; /* metres from the true origin to this one */
} RayStart;

KERNEL double slab_entry(double low, double high, double o, double d, double so_far) {
    double t = ((d > 0 ? low : high) - o) / d;
    return ((fabs(d) > 1e-12) & (t > so_far)) ? t : so_far;
}

/* The line through `point` along the unit `direction`, from where it enters `bounds` but no earlier
 * than `earliest`. One that misses the bounds starts anywhere, which does no harm. */
KERNEL RayStart start_ray_after(Bounds bounds, Vec3d point, Vec3d direction, double earliest) {
    double t = slab_entry(bounds.low.x, bounds.high.x, point.x, direction.x, earliest);
    t = slab_entry(bounds.low.y, bounds.high.y, point.y, direction.y, t);
    t = slab_entry(bounds.low.z, bounds.high.z, point.z, direction.z, t);
    t = t < 1e12 ? t : 1e12;
    RayStart l = {to_float(advance_d(point, direction, t)), to_float(direction), t};
    return l;
}

/* A ray moved up to `bounds` before it is rounded. */
KERNEL RayStart start_ray(Bounds bounds, Vec3d origin, Vec3d direction) {
    return start_ray_after(bounds, origin, direction, 0);
}
