/* The contribution of one photon to a radiance estimate: at a vertex on a surface, or along a ray
 * in a medium. photon_map/photon.h describes the kernel and the MIS weights. */
#pragma once

#include "wavefront/wavefront.h"

/* The camera vertex of a merge on a surface. */
typedef struct {
    Bsdf bsdf;
    Interaction at;
    float u_unfold; /* for eval_scattering */
} MergeVertex;

/* The camera ray of a beam radiance estimate. Distances are in m. */
typedef struct {
    float start; /* of the lookup's region, along the MediumSegment */
    Phase phase;
    float min_one_minus_cos; /* of the scattering angle, for a photon that is not direct */

    /* The MIS weights take the path's own merge radius, which the region's may exceed:
     * max(mis_radius + mis_growth * t, mis_min_radius). */
    float mis_radius, mis_growth, mis_min_radius;

    Spectrum weight;     /* the throughput times sigma_s, over the probability of this lookup */
    Spectrum extinction; /* sigma_t, in 1/m */
} MergeBeam;

typedef struct {
    const Scene *scene;
    const PhotonMap *map;
    const Path *path;
    int32_t max_depth; /* of a photon */
    bool is_dispersed; /* the path's */
    float arrival_pdf; /* see bsdf_area_pdf in integrators/vertex_connection.h */

    /* Set only on a surface. */
    MergeKernel kernel;
    MergeVertex vertex;

    /* Set only in a medium. */
    LookupRegion region;
    MergeBeam beam;
} PhotonLookup;

/* The grey part of a photon's contribution, and what photon_color needs for the rest. */
typedef struct {
    bool contributes;            /* whether it contributes at all */
    float weight;                /* the kernel, times the BSDF or phase function, times MIS */
    float cos_theta_h, multiple; /* on a surface: as in BsdfEval */
    float t;                     /* in a medium: its distance along the MediumSegment */
} PhotonContribution;

KERNEL float spectral_merge_weight(const PhotonLookup *lookup, const PhotonLeaf *leaf, int32_t k) {
    return maxf(leaf->hero_weight[k], selectf(lookup->is_dispersed, 0, 1));
}

/* The MIS weight of merging with photon k on a surface, against path tracing. */
KERNEL float surface_merge_weight(const PhotonLeaf *leaf, int32_t k, float radius,
                                  float projected_pdf) {
    float eta = selectf(is_direct_photon(leaf, k), direct_merge_eta(radius),
                        merge_eta(radius, projected_pdf));
    return power_heuristic(eta, leaf->other_pdfs[k], 0);
}

KERNEL PhotonContribution surface_contribution(ScatterKind kind, const PhotonLookup *lookup,
                                               const PhotonLeaf *leaf, int32_t k) {
    Vec3 position = leaf_vec3(leaf->position, k), normal = leaf_vec3(leaf->normal, k);
    Vec3 wi = leaf_vec3(leaf->wi, k);
    Bsdf bsdf = lookup->vertex.bsdf;
    bsdf.kind = kind; /* now a constant */
    ScatteringEval f = eval_scattering(bsdf, lookup->vertex.at, wi, lookup->vertex.u_unfold);
    float pdf = is_diffuse(kind) ? 1 / PI : f.bsdf.pdf; /* wherever the value is not 0 */
    float weight = kernel_weight(lookup->kernel, position, normal) * f.bsdf.value * f.cosine /
                   maxf(dot(wi, normal), MIN_PHOTON_COSINE) *
                   surface_merge_weight(leaf, k, lookup->kernel.radius, pdf) *
                   spectral_merge_weight(lookup, leaf, k);
    bool contributes = is_in_kernel(lookup->kernel, position, normal) &
                       (leaf->depth[k] <= lookup->max_depth) & (weight > 0);
    PhotonContribution c = {contributes, weight, f.bsdf.cos_theta_h, f.bsdf.multiple, 0};
    return c;
}

/* Where a ray passes nearest to a photon. */
typedef struct {
    float t;
    float distance2, radius2; /* squared: from the ray to the photon, and the kernel's radius */
} ClosestApproach;

KERNEL ClosestApproach closest_approach(const LookupRegion *cone, Vec3 position, float min_radius) {
    Vec3 offset = sub(position, cone->origin);
    float t = dot(offset, cone->direction);
    ClosestApproach p = {t, length2(advance(offset, cone->direction, -t)),
                         square(maxf(cone->radius + cone->growth * t, min_radius))};
    return p;
}

KERNEL bool is_in_beam(const LookupRegion *cone, ClosestApproach p) {
    return (p.distance2 < p.radius2) & (p.t >= 0) & (p.t < cone->length);
}

