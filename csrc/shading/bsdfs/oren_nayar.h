/* Rough diffuse reflection: the energy-preserving Oren-Nayar model (EON) of Portsmouth, Kutz and
 * Hill (2024), at an albedo of 1.
 *
 * It is Fujii's form of the Oren-Nayar lobe, f = A (1 + r s / t) / pi, plus a reciprocal lobe that
 * returns what that loses. So it reflects everything, at every angle and roughness r. */
#pragma once

#include "shading/bsdf_types.h"

/* The first lobe loses A r times these: at normal incidence, and on average. */
#define EON_NORMAL_LOSS (0.5f - 2 / (3 * PI))
#define EON_MEAN_LOSS (EON_NORMAL_LOSS - (2.f / 3 - 28 / (15 * PI)))

KERNEL float eon_normalization(float roughness) { return 1 / (1 + EON_NORMAL_LOSS * roughness); }

/* The same loss for one direction. The paper's tan(1 - sin^3) is written so as to stay finite. */
KERNEL float eon_loss(Vec3 w) {
    float cosine = minf(fabsf(w.z), 1), sine = safe_sqrt(1 - cosine * cosine);
    float theta = 2 * PI * atan2_turns(cosine, sine);
    float g = sine * (theta - sine * cosine +
                      (2.f / 3) * (cosine * (1 + sine + sine * sine) / (1 + sine) - 1));
    return maxf(EON_NORMAL_LOSS - g * (1 / PI), 0);
}

KERNEL BsdfEval oren_nayar_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    float s = wo.x * wi.x + wo.y * wi.y, t = selectf(s > 0, maxf(wo.z, wi.z), 1);
    float multiple = eon_loss(wo) * eon_loss(wi) * (1 / EON_MEAN_LOSS);
    float r = bsdf.roughness;
    return diffuse_eval(wi, eon_normalization(r) * maxf(1 + r * (s / t + multiple), 0));
}

KERNEL BsdfSample oren_nayar_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    Vec3 wi = sample_cosine_hemisphere(u.direction);
    BsdfEval e = oren_nayar_eval(bsdf, wo, wi);
    BsdfSample s = make_bsdf_sample(wi, e.value * PI, e);
    float tan_theta = sqrtf(wo.x * wo.x + wo.y * wo.y) / wo.z; /* bounds s / t */
    float multiple = eon_loss(wo) * (EON_NORMAL_LOSS / EON_MEAN_LOSS);
    s.max_weight =
        eon_normalization(bsdf.roughness) * (1 + bsdf.roughness * (tan_theta + multiple));
    return s;
}
