/* The least of sixteen keys, which gcc cannot vectorise well. */
#pragma once

#include "base/compaction.h"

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
