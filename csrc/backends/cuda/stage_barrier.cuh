/* A soft barrier that keeps the warps of a multiprocessor in the same stage.
 *
 * A path's stages are several times the size of the instruction cache. Unsynchronised warps drift
 * apart, and then spend most of their time stalled on instruction fetches. So one block fills each
 * multiprocessor, and its warps wait for each other between stages. Unlike __syncthreads, the
 * barrier may open before a few stragglers arrive. It affects only timing, and cannot deadlock,
 * because the hindmost warp never waits.
 *
 * Barriers are numbered in increasing order. Iteration i of the path loop starts at number
 * i * BARRIERS_PER_ITERATION. */
#pragma once

#include "backends/cuda/collectives.cuh"

/* How many warps a barrier may leave behind; WARP_SIZE turns waiting off. A straggler's code evicts
 * the others' from the cache. That pays only where warps stall on deep BVHs, which is where blocks
 * are large (see features_of), and there is no SDF or water to march through. */
#ifndef MAX_STRAGGLERS
#define MAX_STRAGGLERS (THREADS > 512 && FIELD_REGISTERS == 0 && !WITH_WATER ? 6 : 0)
#endif

/* An upper bound, which includes the barrier of begin_iteration. */
#define BARRIERS_PER_ITERATION 8

/* A straggler can still join an iteration while the leading warps are at its first few barriers. */
#define JOINABLE_BARRIERS 2

/* A waiting warp sleeps between polls, to leave the issue slots to the working ones. */
#define POLL_NANOSECONDS 400

/* Marks a warp that has finished, or does not exist. */
#define PAST_ALL_BARRIERS INT32_MAX

/* The latest barrier at which each warp of the block has arrived. */
__shared__ int32_t warp_arrivals[WARP_SIZE];

KERNEL void init_barrier() {
    if (threadIdx.x < WARP_SIZE)
        warp_arrivals[threadIdx.x] = threadIdx.x < THREADS / WARP_SIZE ? 0 : PAST_ALL_BARRIERS;
    __syncthreads();
}

/* Adding 0 is an atomic load. */
KERNEL int32_t load_arrival(int32_t warp) { return atomicAdd(&warp_arrivals[warp], 0); }

KERNEL void arrive(int32_t barrier) {
    __syncwarp();
    if (lane_index() == 0)
        atomicExch(&warp_arrivals[threadIdx.x / WARP_SIZE], barrier);
    __syncwarp();
}

/* Lane i polls warp i. */
KERNEL void arrive_and_wait(int32_t barrier) {
    arrive(barrier);
    while (MAX_STRAGGLERS < WARP_SIZE &&
           __popc(__ballot_sync(FULL_MASK, load_arrival(lane_index()) < barrier)) > MAX_STRAGGLERS)
        __nanosleep(POLL_NANOSECONDS);
}

/* This warp's latest barrier. */
KERNEL int32_t current_barrier() {
    return __shfl_sync(FULL_MASK, load_arrival(lane_index()), threadIdx.x / WARP_SIZE);
}

KERNEL void stage_barrier() { arrive_and_wait(current_barrier() + 1); }

/* The barrier at the top of the path loop. A straggler skips ahead to the leading warps' next
 * iteration, or to their current one if they have only just begun it. */
KERNEL void begin_iteration() {
    int32_t arrival = load_arrival(lane_index());
    int32_t leading = warp_max(arrival == PAST_ALL_BARRIERS ? 0 : arrival);
    int32_t iteration =
        maxi(current_barrier(), leading - JOINABLE_BARRIERS) / BARRIERS_PER_ITERATION + 1;
    arrive_and_wait(iteration * BARRIERS_PER_ITERATION);
}

KERNEL void leave_barrier() { arrive(PAST_ALL_BARRIERS); }
