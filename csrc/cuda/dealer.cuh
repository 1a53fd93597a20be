/* Keeping a warp busy. Paths differ in length, so threads whose paths have ended take new ones
 * while the rest go on. Each path has its own random numbers and its own place for its result, so
 * who traces it changes nothing. */
#pragma once

#include "cuda/thread.cuh"

/* A warp takes this many paths at a time. Neighbours meet the same faces and photons. */
#ifndef HAND
#define HAND 128
#endif

/* And starts new ones when this many of its threads are idle. */
#ifndef LEAST_IDLE
#define LEAST_IDLE 12
#endif

/* The same for all the threads of a warp. */
struct Dealer {
    int32_t *taken; /* by all warps; starts at 0 */
    int32_t total, next, end;
};

/* A path for each thread that wants one, while the hand lasts; or NONE. */
KERNEL int32_t deal(Dealer *d, Team *team, bool wants) {
    if (d->next == d->end) {
        int32_t first = d->total;
        if (lane_number() == 0 && !team_stopped(team))
            first = mini(atomicAdd(d->taken, HAND), d->total);
        d->next = __shfl_sync(WHOLE_WARP, first, 0), d->end = mini(d->next + HAND, d->total);
    }
    uint32_t wanting = __ballot_sync(WHOLE_WARP, wants);
    int32_t path = d->next + __popc(wanting & ((1U << lane_number()) - 1));
    d->next = mini(d->next + __popc(wanting), d->end);
    return wants && path < d->end ? path : NONE;
}

/* Traces `total` paths, with the rest of the launch. `accept` is given each one's number, in order,
 * and may skip it; `finish` is given that again. The whole warp calls `advance`. */
template <class Accept, class Start, class Advance, class Finish>
KERNEL void trace_all(Wave *wave, int32_t *taken, int32_t total, Accept accept, Start start,
                      Advance advance, Finish finish) {
    Dealer dealer = {taken, total, 0, 0};
    for (int32_t path = NONE;;) {
        bool is_idle = wave->rays.count == 0 && wave->queues[0].count == 0;
        if (__popc(__ballot_sync(WHOLE_WARP, is_idle)) >= LEAST_IDLE) {
            if (is_idle && path != NONE)
                finish(path), path = NONE;
            while (dealer.next < total && __any_sync(WHOLE_WARP, path == NONE)) {
                int32_t dealt = deal(&dealer, wave->team, path == NONE);
                path = dealt != NONE && accept(dealt) ? dealt : path;
            }
            if (!__any_sync(WHOLE_WARP, path != NONE))
                break;
            if (is_idle && path != NONE)
                start();
            __syncwarp();
        }
        advance();
    }
    end_wave(wave);
}
