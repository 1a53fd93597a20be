/* The trains and rings of a water surface, summed at many points at once. */
#pragma once

#include "geometry/ray_batch.h"
#include "geometry/water/height_field.h"

#define MAX_NEWTON_STEPS 48

typedef struct {
    ALIGNED Lanes(float) x;
    Lanes(float) y;
} Vec2Lanes;

KERNEL Vec2 get2(const Vec2Lanes *v, int32_t i) { return vec2(v->x[i], v->y[i]); }

KERNEL void set2(Vec2Lanes *v, int32_t i, Vec2 value) {
    v->x[i] = value.x;
    v->y[i] = value.y;
}

typedef struct {
    Vec2Lanes at;     /* given */
    Vec2Lanes offset; /* from there to the water's place at rest; given as a guess */
    Lanes(float) height, strain;
    Vec2Lanes slope;

    /* For Gerstner waves: the rest of the Orbit, and the best offset so far. */
    Vec2Lanes moved, best;
    Lanes(float) xx, xy, yy, best_miss;
    Lanes(int32_t) unsettled;
} WaveSums;

KERNEL Rise rise_of(const WaveSums *s, int32_t i) {
    Rise r = {s->height[i], get2(&s->slope, i)};
    return r;
}

KERNEL void set_rise(WaveSums *s, int32_t i, Rise r) {
    s->height[i] = r.height;
    set2(&s->slope, i, r.slope);
}

KERNEL Orbit orbit_of(const WaveSums *s, int32_t i) {
    Orbit o = {rise_of(s, i), s->strain[i], get2(&s->moved, i), s->xx[i], s->xy[i], s->yy[i]};
    return o;
}

KERNEL void calm_lane(bool is_gerstner, WaveSums *s, int32_t i) {
    s->height[i] = s->strain[i] = s->slope.x[i] = s->slope.y[i] = 0;
    if (is_gerstner)
        s->moved.x[i] = s->moved.y[i] = s->xx[i] = s->xy[i] = s->yy[i] = 0;
}

KERNEL void train_lane(bool is_gerstner, const Sinusoid *train, WaveSums *s, int32_t i) {
    Vec2 p = is_gerstner ? vec2(s->at.x[i] + s->offset.x[i], s->at.y[i] + s->offset.y[i])
                         : get2(&s->at, i);
    Orbit o = train_at(train, p);
    set_rise(s, i, add_rise(rise_of(s, i), o.rise));
    s->strain[i] += o.strain;
    if (is_gerstner) {
        set2(&s->moved, i, vec2(s->moved.x[i] + o.moved.x, s->moved.y[i] + o.moved.y));
        s->xx[i] += o.xx, s->xy[i] += o.xy, s->yy[i] += o.yy;
    }
}

KERNEL void sum_trains(const Scene *scene, const Water *water, bool is_gerstner, WaveSums *s,
                       int32_t count) {
    EACH_LANE (i, 0, count)
        calm_lane(is_gerstner, s, i);
    UNROLLED_TWICE
    for (int32_t k = 0; k < water->sinusoid_count; k++) {
        Sinusoid train = scene->sinusoids[water->first_sinusoid + k];
        EACH_LANE (i, 0, count)
            train_lane(is_gerstner, &train, s, i);
    }
}

/* A step of Newton's method toward the water that is now at the given point, or halfway back if the
 * last one made things worse. A lane that is near enough gets its height and slope there. */
KERNEL void newton_lane(const Water *water, bool first, WaveSums *s, int32_t i) {
    Orbit o = orbit_of(s, i);
    Vec2 offset = get2(&s->offset, i), best = get2(&s->best, i);
    Vec2 miss = vec2(offset.x + o.moved.x, offset.y + o.moved.y), step = unsqueeze(o, miss);
    float miss2 = miss.x * miss.x + miss.y * miss.y, size = fabsf(miss.x) + fabsf(miss.y);
    bool settled = size * water->total.slope <= 8 * height_error(water, get2(&s->at, i));
    bool better = first | (miss2 < s->best_miss[i]);
    s->best_miss[i] = selectf(better, miss2, s->best_miss[i]);
    set2(&s->best, i, vec2(selectf(better, offset.x, best.x), selectf(better, offset.y, best.y)));
    Vec2 next = vec2(selectf(better, offset.x - step.x, 0.5f * (offset.x + best.x)),
                     selectf(better, offset.y - step.y, 0.5f * (offset.y + best.y)));
    set2(&s->offset, i,
         vec2(selectf(settled, offset.x, next.x), selectf(settled, offset.y, next.y)));
    s->unsettled[i] = !settled;
    Rise here = {o.rise.height - (o.rise.slope.x * step.x + o.rise.slope.y * step.y),
                 unsqueeze(o, o.rise.slope)};
    set_rise(s, i, here);
}

KERNEL void ring_lane(const Ripple *ring, WaveSums *s, int32_t i) {
    set_rise(s, i, add_rise(rise_of(s, i), ring_at(ring, get2(&s->at, i))));
}

STAGE void sum_waves(const Scene *scene, const Water *given, WaveSums *s, int32_t count) {
    Water water = *given;
    if (!water.is_gerstner)
        sum_trains(scene, &water, false, s, count);
    for (int32_t step = 0, unsettled = water.is_gerstner; unsettled && step < MAX_NEWTON_STEPS;
         step++) {
        sum_trains(scene, &water, true, s, count);
        EACH_LANE (i, 0, count)
            newton_lane(&water, step == 0, s, i);
        unsettled = 0;
        for (int32_t i = 0; i < count; i++)
            unsettled |= s->unsettled[i];
    }
    NOT_UNROLLED
    for (int32_t k = 0; k < water.ripple_count; k++) {
        Ripple ring = scene->ripples[water.first_ripple + k];
        EACH_LANE (i, 0, count)
            ring_lane(&ring, s, i);
    }
}
