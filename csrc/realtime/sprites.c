/* Sprites and tile maps. Each is a quad with a grid of cells from a sheet; a sprite's grid is one
 * cell. Texels have their colours times their alpha, so clear ones leave no fringe. */
#include "realtime/quad.h"

#define SHEET_WORDS 3      /* its first texel, width and height */
#define NEARER (1 - 2e-5f) /* on depths, so that a quad shows over what it lies on */

typedef struct {
    Vec3 tint;
    float opacity, is_bilinear, inset;
    float columns, rows, frame; /* the last is added to the grid's numbers */
} Look;

#define PAINT_SPRITES(X)                                                                           \
    QUADS(X)                                                                                       \
    X(TABLE, Look, looks)                                                                          \
    X(TABLE, int32_t, sheets)                                                                      \
    X(TABLE, Vec4, texels)                                                                         \
    X(MAP, float, grid)                                                                            \
    X(VALUE, float, alpha_test)                                                                    \
    X(VALUE, float, solid)                                                                         \
    X(EACH, Vec3, behind)                                                                          \
    X(EACH, float, floor)                                                                          \
    X(EACH, float, ceiling)                                                                        \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, float, z)
SHADER_ARGUMENTS(Painting, PAINT_SPRITES);

/* A place along one side of a sheet, from its share of the way over a cell. */
KERNEL float within_cell(float cell, float share, float side, float inset) {
    return cell * side + clampf(share * side, inset, side - inset);
}

/* False where the grid is empty. */
static bool read_sheet(const Painting *in, int32_t quad, Vec3 place, float rgba[4]) {
    const Look *look = &in->looks.rows[quad];
    const int32_t *s = in->sheets.rows + (int64_t)quad * SHEET_WORDS;
    if (s[0] < 0 || s[1] < 1 || s[2] < 1 || s[0] + (int64_t)s[1] * s[2] > in->texels.count)
        return false;
    Map sheet = {(const float *)(in->texels.rows + s[0]), s[1], s[2], 1, 4};
    float x = place.x * (float)in->grid.width, y = place.y * (float)in->grid.height;
    int32_t left = held(whole(x), in->grid.width), top = held(whole(y), in->grid.height);
    int32_t cell = whole(texel1(&in->grid, left, top) + look->frame);
    if (cell < 0)
        return false;
    int32_t columns = maxi(whole(look->columns), 1), row = cell / columns;
    float inset = look->is_bilinear > 0 ? look->inset : maxf(look->inset, 0.5f);
    x = within_cell((float)(cell % columns), x - (float)left, (float)s[1] / look->columns, inset);
    y = within_cell((float)row, y - (float)top, (float)s[2] / look->rows, inset);
    if (look->is_bilinear > 0)
        filter_map(&sheet, x, y, 0, false, 4, rgba);
    else
        memcpy(rgba, texel_at(&sheet, whole(x), whole(y), 0), 4 * sizeof(float));
    return true;
}

SHADER_BODY(paint_sprites, Painting, PAINT_SPRITES) {
    Vec3 color = in->behind[at.index], place;
    float floor = in->floor[at.index], z = in->ceiling[at.index], rgba[4];
    int32_t count = mini(mini(in->quads.count, in->looks.count), in->sheets.count / SHEET_WORDS);
    TileList list = TILE_LIST(in, at);
    for (int32_t n = list.first; n < list.end && floor < z; n++) {
        int32_t quad = in->tile_items.rows[n];
        if (quad < 0 || quad >= count || !covers(&in->quads.rows[quad], at, in->sample, &place) ||
            !(NEARER * place.z >= floor && NEARER * place.z < z) ||
            !read_sheet(in, quad, place, rgba))
            continue;
        const Look *look = &in->looks.rows[quad];
        float alpha = rgba[3] * look->opacity, weight = look->opacity;
        if (alpha < in->alpha_test)
            continue;
        if (in->alpha_test > 0)
            alpha = 1, weight = 1 / maxf(rgba[3], TINY);
        Vec3 own = mul3(vec3(rgba[0], rgba[1], rgba[2]), look->tint);
        color = advance(scale(color, 1 - alpha), own, weight);
        z = alpha >= in->solid ? minf(place.z, z) : z;
    }
    in->color[at.index] = color, in->z[at.index] = z;
}
