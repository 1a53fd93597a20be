/* Parallelograms on the film: python/caustica/realtime/_quads.py makes them. */
#pragma once

#include "realtime/screen_tiles.h"

/* s and t run from 0 to 1, across and down from its top left corner. */
typedef struct {
    Vec3 s, t, weight, z; /* times (x, y, 1); the others are then divided by the weight */
    Vec3 clip;            /* times (s, t, 1): negative where the view clips it */
} Quad;

#define QUADS(X)                                                                                   \
    X(TABLE, Quad, quads)                                                                          \
    X(VALUE, Vec2, sample)                                                                         \
    TILE_LISTS(X)

/* Whether it covers a pixel's sample, and its (s, t, z) there. */
KERNEL bool covers(const Quad *quad, Item at, Vec2 sample, Vec3 *place) {
    Vec3 p = vec3((float)at.x + sample.x, (float)at.y + sample.y, 1);
    Vec3 q =
        scale(vec3(dot(quad->s, p), dot(quad->t, p), dot(quad->z, p)), 1 / dot(quad->weight, p));
    *place = q;
    return q.x >= 0 && q.x < 1 && q.y >= 0 && q.y < 1 && q.z > 0 &&
           dot(quad->clip, vec3(q.x, q.y, 1)) >= 0;
}
