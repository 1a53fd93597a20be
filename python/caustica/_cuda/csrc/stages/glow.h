/* Light that a medium scatters straight from its source into a camera path. The point is drawn to
 * suit the light, so a laser shows even in a fog too thin to turn any path. */
#pragma once

#include "stages/relay.h"

/* Where on a stretch a light can reach. */
KERNEL Window light_window(const Scene *scene, const Light *light, Stretch s, float rate) {
    Window w = whole_window(s, rate);
    if (light->kind == LIGHT_BEAM)
        return within_cone(w, s, light->position, light->direction, 1.001f * light->radius, 0);
    if (light->kind >= LIGHT_SUN)
        return w;
    if (light->object != NONE) {
        Bounds b = scene->objects[light->object].bounds;
        return toward_ball(w, s, bounds_center(b), 0.25f * length(bounds_size(b)));
    }
    w = toward_ball(w, s, light->position, 0);
    float cosine = 1 - light->cap, slope = safe_sqrt(light->cap * (1 + cosine)) / cosine;
    return cosine > 0.01f ? within_cone(w, s, light->position, light->direction, 0, 1.001f * slope)
                          : w;
}

/* Roughly, the integral of its irradiance over that window. */
KERNEL float rough_glow(Window w, float glare) {
    if (!(w.high > w.low))
        return 0;
    float span = w.miss > 0 ? window_angle(w) / w.miss : minf(w.high - w.low, 1 / w.rate);
    return minf(glare * span * decay(w.rate * w.low), 1e35f);
}

KERNEL Choice choose_for_stretch(const Job *job, Stretch s, float rate, float u) {
    const LightChoice *lights = &job->lights;
    if (lights->sampled == 1)
        return choose(lights->cdf, lights->count, 0.5f);
    int32_t first = choose_group(lights, u);
    float near[GROUP];
    for (int32_t k = 0; k < mini(GROUP, lights->count - first); k++)
        near[k] = rough_glow(light_window(job->scene, &job->scene->lights[first + k], s, rate),
                             lights->groups[first / GROUP].glare[k]);
    return choose_in_group(lights, first, near, u);
}

/* The same stretch, as it is seen from the far end of a route. */
KERNEL Stretch leap_stretch(const Leap *leap, Stretch s) {
    s.origin = leap_point(leap, s.origin), s.direction = combine(leap->turn, s.direction);
    s.length = zoomed(s.length, leap->zoom);
    return s;
}

/* Queues a point of ray i to be lit along `route`, or straight if that is NONE. */
KERNEL void choose_glow(Wave *wave, int32_t i, int32_t route, float route_chance) {
    const Scene *scene = wave->job->scene;
    int32_t slot = wave->rays.owner[i];
    Path *path = &wave->paths[slot];
    Stretch s = stretch_of(wave, i), seen = s;
    float zoom = 1;
    if (route != NONE)
        seen = leap_stretch(&scene->routes[route].leap, s), zoom = scene->routes[route].leap.zoom;
    float rate = slowest_fade(s, product(path->throughput, s.scattering)) / zoom;
    Vec2 u = draw_pair(path->sampler, dimension(wave->depth, FOR_STRETCH));
    Choice choice = choose_for_stretch(wave->job, seen, rate, u.y);
    Window w = light_window(scene, &scene->lights[choice.index], seen, rate);
    if (!(w.high > w.low))
        return;
    WindowSample at = sample_window(w, u.x);
    at.t /= zoom, at.pdf *= zoom;
    path->paint.color =
        times(product(s.scattering, transmittance(s.extinction, at.t)), 1 / maxf(at.pdf, TINY));
    Vec3 back = negate(s.direction);
    Surface point = {advance(s.origin, s.direction, at.t), back, back, vec2(0, 0), 0};
    Lobe lobe = {.kind = LOBE_MEDIUM, .alpha = scene->materials[path->medium].anisotropy};
    int32_t lane = push_vertex(wave, slot, lobe, &point);
    wave->gathers[lane].radius =
        radius_after(&wave->job->pass, &path->view, path->travelled + s.start + at.t);
    wave->lights.light[lane] = choice.index, wave->lights.route[lane] = route;
    wave->lights.chance[lane] = choice.probability * route_chance;
}

STAGE void light_stretches(Wave *wave) {
    const Scene *scene = wave->job->scene;
    Queue *queue = &wave->queues[LOBE_MEDIUM];
    for (int32_t i = 0; i < wave->rays.count; i++) {
        int32_t slot = wave->rays.owner[i];
        bool is_hidden = scene->first_distant == 0 && is_in_water(wave, slot) &&
                         !may_meet_match(scene, &wave->interiors[slot]); /* by the surface */
        if (scatters(&scene->materials[wave->paths[slot].medium]) && !is_hidden)
            choose_glow(wave, i, NONE, 1);
    }
    if (queue->count > 0)
        light_vertices(wave, LOBE_MEDIUM);
    queue->count = 0;
    for (int32_t route = 0; route < scene->count.routes; route++) {
        float chance = minf(SURE_ROUTES / (float)(route + 1), 1);
        for (int32_t i = 0; i < wave->rays.count; i++) {
            const Path *path = &wave->paths[wave->rays.owner[i]];
            if (scatters(&scene->materials[path->medium]) &&
                takes_route(wave, path->sampler, route, chance))
                choose_glow(wave, i, route, chance);
        }
        light_along_routes(wave, LOBE_MEDIUM, queue);
    }
}
