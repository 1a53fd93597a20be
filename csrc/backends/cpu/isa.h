/* The entry points for each instruction set. */
#pragma once

#include "host/entry_points.h"

extern const EntryPoints entry_points_baseline, entry_points_avx2, entry_points_avx512;

/* Those that this processor can run, fastest first, ending with NULL. */
const EntryPoints *const *usable_entry_points(void);
