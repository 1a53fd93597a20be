/* Lambertian reflection: f = 1 / pi. */
#pragma once

#include "shading/bsdf_types.h"

KERNEL BsdfEval lambert_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    (void)bsdf, (void)wo;
    return diffuse_eval(wi, 1);
}

KERNEL BsdfSample lambert_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    Vec3 wi = sample_cosine_hemisphere(u.direction);
    BsdfEval e = lambert_eval(bsdf, wo, wi);
    return make_bsdf_sample(wi, e.value * PI, e);
}
