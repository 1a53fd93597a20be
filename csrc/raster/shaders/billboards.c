/* Depth tests impostors. Their texels have depths, so they intersect the ground as their models
 * would. */
#include "raster/quad.h"

/* `to_depth` maps each quad's model space to view depth. `card` is the nearest quad, or -1. */
#define FIND_IMPOSTORS(X)                                                                          \
    QUADS(X)                                                                                       \
    X(TABLE, int32_t, layers)                                                                      \
    X(TABLE, Vec4, to_depth)                                                                       \
    X(MAP, Vec4, points)                                                                           \
    X(EACH, float, ceiling)                                                                        \
    X(OUT, int32_t, card)                                                                          \
    X(OUT, int32_t, texel)                                                                         \
    X(OUT, float, z)
SHADER(find_impostors, FIND_IMPOSTORS) {
    const TextureMap *map = &in->points;
    int64_t i = at.index;
    int32_t count = mini(mini(in->quads.count, in->layers.count), in->to_depth.count);
    TileList list = TILE_LIST(in, at);
    in->card[i] = -1, in->z[i] = in->ceiling[i];
    for (int32_t n = list.first; n < list.end; n++) {
        int32_t card = in->tile_items.rows[n];
        Vec3 hit;
        if (card < 0 || card >= count || !quad_covers(&in->quads.rows[card], at, in->sample, &hit))
            continue;
        int32_t x = clamp_index(floor_to_int(hit.x * (float)map->width), map->width);
        int32_t y = clamp_index(floor_to_int(hit.y * (float)map->height), map->height);
        const float *p = texel_at(map, x, y, in->layers.rows[card]);
        Vec4 row = in->to_depth.rows[card];
        float z = row.x * p[0] + row.y * p[1] + row.z * p[2] + row.w;
        if (p[3] > 0 && z > 0 && z < in->z[i])
            in->card[i] = card, in->texel[i] = (int32_t)((int64_t)y * map->width + x), in->z[i] = z;
    }
}
