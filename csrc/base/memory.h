/* Memory for tables that are read at random. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)1 << 21)

/* Aligned for SIMD, and on huge pages if large, which spares a page walk on most reads. Release it
 * with free. */
static inline void *allocate_table(size_t bytes) {
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : 64;
    size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    void *table = aligned_alloc(alignment, rounded);
#ifdef MADV_HUGEPAGE
    if (table && alignment == HUGE_PAGE)
        madvise(table, rounded, MADV_HUGEPAGE);
#endif
    return table;
}
