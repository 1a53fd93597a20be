/* Absorption and scattering in a homogeneous medium. */
#pragma once

#include "kernel/texture.h"
#include "kernel/warp.h"

/* Henyey and Greenstein's phase function, for a turn of 1 - cos = `cap`. */
KERNEL float phase(float g, float cap) {
    float base = maxf(square(1 - g) + 2 * g * cap, square(1 - fabsf(g)));
    return (1 - g * g) / (4 * PI * base * sqrtf(base));
}

/* The turn that a number in [0, 1) draws from it. */
KERNEL float phase_cap(float g, float u) {
    return minf(2 * u * (1 + g - g * u) * square((1 - g) / (1 + g - 2 * g * u)), 2);
}

/* A turn of less than 34 degrees counts as a gloss, which photons follow; any other is diffuse, and
 * gathers them. Were a path to gather at a forward turn, the peak there would make fireflies. */
#define FORWARD_CAP 0.17f

KERNEL bool absorbs(const Material *m) { return largest(m->color.rgb) > 0; }
KERNEL bool scatters(const Material *m) { return largest(m->scattering.rgb) > 0; }

/* The part of a ray that lies in a medium. */
typedef struct {
    Vec3 origin, direction;
    float start;                     /* how far along the ray `origin` is */
    float length;                    /* may be 0 */
    Spectrum scattering, extinction; /* per metre */
} Stretch;

KERNEL Stretch stretch_in(const Scene *scene, int32_t medium, int32_t bin, Vec3 origin,
                          Vec3 direction, float length) {
    const Material *m = &scene->materials[medium];
    float start = 0, to_top = (m->top - origin.z) / direction.z;
    if (origin.z > m->top)
        start = direction.z < 0 ? minf(to_top, length) : length;
    else if (m->top < FAR && direction.z > 0)
        length = minf(to_top, length);
    Spectrum scattering = scatters(m) ? color_at(scene, m->scattering, vec2(0, 0), bin) : flat(0);
    Stretch s = {advance(origin, direction, start),
                 direction,
                 start,
                 length - start,
                 scattering,
                 plus(scattering, color_at(scene, m->color, vec2(0, 0), bin))};
    return s;
}

/* What is left of `light`, neither absorbed nor scattered, at the end of a ray in a medium. */
KERNEL Spectrum attenuate(const Scene *scene, int32_t medium, int32_t bin, Vec3 origin,
                          Vec3 direction, float length, Spectrum light) {
    if (!absorbs(&scene->materials[medium]) && !scatters(&scene->materials[medium]))
        return light;
    Stretch s = stretch_in(scene, medium, bin, origin, direction, length);
    return product(light, transmittance(s.extinction, s.length));
}

typedef struct {
    float t; /* from the stretch's origin; its length if the path gets through */
    bool scattered;
    Spectrum weight;
} Flight;

/* Draws the distance by the scattering of one hue, itself drawn by the throughput, and weighs by
 * the density over all of them. No hue can then outgrow their sum (Chiang et al. 2016). */
KERNEL Flight fly(Stretch s, Spectrum throughput, Vec2 u) {
    Spectrum chance = times(throughput, 1 / maxf(HUES * mean(throughput), 1e-37f));
    float rate = s.scattering.at[0];
    for (int h = 1; h < HUES; h++) {
        u.y -= chance.at[h - 1];
        rate = pick((u.y >= 0) & (chance.at[h] > 0), s.scattering.at[h], rate);
    }
    Flight f = {-log1pf(-u.x) / maxf(rate, TINY), false, flat(1)};
    f.scattered = f.t < s.length;
    f.t = minf(f.t, s.length);
    Spectrum density = f.scattered ? s.scattering : flat(1);
    float pdf = HUES * mean(product(chance, product(density, transmittance(s.scattering, f.t))));
    f.weight = times(product(density, transmittance(s.extinction, f.t)), 1 / maxf(pdf, TINY));
    return f;
}

