/* Absorption and scattering in a homogeneous medium. */
#pragma once

#include "math/warp.h"
#include "scene/texture.h"

/* Henyey and Greenstein's phase function, for a turn of 1 - cos = `cap`. */
KERNEL float phase(float g, float one_minus_cos) {
    float base = maxf(square(1 - g) + 2 * g * one_minus_cos, square(1 - fabsf(g)));
    return (1 - g * g) / (4 * PI * base * sqrtf(base));
}

/* The turn that a number in [0, 1) draws from it. */
KERNEL float phase_one_minus_cos(float g, float u) {
    return minf(2 * u * (1 + g - g * u) * square((1 - g) / (1 + g - 2 * g * u)), 2);
}

/* A turn of less than 34 degrees counts as a gloss, which photons follow; any other is diffuse, and
 * gathers them. Were a path to gather at a forward turn, the peak there would make fireflies. */
#define FORWARD_ONE_MINUS_COS 0.17f

KERNEL bool absorbs(const Material *m) { return max_component(m->color.rgb) > 0; }
KERNEL bool scatters(const Material *m) { return max_component(m->scattering.rgb) > 0; }

/* The part of a ray that lies in a medium. */
typedef struct {
    Vec3 origin, direction;
    float start;                     /* how far along the ray `origin` is */
    float length;                    /* may be 0 */
    Spectrum scattering, extinction; /* per metre */
} MediumSegment;

