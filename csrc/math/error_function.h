/* The error function and its inverse, without libm. */
#pragma once

#include "math/elementary.h"

#define INV_SQRT_PI 0.564189584f
#define MIN_ONE_MINUS_ERF2 1e-7f /* float32 has no value nearer to 1; erf^-1 is 3.8 there */

/* erf(x) for x >= 0, given exp(-x^2). Abramowitz and Stegun 7.1.26, within 1.5e-7. */
KERNEL float erf_given(float x, float gaussian) {
    float t = 1 / mul_add(0.3275911f, x, 1);
    float tail = cubic(t, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f);
    return 1 - t * mul_add(t, tail, 0.254829592f) * gaussian;
}

/* For x in [-1, 1]. A minimax rational function of w = -ln(1 - x^2), the variable of Giles (2010),
 * with a relative error of 1.4e-5. */
KERNEL float inverse_erf(float x) {
    float w = -fast_log(maxf((1 - x) * (1 + x), MIN_ONE_MINUS_ERF2));
    return x * cubic(w, 8.86238916e-1f, 3.00498388e-1f, 5.37736842e-2f, 5.48844668e-3f) /
           cubic(w, 1, 7.73033048e-2f, 2.75318947e-2f, 3.99821987e-4f);
}
