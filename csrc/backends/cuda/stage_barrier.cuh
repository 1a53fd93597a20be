/* Keeping the warps of a multiprocessor in one part of the code.
 *
 * A path's stages are several times the size of the instruction cache. Left alone, warps drift
 * apart, and then spend most of their time waiting for instructions. So one block fills each
 * multiprocessor, and its warps wait for each other at gates. Unlike a barrier, a gate may open
 * with a few stragglers still out. It changes only the timing, and the last warp never waits. */
#pragma once

#include "backends/cuda/collectives.cuh"

/* A straggler's code pushes the others' out of the cache. That is worth it only where warps wait on
 * deep trees, and there is no marcher. */
#ifndef STRAGGLERS
#define STRAGGLERS (THREADS > 512 && FIELD_REGISTERS == 0 && !WITH_WATER ? 6 : 0)
#endif

#define GATES_PER_ROUND 8 /* at most */
#define ALL_GATES INT32_MAX
#define NAP_NANOSECONDS 400

/* By warp: the last gate that it has come to. */
__shared__ int32_t gates_reached[WARP];

KERNEL void init_barrier() {
    if (threadIdx.x < WARP)
        gates_reached[threadIdx.x] = threadIdx.x < THREADS / WARP ? 0 : ALL_GATES;
    __syncthreads();
}

KERNEL int32_t gate_reached(int32_t warp) { return atomicAdd(&gates_reached[warp], 0); }

KERNEL void reach_gate(int32_t gate) {
    __syncwarp();
    if (lane_number() == 0)
        atomicExch(&gates_reached[threadIdx.x / WARP], gate);
    __syncwarp();
}

KERNEL void wait_at(int32_t gate) {
    reach_gate(gate);
    while (STRAGGLERS < WARP &&
           __popc(__ballot_sync(WHOLE_WARP, gate_reached(lane_number()) < gate)) > STRAGGLERS)
        __nanosleep(NAP_NANOSECONDS);
}

KERNEL int32_t own_gate() {
    return __shfl_sync(WHOLE_WARP, gate_reached(lane_number()), threadIdx.x / WARP);
}

KERNEL void stage_barrier() { wait_at(own_gate() + 1); }

/* A straggler falls in with the foremost warps, at their next round unless they have just begun. */
KERNEL void start_round() {
    int32_t other = gate_reached(lane_number());
    int32_t foremost = warp_most(other == ALL_GATES ? 0 : other);
    int32_t round = maxi(own_gate(), foremost - 2) / GATES_PER_ROUND + 1;
    wait_at(round * GATES_PER_ROUND);
}

KERNEL void leave_barrier() { reach_gate(ALL_GATES); }