KERNEL MediumSegment medium_segment(const Scene *scene, int32_t medium, int32_t bin, Vec3 origin,
                                    Vec3 direction, float length) {
    const Material *m = &scene->materials[medium];
    float start = 0, to_top = (m->top - origin.z) / direction.z;
    if (origin.z > m->top)
        start = direction.z < 0 ? minf(to_top, length) : length;
    else if (m->top < FAR && direction.z > 0)
        length = minf(to_top, length);
    Spectrum scattering = scatters(m) ? color_at(scene, m->scattering, vec2(0, 0), bin) : flat(0);
    MediumSegment s = {advance(origin, direction, start),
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
    MediumSegment s = medium_segment(scene, medium, bin, origin, direction, length);
    return product(light, transmittance(s.extinction, s.length));
}

typedef struct {
    float t; /* from the stretch's origin; its length if the path gets through */
    bool scattered;
    Spectrum weight;
} DistanceSample;

/* Draws the distance by the scattering of one hue, itself drawn by the throughput, and weighs by
 * the density over all of them. No hue can then outgrow their sum (Chiang et al. 2016). */
KERNEL DistanceSample sample_distance(MediumSegment s, Spectrum throughput, Vec2 u) {
    Spectrum probability = times(throughput, 1 / maxf(WAVELENGTHS * mean(throughput), 1e-37f));
    float rate = s.scattering.at[0];
    for (int h = 1; h < WAVELENGTHS; h++) {
        u.y -= probability.at[h - 1];
        rate = selectf((u.y >= 0) & (probability.at[h] > 0), s.scattering.at[h], rate);
    }
    DistanceSample f = {-log1pf(-u.x) / maxf(rate, TINY), false, flat(1)};
    f.scattered = f.t < s.length;
    f.t = minf(f.t, s.length);
    Spectrum density = f.scattered ? s.scattering : flat(1);
    float pdf = WAVELENGTHS *
                mean(product(probability, product(density, transmittance(s.scattering, f.t))));
    f.weight = times(product(density, transmittance(s.extinction, f.t)), 1 / maxf(pdf, TINY));
    return f;
}

/* The slowest that any of the hues in `light` fades, per metre. */
KERNEL float min_extinction(MediumSegment s, Spectrum light) {
    float rate = FAR;
    for (int h = 0; h < WAVELENGTHS; h++)
        rate = selectf(light.at[h] > 0, minf(s.extinction.at[h], rate), rate);
    return maxf(rate, 1e-12f);
}

/* A density over [low, high] of a stretch: half falls off at `rate`, and half as the inverse square
 * of the distance from a point beside it (Kulla and Fajardo 2012). */
typedef struct {
    float low, high, rate;
    float closest,
        passing_distance; /* where that point is passed, and by how much; 0 if there is no point */
} DistancePdf;

/* The angle that it spans from the point, without cancellation. */
KERNEL float subtended_angle(DistancePdf w) {
    float a = w.low - w.closest, b = w.high - w.closest;
    return 2 * PI * atan2_turns(w.passing_distance + a * (b / w.passing_distance), b - a);
}

KERNEL float exponential_mass(DistancePdf w) { return -expm1f(-w.rate * (w.high - w.low)); }

KERNEL float exponential_quantile(DistancePdf w, float u) {
    return minf(w.low - log1pf(-u * exponential_mass(w)) / w.rate, w.high);
}

typedef struct {
    float t, pdf;
} PdfDistanceSample;

KERNEL PdfDistanceSample sample_distance_pdf(DistancePdf w, float u) {
    if (w.passing_distance == 0) {
        float t = exponential_quantile(w, u);
        PdfDistanceSample s = {t, w.rate * exp_neg(w.rate * (t - w.low)) /
                                      maxf(exponential_mass(w), TINY)};
        return s;
    }
    float angle = subtended_angle(w), a = w.low - w.closest, t;
    if (u < 0.5f) {
        t = exponential_quantile(w, 2 * u);
    } else {
        Vec2 turn = cos_sin_turns((2 * u - 1) * angle / (2 * PI));
        float step = (w.passing_distance * w.passing_distance + a * a) * turn.y /
                     maxf(w.passing_distance * turn.x - a * turn.y, TINY);
        t = clampf(w.low + step, w.low, w.high);
    }
    float fading = w.rate * exp_neg(w.rate * (t - w.low)) / maxf(exponential_mass(w), TINY);
    float passing = w.passing_distance /
                    maxf(angle * (square(w.passing_distance) + square(t - w.closest)), TINY);
    PdfDistanceSample s = {t, 0.5f * (fading + passing)};
    return s;
}

/* The whole stretch, as far as light lasts. */
KERNEL DistancePdf exponential_pdf(MediumSegment s, float rate) {
    DistancePdf w = {0, minf(s.length, 40 / rate), rate, 0, 0};
    return w;
}

/* The same window, drawn toward a ball. */
KERNEL DistancePdf with_equiangular(DistancePdf w, MediumSegment s, Vec3 center, float radius) {
    Vec3 offset = sub(center, s.origin);
    w.closest = dot(offset, s.direction);
    w.passing_distance = sqrtf(length2(advance(offset, s.direction, -w.closest)) + square(radius));
    w.passing_distance = maxf(w.passing_distance, 1e-6f * fabsf(w.closest) + 1e-15f);
    return w;
}

/* The same, cut down to a cone that is `radius` wide at `apex` and widens by `slope`. */
KERNEL DistancePdf clipped_to_cone(DistancePdf w, MediumSegment s, Vec3 apex, Vec3 axis,
                                   float radius, float slope) {
    Vec3 offset = sub(s.origin, apex);
    float along = dot(offset, axis), rise = dot(s.direction, axis), flat_at = -along / rise;
    w.low =
        selectf(rise > 0, maxf(flat_at, w.low), selectf((rise == 0) & (along < 0), w.high, w.low));
    w.high = selectf(rise < 0, minf(flat_at, w.high), w.high);
    Vec3 o = advance(offset, axis, -along), d = advance(s.direction, axis, -rise);
    float width = radius + slope * along, growth = slope * rise, a = length2(d) - square(growth);
    if (a > 1e-12f) {
        float middle = (width * growth - dot(o, d)) / a;
        float depth = square(width + growth * middle) - length2(advance(o, d, middle));
        float half = selectf(depth > 0, safe_sqrt(depth / a), -1);
        w.low = maxf(middle - half, w.low);
        w.high = minf(middle + half, w.high);
    }
    return w;
}
