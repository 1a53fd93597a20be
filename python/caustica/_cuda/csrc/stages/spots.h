/* Whether a pass's photons crowd into spots that bounces would make noise of: see links.h.
 */
#pragma once

#include "stages/photon_map.h"

#define MAX_ONLOOKERS 64

/* Some of the points where the camera gathers. */
typedef struct {
    Vec3 position[MAX_ONLOOKERS];
    int32_t count;
    float light; /* the picture's mean radiance, without photons */
} Onlookers;

#define SPOT_TRIALS 256
#define TWO_BOUNCES 0.08  /* radiance over irradiance, by way of two mid-grey surfaces */
#define LEAST_VARIANCE 50 /* relative, of what a bounce brings from the photons */

/* Of the irradiance that one bounce estimates. */
typedef struct {
    double mean, moment;
} BouncedLight;

/* Trial n's part in it. There must be photons and onlookers. */
KERNEL BouncedLight spot_trial(const PhotonMap *map, const Onlookers *onlookers, int64_t n) {
    int64_t index = n * map->leaf_count / SPOT_TRIALS;
    const Leaf *leaf = &map->leaves[index];
    Vec3 offset = sub(onlookers->position[n % onlookers->count], column(leaf->position, 0));
    double power = (double)map->level[0][index / FANOUT].power[index % FANOUT] * map->leaf_count;
    double density = maxf(dot(normalize(offset), column(leaf->normal, 0)), 0) /
                     (2 * PI * maxf(length2(offset), TINY));
    return MAKE(BouncedLight, power * density / SPOT_TRIALS,
                power * power * density * leaf->crowding / SPOT_TRIALS);
}

KERNEL bool has_bright_spots(const BouncedLight *trials, const Onlookers *onlookers) {
    double light = 0, moment = 0;
    for (int n = 0; n < SPOT_TRIALS; n++)
        light += trials[n].mean, moment += trials[n].moment;
    return moment > LEAST_VARIANCE * light * light && TWO_BOUNCES * sqrt(moment) > onlookers->light;
}
