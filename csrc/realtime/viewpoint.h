/* A camera for shaders: python/caustica/realtime/_viewpoint.py makes it. */
#pragma once

#include "math/vector.h"

/* On the film, x and y are in pixels from the top left corner, and z is the depth in metres along
 * the view's axis. */
typedef struct {
    Vec3 origin;
    Axes to_film, from_film; /* rows, and columns; linear in (x z, y z, z), or (x, y, z) */
    float is_parallel, width, height;
} Viewpoint;

/* Its x and y mean nothing unless its z is positive. */
KERNEL Vec3 film_place(const Viewpoint *v, Vec3 point) {
    Vec3 p = transform_transposed(v->to_film, sub(point, v->origin));
    float rate = v->is_parallel > 0 ? 1 : 1 / maxf(p.z, TINY);
    return vec3(p.x * rate, p.y * rate, p.z);
}

KERNEL Vec3 film_point(const Viewpoint *v, float x, float y, float z) {
    float zoom = v->is_parallel > 0 ? 1 : z;
    return add(v->origin, transform(v->from_film, vec3(x * zoom, y * zoom, z)));
}

/* The unit direction of the ray through a place. */
KERNEL Vec3 film_ray(const Viewpoint *v, float x, float y) {
    return normalize(v->is_parallel > 0 ? v->from_film.z : transform(v->from_film, vec3(x, y, 1)));
}

/* How wide a pixel is at a depth, in metres. */
KERNEL float pixel_width(const Viewpoint *v, float z) {
    return length(v->from_film.x) * (v->is_parallel > 0 ? 1 : z);
}

KERNEL bool is_on_film(const Viewpoint *v, Vec3 place) {
    return place.z > 0 && place.x >= 0 && place.y >= 0 && place.x < v->width && place.y < v->height;
}
