/* Camera paths, from the film to their ends. */
#pragma once

#include "integrators/beam_estimate.h"
#include "integrators/merging.h"
#include "integrators/next_event.h"
#include "integrators/single_scattering.h"

/* The start of each camera path. */
typedef struct {
    Vec3Lanes origin, direction;
    Lanes(float) column, row;
    Lanes(float) skipped, wavelength_u;
    Lanes(uint32_t) seed, reversed_index;
} CameraLanes;

KERNEL void pixel_lane(uint32_t seed, uint32_t width, const Wavefront *wavefront, CameraLanes *out,
                       int32_t i) {
    int32_t pixel = (int32_t)wavefront->pixel[i], row = (int32_t)((pixel + 0.5) / width);
    Sampler sampler = make_sampler(hash_pair(seed, (uint32_t)pixel), wavefront->sample[i]);
    out->column[i] = (float)(pixel - row * (int32_t)width), out->row[i] = (float)row;
    out->seed[i] = sampler.seed, out->reversed_index[i] = sampler.reversed_index;
}

KERNEL void camera_ray_lane(CameraKind kind, const Camera *camera, Bounds bounds, CameraLanes *l,
                            int32_t i) {
    Sampler sampler = {l->seed[i], l->reversed_index[i]};
    Vec2 jitter = sample_2d(sampler, dimension(0, DIM_POSITION));
    RayStart ray =
        generate_ray(kind, camera, bounds, (double)l->column[i] + jitter.x,
                     (double)l->row[i] + jitter.y, sample_2d(sampler, dimension(0, DIM_DIRECTION)));
    set3(&l->origin, i, ray.origin);
    set3(&l->direction, i, ray.direction);
    l->skipped[i] = (float)ray.skipped;
    l->wavelength_u[i] = sample_1d(sampler, dimension(0, DIM_WAVELENGTH));
}

KERNEL void generate_rays(CameraKind kind, const Camera *camera, Bounds bounds, CameraLanes *l,
                          int32_t count) {
    EACH_LANE (i, 0, count)
        camera_ray_lane(kind, camera, bounds, l, i);
}

#define GENERATE_RAYS_CASE(kind, prefix, ...)                                                      \
    case kind:                                                                                     \
        generate_rays(kind, __VA_ARGS__);                                                          \
        break;

STAGE void start_camera_paths(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    wavefront->depth = 0, wavefront->is_light_path = false;
    Camera camera = job->camera;
    CameraLanes l;
    int32_t count = wavefront->count;
    uint32_t seed = job->seed;
    EACH_LANE (i, 0, count)
        pixel_lane(seed, (uint32_t)camera.width, wavefront, &l, i);
    switch (camera.kind) { EACH_CAMERA(GENERATE_RAYS_CASE, &camera, job->scene->bounds, &l, count) }
    for (int32_t i = 0; i < count; i++) {
        Path *path = start_path(wavefront, i, MAKE(Sampler, l.seed[i], l.reversed_index[i]),
                                l.wavelength_u[i]);
        wavefront->radiances[i] = MAKE(PathRadiance, .gathered = {{0, 0, 0}});
        path->camera =
            MAKE(CameraPathState, .radiance = &wavefront->radiances[i], .pdf = 1,
                 .footprint = job->pass.radius,
                 .blur = is_irradiance_meter(&camera) ? job->pass.blur : 0, .was_specular = true);
        spawn_ray(wavefront, i, get3(&l.origin, i), get3(&l.direction, i), l.skipped[i]);
    }
    NOT_UNROLLED
    for (int64_t n = 0; n < (int64_t)count * job->scene->channels; n++)
        wavefront->channels[n] = 0;
    init_volume_stacks(wavefront, count);
}

/* What a turn means for the weights and the gather radius further on. */
KERNEL void update_camera_state(const Wavefront *wavefront, ScatterKind kind, Path *path,
                                int32_t i) {
    CameraPathState *view = &path->camera;
    view->pdf = wavefront->scattered.pdf[i];
    view->was_specular = is_specular(kind);
    view->was_connected = can_connect_from(kind);
    view->is_caustic = view->has_gathered && !is_diffuse(kind);
    bool is_forward = is_in_medium(kind) && is_forward_scattered(wavefront, i);
    if (is_forward ? !view->has_scattered_widely : gathers_photons(kind, view)) {
        view->has_scattered_widely = !is_forward;
        float radius = gather_radius(path), pdf = wavefront->scattered.projected_pdf[i];
        view->merge_eta =
            is_in_medium(kind) ? volume_merge_eta(radius, pdf) : merge_eta(radius, pdf);
        view->has_gathered = true;
        view->max_blur_radius = maxf(view->max_blur_radius, view->blur_radius);
        view->blur_radius = 0;
    }
    if (is_specular(kind)) {
        view->merge_eta /= maxf(wavefront->scattered.adjoint[i], 1e-6f);
    } else {
        float roughness = is_diffuse(kind) ? 1 : minf(2 * wavefront->queues[kind].roughness[i], 1);
        view->blur = maxf(view->blur, wavefront->job->pass.blur * roughness);
    }
}

