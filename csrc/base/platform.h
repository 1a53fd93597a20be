/* What differs between C11 and the CUDA C++ of NVRTC, which has no standard headers. */
#pragma once

#ifdef __CUDACC__

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define UINT16_MAX 0xffff
#define UINT32_MAX 0xffffffffU
#define INT32_MAX 0x7fffffff
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define FP_FAST_FMAF
#define _Alignas(bytes) alignas(bytes)
#define __builtin_prefetch(address) ((void)0)
#define __builtin_popcount(bits) __popc(bits)
#define __builtin_ctz(bits) (__ffs(bits) - 1)

#define KERNEL static __device__ __forceinline__
#define IN_PARALLEL _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1") /* a GPU's instruction cache is small */
#define UNROLLED_TWICE _Pragma("unroll 2")
#define MAKE(Struct, ...) (Struct{__VA_ARGS__})

#else

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KERNEL static inline __attribute__((always_inline))
#define IN_PARALLEL _Pragma("omp simd") /* a short loop whose turns are independent */
#define NOT_UNROLLED
#define UNROLLED_TWICE
#define MAKE(Struct, ...) ((Struct){__VA_ARGS__})

/* A GPU's kernels are compiled without what a scene has not: see backends/cuda/launch_params.cuh.
 */
#define WITH_SHAPES 1
#define WITH_INSTANCES 1
#define WITH_COMPLEX_WAVES 1
#define WITH_FOAM 1

#endif
