/* Light samples through portals. Every vertex tries every light along every route whose doors are
 * roughly in the way, so the patch beyond a portal is as clean as any other. */
#pragma once

#include "stages/direct.h"

/* A vertex takes this many routes to a light for certain, and any more by roulette. */
#define SURE_ROUTES 4

/* And tries each of up to this many lights. */
#define SURE_LIGHTS 4

/* Where each lane's light sample lies, from wherever it is taken. */
typedef struct {
    Vec3s place; /* a point; or, if it is distant, a direction */
    Lanes(float) radius, is_near, chance;
    Lanes(int32_t) light, tried, is_open;
} Beacons;

STAGE void set_beacons(Wave *wave, const Queue *queue, Beacons *b) {
    const Scene *scene = wave->job->scene;
    const LightLanes *l = &wave->lights;
    sample_lights(wave, queue);
    for (int32_t i = 0; i < queue->count; i++) {
        const Light *light = &scene->lights[l->light[i]];
        Vec3 place = get3(&l->direction, i);
        b->light[i] = l->light[i], b->chance[i] = l->chance[i];
        b->radius[i] = 0, b->tried[i] = 0, b->is_near[i] = !aims_at_plane(light);
        if (light->kind == LIGHT_SPHERE) {
            place = scene->objects[light->object].origin;
            b->radius[i] = length(scene->objects[light->object].axes.x);
        } else if (!aims_at_plane(light)) {
            place = advance(lane_origin(queue, i), place, l->distance[i]);
        }
        set3(&b->place, i, place);
    }
}

KERNEL void route_lane(const Route *route, const Queue *queue, Beacons *b, int32_t i) {
    Vec3 p = leap_point(&route->leap, get3(&queue->position, i));
    Vec3 offset = advance(get3(&b->place, i), p, -b->is_near[i]), direction = normalize(offset);
    float spread = b->radius[i] / maxf(length(offset), TINY);
    Doorway in = route->entrance, out = route->exit;
    float beyond = dot(advance(get3(&b->place, i), out.center, -b->is_near[i]), out.onward);
    b->is_open[i] = (dot(sub(in.center, p), in.onward) > 0) & (beyond > -b->radius[i]) &
                    may_pass(p, direction, spread, in) & may_pass(p, direction, spread, out);
}

KERNEL void copy_vertex(Queue *to, const Queue *from, int32_t i) {
    int32_t n = to->count++;
    set3(&to->position, n, get3(&from->position, i));
    set3(&to->normal, n, get3(&from->normal, i));
    set3(&to->shading, n, get3(&from->shading, i));
    set3(&to->toward, n, get3(&from->toward, i));
    to->margin[n] = from->margin[i], to->alpha[n] = from->alpha[i], to->eta[n] = from->eta[i];
    to->table[n] = from->table[i], to->path[n] = from->path[i];
    to->seed[n] = from->seed[i], to->reversed_index[n] = from->reversed_index[i];
}

/* Lights the vertices of `queue`, each along its route in wave->lights, and empties it. */
STAGE void light_along_routes(Wave *wave, LobeKind kind, Queue *queue) {
    const Route *routes = wave->job->scene->routes;
    LightLanes *l = &wave->lights;
    Queue *far = &wave->beyond; /* the same vertices, as their lights see them */
    if (queue->count == 0)
        return;
    far->count = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Leap *leap = &routes[l->route[i]].leap;
        copy_vertex(far, queue, i);
        set3(&far->position, i, leap_point(leap, get3(&queue->position, i)));
        set3(&far->normal, i, combine(leap->turn, get3(&queue->normal, i)));
        far->margin[i] *= leap->zoom;
    }
    sample_lights(wave, far);
    for (int32_t i = 0; i < queue->count; i++) {
        const Leap *leap = &routes[l->route[i]].leap;
        set3(&l->direction, i, project(leap->turn, get3(&l->direction, i)));
        l->clear[i] = zoomed(l->clear[i], 1 / leap->zoom);
    }
    receive_light(wave, kind, queue, true);
    queue->count = 0;
}

KERNEL bool takes_route(const Wave *wave, Sampler sampler, int32_t route, float chance) {
    return chance == 1 || unit_float(draw_bits(retry(sampler, (uint32_t)route),
                                               dimension(wave->depth, FOR_ROUTE))) < chance;
}

STAGE void try_routes(Wave *wave, LobeKind kind) {
    const Scene *scene = wave->job->scene;
    const Queue *queue = &wave->queues[kind];
    Queue *batch = &wave->relayed;
    LightLanes *l = &wave->lights;
    Beacons b;
    int32_t count = queue->count;
    set_beacons(wave, queue, &b);
    for (int32_t r = 0; r < scene->count.routes; r++) {
        Route route = scene->routes[r];
        EACH_LANE (i, 0, count)
            route_lane(&route, queue, &b, i);
        for (int32_t i = 0; i < count; i++) {
            if (!b.is_open[i])
                continue;
            float chance = minf(square(SURE_ROUTES / (float)++b.tried[i]), 1);
            if (!takes_route(wave, lane_sampler(queue, i), r, chance))
                continue;
            l->light[batch->count] = b.light[i], l->route[batch->count] = r;
            l->chance[batch->count] = b.chance[i] * chance;
            copy_vertex(batch, queue, i);
            if (batch->count == WAVE)
                light_along_routes(wave, kind, batch);
        }
    }
    if (WAVE > 1) /* or it is empty */
        light_along_routes(wave, kind, batch);
}

/* Each of a few lights in turn; or one of many, by its chance over the whole picture. */
STAGE void light_through_portals(Wave *wave, LobeKind kind) {
    const LightChoice *lights = &wave->job->lights;
    const Queue *queue = &wave->queues[kind];
    LightLanes *l = &wave->lights;
    bool are_many = lights->sampled > SURE_LIGHTS;
    if (are_many)
        draw_lanes(wave, queue, FOR_LIGHT);
    for (int32_t index = 0; index < (are_many ? 1 : lights->count); index++) {
        if (!are_many && !is_sampled(&wave->job->scene->lights[index]))
            continue;
        for (int32_t i = 0; i < queue->count; i++) {
            Choice choice = are_many ? choose(lights->cdf, lights->count, l->draw_x[i])
                                     : MAKE(Choice, index, 1, 0);
            l->light[i] = choice.index, l->chance[i] = choice.probability;
        }
        try_routes(wave, kind);
    }
}
