/* Rays against water. The surface is a formula, not a mesh: it has no facets and no end, and moving
 * it rebuilds nothing. Rays march through the layer that the waves can reach, in steps that the
 * bounds on slope and curvature prove safe. */
#pragma once

#include "geometry/water/wave_sums.h"

/* A ray that skims the crests for this long is near the horizon, and then takes growing strides. */
#define CAREFUL_STEPS 512
#define MAX_STEPS 4096
#define HORIZON 1e14f

typedef enum { MARCH_GOING, MARCH_HIT, MARCH_PASSED } MarchState;

typedef struct {
    Lanes(int32_t) ray, state;
    Vec3Lanes origin, direction; /* from where it comes within the waves' reach */
    Lanes(float) start;          /* how far along the ray that is */
    Lanes(float) t, end;         /* from there */
    Lanes(float) bound;          /* the side from which it leaves the layer on the other; else 0 */
    Lanes(float) side;           /* 1 above the surface, -1 below; 0 until known */
    Lanes(float) unseen;         /* the most height in the grids not looked at */
    Lanes(float) slope_limit, bend_limit; /* of all the rest */
    WaveSums sums;

    /* By ray: where it enters and leaves the water's box. */
    Lanes(float) enter, leave;
    Lanes(int32_t) enter_part, leave_part;
    Lanes(float) first_side;
} March;

KERNEL Span bounded_span(float low, float high, float o, float d, int32_t part) {
    float rate = 1 / copysignf(maxf(fabsf(d), 1e-19f), d), a = (low - o) * rate,
          b = (high - o) * rate;
    Span s = {shape_hit(minf(a, b), part), shape_hit(maxf(a, b), part)};
    return s;
}

/* Leaves in lane i the part of ray i that must be marched; none if end < 0. */
KERNEL void approach_lane(const Water *w, const RayBatch *rays, March *m, int32_t i) {
    Vec3 o = get3(&rays->origin, i), d = get3(&rays->direction, i);
    Span box = overlap(overlap(bounded_span(w->box.low.x, w->box.high.x, o.x, d.x, 0),
                               bounded_span(w->box.low.y, w->box.high.y, o.y, d.y, 1)),
                       bounded_span(w->box.low.z, FAR, o.z, d.z, 2));
    float reach = w->total.height + 4 * w->error_bound + 0x1p-20f * fabsf(o.z);
    Span layer = bounded_span(w->level - reach, w->level + reach, o.z, d.z, 0);
    float first = maxf(box.enter.t, 0), start = maxf(first, layer.enter.t);
    float last = minf(minf(box.leave.t, layer.leave.t), minf(rays->t[i], HORIZON));
    bool begins_within = (layer.enter.t <= first) & (first <= layer.leave.t);
    m->enter[i] = box.enter.t, m->enter_part[i] = box.enter.part;
    m->leave[i] = box.leave.t, m->leave_part[i] = box.leave.part;
    m->first_side[i] =
        selectf(begins_within, 0, selectf(first < layer.enter.t, -sign(d.z), sign(d.z)));
    m->start[i] = start;
    m->end[i] = last - start;
    m->bound[i] = selectf(last == layer.leave.t, -sign(d.z), 0);
    m->state[i] =
        (first < layer.enter.t) & (last == layer.leave.t); /* it crosses the whole layer */
}

KERNEL void place_lane(const Water *w, March *m, int32_t i) {
    Vec3 p = advance(get3(&m->origin, i), get3(&m->direction, i), m->t[i]);
    set2(&m->sums.at, i, vec2(p.x, p.y));
    m->unseen[i] = 0;
    m->slope_limit[i] = w->total.slope;
    m->bend_limit[i] = w->total.curvature;
}

typedef struct {
    ALIGNED Lanes(float[4]) height;
    Lanes(float[4]) slope;
    Vec2Lanes within;
    Lanes(int32_t) first;
} GridLanes;

/* A ray that is well clear of all the grids after `seen` leaves them out, and takes longer steps.
 */
