/* A flat sensor as a camera. Each of its points samples the hemisphere by the cosine, so a pixel's
 * value is its irradiance over pi. Unlike a lens it can also be hit, by light paths that cross it
 * from the front. It disturbs nothing. */
#pragma once

#include "cameras/camera_types.h"
#include "scene/tables.h"

KERNEL RayStart irradiance_meter_generate_ray(const Camera *c, Bounds bounds, double x, double y,
                                              Vec2 u) {
    Vec3 local = sample_cosine_hemisphere(u);
    Vec3d direction = advance_d(c->direction, c->direction, local.z - 1);
    direction = advance_d(advance_d(direction, c->tangent_x, -local.x), c->tangent_y, -local.y);
    return start_ray(bounds, film_origin(c, x, y), normalize_d(direction));
}

/* Connects to a uniform point of the sensor. */
KERNEL ImportanceSample irradiance_meter_sample_importance(const Camera *c, Vec3 point, Vec2 u) {
    Vec2 film = vec2(u.x * (float)c->width, u.y * (float)c->height);
    Vec3 offset = to_float(advance_d(film_origin(c, film.x, film.y), to_double(point), -1));
    Vec3 direction = normalize(offset);
    float cosine = maxf(-dot(direction, to_float(c->direction)), 0);
    float pixels = (float)c->width * (float)c->height;
    ImportanceSample s = {film, direction, length(offset),
                          pixels * cosine / (PI * maxf(length2(offset), TINY))};
    return s;
}

KERNEL float meter_area(const Camera *c) {
    return square(c->pixel_size) * (float)c->width * (float)c->height;
}

/* How far a point is in front of the meter's plane. */
KERNEL float height_above_meter(const Camera *c, Vec3 p) {
    return dot(sub(p, to_float(c->origin)), to_float(c->direction));
}

/* The index of the cell that holds a point of that plane, row by row; or NONE. */
KERNEL int32_t meter_cell(const Camera *c, Vec3 p) {
    Vec3d offset = advance_d(to_double(p), c->origin, -1);
    double x = dot_d(offset, c->origin_dx) / dot_d(c->origin_dx, c->origin_dx);
    double y = dot_d(offset, c->origin_dy) / dot_d(c->origin_dy, c->origin_dy);
    bool is_inside = x >= 0 && x < c->width && y >= 0 && y < c->height;
    return is_inside ? (int32_t)y * c->width + (int32_t)x : NONE;
}
