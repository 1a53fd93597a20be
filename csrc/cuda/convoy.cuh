/* Keeping the warps of a multiprocessor in one part of the code.
 *
 * A path's stages are several times the size of the instruction cache. Left alone, warps drift
 * apart, and then spend most of their time waiting for instructions. So one block fills each
 * multiprocessor, and its warps wait for each other at gates. Unlike a barrier, a gate opens with a
 * few stragglers still out, and any part of a warp may come to it. It changes only the timing. */
#pragma once

#include "cuda/launches.h"
#include "cuda/warp.cuh"

#ifndef STRAGGLERS
#define STRAGGLERS 2
#endif
#ifndef THREADS
#define THREADS PATH_THREADS
#endif
#ifndef NAP
#define NAP 100
#endif
#ifndef IN_CONVOY
#define IN_CONVOY 0
#endif
#ifndef GATES
#define GATES 15
#endif

/* The gate at the start of a round opens only when no warp waits at one within the round. */
enum Gate { GATE_WITHIN, GATE_AT_START, GATE_OUT };

union Convoy {
    uint64_t word;
    struct {
        short running;
        unsigned char waiting[2], openings[2];
    };
};

__shared__ uint64_t convoy;

KERNEL void form_convoy() {
    Convoy c = {};
    c.running = blockDim.x / WARP;
    if (threadIdx.x == 0)
        convoy = c.word;
    __syncthreads();
}

static __device__ __noinline__ void wait_alone(Gate gate) {
    Convoy before = {*(volatile uint64_t *)&convoy}, after;
    for (;;) {
        after = before;
        after.running--;
        after.waiting[GATE_WITHIN] += gate == GATE_WITHIN,
            after.waiting[GATE_AT_START] += gate == GATE_AT_START;
        if (after.running <= STRAGGLERS && after.waiting[GATE_WITHIN] > 0)
            after.running += after.waiting[GATE_WITHIN], after.waiting[GATE_WITHIN] = 0,
                                                         after.openings[GATE_WITHIN]++;
        else if (after.running <= STRAGGLERS)
            after.running += after.waiting[GATE_AT_START], after.waiting[GATE_AT_START] = 0,
                                                           after.openings[GATE_AT_START]++;
        uint64_t found = atomicCAS(&convoy, before.word, after.word);
        if (found == before.word)
            break;
        before.word = found;
    }
    auto openings = [&](Convoy c) {
        return gate == GATE_WITHIN ? c.openings[GATE_WITHIN] : c.openings[GATE_AT_START];
    };
    while (gate != GATE_OUT && openings({*(volatile uint64_t *)&convoy}) == openings(before))
        __nanosleep(NAP);
}

KERNEL void wait_at(Gate gate, int bit) {
    if (!IN_CONVOY || !(GATES & bit))
        return;
    uint32_t here = __activemask();
    if (lane_number() == __builtin_ctz(here))
        wait_alone(gate);
    __syncwarp(here);
}
