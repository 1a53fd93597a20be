/* Caustics: the photons near each vertex of the camera's paths. */
#pragma once

#include "integrators/vertex_connection.h"

/* After a diffuse bounce a path is noisy anyway, and a few photons are enough. */
#define FIRST_LEAVES 6
#define LATER_LEAVES 2

/* The eye stays below the point that the path came from, where the space is known to be free. */
KERNEL MergeKernel merge_kernel_at(ScatterKind kind, const Path *path) {
    SurfacePoint s = path->surface;
    float radius = gather_radius(path),
          headroom = -dot(path->direction, s.normal) * path->free_distance;
    MergeKernel g = {s.position, s.normal, radius,
                     maxf(0.5f * minf(radius, headroom), 4 * s.offset_epsilon),
                     is_transmissive(kind) ? 1.f : 0.f};
    return g;
}

/* Sums the photons of lane i's picks, and sends a probe to their witness. `arrival` is as in
 * Search. */
KERNEL void lookup_in_leaves(Wavefront *wavefront, ScatterKind kind, int32_t i, float arrival_pdf) {
    const Job *job = wavefront->job;
    const Queue *queue = &wavefront->queues[kind];
    const Path *path = &wavefront->paths[queue->path[i]];
    Vec2 u = random_2d(path->sampler, dimension(wavefront->depth, DIM_GATHER));
    PhotonLookup s = {.scene = job->scene,
                      .map = job->map,
                      .path = path,
                      .max_depth = (float)(job->max_depth - wavefront->depth),
                      .is_dispersed = path->is_dispersed,
                      .arrival_pdf = arrival_pdf,
                      .gather = wavefront->kernels[i],
                      .bsdf = lane_bsdf(kind, all_energy_tables(job->scene), queue, i),
                      .at = lane_interaction(queue, i),
                      .fold = u.x};
    int32_t test_photon = choose_test_photon(
        wavefront, &s, estimate_radiance(kind, &s, &wavefront->selections[i], u.y), u.y,
        &wavefront->merges[i]);
    if (test_photon == NONE)
        return;
    float lift = path->surface.offset_epsilon + s.gather.height / 64;
    push_toward(&wavefront->probes, i, kernel_viewpoint(s.gather),
                advance(photon_position(job->map, test_photon), s.gather.normal, lift), 1);
}

/* Counts the trials that it takes to hit each gather's surface with a ray through the kernel: the
 * count has the mean 1 / coverage, and is 1 away from edges. The probes' owners are the lanes to
 * do. */
STAGE void count_trials(Wavefront *wavefront, const Queue *queue) {
    const Scene *scene = wavefront->job->scene;
    RayBatch *probes = &wavefront->probes;
    for (uint32_t trial = 1; probes->count > 0; trial++) {
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t lane = probes->owner[i];
            MergeKernel g = wavefront->kernels[lane];
            Vec2 u = random_2d(reseed(lane_sampler(queue, lane), trial),
                               dimension(wavefront->depth, DIM_COVERAGE));
            push_toward(probes, lane, kernel_viewpoint(g), sample_kernel(g, u), 1.5f);
        }
        aim_rays(probes);
        cast_counted(wavefront, cast_context(wavefront), probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t lane = probes->owner[i], object = probes->object[i];
            bool covered = false;
            if (object != NONE &&
                stores_photons(&scene->materials[material_of_hit(scene, probes, i)])) {
                SurfacePoint s = surface_of(probes, i);
                float facing = -sign(dot(s.normal, get3(&probes->direction, i)));
                covered =
                    is_in_kernel(wavefront->kernels[lane], s.position, scale(s.normal, facing));
            }
            if (covered || trial == MAX_COVERAGE_TRIALS)
                wavefront->trials[lane] = (float)trial;
            else
                probes->owner[probes->count++] = lane;
        }
    }
}

/* Sets the picks of these lanes, and leaves those that have any. Returns how many. */
STAGE LaneCount select_leaves_for_lanes(Wavefront *wavefront, const Queue *queue, int32_t *lanes,
                                        int32_t count) {
    const PhotonMap *map = wavefront->job->map;
    LaneCount left = 0;
    for (int32_t first = 0; first < count; first += LOOKUPS_AT_ONCE) {
        LookupRegion balls[LOOKUPS_AT_ONCE];
        Candidates found[LOOKUPS_AT_ONCE];
        int32_t seekers = mini(LOOKUPS_AT_ONCE, count - first);
        for (int32_t n = 0; n < seekers; n++) {
            const MergeKernel *g = &wavefront->kernels[lanes[first + n]];
            balls[n] = MAKE(LookupRegion, .origin = g->position, .radius = g->radius);
        }
        find_candidates(map, false, balls, seekers, found);
        for (int32_t n = 0; n < seekers; n++) {
            int32_t i = lanes[first + n];
            if (found[n].count == 0)
                continue;
            const Path *path = &wavefront->paths[queue->path[i]];
            select_leaves(map, &found[n], path->camera.has_gathered ? LATER_LEAVES : FIRST_LEAVES,
                          random_bits(path->sampler, dimension(wavefront->depth, DIM_LEAVES)),
                          &wavefront->selections[i]);
            lanes[left++] = i;
        }
    }
    return left;
}

/* Density estimation for a queue of rough surfaces. It leaves probes for test_merge_visibility. */
KERNEL void lookup_photons(ScatterKind kind, Wavefront *wavefront) {
    if (is_specular(kind) || is_in_medium(kind))
        return;
    const Queue *queue = &wavefront->queues[kind];
    RayBatch *probes = &wavefront->probes;
    int32_t lanes[WAVEFRONT_SIZE];
    LaneCount gathering = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Path *path = &wavefront->paths[queue->path[i]];
        if (gathers_photons(kind, &path->camera))
            wavefront->kernels[i] = merge_kernel_at(kind, path), lanes[gathering++] = i;
    }
    gathering = select_leaves_for_lanes(wavefront, queue, lanes, gathering);
    probes->count = 0;
    for (int32_t n = 0; n < gathering; n++) {
        prefetch_leaves(wavefront->job->map,
                        &wavefront->selections[lanes[mini(n + 1, gathering - 1)]], false);
        lookup_in_leaves(
            wavefront, kind, lanes[n],
            bsdf_area_pdf(wavefront->job, kind, &wavefront->paths[queue->path[lanes[n]]]));
    }
}

/* Sets each lane's trials: how many times its find is to be added, which is 0 unless its witness
 * can be seen. */
STAGE void test_merge_visibility(Wavefront *wavefront, const Queue *queue) {
    RayBatch *probes = &wavefront->probes;
    for (int32_t i = 0; i < queue->count; i++)
        wavefront->trials[i] = 0;
    aim_rays(probes);
    cast_shadows(wavefront, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
    count_trials(wavefront, queue);
}

/* Notes where the queue's vertices would gather. */
STAGE void record_importons(Wavefront *wavefront, ScatterKind kind) {
    const Queue *queue = &wavefront->queues[kind];
    PilotRecord *pilot = wavefront->pilot;
    for (int32_t i = 0; i < queue->count && pilot->importon_count < pilot->capacity; i++) {
        const Path *path = &wavefront->paths[queue->path[i]];
        if (gathers_photons(kind, &path->camera))
            pilot->importons[pilot->importon_count++] =
                MAKE(Importon, path->surface.position, gather_radius(path),
                     mean(product(path->throughput, path->lobe.color)), !path->camera.has_gathered);
    }
}
