/* Foam where an opaque surface is close behind the water, with the path tracer's foam pattern. */
#include "geometry/water/foam.h"
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define SOFT_EDGE 0.05f /* half width of the band's anti-aliased edge, relative to `width` */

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
    X(OUT, float, coverage)
SHADER(contact_foam, CONTACT_FOAM) {
    int64_t i = at.index;
    if (in->object[i] != in->id || in->true_normal[i].z == 0)
        return;
    float depth_per_metre = fabsf(dot(in->viewpoint.to_film.z, in->toward[i]));
    float distance = (in->opaque_z[i] - in->z[i]) / (depth_per_metre * in->width);
    if (!(distance < 1 + SOFT_EDGE))
        return;
    Water water = {.foam_frequency = 1};
    Vec2 cell_position = vec2(clampf(in->position[i].x / in->cell, -1e9f, 1e9f),
                              clampf(in->position[i].y / in->cell, -1e9f, 1e9f));
    float limit = square(1 - in->lace * foam_threshold(&water, cell_position));
    in->coverage[i] =
        (1 - FOAM_TRANSPARENCY) * clampf(0.5f + 0.5f * (limit - distance) / SOFT_EDGE, 0, 1);
}
