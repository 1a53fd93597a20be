/* Cone tracing through a mip chain of anisotropic voxels (Crassin et al. 2011). */
#include "math/warp.h"
#include "raster/shader.h"

#define MAX_LEVELS 9 /* for a resolution of 256 */
#define MAX_STEPS 256
#define CONES 12      /* diffuse cones, each for an equal part of the cosine-weighted hemisphere */
#define INNER_CONES 4 /* a third of them, for the inner third of the projected disk */
#define DIFFUSE_APERTURE 0.75f /* a diffuse cone's width over its distance */
#define MIN_APERTURE 0.1f      /* the same for the sharpest glossy cone */
#define FILTER_REACH 1.5f      /* voxel widths from a surface to the last lookup that it affects */
#define PLANE_FADE 4 /* a voxel fades in over 1/4 of its width above the cone's own surface */
#define MIN_FILTER_WEIGHT 0.1f /* limits the renormalisation for voxels that are left out */
/* A pixel interpolates the coarse samples that pass these tests. */
#define UPSAMPLE_COSINE 0.95f /* least cosine between the normals */
#define UPSAMPLE_RADIUS 2     /* greatest distance in voxels, which grows outside the cube */
#define UPSAMPLE_HEIGHT 0.25f /* greatest distance from the tangent plane, relative to that */
#define UPSAMPLE_WEIGHT 0.2f  /* least total bilinear weight; otherwise it traces its own cones */

/* Premultiplied radiance and coverage of the surfaces that face -x, +x, -y, +y, -z and +z. */
typedef struct {
    float faces[6][4];
} Voxel;

typedef struct {
    Vec3 low;
    float voxel, resolution; /* voxel size in metres, and voxels along a side, at level 0 */
    Bounds filled;           /* bounds of the occupied space, in those voxels */
} VoxelGrid;

typedef struct {
    const Voxel *levels[MAX_LEVELS];
    int32_t count, resolution;
    Bounds filled;
} MipChain;

/* `voxels` holds the levels from fine to coarse, each with x varying fastest. */
static MipChain mip_chain(const VoxelGrid *cube, const Voxel *voxels, int32_t count) {
    MipChain chain = {.resolution = (int32_t)clampf(cube->resolution, 1, 1 << (MAX_LEVELS - 1)),
                      .filled = cube->filled};
    for (int32_t n = chain.resolution; n > 0 && n * n * n <= count; n /= 2)
        chain.levels[chain.count++] = voxels, voxels += (ptrdiff_t)n * n * n, count -= n * n * n;
    return chain;
}

/* Trilinear lookup in one level's voxel space. To avoid self-occlusion, it skips voxels that
 * straddle or lie behind the cone's own tangent plane, dot(p, normal) = height. */
KERNEL Vec4 sample_voxels(const Voxel *level, int32_t n, Vec3 point, Vec3 direction, Vec3 normal,
                          float height) {
    float sum[4] = {0}, total = 0;
    point = min3(max3(point, vec3(-1.5f, -1.5f, -1.5f)), vec3(1e4f, 1e4f, 1e4f));
    int32_t x0 = (int32_t)(point.x + 1.5f) - 2, y0 = (int32_t)(point.y + 1.5f) - 2,
            z0 = (int32_t)(point.z + 1.5f) - 2;
    Vec3 face_weights = abs3(direction);
    float lowest = height + 0.5f * dot(abs3(normal), vec3(1, 1, 1));
    for (int corner = 0; corner < 8; corner++) {
        int32_t x = x0 + (corner & 1), y = y0 + (corner >> 1 & 1), z = z0 + (corner >> 2);
        Vec3 center = vec3((float)x + 0.5f, (float)y + 0.5f, (float)z + 0.5f);
        float clearance = dot(center, normal) - lowest;
        if (!(clearance > 0))
            continue;
        Vec3 offset = abs3(sub(center, point));
        float weight =
            (1 - offset.x) * (1 - offset.y) * (1 - offset.z) * minf(PLANE_FADE * clearance, 1);
        total += weight;
        if ((x | y | z) < 0 || x >= n || y >= n || z >= n)
            continue;
        const Voxel *v = level + ((ptrdiff_t)z * n + y) * n + x;
        const float *a = v->faces[direction.x < 0], *b = v->faces[2 + (direction.y < 0)],
                    *c = v->faces[4 + (direction.z < 0)];
        for (int k = 0; k < 4; k++)
            sum[k] +=
                weight * (face_weights.x * a[k] + face_weights.y * b[k] + face_weights.z * c[k]);
    }
    float normalization = 1 / maxf(total, MIN_FILTER_WEIGHT);
    return (Vec4){sum[0] * normalization, sum[1] * normalization, sum[2] * normalization,
                  sum[3] * normalization};
}

