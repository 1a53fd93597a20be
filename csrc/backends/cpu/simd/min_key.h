/* A horizontal minimum over sixteen keys, which gcc does not vectorise well by itself. */
#pragma once

#include "base/compaction.h"

#define MISS_KEY 0x7fffffffU

/* No key exceeds MISS_KEY. */
typedef struct {
    _Alignas(64) uint32_t at[16];
} SortKeys;

/* The smallest key >= lower_bound, or MISS_KEY. Its latency is long, so a loop should only store
 * the result, and use it in a later one. */
KERNEL uint32_t min_key(const SortKeys *keys, uint32_t lower_bound) {
#ifdef __AVX512F__
    __m512i all = _mm512_load_si512(keys);
    __mmask16 eligible = _mm512_cmpge_epu32_mask(all, _mm512_set1_epi32((int)lower_bound));
    return _mm512_reduce_min_epu32(
        _mm512_mask_mov_epi32(_mm512_set1_epi32(MISS_KEY), eligible, all));
#else
    int32_t smallest = MISS_KEY;
#pragma GCC unroll 1
    for (int k = 0; k < 16; k++)
        smallest = mini(
            smallest, (int32_t)(keys->at[k] | (MISS_KEY & -(uint32_t)(keys->at[k] < lower_bound))));
    return (uint32_t)smallest;
#endif
}
