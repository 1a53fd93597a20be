/* Two parallel passes: batches of triangles are set up and binned, and then tiles are filled. */
#include "raster/rasteriser.h"

#include <stdlib.h>

#define TILE_WIDTH 64 /* pixels; a tile's four buffers take 32 kB, to stay in cache */
#define TILE_HEIGHT 32
#define MAX_BATCHES 256         /* bounds the lists that each tile must walk */
#define MIN_BATCH 1024          /* triangles, which amortises a batch's tile lists */
#define INITIAL_CAPACITY 64     /* triangles in a batch's array, which then doubles */
#define MAX_POLYGON_VERTICES 10 /* 3, one more for each of six clip planes, and a spare */
#define BOUNDS_PADDING 1e-3     /* pixels, for the rounding of clipped vertices */

typedef struct {
    int32_t left, top, right, bottom; /* right and bottom are exclusive */
} Rectangle;

typedef struct {
    Vec3d edges[3], depths;
    Rectangle pixels;
    int32_t draw, face;
    bool is_front;
} Triangle;

/* The surviving triangles of a contiguous range, and their indices sorted by tile. */
typedef struct {
    Triangle *triangles;
    int32_t count, capacity;
    int64_t *ends; /* end of each tile's run in `indices` */
    int32_t *indices;
} Batch;

typedef struct {
    DrawList list;
    RasterOptions options;
    RasterTarget target;
    ThreadTeam *team;
    int64_t *offsets; /* prefix sums of the draw calls' triangle counts */
    int64_t per_batch;
    Batch batches[MAX_BATCHES];
    int32_t batch_count, columns, tiles;
    _Atomic int64_t fragments;
} Rasteriser;

typedef struct {
    Vec3d vertices[MAX_POLYGON_VERTICES];
    int count;
} Polygon;

/* Keeps dot(normal, p) + offset >= 0 (Sutherland and Hodgman 1974). */
static void clip_polygon(Polygon *polygon, Vec3d normal, double offset) {
    double distances[MAX_POLYGON_VERTICES];
    bool is_cut = false;
    for (int k = 0; k < polygon->count; k++)
        is_cut |= !((distances[k] = dot_d(normal, polygon->vertices[k]) + offset) >= 0);
    if (!is_cut)
        return;
    Polygon input = *polygon;
    polygon->count = 0;
    for (int k = 0, last = input.count - 1;
         k < input.count && polygon->count < MAX_POLYGON_VERTICES - 1; last = k++) {
        Vec3d from = input.vertices[last], to = input.vertices[k];
        if ((distances[last] >= 0) != (distances[k] >= 0))
            polygon->vertices[polygon->count++] = advance_d(
                from, advance_d(to, from, -1), distances[last] / (distances[last] - distances[k]));
        if (distances[k] >= 0)
            polygon->vertices[polygon->count++] = to;
    }
}

/* ceil(position), clamped to [0, size]. */
static int32_t sample_after(double position, int32_t size) {
    return position > 0 ? position < size ? size - (int32_t)(size - position) : size : 0;
}

/* Bounds of the pixels whose samples the clipped triangle may cover. */
static Rectangle clipped_bounds(const Rasteriser *r, const ProjectedTriangle *o) {
    Polygon polygon;
    memcpy(polygon.vertices, o->vertices, sizeof o->vertices), polygon.count = 3;
    const double *clip = r->options.clip;
    double orthographic = r->list.is_parallel, perspective = 1 - orthographic;
    double width = r->list.width + 1, height = r->list.height + 1;
    clip_polygon(&polygon, (Vec3d){0, 0, 1}, -r->options.near);
    clip_polygon(&polygon, (Vec3d){clip[0], clip[1], clip[2]}, clip[3]);
    clip_polygon(&polygon, (Vec3d){1, 0, perspective}, orthographic);
    clip_polygon(&polygon, (Vec3d){0, 1, perspective}, orthographic);
    clip_polygon(&polygon, (Vec3d){-1, 0, perspective * width}, orthographic * width);
    clip_polygon(&polygon, (Vec3d){0, -1, perspective * height}, orthographic * height);
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int k = 0; k < polygon.count; k++) {
        Vec3d p = polygon.vertices[k];
        double inverse_w = orthographic > 0 ? 1 : 1 / p.z, x = p.x * inverse_w, y = p.y * inverse_w;
        left = x < left ? x : left, right = x > right ? x : right;
        top = y < top ? y : top, bottom = y > bottom ? y : bottom;
    }
    double padding = BOUNDS_PADDING, x = r->options.x, y = r->options.y;
    return (Rectangle){sample_after(left - x - padding, r->list.width),
                       sample_after(top - y - padding, r->list.height),
                       sample_after(right - x + padding, r->list.width),
                       sample_after(bottom - y + padding, r->list.height)};
}