/* The radiance within a cone whose apex is in level 0's voxel space. At distance t it reads voxels
 * up to aperture * t wide. Coverage accumulates additively, since consecutive samples mostly hold
 * parts of the same wall. */
static Vec3 trace_cone(const MipChain *chain, Vec3 start, Vec3 normal, Vec3 direction,
                       float aperture, Vec3 background) {
    Vec3 radiance = {0};
    float transmittance = 1, t = 0.5f, width = 1, stride = aperture < DIFFUSE_APERTURE ? 1 : 0.5f;
    for (int32_t step = 0, level = 0; step < MAX_STEPS && transmittance > 0; step++) {
        bool may_grow = level + 1 < chain->count;
        if (may_grow && aperture * t >= 2 * width)
            level++, width *= 2;
        if (level >= chain->count)
            break;
        int32_t n = chain->resolution >> level;
        Vec3 point = scale(advance(start, direction, t + 0.5f * stride * width), 1 / width);
        t += stride * width;
        Vec3 under = advance(negate(point), chain->filled.low, 1 / width);
        Vec3 over = advance(point, chain->filled.high, -1 / width);
        Vec3 passed = vec3(direction.x < 0 ? under.x : over.x, direction.y < 0 ? under.y : over.y,
                           direction.z < 0 ? under.z : over.z);
        if (max_component(passed) > FILTER_REACH &&
            !(may_grow &&
              aperture >= DIFFUSE_APERTURE)) /* a wide cone may grow back into the bounds */
            break;
        if (!(max_component(max3(under, over)) < FILTER_REACH))
            continue;
        Vec4 v = sample_voxels(chain->levels[level], n, point, direction, normal,
                               dot(start, normal) / width);
        float weight = minf(stride, transmittance / maxf(v.w, TINY));
        radiance = advance(radiance, vec3(v.x, v.y, v.z), weight);
        transmittance = weight < stride ? 0 : transmittance - weight * v.w;
    }
    /* Filtered voxels are wider than the cone, so they occlude near misses and under-occlude walls.
     * Sharpening the transmittance about 1/2 counters both. */
    float sharpened = clampf(2 * transmittance - 0.5f, 0, 1);
    return advance(scale(radiance, (1 - sharpened) / maxf(1 - transmittance, TINY)), background,
                   sharpened);
}

KERNEL Vec3 to_voxel_space(const VoxelGrid *cube, Vec3 point) {
    return scale(sub(point, cube->low), 1 / cube->voxel);
}

/* The result at every `spacing`-th pixel. */
typedef struct {
    Vec3 position, normal, irradiance;
} CoarseSample;

#define DIFFUSE_CONES(X)                                                                           \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, VoxelGrid, cube)                                                                      \
    X(TABLE, Voxel, voxels)                                                                        \
    X(MAP, Vec3, sky)                                                                              \
    X(MAP, CoarseSample, traced)                                                                   \
    X(VALUE, float, spacing)                                                                       \
    X(OUT, Vec3, irradiance)
SHADER_ARGUMENTS(DiffuseArguments, DIFFUSE_CONES);

