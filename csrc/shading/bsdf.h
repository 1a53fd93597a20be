/* Evaluating and sampling any BSDF. shading/bsdf_types.h describes the interface.
 *
 * On a CPU the kind is a constant in each loop, so the dispatch costs nothing. On a GPU it varies
 * by thread, and a kernel is compiled with only the BSDF_KINDS that its scene has. */
#pragma once

#include "shading/bsdfs/dielectric.h"
#include "shading/bsdfs/lambert.h"
#include "shading/bsdfs/mirror.h"
#include "shading/bsdfs/oren_nayar.h"
#include "shading/bsdfs/plastic_base.h"
#include "shading/bsdfs/rough_dielectric.h"
#include "shading/bsdfs/rough_mirror.h"

#ifdef __CUDACC__
#define COMPILED_KINDS                                                                             \
    (((BSDF_KINDS) & (KIND_BIT(BSDF_COUNT) - 1)) | KIND_BIT(BSDF_LAMBERT) |                        \
     WITH_SCATTERING * KIND_BIT(PHASE_FUNCTION))
#else
#define COMPILED_KINDS (KIND_BIT(SCATTER_KINDS) - 1)
#endif

/* A constant wherever all of the compiled kinds agree. A set and its complement share one test, so
 * that in a scene with no glossy BSDF the compiler knows that what is not specular is diffuse. */
KERNEL bool is_among(ScatterKind kind, uint32_t kinds) {
    bool has_lambert = kinds & KIND_BIT(BSDF_LAMBERT);
    uint32_t tested = (has_lambert ? ~kinds : kinds) & COMPILED_KINDS;
    return (tested >> kind & 1) != has_lambert;
}

KERNEL bool is_kind(ScatterKind kind, ScatterKind other) { return is_among(kind, KIND_BIT(other)); }
KERNEL bool is_in_medium(ScatterKind kind) { return is_kind(kind, PHASE_FUNCTION); }
KERNEL bool is_specular(ScatterKind kind) { return is_among(kind, BSDFS_WITH(LOBE_SPECULAR)); }
KERNEL bool is_transmissive(ScatterKind kind) {
    return is_among(kind, BSDFS_WITH(LOBE_TRANSMISSIVE));
}
KERNEL bool is_weighted(ScatterKind kind) { return is_among(kind, BSDFS_WITH(LOBE_WEIGHTED)); }
KERNEL bool is_diffuse_surface(ScatterKind kind) {
    return is_among(kind, BSDFS_WITH(LOBE_DIFFUSE));
}

/* To the estimator, a medium is diffuse too. */
KERNEL bool is_diffuse(ScatterKind kind) {
    return is_among(kind, BSDFS_WITH(LOBE_DIFFUSE) | KIND_BIT(PHASE_FUNCTION));
}

#define BSDF_CASE(kind, prefix, flags, kinds, method, ...)                                         \
    case kind:                                                                                     \
        if ((kinds) & COMPILED_KINDS & KIND_BIT(kind))                                             \
            return prefix##_##method(__VA_ARGS__);                                                 \
        break;

/* The value, and the pdfs in both directions. The BSDF must be among `kinds`, a constant that
 * leaves the other models' code out. */
KERNEL BsdfEval bsdf_eval_among(uint32_t kinds, Bsdf bsdf, Vec3 wo, Vec3 wi) {
    switch (bsdf.kind) {
        EACH_BSDF(BSDF_CASE, kinds, eval, bsdf, wo, wi)
    case PHASE_FUNCTION:
        break;
    }
    __builtin_unreachable();
}

KERNEL BsdfEval bsdf_eval(Bsdf bsdf, Vec3 wo, Vec3 wi) {
    return bsdf_eval_among(~0U, bsdf, wo, wi);
}

KERNEL BsdfSample bsdf_sample(Bsdf bsdf, Vec3 wo, BsdfRandom u) {
    switch (bsdf.kind) {
        EACH_BSDF(BSDF_CASE, ~0U, sample, bsdf, wo, u)
    case PHASE_FUNCTION:
        break;
    }
    __builtin_unreachable();
}
