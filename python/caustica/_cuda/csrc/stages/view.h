/* Camera paths, from the film to their ends. */
#pragma once

#include "stages/direct.h"
#include "stages/gather.h"
#include "stages/glow.h"
#include "stages/mist.h"

/* Borrows the lanes of a queue and of the bounces, which are idle. */
KERNEL void leave_camera_lane(const Camera *camera, Bounds bounds, const Queue *in,
                              BounceLanes *out, int32_t i) {
    Sampler sampler = lane_sampler(in, i);
    Vec2 jitter = draw_pair(sampler, dimension(0, FOR_POSITION));
    Launch ray = camera_ray(camera, bounds, (double)in->position.x[i] + jitter.x,
                            (double)in->position.y[i] + jitter.y,
                            draw_pair(sampler, dimension(0, FOR_DIRECTION)));
    set3(&out->origin, i, ray.origin);
    set3(&out->direction, i, ray.direction);
    out->weight[i] = (float)ray.skipped;
    out->roulette[i] = draw(sampler, dimension(0, FOR_WAVELENGTH));
}

KERNEL void pixel_lane(uint32_t seed, uint32_t width, const Wave *wave, Queue *out, int32_t i) {
    int32_t pixel = (int32_t)wave->pixel[i], row = (int32_t)((pixel + 0.5) / width);
    Sampler sampler = make_sampler(hash_pair(seed, (uint32_t)pixel), wave->sample[i]);
    set3(&out->position, i, vec3((float)(pixel - row * (int32_t)width), (float)row, 0));
    out->seed[i] = sampler.seed;
    out->reversed_index[i] = sampler.reversed_index;
}

STAGE void leave_camera(Wave *wave) {
    const Job *job = wave->job;
    wave->depth = 0, wave->carries_light = false;
    Camera camera = job->camera;
    Bounds bounds = job->scene->bounds;
    Queue *in = &wave->queues[0];
    BounceLanes *out = &wave->bounces;
    int32_t count = wave->count;
    uint32_t seed = job->seed;
    EACH_LANE (i, 0, count)
        pixel_lane(seed, (uint32_t)camera.width, wave, in, i);
    EACH_LANE (i, 0, count)
        leave_camera_lane(&camera, bounds, in, out, i);
    for (int32_t i = 0; i < count; i++) {
        Path *path = start_path(wave, i, lane_sampler(in, i), out->roulette[i]);
        wave->path_lights[i] = MAKE(PathLight, .gathered = {{0, 0, 0}});
        path->view =
            MAKE(ViewState, .light = &wave->path_lights[i], .pdf = 1, .footprint = job->pass.radius,
                 .blur = camera.is_diffuse ? job->pass.blur : 0, .turned_smoothly = true);
        send(wave, i, get3(&out->origin, i), get3(&out->direction, i), out->weight[i]);
    }
    NOT_UNROLLED
    for (int64_t n = 0; n < (int64_t)count * job->scene->channels; n++)
        wave->channels[n] = 0;
    locate(wave, count);
}

/* What a turn means for the weights and the gather radius further on. */
KERNEL void note_turn(const Wave *wave, LobeKind kind, Path *path, int32_t i) {
    ViewState *view = &path->view;
    view->pdf = wave->bounces.pdf[i];
    view->turned_smoothly = is_smooth(kind);
    view->was_linked = makes_links(kind);
    view->is_caustic = view->has_gathered && !is_diffuse(kind);
    bool is_forward = kind == LOBE_MEDIUM && turns_forward(wave, i);
    if (is_forward ? !view->has_diffused : gathers_photons(kind, view)) {
        view->has_diffused = !is_forward;
        float radius = gather_radius(path), pdf = wave->bounces.projected_pdf[i];
        view->catchment =
            kind == LOBE_MEDIUM ? mist_catchment(radius, pdf) : catchment(radius, pdf);
        view->has_gathered = true;
        view->widest_haze = maxf(view->widest_haze, view->haze);
        view->haze = 0;
    }
    if (is_smooth(kind)) {
        view->catchment /= maxf(wave->bounces.adjoint[i], 1e-6f);
    } else {
        float roughness = is_diffuse(kind) ? 1 : minf(2 * wave->queues[kind].alpha[i], 1);
        view->blur = maxf(view->blur, wave->job->pass.blur * roughness);
    }
}

