/* Baked light: the rays that gather it, and reading it from texels and from probes. */
#include "math/sampler.h"
#include "math/warp.h"
#include "realtime/shader.h"

#define STEEPEST 0.5f /* the least cosine between a normal and the axis of its chart */
#define UNLIKE 0.3f   /* the cosine between normals at which a texel ceases to count */

KERNEL float along(Vec3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }

/* A row of rays for each group of points, which take turns. */
#define BAKE_RAYS(X)                                                                               \
    X(TABLE, Vec3, points)                                                                         \
    X(TABLE, Vec3, normals)                                                                        \
    X(TABLE, int32_t, firsts)                                                                      \
    X(VALUE, int32_t, seed)                                                                        \
    X(OUT, Vec3, origin)                                                                           \
    X(OUT, Vec3, direction)
SHADER(bake_rays, BAKE_RAYS) {
    int32_t count = mini(in->points.count, in->normals.count);
    if (count == 0 || at.y >= in->firsts.count - 1)
        return;
    int32_t first = held(in->firsts.rows[at.y], count);
    int32_t end = maxi(mini(in->firsts.rows[at.y + 1], count), first + 1);
    int32_t point = first + at.x % (end - first);
    Vec2 u = sample_2d(make_sampler((uint32_t)in->seed + (uint32_t)at.y, (uint32_t)at.x), 0);
    in->origin[at.index] = in->points.rows[point];
    in->direction[at.index] =
        transform(coordinate_frame(in->normals.rows[point]), sample_cosine_hemisphere(u));
}

/* For each patch, the mean value of those that its rays have seen; -1 is none. */
#define GATHER_PATCHES(X)                                                                          \
    X(TABLE, int32_t, seen)                                                                        \
    X(VALUE, int32_t, rays)                                                                        \
    X(TABLE, Vec3, values)                                                                         \
    X(OUT, Vec3, mean)
SHADER(gather_patches, GATHER_PATCHES) {
    if (in->rays < 1 || (at.index + 1) * in->rays > in->seen.count)
        return;
    const int32_t *seen = in->seen.rows + at.index * in->rays;
    Vec3 sum = {0};
    for (int32_t ray = 0; ray < in->rays; ray++)
        if (seen[ray] >= 0 && seen[ray] < in->values.count)
            sum = add(sum, in->values.rows[seen[ray]]);
    in->mean[at.index] = scale(sum, 1 / (float)in->rays);
}

/* python/caustica/realtime/_light_atlas.py makes these. */
typedef struct {
    Bounds focus;
    Vec3 low, rate; /* of the cells, once space is drawn in; and their number in a metre */
    float reach, size;
} Grid;

typedef struct {
    Vec3 position, normal;
    float trust;
} Texel;

#define READ_ATLAS(X)                                                                              \
    X(EACH, int32_t, side)                                                                         \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(VALUE, Grid, grid)                                                                           \
    X(TABLE, int32_t, cells)                                                                       \
    X(TABLE, int32_t, columns)                                                                     \
    X(TABLE, int32_t, owners)                                                                      \
    X(TABLE, Texel, texels)                                                                        \
    X(TABLE, Vec3, values)                                                                         \
    X(OUT, Vec3, value)                                                                            \
    X(OUT, int32_t, nearest)
SHADER_ARGUMENTS(Reading, READ_ATLAS);

/* In cells, from the first one's centre. */
KERNEL float grid_place(const Grid *g, Vec3 point, int axis) {
    float x = along(point, axis);
    float within = clampf(x, along(g->focus.low, axis), along(g->focus.high, axis));
    float drawn_in = within + (x - within) / (1 + fabsf(x - within) / g->reach);
    return (drawn_in - along(g->low, axis)) * along(g->rate, axis) - 0.5f;
}