/* The kernel is Epanechnikov's, on a disk across the ray. */
KERNEL PhotonContribution volume_contribution(const PhotonLookup *lookup, const PhotonLeaf *leaf,
                                              int32_t k) {
    const LookupRegion *cone = &lookup->region;
    const MergeBeam *beam = &lookup->beam;
    ClosestApproach p = closest_approach(cone, leaf_vec3(leaf->position, k), leaf->min_radius);
    float one_minus_cos = one_minus_cos_between(leaf_vec3(leaf->wi, k), cone->direction);
    float phase = phase_eval(beam->phase, one_minus_cos);
    float mis_radius = maxf(beam->mis_radius + beam->mis_growth * p.t, beam->mis_min_radius);
    bool is_direct = is_direct_photon(leaf, k);
    float eta =
        selectf(is_direct, direct_merge_eta(mis_radius), volume_merge_eta(mis_radius, phase));
    float inverse_radius2 = 1 / p.radius2;
    float kernel = (1 - p.distance2 * inverse_radius2) * (2 / PI) * inverse_radius2;
    float weight = kernel * phase * power_heuristic(eta, leaf->other_pdfs[k], 0) *
                   spectral_merge_weight(lookup, leaf, k);
    bool is_wide = one_minus_cos >= maxf(beam->min_one_minus_cos, leaf->min_one_minus_cos[k]);
    bool contributes = is_in_beam(cone, p) & (leaf->depth[k] <= lookup->max_depth) &
                       (is_direct | is_wide) & (weight > 0);
    PhotonContribution c = {contributes, weight, 0, 0, beam->start + p.t};
    return c;
}

KERNEL PhotonContribution photon_contribution(ScatterKind kind, const PhotonLookup *lookup,
                                              const PhotonLeaf *leaf, int32_t k) {
    return is_in_medium(kind) ? volume_contribution(lookup, leaf, k)
                              : surface_contribution(kind, lookup, leaf, k);
}

/* The weight of selected leaf number n, times the MIS weight against vertex connection. */
KERNEL float leaf_weight(const PhotonLookup *lookup, const LeafSelection *selection, int32_t n) {
    const PhotonLeaf *leaf = &lookup->map->leaves[selection->leaf[n]];
    float pdf = lookup->arrival_pdf;
    return selection->weight[n] * (pdf < FAR ? power_heuristic(pdf, leaf->area_pdf, 0) : 1);
}

/* The spectral part of a photon's contribution, including the camera path's throughput. */
KERNEL Spectrum photon_color(ScatterKind kind, const PhotonLookup *lookup, int32_t photon,
                             PhotonContribution c) {
    const Path *path = lookup->path;
    if (is_in_medium(kind))
        return product(lookup->beam.weight, transmittance(lookup->beam.extinction, c.t));
    Spectrum color = has_fresnel_color(kind) ? lobe_color(lookup->scene, &path->lobe, kind,
                                                          path->bin, c.cos_theta_h, c.multiple)
                                             : path->lobe.color;
    if (is_diffuse(kind) && path->camera.has_gathered) {
        /* A later merge is wide and may span other colours, so it takes the photon's albedo. */
        const PhotonLeaf *leaf = leaf_of(lookup->map, photon);
        int32_t k = slot_in_leaf(photon);
        Spectrum albedo = leaf->albedo[k];
        color = leaf->has_albedo[k] ? times(albedo, path->lobe.inverse_probability) : color;
    }
    return product(path->throughput, color);
}

/* The sum over a lookup's photons. One of them, sampled by its contribution, is the visibility test
 * photon: a ray to it decides whether all are occluded, and they all take its layer and, in the
 * spectral channels, its spectrum. */
typedef struct {
    /* The sum. Photons differ in their wavelengths, so it is in XYZ: the means of these three. */
    Spectrum x, y, z;
    float total; /* of the photons' mean radiances */

    /* The test photon: its index in the map, and its own radiance. */
    int32_t test_photon;
    Spectrum test_radiance;
} RadianceEstimate;

/* Adds a photon to the sum, and returns the radiance that it brings to the camera. */
KERNEL Spectrum accumulate_photon(ScatterKind kind, const PhotonLookup *lookup, int32_t photon,
                                  PhotonContribution c, RadianceEstimate *sum) {
    const PhotonLeaf *leaf = leaf_of(lookup->map, photon);
    const SpectrumRow *rows = lookup->scene->spectra;
    int32_t k = slot_in_leaf(photon), bin = leaf->bin[k];
    Spectrum radiance =
        product(photon_color(kind, lookup, photon, c), times(leaf->power[k], c.weight));
    sum->x = plus(sum->x, product(radiance, rows[ROW_X].bin[bin]));
    sum->y = plus(sum->y, product(radiance, rows[ROW_Y].bin[bin]));
    sum->z = plus(sum->z, product(radiance, rows[ROW_Z].bin[bin]));
    sum->total += mean(radiance);
    return radiance;
}

/* A merge or connection that brings less than this fraction of the path's radiance so far adds
 * little noise if it is dropped, so it must survive roulette before its rays are cast. */
#define VISIBILITY_ROULETTE_FRACTION 0.125f

KERNEL float visibility_test_probability(const Path *path, float radiance) {
    return minf(radiance / maxf(VISIBILITY_ROULETTE_FRACTION * radiance_so_far(path), TINY), 1);
}

/* Sums the selected leaves for a vertex of `kind`. Each back end implements it. The test photon is
 * needed only if u is below the visibility_test_probability. */
KERNEL RadianceEstimate estimate_radiance(ScatterKind kind, const PhotonLookup *lookup,
                                          const LeafSelection *selection, float u);
