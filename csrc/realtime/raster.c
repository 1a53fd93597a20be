#include "realtime/raster.h"

#include <stdlib.h>

#define TILE_WIDTH 64
#define TILE_HEIGHT 32
#define MAX_BATCHES 256
#define LEAST_BATCH 1024 /* triangles */

typedef struct {
    int32_t left, top, right, bottom; /* the last two are just past it */
} Rectangle;

typedef struct {
    Vec3d edges[3], depths;
    Rectangle pixels;
    int32_t draw, face;
    bool is_front;
} Triangle;

/* The triangles that are left of a run of them, and their numbers, tile by tile. */
typedef struct {
    Triangle *triangles;
    int32_t count, room;
    int64_t *ends; /* of each tile's numbers */
    int32_t *numbers;
} Batch;

typedef struct {
    DrawList list;
    RasterOptions options;
    RasterTarget target;
    ThreadTeam *team;
    int64_t *firsts; /* the triangles before each draw, and then all */
    int64_t per_batch;
    Batch batches[MAX_BATCHES];
    int32_t batch_count, columns, tiles;
    _Atomic int64_t fragments;
} Rasteriser;

typedef struct {
    Vec3d corners[10];
    int count;
} Polygon;

/* Keeps the side where normal . p + offset is not negative (Sutherland and Hodgman 1974). */
static void clip_polygon(Polygon *polygon, Vec3d normal, double offset) {
    double heights[10];
    bool is_cut = false;
    for (int k = 0; k < polygon->count; k++)
        is_cut |= !((heights[k] = dot_d(normal, polygon->corners[k]) + offset) >= 0);
    if (!is_cut)
        return;
    Polygon whole = *polygon;
    polygon->count = 0;
    for (int k = 0, last = whole.count - 1; k < whole.count && polygon->count < 9; last = k++) {
        Vec3d from = whole.corners[last], to = whole.corners[k];
        if ((heights[last] >= 0) != (heights[k] >= 0))
            polygon->corners[polygon->count++] = advance_d(
                from, advance_d(to, from, -1), heights[last] / (heights[last] - heights[k]));
        if (heights[k] >= 0)
            polygon->corners[polygon->count++] = to;
    }
}

/* The first sample at or after a place. */
static int32_t sample_after(double place, int32_t size) {
    return place > 0 ? place < size ? size - (int32_t)(size - place) : size : 0;
}

/* The pixels whose samples may lie within the triangle, once it is clipped. */
static Rectangle clipped_bounds(const Rasteriser *r, const Outline *o) {
    Polygon polygon;
    memcpy(polygon.corners, o->corners, sizeof o->corners), polygon.count = 3;
    const double *clip = r->options.clip;
    double flat = r->list.is_parallel, deep = 1 - flat;
    double width = r->list.width + 1, height = r->list.height + 1;
    clip_polygon(&polygon, (Vec3d){0, 0, 1}, -r->options.near);
    clip_polygon(&polygon, (Vec3d){clip[0], clip[1], clip[2]}, clip[3]);
    clip_polygon(&polygon, (Vec3d){1, 0, deep}, flat);
    clip_polygon(&polygon, (Vec3d){0, 1, deep}, flat);
    clip_polygon(&polygon, (Vec3d){-1, 0, deep * width}, flat * width);
    clip_polygon(&polygon, (Vec3d){0, -1, deep * height}, flat * height);
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int k = 0; k < polygon.count; k++) {
        Vec3d p = polygon.corners[k];
        double rate = flat > 0 ? 1 : 1 / p.z, x = p.x * rate, y = p.y * rate;
        left = x < left ? x : left, right = x > right ? x : right;
        top = y < top ? y : top, bottom = y > bottom ? y : bottom;
    }
    double slack = 1e-3, x = r->options.x, y = r->options.y;
    return (Rectangle){sample_after(left - x - slack, r->list.width),
                       sample_after(top - y - slack, r->list.height),
                       sample_after(right - x + slack, r->list.width),
                       sample_after(bottom - y + slack, r->list.height)};
}