KERNEL void grid_place_lane(const Water *w, const HeightGrid *grid, HeightBounds seen, March *m,
                            GridLanes *g, int32_t i) {
    Vec2 p = get2(&m->sums.at, i);
    float unseen = w->total.height - seen.height;
    float gap =
        m->side[i] * (m->origin.z[i] + m->t[i] * m->direction.z[i] - w->level - m->sums.height[i]);
    bool stops =
        (m->unseen[i] == 0) & (seen.height > 0) & (gap > 1.5f * unseen + 2 * height_error(w, p));
    m->unseen[i] = selectf(stops, maxf(unseen, TINY), m->unseen[i]);
    m->slope_limit[i] = selectf(stops, seen.slope, m->slope_limit[i]);
    m->bend_limit[i] = selectf(stops, seen.curvature, m->bend_limit[i]);
    GridPlace at = grid_place(grid, p);
    g->first[i] = selecti(m->unseen[i] > 0, 0, at.first); /* which is in the cache */
    set2(&g->within, i, at.within);
}

KERNEL void grid_rise_lane(const HeightGrid *grid, const GridLanes *g, March *m, int32_t i) {
    Rise r = grid_rise(grid, g->height[i], g->slope[i], g->within.x[i]);
    float used = selectf(m->unseen[i] > 0, 0, 1);
    Rise share = {used * r.height, vec2(used * r.slope.x, used * r.slope.y)};
    set_rise(&m->sums, i, add_rise(rise_of(&m->sums, i), share));
}

STAGE void add_grids(const Scene *scene, const Water *given, March *m, int32_t count) {
    Water w = *given;
    HeightBounds seen = w.analytic;
    GridLanes g;
    for (int32_t k = 0; k < w.grid_count; k++) {
        HeightGrid grid = scene->grids[w.first_grid + k];
        EACH_LANE (i, 0, count)
            grid_place_lane(&w, &grid, seen, m, &g, i);
        for (int64_t i = 0; i < count; i++)
            grid_columns(&grid, scene->heights + grid.first,
                         MAKE(GridPlace, g.first[i], get2(&g.within, (int32_t)i)), g.height[i],
                         g.slope[i]);
        EACH_LANE (i, 0, count)
            grid_rise_lane(&grid, &g, m, i);
        seen.height += grid.bounds.height, seen.slope += grid.bounds.slope;
        seen.curvature += grid.bounds.curvature;
    }
}

KERNEL void step_lane(const Water *w, float stride, March *m, int32_t i) {
    Vec3 d = get3(&m->direction, i);
    Rise rise = rise_of(&m->sums, i);
    float above = m->origin.z[i] + m->t[i] * d.z - w->level - rise.height;
    float side = selectf(m->side[i] == 0, sign(above), m->side[i]),
          gap = side * above - m->unseen[i];
    float opening = side * (d.z - rise.slope.x * d.x - rise.slope.y * d.y);
    float error = height_error(w, get2(&m->sums.at, i));
    /* Far out, rounding can lift the surface beyond the layer, but a ray across that has met it. */
    bool crosses = side == m->bound[i], forced = crosses & (m->t[i] >= m->end[i]);
    bool hit = ((gap <= error) & (opening < 0)) | forced;
    set2(&m->sums.slope, i,
         vec2(selectf(opening < 0, rise.slope.x, 0), selectf(opening < 0, rise.slope.y, 0)));
    float step = safe_step(maxf(gap, error), opening, side * d.z, sqrtf(d.x * d.x + d.y * d.y),
                           m->slope_limit[i], m->bend_limit[i]);
    float t = m->t[i] + selectf(hit, 0, maxf(step, stride * m->t[i]));
    t = selectf(crosses, minf(t, m->end[i]), t);
    m->side[i] = side;
    m->t[i] = t;
    m->state[i] = selecti(hit, MARCH_HIT, selecti(t > m->end[i], MARCH_PASSED, MARCH_GOING));
}

KERNEL void set_water_hit(const Water *w, RayBatch *rays, int32_t i, float t, int32_t part, Vec3 p,
                          Vec3 normal) {
    SurfaceLanes *out = &rays->surfaces;
    float error = 4 * height_error(w, vec2(p.x, p.y));
    rays->t[i] = t, rays->object[i] = w->object, rays->part[i] = part;
    set3(&out->position, i, p);
    set3(&out->normal, i, normal);
    set3(&out->shading, i, normal);
    set3(&out->error_bound, i,
         advance(vec3(4 * w->error_bound, 4 * w->error_bound, error), abs3(p), 0x1p-20f));
    out->u[i] = out->v[i] = 0;
}

