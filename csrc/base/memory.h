/* Allocation of large, randomly accessed tables. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "base/platform.h"

#define HUGE_PAGE ((size_t)1 << 21) /* bytes */

/* Aligned to a cache line or, if large, to a huge page, which avoids most TLB misses. Returns NULL
 * on failure. Release it with free. */
static inline void *allocate_table(size_t bytes) {
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE_BYTES;
    size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    void *table = aligned_alloc(alignment, rounded);
#ifdef MADV_HUGEPAGE
    if (table && alignment == HUGE_PAGE)
        madvise(table, rounded, MADV_HUGEPAGE);
#endif
    return table;
}
