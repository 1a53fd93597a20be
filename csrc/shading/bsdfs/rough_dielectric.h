/* Microfacet reflection and refraction (Walter et al. 2007). */
#pragma once

#include "shading/microfacet.h"

KERNEL BsdfEval ggx_dielectric_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(DISTRIBUTION_GGX, true, bsdf, wo, wi);
}

KERNEL BsdfSample ggx_dielectric_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(DISTRIBUTION_GGX, true, bsdf, wo, u);
}

KERNEL BsdfEval beckmann_dielectric_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(DISTRIBUTION_BECKMANN, true, bsdf, wo, wi);
}

KERNEL BsdfSample beckmann_dielectric_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(DISTRIBUTION_BECKMANN, true, bsdf, wo, u);
}
