#include "cpu/simd/all.h"

const Stages stages_baseline = STAGES("baseline");