/* Single scattering is added over the whole of each ray, wherever the path itself will turn. */
STAGE void cross_media(Wave *wave) {
    if (!wave->job->scene->scatters || wave->depth >= wave->job->max_depth)
        return;
    if (wave->job->lights.cdf)
        light_stretches(wave);
    if (wave->survey)
        survey_mist(wave);
    else if (wave->job->mist)
        gather_mist(wave);
}

KERNEL void shade_view(Wave *wave, LobeKind kind) {
    const Job *job = wave->job;
    Queue *queue = &wave->queues[kind];
    bool is_rough = !is_smooth(kind) && kind != LOBE_MEDIUM; /* a medium was lit on the way */
    if (is_rough && job->camera.wants_echoes && wave->depth == 1)
        queue->count = 0;
    is_rough &= queue->count > 0;
    regroup();
    if (is_rough && job->lights.cdf) {
        choose_lights(wave, queue);
        light_vertices(wave, kind);
        if (job->scene->count.routes > 0)
            light_through_portals(wave, kind);
    }
    regroup();
    if (is_rough && wave->survey)
        survey_gathers(wave, kind);
    else if (is_rough && job->map)
        gather_photons(wave, kind);
    if (is_rough && makes_links(kind) && job->has_spots)
        link_to_photons(wave, kind);
    if (wave->depth + 1 == wave->job->max_depth && !wave->job->scene->can_hit_light)
        queue->count = 0; /* its last segment could find nothing */
    draw_bounces(kind, wave, false);
    for (int32_t i = 0; i < queue->count; i++)
        if (take_bounce(wave, kind, false, i))
            note_turn(wave, kind, &wave->paths[queue->path[i]], i);
    queue->count = 0;
}

STAGE void sort_view(Wave *wave) {
    const Job *job = wave->job;
    int32_t escaped[WAVE];
    Count escaped_count = 0;
    for (int32_t i = 0; i < wave->arrived_count; i++) {
        Path *path = &wave->paths[wave->arrived[i]];
        if (path->object == NONE) {
            escaped[escaped_count++] = wave->arrived[i];
            continue;
        }
        const Material *material = material_at(job->scene, path);
        if (material->kind == MATERIAL_EMITTER) {
            meet_emitter(wave, path);
        } else if (wave->depth < job->max_depth) {
            path->view.footprint += job->pass.spread * path->travelled;
            path->view.haze += path->view.blur * path->travelled;
            enqueue(wave, wave->arrived[i], material);
        }
    }
    meet_sky(wave, escaped, escaped_count);
}

STAGE void develop(Wave *wave) {
    for (int32_t i = 0; i < wave->count; i++) {
        const Path *path = &wave->paths[i];
        Vec3 *xyz = wave->xyz[i];
        for (int layer = 0; layer < LAYER_COUNT; layer++)
            xyz[layer] =
                add(to_xyz(wave->job->scene->spectra, path->bin, path->view.light->radiance[layer]),
                    path->view.light->gathered[layer]);
        if (!isfinite(dot(add(add(xyz[0], xyz[1]), xyz[2]), vec3(1, 1, 1)))) {
            xyz[0] = xyz[1] = xyz[2] = vec3(0, 0, 0);
            wave->counts.invalid++;
        }
    }
}

/* Takes the paths one segment on. After the last, `develop` gives their light. */
STAGE void advance_view(Wave *wave) {
    EACH_LEG (wave, wave->depth == 0 && !wave->job->camera.is_diffuse, SCATTERING)
        cross_media(wave);
    regroup();
    sort_view(wave);
    EACH_QUEUE(shade_view, wave);
}
