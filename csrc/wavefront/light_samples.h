/* A light, and a point on it, for every vertex in a queue. */
#pragma once

#include "wavefront/scatter.h"

/* Within a group, the share that goes by the chances over the whole picture. */
#define GLOBAL_SELECTION_SHARE 0.2f

/* Over the whole picture. It stands for the true chance in the weights, which only have to agree.
 */
KERNEL float light_probability(const Job *job, int32_t light) {
    return job->lights.cdf ? job->lights.cdf[light + 1] - job->lights.cdf[light] : 0;
}

/* The first light of the group that u draws. */
KERNEL int32_t select_group(const LightSelection *lights, float u) {
    return lights->count > LIGHT_GROUP_SIZE ? sample_discrete(lights->cdf, lights->count, u).index /
                                                  LIGHT_GROUP_SIZE * LIGHT_GROUP_SIZE
                                            : 0;
}

/* `near` is a rough estimate of what each light of the group gives. */
KERNEL DiscreteSample select_in_group(const LightSelection *lights, int32_t first,
                                      const float *near, float u) {
    int32_t count = mini(LIGHT_GROUP_SIZE, lights->count - first);
    float group_chance = lights->cdf[first + count] - lights->cdf[first], total = 0;
    const LightGroup *group = &lights->groups[first / LIGHT_GROUP_SIZE];
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++)
        total += near[k];
    float by_place = total > TINY ? (1 - GLOBAL_SELECTION_SHARE) / total : 0,
          by_picture = total > TINY ? GLOBAL_SELECTION_SHARE : 1;
    DiscreteSample c = {0, 0, (u - lights->cdf[first]) / group_chance};
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++) {
        float probability = by_place * near[k] + by_picture * group->probability[k];
        bool reached = (c.remapped >= 0) & (probability > 0);
        c.index = selecti(reached, first + k, c.index);
        c.probability = selectf(reached, probability * group_chance, c.probability);
        c.remapped -= probability;
    }
    return c;
}

KERNEL DiscreteSample select_light(const LightSelection *lights, Vec3 p, float u) {
    int32_t first = select_group(lights, u);
    const LightGroup *group = &lights->groups[first / LIGHT_GROUP_SIZE];
    float near[LIGHT_GROUP_SIZE];
    int32_t run = WAVEFRONT_SIZE > 1 ? 8 : 1;
    NOT_UNROLLED
    for (int32_t block = 0; block < mini(LIGHT_GROUP_SIZE, lights->count - first); block += run) {
        EACH_LANE (k, block, block + run)
            near[k] = estimate_irradiance(group, p, k);
    }
    return select_in_group(lights, first, near, u);
}

KERNEL LightSample lane_sample(const LightLanes *l, int32_t i) {
    LightSample s = {get3(&l->direction, i), l->distance[i],       l->shadow_length[i],   l->pdf[i],
                     l->falloff[i],          l->projected_area[i], vec2(l->u[i], l->v[i])};
    return s;
}

/* Leaves alone a lane that chose another light. */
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

KERNEL Vec3 lane_origin(const Queue *queue, int32_t i) {
    return advance(get3(&queue->position, i), get3(&queue->normal, i), queue->offset_epsilon[i]);
}

KERNEL LightSample sample_for_lane(const Scene *scene, LightKind kind, const Light *light,
                                   const Object *emitter, const Queue *queue, const LightLanes *l,
                                   int32_t i) {
    return sample_direct(scene, kind, light, emitter, lane_origin(queue, i),
                         2 * queue->offset_epsilon[i], vec2(l->random_x[i], l->random_y[i]));
}

STAGE void sample_lane_light(const Scene *scene, const Queue *queue, LightLanes *l, int32_t i) {
    const Light *light = &scene->lights[l->light[i]];
    const Object *emitter = &scene->objects[maxi(light->object, 0)];
    keep_sample(l, l->light[i],
                sample_for_lane(scene, (LightKind)light->kind, light, emitter, queue, l, i), i);
}

/* A map is seldom in the cache. */
KERNEL void prefetch_environment(const Scene *scene, const Light *light, Vec2 uv) {
    const Texture *t = &scene->textures[light->color.texture];
    int32_t column = mini((int32_t)(uv.x * (float)t->width), t->width - 1);
    int32_t below = mini((int32_t)(uv.y * (float)t->height + 0.5f), t->height - 1);
    const Vec3 *texels = scene->texels + t->first_texel + column;
    __builtin_prefetch(texels + (int64_t)below * t->width);
    __builtin_prefetch(texels + (int64_t)maxi(below - 1, 0) * t->width);
    if (light->cdf != NONE)
        __builtin_prefetch(scene->cdfs + light->cdf + column +
                           row_start(t, mini((int32_t)(uv.y * (float)t->height), t->height - 1)));
}

KERNEL void sample_lane_2d(uint32_t dimension, const Queue *queue, LightLanes *l, int32_t i) {
    Vec2 u = sample_2d(lane_sampler(queue, i), dimension);
    l->random_x[i] = u.x;
    l->random_y[i] = u.y;
}

STAGE void sample_lanes(Wavefront *wavefront, const Queue *queue, SampleUse use) {
    uint32_t which = dimension(wavefront->depth, use);
    int32_t count = queue->count;
    EACH_LANE (i, 0, count)
        sample_lane_2d(which, queue, &wavefront->lights, i);
}

/* Sets each lane's light and its chance. */
STAGE void select_lights(Wavefront *wavefront, const Queue *queue) {
    const LightSelection *lights = &wavefront->job->lights;
    LightLanes *l = &wavefront->lights;
    DiscreteSample choice =
        sample_discrete(lights->cdf, lights->count, 0.5f); /* if there is only one */
    if (lights->sampled > 1)
        sample_lanes(wavefront, queue, DIM_LIGHT);
    for (int32_t i = 0; i < queue->count; i++) {
        if (lights->sampled > 1)
            choice = select_light(lights, get3(&queue->position, i), l->random_x[i]);
        l->light[i] = choice.index;
        l->probability[i] = choice.probability;
    }
}

/* Fills in wave->lights as far as the LightSample, for the lights chosen. */
STAGE void sample_lights(Wavefront *wavefront, const Queue *queue) {
    sample_lanes(wavefront, queue, DIM_POSITION);
    sample_chosen_lights(wavefront, queue);
}