/* Single scattering is added over the whole of each ray, wherever the path itself will turn. */
STAGE void cross_media(Wavefront *wavefront) {
    if (!wavefront->job->scene->scatters || wavefront->depth >= wavefront->job->max_depth)
        return;
    if (wavefront->job->lights.cdf)
        estimate_single_scattering(wavefront);
    if (wavefront->pilot)
        record_volume_importons(wavefront);
    else if (wavefront->job->volume_map)
        estimate_beams(wavefront);
}

KERNEL void shade_camera_queue(Wavefront *wavefront, ScatterKind kind) {
    const Job *job = wavefront->job;
    Queue *queue = &wavefront->queues[kind];
    bool is_rough = !is_specular(kind) && !is_in_medium(kind); /* a medium was lit on the way */
    if (is_rough && job->camera.only_specular_indirect && wavefront->depth == 1)
        queue->count = 0;
    is_rough &= queue->count > 0;
    stage_barrier();
    if (is_rough && job->lights.cdf) {
        select_lights(wavefront, queue);
        estimate_next_event(wavefront, kind);
        if (job->scene->count.routes > 0)
            light_through_portals(wavefront, kind);
    }
    stage_barrier();
    if (is_rough && wavefront->pilot)
        record_importons(wavefront, kind);
    else if (is_rough && job->map)
        gather_photons(wavefront, kind);
    if (is_rough && can_connect_from(kind) && job->has_hot_spots)
        connect_to_photons(wavefront, kind);
    if (wavefront->depth + 1 == wavefront->job->max_depth && !wavefront->job->scene->can_hit_light)
        queue->count = 0; /* its last segment could find nothing */
    sample_queue(kind, wavefront, false);
    for (int32_t i = 0; i < queue->count; i++)
        if (continue_path(wavefront, kind, false, i))
            update_camera_state(wavefront, kind, &wavefront->paths[queue->path[i]], i);
    queue->count = 0;
}

STAGE void sort_camera_paths(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    int32_t escaped[WAVEFRONT_SIZE];
    LaneCount escaped_count = 0;
    for (int32_t i = 0; i < wavefront->arrived_count; i++) {
        Path *path = &wavefront->paths[wavefront->arrived[i]];
        if (path->object == NONE) {
            escaped[escaped_count++] = wavefront->arrived[i];
            continue;
        }
        const Material *material = material_at(job->scene, path);
        if (material->kind == MATERIAL_EMITTER) {
            add_emitter_hit(wavefront, path);
        } else if (wavefront->depth < job->max_depth) {
            path->camera.footprint += job->pass.spread * path->travelled;
            path->camera.blur_radius += path->camera.blur * path->travelled;
            enqueue(wavefront, wavefront->arrived[i], material);
        }
    }
    add_escaped_light(wavefront, escaped, escaped_count);
}

STAGE void resolve_radiance(Wavefront *wavefront) {
    for (int32_t i = 0; i < wavefront->count; i++) {
        const Path *path = &wavefront->paths[i];
        Vec3 *xyz = wavefront->xyz[i];
        for (int layer = 0; layer < LAYER_COUNT; layer++)
            xyz[layer] = add(to_xyz(wavefront->job->scene->spectra, path->bin,
                                    path->camera.radiance->traced[layer]),
                             path->camera.radiance->gathered[layer]);
        if (!isfinite(dot(add(add(xyz[0], xyz[1]), xyz[2]), vec3(1, 1, 1)))) {
            xyz[0] = xyz[1] = xyz[2] = vec3(0, 0, 0);
            wavefront->counts.invalid++;
        }
    }
}

/* Takes the paths one segment on. After the last, `develop` gives their light. */
STAGE void advance_camera_paths(Wavefront *wavefront) {
    EACH_SEGMENT (wavefront, wavefront->depth == 0 && !is_irradiance_meter(&wavefront->job->camera),
                  MEDIUM_SCATTERS)
        cross_media(wavefront);
    stage_barrier();
    sort_camera_paths(wavefront);
    EACH_QUEUE(shade_camera_queue, wavefront);
}
