/* Next-event estimation through portals. A route is a chain of portals that a straight ray could
 * pass through. Each vertex samples the lights along every route whose first and last portals lie
 * roughly toward them, so light through a portal is no noisier than other light. A path has only
 * one route, so the usual MIS weights hold. */
#pragma once

#include "integrators/next_event.h"

/* A vertex takes this many routes to a light with certainty. Any more play roulette, which bounds
 * the cost among many portals. */
#define CERTAIN_ROUTES 4

/* A vertex samples each light if there are at most this many; else one, for the same reason. */
#define CERTAIN_LIGHTS 4

/* Each lane's light sample, in a form that does not depend on the route, for culling routes. */
typedef struct {
    /* In homogeneous coordinates: a point if w is 1; for a collimated light, a direction and 0. */
    Vec3Lanes position;
    Lanes(float) w;
    Lanes(float) radius;      /* of a sphere light, whose samples depend on the viewpoint; else 0 */
    Lanes(float) probability; /* of having selected the light */
    Lanes(int32_t) light;
    Lanes(int32_t) is_open;    /* whether the latest route may lead to it */
    Lanes(int32_t) open_count; /* how many have */
} LightPositions;

STAGE void set_light_positions(Wavefront *wavefront, const Queue *queue, LightPositions *out) {
    const Scene *scene = wavefront->job->scene;
    const LightLanes *l = &wavefront->lights;
    sample_lights(wavefront, queue);
    for (int32_t i = 0; i < queue->count; i++) {
        const Light *light = &scene->lights[l->light[i]];
        Vec3 position = get3(&l->direction, i);
        out->light[i] = l->light[i], out->probability[i] = l->probability[i];
        out->radius[i] = 0, out->open_count[i] = 0, out->w[i] = !is_collimated(light);
        if (light->kind == LIGHT_SPHERE) {
            position = scene->objects[light->object].origin;
            out->radius[i] = length(scene->objects[light->object].axes.x);
        } else if (!is_collimated(light)) {
            position = advance(lane_origin(queue, i), position, l->distance[i]);
        }
        set3(&out->position, i, position);
    }
}

/* Tests the cone from lane i's vertex to its light against the route's first and last portals. */
KERNEL void cull_route_lane(const Route *route, const Queue *queue, LightPositions *lights,
                            int32_t i) {
    Vec3 p = map_point(&route->mapping, get3(&queue->position, i));
    Vec3 light = get3(&lights->position, i);
    float w = lights->w[i], radius = lights->radius[i];
    Vec3 offset = advance(light, p, -w), direction = normalize(offset);
    float spread = radius / maxf(length(offset), TINY);
    PortalDisk in = route->entrance, out = route->exit;
    float beyond_exit = dot(advance(light, out.center, -w), out.normal);
    lights->is_open[i] = (dot(sub(in.center, p), in.normal) > 0) & (beyond_exit > -radius) &
                         cone_intersects_disk(p, direction, spread, in) &
                         cone_intersects_disk(p, direction, spread, out);
}

/* Next-event estimation for each vertex of `queue`, with its light and route from
 * wavefront->lights. The light is sampled on the mapped side, and the sample mapped back. This
 * empties the queue. */
STAGE void estimate_along_routes(Wavefront *wavefront, ScatterKind kind, Queue *queue) {
    const Route *routes = wavefront->job->scene->routes;
    LightLanes *l = &wavefront->lights;
    Queue *mapped = &wavefront->routed_far; /* the same vertices, as their lights see them */
    if (queue->count == 0)
        return;
    mapped->count = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Similarity *mapping = &routes[l->route[i]].mapping;
        copy_lane(mapped, queue, i);
        set3(&mapped->position, i, map_point(mapping, get3(&queue->position, i)));
        set3(&mapped->normal, i, transform(mapping->rotation, get3(&queue->normal, i)));
        mapped->offset_epsilon[i] *= mapping->scale_factor;
    }
    sample_lights(wavefront, mapped);
    for (int32_t i = 0; i < queue->count; i++) {
        const Similarity *mapping = &routes[l->route[i]].mapping;
        set3(&l->direction, i, transform_transposed(mapping->rotation, get3(&l->direction, i)));
        l->shadow_length[i] = scale_distance(l->shadow_length[i], 1 / mapping->scale_factor);
    }
    add_queue_light(wavefront, kind, queue, true);
    queue->count = 0;
}

/* Roulette. */
KERNEL bool takes_route(const Wavefront *wavefront, Sampler sampler, int32_t route,
                        float probability) {
    return probability == 1 ||
           unit_float(random_bits(reseed(sampler, (uint32_t)route),
                                  dimension(wavefront->depth, DIM_ROUTE))) < probability;
}

/* Tries every route to each lane's selected light. The pairs of vertex and route that remain are
 * batched in wavefront->routed. */
STAGE void try_routes(Wavefront *wavefront, ScatterKind kind) {
    const Scene *scene = wavefront->job->scene;
    const Queue *queue = &wavefront->queues[kind];
    Queue *batch = &wavefront->routed;
    LightLanes *l = &wavefront->lights;
    LightPositions lights;
    int32_t count = queue->count;
    set_light_positions(wavefront, queue, &lights);
    for (int32_t r = 0; r < scene->count.routes; r++) {
        Route route = scene->routes[r];
        EACH_LANE (i, 0, count)
            cull_route_lane(&route, queue, &lights, i);
        for (int32_t i = 0; i < count; i++) {
            if (!lights.is_open[i])
                continue;
            lights.open_count[i]++;
            float probability = minf(square(CERTAIN_ROUTES / (float)lights.open_count[i]), 1);
            if (!takes_route(wavefront, lane_sampler(queue, i), r, probability))
                continue;
            l->light[batch->count] = lights.light[i], l->route[batch->count] = r;
            l->probability[batch->count] = lights.probability[i] * probability;
            copy_lane(batch, queue, i);
            if (batch->count == WAVEFRONT_SIZE)
                estimate_along_routes(wavefront, kind, batch);
        }
    }
    if (WAVEFRONT_SIZE > 1) /* a batch of one is always empty by now */
        estimate_along_routes(wavefront, kind, batch);
}

/* Samples each of a few lights in turn; or one of many, by its global probability. */
STAGE void estimate_next_event_through_portals(Wavefront *wavefront, ScatterKind kind) {
    const LightSelection *lights = &wavefront->job->lights;
    const Queue *queue = &wavefront->queues[kind];
    LightLanes *l = &wavefront->lights;
    bool selects_one = lights->sampled > CERTAIN_LIGHTS;
    if (selects_one)
        sample_lanes(wavefront, queue, DIM_LIGHT);
    for (int32_t index = 0; index < (selects_one ? 1 : lights->count); index++) {
        if (!selects_one && !is_sampled(&wavefront->job->scene->lights[index]))
            continue;
        for (int32_t i = 0; i < queue->count; i++) {
            DiscreteSample choice =
                selects_one ? sample_discrete(lights->cdf, lights->count, l->random_x[i])
                            : MAKE(DiscreteSample, index, 1, 0);
            l->light[i] = choice.index, l->probability[i] = choice.probability;
        }
        try_routes(wavefront, kind);
    }
}
