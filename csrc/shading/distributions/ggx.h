/* The GGX, or Trowbridge-Reitz, distribution of microfacet normals (Walter et al. 2007).
 * shading/microfacet.h describes the three functions. */
#pragma once

#include "math/warp.h"

KERNEL float ggx_density(Vec3 h, float alpha) {
    float alpha2 = square(alpha);
    return 1 / maxf(PI * alpha2 * square((h.x * h.x + h.y * h.y) / alpha2 + h.z * h.z), TINY);
}

KERNEL float ggx_projected_area(float cos2, float stretched_sin2) {
    return sqrtf(stretched_sin2 + cos2);
}

/* By spherical caps (Dupuy and Benyoub 2023). */
KERNEL Vec3 ggx_sample_visible(Vec3 wo, Vec2 u) { return add(sample_cone(u, 1 + wo.z), wo); }
