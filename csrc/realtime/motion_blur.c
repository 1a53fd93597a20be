/* Motion blur, gathered along each neighbourhood's longest streak (McGuire et al. 2012) and along
 * the pixel's own (Guertin et al. 2014). A streak trails behind its surface, so what passed over a
 * pixel now lies ahead of it. */
#include "realtime/shader.h"

#define STILL 0.5f /* pixels */

static Vec3 streak_at(const Map *m, int32_t x, int32_t y) {
    const float *texel = texel_at(m, x, y, 0);
    return vec3(texel[0], texel[1], 0);
}

#define LONGEST_STREAK(X)                                                                          \
    X(MAP, Vec2, streaks)                                                                          \
    X(VALUE, int32_t, stride)                                                                      \
    X(VALUE, int32_t, margin)                                                                      \
    X(OUT, Vec2, longest)

/* In each square of `stride` texels, with a margin about it. */
SHADER(longest_streak, LONGEST_STREAK) {
    const Map *m = &in->streaks;
    int64_t stride = in->stride, margin = maxi(in->margin, 0);
    int64_t left = at.x * stride - margin, right = (at.x + 1) * stride + margin;
    int64_t top = at.y * stride - margin, bottom = (at.y + 1) * stride + margin;
    Vec3 longest = vec3(0, 0, 0);
    for (int64_t y = top < 0 ? 0 : top; y < bottom && y < m->height; y++) {
        for (int64_t x = left < 0 ? 0 : left; x < right && x < m->width; x++) {
            Vec3 streak = streak_at(m, (int32_t)x, (int32_t)y);
            longest = length2(streak) > length2(longest) ? streak : longest;
        }
    }
    in->longest[at.index] = vec2(longest.x, longest.y);
}

#define MOTION_BLUR(X)                                                                             \
    X(MAP, Vec3, color)                                                                            \
    X(MAP, Vec2, streaks)                                                                          \
    X(MAP, float, nearness)                                                                        \
    X(MAP, Vec2, longest)                                                                          \
    X(VALUE, int32_t, tile)                                                                        \
    X(VALUE, int32_t, samples)                                                                     \
    X(OUT, Vec3, blurred)

SHADER_ARGUMENTS(Blur, MOTION_BLUR);

typedef struct {
    Vec3 color, streak;
    float nearness;
} Tap;

KERNEL Tap tap_at(const Blur *in, Item at, Vec3 offset) {
    int32_t x = whole((float)at.x + 0.5f + offset.x), y = whole((float)at.y + 0.5f + offset.y);
    return (Tap){texel3(&in->color, x, y), streak_at(&in->streaks, x, y),
                 texel1(&in->nearness, x, y)};
}

/* 1 if the tap is in front of the pixel, and moves apart from it. */
KERNEL float is_over(Tap tap, Tap own) {
    return tap.nearness > own.nearness ? clampf(length(sub(tap.streak, own.streak)) - STILL, 0, 1)
                                       : 0;
}

/* Interleaved gradient noise (Jimenez 2014). */
static float dither(Item at) {
    float ramp = 0.06711056f * (float)at.x + 0.00583715f * (float)at.y;
    float steep = 52.9829189f * (ramp - floorf(ramp));
    return steep - floorf(steep);
}

SHADER_BODY(motion_blur, Blur, MOTION_BLUR) {
    int32_t tile = maxi(in->tile, 1), samples = mini(maxi(in->samples, 1), 1024);
    Vec3 longest = streak_at(&in->longest, at.x / tile, at.y / tile), zero = vec3(0, 0, 0);
    Tap own = tap_at(in, at, zero);
    float reach = length(longest), jitter = dither(at), step = 1 / (float)samples;
    in->blurred[at.index] = own.color;
    if (!(reach > STILL))
        return;
    Vec3 under = zero, over = zero;
    float under_weight = 0, cover = 0;
    for (int32_t i = 0; i < samples; i++) {
        float share = ((float)i + jitter) * step;
        /* What lies beside the pixel's surface stands in for what that now hides. */
        Tap tap = tap_at(in, at, scale(own.streak, share));
        float weight = 1 - is_over(tap, own);
        under = advance(under, tap.color, weight), under_weight += weight;
        /* A tap that came from beyond the pixel covered it for longer, the slower it is. */
        tap = tap_at(in, at, scale(longest, share));
        float pace = dot(tap.streak, longest) / (reach * reach);
        weight = pace > share ? is_over(tap, own) * step / maxf(pace, step) : 0;
        over = advance(over, tap.color, weight), cover += weight;
    }
    under = under_weight > 1e-3f ? scale(under, 1 / under_weight) : own.color;
    in->blurred[at.index] = advance(scale(over, 1 / maxf(cover, 1)), under, maxf(1 - cover, 0));
}
