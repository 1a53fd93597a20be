/* Photons, from the lights over specular and glossy surfaces to wherever they can be gathered. */
#pragma once

#include "stages/direct.h"
#include "stages/mist.h"

KERNEL void emit_photon(Wave *wave, int32_t slot, Sampler sampler, const Cell *cell) {
    const Job *job = wave->job;
    const BounceLanes *drawn = &wave->bounces;
    int32_t index = light_of(cell);
    const Light *light = &job->scene->lights[index];
    Vec2 square = vec2(cell->corner.x + cell->width * drawn->origin.x[slot],
                       cell->corner.y + cell->width * drawn->origin.y[slot]);
    Source source =
        sample_source(job->scene, light, vec2(drawn->direction.x[slot], drawn->direction.y[slot]));
    Emitted e = emit(job->scene, light, job->guide.aims[index], source, square);
    Path *path = start_path(wave, slot, sampler, drawn->roulette[slot]);
    Spectrum flux = times(light_spectrum(job->scene, light, source.surface.uv, path->bin),
                          e.falloff * e.measure);
    float photons = (float)job->pass.photons * cell->density;
    if (!(peak(flux) > 0 && peak(flux) < INFINITY))
        return;
    path->throughput = times(flux, 1 / photons);
    path->strength = photons / peak(flux);
    path->photon =
        MAKE(PhotonState, .light = index, .square = square, .crowd = photons,
             .density = photons / e.measure, .source = source.point, .heading = e.ray.direction,
             .extent = source.extent, .cosine = dot(e.ray.direction, source.surface.normal));
    send(wave, slot, e.ray.origin, e.ray.direction, (float)e.ray.skipped);
}

KERNEL void draw_emission_lane(uint32_t seed, int32_t first, BounceLanes *out, int32_t i) {
    Sampler sampler = make_sampler(seed, (uint32_t)(first + i));
    Vec2 aim = draw_pair(sampler, dimension(0, FOR_DIRECTION)),
         source = draw_pair(sampler, dimension(0, FOR_POSITION));
    set3(&out->origin, i, vec3(aim.x, aim.y, 0));
    set3(&out->direction, i, vec3(source.x, source.y, 0));
    out->roulette[i] = draw(sampler, dimension(0, FOR_WAVELENGTH));
}

/* Photons take the guide's cells in order, which stratifies them and keeps a wave coherent. */
STAGE void emit_photons(Wave *wave, int32_t first, int32_t total) {
    const Job *job = wave->job;
    wave->depth = 0, wave->carries_light = true;
    uint32_t seed = hash_pair(~job->seed, job->pass.number);
    double offset = unit_float(hash(seed));
    int32_t count = wave->count;
    EACH_LANE (i, 0, count)
        draw_emission_lane(seed, first, &wave->bounces, i);
    const Cell *cell = guide_cell(&job->guide, (first + offset) / total);
    const Cell *last = job->guide.cells + job->guide.cell_count - 1;
    int32_t local = 0; /* rays from lights that are not distant, which come first */
    for (int32_t i = 0; i < count; i++) {
        while (cell < last && cell[1].before * total <= first + i + offset)
            cell++;
        emit_photon(wave, i, make_sampler(seed, (uint32_t)(first + i)), cell);
        local = light_of(cell) < job->scene->first_distant ? (int32_t)wave->rays.count : local;
    }
    start_photons(wave, local);
}

/* The density with which a light sample at `here` would have found the photon's source. */
KERNEL float source_pdf(const Scene *scene, const PhotonState *p, Vec3 here) {
    const Light *light = &scene->lights[p->light];
    switch (light->kind) {
    case LIGHT_POINT:
        return length2(sub(here, p->source));
    case LIGHT_SPHERE:
        return 1 / maxf(2 * PI * sphere_cap(&scene->objects[light->object], here), TINY);
    case LIGHT_PANEL:
    case LIGHT_MESH:
    case LIGHT_SURFACE:
        return length2(sub(here, p->source)) / maxf(p->extent * p->cosine, TINY);
    default:
        return 1 / p->extent;
    }
}

/* `pdf` is that of the camera path that would turn toward the light at the photon's first vertex.
 */
