/* The terms of a water height field (see scene/water_tables.h), and the safe step for marching a
 * ray toward it. */
#pragma once

#include "math/warp.h"
#include "scene/texture.h"

/* Parts 0 to 2 of a body of water are its walls, numbered as a box's faces. */
enum { PART_SURFACE = 3, PART_FOAM };

/* Floor on det(I + J), which vanishes where Gerstner displacement pinches a crest to a cusp. */
#define MIN_GERSTNER_DETERMINANT 1e-6f

/* In widths beyond a ripple's radius. Its Gaussian envelope has underflowed to 0 by then. */
#define RIPPLE_CUTOFF 10

/* The rounding error of a wave's phase, as a displacement relative to the position. */
#define WAVE_PHASE_ERROR 0x1p-21f

/* Makes the step unbounded, rather than 0 / 0, for a ray parallel to flat water. */
#define WATER_MIN_GAP_RATE 1e-12f

/* A height above the water level in metres, and its gradient in x and y. */
typedef struct {
    float height;
    Vec2 slope;
} HeightSample;

KERNEL HeightSample add_heights(HeightSample a, HeightSample b) {
    HeightSample r = {a.height + b.height, vec2(a.slope.x + b.slope.x, a.slope.y + b.slope.y)};
    return r;
}

/* A sinusoid, or a sum of them, at a rest position: the one before Gerstner displacement.
 * Derivatives are with respect to that position. */
typedef struct {
    HeightSample surface;
    float strain; /* downward acceleration over g; a crest breaks near 0.4 */
    Vec2 displacement;
    float xx, xy, yy; /* J, the symmetric Jacobian of `displacement` */
} WaveSample;

/* (cos, sin) of any angle in turns. A GPU's fast intrinsics are accurate enough for waves. */
KERNEL Vec2 wave_cos_sin(float turns) {
#ifdef __CUDACC__
    float angle = 2 * PI * (turns - rintf(turns));
    return vec2(__cosf(angle), __sinf(angle));
#else
    return cos_sin_turns(fract(turns));
#endif
}

KERNEL WaveSample sinusoid_at(const Sinusoid *w, Vec2 p) {
    Vec2 phasor = wave_cos_sin(w->k.x * p.x + w->k.y * p.y + w->phase);
    float dz_dphase = -2 * PI * w->amplitude * phasor.y, gradient_scale = -2 * PI * phasor.x;
    WaveSample wave = {{w->amplitude * phasor.x, vec2(dz_dphase * w->k.x, dz_dphase * w->k.y)},
                       phasor.x *
                           (2 * PI * w->amplitude * sqrtf(w->k.x * w->k.x + w->k.y * w->k.y)),
                       vec2(-w->displacement.x * phasor.y, -w->displacement.y * phasor.y),
                       gradient_scale * (w->displacement.x * w->k.x),
                       gradient_scale * (w->displacement.x * w->k.y),
                       gradient_scale * (w->displacement.y * w->k.y)};
    return wave;
}

/* (I + J)^-1 v. It maps a displaced step to a step of the rest position and, as J is symmetric, a
 * gradient at rest to a displaced one. */
KERNEL Vec2 solve_jacobian(WaveSample wave, Vec2 v) {
    float inv_det =
        1 / maxf((1 + wave.xx) * (1 + wave.yy) - wave.xy * wave.xy, MIN_GERSTNER_DETERMINANT);
    return vec2(((1 + wave.yy) * v.x - wave.xy * v.y) * inv_det,
                ((1 + wave.xx) * v.y - wave.xy * v.x) * inv_det);
}

KERNEL HeightSample ripple_at(const Ripple *w, Vec2 p) {
    float x = p.x - w->center.x, y = p.y - w->center.y;
    float r = sqrtf(x * x + y * y + w->core_radius * w->core_radius),
          offset = minf((r - w->radius) / w->width, RIPPLE_CUTOFF);
    float envelope = w->amplitude * exp_neg(offset * offset) / sqrtf(r);
    Vec2 phasor = wave_cos_sin(w->k * r + w->phase);
    float radial_slope =
        -envelope * (phasor.x * (2 * offset / w->width + 0.5f / r) + 2 * PI * w->k * phasor.y) / r;
    HeightSample surface = {envelope * phasor.x, vec2(radial_slope * x, radial_slope * y)};
    return surface;
}

