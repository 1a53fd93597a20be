#include "cpu/simd/all.h"

const Stages stages_avx512 = STAGES("avx512");
