/* A thread's gather. It sifts its leaves by position first, so that the threads of a warp then
 * weigh photons together; and draws the witness as it goes, so that it keeps no list. */
#pragma once

#include "stages/device.h"

/* After a diffuse bounce a gather is wide, and its photons much alike. Past this many, it weighs
 * one in two or four, or the rest of the warp would wait for it. */
#define LATER_PHOTONS 8

/* A bit for each photon that may count. */
KERNEL uint32_t sift(LobeKind kind, const Search *s, const Leaf *leaf) {
    uint32_t near = 0;
    IN_PARALLEL
    for (int first = 0; first < LEAF; first += 4) {
        auto row = [&](int axis) { return __ldg((const float4 *)&leaf->position[axis][first]); };
        float4 x = row(0), y = row(1), z = row(2);
        Vec3 places[4] = {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, {x.w, y.w, z.w}};
        IN_PARALLEL
        for (int k = 0; k < 4; k++) {
            bool is_near =
                kind == LOBE_MEDIUM
                    ? is_passed(&s->reach, passing(&s->reach, places[k], leaf->radius))
                    : length2(sub(places[k], s->gather.position)) < square(s->gather.radius);
            near |= (uint32_t)is_near << (first + k);
        }
    }
    return near;
}

KERNEL Haul haul_in(LobeKind kind, const Search *search, const Picks *picks, float u) {
    uint16_t near[MAX_PICKS];
    int32_t found = 0, left = 0, at = -1, leaf = 0;
    NOT_UNROLLED
    for (int32_t n = 0; n < picks->count; n++)
        found += __popc(near[n] = sift(kind, search, &search->map->leaves[picks->leaf[n]]));
    uint32_t random = hash(bits_of(u));
    int32_t every = !search->path->view.has_gathered || found <= LATER_PHOTONS ? 1
                    : found <= 2 * LATER_PHOTONS                               ? 2
                                                                               : 4;
    uint32_t taken = (every == 1 ? 0xffff : every == 2 ? 0x5555 : 0x1111) << (random & (every - 1));
    NOT_UNROLLED
    for (int32_t n = 0; n < picks->count; n++)
        left += __popc(near[n] &= taken);
    Haul haul = {};
    float copies = 0;
    for (uint32_t mask = 0; left > 0; left--, mask &= mask - 1) {
        if (mask == 0) {
            while ((mask = near[++at]) == 0)
                continue;
            leaf = picks->leaf[at], copies = (float)every * copies_of(search, picks, at);
        }
        int32_t k = __builtin_ctz(mask);
        Worth worth = worth_of(kind, search, &search->map->leaves[leaf], k);
        /* With no branch, all the loads overlap. */
        worth.weight = pick(worth.counts, copies * worth.weight, 0);
        bool is_first = !(haul.total > 0);
        Spectrum light = count_photon(kind, search, leaf * LEAF + k, worth, &haul);
        if (is_first | (next_random(&random) * haul.total < mean(light)))
            haul.witness = leaf * LEAF + k, haul.light = light;
    }
    return haul;
}