/* Bilateral upsampling of the coarse pass. Returns false if too few samples are similar. */
static bool upsampled(const DiffuseArguments *in, Invocation at, Vec3 *irradiance) {
    float x = (float)at.x / maxf(in->spacing, 1), y = (float)at.y / maxf(in->spacing, 1), total = 0;
    Vec3 sum = {0}, position = in->position[at.index], normal = in->normal[at.index];
    Vec3 point = to_voxel_space(&in->cube, position);
    float outside = maxf(max_component(point) - in->cube.resolution, -min_component(point));
    float near = in->cube.voxel * (UPSAMPLE_RADIUS + maxf(outside, 0));
    for (int corner = 0; corner < 4; corner++) {
        int32_t column = floor_to_int(x) + (corner & 1), row = floor_to_int(y) + (corner >> 1);
        const CoarseSample *t = (const CoarseSample *)texel_at(&in->traced, column, row, 0);
        Vec3 offset = sub(t->position, position);
        if (dot(t->normal, normal) > UPSAMPLE_COSINE && length2(offset) < square(near) &&
            fabsf(dot(offset, in->true_normal[at.index])) < UPSAMPLE_HEIGHT * near) {
            float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
            sum = advance(sum, t->irradiance, weight), total += weight;
        }
    }
    *irradiance = scale(sum, 1 / maxf(total, TINY));
    return total > UPSAMPLE_WEIGHT;
}

/* Two rings of cones about the normal. `sky` is an octahedral map, prefiltered to a cone's
 * aperture. */
SHADER_BODY(diffuse_cones, DiffuseArguments, DIFFUSE_CONES) {
    int64_t i = at.index;
    if (in->object[i] < 0 || upsampled(in, at, in->irradiance + i))
        return;
    MipChain chain = mip_chain(&in->cube, in->voxels.rows, in->voxels.count);
    Vec3 normal = in->normal[i], start = to_voxel_space(&in->cube, in->position[i]), sum = {0};
    Vec3 tangent = normalize(cross(
        normal, vec3(0.36f, 0.48f,
                     -0.8f))); /* oblique, so that the frame is continuous on axis-aligned walls */
    Axes frame = length2(tangent) > 0.5f ? (Axes){tangent, cross(normal, tangent), normal}
                                         : coordinate_frame(normal);
    for (int k = 0; k < CONES; k++) {
        Vec2 u = k < INNER_CONES
                     ? vec2(1.f / 6, (float)k / INNER_CONES)
                     : vec2(2.f / 3, ((float)(k - INNER_CONES) + 0.5f) / (CONES - INNER_CONES));
        Vec3 direction = transform(frame, sample_cosine_hemisphere(u));
        Vec2 p = sphere_to_square(direction);
        Vec3 sky = sample3(&in->sky, 0.5f * (p.x + 1) * (float)in->sky.width,
                           0.5f * (p.y + 1) * (float)in->sky.height);
        sum = add(sum,
                  trace_cone(&chain, start, in->true_normal[i], direction, DIFFUSE_APERTURE, sky));
    }
    in->irradiance[i] = scale(sum, PI / CONES);
}

#define GLOSSY_CONE(X)                                                                             \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, roughness)                                                                      \
    X(EACH, Vec3, background)                                                                      \
    X(VALUE, VoxelGrid, cube)                                                                      \
    X(TABLE, Voxel, voxels)                                                                        \
    X(OUT, Vec3, radiance)
SHADER(glossy_cone, GLOSSY_CONE) {
    int64_t i = at.index;
    in->radiance[i] = in->background[i];
    if (length2(in->reflected[i]) == 0)
        return;
    MipChain chain = mip_chain(&in->cube, in->voxels.rows, in->voxels.count);
    in->radiance[i] = trace_cone(&chain, to_voxel_space(&in->cube, in->position[i]),
                                 in->true_normal[i], in->reflected[i],
                                 clampf(2 * in->roughness[i], MIN_APERTURE, 1), in->background[i]);
}

/* Builds a mip level from one that is `side` voxels wide. Each face composites pairs of voxels
 * front to back along its axis, and averages the four pairs. */
#define DOWNSAMPLE_VOXELS(X)                                                                       \
    X(TABLE, Voxel, voxels)                                                                        \
    X(VALUE, int32_t, side)                                                                        \
    X(OUT, Voxel, downsampled)
SHADER(downsample_voxels, DOWNSAMPLE_VOXELS) {
    int64_t n = clamp_index(in->side, 1 << MAX_LEVELS), half = n / 2, steps[3] = {1, n, n * n};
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
            float weight = clampf((1 - near[3]) / maxf(far[3], TINY), 0, 1);
            for (int k = 0; k < 4; k++)
                in->downsampled[at.index].faces[face][k] += 0.25f * (near[k] + weight * far[k]);
        }
}
