/* What the threads of a warp, or of a block, do together. All of them must make each call. */
#pragma once

#include "math/vector.h"

#define WARP 32
#define WHOLE_WARP 0xffffffffU

KERNEL int32_t lane_number() { return threadIdx.x % WARP; }

/* The place of the set bit that has n others below it; or WARP. */
KERNEL int32_t nth_bit(uint32_t bits, int32_t n) {
    int32_t place = 0;
    for (int step = WARP / 2; step > 0; step /= 2)
        place += __popc(bits & ((1U << (place + step)) - 1)) <= n ? step : 0;
    return n < __popc(bits) ? place : WARP;
}

/* Over each aligned run of `width` threads. */
template <class T> KERNEL T warp_sum(T value, int width = WARP) {
    for (int apart = 1; apart < width; apart *= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, apart);
    return value;
}

KERNEL int32_t warp_most(int32_t value) {
    for (int apart = 1; apart < WARP; apart *= 2)
        value = maxi(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
    return value;
}

KERNEL Bounds warp_bounds(Bounds b, int width = WARP) {
    for (int apart = 1; apart < width; apart *= 2) {
        auto other = [&](Vec3 v) {
            return vec3(__shfl_xor_sync(WHOLE_WARP, v.x, apart),
                        __shfl_xor_sync(WHOLE_WARP, v.y, apart),
                        __shfl_xor_sync(WHOLE_WARP, v.z, apart));
        };
        b = bounds_union(b, other(b.low), other(b.high));
    }
    return b;
}

/* Over this thread and those before it. */
template <class T> KERNEL T warp_running_sum(T value) {
    for (int apart = 1; apart < WARP; apart *= 2) {
        T before = __shfl_up_sync(WHOLE_WARP, value, apart);
        value += lane_number() >= apart ? before : 0;
    }
    return value;
}

template <class T> struct Sums {
    T before, total;
};

/* For a block of WARP warps. */
template <class T> KERNEL Sums<T> block_sums(T value) {
    __shared__ T totals[WARP];
    T running = warp_running_sum(value);
    __syncthreads();
    if (lane_number() == WARP - 1)
        totals[threadIdx.x / WARP] = running;
    __syncthreads();
    T own = totals[lane_number()], warps = warp_running_sum(own);
    return {__shfl_sync(WHOLE_WARP, warps - own, threadIdx.x / WARP) + running - value,
            __shfl_sync(WHOLE_WARP, warps, WARP - 1)};
}
