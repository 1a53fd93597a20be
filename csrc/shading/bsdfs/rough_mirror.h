/* GGX reflection. The material supplies any Fresnel term. */
#pragma once

#include "shading/microfacet.h"

KERNEL BsdfEval rough_mirror_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return microfacet_eval(false, bsdf, wo, wi);
}

KERNEL BsdfSample rough_mirror_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    return microfacet_sample(false, bsdf, wo, u);
}
