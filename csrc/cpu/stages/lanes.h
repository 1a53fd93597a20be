/* What gcc cannot vectorise over sixteen lanes: packing some together, and finding the least. */
#pragma once

#include "cpu/rays.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* Each lane is 0 or -1. */
typedef struct {
    _Alignas(64) int32_t at[16];
} Flags;

KERNEL uint32_t mask_of(const Flags *flags) {
    uint32_t mask = 0;
#if defined(__AVX512DQ__)
    mask = _mm512_movepi32_mask(_mm512_load_si512(flags));
#elif defined(__SSE2__)
    for (int k = 0; k < 16; k += 4)
        mask |= (uint32_t)_mm_movemask_ps(_mm_load_ps((const float *)&flags->at[k])) << k;
#else
    for (int k = 0; k < 16; k++)
        mask |= (uint32_t)flags->at[k] & 1U << k;
#endif
    return mask;
}

/* Copies the words of `lanes` that the mask has to `list`, which must have room for all sixteen. */
KERNEL void pack_lanes(void *list, const void *lanes, uint32_t mask) {
#ifdef __AVX512F__
    _mm512_storeu_si512(list,
                        _mm512_maskz_compress_epi32((__mmask16)mask, _mm512_loadu_si512(lanes)));
#else
    for (char *word = list; mask; mask &= mask - 1, word += 4)
        memcpy(word, (const char *)lanes + (ptrdiff_t)4 * __builtin_ctz(mask), 4);
#endif
}

#define NO_KEY 0x7fffffffU

/* None is above NO_KEY. */
typedef struct {
    _Alignas(64) uint32_t at[16];
} Keys;

/* The least of the keys that are at least `floor`; or NO_KEY. It takes long to come, so a loop
 * should only store it. */
KERNEL uint32_t least_key(const Keys *keys, uint32_t floor) {
#ifdef __AVX512F__
    __m512i all = _mm512_load_si512(keys);
    __mmask16 left = _mm512_cmpge_epu32_mask(all, _mm512_set1_epi32((int)floor));
    return _mm512_reduce_min_epu32(_mm512_mask_mov_epi32(_mm512_set1_epi32(NO_KEY), left, all));
#else
    int32_t least = NO_KEY;
#pragma GCC unroll 1
    for (int k = 0; k < 16; k++)
        least = mini(least, (int32_t)(keys->at[k] | (NO_KEY & -(uint32_t)(keys->at[k] < floor))));
    return (uint32_t)least;
#endif
}
