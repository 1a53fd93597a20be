/* The velocity buffer, and reverse reprojection of the previous frame. */
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define MAX_MOTION 1e6f /* pixels; a longer vector counts as invalid */

/* Maps an object's current positions to its previous ones. */
typedef struct {
    Axes rows;
    Vec3 offset;
} ObjectMotion;

/* Projects a point at infinity. Only for perspective views. */
static Vec3 project_direction(const Viewpoint *v, Vec3 direction) {
    Vec3 p = transform_transposed(v->to_film, direction);
    return vec3(p.x / maxf(p.z, TINY), p.y / maxf(p.z, TINY), p.z);
}

#define MOTION_VECTORS(X)                                                                          \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(TABLE, ObjectMotion, transforms)                                                             \
    X(VALUE, Viewpoint, current)                                                                   \
    X(VALUE, Viewpoint, previous)                                                                  \
    X(OUT, Vec2, motion)                                                                           \
    X(OUT, float, previous_inverse_depth)

SHADER(motion_vectors, MOTION_VECTORS) {
    int32_t id = in->object[at.index];
    Vec3 current, previous;
    if (id >= 0) {
        Vec3 point = in->position[at.index];
        current = project_to_film(&in->current, point);
        if (id < in->transforms.count)
            point = add(transform_transposed(in->transforms.rows[id].rows, point),
                        in->transforms.rows[id].offset);
        previous = project_to_film(&in->previous, point);
    } else if (in->current.is_parallel > 0 || in->previous.is_parallel > 0) {
        return;
    } else {
        Vec3 direction = negate(in->toward[at.index]);
        current = project_direction(&in->current, direction),
        previous = project_direction(&in->previous, direction);
    }
    Vec2 motion = vec2(current.x - previous.x, current.y - previous.y);
    if (previous.z > TINY && fabsf(motion.x) < MAX_MOTION && fabsf(motion.y) < MAX_MOTION)
        in->motion[at.index] = motion,
        in->previous_inverse_depth[at.index] = id >= 0 ? 1 / previous.z : 0;
    else
        in->previous_inverse_depth[at.index] = -1;
}

#define REPROJECT(X)                                                                               \
    X(EACH, Vec2, motion)                                                                          \
    X(EACH, float, previous_inverse_depth)                                                         \
    X(MAP, Vec3, old_color)                                                                        \
    X(MAP, float, old_inverse_depth)                                                               \
    X(VALUE, float, tolerance)                                                                     \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, int32_t, is_valid)

/* Inverse depth is affine in screen space on a plane, so it can be filtered bilinearly. */
SHADER(reproject, REPROJECT) {
    Vec2 motion = in->motion[at.index];
    float x = (float)at.x + 0.5f - motion.x, y = (float)at.y + 0.5f - motion.y;
    float expected = in->previous_inverse_depth[at.index];
    if (expected < 0 || !is_in_texture(&in->old_color, x, y))
        return;
    float found = sample1(&in->old_inverse_depth, x, y);
    in->color[at.index] = sample3(&in->old_color, x, y);
    in->is_valid[at.index] = fabsf(found - expected) <= in->tolerance * maxf(found, expected);
}
