/* Materials as a choice of lobe, and the colour that goes with it. */
#pragma once

#include "shading/bsdf.h"
#include "shading/volume_stack.h"

KERNEL const float *all_energy_tables(const Scene *scene) {
    return (const float *)scene->energy_tables;
}

/* Where in all_energy_tables the material's table for the nearest relative index starts. A
 * plastic's has no spread; its two sides hold the factor on the base, and the chance to take the
 * coat. */
KERNEL int32_t find_energy_table(const Scene *scene, const Material *m, float eta) {
    const EnergyTable *tables = scene->energy_tables + m->first_energy_table;
    float ratio = maxf(eta, 1 / eta);
    int32_t best = 0;
    NOT_UNROLLED
    for (int32_t i = 1; i < m->energy_table_count; i++)
        best = fabsf(tables[i].eta - ratio) < fabsf(tables[best].eta - ratio) ? i : best;
    return (m->first_energy_table + best) * (int32_t)(sizeof(EnergyTable) / sizeof(float));
}

KERNEL bool has_diffuse_lobe(const Material *m) {
    return m->kind == MATERIAL_DIFFUSE || m->kind == MATERIAL_PLASTIC;
}

/* Whether a camera path may gather photons on it. */
KERNEL bool stores_photons(const Material *m) {
    return has_diffuse_lobe(m) || m->alpha > 0 || m->foam != NONE;
}

/* What a lobe's colour depends on, apart from the directions. */
typedef struct {
    Spectrum color; /* the material's, over the chance of the lobe */
    int32_t material;
    float eta;  /* a coat's index; for a metal, 1 / the index around it */
    float odds; /* of a matt lobe: 1 over its chance */
} LobeColor;

/* The factor on a lobe's value; `cosine` and `multiple` are those of its BsdfEval. */
KERNEL Spectrum lobe_color(const Scene *scene, const LobeColor *paint, ScatterKind bsdf,
                           int32_t bin, float cosine, float multiple) {
    if (is_diffuse(bsdf) || is_transmissive(bsdf))
        return paint->color;
    const Material *m = &scene->materials[paint->material];
    if (m->kind == MATERIAL_PLASTIC) /* what the coat loses goes to the base */
        return times(paint->color, fresnel(cosine, paint->eta));
    Spectrum once = paint->color, total;
    if (m->kind == MATERIAL_METAL) {
        Spectrum n = scene->spectra[m->ior].bin[bin], k = scene->spectra[m->extinction].bin[bin];
        EACH_WAVELENGTH(h)
        once.at[h] = fresnel_conductor(cosine, n.at[h] * paint->eta, k.at[h] * paint->eta);
    }
    /* Light that scatters again is tinted again. */
    EACH_WAVELENGTH(h)
    total.at[h] = once.at[h] * mix(1, once.at[h], multiple);
    return total;
}
