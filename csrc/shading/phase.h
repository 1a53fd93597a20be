/* The phase function interface. Each model in shading/phases defines
 *
 *     float <prefix>_eval(Phase phase, float one_minus_cos);
 *     float <prefix>_sample(Phase phase, float u);
 *
 * The scattering angle theta is given as 1 - cos theta, which keeps a narrow forward peak exact.
 * Sampling is exact, so the value in 1/sr is also the pdf, in both directions. */
#pragma once

#include "shading/phases/henyey_greenstein.h"

#define PHASE_SELECT(own_kind, prefix, value, phase, one_minus_cos)                                \
    (value) = selectf(PHASE_COUNT == 1 || (phase).kind == (own_kind),                              \
                      prefix##_eval(phase, one_minus_cos), value);

/* Evaluates every model and keeps one. A switch would stop the loop over a leaf's photons from
 * vectorising, which makes a render in scattering water 1.8 times slower. */
KERNEL float phase_eval(Phase phase, float one_minus_cos) {
    float value = 0;
    EACH_PHASE(PHASE_SELECT, value, phase, one_minus_cos)
    return value;
}

#define PHASE_CASE(kind, prefix, ...)                                                              \
    case kind:                                                                                     \
        return prefix##_sample(__VA_ARGS__);

/* Returns 1 - cos theta. */
KERNEL float phase_sample(Phase phase, float u) {
    switch (phase.kind) { EACH_PHASE(PHASE_CASE, phase, u) }
    __builtin_unreachable();
}
