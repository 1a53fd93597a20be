/* Reductions and prefix sums over a warp or a block. All its threads must make each call. */
#pragma once

#include "math/vector.h"

#define WARP_SIZE 32
#define FULL_MASK 0xffffffffU

KERNEL int32_t lane_index() { return threadIdx.x % WARP_SIZE; }

/* The mask of the lanes before this thread's. */
KERNEL uint32_t lower_lanes() { return (1U << lane_index()) - 1; }

/* The position of set bit number n, counting from 0 at the low end; WARP_SIZE if there is none. */
KERNEL int32_t nth_set_bit(uint32_t bits, int32_t n) {
    int32_t position = 0;
    for (int step = WARP_SIZE / 2; step > 0; step /= 2)
        position += __popc(bits & ((1U << (position + step)) - 1)) <= n ? step : 0;
    return n < __popc(bits) ? position : WARP_SIZE;
}

/* Butterfly reductions. With `width`, a power of two, each aligned group of lanes has its own. */
template <class T> KERNEL T warp_sum(T value, int width = WARP_SIZE) {
    for (int offset = 1; offset < width; offset *= 2)
        value += __shfl_xor_sync(FULL_MASK, value, offset);
    return value;
}

KERNEL int32_t warp_max(int32_t value, int width = WARP_SIZE) {
    for (int offset = 1; offset < width; offset *= 2)
        value = maxi(value, __shfl_xor_sync(FULL_MASK, value, offset));
    return value;
}

KERNEL Bounds warp_bounds(Bounds b, int width = WARP_SIZE) {
    for (int offset = 1; offset < width; offset *= 2) {
        auto exchange = [&](Vec3 v) {
            return vec3(__shfl_xor_sync(FULL_MASK, v.x, offset),
                        __shfl_xor_sync(FULL_MASK, v.y, offset),
                        __shfl_xor_sync(FULL_MASK, v.z, offset));
        };
        b = bounds_union(b, exchange(b.low), exchange(b.high));
    }
    return b;
}

/* The sum over this lane and the lower ones (Hillis and Steele 1986). */
template <class T> KERNEL T warp_inclusive_sum(T value) {
    for (int offset = 1; offset < WARP_SIZE; offset *= 2) {
        T lower = __shfl_up_sync(FULL_MASK, value, offset);
        value += lane_index() >= offset ? lower : 0;
    }
    return value;
}

template <class T> struct PrefixSum {
    T exclusive; /* over the threads before this one */
    T total;
};

/* The block must have exactly WARP_SIZE warps, as a WIDE_KERNEL's does. */
template <class T> KERNEL PrefixSum<T> block_prefix_sum(T value) {
    __shared__ T warp_totals[WARP_SIZE];
    T inclusive = warp_inclusive_sum(value);
    __syncthreads();
    if (lane_index() == WARP_SIZE - 1)
        warp_totals[threadIdx.x / WARP_SIZE] = inclusive;
    __syncthreads();
    T warp_total = warp_totals[lane_index()], over_warps = warp_inclusive_sum(warp_total);
    return {__shfl_sync(FULL_MASK, over_warps - warp_total, threadIdx.x / WARP_SIZE) + inclusive -
                value,
            __shfl_sync(FULL_MASK, over_warps, WARP_SIZE - 1)};
}
