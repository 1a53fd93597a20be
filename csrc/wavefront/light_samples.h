/* Selecting and sampling a light for every vertex in a queue. */
#pragma once

#include "wavefront/scatter.h"

KERNEL LightSample lane_sample(const LightLanes *l, int32_t i) {
    LightSample s = {get3(&l->direction, i), l->distance[i],       l->shadow_length[i],   l->pdf[i],
                     l->falloff[i],          l->projected_area[i], vec2(l->u[i], l->v[i])};
    return s;
}

/* Stores s in lane i, unless that selected another light than number `index`. */
KERNEL void keep_sample(LightLanes *l, int32_t index, LightSample s, int32_t i) {
    LightSample old = lane_sample(l, i);
    bool chosen = l->light[i] == index;
    set3(&l->direction, i, select3(chosen, s.direction, old.direction));
    l->distance[i] = selectf(chosen, s.distance, old.distance);
    l->shadow_length[i] = selectf(chosen, s.shadow_length, old.shadow_length);
    l->pdf[i] = selectf(chosen, s.pdf, old.pdf);
    l->falloff[i] = selectf(chosen, s.falloff, old.falloff);
    l->projected_area[i] = selectf(chosen, s.projected_area, old.projected_area);
    l->u[i] = selectf(chosen, s.uv.x, old.uv.x);
    l->v[i] = selectf(chosen, s.uv.y, old.uv.y);
}

KERNEL LightQuery lane_query(const Scene *scene, const Light *light, const Object *emitter,
                             const Queue *queue, int32_t i) {
    LightQuery q = {scene, light, emitter, lane_origin(queue, i), 2 * queue->offset_epsilon[i]};
    return q;
}

KERNEL Vec2 lane_random(const LightLanes *l, int32_t i) {
    return vec2(l->random_x[i], l->random_y[i]);
}

/* Samples the light that lane i has selected. */
STAGE void sample_lane_light(const Scene *scene, const Queue *queue, LightLanes *l, int32_t i) {
    const Light *light = &scene->lights[l->light[i]];
    LightQuery q = lane_query(scene, light, &scene->objects[maxi(light->object, 0)], queue, i);
    keep_sample(l, l->light[i], sample_direct(light->kind, q, lane_random(l, i)), i);
}

KERNEL void sample_lane_2d(uint32_t dimension, const Queue *queue, LightLanes *l, int32_t i) {
    Vec2 u = sample_2d(lane_sampler(queue, i), dimension);
    l->random_x[i] = u.x;
    l->random_y[i] = u.y;
}

/* Sets each lane's random_x and random_y. */
STAGE void sample_lanes(Wavefront *wavefront, const Queue *queue, SampleUse use) {
    uint32_t which = dimension(wavefront->depth, use);
    int32_t count = queue->count;
    EACH_LANE (i, 0, count)
        sample_lane_2d(which, queue, &wavefront->lights, i);
}

/* Sets each lane's light and its probabilities, for a queue on a surface. */
STAGE void select_lights(Wavefront *wavefront, const Queue *queue) {
    const LightSelection *lights = &wavefront->job->lights;
    LightLanes *l = &wavefront->lights;
    LightChoice choice = {sample_discrete(lights->cdf, lights->count, 0.5f).index, 1,
                          1}; /* if there is only one */
    bool is_opaque = !is_transmissive(queue->kind);
    if (lights->sampled > 1)
        sample_lanes(wavefront, queue, DIM_LIGHT);
    for (int32_t i = 0; i < queue->count; i++) {
        if (lights->sampled > 1)
            choice = select_light(lights, get3(&queue->position, i), is_opaque,
                                  get3(&queue->normal, i), l->random_x[i]);
        l->light[i] = choice.index;
        l->probability[i] = choice.probability;
        l->mis_probability[i] = choice.unoriented_probability;
    }
}

/* Sets each lane's LightSample, for the light that it has selected. */
STAGE void sample_lights(Wavefront *wavefront, const Queue *queue) {
    sample_lanes(wavefront, queue, DIM_POSITION);
    sample_chosen_lights(wavefront, queue);
}
