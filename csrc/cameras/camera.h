/* Cameras, and the start of any ray that may come from afar. */
#pragma once

#include "geometry/ray_start.h"
#include "math/warp.h"

/* Origin and direction are both linear in the position on the film, in pixels from its top left
 * corner. That covers pinholes, skewed or off-centre, and parallel views. */
typedef struct {
    Vec3d origin, origin_dx, origin_dy;
    Vec3d direction, direction_dx, direction_dy; /* reaches the plane in focus */
    Vec3d lens_x, lens_y;                        /* the aperture's radii */
    int32_t width, height;
    int32_t is_diffuse; /* a sensor: each point looks all round, by the cosine to `direction` */
    int32_t only_specular_indirect; /* and counts only echoes: see cameras/sensor.h */
} Camera;

KERNEL RayStart generate_ray(const Camera *c, Bounds bounds, double x, double y, Vec2 u) {
    Vec2 lens = sample_disk(u);
    Vec3d origin = advance_d(advance_d(c->origin, c->origin_dx, x), c->origin_dy, y);
    Vec3d direction = advance_d(advance_d(c->direction, c->direction_dx, x), c->direction_dy, y);
    double aperture = c->is_diffuse ? 0 : 1;
    origin =
        advance_d(advance_d(origin, c->lens_x, aperture * lens.x), c->lens_y, aperture * lens.y);
    direction = advance_d(direction, direction, (1 - aperture) * (sqrtf(1 - u.x) - 1));
    direction = advance_d(advance_d(direction, c->lens_x, -lens.x), c->lens_y, -lens.y);
    return start_ray(bounds, origin, normalize_d(direction));
}
