/* A gather weighs each leaf's photons in SIMD, packs those that count, and then sums them. */
#pragma once

#include "stages/device.h"

/* The Worth of each photon of a leaf. */
typedef struct {
    Flags counts;
    int32_t photon[LEAF]; /* its leaf times LEAF, plus its place there */
    float weight[LEAF], first[LEAF], second[LEAF];
} LeafLanes;

#define MAX_CATCH (MAX_PICKS * LEAF)

/* The same of the photons that count, over all the gather's leaves. */
typedef struct {
    int32_t count, photon[MAX_CATCH];
    float weight[MAX_CATCH], first[MAX_CATCH], second[MAX_CATCH];
    float running[MAX_CATCH];
    Spectrum light[MAX_CATCH]; /* the radiance that each brings to the camera */
} Catch;

KERNEL void add_leaf(Catch *caught, const LeafLanes *lanes, int extras) {
    uint32_t mask = mask_of(&lanes->counts);
    pack_lanes(caught->photon + caught->count, lanes->photon, mask);
    pack_lanes(caught->weight + caught->count, lanes->weight, mask);
    if (extras > 0)
        pack_lanes(caught->first + caught->count, lanes->first, mask);
    if (extras > 1)
        pack_lanes(caught->second + caught->count, lanes->second, mask);
    caught->count += __builtin_popcount(mask);
}

/* The leaf stands for `copies` leaves. */
KERNEL void weigh_lane(LobeKind kind, const Search *s, const Leaf *leaf, int32_t first,
                       float copies, LeafLanes *out, int32_t k) {
    Worth worth = worth_of(kind, s, leaf, k);
    out->counts.at[k] = -worth.counts;
    out->photon[k] = first + k, out->weight[k] = worth.weight * copies;
    out->first[k] = worth.first, out->second[k] = worth.second;
}

KERNEL Haul haul_in(LobeKind kind, const Search *search, const Picks *picks, float u) {
    int extras = kind == LOBE_GLOSSY ? 2 : kind == LOBE_MEDIUM ? 1 : 0;
    Catch caught;
    caught.count = 0;
    for (int32_t p = 0; p < picks->count; p++) {
        LeafLanes lanes;
        const Leaf *leaf = &search->map->leaves[picks->leaf[p]];
        float copies = copies_of(search, picks, p);
        EACH_LANE (k, 0, LEAF)
            weigh_lane(kind, search, leaf, picks->leaf[p] * LEAF, copies, &lanes, k);
        add_leaf(&caught, &lanes, extras);
    }
    Haul haul = {0};
    for (int32_t n = 0; n < caught.count; n++) {
        Worth worth = {true, caught.weight[n], extras > 0 ? caught.first[n] : 0,
                       extras > 1 ? caught.second[n] : 0};
        caught.light[n] = count_photon(kind, search, caught.photon[n], worth, &haul);
        caught.running[n] = haul.total;
    }
    float chance = checking_chance(search->path, haul.total), drawn = u / chance * haul.total;
    if (!(haul.total > 0 && u < chance))
        return haul;
    int32_t n = 0;
    for (int32_t j = 0; j < caught.count - 1; j++)
        n += (caught.running[j] <= drawn) & (caught.running[j] < haul.total);
    haul.witness = caught.photon[n], haul.light = caught.light[n];
    return haul;
}
