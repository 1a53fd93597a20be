/* The height of a water surface, and how far a ray can safely go toward it. */
#pragma once

#include "math/warp.h"
#include "scene/texture.h"

/* The parts of a body of water are those of a box, and then these. */
enum { PART_SURFACE = 3, PART_FOAM };

/* A height above the level, with its gradient. */
typedef struct {
    float height;
    Vec2 slope;
} Rise;

KERNEL Rise add_rise(Rise a, Rise b) {
    Rise r = {a.height + b.height, vec2(a.slope.x + b.slope.x, a.slope.y + b.slope.y)};
    return r;
}

/* Sums over trains, for the water whose place at rest is given. Derivatives are by that place. */
typedef struct {
    Rise rise;
    float strain; /* the downward acceleration over g; a crest breaks near 0.4 */
    Vec2 moved;
    float xx, xy, yy; /* the Jacobian of `moved` */
} Orbit;

/* (cos, sin) of any number of turns. A GPU's own are as good as the polynomials, for a wave. */
KERNEL Vec2 wave_at(float turns) {
#ifdef __CUDACC__
    float angle = 2 * PI * (turns - rintf(turns));
    return vec2(__cosf(angle), __sinf(angle));
#else
    return cos_sin_turns(fract(turns));
#endif
}

KERNEL Orbit train_at(const Sinusoid *w, Vec2 p) {
    Vec2 turn = wave_at(w->k.x * p.x + w->k.y * p.y + w->phase);
    float fall = -2 * PI * w->amplitude * turn.y, squeeze = -2 * PI * turn.x;
    Orbit o = {{w->amplitude * turn.x, vec2(fall * w->k.x, fall * w->k.y)},
               turn.x * (2 * PI * w->amplitude * sqrtf(w->k.x * w->k.x + w->k.y * w->k.y)),
               vec2(-w->displacement.x * turn.y, -w->displacement.y * turn.y),
               squeeze * (w->displacement.x * w->k.x),
               squeeze * (w->displacement.x * w->k.y),
               squeeze * (w->displacement.y * w->k.y)};
    return o;
}

/* From a step or a gradient in the plane to one in the places at rest, or back: J is symmetric. */
KERNEL Vec2 unsqueeze(Orbit o, Vec2 v) {
    float rate = 1 / maxf((1 + o.xx) * (1 + o.yy) - o.xy * o.xy, 1e-6f);
    return vec2(((1 + o.yy) * v.x - o.xy * v.y) * rate, ((1 + o.xx) * v.y - o.xy * v.x) * rate);
}

KERNEL Rise ring_at(const Ripple *w, Vec2 p) {
    float x = p.x - w->center.x, y = p.y - w->center.y;
    float r = sqrtf(x * x + y * y + w->core_radius * w->core_radius),
          off = minf((r - w->radius) / w->width, 10);
    float size = w->amplitude * exp_neg(off * off) / sqrtf(r);
    Vec2 turn = wave_at(w->k * r + w->phase);
    float outward = -size * (turn.x * (2 * off / w->width + 0.5f / r) + 2 * PI * w->k * turn.y) / r;
    Rise rise = {size * turn.x, vec2(outward * x, outward * y)};
    return rise;
}

/* Where a point lies in a grid: the first of its 4 x 4 coefficients, and how far across the cell.
 */
typedef struct {
    int32_t first;
    Vec2 within;
} GridPlace;

KERNEL GridPlace grid_place(const HeightGrid *g, Vec2 p) {
    float x = fract(g->frequency.x * p.x + g->phase.x) * (float)g->columns;
    float y = fract(g->frequency.y * p.y + g->phase.y) * (float)g->rows;
    int32_t column = mini((int32_t)x, g->columns - 1), row = mini((int32_t)y, g->rows - 1);
    GridPlace at = {row * (g->columns + 3) + column, vec2(x - (float)column, y - (float)row)};
    return at;
}

/* A cubic B-spline through four coefficients, and its derivative. */
KERNEL Vec2 spline(float a, float b, float c, float d, float t) {
    float linear = 0.5f * (c - a), bend = 0.5f * (a + c) - b,
          twist = (1.f / 6) * (d - a) + 0.5f * (b - c);
    return vec2(b + (1.f / 3) * bend + t * (linear + t * (bend + t * twist)),
                linear + t * (2 * bend + 3 * t * twist));
}

/* Down the four columns: their heights, and their slopes along y. `values` are heights or strains.
 */
KERNEL void grid_columns(const HeightGrid *g, const float *values, GridPlace at, float *height,
                         float *slope) {
    int64_t stride = g->columns + 3;
    const float *a = values + at.first, *b = a + stride, *c = b + stride, *d = c + stride;
    IN_PARALLEL
    for (int k = 0; k < 4; k++) {
        height[k] = spline(a[k], b[k], c[k], d[k], at.within.y).x;
        slope[k] = spline(a[k], b[k], c[k], d[k], at.within.y).y;
    }
}

/* And then across them. */
KERNEL Rise grid_rise(const HeightGrid *g, const float *h, const float *s, float t) {
    Vec2 across = spline(h[0], h[1], h[2], h[3], t);
    Rise r = {across.x,
              vec2(across.y * (g->frequency.x * (float)g->columns),
                   spline(s[0], s[1], s[2], s[3], t).x * (g->frequency.y * (float)g->rows))};
    return r;
}

KERNEL Rise grid_at(const HeightGrid *g, const float *values, Vec2 p) {
    GridPlace at = grid_place(g, p);
    float height[4], slope[4];
    grid_columns(g, values, at, height, slope);
    return grid_rise(g, height, slope, at.within.x);
}

/* Bounds the rounding error of a height at p. */
KERNEL float height_error(const Water *w, Vec2 p) {
    return w->error_bound + 0x1p-21f * w->total.slope * (fabsf(p.x) + fabsf(p.y));
}

/* How far a ray can go without crossing a surface that is `gap` above or below it. The gap grows at
 * `opening` for each metre now, and at `climb` were the surface level; `run` is the ray's
 * horizontal speed. The bound on curvature makes the last steps converge as fast as Newton's. */
KERNEL float safe_step(float gap, float opening, float climb, float run, float slope,
                       float curvature) {
    float bend = curvature * run * run, root = sqrtf(opening * opening + 2 * bend * gap);
    float by_curvature = selectf(opening < 0, 2 * gap, opening + root + 1e-12f) /
                         maxf(selectf(opening < 0, root - opening, bend), TINY);
    return minf(maxf(by_curvature, gap / maxf(slope * run - climb, TINY)), FAR);
}
