/* Shadow rays: what each light sample lets through, by way of media, of surfaces that bend nothing,
 * and of the portals on its route. */
#pragma once

#include "stages/travel.h"

/* Whether a ray that starts in this interior can meet a surface with one index on both sides. */
KERNEL bool may_meet_match(const Scene *scene, const Interior *interior) {
    return scene->has_clear_glass || (interior->count > 0 && scene->glass_count > 1);
}

KERNEL bool is_lost_in_the_deep(const Scene *scene, const Interior *interior, float distance) {
    return distance > 0.5f * FAR && is_water_inside(scene, interior);
}

/* Takes probe i through the portal that it hit, if that is the next on its route. */
STAGE bool follow_route(Wave *wave, int32_t i, int32_t *route, float *remaining) {
    const Scene *scene = wave->job->scene;
    Rays *probes = &wave->probes;
    const Route *next = &scene->routes[*route];
    const Portal *portal = &scene->portals[next->portal];
    Vec3 direction = get3(&probes->direction, i);
    if (scene->objects[probes->object[i]].portal != next->portal ||
        dot(direction, portal->normal) * next->side >= 0)
        return false;
    Emergence e = emerge(portal, get3(&probes->surfaces.position, i), direction);
    *route = next->rest;
    *remaining = maxf(zoomed(*remaining - probes->t[i], portal->leap.zoom) - 2 * e.step, 0);
    wave->moved[wave->moved_count++] = probes->count;
    push_ray(probes, probes->owner[i], e.origin, e.direction, *remaining);
    return true;
}

/* Whether any light may still come along probe i, which then goes on if it has to. */
KERNEL bool lets_through(Wave *wave, int32_t i, int32_t *route, float *remaining) {
    const Scene *scene = wave->job->scene;
    Rays *probes = &wave->probes;
    int32_t object = probes->object[i];
    Interior *interior = &wave->probe_interiors[probes->owner[i]];
    if (object == NONE)
        return *route == NONE && !is_lost_in_the_deep(scene, interior, probes->t[i]) &&
               !(wave->job->scene->count.fields > 0 && probes->is_lost[i]);
    if (!is_glass(scene, object))
        return *route != NONE && follow_route(wave, i, route, remaining);
    Surface s = surface_of(probes, i);
    float cosine = dot(s.normal, get3(&probes->direction, i));
    if (!is_matched(scene, interface_at(scene, interior, object, cosine < 0)))
        return false;
    cross_surface(wave, interior, object, cosine < 0);
    *remaining -= probes->t[i] + 2 * s.margin / maxf(fabsf(cosine), 0.1f);
    if (*remaining > 0)
        pass_through(probes, i, s, *remaining);
    return *remaining > 0 || *route == NONE;
}

/* Follows the probes, whose owners are lanes of `queue`. Each must have its probe_interior, its
 * shade and its route; one that is blocked ends with a shade of 0. */
STAGE void travel_straight(Wave *wave, const Queue *queue, int32_t *routes) {
    const Scene *scene = wave->job->scene;
    Rays *probes = &wave->probes;
    for (int32_t crossed = 0; goes_on(wave, probes, crossed); crossed++) {
        cast_counted(wave, casting_of(wave), probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t lane = probes->owner[i];
            Spectrum shade =
                attenuate(scene, filling(scene, &wave->probe_interiors[lane], 0),
                          wave->paths[queue->path[lane]].bin, get3(&probes->origin, i),
                          get3(&probes->direction, i), probes->t[i], wave->shade[lane]);
            wave->shade[lane] =
                lets_through(wave, i, &routes[lane], &wave->lights.clear[lane]) ? shade : flat(0);
        }
        if (scene->count.portals > 0 && wave->moved_count > 0)
            find_interiors(wave, probes, wave->probe_interiors);
    }
}

/* Sets wave->shade for every lane, to 0 where the light is hidden. */
STAGE void find_shade(Wave *wave, LobeKind kind, const Queue *queue, bool has_routes) {
    const Scene *scene = wave->job->scene;
    LightLanes *l = &wave->lights;
    Rays *probes = &wave->probes;
    int32_t routes[WAVE];
    probes->count = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        Vec3 direction = get3(&l->direction, i);
        Vec3 origin = step_off(get3(&queue->position, i), get3(&queue->normal, i), queue->margin[i],
                               direction);
        push_ray(probes, i, origin, direction, l->clear[i]);
        probes->count -= !(l->value[i] > 0 && length2(direction) > 0.5f);
        wave->shade[i] = flat(0);
    }
    if (!has_routes)
        cast_shadows(wave, probes);
    if (!has_routes && scene->glass_count == 0 && !scene->is_bottomless) {
        for (int32_t i = 0; i < probes->count; i++)
            wave->shade[probes->owner[i]] = flat(pick(probes->t[i] >= 0, 1, 0));
        return;
    }
    for (int32_t i = 0, count = drain(probes); i < count; i++) {
        int32_t lane = probes->owner[i];
        const Path *path = &wave->paths[queue->path[lane]];
        Interior *interior = &wave->probe_interiors[lane];
        Vec3 direction = get3(&probes->direction, i);
        copy_interior(interior, &wave->interiors[queue->path[lane]]);
        if (kind != LOBE_MEDIUM && dot(direction, path->surface.normal) < 0)
            cross_surface(wave, interior, path->object, path->entering);
        routes[lane] = has_routes ? l->route[lane] : NONE;
        if (!has_routes && probes->t[i] >= 0) {
            if (is_lost_in_the_deep(scene, interior, l->distance[lane]))
                continue;
            wave->shade[lane] =
                attenuate(scene, filling(scene, interior, 0), path->bin, get3(&probes->origin, i),
                          direction, l->distance[lane], flat(1));
        } else if (has_routes || may_meet_match(scene, interior)) {
            wave->shade[lane] = flat(1);
            push_ray(probes, lane, get3(&probes->origin, i), direction, l->clear[lane]);
        }
    }
    travel_straight(wave, queue, routes);
}
