/* A thread's gather. It sifts its leaves by position first, so that the threads of a warp then
 * weigh photons together; and draws the witness as it goes, so that it keeps no list. */
#pragma once

#include "integrators/photon_contribution.h"

/* After a diffuse bounce a gather is wide, and its photons much alike. Past this many, it weighs
 * one in two or four, or the rest of the warp would wait for it. */
#define LATER_PHOTONS 8

/* A bit for each photon that may count. */
KERNEL uint32_t sift(ScatterKind kind, const PhotonLookup *s, const PhotonLeaf *leaf) {
    uint32_t near = 0;
    IN_PARALLEL
    for (int first = 0; first < PHOTONS_PER_LEAF; first += 4) {
        auto row = [&](int axis) { return __ldg((const float4 *)&leaf->position[axis][first]); };
        float4 x = row(0), y = row(1), z = row(2);
        Vec3 places[4] = {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, {x.w, y.w, z.w}};
        IN_PARALLEL
        for (int k = 0; k < 4; k++) {
            bool is_near =
                is_in_medium(kind)
                    ? is_in_beam(&s->reach, closest_approach(&s->reach, places[k], leaf->radius))
                    : length2(sub(places[k], s->gather.position)) < square(s->gather.radius);
            near |= (uint32_t)is_near << (first + k);
        }
    }
    return near;
}

KERNEL RadianceEstimate estimate_radiance(ScatterKind kind, const PhotonLookup *search,
                                          const LeafSelection *selections, float u) {
    uint16_t near[MAX_SELECTED_LEAVES];
    int32_t found = 0, left = 0, at = -1, leaf = 0;
    NOT_UNROLLED
    for (int32_t n = 0; n < selections->count; n++)
        found += __popc(near[n] = sift(kind, search, &search->map->leaves[selections->leaf[n]]));
    uint32_t random = hash(bits_of(u));
    int32_t every = !search->path->camera.has_gathered || found <= LATER_PHOTONS ? 1
                    : found <= 2 * LATER_PHOTONS                                 ? 2
                                                                                 : 4;
    uint32_t taken = (every == 1 ? 0xffff : every == 2 ? 0x5555 : 0x1111) << (random & (every - 1));
    NOT_UNROLLED
    for (int32_t n = 0; n < selections->count; n++)
        left += __popc(near[n] &= taken);
    RadianceEstimate estimate = {};
    float copies = 0;
    for (uint32_t mask = 0; left > 0; left--, mask &= mask - 1) {
        if (mask == 0) {
            while ((mask = near[++at]) == 0)
                continue;
            leaf = selections->leaf[at],
            copies = (float)every * leaf_weight(search, selections, at);
        }
        int32_t k = __builtin_ctz(mask);
        PhotonContribution contribution =
            photon_contribution(kind, search, &search->map->leaves[leaf], k);
        /* With no branch, all the loads overlap. */
        contribution.weight = selectf(contribution.counts, copies * contribution.weight, 0);
        bool is_first = !(estimate.total > 0);
        Spectrum light =
            accumulate_photon(kind, search, leaf * PHOTONS_PER_LEAF + k, contribution, &estimate);
        if (is_first | (next_random(&random) * estimate.total < mean(light)))
            estimate.test_photon = leaf * PHOTONS_PER_LEAF + k, estimate.light = light;
    }
    return estimate;
}
