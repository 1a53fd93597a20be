/* Light paths for the photon maps: from the lights, over specular and glossy vertices and forward
 * scattering, to wherever a camera path can merge with them. They end at diffuse scattering.
 *
 * A back end calls start_light_paths, and then advance_light_paths while any ray is left. */
#pragma once

#include "integrators/beam_estimate.h"
#include "integrators/next_event.h"

/* The random numbers that start each light path. */
typedef struct {
    Lanes(float) primary_x, primary_y, origin_x, origin_y, wavelength;
} EmissionLanes;

/* Starts a light path in a cell of the emission guide, unless it would carry no power. */
KERNEL void emit_photon(Wavefront *wavefront, int32_t slot, Sampler sampler, const EmissionLanes *u,
                        const GuideCell *cell) {
    const Job *job = wavefront->job;
    int32_t index = light_of(cell);
    const Light *light = &job->scene->lights[index];
    Vec2 primary = vec2(cell->corner.x + cell->width * u->primary_x[slot],
                        cell->corner.y + cell->width * u->primary_y[slot]);
    EmissionOrigin origin =
        sample_emission_origin(job->scene, light, vec2(u->origin_x[slot], u->origin_y[slot]));
    EmissionSample e =
        emit_toward_target(job->scene, light, job->guide.targets[index], origin, primary);
    Path *path = start_path(wavefront, slot, sampler, u->wavelength[slot]);
    Spectrum flux = times(emitted_spectrum(job->scene, light, origin.surface.uv, path->bin),
                          e.falloff * e.measure);
    float density = (float)job->pass.photons * cell->density;
    if (!(max_value(flux) > 0 && max_value(flux) < INFINITY))
        return;
    path->throughput = times(flux, 1 / density);
    path->roulette_scale = density / max_value(flux);
    path->photon =
        MAKE(LightPathState, .light = index, .primary = primary, .primary_density = density,
             .density = density / e.measure, .origin = origin.point, .direction = e.ray.direction,
             .origin_inverse_pdf = origin.inverse_pdf,
             .cosine = dot(e.ray.direction, origin.surface.normal));
    spawn_ray(wavefront, slot, e.ray.origin, e.ray.direction, (float)e.ray.skipped);
}

KERNEL void emission_lane(uint32_t seed, int32_t first, EmissionLanes *out, int32_t i) {
    Sampler sampler = make_sampler(seed, (uint32_t)(first + i));
    Vec2 primary = sample_2d(sampler, dimension(0, DIM_DIRECTION));
    Vec2 origin = sample_2d(sampler, dimension(0, DIM_POSITION));
    out->primary_x[i] = primary.x, out->primary_y[i] = primary.y;
    out->origin_x[i] = origin.x, out->origin_y[i] = origin.y;
    out->wavelength[i] = sample_1d(sampler, dimension(0, DIM_WAVELENGTH));
}

/* Starts the light paths from number `first` of the pass's `total`. They take the guide's cells by
 * systematic sampling, which stratifies them and keeps a wavefront coherent. */
STAGE void start_light_paths(Wavefront *wavefront, int32_t first, int32_t total) {
    const Job *job = wavefront->job;
    wavefront->depth = 0, wavefront->is_light_path = true;
    uint32_t seed = hash_pair(~job->seed, job->pass.number);
    double offset = unit_float(hash(seed));
    int32_t count = wavefront->count;
    EmissionLanes u;
    EACH_LANE (i, 0, count)
        emission_lane(seed, first, &u, i);
    const GuideCell *cell = sample_guide_cell(&job->guide, (first + offset) / total);
    const GuideCell *last = job->guide.cells + job->guide.cell_count - 1;
    int32_t local = 0; /* rays from lights that are not distant, which come first */
    for (int32_t i = 0; i < count; i++) {
        while (cell < last && cell[1].cdf * total <= first + i + offset)
            cell++;
        emit_photon(wavefront, i, make_sampler(seed, (uint32_t)(first + i)), &u, cell);
        local = light_of(cell) < job->scene->first_distant ? (int32_t)wavefront->rays.count : local;
    }
    start_photons(wavefront, local);
}

/* Sets LightPathState.other_pdfs at the first vertex. `pdf` is that with which a camera path would
 * scatter toward the light there. The other techniques' pdfs are taken relative to it. */
KERNEL void set_other_pdfs(Wavefront *wavefront, ScatterKind kind, int32_t slot, float pdf) {
    const Job *job = wavefront->job;
    Path *path = &wavefront->paths[slot];
    LightPathState *state = &path->photon;
    const Light *light = &job->scene->lights[state->light];
    float zoom = portal_scale(wavefront, slot);
    Vec3 vertex = path->portals > 0 /* as the light sees it */
                      ? advance(state->origin, state->direction, path->travelled / zoom)
                      : path->surface.position;
    float origin_pdf =
        emission_origin_pdf(light, state->origin, state->origin_inverse_pdf, state->cosine, vertex);
    float by_hit = light->is_delta ? 0 : 1, by_next_event = 0;
    if (!is_specular(kind) && !is_beyond_routes(job->scene, path))
        by_next_event = light_probability(&job->lights, state->light, vertex) *
                        pdf_direct(job->scene, light, vertex, origin_pdf) / maxf(pdf, TINY);
    state->other_pdfs = is_photons_only(job, light)
                            ? 0
                            : zoom * zoom * hypotf(by_hit, by_next_event) / state->density;
}

