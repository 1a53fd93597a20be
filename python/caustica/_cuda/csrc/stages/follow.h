/* The caller's own rays, followed through glass, mirrors and portals with nothing left to chance.
 *
 * The scene's first two hues hold the two edges of each bin, so that a ray's throughput can be
 * interpolated to its own wavelength. */
#pragma once

#include "stages/bounce.h"
#include "stages/instruments.h"

STAGE void start_following(Wave *wave, const Follow *follow, int64_t first) {
    const Scene *scene = wave->job->scene;
    for (int32_t i = 0; i < wave->count; i++) {
        Track *track = &follow->tracks[first + i];
        Launch ray = launch(scene->bounds, track->position, precise_unit(track->direction));
        start_path_at(wave, i, make_sampler(0, 0), track->bin, track->within);
        track->direction = precise_unit(track->direction);
        track->throughput = 1, track->object = NONE;
        if (largest(absolute(ray.origin)) < FAR && length2(ray.direction) > 0.5f)
            send(wave, i, ray.origin, ray.direction, 0);
    }
    locate(wave, wave->rays.count);
}

KERNEL float throughput_of(const Path *path) {
    float low = path->throughput.at[0], high = path->throughput.at[1];
    return low > 0 && high > 0 ? low * powf(high / low, path->within)
                               : mix(low, high, path->within);
}

KERNEL void add_vertex(const Follow *follow, int64_t index, Vertex vertex) {
    Track *track = &follow->tracks[index];
    track->position = precise(vertex.position);
    if (track->count < follow->room)
        follow->vertices[index * follow->room + track->count] = vertex;
    track->count++;
}

/* Lengths are taken between vertices in float64, which leaves out the steps off each surface. */
KERNEL void note_vertex(const Wave *wave, int32_t slot, const Follow *follow, int64_t index) {
    const Scene *scene = wave->job->scene;
    const Path *path = &wave->paths[slot];
    Track *track = &follow->tracks[index];
    Precise step = shift(precise(path->surface.position), track->position, -1);
    double length = sqrt(precise_dot(step, step));
    track->length += length;
    track->optical_length += length * path_index(scene, path, path->medium);
    track->water_length += is_in_water(wave, slot) ? length : 0;
    track->normal = scale(path->surface.shading, path->entering ? 1 : -1);
    track->object = path->object;
    add_vertex(follow, index, MAKE(Vertex, path->surface.position, false));
}

/* `back` takes the far side to where it appears from the ray's origin. */
KERNEL void leap_at(Wave *wave, int32_t slot, const Portal *portal, const Follow *follow,
                    int64_t index, Leap *back) {
    const Leap *leap = &portal->leap;
    Path *path = &wave->paths[slot];
    Vec3 entrance = path->surface.position;
    if (!go_through(wave, slot, portal, entrance))
        return;
    add_vertex(follow, index, MAKE(Vertex, leap_point(leap, entrance), true));
    follow->tracks[index].direction = precise(path->direction);
    Axes turn = {combine(back->turn, project(leap->turn, vec3(1, 0, 0))),
                 combine(back->turn, project(leap->turn, vec3(0, 1, 0))),
                 combine(back->turn, project(leap->turn, vec3(0, 0, 1)))};
    *back = MAKE(Leap, turn, leap->to, leap_point(back, leap->from), back->zoom / leap->zoom);
}

/* Whether it goes on. */
KERNEL bool turn_at(Wave *wave, int32_t slot, const Follow *follow, Track *track) {
    const Scene *scene = wave->job->scene;
    Path *path = &wave->paths[slot];
    const Material *m = material_at(scene, path);
    Surface s = path->surface;
    Vec3 toward = negate(path->direction);
    toward = dot(toward, s.shading) < 0 ? mirror(toward, s.shading) : toward;
    float cosine = minf(dot(toward, s.shading), 1);
    Vec3 direction = reflect(toward, s.shading);
    if (m->kind == MATERIAL_GLASS) {
        float eta = path_index(scene, path, path->interface.beyond) /
                    path_index(scene, path, path->interface.before);
        float reflected = fresnel(cosine, eta);
        char event = track->events < follow->event_count ? follow->events[track->events]
                                                         : (char)(reflected < 1 ? 'T' : 'R');
        track->events++;
        path->throughput = times(path->throughput, event == 'T' ? 1 - reflected : reflected);
        if (event == 'T' && reflected == 1)
            return false;
        if (event == 'T') {
            direction = refract(toward, s.shading, eta);
            cross_surface(wave, &wave->interiors[slot], path->object, path->entering);
            path->medium = path->interface.beyond;
        }
    } else if (follow->through_mirrors &&
               (m->kind == MATERIAL_MIRROR || m->kind == MATERIAL_METAL)) {
        Paint paint = {color_at(scene, m->color, s.uv, path->bin), path->material,
                       1 / path_index(scene, path, path->medium), 1};
        path->throughput =
            product(path->throughput, tint(scene, &paint, LOBE_MIRROR, path->bin, cosine, 0));
    } else {
        return false;
    }
    direction = normalize(fold(direction, s.normal, s.shading));
    track->direction = precise(direction);
    send(wave, slot, step_off(s.position, s.normal, s.margin, direction), direction, 0);
    return true;
}

KERNEL Fate go_on(Wave *wave, int32_t slot, const Follow *follow, int64_t index, Leap *back) {
    const Path *path = &wave->paths[slot];
    Track *track = &follow->tracks[index];
    track->object = NONE;
    if (path->object == NONE) {
        track->water_length = is_in_water(wave, slot) ? INFINITY : track->water_length;
        return path->is_lost ? FATE_TRAPPED : FATE_ESCAPED;
    }
    note_vertex(wave, slot, follow, index);
    const Portal *portal = portal_for(wave->job->scene, path->object, path->direction, false);
    if (track->count + (portal != NULL) >= follow->max_vertices)
        return FATE_TRAPPED;
    if (portal)
        leap_at(wave, slot, portal, follow, index, back);
    return portal || turn_at(wave, slot, follow, track) ? FATE_TRAPPED : FATE_ABSORBED;
}

STAGE void follow_rays(Wave *wave, const Follow *follow, int64_t first) {
    Lanes(Leap) backs;
    for (int32_t i = 0; i < wave->count; i++)
        backs[i] = MAKE(Leap, {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}, vec3(0, 0, 0),
                        vec3(0, 0, 0), 1);
    wave->depth = 0, wave->carries_light = false;
    start_following(wave, follow, first);
    while (wave->rays.count > 0) {
        travel(wave, MEASURING);
        for (int32_t i = 0; i < wave->arrived_count; i++) {
            int32_t slot = wave->arrived[i];
            Track *track = &follow->tracks[first + slot];
            track->fate = go_on(wave, slot, follow, first + slot, &backs[slot]);
            track->throughput = throughput_of(&wave->paths[slot]);
        }
        relocate(wave);
    }
    for (int32_t i = 0; i < wave->count; i++) {
        Track *track = &follow->tracks[first + i];
        track->apparent = leap_point(&backs[i], rounded(track->position));
        track->bearing = combine(backs[i].turn, rounded(track->direction));
    }
}
