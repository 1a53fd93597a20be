/* Prefiltering and lookup of a cube map's mip chain. */
#include "math/elementary.h"
#include "raster/shader.h"

#define LOBE_SAMPLES 128          /* per texel; mipmapped lookups make so few enough */
#define GOLDEN_ANGLE 0.381966011f /* turns */

/* A column of the atlas: six faces, whose border texels are centred on the cube's edges. */
typedef struct {
    float left, side, roughness;
} CubeLevel;

/* `uv` is in [0, 1]. */
KERNEL Vec3 sample_face(const TextureMap *atlas, CubeLevel level, float face, Vec2 uv) {
    return sample3(atlas, level.left + 0.5f + uv.x * (level.side - 1),
                   face * level.side + 0.5f + uv.y * (level.side - 1));
}

/* Interpolates between the two levels that bracket `roughness`. */
static Vec3 sample_cube(const TextureMap *atlas, const CubeLevel *levels, int32_t count, Vec3 d,
                        float roughness) {
    if (count < 1)
        return vec3(0, 0, 0);
    Vec3 a = abs3(d);
    int axis = a.x >= a.y && a.x >= a.z ? 0 : a.y >= a.z ? 1 : 2;
    Vec3 permuted = axis == 0 ? d : axis == 1 ? vec3(d.y, d.z, d.x) : vec3(d.z, d.x, d.y);
    float face = (float)(2 * axis + (permuted.x < 0)),
          inverse_major = 0.5f / maxf(fabsf(permuted.x), TINY);
    Vec2 uv = vec2(0.5f + permuted.y * inverse_major, 0.5f + permuted.z * inverse_major);
    int32_t k = 0;
    while (k + 1 < count && levels[k + 1].roughness <= roughness)
        k++;
    Vec3 sharper = sample_face(atlas, levels[k], face, uv);
    if (k + 1 == count || !(roughness > levels[k].roughness))
        return sharper;
    float span = maxf(levels[k + 1].roughness - levels[k].roughness, TINY);
    return mix3(sharper, sample_face(atlas, levels[k + 1], face, uv),
                (roughness - levels[k].roughness) / span);
}

/* Convolves with a GGX lobe at normal incidence (Karis 2013). Filtered importance sampling
 * (Krivanek and Colbert 2008) reads the mip level that matches each sample's solid angle, so that
 * small, bright sources leave no speckles. */
#define CUBE_FILTER(X)                                                                             \
    X(EACH, Vec3, direction)                                                                       \
    X(VALUE, float, roughness)                                                                     \
    X(MAP, Vec3, atlas)                                                                            \
    X(TABLE, CubeLevel, levels)                                                                    \
    X(OUT, Vec3, radiance)
SHADER(cube_filter, CUBE_FILTER) {
    Axes frame = coordinate_frame(in->direction[at.index]);
    Vec3 sum = {0};
    float total = 0, a2 = square(in->roughness);
    for (int k = 0; k < LOBE_SAMPLES; k++) {
        float u = ((float)k + 0.5f) / LOBE_SAMPLES, turns = (float)k * GOLDEN_ANGLE;
        float denominator = mix(1, a2, u), cosine = 2 * (1 - u) / denominator - 1;
        if (!(cosine > 0))
            break;
        Vec2 azimuth = cos_sin_turns(turns - floorf(turns));
        float sine = safe_sqrt(1 - cosine * cosine);
        Vec3 d = transform(frame, vec3(sine * azimuth.x, sine * azimuth.y, cosine));
        float width = 2 * in->roughness / (denominator * sqrtf(LOBE_SAMPLES));
        sum = advance(sum, sample_cube(&in->atlas, in->levels.rows, in->levels.count, d, width),
                      cosine);
        total += cosine;
    }
    in->radiance[at.index] = scale(sum, 1 / maxf(total, TINY));
}

#define CUBE_REFLECTION(X)                                                                         \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, roughness)                                                                      \
    X(VALUE, float, blur)                                                                          \
    X(MAP, Vec3, atlas)                                                                            \
    X(TABLE, CubeLevel, levels)                                                                    \
    X(OUT, Vec3, radiance)
SHADER(cube_reflection, CUBE_REFLECTION) {
    int64_t i = at.index;
    if (length2(in->reflected[i]) > 0)
        in->radiance[i] =
            sample_cube(&in->atlas, in->levels.rows, in->levels.count, in->reflected[i],
                        sqrtf(square(in->roughness[i]) + square(in->blur)));
}