KERNEL void note_rivals(Wave *wave, LobeKind kind, int32_t slot, float pdf) {
    const Job *job = wave->job;
    Path *path = &wave->paths[slot];
    PhotonState *p = &path->photon;
    float zoom = zoom_of(wave, slot), hit = has_extent(&job->scene->lights[p->light]) ? 1 : 0;
    Vec3 here = path->portals > 0 ? advance(p->source, p->heading, path->travelled / zoom)
                                  : path->surface.position;
    float sampled =
        is_smooth(kind) || is_past_routes(job->scene, path)
            ? 0
            : light_chance(job, p->light) * source_pdf(job->scene, p, here) / maxf(pdf, TINY);
    bool alone = is_left_to_photons(job, &job->scene->lights[p->light]);
    p->rivals = alone ? 0 : zoom * zoom * hypotf(hit, sampled) / p->density;
}

KERNEL void shade_photons(Wave *wave, LobeKind kind) {
    Queue *queue = &wave->queues[kind];
    if (kind == LOBE_DIFFUSE || kind == LOBE_UNDERCOAT)
        queue->count = 0; /* diffuse light is the camera's to follow */
    if (queue->count == 0)
        return;
    draw_photon_bounces(wave, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        if (wave->depth == 1)
            note_rivals(wave, kind, queue->path[i], wave->bounces.pdf[i]);
        if (is_smooth(kind))
            wave->paths[queue->path[i]].photon.rivals *= maxf(wave->bounces.adjoint[i], 1e-6f);
        if (kind != LOBE_MEDIUM || turns_forward(wave, i))
            take_bounce(wave, kind, true, i);
    }
    queue->count = 0;
}

/* For a picture without caustics, photons cross water as if it were level, and other glass unbent.
 */
KERNEL void enqueue_calmly(Wave *wave, int32_t slot, const Material *material) {
    const Scene *scene = wave->job->scene;
    Path *path = &wave->paths[slot];
    if (material->kind != MATERIAL_GLASS)
        return;
    if (is_water(&scene->objects[path->object])) {
        if (path->part == PART_SURFACE)
            path->surface.shading = vec3(0, 0, sign(path->surface.normal.z));
        enqueue(wave, slot, material);
        return;
    }
    float eta = path_index(scene, path, path->interface.beyond) /
                path_index(scene, path, path->interface.before);
    float cosine = -dot(path->direction, path->surface.normal);
    path->paint.color = flat(1 - fresnel(cosine, maxf(eta, 1 / eta)));
    path->surface.shading = path->surface.normal;
    push_vertex(wave, slot, MAKE(Lobe, .kind = LOBE_GLASS, .eta = 1), &path->surface);
}

STAGE void sort_photons(Wave *wave, PhotonList *list) {
    const Job *job = wave->job;
    for (int32_t i = 0; i < wave->arrived_count; i++) {
        int32_t slot = wave->arrived[i];
        Path *path = &wave->paths[slot];
        if (path->object == NONE)
            continue;
        const Material *material = material_at(job->scene, path);
        if (path->object == IN_MEDIUM) {
            path->photon.has_scattered = true;
            if (wave->depth + 2 <= job->max_depth)
                enqueue(wave, slot, material);
            continue;
        }
        if (wave->depth == 1)
            path->photon.rivals = direct_rivals(wave, slot, path->travelled);
        if (holds_photons(material) && (wave->depth > 1 || path->photon.rivals > 0)) {
            Photon *photon =
                store_photon(wave, list, slot, path->throughput, path->surface.position);
            if (photon && is_matt(material))
                photon->albedo = color_at(job->scene, material->color, path->surface.uv, path->bin);
        }
        /* It needs another segment to land, and the camera needs one. */
        if (material->kind == MATERIAL_DIFFUSE || material->kind == MATERIAL_EMITTER ||
            wave->depth + 2 > job->max_depth)
            continue;
        if (job->is_calm)
            enqueue_calmly(wave, slot, material);
        else
            enqueue(wave, slot, material);
    }
}

/* Takes the photons one segment on. They leave light in `list`, and in volumes in wave->list. */
STAGE void advance_photons(Wave *wave, PhotonList *list) {
    bool has_turned = wave->depth > 0; /* until then, light samples see to the medium */
    EACH_LEG (wave, false, has_turned ? SCATTERING : FADING)
        leave_mist(wave);
    regroup();
    sort_photons(wave, list);
    EACH_QUEUE(shade_photons, wave);
}
