/* Light samples through portals. Every vertex tries every light along every route whose doors are
 * roughly in the way, so the patch beyond a portal is as clean as any other. */
#pragma once

#include "integrators/next_event.h"

/* A vertex takes this many routes to a light for certain, and any more by roulette. */
#define CERTAIN_ROUTES 4

/* And tries each of up to this many lights. */
#define CERTAIN_LIGHTS 4

/* Where each lane's light sample lies, from wherever it is taken. */
typedef struct {
    Vec3Lanes place; /* a point; or, if it is distant, a direction */
    Lanes(float) radius, is_near, probability;
    Lanes(int32_t) light, tried, is_open;
} LightPositions;

STAGE void set_light_positions(Wavefront *wavefront, const Queue *queue, LightPositions *b) {
    const Scene *scene = wavefront->job->scene;
    const LightLanes *l = &wavefront->lights;
    sample_lights(wavefront, queue);
    for (int32_t i = 0; i < queue->count; i++) {
        const Light *light = &scene->lights[l->light[i]];
        Vec3 place = get3(&l->direction, i);
        b->light[i] = l->light[i], b->probability[i] = l->probability[i];
        b->radius[i] = 0, b->tried[i] = 0, b->is_near[i] = !is_collimated(light);
        if (light->kind == LIGHT_SPHERE) {
            place = scene->objects[light->object].origin;
            b->radius[i] = length(scene->objects[light->object].axes.x);
        } else if (!is_collimated(light)) {
            place = advance(lane_origin(queue, i), place, l->distance[i]);
        }
        set3(&b->place, i, place);
    }
}

KERNEL void route_lane(const Route *route, const Queue *queue, LightPositions *b, int32_t i) {
    Vec3 p = map_point(&route->mapping, get3(&queue->position, i));
    Vec3 offset = advance(get3(&b->place, i), p, -b->is_near[i]), direction = normalize(offset);
    float spread = b->radius[i] / maxf(length(offset), TINY);
    PortalDisk in = route->entrance, out = route->exit;
    float beyond = dot(advance(get3(&b->place, i), out.center, -b->is_near[i]), out.normal);
    b->is_open[i] = (dot(sub(in.center, p), in.normal) > 0) & (beyond > -b->radius[i]) &
                    cone_meets_disk(p, direction, spread, in) &
                    cone_meets_disk(p, direction, spread, out);
}

/* Lights the vertices of `queue`, each along its route in wave->lights, and empties it. */
STAGE void light_along_routes(Wavefront *wavefront, ScatterKind kind, Queue *queue) {
    const Route *routes = wavefront->job->scene->routes;
    LightLanes *l = &wavefront->lights;
    Queue *far = &wavefront->routed_far; /* the same vertices, as their lights see them */
    if (queue->count == 0)
        return;
    far->count = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Similarity *mapping = &routes[l->route[i]].mapping;
        copy_lane(far, queue, i);
        set3(&far->position, i, map_point(mapping, get3(&queue->position, i)));
        set3(&far->normal, i, transform(mapping->rotation, get3(&queue->normal, i)));
        far->offset_epsilon[i] *= mapping->scale_factor;
    }
    sample_lights(wavefront, far);
    for (int32_t i = 0; i < queue->count; i++) {
        const Similarity *mapping = &routes[l->route[i]].mapping;
        set3(&l->direction, i, transform_transposed(mapping->rotation, get3(&l->direction, i)));
        l->shadow_length[i] = scale_distance(l->shadow_length[i], 1 / mapping->scale_factor);
    }
    add_queue_light(wavefront, kind, queue, true);
    queue->count = 0;
}

KERNEL bool takes_route(const Wavefront *wavefront, Sampler sampler, int32_t route,
                        float probability) {
    return probability == 1 ||
           unit_float(random_bits(reseed(sampler, (uint32_t)route),
                                  dimension(wavefront->depth, DIM_ROUTE))) < probability;
}

STAGE void try_routes(Wavefront *wavefront, ScatterKind kind) {
    const Scene *scene = wavefront->job->scene;
    const Queue *queue = &wavefront->queues[kind];
    Queue *batch = &wavefront->routed;
    LightLanes *l = &wavefront->lights;
    LightPositions b;
    int32_t count = queue->count;
    set_light_positions(wavefront, queue, &b);
    for (int32_t r = 0; r < scene->count.routes; r++) {
        Route route = scene->routes[r];
        EACH_LANE (i, 0, count)
            route_lane(&route, queue, &b, i);
        for (int32_t i = 0; i < count; i++) {
            if (!b.is_open[i])
                continue;
            float probability = minf(square(CERTAIN_ROUTES / (float)++b.tried[i]), 1);
            if (!takes_route(wavefront, lane_sampler(queue, i), r, probability))
                continue;
            l->light[batch->count] = b.light[i], l->route[batch->count] = r;
            l->probability[batch->count] = b.probability[i] * probability;
            copy_lane(batch, queue, i);
            if (batch->count == WAVEFRONT_SIZE)
                light_along_routes(wavefront, kind, batch);
        }
    }
    if (WAVEFRONT_SIZE > 1) /* or it is empty */
        light_along_routes(wavefront, kind, batch);
}

/* Each of a few lights in turn; or one of many, by its chance over the whole picture. */
STAGE void light_through_portals(Wavefront *wavefront, ScatterKind kind) {
    const LightSelection *lights = &wavefront->job->lights;
    const Queue *queue = &wavefront->queues[kind];
    LightLanes *l = &wavefront->lights;
    bool are_many = lights->sampled > CERTAIN_LIGHTS;
    if (are_many)
        sample_lanes(wavefront, queue, DIM_LIGHT);
    for (int32_t index = 0; index < (are_many ? 1 : lights->count); index++) {
        if (!are_many && !is_sampled(&wavefront->job->scene->lights[index]))
            continue;
        for (int32_t i = 0; i < queue->count; i++) {
            DiscreteSample choice =
                are_many ? sample_discrete(lights->cdf, lights->count, l->random_x[i])
                         : MAKE(DiscreteSample, index, 1, 0);
            l->light[i] = choice.index, l->probability[i] = choice.probability;
        }
        try_routes(wavefront, kind);
    }
}
