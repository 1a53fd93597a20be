/* Perspective and orthographic cameras, with a thin lens. */
#pragma once

#include "cameras/camera_types.h"

KERNEL Vec3d add_lens_offset(const Camera *c, Vec3d v, double x, double y) {
    return advance_d(advance_d(v, c->lens_x, x), c->lens_y, y);
}

KERNEL RayStart projective_camera_generate_ray(const Camera *c, Bounds bounds, double x, double y,
                                               Vec2 u) {
    Vec2 lens = sample_disk(u);
    Vec3d direction = advance_d(advance_d(c->direction, c->direction_dx, x), c->direction_dy, y);
    return start_ray(bounds, add_lens_offset(c, film_origin(c, x, y), lens.x, lens.y),
                     normalize_d(add_lens_offset(c, direction, -lens.x, -lens.y)));
}

/* Solves origin(x, y) + t direction(x, y) = point by Cramer's rule, for one point of the lens. The
 * weight is 1 over the area of a pixel's footprint across the ray there. */
KERNEL ImportanceSample projective_camera_sample_importance(const Camera *c, Vec3 point, Vec2 u) {
    Vec2 lens = sample_disk(u);
    Vec3d offset = advance_d(to_double(point), add_lens_offset(c, c->origin, lens.x, lens.y), -1);
    Vec3d axis = add_lens_offset(c, c->direction, -lens.x, -lens.y);
    Vec3d across = cross_d(advance_d(c->origin_dx, c->direction_dx, 1),
                           advance_d(c->origin_dy, c->direction_dy, 1));
    double t = dot_d(offset, across) / dot_d(axis, across);

    Vec3d dx = advance_d(c->origin_dx, c->direction_dx, t),
          dy = advance_d(c->origin_dy, c->direction_dy, t);
    Vec3d footprint = cross_d(dx, dy);
    double x = dot_d(offset, cross_d(dy, axis)) / dot_d(axis, footprint);
    double y = dot_d(offset, cross_d(axis, dx)) / dot_d(axis, footprint);
    Vec3d direction = advance_d(advance_d(axis, c->direction_dx, x), c->direction_dy, y);
    Vec3d unit = normalize_d(direction);

    bool is_seen = (t > 0) & (x >= 0) & (x < c->width) & (y >= 0) & (y < c->height);
    ImportanceSample s = {vec2((float)x, (float)y), negate(to_float(unit)),
                          (float)(t * dot_d(direction, unit)),
                          selectf(is_seen, (float)(1 / fabs(dot_d(footprint, unit))), 0)};
    return s;
}