KERNEL void scatter_light_queue(Wavefront *wavefront, ScatterKind kind) {
    Queue *queue = &wavefront->queues[kind];
    const ScatteringLanes *scattered = &wavefront->scattered;
    if (is_diffuse_surface(kind))
        queue->count = 0; /* camera paths sample all diffuse scattering */
    if (queue->count == 0)
        return;
    sample_queue_adjoint(wavefront, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        int32_t slot = queue->path[i];
        if (wavefront->depth == 1)
            set_other_pdfs(wavefront, kind, slot, scattered->pdf[i]);
        if (is_specular(kind))
            wavefront->paths[slot].photon.other_pdfs *=
                maxf(scattered->adjoint[i], MIN_ADJOINT_FACTOR);
        if (!is_in_medium(kind) || is_forward_scattered(wavefront, i))
            continue_path(wavefront, kind, true, i);
    }
    queue->count = 0;
}

/* For a picture without caustics. Light paths refract through water as if it were level, pass
 * through other glass unbent, and end at anything else. */
KERNEL void enqueue_without_focusing(Wavefront *wavefront, int32_t slot, const Material *material) {
    const Scene *scene = wavefront->job->scene;
    Path *path = &wavefront->paths[slot];
    if (material->kind != MATERIAL_GLASS)
        return;
    if (is_water(&scene->objects[path->object])) {
        if (path->part == PART_SURFACE)
            path->surface.shading = vec3(0, 0, sign(path->surface.normal.z));
        enqueue(wavefront, slot, material);
        return;
    }
    float eta = 1 + interface_contrast(scene, path);
    float cosine = -dot(path->direction, path->surface.normal);
    path->lobe.color = flat(1 - fresnel(cosine, maxf(eta, 1 / eta)));
    path->surface.shading = path->surface.normal;
    push_vertex(wavefront, slot, MAKE(Bsdf, .kind = BSDF_DIELECTRIC), &path->surface);
}

/* Whether it has a specular or glossy lobe, which light paths follow. */
KERNEL bool casts_caustics(const Material *m) {
    switch (m->kind) {
    case MATERIAL_MIRROR:
    case MATERIAL_METAL:
    case MATERIAL_PLASTIC:
    case MATERIAL_GLASS:
        return true;
    case MATERIAL_DIFFUSE:
    case MATERIAL_EMITTER:
        return false;
    }
    __builtin_unreachable();
}

/* Stores a photon at a path's vertex on a surface, if a camera path may merge with it. */
KERNEL void store_surface_photon(Wavefront *wavefront, PhotonList *list, int32_t slot,
                                 const Material *material) {
    Path *path = &wavefront->paths[slot];
    if (wavefront->depth == 1)
        path->photon.other_pdfs = first_segment_other_pdfs(wavefront, slot, path->travelled);
    if (!stores_photons(material) || !(wavefront->depth > 1 || path->photon.other_pdfs > 0))
        return;
    Photon *photon = store_photon(wavefront, list, slot, path->throughput, path->surface.position);
    if (photon && has_diffuse_lobe(material)) {
        photon->albedo =
            color_at(wavefront->job->scene, material->color, path->surface.uv, path->bin);
        photon->has_albedo = true;
    }
}

/* Stores photons on surfaces, and queues the paths that go on by BSDF. */
STAGE void sort_light_paths(Wavefront *wavefront, PhotonList *list) {
    const Job *job = wavefront->job;
    /* To go on, a path needs one more segment of its own, and the camera needs one. */
    bool can_continue = wavefront->depth + 2 <= job->max_depth;
    for (int32_t i = 0; i < wavefront->arrived_count; i++) {
        int32_t slot = wavefront->arrived[i];
        Path *path = &wavefront->paths[slot];
        if (path->object == NONE)
            continue;
        const Material *material = material_at(job->scene, path);
        if (path->object == IN_MEDIUM) {
            path->photon.has_scattered = true;
            if (can_continue)
                enqueue(wavefront, slot, material);
            continue;
        }
        store_surface_photon(wavefront, list, slot, material);
        if (!casts_caustics(material) || !can_continue)
            continue;
        if (job->without_caustics)
            enqueue_without_focusing(wavefront, slot, material);
        else
            enqueue(wavefront, slot, material);
    }
}

/* Extends every path by one vertex. Photons on surfaces go to `list`, and those in media to
 * wavefront->list. */
STAGE void advance_light_paths(Wavefront *wavefront, PhotonList *list) {
    /* Scattering on the first segment is left to integrators/single_scattering.h. */
    MediumMode mode = wavefront->depth > 0 ? MEDIUM_SCATTERS : MEDIUM_ATTENUATES;
    EACH_SEGMENT (wavefront, false, mode)
        store_volume_photons(wavefront);
    stage_barrier();
    sort_light_paths(wavefront, list);
    EACH_QUEUE(scatter_light_queue, wavefront);
}
