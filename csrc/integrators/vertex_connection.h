/* The light that a small, bright caustic or a laser's spot throws on its surroundings.
 *
 * A bounce seldom finds such a spot. So a matt vertex is also linked to one photon, drawn evenly,
 * as if that were a lamp. The power heuristic shares each photon between the link and the gather
 * that a bounce would make there, by their densities over the photon's surface. */
#pragma once

#include "integrators/photon_lookup.h"
#include "wavefront/scatter.h"

KERNEL bool can_connect_from(ScatterKind kind) { return is_diffuse_surface(kind); }

KERNEL bool can_connect_to(const Scene *scene, int32_t object, int32_t material) {
    return has_diffuse_lobe(&scene->materials[material]) && !is_water(&scene->objects[object]);
}

/* The density with which a bounce found the path's vertex, per m^2; or FAR if no link could. */
KERNEL float bsdf_area_pdf(const Job *job, ScatterKind kind, const Path *path) {
    if (!job->has_hot_spots || !is_diffuse(kind) || !path->camera.was_connected ||
        path->portals > 0 || path->free_distance != path->travelled ||
        !can_connect_to(job->scene, path->object, path->material))
        return FAR;
    float cosine = -dot(path->direction, path->surface.normal);
    return minf(path->camera.pdf * cosine / square(path->travelled), 0.5f * FAR);
}

/* The radius of the gather that a bounce from this matt vertex would make, `distance` away. */
KERNEL float radius_beyond(const Pass *pass, CameraPathState view, float distance) {
    view.max_blur_radius = maxf(view.max_blur_radius, view.blur_radius), view.blur_radius = 0;
    view.blur = maxf(view.blur, pass->blur);
    return radius_after(pass, &view, distance);
}

/* Sends a probe to lane i's photon, and leaves in its find all but that surface's lobe. */
KERNEL void start_connection(Wavefront *wavefront, ScatterKind kind, int32_t i, int32_t photon) {
    const Job *job = wavefront->job;
    const Queue *queue = &wavefront->queues[kind];
    const Path *path = &wavefront->paths[queue->path[i]];
    const PhotonLeaf *leaf = leaf_of(job->map, photon);
    int32_t k = slot_in_leaf(photon);
    Vec3 origin =
        advance(path->surface.position, path->surface.normal, path->surface.offset_epsilon);
    Vec3 offset = sub(column(leaf->position, k), origin), direction = normalize(offset);
    float distance = length(offset), cosine = -dot(direction, column(leaf->normal, k));
    if (!(cosine > 0 && leaf->has_albedo[k] && dot(direction, path->surface.normal) > 0 &&
          leaf->depth[k] < (float)(job->max_depth - wavefront->depth)))
        return;
    Vec2 u = random_2d(reseed(path->sampler, 1), dimension(wavefront->depth, DIM_GATHER));
    ScatteringEval r = eval_scattering(lane_bsdf(kind, all_energy_tables(job->scene), queue, i),
                                       lane_interaction(queue, i), direction, u.x);
    float spread = r.cosine * cosine / square(distance);
    float radius = radius_beyond(&job->pass, path->camera, distance);
    float weight =
        r.bsdf.value * spread * (float)job->map->leaf_count * PHOTONS_PER_LEAF *
        power_heuristic(leaf->area_pdf, r.bsdf.pdf * spread, 0) *
        power_heuristic(leaf->depth[k] > 1 ? merge_eta(radius, 1 / PI) : direct_merge_eta(radius),
                        leaf->other_pdfs[k], 0) *
        (path->is_dispersed ? leaf->hero_weight[k] : 1);
    Spectrum light = product(product(path->throughput, path->lobe.color),
                             times(product(leaf->power[k], leaf->albedo[k]), weight));
    float probability = visibility_test_probability(path, mean(light));
    if (!(u.y < probability))
        return;
    wavefront->merges[i] =
        MAKE(MergeResult, .layer = layer_of(wavefront->depth + 2, leaf->depth[k] > 1),
             .light = times(light, 1 / probability), .bin = leaf->bin[k]);
    push_ray(&wavefront->probes, i, origin, direction, 2 * distance);
}

/* Adds lane i's find, if probe n has reached its photon. */
KERNEL void finish_connection(Wavefront *wavefront, int32_t n, int32_t slot, int32_t photon) {
    const Job *job = wavefront->job;
    const Scene *scene = job->scene;
    const RayBatch *probes = &wavefront->probes;
    const Path *path = &wavefront->paths[slot];
    const PhotonLeaf *leaf = leaf_of(job->map, photon);
    if (probes->object[n] == NONE ||
        !can_connect_to(scene, probes->object[n], material_of_hit(scene, probes, n)))
        return;
    SurfacePoint s = surface_of(probes, n);
    Vec3 origin = get3(&probes->origin, n), direction = get3(&probes->direction, n);
    Vec3 toward = column(leaf->wi, slot_in_leaf(photon)),
         normal = column(leaf->normal, slot_in_leaf(photon));
    float facing = -sign(dot(s.normal, direction));
    Interaction at = {scale(s.normal, facing), scale(s.shading, facing), negate(direction)};
    float gap = dot(sub(s.position, photon_position(job->map, photon)), normal);
    if (fabsf(gap) > 4 * s.offset_epsilon + 0x1p-16f * probes->t[n] ||
        dot(at.normal, normal) < 0.8f)
        return;
    const Material *m = &scene->materials[material_of_hit(scene, probes, n)];
    Bsdf bsdf = material_bsdf(scene, m);
    if (m->kind == MATERIAL_PLASTIC) {
        bsdf.kind = BSDF_PLASTIC_BASE;
        bsdf.table =
            find_energy_table(scene, m, coat_eta(scene, m, path_ior(scene, path, path->medium)));
    }
    ScatteringEval r = eval_surface(BSDFS_WITH(LOBE_DIFFUSE), bsdf, at, toward, 0.5f);
    MergeResult result = wavefront->merges[probes->owner[n]];
    result.light =
        attenuate(scene, path->medium, path->bin, origin, direction, probes->t[n], result.light);
    result.xyz = to_xyz(scene->spectra, result.bin, result.light);
    add_merge_result(wavefront, slot, result,
                     r.bsdf.value * r.cosine / maxf(dot(toward, normal), 1e-6f));
}

STAGE void connect_to_photons(Wavefront *wavefront, ScatterKind kind) {
    const PhotonMap *map = wavefront->job->map;
    const Queue *queue = &wavefront->queues[kind];
    RayBatch *probes = &wavefront->probes;
    Lanes(int32_t) photons;
    for (int32_t i = 0; i < queue->count; i++) {
        Vec2 u =
            sample_2d(reseed(lane_sampler(queue, i), 1), dimension(wavefront->depth, DIM_LEAVES));
        int32_t leaf = (int32_t)(u.x * (double)map->leaf_count);
        photons[i] = leaf * PHOTONS_PER_LEAF + (int32_t)(u.y * PHOTONS_PER_LEAF);
    }
    probes->count = 0;
    for (int32_t i = 0; i < queue->count; i++)
        start_connection(wavefront, kind, i, photons[i]);
    cast_counted(wavefront, cast_context(wavefront), probes);
    for (int32_t n = 0; n < probes->count; n++)
        finish_connection(wavefront, n, queue->path[probes->owner[n]], photons[probes->owner[n]]);
}
