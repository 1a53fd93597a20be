#include "cpu/simd/all.h"

const Stages stages_avx2 = STAGES("avx2");
