/* Keeping the warps of a multiprocessor in one part of the code.
 *
 * A path's stages are several times the size of the instruction cache. Left alone, warps drift
 * apart, and then spend most of their time waiting for instructions. So one block fills each
 * multiprocessor, and its warps wait for each other at gates. Unlike a barrier, a gate opens with a
 * few stragglers still out. It changes only the timing. */
#pragma once

#include "cuda/launches.h"
#include "cuda/warp.cuh"

#ifndef STRAGGLERS
#define STRAGGLERS 2
#define GATES 63
#define NAP 100
#define IS_HARD 0
#define LATE 2
#endif
#ifndef THREADS
#define THREADS PATH_THREADS
#endif

#define PER_ROUND 8
#define MOST_NAPS 4096

/* By warp: how many gates it has come to, or ALL_GATES. */
__shared__ volatile int32_t gates_reached[WARP];

#define ALL_GATES INT32_MAX

KERNEL void form_convoy() {
    if (threadIdx.x < WARP)
        gates_reached[threadIdx.x] = threadIdx.x < blockDim.x / WARP ? 0 : ALL_GATES;
    __syncthreads();
}

KERNEL void leave_convoy() { gates_reached[threadIdx.x / WARP] = ALL_GATES; }

KERNEL void regroup(int bit) {
    __syncwarp();
    if (!(GATES & bit))
        return;
    if (IS_HARD) {
        if (bit > 1)
            __syncthreads();
        return;
    }
    int32_t own = gates_reached[threadIdx.x / WARP], any = gates_reached[lane_number()];
    int32_t round = own / PER_ROUND;
    if (bit == 1) { /* a straggler falls in with the foremost */
        int32_t foremost = __reduce_max_sync(WHOLE_WARP, any == ALL_GATES ? 0 : any);
        round = maxi(round + 1, (foremost + PER_ROUND - LATE) / PER_ROUND);
    }
    int32_t gate = round * PER_ROUND + __builtin_ctz(bit);
    __syncwarp();
    gates_reached[threadIdx.x / WARP] = gate;
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        if (__popc(__ballot_sync(WHOLE_WARP, gates_reached[lane_number()] < gate)) <= STRAGGLERS)
            break;
        __nanosleep(NAP);
    }
}
