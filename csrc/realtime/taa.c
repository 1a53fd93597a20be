/* Temporal anti-aliasing: a jittered picture blended into its reprojected history (Karis 2014). */
#include "realtime/shader.h"

KERNEL Vec3 held_within(Bounds range, Vec3 v) { return min3(max3(v, range.low), range.high); }

/* Of the four texels about a place that is `t` past the second. */
static void catmull_rom(float t, float weights[4]) {
    float s = 1 - t;
    weights[0] = -0.5f * t * s * s, weights[1] = 1 + t * t * (1.5f * t - 2.5f);
    weights[3] = -0.5f * s * t * t, weights[2] = 1 + s * s * (1.5f * s - 2.5f);
}

/* Held within the four nearest texels, so that highlights do not ring. */
static Vec3 sample_cubic(const Map *m, float x, float y) {
    int32_t left = whole(x - 0.5f), top = whole(y - 0.5f);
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
    return held_within(range, sum);
}

/* Brightness and two chromas. A box in these is tight about grey, where one in RGB is not. */
KERNEL Vec3 to_ycocg(Vec3 c) {
    return vec3(0.25f * (c.x + c.z) + 0.5f * c.y, 0.5f * (c.x - c.z),
                0.5f * c.y - 0.25f * (c.x + c.z));
}
KERNEL Vec3 from_ycocg(Vec3 c) { return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }

#define TAA(X)                                                                                     \
    X(MAP, Vec3, color)                                                                            \
    X(MAP, Vec3, history)                                                                          \
    X(MAP, Vec2, motion)                                                                           \
    X(MAP, float, nearness)                                                                        \
    X(MAP, float, nearness_then)                                                                   \
    X(VALUE, float, weight)                                                                        \
    X(VALUE, int32_t, clamps)                                                                      \
    X(OUT, Vec3, blended)

/* A pixel moves with the nearest of its neighbours, so that an edge takes its history along. */
SHADER(taa, TAA) {
    Bounds range = empty_bounds(), hues = empty_bounds();
    int32_t lead_x = at.x, lead_y = at.y;
    float nearest = texel1(&in->nearness, at.x, at.y);
    for (int32_t y = at.y - 1; y <= at.y + 1; y++) {
        for (int32_t x = at.x - 1; x <= at.x + 1; x++) {
            Vec3 texel = texel3(&in->color, x, y);
            range = bounds_union(range, texel, texel);
            hues = bounds_union(hues, to_ycocg(texel), to_ycocg(texel));
            if (texel1(&in->nearness, x, y) > nearest)
                nearest = texel1(&in->nearness, x, y), lead_x = x, lead_y = y;
        }
    }
    const float *motion = texel_at(&in->motion, lead_x, lead_y, 0);
    float x = (float)at.x + 0.5f - motion[0], y = (float)at.y + 0.5f - motion[1];
    Vec3 color = texel3(&in->color, at.x, at.y);
    if (is_on(&in->history, x, y) && texel1(&in->nearness_then, lead_x, lead_y) >= 0) {
        Vec3 old = sample_cubic(&in->history, x, y);
        if (in->clamps)
            old = held_within(range, from_ycocg(held_within(hues, to_ycocg(old))));
        color = mix3(old, color, in->weight);
    }
    in->blended[at.index] = color;
}
