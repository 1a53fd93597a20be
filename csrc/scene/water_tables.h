/* The tables of water surfaces. */
#pragma once

#include "math/vector.h"

/* At one instant, a surface's height is the sum of its sinusoids, ripples and height grids. Phases
 * are in turns (2 pi radians), and lengths in metres. */

/* z = amplitude cos(k . p + phase) for the rest position p. A Gerstner wave also moves that point
 * horizontally, by -displacement sin(k . p + phase). */
typedef struct {
    _Alignas(16) Vec2 k; /* wave vector, in turns per metre */
    float amplitude, phase;
    Vec2 displacement;
} Sinusoid;

/* A circular wave packet: z = amplitude exp(-((r - radius) / width)^2) cos(k r + phase) / sqrt(r),
 * where r^2 = |p - center|^2 + core_radius^2. */
typedef struct {
    Vec2 center;
    float k, phase, amplitude, radius, width, core_radius;
} Ripple;

/* Bounds on the magnitude of a height, and of its first and second derivatives in any direction. */
typedef struct {
    float height, slope, curvature;
} HeightBounds;

/* A periodic bicubic B-spline. It stores (rows + 3) x (columns + 3) coefficients: the first three
 * rows and columns are repeated at the end, so that a lookup never wraps. */
typedef struct {
    Vec2 frequency, phase; /* periods per metre, and offset in periods, along x and y */
    int32_t columns, rows;
    int32_t first, first_strain; /* offsets in `heights`; the strains are for foam, or NONE */
    HeightBounds bounds;
} HeightGrid;

typedef struct {
    Bounds box; /* filled up to the surface; +-FAR where unbounded */
    float level;
    float error_bound;            /* on a height, before the term that grows with position */
    HeightBounds analytic, total; /* of the sinusoids and ripples; and of all terms */
    int32_t object, is_gerstner;
    int32_t first_sinusoid, sinusoid_count, first_ripple, ripple_count;
    int32_t first_grid, grid_count;                   /* by decreasing height */
    float foam_distance, foam_strain, foam_frequency; /* see geometry/water/foam.h */
} Water;
