/* Cones through a chain of directional voxels (Crassin et al. 2011). */
#include "math/warp.h"
#include "realtime/shader.h"

#define MOST_LEVELS 9
#define MOST_STEPS 256
#define CONES 12
#define INNER_CONES 4    /* a third, in the middle of the inner third of the cosine's disc */
#define WIDE 0.75f       /* the spread of a diffuse cone */
#define NARROWEST 0.1f   /* and of the sharpest glossy one */
#define VOXEL_REACH 1.5f /* in widths, from what a voxel holds to where it is last read */

/* The radiance times the coverage, and the coverage, of what faces -x, +x, -y and so on. */
typedef struct {
    float faces[6][4];
} Voxel;

typedef struct {
    Vec3 low;
    float voxel, resolution; /* at the finest level */
    Bounds filled;           /* in those voxels, about all that is in them */
} Cube;

typedef struct {
    const Voxel *levels[MOST_LEVELS];
    int32_t count, resolution;
    Bounds filled;
} Chain;

/* A table holds each level in turn, from the finest, with x running fastest. */
static Chain chain_of(const Cube *cube, const Voxel *voxels, int32_t count) {
    Chain chain = {.resolution = (int32_t)clampf(cube->resolution, 1, 1 << (MOST_LEVELS - 1)),
                   .filled = cube->filled};
    for (int32_t n = chain.resolution; n > 0 && n * n * n <= count; n /= 2)
        chain.levels[chain.count++] = voxels, voxels += (ptrdiff_t)n * n * n, count -= n * n * n;
    return chain;
}

/* Trilinear, at a place in voxels of one level. Those that the cone's own surface goes through, or
 * hides, are left out, or it would shadow itself; `height` is that plane's, along `normal`. */
KERNEL Vec4 voxels_at(const Voxel *level, int32_t n, Vec3 place, Vec3 way, Vec3 normal,
                      float height) {
    float sum[4] = {0}, total = 0;
    place = min3(max3(place, vec3(-1.5f, -1.5f, -1.5f)), vec3(1e4f, 1e4f, 1e4f));
    int32_t x0 = (int32_t)(place.x + 1.5f) - 2, y0 = (int32_t)(place.y + 1.5f) - 2,
            z0 = (int32_t)(place.z + 1.5f) - 2;
    Vec3 slant = abs3(way);
    float lowest = height + 0.5f * dot(abs3(normal), vec3(1, 1, 1));
    for (int corner = 0; corner < 8; corner++) {
        int32_t x = x0 + (corner & 1), y = y0 + (corner >> 1 & 1), z = z0 + (corner >> 2);
        Vec3 center = vec3((float)x + 0.5f, (float)y + 0.5f, (float)z + 0.5f);
        float clearance = dot(center, normal) - lowest;
        if (!(clearance > 0))
            continue;
        Vec3 apart = abs3(sub(center, place));
        float weight = (1 - apart.x) * (1 - apart.y) * (1 - apart.z) * minf(4 * clearance, 1);
        total += weight;
        if ((x | y | z) < 0 || x >= n || y >= n || z >= n)
            continue;
        const Voxel *v = level + ((ptrdiff_t)z * n + y) * n + x;
        const float *a = v->faces[way.x < 0], *b = v->faces[2 + (way.y < 0)],
                    *c = v->faces[4 + (way.z < 0)];
        for (int k = 0; k < 4; k++)
            sum[k] += weight * (slant.x * a[k] + slant.y * b[k] + slant.z * c[k]);
    }
    float rate = 1 / maxf(total, 0.1f);
    return (Vec4){sum[0] * rate, sum[1] * rate, sum[2] * rate, sum[3] * rate};
}

/* The radiance within a cone, from a start in the finest voxels. At a distance t it reads voxels up
 * to `spread` t wide. Coverage adds up, since the next sample mostly holds the rest of one wall. */
