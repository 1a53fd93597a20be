/* Keeping a warp busy. Paths differ in length, so threads whose paths have ended take new ones
 * while the rest go on. Each path has its own random numbers and its own place for its result, so
 * who traces it changes nothing. */
#pragma once

#include "cuda/thread.cuh"

/* The same for all the threads of a warp. It takes a hand of WARP paths at a time: neighbours,
 * which meet the same faces and photons. */
struct Dealer {
    int32_t *taken; /* by all warps; starts at the first path */
    int32_t total, next, end;
};

/* Offers the hand's next paths, one to each thread, and gives those that exist to the threads
 * that want one. Returns NONE to the rest. */
template <class Exists> KERNEL int32_t deal(Dealer *d, Team *team, bool wants, Exists exists) {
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
KERNEL void forget_round(Wave *wave) {
    Path *path = &wave->paths[0];
    Rays rays = {
        .origin = wave->rays.origin, .direction = wave->rays.direction, .count = wave->rays.count};
    rays.t[0] = FAR;
    wave->rays = rays, wave->probes = wave->soundings = {};
    wave->queues[0] = wave->relayed = wave->beyond = {};
    wave->lights = {}, wave->bounces = {}, wave->gathers = {}, wave->found = {}, wave->shade = {},
    wave->trials = {};
    wave->xyz = {}, wave->pixel = {}, wave->sample = {}, wave->moved_count = 0;
    path->surface = {}, path->interface = {}, path->paint = {};
    path->object = path->part = path->material = 0, path->entering = false, path->clearance = 0;
}

/* Traces the paths before number `total`, with the rest of the launch; but not those for which
 * `exists` is false. `start` and `finish` are given each one's number. The whole warp calls
 * `advance`, with whether the thread has a path; that and `start` return whether it goes on. */
template <class Exists, class Start, class Advance, class Finish>
KERNEL void trace_all(Wave *wave, int32_t *taken, int32_t total, Exists exists, Start start,
                      Advance advance, Finish finish) {
    Dealer dealer = {taken, total, 0, 0};
    bool is_busy = false;
    form_convoy();
    for (int32_t path = NONE;;) {
        forget_round(wave);
        start_round();
        if (!is_busy && path != NONE)
            finish(path), path = NONE;
        while (dealer.next < total && __any_sync(WHOLE_WARP, path == NONE))
            path = maxi(path, deal(&dealer, wave->team, path == NONE, exists));
        if (!__any_sync(WHOLE_WARP, path != NONE))
            break;
        if (!is_busy && path != NONE)
            is_busy = start(path);
        __syncwarp();
        forget_round(wave);
        is_busy = advance(is_busy);
    }
    leave_convoy();
    end_wave(wave);
}

/* The part that a path is of, from one that is no later. */
KERNEL int32_t part_of(const Part *parts, int32_t part, int32_t path) {
    while (path >= parts[part].end)
        part++;
    return part;
}
