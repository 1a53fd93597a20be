/* Motion blur, gathered along the neighbourhood's maximum velocity (McGuire et al. 2012) and along
 * the pixel's own (Guertin et al. 2014). Blur trails behind a surface, so a surface that passed
 * over a pixel now lies ahead of it. */
#include "raster/shader.h"

#define MIN_SPEED 0.5f /* pixels; slower motion stays within a pixel, and is not blurred */
#define MAX_SAMPLES 1024
#define MIN_WEIGHT 1e-3f /* of the background taps, below which the pixel's own colour is used */

static Vec3 velocity_at(const TextureMap *m, int32_t x, int32_t y) {
    const float *texel = texel_at(m, x, y, 0);
    return vec3(texel[0], texel[1], 0);
}

#define MAX_VELOCITY(X)                                                                            \
    X(MAP, Vec2, velocities)                                                                       \
    X(VALUE, int32_t, stride)                                                                      \
    X(VALUE, int32_t, margin)                                                                      \
    X(OUT, Vec2, neighbor_max)

/* The longest vector in each square of `stride` texels, dilated by `margin`. */
SHADER(max_velocity, MAX_VELOCITY) {
    const TextureMap *m = &in->velocities;
    int64_t stride = in->stride, margin = maxi(in->margin, 0);
    int64_t left = at.x * stride - margin, right = (at.x + 1) * stride + margin;
    int64_t top = at.y * stride - margin, bottom = (at.y + 1) * stride + margin;
    Vec3 neighbor_max = vec3(0, 0, 0);
    for (int64_t y = top < 0 ? 0 : top; y < bottom && y < m->height; y++) {
        for (int64_t x = left < 0 ? 0 : left; x < right && x < m->width; x++) {
            Vec3 velocity = velocity_at(m, (int32_t)x, (int32_t)y);
            neighbor_max = length2(velocity) > length2(neighbor_max) ? velocity : neighbor_max;
        }
    }
    in->neighbor_max[at.index] = vec2(neighbor_max.x, neighbor_max.y);
}

#define MOTION_BLUR(X)                                                                             \
    X(MAP, Vec3, color)                                                                            \
    X(MAP, Vec2, velocities)                                                                       \
    X(MAP, float, inverse_depth)                                                                   \
    X(MAP, Vec2, neighbor_max)                                                                     \
    X(VALUE, int32_t, tile)                                                                        \
    X(VALUE, int32_t, samples)                                                                     \
    X(OUT, Vec3, blurred)

SHADER_ARGUMENTS(BlurArguments, MOTION_BLUR);

typedef struct {
    Vec3 color, velocity;
    float inverse_depth;
} Tap;

KERNEL Tap tap_at(const BlurArguments *in, Invocation at, Vec3 offset) {
    int32_t x = floor_to_int((float)at.x + 0.5f + offset.x),
            y = floor_to_int((float)at.y + 0.5f + offset.y);
    return (Tap){texel3(&in->color, x, y), velocity_at(&in->velocities, x, y),
                 texel1(&in->inverse_depth, x, y)};
}

/* 1 if the tap is in front of the centre pixel and moves relative to it. */
KERNEL float foreground_weight(Tap tap, Tap center) {
    return tap.inverse_depth > center.inverse_depth
               ? clampf(length(sub(tap.velocity, center.velocity)) - MIN_SPEED, 0, 1)
               : 0;
}

/* Interleaved gradient noise (Jimenez 2014). */
static float dither(Invocation at) {
    float ramp = 0.06711056f * (float)at.x + 0.00583715f * (float)at.y;
    float steep = 52.9829189f * (ramp - floorf(ramp));
    return steep - floorf(steep);
}

SHADER_BODY(motion_blur, BlurArguments, MOTION_BLUR) {
    int32_t tile = maxi(in->tile, 1), samples = mini(maxi(in->samples, 1), MAX_SAMPLES);
    Vec3 neighbor_max = velocity_at(&in->neighbor_max, at.x / tile, at.y / tile),
         zero = vec3(0, 0, 0);
    Tap center = tap_at(in, at, zero);
    float max_speed = length(neighbor_max), jitter = dither(at), step = 1 / (float)samples;
    in->blurred[at.index] = center.color;
    if (!(max_speed > MIN_SPEED))
        return;
    Vec3 background = zero, foreground = zero;
    float background_weight = 0, coverage = 0;
    for (int32_t i = 0; i < samples; i++) {
        float t = ((float)i + jitter) * step;
        /* Neighbouring background stands in for the background that the surface now occludes. */
        Tap tap = tap_at(in, at, scale(center.velocity, t));
        float weight = 1 - foreground_weight(tap, center);
        background = advance(background, tap.color, weight), background_weight += weight;
        /* A surface that swept over the pixel covered it for a time inverse to its speed. */
        tap = tap_at(in, at, scale(neighbor_max, t));
        float relative_speed = dot(tap.velocity, neighbor_max) / (max_speed * max_speed);
        weight = relative_speed > t
                     ? foreground_weight(tap, center) * step / maxf(relative_speed, step)
                     : 0;
        foreground = advance(foreground, tap.color, weight), coverage += weight;
    }
    background =
        background_weight > MIN_WEIGHT ? scale(background, 1 / background_weight) : center.color;
    in->blurred[at.index] =
        advance(scale(foreground, 1 / maxf(coverage, 1)), background, maxf(1 - coverage, 0));
}
