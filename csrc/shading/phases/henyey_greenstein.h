/* The phase function of Henyey and Greenstein (1941). */
#pragma once

#include "scene/material_tables.h"

KERNEL float henyey_greenstein_eval(Phase phase, float one_minus_cos) {
    float g = phase.anisotropy;
    float base = maxf(square(1 - g) + 2 * g * one_minus_cos, square(1 - fabsf(g)));
    return (1 - g * g) / (4 * PI * base * sqrtf(base));
}

/* The inverse of its cdf, in a form that holds at g = 0. */
KERNEL float henyey_greenstein_sample(Phase phase, float u) {
    float g = phase.anisotropy;
    return minf(2 * u * (1 + g - g * u) * square((1 - g) / (1 + g - 2 * g * u)), 2);
}