/* The slowest that any of the hues in `light` fades, per metre. */
KERNEL float slowest_fade(Stretch s, Spectrum light) {
    float rate = FAR;
    for (int h = 0; h < HUES; h++)
        rate = pick(light.at[h] > 0, minf(s.extinction.at[h], rate), rate);
    return maxf(rate, 1e-12f);
}

/* A density over [low, high] of a stretch: half falls off at `rate`, and half as the inverse square
 * of the distance from a point beside it (Kulla and Fajardo 2012). */
typedef struct {
    float low, high, rate;
    float closest, miss; /* where that point is passed, and by how much; 0 if there is no point */
} Window;

/* The angle that it spans from the point, without cancellation. */
KERNEL float window_angle(Window w) {
    float a = w.low - w.closest, b = w.high - w.closest;
    return 2 * PI * turns_of(w.miss + a * (b / w.miss), b - a);
}

KERNEL float fading_share(Window w) { return -expm1f(-w.rate * (w.high - w.low)); }

KERNEL float fading_quantile(Window w, float u) {
    return minf(w.low - log1pf(-u * fading_share(w)) / w.rate, w.high);
}

typedef struct {
    float t, pdf;
} WindowSample;

KERNEL WindowSample sample_window(Window w, float u) {
    if (w.miss == 0) {
        float t = fading_quantile(w, u);
        WindowSample s = {t, w.rate * decay(w.rate * (t - w.low)) / maxf(fading_share(w), TINY)};
        return s;
    }
    float angle = window_angle(w), a = w.low - w.closest, t;
    if (u < 0.5f) {
        t = fading_quantile(w, 2 * u);
    } else {
        Vec2 turn = on_circle((2 * u - 1) * angle / (2 * PI));
        float step = (w.miss * w.miss + a * a) * turn.y / maxf(w.miss * turn.x - a * turn.y, TINY);
        t = clampf(w.low + step, w.low, w.high);
    }
    float fading = w.rate * decay(w.rate * (t - w.low)) / maxf(fading_share(w), TINY);
    float passing = w.miss / maxf(angle * (square(w.miss) + square(t - w.closest)), TINY);
    WindowSample s = {t, 0.5f * (fading + passing)};
    return s;
}

/* The whole stretch, as far as light lasts. */
KERNEL Window whole_window(Stretch s, float rate) {
    Window w = {0, minf(s.length, 40 / rate), rate, 0, 0};
    return w;
}

/* The same window, drawn toward a ball. */
KERNEL Window toward_ball(Window w, Stretch s, Vec3 center, float radius) {
    Vec3 offset = sub(center, s.origin);
    w.closest = dot(offset, s.direction);
    w.miss = sqrtf(length2(advance(offset, s.direction, -w.closest)) + square(radius));
    w.miss = maxf(w.miss, 1e-6f * fabsf(w.closest) + 1e-15f);
    return w;
}

/* The same, cut down to a cone that is `radius` wide at `apex` and widens by `slope`. */
KERNEL Window within_cone(Window w, Stretch s, Vec3 apex, Vec3 axis, float radius, float slope) {
    Vec3 offset = sub(s.origin, apex);
    float along = dot(offset, axis), rise = dot(s.direction, axis), flat_at = -along / rise;
    w.low = pick(rise > 0, maxf(flat_at, w.low), pick((rise == 0) & (along < 0), w.high, w.low));
    w.high = pick(rise < 0, minf(flat_at, w.high), w.high);
    Vec3 o = advance(offset, axis, -along), d = advance(s.direction, axis, -rise);
    float width = radius + slope * along, growth = slope * rise, a = length2(d) - square(growth);
    if (a > 1e-12f) {
        float middle = (width * growth - dot(o, d)) / a;
        float depth = square(width + growth * middle) - length2(advance(o, d, middle));
        float half = pick(depth > 0, safe_sqrt(depth / a), -1);
        w.low = maxf(middle - half, w.low);
        w.high = minf(middle + half, w.high);
    }
    return w;
}
