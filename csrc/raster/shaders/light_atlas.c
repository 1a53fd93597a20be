/* Baked light: gather rays, the radiosity iteration, and lookups in light maps and probes. */
#include "math/sampler.h"
#include "math/warp.h"
#include "raster/shader.h"

#define MIN_CHART_COSINE 0.5f /* between a normal and its chart's axis; as in baking/atlas.py */
/* Between a point and a texel, where the texel's weight reaches 0. */
#define MIN_NORMAL_COSINE 0.3f
/* Sine off a point's tangent plane, within which a texel is on its layer. */
#define MAX_LAYER_SLOPE 0.5f
#define MAX_CELLS_PER_AXIS (1 << 20) /* as in baking/atlas.py */
#define MAX_PROBES_PER_AXIS 1024     /* keeps a probe's index within int32_t */

KERNEL float axis_component(Vec3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }

/* A row of cosine-distributed rays for each group of points, cycling through the group's points. */
#define BAKE_RAYS(X)                                                                               \
    X(TABLE, Vec3, points)                                                                         \
    X(TABLE, Vec3, normals)                                                                        \
    X(TABLE, int32_t, offsets)                                                                     \
    X(VALUE, int32_t, seed)                                                                        \
    X(OUT, Vec3, origin)                                                                           \
    X(OUT, Vec3, direction)
SHADER(bake_rays, BAKE_RAYS) {
    int32_t count = mini(in->points.count, in->normals.count);
    if (count == 0 || at.y >= in->offsets.count - 1)
        return;
    int32_t first = clamp_index(in->offsets.rows[at.y], count);
    int32_t end = maxi(mini(in->offsets.rows[at.y + 1], count), first + 1);
    int32_t point = first + at.x % (end - first);
    Vec2 u = sample_2d(make_sampler((uint32_t)in->seed + (uint32_t)at.y, (uint32_t)at.x), 0);
    in->origin[at.index] = in->points.rows[point];
    in->direction[at.index] =
        transform(coordinate_frame(in->normals.rows[point]), sample_cosine_hemisphere(u));
}

/* For each patch, the mean of `values` over the patches that its rays hit; -1 is a miss. */
#define GATHER_PATCHES(X)                                                                          \
    X(TABLE, int32_t, hit_patches)                                                                 \
    X(VALUE, int32_t, rays)                                                                        \
    X(TABLE, Vec3, values)                                                                         \
    X(OUT, Vec3, mean)
SHADER(gather_patches, GATHER_PATCHES) {
    if (in->rays < 1 || (at.index + 1) * in->rays > in->hit_patches.count)
        return;
    const int32_t *hit_patches = in->hit_patches.rows + at.index * in->rays;
    Vec3 sum = {0};
    for (int32_t ray = 0; ray < in->rays; ray++)
        if (hit_patches[ray] >= 0 && hit_patches[ray] < in->values.count)
            sum = add(sum, in->values.rows[hit_patches[ray]]);
    in->mean[at.index] = scale(sum, 1 / (float)in->rays);
}

/* Packed by python/caustica/realtime/baking/atlas.py. */
typedef struct {
    Bounds focus;
    Vec3 low, density; /* the grid's corner, and its cells per metre, in contracted space */
    float margin, size;
} AtlasGrid;

typedef struct {
    Vec3 position, normal;
    float weight;
} Texel;

#define READ_ATLAS(X)                                                                              \
    X(EACH, int32_t, side)                                                                         \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(VALUE, AtlasGrid, grid)                                                                      \
    X(TABLE, int32_t, cells)                                                                       \
    X(TABLE, int32_t, columns)                                                                     \
    X(TABLE, int32_t, sides)                                                                       \
    X(TABLE, Texel, texels)                                                                        \
    X(TABLE, Vec3, values)                                                                         \
    X(OUT, Vec3, value)                                                                            \
    X(OUT, int32_t, nearest)
SHADER_ARGUMENTS(AtlasArguments, READ_ATLAS);

/* In cells, from the centre of the first. */
KERNEL float grid_coordinate(const AtlasGrid *g, Vec3 point, int axis) {
    float x = axis_component(point, axis);
    float clamped =
        clampf(x, axis_component(g->focus.low, axis), axis_component(g->focus.high, axis));
    float contracted = clamped + (x - clamped) / (1 + fabsf(x - clamped) / g->margin);
    return (contracted - axis_component(g->low, axis)) * axis_component(g->density, axis) - 0.5f;
}

