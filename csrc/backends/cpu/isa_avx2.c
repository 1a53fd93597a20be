#include "backends/cpu/simd/backend.h"

const EntryPoints entry_points_avx2 = ENTRY_POINTS("avx2");
