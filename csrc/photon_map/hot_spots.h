/* Whether a pass's photons crowd into spots that bounces would make noise of: see links.h.
 */
#pragma once

#include "photon_map/tree.h"

#define MAX_GATHER_POINTS 64

/* Some of the points where the camera gathers. */
typedef struct {
    Vec3 position[MAX_GATHER_POINTS];
    int32_t count;
    float light; /* the picture's mean radiance, without photons */
} GatherPoints;

#define HOT_SPOT_TRIALS 256
#define TWO_BOUNCES 0.08  /* radiance over irradiance, by way of two mid-grey surfaces */
#define LEAST_VARIANCE 50 /* relative, of what a bounce brings from the photons */

/* Of the irradiance that one bounce estimates. */
typedef struct {
    double mean, moment;
} BouncedLight;

/* Trial n's part in it. There must be photons and onlookers. */
KERNEL BouncedLight hot_spot_trial(const PhotonMap *map, const GatherPoints *gather_points,
                                   int64_t n) {
    int64_t index = n * map->leaf_count / HOT_SPOT_TRIALS;
    const PhotonLeaf *leaf = &map->leaves[index];
    Vec3 offset = sub(gather_points->position[n % gather_points->count], column(leaf->position, 0));
    double power = (double)map->level[0][index / FANOUT].power[index % FANOUT] * map->leaf_count;
    double density = maxf(dot(normalize(offset), column(leaf->normal, 0)), 0) /
                     (2 * PI * maxf(length2(offset), TINY));
    return MAKE(BouncedLight, power * density / HOT_SPOT_TRIALS,
                power * power * density * leaf->area_pdf / HOT_SPOT_TRIALS);
}

KERNEL bool detects_hot_spots(const BouncedLight *trials, const GatherPoints *gather_points) {
    double light = 0, moment = 0;
    for (int n = 0; n < HOT_SPOT_TRIALS; n++)
        light += trials[n].mean, moment += trials[n].moment;
    return moment > LEAST_VARIANCE * light * light &&
           TWO_BOUNCES * sqrt(moment) > gather_points->light;
}
