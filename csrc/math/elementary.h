/* Polynomial sine, arctangent, exponential and logarithm, good to float32: a libm call stops the
 * vectoriser. */
#pragma once

#include "math/vector.h"

/* a + b x + c x^2 + d x^3 */
KERNEL float cubic(float x, float a, float b, float c, float d) {
    return mul_add(mul_add(mul_add(d, x, c), x, b), x, a);
}

/* (cos, sin) of 2 pi turns, for turns in [0, 1]: minimax polynomials at half the angle. */
KERNEL Vec2 cos_sin_turns(float turns) {
    float a = PI * (turns - selectf(turns > 0.5f, 1, 0)), q = a * a;
    float s = cubic(q, -1.666665955e-1f, 8.333066212e-3f, -1.980960018e-4f, 2.605774215e-6f);
    float c = cubic(q, -4.999993228e-1f, 4.166398909e-2f, -1.385592418e-3f, 2.319431342e-5f);
    s = mul_add(a * q, s, a), c = mul_add(q, c, 1);
    return vec2((c - s) * (c + s), 2 * s * c);
}

/* The angle of (x, y) in turns, in [-0.5, 0.5]: a Taylor series within 22.5 degrees. */
KERNEL float atan2_turns(float x, float y) {
    float ax = fabsf(x), ay = fabsf(y), low = minf(ax, ay), high = maxf(maxf(ax, ay), TINY);
    bool past = low > 0.41421356f * high;
    float t = selectf(past, low - high, low) / selectf(past, low + high, high), q = t * t;
    float tail = cubic(-q, 1.f / 9, 1.f / 11, 1.f / 13, 1.f / 15);
    float a = t * cubic(-q, 1, 1.f / 3, 0.2f, mul_add(-q, tail, 1.f / 7)) * (0.5f / PI);
    a += selectf(past, 0.125f, 0);
    a = selectf(ay > ax, 0.25f - a, a);
    return copysignf(selectf(x < 0, 0.5f - a, a), y);
}

/* exp(-x) for x >= 0, and exactly 0 past float32's range. */
KERNEL float exp_neg(float x) {
    float bounded = minf(x, 88);
    int32_t halvings = (int32_t)(bounded * 1.44269504f + 0.5f);
    float r = (float)halvings * 0.693359375f - bounded - (float)halvings * 2.12194440e-4f;
    float tail = cubic(r, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720);
    union {
        int32_t bits;
        float value;
    } power = {(127 - halvings) << 23};
    return power.value * cubic(r, 1, 1, 0.5f, tail);
}

/* For a normal, positive x. */
KERNEL float fast_log(float x) {
    union {
        float value;
        int32_t bits;
    } m = {x};
    int32_t doublings =
        (m.bits + 0x004afb0d) / 0x00800000 - 127; /* leaves it within sqrt(2) of 1 */
    m.bits -= doublings * 0x00800000;
    float s = (m.value - 1) / (m.value + 1), q = s * s;
    return 0.693147181f * (float)doublings +
           2 * s * cubic(q, 1, 1.f / 3, 0.2f, mul_add(q, 1.f / 9, 1.f / 7));
}
