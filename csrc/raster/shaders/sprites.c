/* Sprites and tile maps. Each is a quad with a grid of cells from a sheet; a sprite's grid has one
 * cell. Texels have premultiplied alpha, so transparent ones leave no fringe. */
#include "raster/quad.h"

#define SHEET_WORDS 3          /* a sheet's descriptor: first texel, width and height */
#define DEPTH_BIAS (1 - 2e-5f) /* on depths, so that a quad wins over a coplanar surface */

typedef struct {
    Vec3 tint;
    float opacity, is_bilinear, inset;
    float columns, rows, frame; /* `frame` is added to the grid's cell numbers */
} SpriteStyle;

#define DRAW_SPRITES(X)                                                                            \
    QUADS(X)                                                                                       \
    X(TABLE, SpriteStyle, styles)                                                                  \
    X(TABLE, int32_t, sheets)                                                                      \
    X(TABLE, Vec4, texels)                                                                         \
    X(MAP, float, grid)                                                                            \
    X(VALUE, float, alpha_test)                                                                    \
    X(VALUE, float, depth_write_alpha)                                                             \
    X(EACH, Vec3, behind)                                                                          \
    X(EACH, float, floor)                                                                          \
    X(EACH, float, ceiling)                                                                        \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, float, z)
SHADER_ARGUMENTS(SpriteArguments, DRAW_SPRITES);

/* A texel coordinate along one side of a sheet, at the fraction t across a cell. */
KERNEL float cell_coordinate(float cell, float t, float side, float inset) {
    return cell * side + clampf(t * side, inset, side - inset);
}

/* Returns false where the grid is empty. */
static bool read_sheet(const SpriteArguments *in, int32_t quad, Vec3 hit, float rgba[4]) {
    const SpriteStyle *style = &in->styles.rows[quad];
    const int32_t *s = in->sheets.rows + (int64_t)quad * SHEET_WORDS;
    if (s[0] < 0 || s[1] < 1 || s[2] < 1 || s[0] + (int64_t)s[1] * s[2] > in->texels.count)
        return false;
    TextureMap sheet = {(const float *)(in->texels.rows + s[0]), s[1], s[2], 1, 4};
    float x = hit.x * (float)in->grid.width, y = hit.y * (float)in->grid.height;
    int32_t left = clamp_index(floor_to_int(x), in->grid.width),
            top = clamp_index(floor_to_int(y), in->grid.height);
    int32_t cell = floor_to_int(texel1(&in->grid, left, top) + style->frame);
    if (cell < 0)
        return false;
    int32_t columns = maxi(floor_to_int(style->columns), 1), row = cell / columns;
    float inset = style->is_bilinear > 0 ? style->inset : maxf(style->inset, 0.5f);
    x = cell_coordinate((float)(cell % columns), x - (float)left, (float)s[1] / style->columns,
                        inset);
    y = cell_coordinate((float)row, y - (float)top, (float)s[2] / style->rows, inset);
    if (style->is_bilinear > 0)
        filter_bilinear(&sheet, x, y, 0, false, 4, rgba);
    else
        memcpy(rgba, texel_at(&sheet, floor_to_int(x), floor_to_int(y), 0), 4 * sizeof(float));
    return true;
}

SHADER_BODY(draw_sprites, SpriteArguments, DRAW_SPRITES) {
    Vec3 color = in->behind[at.index], hit;
    float floor = in->floor[at.index], z = in->ceiling[at.index], rgba[4];
    int32_t count = mini(mini(in->quads.count, in->styles.count), in->sheets.count / SHEET_WORDS);
    TileList list = TILE_LIST(in, at);
    for (int32_t n = list.first; n < list.end && floor < z; n++) {
        int32_t quad = in->tile_items.rows[n];
        if (quad < 0 || quad >= count ||
            !quad_covers(&in->quads.rows[quad], at, in->sample, &hit) ||
            !(DEPTH_BIAS * hit.z >= floor && DEPTH_BIAS * hit.z < z) ||
            !read_sheet(in, quad, hit, rgba))
            continue;
        const SpriteStyle *style = &in->styles.rows[quad];
        float alpha = rgba[3] * style->opacity, weight = style->opacity;
        if (alpha < in->alpha_test)
            continue;
        if (in->alpha_test > 0)
            alpha = 1, weight = 1 / maxf(rgba[3], TINY);
        Vec3 source = mul3(vec3(rgba[0], rgba[1], rgba[2]), style->tint);
        color = advance(scale(color, 1 - alpha), source, weight);
        z = alpha >= in->depth_write_alpha ? minf(hit.z, z) : z;
    }
    in->color[at.index] = color, in->z[at.index] = z;
}
