/* Detecting hot spots: small, bright clusters of photons that light their surroundings, but that
 * BSDF sampling seldom hits. A pass that has them uses integrators/vertex_connection.h.
 *
 * The test pairs leaves of the map with camera vertices, to estimate the mean and the second moment
 * of what one BSDF sample and a merge at its end would bring. */
#pragma once

#include "photon_map/tree.h"

#define MAX_GATHER_POINTS 64 /* few, as every Job holds a copy */

/* A subset of the pilot pass's importons. */
typedef struct {
    Vec3 position[MAX_GATHER_POINTS];
    int32_t count;
    float mean_radiance; /* the picture's mean radiance, without photons */
} GatherPoints;

#define HOT_SPOT_TRIALS 256 /* pairs; a GPU takes one in each thread of a block */

/* The relative variance above which connections are worth their rays. */
#define HOT_SPOT_RELATIVE_VARIANCE 50

/* Radiance over irradiance by way of two mid-grey surfaces, 0.5^2 / pi, in 1/sr. */
#define TWO_BOUNCE_REFLECTANCE 0.08

/* One trial's terms in the moments of that estimate of irradiance. */
typedef struct {
    double mean, second_moment;
} HotSpotMoments;

/* Trial number n. There must be photons and gather points. */
KERNEL HotSpotMoments hot_spot_trial(const PhotonMap *map, const GatherPoints *points, int64_t n) {
    int64_t index = n * map->leaf_count / HOT_SPOT_TRIALS;
    const PhotonLeaf *leaf = &map->leaves[index];
    Vec3 offset = sub(points->position[n % points->count], leaf_vec3(leaf->position, 0));
    double power = (double)map->level[0][index / FANOUT].power[index % FANOUT] * map->leaf_count;
    /* The area pdf of a direction that is uniform over the gather point's hemisphere. */
    double pdf = maxf(dot(normalize(offset), leaf_vec3(leaf->normal, 0)), 0) /
                 (2 * PI * maxf(length2(offset), TINY));
    return MAKE(HotSpotMoments, power * pdf / HOT_SPOT_TRIALS,
                power * power * pdf * leaf->area_pdf / HOT_SPOT_TRIALS);
}

/* Whether the noise is large beside both the estimate's own mean and the picture's. */
KERNEL bool detects_hot_spots(const HotSpotMoments *trials, const GatherPoints *points) {
    double irradiance = 0, second_moment = 0;
    for (int n = 0; n < HOT_SPOT_TRIALS; n++)
        irradiance += trials[n].mean, second_moment += trials[n].second_moment;
    return second_moment > HOT_SPOT_RELATIVE_VARIANCE * irradiance * irradiance &&
           TWO_BOUNCE_REFLECTANCE * sqrt(second_moment) > points->mean_radiance;
}
