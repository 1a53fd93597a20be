/* Microfacet reflection. The material supplies any Fresnel term. */
#pragma once

#include "shading/microfacet.h"

KERNEL BsdfEval ggx_mirror_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(DISTRIBUTION_GGX, false, bsdf, wo, wi);
}

KERNEL BsdfSample ggx_mirror_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(DISTRIBUTION_GGX, false, bsdf, wo, u);
}

KERNEL BsdfEval beckmann_mirror_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(DISTRIBUTION_BECKMANN, false, bsdf, wo, wi);
}

KERNEL BsdfSample beckmann_mirror_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(DISTRIBUTION_BECKMANN, false, bsdf, wo, u);
}