/* The cell of a HeightGrid that holds a point. */
typedef struct {
    int32_t first; /* of its 4 x 4 B-spline coefficients */
    Vec2 fraction; /* in [0, 1]^2 */
} GridCell;

KERNEL GridCell find_grid_cell(const HeightGrid *g, Vec2 p) {
    float x = fract(g->frequency.x * p.x + g->phase.x) * (float)g->columns;
    float y = fract(g->frequency.y * p.y + g->phase.y) * (float)g->rows;
    int32_t column = mini((int32_t)x, g->columns - 1), row = mini((int32_t)y, g->rows - 1);
    GridCell at = {row * (g->columns + 3) + column, vec2(x - (float)column, y - (float)row)};
    return at;
}

/* A uniform cubic B-spline segment at t in [0, 1]: (value, derivative). */
KERNEL Vec2 bspline_segment(float a, float b, float c, float d, float t) {
    float linear = 0.5f * (c - a), quadratic = 0.5f * (a + c) - b,
          cubic_term = (1.f / 6) * (d - a) + 0.5f * (b - c);
    return vec2(b + (1.f / 3) * quadratic + t * (linear + t * (quadratic + t * cubic_term)),
                linear + t * (2 * quadratic + 3 * t * cubic_term));
}

/* First pass of the bicubic: the value and y derivative of each of the cell's four columns.
 * `values` holds heights or strains. */
KERNEL void grid_interpolate_columns(const HeightGrid *g, const float *values, GridCell at,
                                     float *height, float *slope) {
    int64_t stride = g->columns + 3;
    const float *a = values + at.first, *b = a + stride, *c = b + stride, *d = c + stride;
    IN_PARALLEL
    for (int k = 0; k < 4; k++) {
        height[k] = bspline_segment(a[k], b[k], c[k], d[k], at.fraction.y).x;
        slope[k] = bspline_segment(a[k], b[k], c[k], d[k], at.fraction.y).y;
    }
}

/* Second pass: interpolates the columns' values h and y derivatives s along x. */
KERNEL HeightSample grid_interpolate_row(const HeightGrid *g, const float *h, const float *s,
                                         float t) {
    Vec2 along_x = bspline_segment(h[0], h[1], h[2], h[3], t);
    HeightSample r = {along_x.x, vec2(along_x.y * (g->frequency.x * (float)g->columns),
                                      bspline_segment(s[0], s[1], s[2], s[3], t).x *
                                          (g->frequency.y * (float)g->rows))};
    return r;
}

KERNEL HeightSample grid_at(const HeightGrid *g, const float *values, Vec2 p) {
    GridCell at = find_grid_cell(g, p);
    float height[4], slope[4];
    grid_interpolate_columns(g, values, at, height, slope);
    return grid_interpolate_row(g, height, slope, at.fraction.x);
}

/* A bound on the rounding error of the height at p, in metres. */
KERNEL float height_error(const Water *w, Vec2 p) {
    return w->error_bound + WAVE_PHASE_ERROR * w->total.slope * (fabsf(p.x) + fabsf(p.y));
}

/* A distance that a ray can advance without crossing a surface that is `gap` metres above or below
 * it.
 *
 * Per metre of ray, the gap grows by `gap_rate` here and would grow by `level_gap_rate` over level
 * water, and the ray moves `horizontal` in the plane. The result is the larger of the first-order
 * (Lipschitz) step from `slope` and the second-order step from `curvature`. The latter converges as
 * fast as Newton's method. */
KERNEL float water_safe_step(float gap, float gap_rate, float level_gap_rate, float horizontal,
                             float slope, float curvature) {
    float ray_curvature = curvature * horizontal * horizontal,
          root = sqrtf(gap_rate * gap_rate + 2 * ray_curvature * gap);
    float by_curvature = selectf(gap_rate < 0, 2 * gap, gap_rate + root + WATER_MIN_GAP_RATE) /
                         maxf(selectf(gap_rate < 0, root - gap_rate, ray_curvature), TINY);
    return minf(maxf(by_curvature, gap / maxf(slope * horizontal - level_gap_rate, TINY)), FAR);
}