/* The texel of a column that lies on the same sheet as item i, or -1. */
KERNEL int32_t texel_in(const Reading *in, int64_t column, int64_t i) {
    if (column + 1 >= in->columns.count)
        return -1;
    int32_t count = mini(in->texels.count, mini(in->owners.count, in->values.count)), best = -1;
    int32_t end = mini(in->columns.rows[column + 1], count);
    float least = FAR;
    for (int32_t t = maxi(in->columns.rows[column], 0); t < end; t++) {
        const Texel *texel = in->texels.rows + t;
        if (in->owners.rows[t] != in->side[i] || !(dot(texel->normal, in->normal[i]) > UNLIKE))
            continue;
        Vec3 offset = sub(texel->position, in->position[i]);
        float rise = fabsf(dot(offset, in->normal[i]));
        if (rise < least && rise < in->grid.size + 0.5f * length(offset))
            least = rise, best = t;
    }
    return best;
}

/* Bilinear over the texels that there are. Charts overlap, and fade into each other. */
SHADER_BODY(read_atlas, Reading, READ_ATLAS) {
    int64_t i = at.index, first = 0;
    in->nearest[i] = -1;
    if (in->side[i] < 0 || in->cells.count != 3)
        return;
    Vec3 sum = {0};
    float total = 0, most = 0;
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        int32_t width = maxi(mini(in->cells.rows[u], 1 << 20), 1);
        int32_t height = maxi(mini(in->cells.rows[v], 1 << 20), 1);
        int64_t chart = first;
        first += (int64_t)width * height;
        float share = fabsf(along(in->normal[i], axis)) - STEEPEST;
        if (!(share > 0))
            continue;
        float x = clampf(grid_place(&in->grid, in->position[i], u), 0, (float)width - 1);
        float y = clampf(grid_place(&in->grid, in->position[i], v), 0, (float)height - 1);
        for (int corner = 0; corner < 4; corner++) {
            int32_t column = (int32_t)x + (corner & 1), row = (int32_t)y + (corner >> 1);
            if (column >= width || row >= height)
                continue;
            int32_t t = texel_in(in, chart + (int64_t)row * width + column, i);
            if (t < 0)
                continue;
            const Texel *texel = in->texels.rows + t;
            float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row)) * share *
                           texel->trust * square(dot(texel->normal, in->normal[i]) - UNLIKE);
            sum = advance(sum, in->values.rows[t], weight), total += weight;
            if (weight > most)
                most = weight, in->nearest[i] = t;
        }
    }
    in->value[i] = scale(sum, 1 / maxf(total, TINY));
}

/* The irradiance on planes that face -x, +x, -y and so on. */
typedef struct {
    Vec3 faces[6];
    float trust;
} Probe;

/* What is `mapped` where there is a texel, and else the probes, trilinear. */
#define READ_PROBES(X)                                                                             \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, mapped)                                                                          \
    X(EACH, int32_t, texel)                                                                        \
    X(TABLE, Probe, probes)                                                                        \
    X(VALUE, Vec3, low)                                                                            \
    X(VALUE, Vec3, cell)                                                                           \
    X(VALUE, Vec3, counts)                                                                         \
    X(OUT, Vec3, irradiance)
SHADER(read_probes, READ_PROBES) {
    int64_t i = at.index;
    if (in->object[i] < 0 || in->texel[i] >= 0 || in->probes.count == 0) {
        in->irradiance[i] = in->mapped[i];
        return;
    }
    float place[3], total = 0;
    int32_t counts[3];
    for (int axis = 0; axis < 3; axis++) {
        float x = along(sub(in->position[i], in->low), axis) / along(in->cell, axis) - 0.5f;
        counts[axis] = (int32_t)clampf(along(in->counts, axis), 1, 1024);
        place[axis] = clampf(x, 0, (float)counts[axis] - 1);
    }
    Vec3 sum = {0};
    for (int corner = 0; corner < 8; corner++) {
        int32_t index = 0;
        float weight = 1;
        for (int axis = 2; axis >= 0; axis--) {
            int32_t k = (int32_t)place[axis] + (corner >> axis & 1);
            index = index * counts[axis] + held(k, counts[axis]);
            weight *= 1 - fabsf(place[axis] - (float)k);
        }
        const Probe *probe = in->probes.rows + held(index, in->probes.count);
        weight *= probe->trust, total += weight;
        for (int axis = 0; axis < 3; axis++) {
            float n = along(in->normal[i], axis);
            sum = advance(sum, probe->faces[2 * axis + (n > 0)], weight * n * n);
        }
    }
    in->irradiance[i] = scale(sum, 1 / maxf(total, TINY));
}