/* False if memory ran out. */
static bool set_up(const Rasteriser *r, int32_t index, int32_t face, Batch *batch) {
    const Draw *draw = &r->list.draws[index];
    if (!is_whole(draw, draw->faces[face]))
        return true;
    Outline o;
    place_corners(draw, draw->faces[face], &o);
    Rectangle pixels = clipped_bounds(r, &o);
    if (pixels.left >= pixels.right || pixels.top >= pixels.bottom)
        return true;
    find_edges(draw, r->list.is_parallel, &o);
    if (o.is_edge_on || r->options.culling == (o.is_front ? CULL_FRONTS : CULL_BACKS))
        return true;
    if (batch->count == batch->room) {
        int32_t room = maxi(2 * batch->room, 64);
        Triangle *grown = realloc(batch->triangles, sizeof(Triangle) * (size_t)room);
        if (!grown)
            return false;
        batch->triangles = grown, batch->room = room;
    }
    batch->triangles[batch->count++] = (Triangle){{o.edges[0], o.edges[1], o.edges[2]},
                                                  {o.corners[0].z, o.corners[1].z, o.corners[2].z},
                                                  pixels,
                                                  index,
                                                  face,
                                                  o.is_front};
    return true;
}

/* Whether all of a tile is outside one edge. */
static bool misses_tile(const Triangle *t, int32_t column, int32_t row) {
    for (int k = 0; k < 3; k++) {
        Vec3d e = t->edges[k];
        double x = e.x > 0 ? (column + 1) * TILE_WIDTH + 1 : column * TILE_WIDTH - 1;
        double y = e.y > 0 ? (row + 1) * TILE_HEIGHT + 1 : row * TILE_HEIGHT - 1;
        if (e.x * x + e.y * y + e.z < 0)
            return true;
    }
    return false;
}

/* Steps each tile's end once for each of its triangles, and lists them if there is room. */
static void deal(const Rasteriser *r, Batch *batch) {
    for (int32_t n = 0; n < batch->count; n++) {
        const Triangle *t = &batch->triangles[n];
        for (int32_t row = t->pixels.top / TILE_HEIGHT; row * TILE_HEIGHT < t->pixels.bottom;
             row++) {
            for (int32_t column = t->pixels.left / TILE_WIDTH;
                 column * TILE_WIDTH < t->pixels.right; column++) {
                if (misses_tile(t, column, row))
                    continue;
                int64_t place = batch->ends[row * r->columns + column]++;
                if (batch->numbers)
                    batch->numbers[place] = n;
            }
        }
    }
}

static bool bin(const Rasteriser *r, Batch *batch) {
    if (batch->count == 0)
        return true;
    batch->ends = calloc((size_t)r->tiles, sizeof(int64_t));
    if (!batch->ends)
        return false;
    deal(r, batch);
    int64_t total = 0;
    for (int32_t tile = 0; tile < r->tiles; tile++) {
        int64_t count = batch->ends[tile];
        batch->ends[tile] = total, total += count;
    }
    batch->numbers = malloc(sizeof(int32_t) * (size_t)(total + 1));
    if (batch->numbers)
        deal(r, batch);
    return batch->numbers != NULL;
}

static void prepare_batch(void *context, int64_t item, int thread) {
    (void)thread;
    Rasteriser *r = context;
    int64_t n = item * r->per_batch, end = n + r->per_batch;
    int32_t draw = 0;
    bool has_room = true;
    for (; has_room && n < end && n < r->firsts[r->list.draw_count]; n++) {
        while (r->firsts[draw + 1] <= n)
            draw++;
        has_room = set_up(r, draw, (int32_t)(n - r->firsts[draw]), &r->batches[item]);
    }
    if (!has_room || !bin(r, &r->batches[item]))
        team_fail(r->team, STATUS_NO_MEMORY);
}

/* A sample on an edge goes to the triangle on its right, or else to the one below. */
KERNEL bool is_inside(Vec3d edge, double value) {
    return value > 0 || (value == 0 && (edge.x > 0 || (edge.x == 0 && edge.y > 0)));
}

