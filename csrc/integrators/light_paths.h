/* Photons, from the lights over specular and glossy surfaces to wherever they can be gathered. */
#pragma once

#include "integrators/beam_estimate.h"
#include "integrators/next_event.h"

/* The random numbers that start each light path. */
typedef struct {
    Lanes(float) primary_x, primary_y, origin_x, origin_y, wavelength;
} EmissionLanes;

KERNEL void emit_photon(Wavefront *wavefront, int32_t slot, Sampler sampler, const EmissionLanes *u,
                        const GuideCell *cell) {
    const Job *job = wavefront->job;
    int32_t index = light_of(cell);
    const Light *light = &job->scene->lights[index];
    Vec2 square = vec2(cell->corner.x + cell->width * u->primary_x[slot],
                       cell->corner.y + cell->width * u->primary_y[slot]);
    EmissionOrigin source =
        sample_emission_origin(job->scene, light, vec2(u->origin_x[slot], u->origin_y[slot]));
    EmissionSample e =
        emit_toward_target(job->scene, light, job->guide.targets[index], source, square);
    Path *path = start_path(wavefront, slot, sampler, u->wavelength[slot]);
    Spectrum flux = times(emitted_spectrum(job->scene, light, source.surface.uv, path->bin),
                          e.falloff * e.measure);
    float photons = (float)job->pass.photons * cell->density;
    if (!(max_value(flux) > 0 && max_value(flux) < INFINITY))
        return;
    path->throughput = times(flux, 1 / photons);
    path->roulette_scale = photons / max_value(flux);
    path->photon =
        MAKE(LightPathState, .light = index, .primary = square, .primary_density = photons,
             .density = photons / e.measure, .origin = source.point, .direction = e.ray.direction,
             .origin_inverse_pdf = source.inverse_pdf,
             .cosine = dot(e.ray.direction, source.surface.normal));
    spawn_ray(wavefront, slot, e.ray.origin, e.ray.direction, (float)e.ray.skipped);
}

KERNEL void draw_emission_lane(uint32_t seed, int32_t first, EmissionLanes *out, int32_t i) {
    Sampler sampler = make_sampler(seed, (uint32_t)(first + i));
    Vec2 target = sample_2d(sampler, dimension(0, DIM_DIRECTION)),
         source = sample_2d(sampler, dimension(0, DIM_POSITION));
    out->primary_x[i] = target.x, out->primary_y[i] = target.y;
    out->origin_x[i] = source.x, out->origin_y[i] = source.y;
    out->wavelength[i] = sample_1d(sampler, dimension(0, DIM_WAVELENGTH));
}

