#include "backends/cpu/simd/backend.h"

const EntryPoints entry_points_baseline = ENTRY_POINTS("baseline");
