/* Sorting photons into their map. */
#pragma once

#include "base/thread_team.h"
#include "photon_map/tree.h"

/* The photons that one wave left. */
typedef struct PhotonList {
    Photon *photons;
    int32_t count, capacity;
    int64_t first; /* the count in the lists before it */
} PhotonList;

/* A map, with storage that is kept from pass to pass. */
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

/* Sorts points so that each run of PHOTONS_PER_LEAF of them is compact. */
void sort_into_leaves(SortPoint *points, int64_t count);
