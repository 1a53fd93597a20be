/* Water surfaces. */
#pragma once

#include "math/vector.h"

/* A water surface at one moment is the sum of its trains, rings and grids. Phases are in turns. */

/* z = amplitude cos(k . p + phase), where the water has moved from p by -sway sin(the same). */
typedef struct {
    _Alignas(16) Vec2 k; /* turns per metre */
    float amplitude, phase;
    Vec2 displacement;
} Sinusoid;

/* z = amplitude exp(-((r - radius) / width)^2) cos(k r + phase) / sqrt(r), where r is the distance
 * from a point `blunt` above the centre. */
typedef struct {
    Vec2 center;
    float k, phase, amplitude, radius, width, core_radius;
} Ripple;

/* Bounds on a height, and on its first and second derivatives in any direction. */
typedef struct {
    float height, slope, curvature;
} HeightBounds;

/* A periodic cubic B-spline. Its rows + 3 by columns + 3 coefficients repeat the first three. */
typedef struct {
    Vec2 frequency, phase; /* of its period along x and y */
    int32_t columns, rows;
    int32_t first, first_strain; /* in `heights`; the second is for foam, or NONE */
    HeightBounds bounds;
} HeightGrid;

typedef struct {
    Bounds box; /* the water fills it up to the surface; FAR where it has no end */
    float level;
    float error_bound;            /* the least rounding error of a height */
    HeightBounds analytic, total; /* of the trains and rings; and with the grids */
    int32_t object, is_gerstner;
    int32_t first_sinusoid, sinusoid_count, first_ripple, ripple_count;
    int32_t first_grid, grid_count;                   /* the tallest first */
    float foam_distance, foam_strain, foam_frequency; /* see geometry/water/foam.h */
} Water;
