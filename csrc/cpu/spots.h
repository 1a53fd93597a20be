/* Whether a pass's photons crowd into spots that bounces would make noise of: see stages/links.h.
 */
#pragma once

#include "cpu/photon_map.h"

#define MAX_ONLOOKERS 64

/* Some of the points where the camera gathers. */
typedef struct {
    Vec3 position[MAX_ONLOOKERS];
    int32_t count;
    float light; /* the picture's mean radiance, without photons */
} Onlookers;

bool has_bright_spots(const PhotonMap *map, const Onlookers *onlookers);
