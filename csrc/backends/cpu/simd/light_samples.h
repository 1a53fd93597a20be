/* Light samples for a whole queue at once. */
#pragma once

#include "wavefront/light_samples.h"

/* With up to this many lights, each is sampled for the whole queue in SIMD. */
#define FEW_LIGHTS 4

KERNEL void sample_lane(LightKind kind, int32_t index, const Light *light, const Object *emitter,
                        const Queue *queue, LightLanes *l, int32_t i) {
    keep_sample(l, index, sample_for_lane(NULL, kind, light, emitter, queue, l, i), i);
}

/* For the kinds that need no tables. */
KERNEL void sample_simple(const Scene *scene, LightKind kind, int32_t index, const Queue *queue,
                          LightLanes *l) {
    Light light = scene->lights[index];
    Object emitter =
        kind == LIGHT_SPHERE || kind == LIGHT_FLAT ? scene->objects[light.object] : (Object){0};
    int32_t count = queue->count;
    EACH_LANE (i, 0, count)
        sample_lane(kind, index, &light, &emitter, queue, l, i);
}

KERNEL void bisect_lane(const float *cdfs, int32_t half, const float *u, int32_t *at, int32_t i) {
    at[i] += selecti(cdfs[at[i] + half] <= u[i], half, 0);
}

/* Moves each at[i] from the start of a cdf of `steps` steps to the step that holds u[i]. All lanes
 * halve together, so their loads overlap. */
static void bisect(const float *cdfs, int32_t steps, const float *u, int32_t *at, int32_t count) {
    for (; steps > 1; steps -= steps / 2) {
        EACH_LANE (i, 0, count)
            bisect_lane(cdfs, steps / 2, u, at, i);
    }
}

KERNEL void face_lane(int32_t index, const Object *emitter, float area, const Vec3Lanes *corners,
                      const Queue *queue, LightLanes *l, int32_t i) {
    Axes face = {get3(&corners[0], i), get3(&corners[1], i), get3(&corners[2], i)};
    Vec2 u = vec2(l->value[i], l->random_y[i]);
    keep_sample(
        l, index,
        sample_face(emitter, area, face, lane_origin(queue, i), 2 * queue->offset_epsilon[i], u),
        i);
}

static void sample_mesh(const Scene *scene, int32_t index, const Queue *queue, LightLanes *l) {
    Object emitter = scene->objects[scene->lights[index].object];
    Mesh mesh = scene->meshes[emitter.mesh];
    const float *cdf = scene->cdfs + mesh.cdf;
    Vec3Lanes corners[3];
    int32_t count = queue->count;
    memset(l->first, 0, sizeof(int32_t) * (size_t)count);
    bisect(cdf, mesh.face_count, l->random_x, l->first, count);
    for (int32_t i = 0; i < count; i++) {
        Face face = scene->faces[mesh.first_face + l->first[i]];
        for (int corner = 0; corner < 3; corner++)
            set3(&corners[corner], i, scene->vertices[mesh.first_vertex + face.vertex[corner]]);
        l->value[i] = discrete_sample_at(cdf, l->first[i], 0, l->random_x[i])
                          .remapped; /* `value` is free until later */
    }
    EACH_LANE (i, 0, count)
        face_lane(index, &emitter, mesh.area, corners, queue, l, i);
}

KERNEL void texel_lane(int32_t index, const Light *light, const Texture *t, const float *cdfs,
                       LightLanes *l, int32_t i) {
    int32_t row = l->first[i], at = l->second[i];
    EnvironmentSample sky =
        sky_sample(light, t, discrete_sample_at(cdfs, row, row, l->random_x[i]),
                   discrete_sample_at(cdfs, at, at - row_start(t, row), l->random_y[i]));
    keep_sample(l, index, distant_sample(sky.direction, sky.pdf, 1, sky.uv), i);
}

static void sample_sky(const Scene *scene, int32_t index, const Queue *queue, LightLanes *l) {
    Light light = scene->lights[index];
    Texture t = scene->textures[light.color.texture];
    const float *cdfs = scene->cdfs + light.cdf;
    int32_t count = queue->count;
    memset(l->first, 0, sizeof(int32_t) * (size_t)count);
    bisect(cdfs, t.height, l->random_x, l->first, count);
    for (int32_t i = 0; i < count; i++)
        l->second[i] = row_start(&t, l->first[i]);
    bisect(cdfs, t.width, l->random_y, l->second, count);
    EACH_LANE (i, 0, count)
        texel_lane(index, &light, &t, cdfs, l, i);
    for (int32_t i = 0; i < count; i++)
        if (l->light[i] == index)
            prefetch_environment(scene, &light, vec2(l->u[i], l->v[i]));
}

static void sample_one_light(const Scene *scene, int32_t index, const Queue *queue, LightLanes *l) {
    switch (scene->lights[index].kind) {
    case LIGHT_POINT:
        sample_simple(scene, LIGHT_POINT, index, queue, l);
        break;
    case LIGHT_BEAM:
        sample_simple(scene, LIGHT_BEAM, index, queue, l);
        break;
    case LIGHT_SPHERE:
        sample_simple(scene, LIGHT_SPHERE, index, queue, l);
        break;
    case LIGHT_FLAT:
        sample_simple(scene, LIGHT_FLAT, index, queue, l);
        break;
    case LIGHT_SUN:
        sample_simple(scene, LIGHT_SUN, index, queue, l);
        break;
    case LIGHT_MESH:
        sample_mesh(scene, index, queue, l);
        break;
    case LIGHT_ENVIRONMENT:
        sample_sky(scene, index, queue, l);
        break;
    default:
        for (int32_t i = 0; i < queue->count; i++)
            if (l->light[i] == index)
                sample_lane_light(scene, queue, l, i);
    }
}

static void sample_chosen_lights(Wavefront *wavefront, const Queue *queue) {
    const Job *job = wavefront->job;
    if (job->lights.count > FEW_LIGHTS) {
        for (int32_t i = 0; i < queue->count; i++)
            sample_lane_light(job->scene, queue, &wavefront->lights, i);
        return;
    }
    for (int32_t index = 0; index < job->lights.count; index++)
        if (is_sampled(&job->scene->lights[index]))
            sample_one_light(job->scene, index, queue, &wavefront->lights);
}
