/* Foam where little lies between the water and what is behind it, in the renderer's own lace. */
#include "geometry/water/foam.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define SOFT_EDGE 0.05f /* of the width */

#define CONTACT_FOAM(X)                                                                            \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, float, z)                                                                              \
    X(EACH, float, opaque_z)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, int32_t, id)                                                                          \
    X(VALUE, float, width)                                                                         \
    X(VALUE, float, cell)                                                                          \
    X(VALUE, float, lace)                                                                          \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, float, cover)
SHADER(contact_foam, CONTACT_FOAM) {
    int64_t i = at.index;
    if (in->object[i] != in->id || in->true_normal[i].z == 0)
        return;
    float rate = fabsf(dot(in->viewpoint.to_film.z, in->toward[i]));
    float gap = (in->opaque_z[i] - in->z[i]) / (rate * in->width);
    if (!(gap < 1 + SOFT_EDGE))
        return;
    Water water = {.foam_frequency = 1};
    Vec2 place = vec2(clampf(in->position[i].x / in->cell, -1e9f, 1e9f),
                      clampf(in->position[i].y / in->cell, -1e9f, 1e9f));
    float reach = square(1 - in->lace * foam_threshold(&water, place));
    in->cover[i] = (1 - FOAM_TRANSPARENCY) * clampf(0.5f + 0.5f * (reach - gap) / SOFT_EDGE, 0, 1);
}
