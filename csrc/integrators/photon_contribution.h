/* What one photon of the map is worth to a gather, on a surface or along a ray in a volume. */
#pragma once

#include "wavefront/wavefront.h"

typedef struct {
    const Scene *scene;
    const PhotonMap *map;
    const Path *path;
    float max_depth; /* of a photon */
    bool is_dispersed;
    float arrival_pdf; /* see links.h */

    /* At a vertex. */
    MergeKernel gather;
    Bsdf bsdf;
    Interaction at;
    float fold; /* a random number */

    /* Along a stretch. */
    LookupRegion reach;
    float start; /* of the reach, along the stretch */
    Phase phase;
    float min_one_minus_cos;
    float radius, growth, least_radius; /* the camera path's own, which the weights are set by */
    Spectrum color, extinction;
} PhotonLookup;

/* The last two are for its colour: as in BsdfEval; or first, its place along the stretch. */
typedef struct {
    bool counts;
    float weight, first, second;
} PhotonContribution;

KERNEL PhotonContribution surface_contribution(ScatterKind kind, const PhotonLookup *s,
                                               const PhotonLeaf *leaf, int32_t k) {
    Vec3 position = column(leaf->position, k), normal = column(leaf->normal, k),
         toward = column(leaf->wi, k);
    Bsdf bsdf = s->bsdf;
    bsdf.kind = kind; /* now a constant */
    ScatteringEval r = eval_scattering(bsdf, s->at, toward, s->fold);
    float pdf = is_diffuse(kind) ? 1 / PI : r.bsdf.pdf; /* wherever the value is not 0 */
    float weight = kernel_weight(s->gather, position, normal) * r.bsdf.value * r.cosine /
                   maxf(dot(toward, normal), 1e-6f) *
                   power_heuristic(selectf(leaf->depth[k] > 1, merge_eta(s->gather.radius, pdf),
                                           direct_merge_eta(s->gather.radius)),
                                   leaf->other_pdfs[k], 0) *
                   maxf(leaf->hero_weight[k], selectf(s->is_dispersed, 0, 1));
    bool counts =
        is_in_kernel(s->gather, position, normal) & (leaf->depth[k] <= s->max_depth) & (weight > 0);
    PhotonContribution contribution = {counts, weight, r.bsdf.cos_theta_h, r.bsdf.multiple};
    return contribution;
}

/* Where a ray passes a photon; and the squares of how far off that is, and of how far it reaches.
 */
typedef struct {
    float t, miss2, radius2;
} ClosestApproach;

KERNEL ClosestApproach closest_approach(const LookupRegion *ray, Vec3 position,
                                        float least_radius) {
    Vec3 offset = sub(position, ray->origin);
    float t = dot(offset, ray->direction);
    ClosestApproach p = {t, length2(advance(offset, ray->direction, -t)),
                         square(maxf(ray->radius + ray->growth * t, least_radius))};
    return p;
}

KERNEL bool is_in_beam(const LookupRegion *ray, ClosestApproach p) {
    return (p.miss2 < p.radius2) & (p.t >= 0) & (p.t < ray->length);
}

KERNEL PhotonContribution volume_contribution(const PhotonLookup *s, const PhotonLeaf *leaf,
                                              int32_t k) {
    ClosestApproach p = closest_approach(&s->reach, column(leaf->position, k), leaf->radius);
    float one_minus_cos = one_minus_cos_between(column(leaf->wi, k), s->reach.direction),
          turn = phase_eval(s->phase, one_minus_cos);
    float narrow = maxf(s->radius + s->growth * p.t, s->least_radius);
    bool is_direct = leaf->depth[k] == 1;
    float rate = 1 / p.radius2;
    float weight = (1 - p.miss2 * rate) * (2 / PI) * rate * turn *
                   power_heuristic(
                       selectf(is_direct, direct_merge_eta(narrow), volume_merge_eta(narrow, turn)),
                       leaf->other_pdfs[k], 0) *
                   maxf(leaf->hero_weight[k], selectf(s->is_dispersed, 0, 1));
    bool counts =
        is_in_beam(&s->reach, p) & (leaf->depth[k] <= s->max_depth) &
        (is_direct | (one_minus_cos >= maxf(s->min_one_minus_cos, leaf->min_one_minus_cos[k]))) &
        (weight > 0);
    PhotonContribution contribution = {counts, weight, s->start + p.t, 0};
    return contribution;
}

