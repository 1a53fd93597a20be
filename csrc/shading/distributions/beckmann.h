/* Beckmann's distribution of microfacet normals: Gaussian slopes, with a variance of alpha^2 / 2
 * along each axis. shading/microfacet.h describes the three functions. */
#pragma once

#include "math/error_function.h"

#define MIN_STRETCHED_SIN 1e-12f /* keeps the cotangent finite at normal incidence */
#define MIN_CDF_SLOPE 1e-5f      /* the cdf is level at the last slope that is visible */

/* Walter et al. 2007, eq. 25. */
KERNEL float beckmann_density(Vec3 h, float alpha) {
    float cos2 = h.z * h.z, spread = square(alpha) * cos2;
    return exp_neg((h.x * h.x + h.y * h.y) / maxf(spread, TINY)) / maxf(PI * spread * cos2, TINY);
}

/* From Smith's exact Lambda (Heitz 2014, section 5.3). */
KERNEL float beckmann_projected_area(float cos2, float stretched_sin2) {
    float cosine = sqrtf(cos2), sine = maxf(sqrtf(stretched_sin2), MIN_STRETCHED_SIN);
    float cotangent = cosine / sine, gaussian = exp_neg(square(cotangent));
    return cosine * erf_given(cotangent, gaussian) + sine * gaussian * INV_SQRT_PI;
}

/* The slopes x that face a direction have the density (cosine - x sine) exp(-x^2), up to its
 * cotangent (Heitz and d'Eon 2014). This is in proportion to their cdf, at x = erf^-1(b). */
KERNEL float visible_slope_cdf(float cosine, float sine, float b, float x) {
    return cosine * (1 + b) + sine * exp_neg(x * x) * INV_SQRT_PI;
}

/* One step of Newton's method in b, in which the cdf is nearly a parabola (Jakob 2014). */
KERNEL float refine_visible_slope(float cosine, float sine, float goal, float last, float b) {
    float x = inverse_erf(b), excess = visible_slope_cdf(cosine, sine, b, x) - goal;
    return clampf(b - excess / maxf(cosine - x * sine, MIN_CDF_SLOPE), -1, last);
}

/* The first guess inverts the parabola. One step leaves the cdf within 8e-3 of u.x, and two within
 * 1.3e-4, at any angle. */
KERNEL Vec3 beckmann_sample_visible(Vec3 wo, Vec2 u) {
    float sine = maxf(sqrtf(wo.x * wo.x + wo.y * wo.y), MIN_STRETCHED_SIN), cotangent = wo.z / sine;
    float last = erf_given(cotangent, exp_neg(square(cotangent)));
    float goal = u.x * visible_slope_cdf(wo.z, sine, last, cotangent);
    float b = last - (1 + last) * sqrtf(1 - u.x);
    b = refine_visible_slope(wo.z, sine, goal, last, b);
    b = refine_visible_slope(wo.z, sine, goal, last, b);
    float along = inverse_erf(b), across = inverse_erf(2 * u.y - 1);
    float x = selectf(sine > MIN_STRETCHED_SIN, wo.x / sine, 1), y = wo.y / sine;
    return vec3(across * y - along * x, -across * x - along * y, 1);
}
