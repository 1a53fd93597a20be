#include "cpu/spots.h"

#define TRIALS 256
#define TWO_BOUNCES 0.08  /* radiance over irradiance, by way of two mid-grey surfaces */
#define LEAST_VARIANCE 50 /* relative, of what a bounce brings from the photons */

bool has_bright_spots(const PhotonMap *map, const Onlookers *onlookers) {
    if (map->leaf_count == 0 || onlookers->count == 0)
        return false;
    double light = 0, moment = 0; /* of the irradiance that one bounce estimates */
    for (int64_t n = 0; n < TRIALS; n++) {
        int64_t index = n * map->leaf_count / TRIALS;
        const Leaf *leaf = &map->leaves[index];
        Vec3 offset = sub(onlookers->position[n % onlookers->count], column(leaf->position, 0));
        double power =
            (double)map->level[0][index / FANOUT].power[index % FANOUT] * map->leaf_count;
        double density = maxf(dot(normalize(offset), column(leaf->normal, 0)), 0) /
                         (2 * PI * maxf(length2(offset), TINY));
        light += power * density / TRIALS;
        moment += power * power * density * leaf->crowding / TRIALS;
    }
    return moment > LEAST_VARIANCE * light * light && TWO_BOUNCES * sqrt(moment) > onlookers->light;
}
