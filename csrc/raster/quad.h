/* Parallelograms in film space, set up by python/caustica/realtime/techniques/sprites/quads.py. */
#pragma once

#include "raster/screen_tiles.h"

/* The coordinates (s, t) run from 0 to 1, right and down from the top left corner. */
typedef struct {
    Vec3 s, t, w, z; /* dotted with (x, y, 1); s, t and z are then divided by w */
    Vec3 clip;       /* dotted with (s, t, 1): negative where the clip plane removes it */
} Quad;

#define QUADS(X)                                                                                   \
    X(TABLE, Quad, quads)                                                                          \
    X(VALUE, Vec2, sample)                                                                         \
    TILE_LISTS(X)

/* Whether it covers a pixel's sample. Sets `hit` to (s, t, z) there. */
KERNEL bool quad_covers(const Quad *quad, Invocation at, Vec2 sample, Vec3 *hit) {
    Vec3 p = vec3((float)at.x + sample.x, (float)at.y + sample.y, 1);
    Vec3 q = scale(vec3(dot(quad->s, p), dot(quad->t, p), dot(quad->z, p)), 1 / dot(quad->w, p));
    *hit = q;
    return q.x >= 0 && q.x < 1 && q.y >= 0 && q.y < 1 && q.z > 0 &&
           dot(quad->clip, vec3(q.x, q.y, 1)) >= 0;
}
