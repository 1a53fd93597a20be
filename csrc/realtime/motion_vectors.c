/* Where each pixel's surface was a frame ago, and the picture of that frame brought forward. */
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define LONGEST 1e6f /* pixels */

/* From where an object is to where it was. */
typedef struct {
    Axes rows;
    Vec3 offset;
} Move;

/* A point with no end, along a direction; a parallel view has none. */
static Vec3 sky_place(const Viewpoint *v, Vec3 direction) {
    Vec3 p = transform_transposed(v->to_film, direction);
    return vec3(p.x / maxf(p.z, TINY), p.y / maxf(p.z, TINY), p.z);
}

#define MOTION_VECTORS(X)                                                                          \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(TABLE, Move, moves)                                                                          \
    X(VALUE, Viewpoint, now)                                                                       \
    X(VALUE, Viewpoint, then)                                                                      \
    X(OUT, Vec2, motion)                                                                           \
    X(OUT, float, nearness_then)

SHADER(motion_vectors, MOTION_VECTORS) {
    int32_t id = in->object[at.index];
    Vec3 now, then;
    if (id >= 0) {
        Vec3 point = in->position[at.index];
        now = film_place(&in->now, point);
        if (id < in->moves.count)
            point = add(transform_transposed(in->moves.rows[id].rows, point),
                        in->moves.rows[id].offset);
        then = film_place(&in->then, point);
    } else if (in->now.is_parallel > 0 || in->then.is_parallel > 0) {
        return;
    } else {
        Vec3 direction = negate(in->toward[at.index]);
        now = sky_place(&in->now, direction), then = sky_place(&in->then, direction);
    }
    Vec2 motion = vec2(now.x - then.x, now.y - then.y);
    if (then.z > TINY && fabsf(motion.x) < LONGEST && fabsf(motion.y) < LONGEST)
        in->motion[at.index] = motion, in->nearness_then[at.index] = id >= 0 ? 1 / then.z : 0;
    else
        in->nearness_then[at.index] = -1;
}

#define REPROJECT(X)                                                                               \
    X(EACH, Vec2, motion)                                                                          \
    X(EACH, float, nearness_then)                                                                  \
    X(MAP, Vec3, old_color)                                                                        \
    X(MAP, float, old_nearness)                                                                    \
    X(VALUE, float, tolerance)                                                                     \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, int32_t, is_valid)

/* One over the depth is linear across a plane's picture, so it can be filtered. */
SHADER(reproject, REPROJECT) {
    Vec2 motion = in->motion[at.index];
    float x = (float)at.x + 0.5f - motion.x, y = (float)at.y + 0.5f - motion.y;
    float expected = in->nearness_then[at.index];
    if (expected < 0 || !is_on(&in->old_color, x, y))
        return;
    float found = sample1(&in->old_nearness, x, y);
    in->color[at.index] = sample3(&in->old_color, x, y);
    in->is_valid[at.index] = fabsf(found - expected) <= in->tolerance * maxf(found, expected);
}
