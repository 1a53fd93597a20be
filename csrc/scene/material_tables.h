/* Colours, textures, media and materials. */
#pragma once

#include "base/kinds.h"
#include "math/vector.h"
#include "scene/bsdf_list.h"

#define NONE (-1) /* in place of an index */

/* The RGB spectrum of `rgb` times row `row` of the spectra; or `texture`, unless that is NONE. */
typedef struct {
    Vec3 rgb;
    int32_t row, texture;
} Color;

typedef struct {
    Vec2 repeat;
    int32_t first_texel, width, height; /* row 0 on top; a first_texel of NONE makes a checker */
    Vec3 gain, bias; /* applied to an image's texels, which several textures may share */
    Color even, odd; /* the checker's colours; neither is a texture */
} Texture;

/* PHASE(enumerator, prefix of its functions in shading/phases, ...) */
#define EACH_PHASE(PHASE, ...) PHASE(PHASE_HENYEY_GREENSTEIN, henyey_greenstein, __VA_ARGS__)

typedef enum { EACH_PHASE(ENUMERATOR, ) } PhaseKind;
enum { PHASE_COUNT = 0 EACH_PHASE(PLUS_ONE, ) };

typedef struct {
    PhaseKind kind;
    float anisotropy; /* g, the mean cosine of the scattering angle */
} Phase;

/* A homogeneous participating medium. */
typedef struct {
    Color absorption, scattering; /* sigma_a and sigma_s, in 1/m */
    Phase phase;
    float top; /* the height above which it is clear, in m */
} Medium;

/* How a material chooses and colours its lobes: see shading/material.h and wavefront/enqueue.h. */
#define EACH_MATERIAL(MATERIAL)                                                                    \
    MATERIAL(MATERIAL_DIFFUSE) /* any diffuse BSDF, times `color` */                               \
    MATERIAL(MATERIAL_MIRROR)  /* a reflector with the same `color` at every angle */              \
    MATERIAL(MATERIAL_METAL)   /* a conductor's Fresnel term, times `color` */                     \
    MATERIAL(MATERIAL_PLASTIC) /* a dielectric coat over a diffuse base of `color` */              \
    MATERIAL(MATERIAL_GLASS)   /* a dielectric boundary, filled with `medium` */                   \
    MATERIAL(MATERIAL_EMITTER) /* reflects nothing */

typedef enum { EACH_MATERIAL(ENUMERATOR) } MaterialKind;
enum { MATERIAL_COUNT = 0 EACH_MATERIAL(PLUS_ONE) };

#define VACUUM 0 /* the first material: a glass of index 1 that fills all other space */

typedef struct {
    MaterialKind kind;
    ScatterKind bsdf; /* of a plastic, that of its coat */
    Color color;
    float roughness;       /* the BSDF's, in [0, 1]; alpha for a microfacet model */
    int32_t ior, ior_high; /* spectra: n at each bin's two edges; one row if it does not disperse */
    /* A dielectric's n is ior_offset + ior_scale times those rows, so that materials can share
     * them: a constant index has ROW_ONE, and all laws of the form A + B / wavelength^2 have one
     * pair. */
    float ior_offset, ior_scale;
    int32_t extinction;                             /* spectrum: a conductor's k */
    int32_t first_energy_table, energy_table_count; /* one for each index that it may touch */
    int32_t normal_map;                             /* a texture, or NONE */
    int32_t is_photon_target; /* whether it makes caustics, so that light paths are aimed at it */
    int32_t foam;             /* the material that may cover it, or NONE */
    Medium medium;
} Material;

/* Its index a fraction `t` across a bin, at whose edges its rows have `low` and `high`. */
KERNEL float ior_between(const Material *m, float low, float high, float t) {
    return m->ior_offset + m->ior_scale * mix(low, high, t);
}

KERNEL bool have_same_ior(const Material *a, const Material *b) {
    return a->ior == b->ior && a->ior_high == b->ior_high && a->ior_offset == b->ior_offset &&
           a->ior_scale == b->ior_scale;
}

KERNEL bool absorbs(const Medium *m) { return max_component(m->absorption.rgb) > 0; }
KERNEL bool scatters(const Medium *m) { return max_component(m->scattering.rgb) > 0; }

/* Directional albedos of one BSDF, at nodes evenly spaced in sqrt(cos theta). Python integrates
 * them from the BSDF's own samples; shading/energy_table.h reads them. */
#define ENERGY_TABLE_NODES 48

typedef struct {
    float eta; /* the denser medium's index over the thinner's */

    /* For multiple scattering on microfacets. Side 0 is the thinner medium, and 1 the denser. */
    float normalization[2];            /* times a loss, that direction's density in cos^2 theta */
    float loss[2][ENERGY_TABLE_NODES]; /* 1 - the single-scattering albedo */
    float quantile[2 * ENERGY_TABLE_NODES]; /* of that density; negative on the denser side */

    /* For a plastic. */
    float base_scale[ENERGY_TABLE_NODES];       /* the base's factor for one direction */
    float coat_probability[ENERGY_TABLE_NODES]; /* of sampling the coat rather than the base */
} EnergyTable;
