/* Building a photon map on the CPU. */
#pragma once

#include "base/thread_team.h"
#include "photon_map/tree.h"

/* A SortPoint's index holds its photon's list, and in these low bits its position in that list. */
#define LIST_BITS 18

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

/* `blur` is as for finish_leaf. */
Status photon_map_build(PhotonStore *store, PhotonList *lists, int64_t list_count, float blur,
                        ThreadTeam *team);
void photon_map_free(PhotonStore *store);

typedef struct {
    const Photon *photon;
    int32_t list;
} ListedPhoton;

/* The source of a map's photon number `index`, among the lists that it was built from. */
static inline ListedPhoton listed_photon(const PhotonStore *store, const PhotonList *lists,
                                         int64_t index) {
    uint32_t id = store->points[index].index, list = id >> LIST_BITS;
    return (ListedPhoton){&lists[list].photons[id & ((1U << LIST_BITS) - 1)], (int32_t)list};
}
