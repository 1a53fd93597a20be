/* Reflection and refraction at a smooth interface, for unpolarised light. `eta` is the index
 * beyond the interface over the index before it. */
#pragma once

#include "math/vector.h"

/* The cosine of the refracted ray; 0 under total internal reflection. */
KERNEL float refracted_cosine(float cosine, float eta) {
    return safe_sqrt((eta - 1) * (eta + 1) + cosine * cosine) / eta;
}

/* The share reflected by a dielectric, for cosine in [0, 1]. */
KERNEL float fresnel(float cosine, float eta) {
    float beyond = refracted_cosine(cosine, eta);
    float s = (cosine - eta * beyond) / maxf(cosine + eta * beyond, TINY);
    float p = (eta * cosine - beyond) / maxf(eta * cosine + beyond, TINY);
    return selectf(eta == 1, 0, selectf(beyond > 0, 0.5f * (s * s + p * p), 1));
}

/* The share reflected by a conductor of relative index n + ik (Born and Wolf, section 14.2). */
KERNEL float fresnel_conductor(float cosine, float n, float k) {
    float cos2 = cosine * cosine, sin2 = 1 - cos2;
    float real = n * n - k * k - sin2, modulus = sqrtf(real * real + 4 * n * n * k * k);
    float twice = 2 * cosine * safe_sqrt(0.5f * (modulus + real));
    float s = (modulus + cos2 - twice) / maxf(modulus + cos2 + twice, TINY);
    float even = cos2 * modulus + sin2 * sin2;
    return 0.5f * s * (1 + (even - twice * sin2) / maxf(even + twice * sin2, TINY));
}

/* Both take `toward`, which points away from the surface on the side of the unit normal n. */
KERNEL Vec3 reflect(Vec3 wo, Vec3 n) { return negate(mirror(wo, n)); }

KERNEL Vec3 refract(Vec3 wo, Vec3 n, float eta) {
    float cosine = dot(wo, n);
    return advance(scale(wo, -1 / eta), n, cosine / eta - refracted_cosine(cosine, eta));
}
