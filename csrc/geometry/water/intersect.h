/* Ray-water intersection. The surface is a height function rather than a mesh, so it has no facets,
 * may be unbounded, and animates without a BVH build. Rays march through the wave layer, the slab
 * that the waves can reach, in steps that the bounds on slope and curvature prove safe. */
#pragma once

#include "geometry/water/wave_sums.h"

/* A ray still skimming the crests after WATER_EXACT_STEPS is near the horizon. From then on a step
 * is at least (step number * WATER_STEP_GROWTH * t), and may skip a crest. Until then it is at
 * least WATER_MIN_STEP * t, two ulps, so that t always advances. */
#define WATER_EXACT_STEPS 512
#define WATER_STEP_GROWTH 0x1p-18f
#define WATER_MIN_STEP 0x1p-22f

/* A ray misses after this many steps, or this many metres. */
#define WATER_MAX_STEPS 4096
#define WATER_MAX_DISTANCE 1e14f

/* Floor on a direction component, so that the distance to a plane at FAR stays finite. */
#define WATER_MIN_DIRECTION 1e-19f

/* In height errors: the padding of the wave layer and the error bound of a hit. It exceeds the
 * one height error within which the march accepts a hit. */
#define WATER_ERROR_MARGIN 4

/* The remaining grids are skipped while the gap exceeds their total height by this factor, plus
 * GRID_SKIP_ERRORS height errors. What is left of the gap then still allows a useful step. */
#define GRID_SKIP_FACTOR 1.5f
#define GRID_SKIP_ERRORS 2

typedef enum { WATER_MARCHING, WATER_HIT, WATER_MISSED } WaterMarchState;

/* A side is 1 above the surface, -1 below it, and 0 while unknown. */
typedef struct {
    /* By lane. The rays that are still marching are kept compacted at the front. */
    Lanes(int32_t) ray;          /* its index in the batch */
    Lanes(int32_t) state;        /* a WaterMarchState */
    Vec3Lanes origin, direction; /* the ray, restarted where it enters the wave layer */
    Lanes(float) start;          /* the distance to there from the true origin */
    Lanes(float) t, end;         /* from the restarted origin */
    Lanes(float) exit_side;      /* a ray on this side must hit before it leaves the layer; or 0 */
    Lanes(float) side;
    Lanes(float) skipped_height;           /* bounds the grids that this step skips */
    Lanes(float) max_slope, max_curvature; /* bound the terms that it includes */
    WaveSums sums;

    /* By ray. */
    Lanes(float) enter, leave; /* its span in the water's box */
    Lanes(int32_t) enter_part, leave_part;
    Lanes(float) entry_side;      /* where that span starts */
    Lanes(int32_t) crosses_layer; /* from top to bottom or the reverse, so it must hit */
} WaterMarch;

KERNEL Span water_slab_span(float low, float high, float o, float d, int32_t part) {
    float inv_d = 1 / copysignf(maxf(fabsf(d), WATER_MIN_DIRECTION), d), a = (low - o) * inv_d,
          b = (high - o) * inv_d;
    Span s = {shape_hit(minf(a, b), part), shape_hit(maxf(a, b), part)};
    return s;
}

