/* A thread's wave of one, with the rest of what the stages leave to a device. */
#pragma once

#include "cuda/cast.cuh"
#include "cuda/convoy.cuh"
#include "cuda/haul.cuh"
#include "cuda/warp.cuh"
#include "stages/light_samples.h"

/* A block fills a multiprocessor, so with 512 threads each has 128 registers. */
#define PATH_KERNEL extern "C" __global__ __launch_bounds__(THREADS, 1) void

/* Declares `scene`, `job` and `wave`. They are apart, so that each can go into registers. */
#define BEGIN_WAVE_AS(Kind, ledger)                                                                \
    Scene scene = this_scene();                                                                    \
    Job job = setting.job;                                                                         \
    WaveLists lists;                                                                               \
    Kind wave = {};                                                                                \
    begin_wave(&wave, &lists, &job, &scene, ledger)
#define BEGIN_WAVE(ledger) BEGIN_WAVE_AS(Wave, ledger)

KERNEL void begin_wave(Wave *wave, WaveLists *lists, Job *job, const Scene *scene, Team *team) {
    job->scene = scene, job->map = job->mist = NULL, job->has_spots = false;
    wave->job = job, wave->team = team, wave->count = 1;
    attach_lists(wave, lists);
}

KERNEL void add_count(int64_t *total, int64_t own) {
    own = warp_sum(own);
    if (lane_number() == 0 && own != 0)
        atomicAdd((uint64_t *)total, (uint64_t)own);
}

/* For the whole warp. */
KERNEL void end_wave(const Wave *wave) {
    Counts *total = &wave->team->counts;
    const Counts *own = &wave->counts;
    add_count(&total->rays, own->rays), add_count(&total->shadow_rays, own->shadow_rays);
    add_count(&total->invalid, own->invalid), add_count(&total->lost, own->lost);
    add_count(&total->steps, own->steps), add_count(&total->unfinished, own->unfinished);
}

KERNEL void count_portal_depth(Wave *wave, int32_t depth) {
    uint32_t alike = __match_any_sync(__activemask(), depth);
    if (lane_number() == __builtin_ctz(alike))
        atomicAdd((uint64_t *)&wave->team->counts.by_depth[depth], (uint64_t)__popc(alike));
}

STAGE void sample_chosen_lights(Wave *wave, const Queue *queue) {
    if (queue->count > 0)
        sample_alone(wave->job->scene, queue, &wave->lights, 0);
}

/* One path's share of a heap. */
struct PhotonList {
    Heap heap;
    Tag next;
};

KERNEL Photon *new_photon(Wave *, PhotonList *list) {
    uint64_t place = atomicAdd(list->heap.size, 1ULL);
    Tag tag = list->next;
    list->next.turn++;
    if (place >= list->heap.capacity)
        return NULL;
    if (list->heap.tags)
        list->heap.tags[place] = tag;
    return &list->heap.photons[place];
}
