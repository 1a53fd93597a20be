/* One pass's photons in a sixteen-way tree of boxes, searched at any radius.
 *
 * The tree is implicit: the photons are sorted so that every aligned run of 2^k leaves is compact,
 * and box i of a level covers boxes 16i to 16i + 15 of the level below. */
#pragma once

#include "cpu/team.h"
#include "kernel/photon.h"

#define LEAF 16
#define FANOUT 16
#define MAX_LEVELS 7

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
    float center[3][FANOUT], half[3][FANOUT];
    float power[FANOUT], running[FANOUT]; /* of all the photons within; and the sum so far */
} Boxes;

typedef struct {
    float at[3];
    uint32_t index;
} Point;

/* The photons that one wave left. */
typedef struct {
    Photon *photons;
    int32_t count, capacity;
    int64_t first; /* the count in the lists before it */
} PhotonList;

typedef struct {
    Leaf *leaves;
    Boxes *level[MAX_LEVELS]; /* level 0 bounds the leaves; the last has one Boxes */
    int32_t leaf_count, level_count;
    Point *points;
    int64_t capacity; /* in leaves; the storage is kept from pass to pass */
} PhotonMap;

/* The leaves that one gather reads, and how many each stands for. */
#define MAX_PICKS 24

typedef struct {
    int32_t count, leaf[MAX_PICKS];
    float copies[MAX_PICKS];
} Picks;

KERNEL Vec3 column(const float (*rows)[LEAF], int32_t k) {
    return vec3(rows[0][k], rows[1][k], rows[2][k]);
}

/* False if memory ran out. */
bool photon_list_grow(PhotonList *list);

/* A leaf's radius is `blur` times the spacing of its photons, taken to fill a volume. */
Status photon_map_build(PhotonMap *map, PhotonList *lists, int64_t list_count, float blur,
                        Team *team);
void photon_map_free(PhotonMap *map);

/* Sorts points so that each run of LEAF of them is compact. */
void sort_into_leaves(Point *points, int64_t count);