/* Clips ray i to the water's box and the wave layer, into lane i. Nothing is left if end < 0. */
KERNEL void clip_to_layer_lane(const Water *w, const RayBatch *rays, WaterMarch *m, int32_t i) {
    Vec3 o = get3(&rays->origin, i), d = get3(&rays->direction, i);
    Span box = span_intersection(
        span_intersection(water_slab_span(w->box.low.x, w->box.high.x, o.x, d.x, 0),
                          water_slab_span(w->box.low.y, w->box.high.y, o.y, d.y, 1)),
        water_slab_span(w->box.low.z, FAR, o.z, d.z, 2));
    float half_thickness =
        w->total.height + WATER_ERROR_MARGIN * w->error_bound + POSITION_ERROR * fabsf(o.z);
    Span layer = water_slab_span(w->level - half_thickness, w->level + half_thickness, o.z, d.z, 0);
    float first = maxf(box.enter.t, 0), start = maxf(first, layer.enter.t);
    float last = minf(minf(box.leave.t, layer.leave.t), minf(rays->t[i], WATER_MAX_DISTANCE));
    bool starts_in_layer = (layer.enter.t <= first) & (first <= layer.leave.t);
    m->enter[i] = box.enter.t, m->enter_part[i] = box.enter.part;
    m->leave[i] = box.leave.t, m->leave_part[i] = box.leave.part;
    m->entry_side[i] =
        selectf(starts_in_layer, 0, selectf(first < layer.enter.t, -sign(d.z), sign(d.z)));
    m->start[i] = start;
    m->end[i] = last - start;
    m->exit_side[i] = selectf(last == layer.leave.t, -sign(d.z), 0);
    m->crosses_layer[i] = (first < layer.enter.t) & (last == layer.leave.t);
}

KERNEL void begin_water_step_lane(const Water *w, WaterMarch *m, int32_t i) {
    Vec3 p = advance(get3(&m->origin, i), get3(&m->direction, i), m->t[i]);
    set2(&m->sums.at, i, vec2(p.x, p.y));
    m->skipped_height[i] = 0;
    m->max_slope[i] = w->total.slope;
    m->max_curvature[i] = w->total.curvature;
}

typedef struct {
    ALIGNED Lanes(float[4]) height;
    Lanes(float[4]) slope;
    Vec2Lanes fraction;
    Lanes(int32_t) first;
} GridLanes;

/* `included` bounds the terms summed so far. A ray that is well clear of them skips this grid and
 * all later ones, and so takes a longer step. */
KERNEL void find_grid_cell_lane(const Water *w, const HeightGrid *grid, HeightBounds included,
                                WaterMarch *m, GridLanes *g, int32_t i) {
    Vec2 p = get2(&m->sums.at, i);
    float skipped_height = w->total.height - included.height;
    float gap =
        m->side[i] * (m->origin.z[i] + m->t[i] * m->direction.z[i] - w->level - m->sums.height[i]);
    bool skips_rest =
        (m->skipped_height[i] == 0) & (included.height > 0) &
        (gap > GRID_SKIP_FACTOR * skipped_height + GRID_SKIP_ERRORS * height_error(w, p));
    m->skipped_height[i] = selectf(skips_rest, maxf(skipped_height, TINY), m->skipped_height[i]);
    m->max_slope[i] = selectf(skips_rest, included.slope, m->max_slope[i]);
    m->max_curvature[i] = selectf(skips_rest, included.curvature, m->max_curvature[i]);
    GridCell at = find_grid_cell(grid, p);
    g->first[i] = selecti(m->skipped_height[i] > 0, 0, at.first); /* cell 0 stays cached */
    set2(&g->fraction, i, at.fraction);
}

KERNEL void add_grid_lane(const HeightGrid *grid, const GridLanes *g, WaterMarch *m, int32_t i) {
    HeightSample r = grid_interpolate_row(grid, g->height[i], g->slope[i], g->fraction.x[i]);
    float used = selectf(m->skipped_height[i] > 0, 0, 1);
    HeightSample term = {used * r.height, vec2(used * r.slope.x, used * r.slope.y)};
    set_height(&m->sums, i, add_heights(get_height(&m->sums, i), term));
}

/* Adds the height grids to the sums, tallest first. */
STAGE void add_grids(const Scene *scene, const Water *source, WaterMarch *m, int32_t count) {
    Water w = *source;
    HeightBounds included = w.analytic;
    GridLanes g;
    for (int32_t k = 0; k < w.grid_count; k++) {
        HeightGrid grid = scene->grids[w.first_grid + k];
        EACH_LANE (i, 0, count)
            find_grid_cell_lane(&w, &grid, included, m, &g, i);
        for (int64_t i = 0; i < count; i++)
            grid_interpolate_columns(&grid, scene->heights + grid.first,
                                     MAKE(GridCell, g.first[i], get2(&g.fraction, (int32_t)i)),
                                     g.height[i], g.slope[i]);
        EACH_LANE (i, 0, count)
            add_grid_lane(&grid, &g, m, i);
        included.height += grid.bounds.height, included.slope += grid.bounds.slope;
        included.curvature += grid.bounds.curvature;
    }
}