/* The texel of a column that lies on the same surface layer as point i, or -1. */
KERNEL int32_t find_texel(const AtlasArguments *in, int64_t column, int64_t i) {
    if (column + 1 >= in->columns.count)
        return -1;
    int32_t count = mini(in->texels.count, mini(in->sides.count, in->values.count)), best = -1;
    int32_t end = mini(in->columns.rows[column + 1], count);
    float nearest_height = FAR;
    for (int32_t t = maxi(in->columns.rows[column], 0); t < end; t++) {
        const Texel *texel = in->texels.rows + t;
        if (in->sides.rows[t] != in->side[i] ||
            !(dot(texel->normal, in->normal[i]) > MIN_NORMAL_COSINE))
            continue;
        Vec3 offset = sub(texel->position, in->position[i]);
        float height_above = fabsf(dot(offset, in->normal[i]));
        if (height_above < nearest_height &&
            height_above < in->grid.size + MAX_LAYER_SLOPE * length(offset))
            nearest_height = height_above, best = t;
    }
    return best;
}

/* Bilinear over the texels that exist. The three charts overlap, and are blended by the normal. */
SHADER_BODY(read_atlas, AtlasArguments, READ_ATLAS) {
    int64_t i = at.index, first = 0;
    in->nearest[i] = -1;
    if (in->side[i] < 0 || in->cells.count != 3)
        return;
    Vec3 sum = {0};
    float total = 0, max_weight = 0;
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        int32_t width = maxi(mini(in->cells.rows[u], MAX_CELLS_PER_AXIS), 1);
        int32_t height = maxi(mini(in->cells.rows[v], MAX_CELLS_PER_AXIS), 1);
        int64_t chart = first;
        first += (int64_t)width * height;
        float chart_weight = fabsf(axis_component(in->normal[i], axis)) - MIN_CHART_COSINE;
        if (!(chart_weight > 0))
            continue;
        float x = clampf(grid_coordinate(&in->grid, in->position[i], u), 0, (float)width - 1);
        float y = clampf(grid_coordinate(&in->grid, in->position[i], v), 0, (float)height - 1);
        for (int corner = 0; corner < 4; corner++) {
            int32_t column = (int32_t)x + (corner & 1), row = (int32_t)y + (corner >> 1);
            if (column >= width || row >= height)
                continue;
            int32_t t = find_texel(in, chart + (int64_t)row * width + column, i);
            if (t < 0)
                continue;
            const Texel *texel = in->texels.rows + t;
            float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row)) *
                           chart_weight * texel->weight *
                           square(dot(texel->normal, in->normal[i]) - MIN_NORMAL_COSINE);
            sum = advance(sum, in->values.rows[t], weight), total += weight;
            if (weight > max_weight)
                max_weight = weight, in->nearest[i] = t;
        }
    }
    in->value[i] = scale(sum, 1 / maxf(total, TINY));
}

/* Irradiance for the normals -x, +x, -y, +y, -z and +z (McTaggart 2004). */
typedef struct {
    Vec3 faces[6];
    float weight;
} AmbientCube;

/* Passes `mapped` through where there is a texel, and otherwise interpolates the probes
 * trilinearly. */
#define READ_PROBES(X)                                                                             \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, mapped)                                                                          \
    X(EACH, int32_t, texel)                                                                        \
    X(TABLE, AmbientCube, probes)                                                                  \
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
    float coordinates[3], total = 0;
    int32_t counts[3];
    for (int axis = 0; axis < 3; axis++) {
        float x =
            axis_component(sub(in->position[i], in->low), axis) / axis_component(in->cell, axis) -
            0.5f;
        counts[axis] = (int32_t)clampf(axis_component(in->counts, axis), 1, MAX_PROBES_PER_AXIS);
        coordinates[axis] = clampf(x, 0, (float)counts[axis] - 1);
    }
    Vec3 sum = {0};
    for (int corner = 0; corner < 8; corner++) {
        int32_t index = 0;
        float weight = 1;
        for (int axis = 2; axis >= 0; axis--) {
            int32_t k = (int32_t)coordinates[axis] + (corner >> axis & 1);
            index = index * counts[axis] + clamp_index(k, counts[axis]);
            weight *= 1 - fabsf(coordinates[axis] - (float)k);
        }
        const AmbientCube *probe = in->probes.rows + clamp_index(index, in->probes.count);
        weight *= probe->weight, total += weight;
        for (int axis = 0; axis < 3; axis++) {
            float n = axis_component(in->normal[i], axis);
            sum = advance(sum, probe->faces[2 * axis + (n > 0)], weight * n * n);
        }
    }
    in->irradiance[i] = scale(sum, 1 / maxf(total, TINY));
}
