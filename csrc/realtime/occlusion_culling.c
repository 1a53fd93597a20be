/* Where the last frame's depths land in this one. */
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define SKY_DEPTH 1e12f /* metres */

/* `cell` is -1 for those that miss the film, or were not drawn. */
#define SCATTER_DEPTHS(X)                                                                          \
    X(EACH, float, z)                                                                              \
    X(VALUE, Vec2, sample)                                                                         \
    X(VALUE, Viewpoint, before)                                                                    \
    X(VALUE, Viewpoint, now)                                                                       \
    X(VALUE, int32_t, cell_size)                                                                   \
    X(VALUE, int32_t, cell_columns)                                                                \
    X(OUT, int32_t, cell)                                                                          \
    X(OUT, float, depth)
SHADER(scatter_depths, SCATTER_DEPTHS) {
    float z = in->z[at.index];
    bool is_sky = z > SKY_DEPTH;
    /* Both views are taken from the old one's origin, so that float32 keeps small depths. */
    Viewpoint before = in->before, now = in->now;
    now.origin = sub(now.origin, before.origin), before.origin = vec3(0, 0, 0);
    /* The sky is a direction; or in a parallel view, it keeps its place on the film. */
    if (is_sky)
        z = before.is_parallel > 0 ? 1 + 2 * length(now.origin) : SKY_DEPTH;
    Vec3 place = film_place(
        &now, film_point(&before, (float)at.x + in->sample.x, (float)at.y + in->sample.y, z));
    int32_t size = maxi(in->cell_size, 1);
    int64_t cell = (int64_t)(whole(place.y) / size) * in->cell_columns + whole(place.x) / size;
    in->cell[at.index] = z > 0 && is_on_film(&now, place) ? (int32_t)cell : -1;
    in->depth[at.index] = is_sky ? INFINITY : maxf(place.z, 0);
}
