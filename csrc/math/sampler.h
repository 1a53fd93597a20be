/* Owen-scrambled Sobol points, keyed by seed, index and dimension (Burley 2020). Every dimension
 * is the first one or two of Sobol's with the points shuffled, so there is no table and no last
 * dimension. */
#pragma once

#include "math/vector.h"

typedef struct {
    uint32_t seed;           /* of a pixel, or of a pass of photons */
    uint32_t reversed_index; /* the sample's number, bits reversed */
} Sampler;

/* The finaliser of MurmurHash3. */
KERNEL uint32_t hash(uint32_t x) {
    x = (x ^ (x >> 16)) * 0x85ebca6bU;
    x = (x ^ (x >> 13)) * 0xc2b2ae35U;
    return x ^ (x >> 16);
}

KERNEL uint32_t hash_pair(uint32_t a, uint32_t b) { return hash(a ^ hash(b + 0x9e3779b9U)); }

KERNEL uint32_t swap_groups(uint32_t x, int width, uint32_t mask) {
    return ((x >> width) & mask) | ((x & mask) << width);
}

KERNEL uint32_t reverse_bits(uint32_t x) {
#ifdef __CUDACC__
    return __brev(x);
#else
#if defined(__SSE2__) && !defined(__SSSE3__)
    /* No byte shuffle here, so keep the compiler from seeing a byte swap that it cannot vectorise.
     */
    x = swap_groups(swap_groups(swap_groups(x, 16, 0xffffU), 1, 0x55555555U), 8, 0x00ff00ffU);
#else
    x = swap_groups(__builtin_bswap32(x), 1, 0x55555555U);
#endif
    return swap_groups(swap_groups(x, 2, 0x33333333U), 4, 0x0f0f0f0fU);
#endif
}

/* A random permutation in which a bit depends only on those below it: Owen's scramble of a
 * bit-reversed number. The constants are Vegdahl's (2021). */
KERNEL uint32_t scramble(uint32_t x, uint32_t key) {
    x ^= x * 0x3d20adeaU;
    x += key;
    x *= (key >> 16) | 1;
    x ^= x * 0x05526c56U;
    return x ^ (x * 0x53a22864U);
}

/* Sobol's second dimension, bit-reversed: the index times Pascal's triangle modulo 2. */
KERNEL uint32_t sobol_dimension_1(uint32_t x) {
    x ^= (x >> 1) & 0x55555555U;
    x ^= (x >> 2) & 0x33333333U;
    x ^= (x >> 4) & 0x0f0f0f0fU;
    x ^= (x >> 8) & 0x00ff00ffU;
    return x ^ (x >> 16);
}

/* In (0, 1): the centres of 2^23 equal cells. */
KERNEL float unit_float(uint32_t bits) { return ((float)(int32_t)(bits >> 9) + 0.5f) * 0x1p-23f; }

KERNEL Sampler make_sampler(uint32_t seed, uint32_t index) {
    Sampler s = {seed, reverse_bits(index)};
    return s;
}

KERNEL Vec2 sample_2d(Sampler s, uint32_t dimension) {
    uint32_t key = hash_pair(s.seed, dimension);
    uint32_t index = reverse_bits(scramble(s.reversed_index, key));
    uint32_t x_key = hash(key + 1), y_key = hash(key + 2);
    return vec2(unit_float(reverse_bits(scramble(index, x_key))),
                unit_float(reverse_bits(scramble(sobol_dimension_1(index), y_key))));
}

KERNEL float sample_1d(Sampler s, uint32_t dimension) { return sample_2d(s, dimension).x; }

/* Unstratified and cheaper, for choices that seldom matter. */
KERNEL uint32_t random_bits(Sampler s, uint32_t dimension) {
    return hash(hash_pair(s.seed, dimension) + s.reversed_index * 0x2545f491U +
                (s.reversed_index >> 15));
}

KERNEL Vec2 random_2d(Sampler s, uint32_t dimension) {
    uint32_t bits = random_bits(s, dimension);
    return vec2(unit_float(bits), unit_float(hash(bits + 1)));
}

/* What a number is drawn for. A vertex at depth d uses dimension(d, use); depth 0 is the camera or
 * the light. */
typedef enum {
    DIM_POSITION,
    DIM_DIRECTION,
    DIM_WAVELENGTH,
    DIM_LIGHT,
    DIM_LAYER,
    DIM_FRESNEL,
    DIM_MULTIPLE_SCATTERING,
    DIM_ROULETTE,
    DIM_UNFOLD,
    DIM_LIGHT_UNFOLD,
    DIM_LEAVES,
    DIM_GATHER,
    DIM_COVERAGE,
    DIM_FREE_FLIGHT,
    DIM_SEGMENT,
    DIM_FOAM,
    DIM_PORTAL,
    DIM_ROUTE,
    DIMENSIONS_PER_VERTEX
} SampleUse;

KERNEL uint32_t dimension(int32_t depth, SampleUse use) {
    return (uint32_t)depth * DIMENSIONS_PER_VERTEX + use;
}

/* Fresh numbers, for a use that comes up again at one depth. */
KERNEL Sampler reseed(Sampler s, uint32_t trial) {
    s.seed += trial * 0x9e3779b9U;
    return s;
}

/* A stream of plain numbers, where their count is not known in advance. */
KERNEL float next_random(uint32_t *state) {
    *state += 0x9e3779b9U;
    return unit_float(hash(*state));
}
