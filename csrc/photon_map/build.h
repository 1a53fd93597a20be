/* Building a photon map on the CPU. */
#pragma once

#include "base/thread_team.h"
#include "photon_map/tree.h"

/* The photons that one wavefront stored. */
typedef struct PhotonList {
    Photon *photons;
    int32_t count, capacity;
    int64_t first; /* the number of photons in all earlier lists */
} PhotonList;

/* A map, with storage that is reused from pass to pass. */
typedef struct {
    PhotonMap map;
    SortPoint *points;
    int64_t capacity; /* in leaves */
} PhotonStore;

/* False if memory ran out. */
bool photon_list_grow(PhotonList *list);

/* `blur` is as for finish_leaf. */
Status photon_map_build(PhotonStore *store, PhotonList *lists, int64_t list_count, float blur,
                        ThreadTeam *team);
void photon_map_free(PhotonStore *store);

/* Puts points in kd-tree order, so that each run of PHOTONS_PER_LEAF of them is compact. */
void sort_into_leaves(SortPoint *points, int64_t count);
