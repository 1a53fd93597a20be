/* Reprojects the previous frame's depths into the cells of the hierarchical z-buffer. */
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define SKY_DEPTH 1e12f /* metres; anything farther is the sky */

/* `cell` is -1 for samples that land off screen, or were not drawn. */
#define SCATTER_DEPTHS(X)                                                                          \
    X(EACH, float, z)                                                                              \
    X(VALUE, Vec2, sample)                                                                         \
    X(VALUE, Viewpoint, previous)                                                                  \
    X(VALUE, Viewpoint, current)                                                                   \
    X(VALUE, int32_t, cell_size)                                                                   \
    X(VALUE, int32_t, cell_columns)                                                                \
    X(OUT, int32_t, cell)                                                                          \
    X(OUT, float, depth)
SHADER(scatter_depths, SCATTER_DEPTHS) {
    float z = in->z[at.index];
    bool is_sky = z > SKY_DEPTH;
    /* Work relative to the previous origin, so that float32 resolves small depths. */
    Viewpoint previous = in->previous, current = in->current;
    current.origin = sub(current.origin, previous.origin), previous.origin = vec3(0, 0, 0);
    /* The sky reprojects as a direction or, in an orthographic view, keeps its film position. */
    if (is_sky)
        z = previous.is_parallel > 0 ? 1 + 2 * length(current.origin) : SKY_DEPTH;
    Vec3 film = project_to_film(
        &current, unproject(&previous, (float)at.x + in->sample.x, (float)at.y + in->sample.y, z));
    int32_t size = maxi(in->cell_size, 1);
    int64_t cell =
        (int64_t)(floor_to_int(film.y) / size) * in->cell_columns + floor_to_int(film.x) / size;
    in->cell[at.index] = z > 0 && is_on_film(&current, film) ? (int32_t)cell : -1;
    in->depth[at.index] = is_sky ? INFINITY : maxf(film.z, 0);
}