KERNEL PhotonContribution photon_contribution(ScatterKind kind, const PhotonLookup *s,
                                              const PhotonLeaf *leaf, int32_t k) {
    return is_in_medium(kind) ? volume_contribution(s, leaf, k)
                              : surface_contribution(kind, s, leaf, k);
}

/* How many leaves pick number n stands for, less the share that links take. */
KERNEL float leaf_weight(const PhotonLookup *s, const LeafSelection *selections, int32_t n) {
    const PhotonLeaf *leaf = &s->map->leaves[selections->leaf[n]];
    return selections->weight[n] *
           (s->arrival_pdf < FAR ? power_heuristic(s->arrival_pdf, leaf->area_pdf, 0) : 1);
}

/* What a photon's power is multiplied by on its way to the camera, apart from its weight. */
KERNEL Spectrum photon_color(ScatterKind kind, const PhotonLookup *s, int32_t photon,
                             PhotonContribution contribution) {
    const Path *path = s->path;
    if (is_in_medium(kind))
        return product(s->color, transmittance(s->extinction, contribution.first));
    Spectrum color = has_fresnel_color(kind) ? lobe_color(s->scene, &path->lobe, kind, path->bin,
                                                          contribution.first, contribution.second)
                                             : path->lobe.color;
    if (is_diffuse(kind) && path->camera.has_gathered) {
        /* A wide gather spans other colours than the path's own. */
        const PhotonLeaf *leaf = leaf_of(s->map, photon);
        Spectrum albedo = leaf->albedo[slot_in_leaf(photon)];
        color = leaf->has_albedo[slot_in_leaf(photon)]
                    ? times(albedo, path->lobe.inverse_probability)
                    : color;
    }
    return product(path->throughput, color);
}

/* All that a gather catches. One photon, drawn by its part in the total, stands witness for them
 * all: a ray to it tells whether they are behind a wall, and it gives them their layer and their
 * spectrum. */
typedef struct {
    Spectrum x, y, z;
    Spectrum light; /* the witness's */
    float total;
    int32_t test_photon; /* its leaf times PHOTONS_PER_LEAF, plus its place there */
} RadianceEstimate;

/* Returns the radiance that the photon brings to the camera. */
KERNEL Spectrum accumulate_photon(ScatterKind kind, const PhotonLookup *s, int32_t photon,
                                  PhotonContribution contribution, RadianceEstimate *estimate) {
    const PhotonLeaf *leaf = leaf_of(s->map, photon);
    const SpectrumRow *rows = s->scene->spectra;
    int32_t k = slot_in_leaf(photon), bin = leaf->bin[k];
    Spectrum light = product(photon_color(kind, s, photon, contribution),
                             times(leaf->power[k], contribution.weight));
    estimate->x = plus(estimate->x, product(light, rows[ROW_X].bin[bin]));
    estimate->y = plus(estimate->y, product(light, rows[ROW_Y].bin[bin]));
    estimate->z = plus(estimate->z, product(light, rows[ROW_Z].bin[bin]));
    estimate->total += mean(light);
    return light;
}

/* Roulette: light that is faint beside what the path already has is seldom worth its rays. */
KERNEL float visibility_test_probability(const Path *path, float light) {
    return minf(light / maxf(0.125f * radiance_so_far(path), TINY), 1);
}

/* Sums the picked leaves for a vertex of `kind`. The witness is needed only if u is below the
 * visibility_test_probability. */
KERNEL RadianceEstimate estimate_radiance(ScatterKind kind, const PhotonLookup *search,
                                          const LeafSelection *selections, float u);
