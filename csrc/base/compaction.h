/* What one ray tests at once, such as the boxes of a node; and packing together those that pass. */
#pragma once

#include "base/lanes.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __CUDACC__
#define SIMD_GROUP 4
#else
#define SIMD_GROUP 16
#endif

/* Each lane is 0 or -1. */
typedef struct {
    ALIGNED int32_t at[SIMD_GROUP];
} LaneMask;

KERNEL uint32_t mask_of(const LaneMask *flags) {
    uint32_t mask = 0;
#if defined(__AVX512DQ__)
    mask = _mm512_movepi32_mask(_mm512_load_si512(flags));
#elif defined(__SSE2__)
    for (int k = 0; k < 16; k += 4)
        mask |= (uint32_t)_mm_movemask_ps(_mm_load_ps((const float *)&flags->at[k])) << k;
#else
    for (int k = 0; k < SIMD_GROUP; k++)
        mask |= (uint32_t)flags->at[k] & 1U << k;
#endif
    return mask;
}

/* Copies the words of `lanes` that the mask has to `list`, which must have room for them all. */
#ifdef __CUDACC__
template <class Word> KERNEL void compact_lanes(Word *list, const Word *lanes, uint32_t mask) {
    IN_PARALLEL
    for (int k = 0; k < SIMD_GROUP; k++)
        if (mask >> k & 1)
            *list++ = lanes[k];
}
#else
KERNEL void compact_lanes(void *list, const void *lanes, uint32_t mask) {
#ifdef __AVX512F__
    _mm512_storeu_si512(list,
                        _mm512_maskz_compress_epi32((__mmask16)mask, _mm512_loadu_si512(lanes)));
#else
    for (char *word = list; mask; mask &= mask - 1, word += 4)
        memcpy(word, (const char *)lanes + (ptrdiff_t)4 * __builtin_ctz(mask), 4);
#endif
}
#endif
