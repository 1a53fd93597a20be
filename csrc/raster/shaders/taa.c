/* Temporal anti-aliasing: blends a jittered image into its reprojected history (Karis 2014). */
#include "raster/shader.h"

KERNEL Vec3 clamp_to(Bounds range, Vec3 v) { return min3(max3(v, range.low), range.high); }

/* Weights of four texels, for a position `t` past the second. */
static void catmull_rom(float t, float weights[4]) {
    float s = 1 - t;
    weights[0] = -0.5f * t * s * s, weights[1] = 1 + t * t * (1.5f * t - 2.5f);
    weights[3] = -0.5f * s * t * t, weights[2] = 1 + s * s * (1.5f * s - 2.5f);
}

/* Bicubic, clamped to the four nearest texels so that highlights do not ring. */
static Vec3 sample_cubic(const TextureMap *m, float x, float y) {
    int32_t left = floor_to_int(x - 0.5f), top = floor_to_int(y - 0.5f);
    float s = x - 0.5f - (float)left, t = y - 0.5f - (float)top, across[4], down[4];
    if (s == 0 && t == 0)
        return texel3(m, left, top);
    catmull_rom(s, across), catmull_rom(t, down);
    Vec3 sum = vec3(0, 0, 0);
    Bounds range = empty_bounds();
    for (int j = 0; j < 4; j++) {
        for (int i = 0; i < 4; i++) {
            Vec3 texel = texel3(m, left + i - 1, top + j - 1);
            sum = advance(sum, texel, across[i] * down[j]);
            if ((i == 1 || i == 2) && (j == 1 || j == 2))
                range = bounds_union(range, texel, texel);
        }
    }
    return clamp_to(range, sum);
}

/* Luma and two chromas. A box in YCoCg is tight around greys, unlike one in RGB. */
KERNEL Vec3 to_ycocg(Vec3 c) {
    return vec3(0.25f * (c.x + c.z) + 0.5f * c.y, 0.5f * (c.x - c.z),
                0.5f * c.y - 0.25f * (c.x + c.z));
}
KERNEL Vec3 from_ycocg(Vec3 c) { return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }

#define TAA(X)                                                                                     \
    X(MAP, Vec3, color)                                                                            \
    X(MAP, Vec3, history)                                                                          \
    X(MAP, Vec2, motion)                                                                           \
    X(MAP, float, inverse_depth)                                                                   \
    X(MAP, float, previous_inverse_depth)                                                          \
    X(VALUE, float, weight)                                                                        \
    X(VALUE, int32_t, clamp)                                                                       \
    X(OUT, Vec3, blended)

/* Velocity is dilated from the nearest pixel of the 3 x 3 neighbourhood, so that edges keep their
 * history. */
SHADER(taa, TAA) {
    Bounds range = empty_bounds(), ycocg_range = empty_bounds();
    int32_t nearest_x = at.x, nearest_y = at.y;
    float nearest = texel1(&in->inverse_depth, at.x, at.y);
    for (int32_t y = at.y - 1; y <= at.y + 1; y++) {
        for (int32_t x = at.x - 1; x <= at.x + 1; x++) {
            Vec3 texel = texel3(&in->color, x, y);
            range = bounds_union(range, texel, texel);
            ycocg_range = bounds_union(ycocg_range, to_ycocg(texel), to_ycocg(texel));
            if (texel1(&in->inverse_depth, x, y) > nearest)
                nearest = texel1(&in->inverse_depth, x, y), nearest_x = x, nearest_y = y;
        }
    }
    const float *motion = texel_at(&in->motion, nearest_x, nearest_y, 0);
    float x = (float)at.x + 0.5f - motion[0], y = (float)at.y + 0.5f - motion[1];
    Vec3 color = texel3(&in->color, at.x, at.y);
    if (is_in_texture(&in->history, x, y) &&
        texel1(&in->previous_inverse_depth, nearest_x, nearest_y) >= 0) {
        Vec3 old = sample_cubic(&in->history, x, y);
        if (in->clamp)
            old = clamp_to(range, from_ycocg(clamp_to(ycocg_range, to_ycocg(old))));
        color = mix3(old, color, in->weight);
    }
    in->blended[at.index] = color;
}
