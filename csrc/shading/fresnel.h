/* Reflection and refraction of unpolarised light at a smooth interface. `eta` is the relative index
 * of refraction: that beyond the interface over that before it. */
#pragma once

#include "math/vector.h"

/* cos theta_t, by Snell's law; 0 under total internal reflection. */
KERNEL float refracted_cosine(float cos_i, float eta) {
    return safe_sqrt((eta - 1) * (eta + 1) + cos_i * cos_i) / eta;
}

/* A dielectric's Fresnel reflectance, for cos_i in [0, 1]. */
KERNEL float fresnel(float cos_i, float eta) {
    float cos_t = refracted_cosine(cos_i, eta);
    float r_s = (cos_i - eta * cos_t) / maxf(cos_i + eta * cos_t, TINY);
    float r_p = (eta * cos_i - cos_t) / maxf(eta * cos_i + cos_t, TINY);
    return selectf(eta == 1, 0, selectf(cos_t > 0, 0.5f * (r_s * r_s + r_p * r_p), 1));
}

/* The same for a conductor of relative index n + ik (Born and Wolf, section 14.2). */
KERNEL float fresnel_conductor(float cos_i, float n, float k) {
    float cos2 = cos_i * cos_i, sin2 = 1 - cos2;
    float real = n * n - k * k - sin2, modulus = sqrtf(real * real + 4 * n * n * k * k);
    float twice = 2 * cos_i * safe_sqrt(0.5f * (modulus + real));
    float s = (modulus + cos2 - twice) / maxf(modulus + cos2 + twice, TINY);
    float even = cos2 * modulus + sin2 * sin2;
    return 0.5f * s * (1 + (even - twice * sin2) / maxf(even + twice * sin2, TINY));
}

/* In both, wo points away from the surface, on the side of the unit normal n. */
KERNEL Vec3 reflect(Vec3 wo, Vec3 n) { return negate(mirror(wo, n)); }

KERNEL Vec3 refract(Vec3 wo, Vec3 n, float eta) {
    float cos_i = dot(wo, n);
    return advance(scale(wo, -1 / eta), n, cos_i / eta - refracted_cosine(cos_i, eta));
}