static Vec3 cone(const Chain *chain, Vec3 start, Vec3 normal, Vec3 way, float spread, Vec3 beyond) {
    Vec3 light = {0};
    float open = 1, t = 0.5f, width = 1, stride = spread < WIDE ? 1 : 0.5f;
    for (int32_t step = 0, level = 0; step < MOST_STEPS && open > 0; step++) {
        bool may_grow = level + 1 < chain->count;
        if (may_grow && spread * t >= 2 * width)
            level++, width *= 2;
        if (level >= chain->count)
            break;
        int32_t n = chain->resolution >> level;
        Vec3 place = scale(advance(start, way, t + 0.5f * stride * width), 1 / width);
        t += stride * width;
        Vec3 under = advance(negate(place), chain->filled.low, 1 / width);
        Vec3 over = advance(place, chain->filled.high, -1 / width);
        Vec3 passed = vec3(way.x < 0 ? under.x : over.x, way.y < 0 ? under.y : over.y,
                           way.z < 0 ? under.z : over.z);
        if (max_component(passed) > VOXEL_REACH &&
            !(may_grow && spread >= WIDE)) /* a wide one may swell back in */
            break;
        if (!(max_component(max3(under, over)) < VOXEL_REACH))
            continue;
        Vec4 v = voxels_at(chain->levels[level], n, place, way, normal, dot(start, normal) / width);
        float share = minf(stride, open / maxf(v.w, TINY));
        light = advance(light, vec3(v.x, v.y, v.z), share);
        open = share < stride ? 0 : open - share * v.w;
    }
    /* Filtered voxels are wider than the cone: they dim what it clears, and add up to less than a
     * wall that it meets. So its openness is sharpened, about a half. */
    float sharp = clampf(2 * open - 0.5f, 0, 1);
    return advance(scale(light, (1 - sharp) / maxf(1 - open, TINY)), beyond, sharp);
}

KERNEL Vec3 in_voxels(const Cube *cube, Vec3 point) {
    return scale(sub(point, cube->low), 1 / cube->voxel);
}

/* What was traced at each `spacing`-th pixel. */
typedef struct {
    Vec3 position, normal, irradiance;
} Traced;

#define DIFFUSE_CONES(X)                                                                           \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, Cube, cube)                                                                           \
    X(TABLE, Voxel, voxels)                                                                        \
    X(MAP, Vec3, sky)                                                                              \
    X(MAP, Traced, traced)                                                                         \
    X(VALUE, float, spacing)                                                                       \
    X(OUT, Vec3, irradiance)
SHADER_ARGUMENTS(Diffusing, DIFFUSE_CONES);

/* Bilinear, over the traced pixels that are near and alike. False if they are too few. */
static bool upsampled(const Diffusing *in, Item at, Vec3 *irradiance) {
    float x = (float)at.x / maxf(in->spacing, 1), y = (float)at.y / maxf(in->spacing, 1), total = 0;
    Vec3 sum = {0}, position = in->position[at.index], normal = in->normal[at.index];
    Vec3 place = in_voxels(&in->cube, position);
    float outside = maxf(max_component(place) - in->cube.resolution, -min_component(place));
    float near = in->cube.voxel * (2 + maxf(outside, 0));
    for (int corner = 0; corner < 4; corner++) {
        int32_t column = whole(x) + (corner & 1), row = whole(y) + (corner >> 1);
        const Traced *t = (const Traced *)texel_at(&in->traced, column, row, 0);
        Vec3 offset = sub(t->position, position);
        if (dot(t->normal, normal) > 0.95f && length2(offset) < square(near) &&
            fabsf(dot(offset, in->true_normal[at.index])) < 0.25f * near) {
            float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
            sum = advance(sum, t->irradiance, weight), total += weight;
        }
    }
    *irradiance = scale(sum, 1 / maxf(total, TINY));
    return total > 0.2f;
}

