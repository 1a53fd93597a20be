/* One pass's photons in a tree of boxes, searched at any radius.
 *
 * The tree is implicit: the photons are sorted so that every aligned run of 2^k leaves is compact,
 * and box i of a level covers FANOUT boxes of the level below, from number FANOUT * i. */
#pragma once

#include "kernel/photon.h"
#include "kernel/volume.h"
#include "stages/packs.h"

#define LEAF 16
#define FANOUT PACK
#define MAX_LEVELS 16

typedef struct {
    float least_cap[LEAF]; /* in a volume: FORWARD_CAP for a photon that has scattered; else 0 */
    float position[3][LEAF], toward[3][LEAF];
    float rivals[LEAF];
    float depth[LEAF];
    float hero_share[LEAF]; /* 1 / HUES where the hero already stands for all; else 1 */
    float normal[3][LEAF];
    Spectrum power[LEAF];
    int32_t bin[LEAF];
    Spectrum albedo[LEAF];
    _Alignas(
        64) float radius; /* the least that its photons are blurred over; its box includes this */
    float crowding;       /* on a surface: its share of the map's photons, per m^2 */
} Leaf;

typedef struct {
    _Alignas(16) float center[3][FANOUT], half[3][FANOUT];
    float power[FANOUT], running[FANOUT]; /* of all the photons within; and the sum so far */
} Boxes;

typedef struct {
    Leaf *leaves;
    Boxes *level[MAX_LEVELS]; /* level 0 bounds the leaves; the last has one Boxes */
    int32_t leaf_count, level_count;
} PhotonMap;

/* A photon while it is sorted. */
typedef struct {
    _Alignas(16) float at[3];
    uint32_t index;
} Point;

/* The leaves that one gather reads, and how many each stands for. */
#define MAX_PICKS 24

typedef struct {
    int32_t count, leaf[MAX_PICKS];
    float copies[MAX_PICKS];
} Picks;

KERNEL Vec3 column(const float (*rows)[LEAF], int32_t k) {
    return vec3(rows[0][k], rows[1][k], rows[2][k]);
}

KERNEL Vec3 box_column(const float (*rows)[FANOUT], int32_t k) {
    return vec3(rows[0][k], rows[1][k], rows[2][k]);
}

KERNEL const Leaf *leaf_of(const PhotonMap *map, int32_t photon) {
    return &map->leaves[(uint32_t)photon / LEAF];
}

KERNEL int32_t place_of(int32_t photon) { return photon & (LEAF - 1); }

KERNEL Vec3 photon_position(const PhotonMap *map, int32_t photon) {
    return column(leaf_of(map, photon)->position, place_of(photon));
}
