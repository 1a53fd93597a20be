/* The caller's own rays, followed through glass, mirrors and portals with nothing left to chance.
 *
 * The scene's first two hues hold the two edges of each bin, so that a ray's throughput can be
 * interpolated to its own wavelength. */
#pragma once

#include "integrators/instruments.h"
#include "wavefront/scatter.h"

STAGE void start_following(Wavefront *wavefront, const TraceTask *task, int64_t first) {
    const Scene *scene = wavefront->job->scene;
    for (int32_t i = 0; i < wavefront->count; i++) {
        TracedRay *traced = &task->rays[first + i];
        RayStart ray = start_ray(scene->bounds, traced->position, normalize_d(traced->direction));
        start_path_at(wavefront, i, make_sampler(0, 0), traced->bin, traced->bin_offset);
        traced->direction = normalize_d(traced->direction);
        traced->throughput = 1, traced->object = NONE;
        if (max_component(abs3(ray.origin)) < FAR && length2(ray.direction) > 0.5f)
            spawn_ray(wavefront, i, ray.origin, ray.direction, 0);
    }
    init_volume_stacks(wavefront, wavefront->rays.count);
}

KERNEL float throughput_of(const Path *path) {
    float low = path->throughput.at[0], high = path->throughput.at[1];
    return low > 0 && high > 0 ? low * powf(high / low, path->bin_offset)
                               : mix(low, high, path->bin_offset);
}

KERNEL void add_vertex(const TraceTask *task, int64_t index, Vertex vertex) {
    TracedRay *traced = &task->rays[index];
    traced->position = to_double(vertex.position);
    if (traced->count < task->room)
        task->vertices[index * task->room + traced->count] = vertex;
    traced->count++;
}

/* Lengths are taken between vertices in float64, which leaves out the steps off each surface. */
KERNEL void note_vertex(const Wavefront *wavefront, int32_t slot, const TraceTask *task,
                        int64_t index) {
    const Scene *scene = wavefront->job->scene;
    const Path *path = &wavefront->paths[slot];
    TracedRay *traced = &task->rays[index];
    Vec3d step = advance_d(to_double(path->surface.position), traced->position, -1);
    double length = sqrt(dot_d(step, step));
    traced->length += length;
    traced->optical_length += length * path_ior(scene, path, path->medium);
    traced->water_length += is_in_water(wavefront, slot) ? length : 0;
    traced->normal = scale(path->surface.shading, path->entering ? 1 : -1);
    traced->object = path->object;
    add_vertex(task, index, MAKE(Vertex, path->surface.position, false));
}

/* `back` takes the far side to where it appears from the ray's origin. */
KERNEL void leap_at(Wavefront *wavefront, int32_t slot, const Portal *portal, const TraceTask *task,
                    int64_t index, Similarity *back) {
    const Similarity *mapping = &portal->mapping;
    Path *path = &wavefront->paths[slot];
    Vec3 entrance = path->surface.position;
    if (!pass_portal(wavefront, slot, portal, entrance))
        return;
    add_vertex(task, index, MAKE(Vertex, map_point(mapping, entrance), true));
    task->rays[index].direction = to_double(path->direction);
    Axes turn = {transform(back->rotation, transform_transposed(mapping->rotation, vec3(1, 0, 0))),
                 transform(back->rotation, transform_transposed(mapping->rotation, vec3(0, 1, 0))),
                 transform(back->rotation, transform_transposed(mapping->rotation, vec3(0, 0, 1)))};
    *back = MAKE(Similarity, turn, mapping->to, map_point(back, mapping->from),
                 back->scale_factor / mapping->scale_factor);
}

