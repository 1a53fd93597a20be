/* Specular reflection. The material supplies any Fresnel term. */
#pragma once

#include "shading/bsdf_types.h"
#include "shading/fresnel.h"

KERNEL BsdfEval mirror_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    (void)bsdf, (void)wo, (void)wi;
    return zero_eval();
}

KERNEL BsdfSample mirror_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    (void)bsdf, (void)u;
    Vec3 n = vec3(0, 0, 1);
    BsdfEval e = {1, 1, 1, clampf(dot(wo, n), 0, 1), 0};
    return make_bsdf_sample(reflect(wo, n), 1, e);
}
