/* Finds the lights that reach each tile of a G-buffer, for tiled_light in lighting.c. */
#include "raster/punctual_light.h"
#include "raster/shader.h"

/* The bounds of each tile's surfaces; empty if it has none. */
#define TILE_BOXES(X)                                                                              \
    X(TABLE, int32_t, object)                                                                      \
    X(TABLE, Vec3, position)                                                                       \
    X(VALUE, int32_t, width)                                                                       \
    X(VALUE, int32_t, tile_size)                                                                   \
    X(OUT, Bounds, box)
SHADER(tile_boxes, TILE_BOXES) {
    int64_t size = maxi(in->tile_size, 1), width = maxi(in->width, 1);
    int64_t height = mini(in->object.count, in->position.count) / width;
    Bounds box = {vec3(INFINITY, INFINITY, INFINITY), vec3(-INFINITY, -INFINITY, -INFINITY)};
    for (int64_t y = at.y * size; y < (at.y + 1) * size && y < height; y++)
        for (int64_t x = at.x * size; x < (at.x + 1) * size && x < width; x++)
            if (in->object.rows[y * width + x] >= 0) {
                Vec3 point = in->position.rows[y * width + x];
                box = bounds_union(box, point, point);
            }
    in->box[at.index] = box;
}

/* A row for each tile's bounds, and a column for each light. */
#define LIGHTS_IN_RANGE(X)                                                                         \
    X(TABLE, Bounds, boxes)                                                                        \
    X(TABLE, PunctualLight, lights)                                                                \
    X(TABLE, float, ranges)                                                                        \
    X(OUT, int32_t, overlaps)
SHADER(lights_in_range, LIGHTS_IN_RANGE) {
    if (at.y >= in->boxes.count || at.x >= mini(in->lights.count, in->ranges.count))
        return;
    Bounds box = in->boxes.rows[at.y];
    Vec3 center = in->lights.rows[at.x].position;
    Vec3 gap = max3(max3(sub(box.low, center), sub(center, box.high)), vec3(0, 0, 0));
    in->overlaps[at.index] = length2(gap) < square(in->ranges.rows[at.x]);
}