/* Photons take the guide's cells in order, which stratifies them and keeps a wave coherent. */
STAGE void emit_photons(Wavefront *wavefront, int32_t first, int32_t total) {
    const Job *job = wavefront->job;
    wavefront->depth = 0, wavefront->is_light_path = true;
    uint32_t seed = hash_pair(~job->seed, job->pass.number);
    double offset = unit_float(hash(seed));
    int32_t count = wavefront->count;
    EmissionLanes u;
    EACH_LANE (i, 0, count)
        draw_emission_lane(seed, first, &u, i);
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

/* `pdf` is that of the camera path that would turn toward the light at the photon's first vertex.
 */
KERNEL void set_other_pdfs(Wavefront *wavefront, ScatterKind kind, int32_t slot, float pdf) {
    const Job *job = wavefront->job;
    Path *path = &wavefront->paths[slot];
    LightPathState *p = &path->photon;
    float scale_factor = portal_scale(wavefront, slot),
          hit = !job->scene->lights[p->light].is_delta ? 1 : 0;
    Vec3 here = path->portals > 0 ? advance(p->origin, p->direction, path->travelled / scale_factor)
                                  : path->surface.position;
    const Light *light = &job->scene->lights[p->light];
    float origin_pdf =
        emission_origin_pdf(light, p->origin, p->origin_inverse_pdf, p->cosine, here);
    float sampled = is_specular(kind) || is_beyond_routes(job->scene, path)
                        ? 0
                        : light_probability(&job->lights, p->light) *
                              pdf_direct(job->scene, light, here, origin_pdf) / maxf(pdf, TINY);
    bool alone = is_photons_only(job, &job->scene->lights[p->light]);
    p->other_pdfs = alone ? 0 : scale_factor * scale_factor * hypotf(hit, sampled) / p->density;
}

KERNEL void shade_photons(Wavefront *wavefront, ScatterKind kind) {
    Queue *queue = &wavefront->queues[kind];
    if (is_diffuse_surface(kind))
        queue->count = 0; /* diffuse light is the camera's to follow */
    if (queue->count == 0)
        return;
    sample_queue_adjoint(wavefront, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        if (wavefront->depth == 1)
            set_other_pdfs(wavefront, kind, queue->path[i], wavefront->scattered.pdf[i]);
        if (is_specular(kind))
            wavefront->paths[queue->path[i]].photon.other_pdfs *=
                maxf(wavefront->scattered.adjoint[i], 1e-6f);
        if (!is_in_medium(kind) || is_forward_scattered(wavefront, i))
            continue_path(wavefront, kind, true, i);
    }
    queue->count = 0;
}

/* For a picture without caustics, photons cross water as if it were level, and other glass unbent.
 */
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
    float eta = interface_eta(scene, path);
    float cosine = -dot(path->direction, path->surface.normal);
    path->lobe.color = flat(1 - fresnel(cosine, maxf(eta, 1 / eta)));
    path->surface.shading = path->surface.normal;
    push_vertex(wavefront, slot, MAKE(Bsdf, .kind = BSDF_DIELECTRIC, .eta = 1), &path->surface);
}

STAGE void sort_photons(Wavefront *wavefront, PhotonList *list) {
    const Job *job = wavefront->job;
    for (int32_t i = 0; i < wavefront->arrived_count; i++) {
        int32_t slot = wavefront->arrived[i];
        Path *path = &wavefront->paths[slot];
        if (path->object == NONE)
            continue;
        const Material *material = material_at(job->scene, path);
        if (path->object == IN_MEDIUM) {
            path->photon.has_scattered = true;
            if (wavefront->depth + 2 <= job->max_depth)
                enqueue(wavefront, slot, material);
            continue;
        }
        if (wavefront->depth == 1)
            path->photon.other_pdfs = first_segment_other_pdfs(wavefront, slot, path->travelled);
        if (stores_photons(material) && (wavefront->depth > 1 || path->photon.other_pdfs > 0)) {
            Photon *photon =
                store_photon(wavefront, list, slot, path->throughput, path->surface.position);
            if (photon && has_diffuse_lobe(material)) {
                photon->albedo = color_at(job->scene, material->color, path->surface.uv, path->bin);
                photon->has_albedo = true;
            }
        }
        /* It needs another segment to land, and the camera needs one. */
        if (material->kind == MATERIAL_DIFFUSE || material->kind == MATERIAL_EMITTER ||
            wavefront->depth + 2 > job->max_depth)
            continue;
        if (job->without_caustics)
            enqueue_without_focusing(wavefront, slot, material);
        else
            enqueue(wavefront, slot, material);
    }
}

/* Takes the photons one segment on. They leave light in `list`, and in volumes in wave->list. */
STAGE void advance_photons(Wavefront *wavefront, PhotonList *list) {
    bool has_turned = wavefront->depth > 0; /* until then, light samples see to the medium */
    EACH_SEGMENT (wavefront, false, has_turned ? MEDIUM_SCATTERS : MEDIUM_ATTENUATES)
        store_volume_photons(wavefront);
    stage_barrier();
    sort_photons(wavefront, list);
    EACH_QUEUE(shade_photons, wavefront);
}
