/* Materials as a choice of lobe, and the colour that goes with it. */
#pragma once

#include "kernel/medium.h"

KERNEL const float *all_losses(const Scene *scene) { return (const float *)scene->losses; }

/* Where in all_losses the material's table for the nearest relative index starts. A plastic's has
 * no spread; its two sides hold the factor on the base, and the chance to take the coat. */
KERNEL int32_t loss_table(const Scene *scene, const Material *m, float eta) {
    const LossTable *tables = scene->losses + m->first_loss;
    float ratio = maxf(eta, 1 / eta);
    int32_t best = 0;
    NOT_UNROLLED
    for (int32_t i = 1; i < m->loss_count; i++)
        best = fabsf(tables[i].eta - ratio) < fabsf(tables[best].eta - ratio) ? i : best;
    return (m->first_loss + best) * (int32_t)(sizeof(LossTable) / sizeof(float));
}

KERNEL bool is_matt(const Material *m) {
    return m->kind == MATERIAL_DIFFUSE || m->kind == MATERIAL_PLASTIC;
}

/* Whether a camera path may gather photons on it. */
KERNEL bool holds_photons(const Material *m) {
    return is_matt(m) || m->alpha > 0 || m->foam != NONE;
}

/* What a lobe's colour depends on, apart from the directions. */
typedef struct {
    Spectrum color; /* the material's, over the chance of the lobe */
    int32_t material;
    float eta;  /* a coat's index; for a metal, 1 / the index around it */
    float odds; /* of a matt lobe: 1 over its chance */
} Paint;

/* The factor on a lobe's value; `cosine` and `multiple` are those of its LobeValue. */
KERNEL Spectrum tint(const Scene *scene, const Paint *paint, LobeKind lobe, int32_t bin,
                     float cosine, float multiple) {
    if (is_diffuse(lobe) || refracts(lobe))
        return paint->color;
    const Material *m = &scene->materials[paint->material];
    if (m->kind == MATERIAL_PLASTIC) /* what the coat loses goes to the base */
        return times(paint->color, fresnel(cosine, paint->eta));
    Spectrum once = paint->color, total;
    if (m->kind == MATERIAL_METAL) {
        Spectrum n = scene->spectra[m->ior].bin[bin], k = scene->spectra[m->extinction].bin[bin];
        EACH_HUE (h)
            once.at[h] = fresnel_conductor(cosine, n.at[h] * paint->eta, k.at[h] * paint->eta);
    }
    /* Light that scatters again is tinted again. */
    EACH_HUE (h)
        total.at[h] = once.at[h] * mix(1, once.at[h], multiple);
    return total;
}
