/* The diffuse base of a plastic. It gets the light that the coat does not reflect, on the way in
 * and on the way out (Kelemen and Szirmay-Kalos 2001). */
#pragma once

#include "shading/energy_table.h"

KERNEL BsdfEval plastic_base_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return diffuse_eval(wi, table_at(bsdf, TABLE_BASE_SCALE, wo.z) *
                                table_at(bsdf, TABLE_BASE_SCALE, wi.z));
}

KERNEL BsdfSample plastic_base_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    Vec3 wi = sample_cosine_hemisphere(u.direction);
    BsdfEval e = plastic_base_eval(bsdf, wo, wi);
    return make_bsdf_sample(wi, e.value * PI, e);
}
