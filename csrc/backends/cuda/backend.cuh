/* The GPU's implementation of wavefront/backend.h. Each thread has a wavefront of one path. */
#pragma once

#include "backends/cuda/cast.cuh"
#include "backends/cuda/collectives.cuh"
#include "backends/cuda/photon_lookup.cuh"
#include "backends/cuda/stage_barrier.cuh"
#include "wavefront/light_samples.h"

/* The entry point of a kernel that traces paths. One block fills a multiprocessor, so with 512
 * threads each has 128 registers. */
#define PATH_KERNEL extern "C" __global__ __launch_bounds__(THREADS, 1) void

/* Declares `scene`, `job`, `lists` and `wavefront`, whose Type is Wavefront or derives from it.
 * They are separate variables so that the compiler can promote each to registers on its own. */
#define BEGIN_WAVEFRONT_AS(Type, team)                                                             \
    Scene scene = specialized_scene();                                                             \
    Job job = params.job;                                                                          \
    WavefrontLists lists;                                                                          \
    Type wavefront = {};                                                                           \
    begin_wavefront(&wavefront, &lists, &job, &scene, team)
#define BEGIN_WAVEFRONT(team) BEGIN_WAVEFRONT_AS(Wavefront, team)

KERNEL void begin_wavefront(Wavefront *wavefront, WavefrontLists *lists, Job *job,
                            const Scene *scene, ThreadTeam *team) {
    job->scene = scene, job->map = job->volume_map = NULL;
    wavefront->job = job, wavefront->team = team, wavefront->count = 1;
    attach_lists(wavefront, lists);
}

/* A warp-aggregated atomic add. The whole warp must call it. */
KERNEL void add_count(int64_t *total, int64_t count) {
    count = warp_sum(count);
    if (lane_index() == 0 && count != 0)
        atomicAdd((uint64_t *)total, (uint64_t)count);
}

/* Adds the thread's statistics to the job's. The whole warp must call it. */
KERNEL void end_wavefront(const Wavefront *wavefront) {
    Counts *total = &wavefront->team->counts;
    const Counts *local = &wavefront->counts;
    add_count(&total->rays, local->rays);
    add_count(&total->shadow_rays, local->shadow_rays);
    add_count(&total->invalid, local->invalid);
    add_count(&total->lost, local->lost);
    add_count(&total->steps, local->steps);
    add_count(&total->unfinished, local->unfinished);
}

/* One atomic for each distinct depth in the warp. */
KERNEL void count_portal_depth(Wavefront *wavefront, int32_t depth) {
    uint32_t peers = __match_any_sync(__activemask(), depth);
    if (lane_index() == __builtin_ctz(peers))
        atomicAdd((uint64_t *)&wavefront->team->counts.by_depth[depth], (uint64_t)__popc(peers));
}

STAGE void sample_chosen_lights(Wavefront *wavefront, const Queue *queue) {
    if (queue->count > 0)
        sample_lane_light(wavefront->job->scene, queue, &wavefront->lights, 0);
}

/* Where one light path appends its photons. */
struct PhotonList {
    PhotonBuffer buffer;
    PhotonTag next;
};

KERNEL Photon *new_photon(Wavefront *, PhotonList *list) {
    uint64_t index = atomicAdd(list->buffer.size, 1ULL);
    PhotonTag tag = list->next;
    list->next.ordinal++;
    if (index >= list->buffer.capacity)
        return NULL;
    list->buffer.tags[index] = tag;
    return &list->buffer.photons[index];
}

struct SplatList {
    SplatBuffer buffer;
    int32_t pass;
};

KERNEL Splat *new_splat(Wavefront *wavefront) {
    SplatList *list = wavefront->splats;
    uint64_t index = atomicAdd(list->buffer.size, 1ULL);
    if (index >= list->buffer.capacity)
        return NULL;
    list->buffer.passes[index] = list->pass;
    return &list->buffer.splats[index];
}
