/* A list for each square tile of a picture: python/caustica/realtime/_screen_tiles.py makes them.
 */
#pragma once

#include "realtime/shader.h"

#define TILE_LISTS(X)                                                                              \
    X(VALUE, int32_t, tile_size)                                                                   \
    X(VALUE, int32_t, tile_columns)                                                                \
    X(TABLE, int32_t, tile_ends)                                                                   \
    X(TABLE, int32_t, tile_items)

typedef struct {
    int32_t first, end; /* in tile_items, whose values are not yet checked */
} TileList;

KERNEL TileList tile_list(Item at, int32_t size, int32_t columns, const int32_t *ends,
                          int32_t tiles, int32_t items) {
    int64_t tile = (int64_t)(at.y / maxi(size, 1)) * columns + at.x / maxi(size, 1);
    if (tile < 0 || tile >= tiles)
        return (TileList){0, 0};
    return (TileList){tile ? maxi(ends[tile - 1], 0) : 0, mini(ends[tile], items)};
}

/* The list for a pixel, in a shader that has TILE_LISTS. */
#define TILE_LIST(in, at)                                                                          \
    tile_list(at, (in)->tile_size, (in)->tile_columns, (in)->tile_ends.rows,                       \
              (in)->tile_ends.count, (in)->tile_items.count)
