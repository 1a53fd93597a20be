/* GGX reflection and refraction (Walter et al. 2007). */
#pragma once

#include "shading/microfacet.h"

KERNEL BsdfEval rough_dielectric_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(true, bsdf, wo, wi);
}

KERNEL BsdfSample rough_dielectric_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(true, bsdf, wo, u);
}
