/* A light, and a point on it, for every vertex in a queue. */
#pragma once

#include "stages/bounce.h"

/* Within a group, the share that goes by the chances over the whole picture. */
#define PICTURE_SHARE 0.2f

/* Over the whole picture. It stands for the true chance in the weights, which only have to agree.
 */
KERNEL float light_chance(const Job *job, int32_t light) {
    return job->lights.cdf ? job->lights.cdf[light + 1] - job->lights.cdf[light] : 0;
}

/* The first light of the group that u draws. */
KERNEL int32_t choose_group(const LightChoice *lights, float u) {
    return lights->count > GROUP ? choose(lights->cdf, lights->count, u).index / GROUP * GROUP : 0;
}

/* `near` is a rough estimate of what each light of the group gives. */
KERNEL Choice choose_in_group(const LightChoice *lights, int32_t first, const float *near,
                              float u) {
    int32_t count = mini(GROUP, lights->count - first);
    float group_chance = lights->cdf[first + count] - lights->cdf[first], total = 0;
    const LightGroup *group = &lights->groups[first / GROUP];
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++)
        total += near[k];
    float by_place = total > TINY ? (1 - PICTURE_SHARE) / total : 0,
          by_picture = total > TINY ? PICTURE_SHARE : 1;
    Choice c = {0, 0, (u - lights->cdf[first]) / group_chance};
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++) {
        float chance = by_place * near[k] + by_picture * group->chance[k];
        bool reached = (c.rest >= 0) & (chance > 0);
        c.index = picki(reached, first + k, c.index);
        c.probability = pick(reached, chance * group_chance, c.probability);
        c.rest -= chance;
    }
    return c;
}

KERNEL Choice choose_light(const LightChoice *lights, Vec3 p, float u) {
    int32_t first = choose_group(lights, u);
    const LightGroup *group = &lights->groups[first / GROUP];
    float near[GROUP];
    int32_t run = WAVE > 1 ? 8 : 1;
    NOT_UNROLLED
    for (int32_t block = 0; block < mini(GROUP, lights->count - first); block += run) {
        EACH_LANE (k, block, block + run)
            near[k] = rough_irradiance(group, p, k);
    }
    return choose_in_group(lights, first, near, u);
}

KERNEL LightSample lane_sample(const LightLanes *l, int32_t i) {
    LightSample s = {get3(&l->direction, i), l->distance[i], l->clear[i],           l->pdf[i],
                     l->falloff[i],          l->aspect[i],   vec2(l->u[i], l->v[i])};
    return s;
}

/* Leaves alone a lane that chose another light. */
KERNEL void keep_sample(LightLanes *l, int32_t index, LightSample s, int32_t i) {
    LightSample old = lane_sample(l, i);
    bool chosen = l->light[i] == index;
    set3(&l->direction, i, pick3(chosen, s.direction, old.direction));
    l->distance[i] = pick(chosen, s.distance, old.distance);
    l->clear[i] = pick(chosen, s.clear, old.clear);
    l->pdf[i] = pick(chosen, s.pdf, old.pdf);
    l->falloff[i] = pick(chosen, s.falloff, old.falloff);
    l->aspect[i] = pick(chosen, s.aspect, old.aspect);
    l->u[i] = pick(chosen, s.uv.x, old.uv.x);
    l->v[i] = pick(chosen, s.uv.y, old.uv.y);
}

KERNEL Vec3 lane_origin(const Queue *queue, int32_t i) {
    return advance(get3(&queue->position, i), get3(&queue->normal, i), queue->margin[i]);
}

KERNEL LightSample sample_for_lane(const Scene *scene, LightKind kind, const Light *light,
                                   const Object *emitter, const Queue *queue, const LightLanes *l,
                                   int32_t i) {
    return sample_light(scene, kind, light, emitter, lane_origin(queue, i), 2 * queue->margin[i],
                        vec2(l->draw_x[i], l->draw_y[i]));
}

STAGE void sample_alone(const Scene *scene, const Queue *queue, LightLanes *l, int32_t i) {
    const Light *light = &scene->lights[l->light[i]];
    const Object *emitter = &scene->objects[maxi(light->object, 0)];
    keep_sample(l, l->light[i],
                sample_for_lane(scene, (LightKind)light->kind, light, emitter, queue, l, i), i);
}

/* A map is seldom in the cache. */
KERNEL void prefetch_sky(const Scene *scene, const Light *light, Vec2 uv) {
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

KERNEL void draw_lane(uint32_t dimension, const Queue *queue, LightLanes *l, int32_t i) {
    Vec2 u = draw_pair(lane_sampler(queue, i), dimension);
    l->draw_x[i] = u.x;
    l->draw_y[i] = u.y;
}

STAGE void draw_lanes(Wave *wave, const Queue *queue, Use use) {
    uint32_t which = dimension(wave->depth, use);
    int32_t count = queue->count;
    EACH_LANE (i, 0, count)
        draw_lane(which, queue, &wave->lights, i);
}

/* Sets each lane's light and its chance. */
STAGE void choose_lights(Wave *wave, const Queue *queue) {
    const LightChoice *lights = &wave->job->lights;
    LightLanes *l = &wave->lights;
    Choice choice = choose(lights->cdf, lights->count, 0.5f); /* if there is only one */
    if (lights->sampled > 1)
        draw_lanes(wave, queue, FOR_LIGHT);
    for (int32_t i = 0; i < queue->count; i++) {
        if (lights->sampled > 1)
            choice = choose_light(lights, get3(&queue->position, i), l->draw_x[i]);
        l->light[i] = choice.index;
        l->chance[i] = choice.probability;
    }
}

/* Fills in wave->lights as far as the LightSample, for the lights chosen. */
STAGE void sample_lights(Wave *wave, const Queue *queue) {
    draw_lanes(wave, queue, FOR_POSITION);
    sample_chosen_lights(wave, queue);
}
