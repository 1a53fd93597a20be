/* A gather weighs each leaf's photons in SIMD, packs those that count, and then sums them. */
#pragma once

#include "integrators/photon_contribution.h"

/* The Worth of each photon of a leaf. */
typedef struct {
    LaneMask counts;
    int32_t photon[PHOTONS_PER_LEAF]; /* its leaf times PHOTONS_PER_LEAF, plus its place there */
    float weight[PHOTONS_PER_LEAF], first[PHOTONS_PER_LEAF], second[PHOTONS_PER_LEAF];
} LeafLanes;

#define MAX_CATCH (MAX_SELECTED_LEAVES * PHOTONS_PER_LEAF)

/* The same of the photons that count, over all the gather's leaves. */
typedef struct {
    int32_t count, photon[MAX_CATCH];
    float weight[MAX_CATCH], first[MAX_CATCH], second[MAX_CATCH];
    float running[MAX_CATCH];
    Spectrum light[MAX_CATCH]; /* the radiance that each brings to the camera */
} Contributions;

KERNEL void add_leaf(Contributions *found, const LeafLanes *lanes, int extras) {
    uint32_t mask = mask_of(&lanes->counts);
    compact_lanes(found->photon + found->count, lanes->photon, mask);
    compact_lanes(found->weight + found->count, lanes->weight, mask);
    if (extras > 0)
        compact_lanes(found->first + found->count, lanes->first, mask);
    if (extras > 1)
        compact_lanes(found->second + found->count, lanes->second, mask);
    found->count += __builtin_popcount(mask);
}

/* The leaf stands for `copies` leaves. */
KERNEL void weigh_lane(ScatterKind kind, const PhotonLookup *s, const PhotonLeaf *leaf,
                       int32_t first, float copies, LeafLanes *out, int32_t k) {
    PhotonContribution contribution = photon_contribution(kind, s, leaf, k);
    out->counts.at[k] = -contribution.counts;
    out->photon[k] = first + k, out->weight[k] = contribution.weight * copies;
    out->first[k] = contribution.first, out->second[k] = contribution.second;
}

KERNEL RadianceEstimate estimate_radiance(ScatterKind kind, const PhotonLookup *search,
                                          const LeafSelection *selections, float u) {
    int extras = has_fresnel_color(kind) ? 2 : is_in_medium(kind) ? 1 : 0;
    Contributions found;
    found.count = 0;
    for (int32_t p = 0; p < selections->count; p++) {
        LeafLanes lanes;
        const PhotonLeaf *leaf = &search->map->leaves[selections->leaf[p]];
        float copies = leaf_weight(search, selections, p);
        EACH_LANE (k, 0, PHOTONS_PER_LEAF)
            weigh_lane(kind, search, leaf, selections->leaf[p] * PHOTONS_PER_LEAF, copies, &lanes,
                       k);
        add_leaf(&found, &lanes, extras);
    }
    RadianceEstimate estimate = {0};
    for (int32_t n = 0; n < found.count; n++) {
        PhotonContribution contribution = {true, found.weight[n], extras > 0 ? found.first[n] : 0,
                                           extras > 1 ? found.second[n] : 0};
        found.light[n] = accumulate_photon(kind, search, found.photon[n], contribution, &estimate);
        found.running[n] = estimate.total;
    }
    float probability = visibility_test_probability(search->path, estimate.total),
          drawn = u / probability * estimate.total;
    if (!(estimate.total > 0 && u < probability))
        return estimate;
    int32_t n = 0;
    for (int32_t j = 0; j < found.count - 1; j++)
        n += (found.running[j] <= drawn) & (found.running[j] < estimate.total);
    estimate.test_photon = found.photon[n], estimate.light = found.light[n];
    return estimate;
}
