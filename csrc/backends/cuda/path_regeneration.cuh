/* Keeping a warp busy. Paths differ in length, so threads whose paths have ended take new ones
 * while the rest go on. Each path has its own random numbers and its own place for its result, so
 * who traces it changes nothing. */
#pragma once

#include "backends/cuda/backend.cuh"

/* The same for all the threads of a warp. It takes a hand of WARP paths at a time: neighbours,
 * which meet the same faces and photons. */
struct PathQueue {
    int32_t *taken; /* by all warps; starts at the first path */
    int32_t total, next, end;
};

/* Offers the hand's next paths, one to each thread, and gives those that exist to the threads
 * that want one. Returns NONE to the rest. */
template <class Exists>
KERNEL int32_t take_path(PathQueue *d, ThreadTeam *team, bool wants, Exists exists) {
    if (d->next == d->end) {
        int32_t first = d->total;
        if (lane_number() == 0 && !team_stopped(team))
            first = mini(atomicAdd(d->taken, WARP), d->total);
        d->next = __shfl_sync(WHOLE_WARP, first, 0), d->end = mini(d->next + WARP, d->total);
    }
    int32_t first = d->next;
    uint32_t offered =
        __ballot_sync(WHOLE_WARP, first + lane_number() < d->end && exists(first + lane_number()));
    uint32_t wanting = __ballot_sync(WHOLE_WARP, wants);
    int32_t place = nth_bit(offered, __popc(wanting & ((1U << lane_number()) - 1)));
    d->next = mini(first + nth_bit(offered, __popc(wanting)), d->end);
    return wants && place < WARP ? first + place : NONE;
}

/* Clears all that one round leaves and the next does not read. The compiler cannot tell, and would
 * keep it in registers. */
KERNEL void forget_round(Wavefront *wavefront) {
    Path *path = &wavefront->paths[0];
    RayBatch rays = {.origin = wavefront->rays.origin,
                     .direction = wavefront->rays.direction,
                     .count = wavefront->rays.count};
    rays.t[0] = FAR;
    wavefront->rays = rays, wavefront->probes = wavefront->stack_probes = {};
    wavefront->queues[0] = wavefront->routed = wavefront->routed_far = {};
    wavefront->lights = {}, wavefront->scattered = {}, wavefront->kernels = {},
    wavefront->merges = {}, wavefront->transmittances = {}, wavefront->trials = {};
    wavefront->xyz = {}, wavefront->pixel = {}, wavefront->sample = {}, wavefront->moved_count = 0;
    path->surface = {}, path->interface = {}, path->lobe = {};
    path->object = path->part = path->material = 0, path->entering = false, path->free_distance = 0;
}

/* Traces the paths before number `total`, with the rest of the launch; but not those for which
 * `exists` is false. `start` and `finish` are given each one's number. The whole warp calls
 * `advance`, with whether the thread has a path; that and `start` return whether it goes on. */
template <class Exists, class Start, class Advance, class Finish>
KERNEL void trace_with_regeneration(Wavefront *wavefront, int32_t *taken, int32_t total,
                                    Exists exists, Start start, Advance advance, Finish finish) {
    PathQueue path_queue = {taken, total, 0, 0};
    bool is_busy = false;
    init_barrier();
    for (int32_t path = NONE;;) {
        forget_round(wavefront);
        start_round();
        if (!is_busy && path != NONE)
            finish(path), path = NONE;
        while (path_queue.next < total && __any_sync(WHOLE_WARP, path == NONE))
            path = maxi(path, take_path(&path_queue, wavefront->team, path == NONE, exists));
        if (!__any_sync(WHOLE_WARP, path != NONE))
            break;
        if (!is_busy && path != NONE)
            is_busy = start(path);
        __syncwarp();
        forget_round(wavefront);
        is_busy = advance(is_busy);
    }
    leave_barrier();
    end_wavefront(wavefront);
}

/* The part that a path is of, from one that is no later. */
KERNEL int32_t part_of(const PassRange *parts, int32_t part, int32_t path) {
    while (path >= parts[part].end)
        part++;
    return part;
}
