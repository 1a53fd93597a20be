/* One pass's photons in a tree of boxes, searched at any radius.
 *
 * The tree is implicit: the photons are sorted so that every aligned run of 2^k leaves is compact,
 * and box i of a level covers FANOUT boxes of the level below, from number FANOUT * i. */
#pragma once

#include "base/compaction.h"
#include "photon_map/photon.h"
#include "shading/distance_pdf.h"

#define PHOTONS_PER_LEAF 16
#define FANOUT SIMD_GROUP
#define MAX_LEVELS 16

typedef struct {
    float min_one_minus_cos[PHOTONS_PER_LEAF]; /* in a volume: FORWARD_ONE_MINUS_COS for a photon
                                                  that has scattered; else 0 */
    float position[3][PHOTONS_PER_LEAF], wi[3][PHOTONS_PER_LEAF];
    float other_pdfs[PHOTONS_PER_LEAF];
    float depth[PHOTONS_PER_LEAF];
    float hero_weight[PHOTONS_PER_LEAF]; /* 1 / WAVELENGTHS where the hero already stands for all;
                                            else 1 */
    float normal[3][PHOTONS_PER_LEAF];
    Spectrum power[PHOTONS_PER_LEAF];
    uint16_t bin[PHOTONS_PER_LEAF];
    bool has_albedo[PHOTONS_PER_LEAF];
    _Alignas(64) Spectrum albedo[PHOTONS_PER_LEAF];
    _Alignas(
        64) float radius; /* the least that its photons are blurred over; its box includes this */
    float area_pdf;       /* on a surface: its share of the map's photons, per m^2 */
} PhotonLeaf;

typedef struct {
    _Alignas(16) float center[3][FANOUT], half[3][FANOUT];
    float power[FANOUT], running[FANOUT]; /* of all the photons within; and the sum so far */
} PhotonNode;

typedef struct {
    PhotonLeaf *leaves;
    PhotonNode *level[MAX_LEVELS]; /* level 0 bounds the leaves; the last has one Boxes */
    int32_t leaf_count, level_count;
} PhotonMap;

/* A photon while it is sorted. */
typedef struct {
    _Alignas(16) float at[3];
    uint32_t index;
} SortPoint;

/* A ball; or all the balls along a ray, whose radius grows and whose light fades. */
typedef struct {
    Vec3 origin;
    float radius;
    Vec3 direction, inverse; /* the second is 1 over each component of the first */
    float length, growth, extinction;
} LookupRegion;

/* The leaves that one gather reads, and how many each stands for. */
#define MAX_SELECTED_LEAVES 24

typedef struct {
    int32_t count, leaf[MAX_SELECTED_LEAVES];
    float weight[MAX_SELECTED_LEAVES];
} LeafSelection;

KERNEL Vec3 column(const float (*rows)[PHOTONS_PER_LEAF], int32_t k) {
    return vec3(rows[0][k], rows[1][k], rows[2][k]);
}

KERNEL Vec3 box_column(const float (*rows)[FANOUT], int32_t k) {
    return vec3(rows[0][k], rows[1][k], rows[2][k]);
}

KERNEL const PhotonLeaf *leaf_of(const PhotonMap *map, int32_t photon) {
    return &map->leaves[(uint32_t)photon / PHOTONS_PER_LEAF];
}

KERNEL int32_t slot_in_leaf(int32_t photon) { return photon & (PHOTONS_PER_LEAF - 1); }

KERNEL Vec3 photon_position(const PhotonMap *map, int32_t photon) {
    return column(leaf_of(map, photon)->position, slot_in_leaf(photon));
}