/* Tests for a hit at t, and otherwise advances t by a safe step. */
KERNEL void water_step_lane(const Water *w, float min_relative_step, WaterMarch *m, int32_t i) {
    Vec3 d = get3(&m->direction, i);
    HeightSample surface = get_height(&m->sums, i);
    float above = m->origin.z[i] + m->t[i] * d.z - w->level - surface.height;
    float side = selectf(m->side[i] == 0, sign(above), m->side[i]),
          gap = side * above - m->skipped_height[i];
    float gap_rate = side * (d.z - surface.slope.x * d.x - surface.slope.y * d.y);
    float error = height_error(w, get2(&m->sums.at, i));
    /* Far from the origin, rounding can put the surface outside the layer. A ray that crosses the
     * layer hits all the same. */
    bool crosses = side == m->exit_side[i], must_hit = crosses & (m->t[i] >= m->end[i]);
    bool hit = ((gap <= error) & (gap_rate < 0)) | must_hit;
    set2(
        &m->sums.slope, i,
        vec2(selectf(gap_rate < 0, surface.slope.x, 0), selectf(gap_rate < 0, surface.slope.y, 0)));
    float step =
        water_safe_step(maxf(gap, error), gap_rate, side * d.z, sqrtf(d.x * d.x + d.y * d.y),
                        m->max_slope[i], m->max_curvature[i]);
    float t = m->t[i] + selectf(hit, 0, maxf(step, min_relative_step * m->t[i]));
    t = selectf(crosses, minf(t, m->end[i]), t);
    m->side[i] = side;
    m->t[i] = t;
    m->state[i] = selecti(hit, WATER_HIT, selecti(t > m->end[i], WATER_MISSED, WATER_MARCHING));
}

KERNEL void set_water_hit(const Water *w, RayBatch *rays, int32_t i, float t, int32_t part, Vec3 p,
                          Vec3 normal) {
    SurfaceLanes *out = &rays->surfaces;
    float error = WATER_ERROR_MARGIN * height_error(w, vec2(p.x, p.y));
    rays->t[i] = t, rays->object[i] = w->object, rays->part[i] = part;
    set3(&out->position, i, p);
    set3(&out->normal, i, normal);
    set3(&out->shading, i, normal);
    set3(&out->error_bound, i,
         advance(
             vec3(WATER_ERROR_MARGIN * w->error_bound, WATER_ERROR_MARGIN * w->error_bound, error),
             abs3(p), POSITION_ERROR));
    out->u[i] = out->v[i] = 0;
}

KERNEL void move_water_lane(WaterMarch *m, int32_t from, int32_t to) {
    m->ray[to] = m->ray[from];
    set3(&m->origin, to, get3(&m->origin, from));
    set3(&m->direction, to, get3(&m->direction, from));
    set2(&m->sums.offset, to, get2(&m->sums.offset, from));
    m->start[to] = m->start[from], m->t[to] = m->t[from], m->end[to] = m->end[from];
    m->side[to] = m->side[from], m->exit_side[to] = m->exit_side[from];
}