KERNEL void move_lane(March *m, int32_t from, int32_t to) {
    m->ray[to] = m->ray[from];
    set3(&m->origin, to, get3(&m->origin, from));
    set3(&m->direction, to, get3(&m->direction, from));
    set2(&m->sums.offset, to, get2(&m->sums.offset, from));
    m->start[to] = m->start[from], m->t[to] = m->t[from], m->end[to] = m->end[from];
    m->side[to] = m->side[from], m->bound[to] = m->bound[from];
}

/* Takes the lanes that have ended out of the march, and returns how many are left. */
KERNEL int32_t retire(const Water *w, RayBatch *rays, March *m, int32_t count) {
    LaneCount left = 0;
    while (left < count && m->state[left] == MARCH_GOING)
        left++;
    for (int32_t i = left; i < count; i++) {
        int32_t ray = m->ray[i];
        m->first_side[ray] = m->side[i];
        if (m->state[i] == MARCH_GOING) {
            move_lane(m, i, left++);
        } else if (m->state[i] == MARCH_HIT) {
            Rise r = rise_of(&m->sums, i);
            set_water_hit(w, rays, ray, m->start[i] + m->t[i], PART_SURFACE,
                          vec3(m->sums.at.x[i], m->sums.at.y[i], w->level + r.height),
                          vec3(-r.slope.x, -r.slope.y, 1));
            rays->surfaces.u[ray] = WITH_FOAM ? m->sums.strain[i] : 0;
        }
    }
    return left;
}

/* A ray that is under the surface where it enters the box, or never rises above it, meets a wall.
 */
KERNEL void meet_wall(const Water *w, RayBatch *rays, const March *m, int32_t i) {
    bool enters = m->enter[i] > 0;
    float t = enters ? m->enter[i] : m->leave[i];
    int32_t part = enters ? m->enter_part[i] : m->leave_part[i];
    if (!(m->first_side[i] < 0 && m->enter[i] < m->leave[i] && t > 0 && t <= rays->t[i] &&
          t < HORIZON))
        return;
    Vec3 d = get3(&rays->direction, i), p = advance(get3(&rays->origin, i), d, t);
    float out = sign(part == 0 ? d.x : part == 1 ? d.y : d.z) * (enters ? -1.f : 1.f);
    Vec3 wall = out < 0 ? w->box.low : w->box.high;
    set_water_hit(
        w, rays, i, t, part,
        vec3(part == 0 ? wall.x : p.x, part == 1 ? wall.y : p.y, part == 2 ? wall.z : p.z),
        vec3(part == 0 ? out : 0, part == 1 ? out : 0, part == 2 ? out : 0));
}

/* Shortens the rays that meet this water, and gives them their raw surfaces. If `any`, a ray that
 * must meet it only gets a t of -1. */
STAGE void intersect_water(const Scene *scene, const Water *given, RayBatch *rays, bool any) {
    Water w = *given;
    w.is_gerstner *= WITH_COMPLEX_WAVES, w.grid_count *= WITH_COMPLEX_WAVES;
    March m;
    LaneCount total = rays->count, count = 0;
    EACH_LANE (i, 0, total)
        approach_lane(&w, rays, &m, i);
    for (int32_t i = 0; i < total; i++) {
        if (m.end[i] < 0)
            continue;
        if (any && m.state[i]) {
            rays->t[i] = -1;
            continue;
        }
        Vec3 d = get3(&rays->direction, i);
        set3(&m.origin, count, advance(get3(&rays->origin, i), d, m.start[i]));
        set3(&m.direction, count, d);
        set2(&m.sums.offset, count, vec2(0, 0));
        m.start[count] = m.start[i], m.end[count] = m.end[i], m.side[count] = m.first_side[i];
        m.t[count] = 0, m.bound[count] = m.bound[i];
        m.ray[count++] = i;
    }
    for (int32_t step = 0; count > 0 && step < MAX_STEPS; step++) {
        float stride = step < CAREFUL_STEPS ? 0x1p-22f : (float)step * 0x1p-18f;
        EACH_LANE (i, 0, count)
            place_lane(&w, &m, i);
        sum_waves(scene, &w, &m.sums, count);
        add_grids(scene, &w, &m, count);
        EACH_LANE (i, 0, count)
            step_lane(&w, stride, &m, i);
        count = retire(&w, rays, &m, count);
    }
    for (int32_t i = 0; w.box.low.x > -FAR && i < total; i++)
        meet_wall(&w, rays, &m, i);
}
