/* Storing photons, and summing those that a gather catches on a surface or in a volume. */
#pragma once

#include "integrators/photon_contribution.h"
#include "photon_map/leaf_selection.h"
#include "wavefront/portals.h"

/* A gather that covers less than about this share of its kernel is not brightened any further. */
#define MAX_COVERAGE_TRIALS 32

/* The rivals of a photon that is `distance` along its first stretch; 0 if it is not wanted there.
 */
KERNEL float first_segment_other_pdfs(const Wavefront *wavefront, int32_t slot, float distance) {
    const Path *path = &wavefront->paths[slot];
    const Light *light = &wavefront->job->scene->lights[path->photon.light];
    float scale_factor = portal_scale(wavefront, slot);
    if (!is_beyond_routes(wavefront->job->scene, path))
        return scale_factor * scale_factor * narrow_light_pdf(light, distance / scale_factor);
    bool is_hit = !light->is_delta && !is_photons_only(wavefront->job, light);
    return maxf(is_hit ? scale_factor * scale_factor / path->photon.density : 0, TINY);
}

/* Returns it; or NULL, if there is no room. */
KERNEL Photon *store_photon(Wavefront *wavefront, PhotonList *list, int32_t slot, Spectrum power,
                            Vec3 position) {
    const Path *path = &wavefront->paths[slot];
    Photon *photon = new_photon(wavefront, list);
    if (!photon)
        return NULL;
    int32_t depth =
        wavefront->depth + (wavefront->depth == 1 && is_beyond_routes(wavefront->job->scene, path));
    *photon =
        MAKE(Photon, power, flat(0), position, negate(path->direction), path->surface.normal,
             {path->photon.other_pdfs}, (uint16_t)mini(depth, UINT16_MAX), (uint16_t)path->bin,
             path->is_dispersed, path->photon.has_scattered, false, (uint16_t)slot);
    return photon;
}

/* Returns the haul's witness; or NONE, if it is not worth checking. */
KERNEL int32_t choose_test_photon(const Wavefront *wavefront, const PhotonLookup *search,
                                  RadianceEstimate estimate, float u, MergeResult *result) {
    float probability = visibility_test_probability(search->path, estimate.total);
    if (!(estimate.total > 0 && u < probability))
        return NONE;
    const PhotonLeaf *leaf = leaf_of(search->map, estimate.test_photon);
    int32_t k = slot_in_leaf(estimate.test_photon);
    *result = MAKE(
        MergeResult,
        scale(vec3(mean(estimate.x), mean(estimate.y), mean(estimate.z)), 1 / probability),
        layer_of(wavefront->depth + 1, leaf->depth[k] > 1),
        times(estimate.light, estimate.total / maxf(probability * mean(estimate.light), 1e-37f)),
        leaf->bin[k]);
    return estimate.test_photon;
}

KERNEL void add_merge_result(Wavefront *wavefront, int32_t slot, MergeResult result, float factor) {
    Vec3 *sum = &wavefront->paths[slot].camera.radiance->gathered[result.layer];
    *sum = advance(*sum, result.xyz, factor);
    add_to_channels(wavefront, slot, result.bin, times(result.light, factor));
}

/* The ray's direction and length are set by aim_rays. */
KERNEL void push_toward(RayBatch *rays, int32_t lane, Vec3 eye, Vec3 target, float reach) {
    push_ray(rays, lane, eye, sub(target, eye), reach);
}

KERNEL void aim_ray(RayBatch *rays, int32_t i) {
    Vec3 offset = get3(&rays->direction, i), direction = normalize_robust(offset);
    set3(&rays->direction, i, direction);
    rays->t[i] *= dot(offset, direction);
}

STAGE void aim_rays(RayBatch *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        aim_ray(rays, i);
}
