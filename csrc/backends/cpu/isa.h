/* Run-time dispatch: the stages are compiled once for each instruction set, by isa_*.c. */
#pragma once

#include "host/entry_points.h"

extern const EntryPoints entry_points_baseline, entry_points_avx2, entry_points_avx512;

/* The sets that this processor supports, fastest first, terminated by NULL. */
const EntryPoints *const *usable_entry_points(void);
