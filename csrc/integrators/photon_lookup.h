/* What merging on surfaces and in media share: storing photons, adding a radiance estimate to its
 * path, and the rays that test it. */
#pragma once

#include "integrators/photon_contribution.h"
#include "photon_map/leaf_selection.h"
#include "wavefront/portals.h"

/* Boundary correction gives up after this many rays, which also bounds the weight that it gives. */
#define MAX_COVERAGE_TRIALS 32

/* Photon.other_pdfs at `distance` along a light path's first segment. It is 0 where next-event
 * estimation needs no help, and then no photon is wanted. */
KERNEL float first_segment_other_pdfs(const Wavefront *wavefront, int32_t slot, float distance) {
    const Job *job = wavefront->job;
    const Path *path = &wavefront->paths[slot];
    const Light *light = &job->scene->lights[path->photon.light];
    float zoom = portal_scale(wavefront, slot);
    if (!is_beyond_routes(job->scene, path))
        return zoom * zoom * narrow_light_pdf(light, distance / zoom);
    bool can_be_hit = !light->is_delta && !is_photons_only(job, light);
    return maxf(can_be_hit ? zoom * zoom / path->photon.density : 0, TINY);
}

/* Returns the new photon; or NULL, if there is no room. A first segment that next-event estimation
 * cannot follow through its portals counts as two, which makes the photon a caustic one. */
KERNEL Photon *store_photon(Wavefront *wavefront, PhotonList *list, int32_t slot, Spectrum power,
                            Vec3 position) {
    const Path *path = &wavefront->paths[slot];
    Photon *photon = new_photon(wavefront, list);
    if (!photon)
        return NULL;
    int32_t depth = wavefront->depth;
    depth += depth == 1 && is_beyond_routes(wavefront->job->scene, path);
    *photon =
        MAKE(Photon, power, flat(0), position, negate(path->direction), path->surface.normal,
             {path->photon.other_pdfs}, (uint16_t)mini(depth, UINT16_MAX), (uint16_t)path->bin,
             path->is_dispersed, path->photon.has_scattered, false, (uint16_t)slot);
    return photon;
}

/* Plays roulette with u. If the estimate survives, sets `merge` and returns the test photon; else
 * returns NONE. */
KERNEL int32_t choose_test_photon(const Wavefront *wavefront, const PhotonLookup *lookup,
                                  RadianceEstimate sum, float u, MergeResult *merge) {
    float probability = visibility_test_probability(lookup->path, sum.total);
    if (!(sum.total > 0 && u < probability))
        return NONE;
    const PhotonLeaf *leaf = leaf_of(lookup->map, sum.test_photon);
    int32_t k = slot_in_leaf(sum.test_photon);
    Vec3 xyz = vec3(mean(sum.x), mean(sum.y), mean(sum.z));
    Layer layer = layer_of(wavefront->depth + 1, !is_direct_photon(leaf, k));
    float test_weight = sum.total / maxf(probability * mean(sum.test_radiance), SMALLEST_DIVISOR);
    *merge = MAKE(MergeResult, scale(xyz, 1 / probability), layer,
                  times(sum.test_radiance, test_weight), leaf->bin[k]);
    return sum.test_photon;
}

KERNEL void add_merge_result(Wavefront *wavefront, int32_t slot, MergeResult merge, float weight) {
    Vec3 *sum = &wavefront->paths[slot].camera.radiance->gathered[merge.layer];
    *sum = advance(*sum, merge.xyz, weight);
    add_to_channels(wavefront, slot, merge.bin, times(merge.light, weight));
}

/* Pushes a ray that ends at `fraction` of the way to a point. normalize_rays must follow. */
KERNEL void push_ray_toward(RayBatch *rays, int32_t owner, Vec3 from, Vec3 to, float fraction) {
    push_ray(rays, owner, from, sub(to, from), fraction);
}

KERNEL void normalize_ray(RayBatch *rays, int32_t i) {
    Vec3 offset = get3(&rays->direction, i), direction = normalize_robust(offset);
    set3(&rays->direction, i, direction);
    rays->t[i] *= dot(offset, direction);
}

STAGE void normalize_rays(RayBatch *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        normalize_ray(rays, i);
}

/* Casts the probes from push_ray_toward as shadow rays, and leaves only the owners of those that
 * are unoccluded. */
STAGE void keep_unoccluded_owners(Wavefront *wavefront) {
    RayBatch *probes = &wavefront->probes;
    normalize_rays(probes);
    cast_shadows(wavefront, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
}