/* Two rings of cones round the normal, with equal shares of the cosine. The sky is an
 * octahedral map, blurred to a cone's width. */
SHADER_BODY(diffuse_cones, Diffusing, DIFFUSE_CONES) {
    int64_t i = at.index;
    if (in->object[i] < 0 || upsampled(in, at, in->irradiance + i))
        return;
    Chain chain = chain_of(&in->cube, in->voxels.rows, in->voxels.count);
    Vec3 normal = in->normal[i], start = in_voxels(&in->cube, in->position[i]), sum = {0};
    Vec3 across = normalize(cross(normal, vec3(0.36f, 0.48f, -0.8f))); /* so no seam on a wall */
    Axes frame = length2(across) > 0.5f ? (Axes){across, cross(normal, across), normal}
                                        : coordinate_frame(normal);
    for (int k = 0; k < CONES; k++) {
        Vec2 u = k < INNER_CONES
                     ? vec2(1.f / 6, (float)k / INNER_CONES)
                     : vec2(2.f / 3, ((float)(k - INNER_CONES) + 0.5f) / (CONES - INNER_CONES));
        Vec3 way = transform(frame, sample_cosine_hemisphere(u));
        Vec2 p = sphere_to_square(way);
        Vec3 sky = sample3(&in->sky, 0.5f * (p.x + 1) * (float)in->sky.width,
                           0.5f * (p.y + 1) * (float)in->sky.height);
        sum = add(sum, cone(&chain, start, in->true_normal[i], way, WIDE, sky));
    }
    in->irradiance[i] = scale(sum, PI / CONES);
}

#define GLOSSY_CONE(X)                                                                             \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, roughness)                                                                      \
    X(EACH, Vec3, beyond)                                                                          \
    X(VALUE, Cube, cube)                                                                           \
    X(TABLE, Voxel, voxels)                                                                        \
    X(OUT, Vec3, radiance)
SHADER(glossy_cone, GLOSSY_CONE) {
    int64_t i = at.index;
    in->radiance[i] = in->beyond[i];
    if (length2(in->reflected[i]) == 0)
        return;
    Chain chain = chain_of(&in->cube, in->voxels.rows, in->voxels.count);
    in->radiance[i] =
        cone(&chain, in_voxels(&in->cube, in->position[i]), in->true_normal[i], in->reflected[i],
             clampf(2 * in->roughness[i], NARROWEST, 1), in->beyond[i]);
}

/* A level from the one before, which is `side` voxels wide. Each face sees the nearer of two
 * voxels, and as much of the farther as that leaves open. */
#define HALVE_VOXELS(X)                                                                            \
    X(TABLE, Voxel, voxels)                                                                        \
    X(VALUE, int32_t, side)                                                                        \
    X(OUT, Voxel, halved)
SHADER(halve_voxels, HALVE_VOXELS) {
    int64_t n = held(in->side, 1 << MOST_LEVELS), half = n / 2, steps[3] = {1, n, n * n};
    if (half < 1 || n * n * n > in->voxels.count || at.index >= half * half * half)
        return;
    int64_t x = at.index % half, y = at.index / half % half, z = at.index / half / half;
    const Voxel *first = in->voxels.rows + 2 * ((z * n + y) * n + x);
    for (int face = 0; face < 6; face++)
        for (int corner = 0; corner < 4; corner++) {
            int axis = face / 2, is_forward = face % 2;
            const Voxel *pair = first + (corner & 1) * steps[(axis + 1) % 3] +
                                (corner >> 1) * steps[(axis + 2) % 3];
            const float *near = pair[is_forward * steps[axis]].faces[face],
                        *far = pair[!is_forward * steps[axis]].faces[face];
            float share = clampf((1 - near[3]) / maxf(far[3], TINY), 0, 1);
            for (int k = 0; k < 4; k++)
                in->halved[at.index].faces[face][k] += 0.25f * (near[k] + share * far[k]);
        }
}
