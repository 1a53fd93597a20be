/* A thread's wave of one, with the rest of what the stages leave to a device. */
#pragma once

#include "backends/cuda/cast.cuh"
#include "backends/cuda/collectives.cuh"
#include "backends/cuda/photon_lookup.cuh"
#include "backends/cuda/stage_barrier.cuh"
#include "wavefront/light_samples.h"

/* A block fills a multiprocessor, so with 512 threads each has 128 registers. */
#define PATH_KERNEL extern "C" __global__ __launch_bounds__(THREADS, 1) void

/* Declares `scene`, `job` and `wave`. They are apart, so that each can go into registers. */
#define BEGIN_WAVEFRONT_AS(Kind, team)                                                             \
    Scene scene = this_scene();                                                                    \
    Job job = params.job;                                                                          \
    WavefrontLists lists;                                                                          \
    Kind wavefront = {};                                                                           \
    begin_wavefront(&wavefront, &lists, &job, &scene, team)
#define BEGIN_WAVEFRONT(team) BEGIN_WAVEFRONT_AS(Wavefront, team)

KERNEL void begin_wavefront(Wavefront *wavefront, WavefrontLists *lists, Job *job,
                            const Scene *scene, ThreadTeam *team) {
    job->scene = scene, job->map = job->volume_map = NULL, job->has_hot_spots = false;
    wavefront->job = job, wavefront->team = team, wavefront->count = 1;
    attach_lists(wavefront, lists);
}

KERNEL void add_count(int64_t *total, int64_t own) {
    own = warp_sum(own);
    if (lane_number() == 0 && own != 0)
        atomicAdd((uint64_t *)total, (uint64_t)own);
}

/* For the whole warp. */
KERNEL void end_wavefront(const Wavefront *wavefront) {
    Counts *total = &wavefront->team->counts;
    const Counts *own = &wavefront->counts;
    add_count(&total->rays, own->rays), add_count(&total->shadow_rays, own->shadow_rays);
    add_count(&total->invalid, own->invalid), add_count(&total->lost, own->lost);
    add_count(&total->steps, own->steps), add_count(&total->unfinished, own->unfinished);
}

KERNEL void count_portal_depth(Wavefront *wavefront, int32_t depth) {
    uint32_t alike = __match_any_sync(__activemask(), depth);
    if (lane_number() == __builtin_ctz(alike))
        atomicAdd((uint64_t *)&wavefront->team->counts.by_depth[depth], (uint64_t)__popc(alike));
}

STAGE void sample_chosen_lights(Wavefront *wavefront, const Queue *queue) {
    if (queue->count > 0)
        sample_lane_light(wavefront->job->scene, queue, &wavefront->lights, 0);
}

/* One path's share of a heap. */
struct PhotonList {
    PhotonBuffer buffer;
    PhotonTag next;
};

KERNEL Photon *new_photon(Wavefront *, PhotonList *list) {
    uint64_t place = atomicAdd(list->buffer.size, 1ULL);
    PhotonTag tag = list->next;
    list->next.turn++;
    if (place >= list->buffer.capacity)
        return NULL;
    if (list->buffer.tags)
        list->buffer.tags[place] = tag;
    return &list->buffer.photons[place];
}
