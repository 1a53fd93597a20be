#include "backends/cpu/simd/backend.h"

const EntryPoints entry_points_avx512 = ENTRY_POINTS("avx512");
