/* Storing photons, and summing those that a gather catches on a surface or in a volume. */
#pragma once

#include "cpu/stages/leaves.h"
#include "cpu/stages/portals.h"

/* A gather that covers less than about this share of its kernel is not brightened any further. */
#define MAX_COVERAGE_TRIALS 32

/* The rivals of a photon that is `distance` along its first stretch; 0 if it is not wanted there.
 */
KERNEL float direct_rivals(const Wave *wave, int32_t slot, float distance) {
    const Path *path = &wave->paths[slot];
    const Light *light = &wave->job->scene->lights[path->photon.light];
    float zoom = zoom_of(wave, slot);
    if (!is_past_routes(wave->job->scene, path))
        return zoom * zoom * spot_score(light, distance / zoom);
    bool is_hit = has_extent(light) && !is_left_to_photons(wave->job, light);
    return maxf(is_hit ? zoom * zoom / path->photon.density : 0, TINY);
}

/* Returns it; or NULL, if memory ran out. */
KERNEL Photon *store_photon(Wave *wave, PhotonList *list, int32_t slot, Spectrum power,
                            Vec3 position) {
    const Path *path = &wave->paths[slot];
    if (list->count == list->capacity && !photon_list_grow(list)) {
        team_fail(wave->team, STATUS_NO_MEMORY);
        return NULL;
    }
    int32_t depth = wave->depth + (wave->depth == 1 && is_past_routes(wave->job->scene, path));
    list->photons[list->count] = (Photon){power,
                                          flat(-1),
                                          position,
                                          negate(path->direction),
                                          path->surface.normal,
                                          path->photon.rivals,
                                          (uint16_t)mini(depth, UINT16_MAX),
                                          (uint16_t)path->bin,
                                          path->dispersed,
                                          path->photon.has_scattered,
                                          (uint16_t)slot};
    return &list->photons[list->count++];
}

/* What each photon of a leaf is worth to one gather. The last two are for the photon's colour. */
typedef struct {
    Flags counts;
    int32_t photon[LEAF]; /* its leaf times LEAF, plus its place there */
    float weight[LEAF], first[LEAF], second[LEAF];
} LeafLanes;

#define MAX_CATCH (MAX_PICKS * LEAF)

/* The same of the photons that count, over all the gather's leaves. */
typedef struct {
    int32_t count, photon[MAX_CATCH];
    float weight[MAX_CATCH], first[MAX_CATCH], second[MAX_CATCH];
    float running[MAX_CATCH];
    Spectrum light[MAX_CATCH]; /* the radiance that each brings to the camera */
} Catch;

KERNEL void add_leaf(Catch *caught, const LeafLanes *lanes, int extras) {
    uint32_t mask = mask_of(&lanes->counts);
    pack_lanes(caught->photon + caught->count, lanes->photon, mask);
    pack_lanes(caught->weight + caught->count, lanes->weight, mask);
    if (extras > 0)
        pack_lanes(caught->first + caught->count, lanes->first, mask);
    if (extras > 1)
        pack_lanes(caught->second + caught->count, lanes->second, mask);
    caught->count += __builtin_popcount(mask);
}

KERNEL const Leaf *leaf_of(const PhotonMap *map, int32_t photon) {
    return &map->leaves[(uint32_t)photon / LEAF];
}

KERNEL int32_t place_of(int32_t photon) { return photon & (LEAF - 1); }

typedef struct {
    Spectrum x, y, z;
    float total;
} Tally;

/* For photon n of the catch, whose power reaches the camera times `color`. */
KERNEL void count_photon(const Scene *scene, const PhotonMap *map, Catch *caught, int32_t n,
                         Spectrum color, Tally *tally) {
    const Leaf *leaf = leaf_of(map, caught->photon[n]);
    int32_t k = place_of(caught->photon[n]), bin = leaf->bin[k];
    Spectrum light = caught->light[n] = product(color, times(leaf->power[k], caught->weight[n]));
    tally->x = plus(tally->x, product(light, scene->spectra[ROW_X].bin[bin]));
    tally->y = plus(tally->y, product(light, scene->spectra[ROW_Y].bin[bin]));
    tally->z = plus(tally->z, product(light, scene->spectra[ROW_Z].bin[bin]));
    caught->running[n] = tally->total += mean(light);
}

/* Roulette: light that is faint beside what the path already has is seldom worth its rays. */
KERNEL float checking_chance(const Path *path, float light) {
    const Spectrum *layers = path->view.radiance;
    float so_far = mean(plus(layers[LAYER_DIRECT], layers[LAYER_INDIRECT]));
    return minf(light / maxf(0.125f * so_far, TINY), 1);
}

/* One photon, drawn by its part in the total, stands witness for them all: a ray to it tells
 * whether they are behind a wall, and it gives them their layer and their spectrum. Returns it; or
 * NONE, if they are not worth checking. */
KERNEL int32_t call_witness(const Wave *wave, const PhotonMap *map, const Path *path,
                            const Catch *caught, Tally tally, float u, Find *find) {
    float chance = checking_chance(path, tally.total), drawn = u / chance * tally.total;
    if (!(tally.total > 0 && u < chance))
        return NONE;
    int32_t n = 0;
    for (int32_t j = 0; j < caught->count - 1; j++)
        n += (caught->running[j] <= drawn) & (caught->running[j] < tally.total);
    const Leaf *leaf = leaf_of(map, caught->photon[n]);
    int32_t k = place_of(caught->photon[n]);
    Spectrum light = caught->light[n];
    *find = (Find){scale(vec3(mean(tally.x), mean(tally.y), mean(tally.z)), 1 / chance),
                   layer_of(wave->depth + 1, leaf->depth[k] > 1),
                   times(light, tally.total / maxf(chance * mean(light), 1e-37f)), leaf->bin[k]};
    return caught->photon[n];
}

KERNEL Vec3 photon_position(const PhotonMap *map, int32_t photon) {
    return column(leaf_of(map, photon)->position, place_of(photon));
}

KERNEL void add_find(Wave *wave, int32_t slot, Find find, float factor) {
    Vec3 *sum = &wave->paths[slot].view.gathered[find.layer];
    *sum = advance(*sum, find.xyz, factor);
    add_to_channels(wave, slot, find.bin, times(find.light, factor));
}

/* The ray's direction and length are set by aim_rays. */
KERNEL void push_toward(Rays *rays, int32_t lane, Vec3 eye, Vec3 target, float reach) {
    push_ray(rays, lane, eye, sub(target, eye), reach);
}

KERNEL void aim_ray(Rays *rays, int32_t i) {
    Vec3 offset = get3(&rays->direction, i), direction = normalize_any(offset);
    set3(&rays->direction, i, direction);
    rays->t[i] *= dot(offset, direction);
}

static void aim_rays(Rays *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        aim_ray(rays, i);
}
