/* Per-tile item lists, built by python/caustica/realtime/pipeline/screen_tiles.py. */
#pragma once

#include "raster/shader.h"

#define TILE_LISTS(X)                                                                              \
    X(VALUE, int32_t, tile_size)                                                                   \
    X(VALUE, int32_t, tile_columns)                                                                \
    X(TABLE, int32_t, tile_ends)                                                                   \
    X(TABLE, int32_t, tile_items)

typedef struct {
    int32_t first, end; /* a range of tile_items, whose values the shader must check */
} TileList;

KERNEL TileList tile_list(Invocation at, int32_t size, int32_t columns, const int32_t *ends,
                          int32_t tiles, int32_t items) {
    int64_t tile = (int64_t)(at.y / maxi(size, 1)) * columns + at.x / maxi(size, 1);
    if (tile < 0 || tile >= tiles)
        return (TileList){0, 0};
    return (TileList){tile ? maxi(ends[tile - 1], 0) : 0, mini(ends[tile], items)};
}

/* The list of a pixel's tile, in a shader whose arguments include TILE_LISTS. */
#define TILE_LIST(in, at)                                                                          \
    tile_list(at, (in)->tile_size, (in)->tile_columns, (in)->tile_ends.rows,                       \
              (in)->tile_ends.count, (in)->tile_items.count)