/* Records the hits, compacts the lanes that are still marching, and returns their count. */
KERNEL int32_t retire_water_lanes(const Water *w, RayBatch *rays, WaterMarch *m, int32_t count) {
    LaneCount remaining = 0;
    while (remaining < count && m->state[remaining] == WATER_MARCHING)
        remaining++;
    for (int32_t i = remaining; i < count; i++) {
        int32_t ray = m->ray[i];
        m->entry_side[ray] = m->side[i];
        if (m->state[i] == WATER_MARCHING) {
            move_water_lane(m, i, remaining++);
        } else if (m->state[i] == WATER_HIT) {
            HeightSample r = get_height(&m->sums, i);
            set_water_hit(w, rays, ray, m->start[i] + m->t[i], PART_SURFACE,
                          vec3(m->sums.at.x[i], m->sums.at.y[i], w->level + r.height),
                          vec3(-r.slope.x, -r.slope.y, 1));
            rays->surfaces.strain[ray] = WITH_FOAM ? m->sums.strain[i] : 0;
        }
    }
    return remaining;
}

/* A ray that is below the surface where its span in the box starts hits a wall: on entry, or on
 * exit if it starts inside and has not hit the surface first. */
KERNEL void intersect_water_wall(const Water *w, RayBatch *rays, const WaterMarch *m, int32_t i) {
    bool enters = m->enter[i] > 0;
    float t = enters ? m->enter[i] : m->leave[i];
    int32_t part = enters ? m->enter_part[i] : m->leave_part[i];
    if (!(m->entry_side[i] < 0 && m->enter[i] < m->leave[i] && t > 0 && t <= rays->t[i] &&
          t < WATER_MAX_DISTANCE))
        return;
    Vec3 d = get3(&rays->direction, i), p = advance(get3(&rays->origin, i), d, t);
    float out = sign(part == 0 ? d.x : part == 1 ? d.y : d.z) * (enters ? -1.f : 1.f);
    Vec3 wall = out < 0 ? w->box.low : w->box.high;
    set_water_hit(
        w, rays, i, t, part,
        vec3(part == 0 ? wall.x : p.x, part == 1 ? wall.y : p.y, part == 2 ? wall.z : p.z),
        vec3(part == 0 ? out : 0, part == 1 ? out : 0, part == 2 ? out : 0));
}

/* Records the hit and raw surface point of each ray that hits this water within its t. If `any`, a
 * ray that is certain to hit is not marched, and only gets t = -1. */
STAGE void intersect_water(const Scene *scene, const Water *source, RayBatch *rays, bool any) {
    Water w = *source;
    w.is_gerstner *= WITH_COMPLEX_WAVES, w.grid_count *= WITH_COMPLEX_WAVES;
    WaterMarch m;
    LaneCount total = rays->count, count = 0;
    EACH_LANE (i, 0, total)
        clip_to_layer_lane(&w, rays, &m, i);
    for (int32_t i = 0; i < total; i++) {
        if (m.end[i] < 0)
            continue;
        if (any && m.crosses_layer[i]) {
            rays->t[i] = -1;
            continue;
        }
        Vec3 d = get3(&rays->direction, i);
        set3(&m.origin, count, advance(get3(&rays->origin, i), d, m.start[i]));
        set3(&m.direction, count, d);
        set2(&m.sums.offset, count, vec2(0, 0));
        m.start[count] = m.start[i], m.end[count] = m.end[i], m.side[count] = m.entry_side[i];
        m.t[count] = 0, m.exit_side[count] = m.exit_side[i];
        m.ray[count++] = i;
    }
    for (int32_t step = 0; count > 0 && step < WATER_MAX_STEPS; step++) {
        float min_relative_step =
            step < WATER_EXACT_STEPS ? WATER_MIN_STEP : (float)step * WATER_STEP_GROWTH;
        EACH_LANE (i, 0, count)
            begin_water_step_lane(&w, &m, i);
        sum_waves(scene, &w, &m.sums, count);
        add_grids(scene, &w, &m, count);
        EACH_LANE (i, 0, count)
            water_step_lane(&w, min_relative_step, &m, i);
        count = retire_water_lanes(&w, rays, &m, count);
    }
    for (int32_t i = 0; w.box.low.x > -FAR && i < total; i++)
        intersect_water_wall(&w, rays, &m, i);
}