/* Clips and culls a triangle, and appends it to the batch. Returns false if out of memory. */
static bool set_up(const Rasteriser *r, int32_t index, int32_t face, Batch *batch) {
    const DrawCall *draw = &r->list.draws[index];
    if (!has_valid_indices(draw, draw->faces[face]))
        return true;
    ProjectedTriangle o;
    project_vertices(draw, draw->faces[face], &o);
    Rectangle pixels = clipped_bounds(r, &o);
    if (pixels.left >= pixels.right || pixels.top >= pixels.bottom)
        return true;
    set_up_edges(draw, r->list.is_parallel, &o);
    if (o.is_degenerate || r->options.culling == (o.is_front ? CULL_FRONTS : CULL_BACKS))
        return true;
    if (batch->count == batch->capacity) {
        int32_t capacity = maxi(2 * batch->capacity, INITIAL_CAPACITY);
        Triangle *grown = realloc(batch->triangles, sizeof(Triangle) * (size_t)capacity);
        if (!grown)
            return false;
        batch->triangles = grown, batch->capacity = capacity;
    }
    batch->triangles[batch->count++] =
        (Triangle){{o.edges[0], o.edges[1], o.edges[2]},
                   {o.vertices[0].z, o.vertices[1].z, o.vertices[2].z},
                   pixels,
                   index,
                   face,
                   o.is_front};
    return true;
}

/* Whether a tile is entirely outside one of the edges. */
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

/* One pass of a counting sort: advances each overlapped tile's end, and writes `indices` if that is
 * allocated. */
static void scatter_to_tiles(const Rasteriser *r, Batch *batch) {
    for (int32_t n = 0; n < batch->count; n++) {
        const Triangle *t = &batch->triangles[n];
        for (int32_t row = t->pixels.top / TILE_HEIGHT; row * TILE_HEIGHT < t->pixels.bottom;
             row++) {
            for (int32_t column = t->pixels.left / TILE_WIDTH;
                 column * TILE_WIDTH < t->pixels.right; column++) {
                if (misses_tile(t, column, row))
                    continue;
                int64_t position = batch->ends[row * r->columns + column]++;
                if (batch->indices)
                    batch->indices[position] = n;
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
    scatter_to_tiles(r, batch);
    int64_t total = 0;
    for (int32_t tile = 0; tile < r->tiles; tile++) {
        int64_t count = batch->ends[tile];
        batch->ends[tile] = total, total += count;
    }
    batch->indices = malloc(sizeof(int32_t) * (size_t)(total + 1));
    if (batch->indices)
        scatter_to_tiles(r, batch);
    return batch->indices != NULL;
}

static void prepare_batch(void *context, int64_t item, int thread) {
    (void)thread;
    Rasteriser *r = context;
    int64_t n = item * r->per_batch, end = n + r->per_batch;
    int32_t draw = 0;
    bool ok = true;
    for (; ok && n < end && n < r->offsets[r->list.draw_count]; n++) {
        while (r->offsets[draw + 1] <= n)
            draw++;
        ok = set_up(r, draw, (int32_t)(n - r->offsets[draw]), &r->batches[item]);
    }
    if (!ok || !bin(r, &r->batches[item]))
        team_fail(r->team, STATUS_NO_MEMORY);
}

/* The top-left fill rule: a sample on an edge belongs to the triangle to its right, or else below.
 */
KERNEL bool is_inside(Vec3d edge, double value) {
    return value > 0 || (value == 0 && (edge.x > 0 || (edge.x == 0 && edge.y > 0)));
}

/* Applies the depth test. Returns whether the fragment survived the clip planes. */
KERNEL bool test_fragment(const Rasteriser *r, const Triangle *t, int64_t pixel, double x, double y,
                          double depth) {
    const double *clip = r->options.clip;
    double w = r->list.is_parallel ? 1 : depth;
    if (!(depth >= r->options.near &&
          (clip[0] * x + clip[1] * y) * w + clip[2] * depth + clip[3] >= 0))
        return false;
    const RasterTarget *target = &r->target;
    float z = (float)(depth < FAR ? depth : FAR);
    if (r->options.z_fail) {
        target->count[pixel] += z < target->z[pixel] ? 0 : t->is_front ? -1 : 1;
    } else if (z < target->z[pixel] && (!target->floor || z > target->floor[pixel])) {
        target->z[pixel] = z, target->draw[pixel] = t->draw, target->face[pixel] = t->face;
        target->count[pixel]++;
    }
    return true;
}

/* Rasterises a triangle within a tile, and returns the number of fragments. */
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

/* Triangles are drawn in submission order, so the image is independent of the thread count. */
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
            fragments += fill(r, &b->triangles[b->indices[n]], tile);
    r->fragments += fragments;
}

Status rasterise(DrawList list, RasterOptions options, RasterTarget target, RasterCounts *counts,
                 ThreadTeam *team) {
    Rasteriser r = {list, options, target, team,
                    .offsets = calloc((size_t)list.draw_count + 1, sizeof(int64_t))};
    if (!r.offsets)
        return STATUS_NO_MEMORY;
    for (int32_t n = 0; n < list.draw_count; n++)
        r.offsets[n + 1] = r.offsets[n] + list.draws[n].face_count;
    int64_t total = r.offsets[list.draw_count];
    r.per_batch = total / MAX_BATCHES + MIN_BATCH;
    r.batch_count = (int32_t)((total + r.per_batch - 1) / r.per_batch);
    r.columns = (list.width + TILE_WIDTH - 1) / TILE_WIDTH;
    r.tiles = r.columns * ((list.height + TILE_HEIGHT - 1) / TILE_HEIGHT);
    Status status = team_run(team, r.batch_count, prepare_batch, &r);
    if (status == STATUS_OK)
        status = team_run(team, r.tiles, fill_tile, &r);
    *counts = (RasterCounts){0, r.fragments};
    for (Batch *b = r.batches; b < r.batches + r.batch_count; b++) {
        counts->triangles += b->count;
        free(b->triangles), free(b->ends), free(b->indices);
    }
    free(r.offsets);
    return status;
}
