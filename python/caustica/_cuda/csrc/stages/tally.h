/* Storing photons, and summing those that a gather catches on a surface or in a volume. */
#pragma once

#include "stages/leaves.h"
#include "stages/portals.h"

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

/* Returns it; or NULL, if there is no room. */
KERNEL Photon *store_photon(Wave *wave, PhotonList *list, int32_t slot, Spectrum power,
                            Vec3 position) {
    const Path *path = &wave->paths[slot];
    Photon *photon = new_photon(wave, list);
    if (!photon)
        return NULL;
    int32_t depth = wave->depth + (wave->depth == 1 && is_past_routes(wave->job->scene, path));
    *photon = MAKE(Photon, power, flat(-1), position, negate(path->direction), path->surface.normal,
                   path->photon.rivals, (uint16_t)mini(depth, UINT16_MAX), (uint16_t)path->bin,
                   path->dispersed, path->photon.has_scattered, (uint16_t)slot);
    return photon;
}

/* Returns the haul's witness; or NONE, if it is not worth checking. */
KERNEL int32_t call_witness(const Wave *wave, const Search *search, Haul haul, float u,
                            Find *find) {
    float chance = checking_chance(search->path, haul.total);
    if (!(haul.total > 0 && u < chance))
        return NONE;
    const Leaf *leaf = leaf_of(search->map, haul.witness);
    int32_t k = place_of(haul.witness);
    *find =
        MAKE(Find, scale(vec3(mean(haul.x), mean(haul.y), mean(haul.z)), 1 / chance),
             layer_of(wave->depth + 1, leaf->depth[k] > 1),
             times(haul.light, haul.total / maxf(chance * mean(haul.light), 1e-37f)), leaf->bin[k]);
    return haul.witness;
}

KERNEL void add_find(Wave *wave, int32_t slot, Find find, float factor) {
    Vec3 *sum = &wave->paths[slot].view.light->gathered[find.layer];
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

STAGE void aim_rays(Rays *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        aim_ray(rays, i);
}
