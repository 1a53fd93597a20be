/* Stages are written over the lanes of a wave. On a CPU those are arrays, which loops take in SIMD.
 * On a GPU each thread has a wave of one: the loops fall away, and the lanes become registers. */
#pragma once

#include "math/vector.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __CUDACC__

#define WAVEFRONT_SIZE 1

/* An index that is not a constant would put all that holds the array into memory. */
template <class T> struct SingleLane {
    T value;
    __device__ T &operator[](int64_t) { return value; }
    __device__ const T &operator[](int64_t) const { return value; }
};

/* Of lanes: the compiler can see that it is 0 or 1. */
struct LaneCount {
    bool is_one;
    LaneCount() = default;
    __device__ LaneCount(int32_t count) : is_one(count != 0) {}
    __device__ operator int32_t() const { return is_one; }
    __device__ void operator-=(bool less) { is_one &= !less; }
    __device__ int32_t operator++(int) { return is_one = true, 0; }
};

#define Lanes(T) SingleLane<T>
#define ALIGNED
#define EACH_LANE(i, first, end) for (int32_t i = (first); i < (end); i++)
#define STAGE KERNEL

#else

#define WAVEFRONT_SIZE 512

/* Room for a whole last packet, which also keeps the arrays off one another's cache sets. */
#define LANES (WAVEFRONT_SIZE + 16)

typedef int32_t LaneCount;

#define Lanes(T) __typeof__(__typeof__(T)[LANES])
#define ALIGNED _Alignas(64)

/* The body must be one call to a KERNEL function: a struct declared in the loop itself would be
 * kept in memory, and stop the vectoriser. */
#define EACH_LANE(i, first, end) _Pragma("omp simd") for (int32_t i = (first); i < (end); i++)

/* A function over a whole wave, which is worth a call. */
#define STAGE static __attribute__((unused))

#endif
// NOLINTEND(bugprone-macro-parentheses)
