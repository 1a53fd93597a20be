/* Cameras, and the start of any ray that may come from afar. */
#pragma once

#include "kernel/warp.h"

typedef struct {
    Vec3 origin, direction;
    double skipped; /* metres from the true origin to this one */
} Launch;

KERNEL double slab_entry(double low, double high, double o, double d, double so_far) {
    double t = ((d > 0 ? low : high) - o) / d;
    return ((fabs(d) > 1e-12) & (t > so_far)) ? t : so_far;
}

/* The line through `point` along the unit `direction`, from where it enters `bounds` but no earlier
 * than `earliest`. One that misses the bounds starts anywhere, which does no harm. */
KERNEL Launch launch_after(Bounds bounds, Precise point, Precise direction, double earliest) {
    double t = slab_entry(bounds.low.x, bounds.high.x, point.x, direction.x, earliest);
    t = slab_entry(bounds.low.y, bounds.high.y, point.y, direction.y, t);
    t = slab_entry(bounds.low.z, bounds.high.z, point.z, direction.z, t);
    t = t < 1e12 ? t : 1e12;
    Launch l = {rounded(shift(point, direction, t)), rounded(direction), t};
    return l;
}

/* A ray moved up to `bounds` before it is rounded. */
KERNEL Launch launch(Bounds bounds, Precise origin, Precise direction) {
    return launch_after(bounds, origin, direction, 0);
}

/* Origin and direction are both linear in the position on the film, in pixels from its top left
 * corner. That covers pinholes, skewed or off-centre, and parallel views. */
typedef struct {
    Precise origin, origin_dx, origin_dy;
    Precise direction, direction_dx, direction_dy; /* reaches the plane in focus */
    Precise lens_x, lens_y;                        /* the aperture's radii */
    int32_t width, height;
    int32_t is_diffuse;   /* a sensor: each point looks all round, by the cosine to `direction` */
    int32_t wants_echoes; /* and counts only echoes: see kernel/sensor.h */
} Camera;

KERNEL Launch camera_ray(const Camera *c, Bounds bounds, double x, double y, Vec2 u) {
    Vec2 lens = in_disk(u);
    Precise origin = shift(shift(c->origin, c->origin_dx, x), c->origin_dy, y);
    Precise direction = shift(shift(c->direction, c->direction_dx, x), c->direction_dy, y);
    double aperture = c->is_diffuse ? 0 : 1;
    origin = shift(shift(origin, c->lens_x, aperture * lens.x), c->lens_y, aperture * lens.y);
    direction = shift(direction, direction, (1 - aperture) * (sqrtf(1 - u.x) - 1));
    direction = shift(shift(direction, c->lens_x, -lens.x), c->lens_y, -lens.y);
    return launch(bounds, origin, precise_unit(direction));
}