/* Whether it goes on. */
KERNEL bool turn_at(Wavefront *wavefront, int32_t slot, const TraceTask *task, TracedRay *traced) {
    const Scene *scene = wavefront->job->scene;
    Path *path = &wavefront->paths[slot];
    const Material *m = material_at(scene, path);
    SurfacePoint s = path->surface;
    Vec3 wo = negate(path->direction);
    wo = dot(wo, s.shading) < 0 ? mirror(wo, s.shading) : wo;
    float cosine = minf(dot(wo, s.shading), 1);
    Vec3 direction = reflect(wo, s.shading);
    if (m->kind == MATERIAL_GLASS) {
        float eta = interface_eta(scene, path);
        float reflected = fresnel(cosine, eta);
        char event = traced->events < task->event_count ? task->events[traced->events]
                                                        : (char)(reflected < 1 ? 'T' : 'R');
        traced->events++;
        path->throughput = times(path->throughput, event == 'T' ? 1 - reflected : reflected);
        if (event == 'T' && reflected == 1)
            return false;
        if (event == 'T') {
            direction = refract(wo, s.shading, eta);
            cross_surface(wavefront, &wavefront->stacks[slot], path->object, path->entering);
            path->medium = path->interface.beyond;
        }
    } else if (task->through_mirrors && (m->kind == MATERIAL_MIRROR || m->kind == MATERIAL_METAL)) {
        LobeColor paint = {color_at(scene, m->color, s.uv, path->bin), path->material,
                           path_ior(scene, path, path->medium), 1};
        path->throughput =
            product(path->throughput, lobe_color(scene, &paint, BSDF_MIRROR, path->bin, cosine, 0));
    } else {
        return false;
    }
    direction = normalize(fold(direction, s.normal, s.shading));
    traced->direction = to_double(direction);
    spawn_ray(wavefront, slot, offset_ray_origin(s.position, s.normal, s.offset_epsilon, direction),
              direction, 0);
    return true;
}

KERNEL Fate go_on(Wavefront *wavefront, int32_t slot, const TraceTask *task, int64_t index,
                  Similarity *back) {
    const Path *path = &wavefront->paths[slot];
    TracedRay *traced = &task->rays[index];
    traced->object = NONE;
    if (path->object == NONE) {
        traced->water_length = is_in_water(wavefront, slot) ? INFINITY : traced->water_length;
        return path->is_lost ? FATE_TRAPPED : FATE_ESCAPED;
    }
    note_vertex(wavefront, slot, task, index);
    const Portal *portal = portal_for(wavefront->job->scene, path->object, path->direction, false);
    if (traced->count + (portal != NULL) >= task->max_vertices)
        return FATE_TRAPPED;
    if (portal)
        leap_at(wavefront, slot, portal, task, index, back);
    return portal || turn_at(wavefront, slot, task, traced) ? FATE_TRAPPED : FATE_ABSORBED;
}

STAGE void trace_rays(Wavefront *wavefront, const TraceTask *task, int64_t first) {
    Lanes(Similarity) backs;
    for (int32_t i = 0; i < wavefront->count; i++)
        backs[i] = MAKE(Similarity, {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}, vec3(0, 0, 0),
                        vec3(0, 0, 0), 1);
    wavefront->depth = 0, wavefront->is_light_path = false;
    start_following(wavefront, task, first);
    while (wavefront->rays.count > 0) {
        extend_paths(wavefront, MEDIUM_DETERMINISTIC);
        for (int32_t i = 0; i < wavefront->arrived_count; i++) {
            int32_t slot = wavefront->arrived[i];
            TracedRay *traced = &task->rays[first + slot];
            traced->fate = go_on(wavefront, slot, task, first + slot, &backs[slot]);
            traced->throughput = throughput_of(&wavefront->paths[slot]);
        }
        reinit_volume_stacks(wavefront);
    }
    for (int32_t i = 0; i < wavefront->count; i++) {
        TracedRay *traced = &task->rays[first + i];
        traced->apparent_position = map_point(&backs[i], to_float(traced->position));
        traced->apparent_direction = transform(backs[i].rotation, to_float(traced->direction));
    }
}