/* Returns whether the fragment is left by the clipping planes. */
KERNEL bool test_fragment(const Rasteriser *r, const Triangle *t, int64_t pixel, double x, double y,
                          double depth) {
    const double *clip = r->options.clip;
    double zoom = r->list.is_parallel ? 1 : depth;
    if (!(depth >= r->options.near &&
          (clip[0] * x + clip[1] * y) * zoom + clip[2] * depth + clip[3] >= 0))
        return false;
    const RasterTarget *target = &r->target;
    float z = (float)(depth < FAR ? depth : FAR);
    if (r->options.counts_hidden) {
        target->count[pixel] += z < target->z[pixel] ? 0 : t->is_front ? -1 : 1;
    } else if (z < target->z[pixel] && (!target->floor || z > target->floor[pixel])) {
        target->z[pixel] = z, target->draw[pixel] = t->draw, target->face[pixel] = t->face;
        target->count[pixel]++;
    }
    return true;
}

/* Returns how many fragments it has there. */
static int64_t fill(const Rasteriser *r, const Triangle *t, Rectangle tile) {
    const Vec3d *e = t->edges;
    int32_t left = maxi(tile.left, t->pixels.left), right = mini(tile.right, t->pixels.right);
    int64_t fragments = 0;
    for (int32_t row = maxi(tile.top, t->pixels.top); row < mini(tile.bottom, t->pixels.bottom);
         row++) {
        double y = row + r->options.y;
        Vec3d start = {e[0].y * y + e[0].z, e[1].y * y + e[1].z, e[2].y * y + e[2].z};
        for (int32_t column = left; column < right; column++) {
            double x = column + r->options.x;
            Vec3d w = advance_d(start, (Vec3d){e[0].x, e[1].x, e[2].x}, x);
            if (is_inside(e[0], w.x) && is_inside(e[1], w.y) && is_inside(e[2], w.z))
                fragments += test_fragment(r, t, (int64_t)row * r->list.width + column, x, y,
                                           dot_d(w, t->depths) / (w.x + w.y + w.z));
        }
    }
    return fragments;
}

/* Triangles are taken in the order given, so threads cannot change the picture. */
static void fill_tile(void *context, int64_t item, int thread) {
    (void)thread;
    Rasteriser *r = context;
    int32_t left = (int32_t)(item % r->columns) * TILE_WIDTH,
            top = (int32_t)(item / r->columns) * TILE_HEIGHT;
    Rectangle tile = {left, top, left + TILE_WIDTH, top + TILE_HEIGHT};
    int64_t fragments = 0;
    for (const Batch *b = r->batches; b < r->batches + r->batch_count; b++)
        for (int64_t n = b->ends && item > 0 ? b->ends[item - 1] : 0; b->ends && n < b->ends[item];
             n++)
            fragments += fill(r, &b->triangles[b->numbers[n]], tile);
    r->fragments += fragments;
}

Status rasterise(DrawList list, RasterOptions options, RasterTarget target, RasterCounts *counts,
                 ThreadTeam *team) {
    Rasteriser r = {list, options, target, team,
                    .firsts = calloc((size_t)list.draw_count + 1, sizeof(int64_t))};
    if (!r.firsts)
        return STATUS_NO_MEMORY;
    for (int32_t n = 0; n < list.draw_count; n++)
        r.firsts[n + 1] = r.firsts[n] + list.draws[n].face_count;
    int64_t total = r.firsts[list.draw_count];
    r.per_batch = total / MAX_BATCHES + LEAST_BATCH;
    r.batch_count = (int32_t)((total + r.per_batch - 1) / r.per_batch);
    r.columns = (list.width + TILE_WIDTH - 1) / TILE_WIDTH;
    r.tiles = r.columns * ((list.height + TILE_HEIGHT - 1) / TILE_HEIGHT);
    Status status = team_run(team, r.batch_count, prepare_batch, &r);
    if (status == STATUS_OK)
        status = team_run(team, r.tiles, fill_tile, &r);
    *counts = (RasterCounts){0, r.fragments};
    for (Batch *b = r.batches; b < r.batches + r.batch_count; b++) {
        counts->triangles += b->count;
        free(b->triangles), free(b->ends), free(b->numbers);
    }
    free(r.firsts);
    return status;
}
