/* The colour that a material gives to its grey BSDF lobes. wavefront/enqueue.h chooses the lobe. */
#pragma once

#include "shading/bsdf.h"
#include "shading/volume_stack.h"

KERNEL bool has_diffuse_lobe(const Material *m) {
    return m->kind == MATERIAL_DIFFUSE || m->kind == MATERIAL_PLASTIC;
}

/* Whether it has a lobe that is not specular, at which a camera path can merge. */
KERNEL bool stores_photons(const Material *m) {
    return has_diffuse_lobe(m) || m->roughness > 0 || m->foam != NONE;
}

/* The relative index of a plastic's coat, in a medium of index `outer_ior`. */
KERNEL float coat_eta(const Material *m, float outer_ior) {
    return maxf(m->ior_scale / outer_ior, 1);
}

/* What the colour of a vertex's lobe depends on, apart from the directions. */
typedef struct {
    Spectrum color; /* the material's, over the probability of having chosen this lobe */
    int32_t material;
    float outer_ior;           /* of the medium that the path is in */
    float inverse_probability; /* of having chosen this lobe, if it is diffuse */
} LobeColor;

/* Whether lobe_color depends on the directions. A dielectric's Fresnel term is in its BSDF. */
KERNEL bool has_fresnel_color(ScatterKind kind) {
    return !is_diffuse(kind) && !is_transmissive(kind);
}

/* The factor on a lobe's value. `cos_theta_h` and `multiple` are those of its BsdfEval. */
KERNEL Spectrum lobe_color(const Scene *scene, const LobeColor *lobe, ScatterKind kind, int32_t bin,
                           float cos_theta_h, float multiple) {
    if (!has_fresnel_color(kind))
        return lobe->color;

    const Material *m = &scene->materials[lobe->material];
    Spectrum single = lobe->color, total;
    switch (m->kind) {
    case MATERIAL_PLASTIC: /* no multiple scattering: what the coat loses goes to the base */
        return times(single, fresnel(cos_theta_h, coat_eta(m, lobe->outer_ior)));
    case MATERIAL_METAL: {
        Spectrum n = scene->spectra[m->ior].bin[bin], k = scene->spectra[m->extinction].bin[bin];
        float relative = 1 / lobe->outer_ior;
        EACH_WAVELENGTH (h)
            single.at[h] *= fresnel_conductor(cos_theta_h, n.at[h] * relative, k.at[h] * relative);
        break;
    }
    case MATERIAL_MIRROR:
    case MATERIAL_DIFFUSE:
    case MATERIAL_GLASS:
    case MATERIAL_EMITTER:
        break;
    }
    /* Multiple scattering is coloured twice. */
    EACH_WAVELENGTH (h)
        total.at[h] = single.at[h] * mix(1, single.at[h], multiple);
    return total;
}
