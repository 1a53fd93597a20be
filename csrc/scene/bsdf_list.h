/* The list of BSDF models. The enum, the dispatch in shading/bsdf.h, the wavefront's queues and the
 * Python constants are all generated from it. CONTRIBUTING.md shows how to add one. */
#pragma once

#include "base/kinds.h"
#include "base/platform.h"

typedef enum {
    LOBE_GLOSSY = 0,
    LOBE_DIFFUSE = 1,      /* cosine-sampled, and linear in the material's colour */
    LOBE_SPECULAR = 2,     /* a delta distribution: it can be sampled but not evaluated */
    LOBE_TRANSMISSIVE = 4, /* refracts as well as reflects */
    LOBE_TABULATED = 8,    /* reads one of its material's energy tables */
    LOBE_WEIGHTED = 16,    /* sample weights have mean 1, and reach BsdfSample.max_weight */
} LobeFlag;

/* BSDF(enumerator, prefix of its functions in shading/bsdfs, flags, ...) */
/* clang-format off */
#define EACH_BSDF(BSDF, ...)                                                                       \
    BSDF(BSDF_LAMBERT, lambert, LOBE_DIFFUSE, __VA_ARGS__)                                         \
    BSDF(BSDF_OREN_NAYAR, oren_nayar, LOBE_DIFFUSE | LOBE_WEIGHTED, __VA_ARGS__)                   \
    BSDF(BSDF_PLASTIC_BASE, plastic_base, LOBE_DIFFUSE | LOBE_TABULATED, __VA_ARGS__)              \
    BSDF(BSDF_MIRROR, mirror, LOBE_SPECULAR, __VA_ARGS__)                                          \
    BSDF(BSDF_ROUGH_MIRROR, ggx_mirror, LOBE_GLOSSY | LOBE_TABULATED, __VA_ARGS__)                 \
    BSDF(BSDF_DIELECTRIC, dielectric, LOBE_SPECULAR | LOBE_TRANSMISSIVE, __VA_ARGS__)              \
    BSDF(BSDF_ROUGH_DIELECTRIC, ggx_dielectric,                                                    \
         LOBE_GLOSSY | LOBE_TRANSMISSIVE | LOBE_TABULATED, __VA_ARGS__)                            \
    BSDF(BSDF_BECKMANN_MIRROR, beckmann_mirror, LOBE_GLOSSY | LOBE_TABULATED, __VA_ARGS__)         \
    BSDF(BSDF_BECKMANN_DIELECTRIC, beckmann_dielectric,                                            \
         LOBE_GLOSSY | LOBE_TRANSMISSIVE | LOBE_TABULATED, __VA_ARGS__)
/* clang-format on */

/* What scatters a path at a vertex: a BSDF on a surface, or the phase function in a medium. */
typedef enum { EACH_BSDF(ENUMERATOR, ) PHASE_FUNCTION } ScatterKind;
enum { BSDF_COUNT = PHASE_FUNCTION, SCATTER_KINDS };

/* Sets of kinds are bit masks. */
#define KIND_BIT(kind) (1U << (kind))
#define BIT_IF_FLAGGED(kind, prefix, flags, flag) | ((flags) & (flag) ? KIND_BIT(kind) : 0)
#define BSDFS_WITH(flag) (0 EACH_BSDF(BIT_IF_FLAGGED, flag))
