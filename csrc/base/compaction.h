/* Masks and stream compaction over a SIMD group: the items that one ray tests at once, such as the
 * child boxes of a node. */
#pragma once

#include "base/lanes.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __CUDACC__
#define SIMD_GROUP 4 /* one 16-byte load */
#else
#define SIMD_GROUP 16 /* one AVX-512 register */
#endif

/* Each lane is 0 (false) or -1 (true). */
typedef struct {
    ALIGNED int32_t at[SIMD_GROUP];
} LaneMask;

/* Bit k of the result is lane k. */
KERNEL uint32_t mask_of(const LaneMask *flags) {
    uint32_t mask = 0;
#if defined(__AVX512DQ__)
    mask = _mm512_movepi32_mask(_mm512_load_si512(flags));
#elif defined(__SSE2__)
    for (int k = 0; k < SIMD_GROUP; k += 4)
        mask |= (uint32_t)_mm_movemask_ps(_mm_load_ps((const float *)&flags->at[k])) << k;
#else
    for (int k = 0; k < SIMD_GROUP; k++)
        mask |= (uint32_t)flags->at[k] & 1U << k;
#endif
    return mask;
}

/* Copies the 32-bit words of `lanes` whose mask bits are set to the front of `list`, which must
 * have room for SIMD_GROUP words. */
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
