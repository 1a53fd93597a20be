/* Photons as particles: each has one wavelength, and keeps its power until it is absorbed whole. */
#pragma once

#include "stages/bounce.h"
#include "stages/instruments.h"

/* A photon that has turned this often is trapped. */
#define MAX_PARTICLE_TURNS 100000

STAGE void release_particles(Wave *wave, const Release *release, int64_t first) {
    const Scene *scene = wave->job->scene;
    int32_t local = 0; /* rays from lights that are not distant, which come first */
    for (int32_t i = 0; i < wave->count; i++) {
        Particle *p = &release->particles[first + i];
        const Light *light = &scene->lights[p->light];
        Sampler sampler = make_sampler(wave->job->seed, (uint32_t)(first + i));
        Source source = sample_source(scene, light, draw_pair(sampler, dimension(0, FOR_POSITION)));
        Emitted e = emit_freely(scene, light, release->region, source,
                                draw_pair(sampler, dimension(0, FOR_DIRECTION)));
        Path *path = start_path_at(wave, i, sampler, p->bin, p->within);
        path->throughput = MAKE(Spectrum, {1, 0, 0, 0});
        path->dispersed = true;
        p->power = light_spectrum(scene, light, source.surface.uv, path->bin).at[0] * e.falloff *
                   e.measure;
        p->position = e.ray.origin, p->direction = e.ray.direction, p->object = NONE,
        p->fate = FATE_TRAPPED, p->gain = 1;
        if (p->power > 0)
            send(wave, i, e.ray.origin, e.ray.direction, 0);
        local = p->light < scene->first_distant ? (int32_t)wave->rays.count : local;
    }
    start_photons(wave, local);
    for (int32_t i = 0; i < wave->count; i++)
        release->particles[first + i].power *= wave->paths[i].is_lost ? 0 : 1;
}

/* The factor for shading normals is left out: it would create and destroy energy. */
STAGE void turn_particles(Wave *wave, LobeKind kind) {
    Queue *queue = &wave->queues[kind];
    const BounceLanes *b = &wave->bounces;
    if (queue->count == 0)
        return;
    draw_photon_bounces(wave, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        Path *path = &wave->paths[queue->path[i]];
        float kept =
            tint(wave->job->scene, &path->paint, kind, path->bin, b->cosine[i], b->multiple[i])
                .at[0];
        if (b->roulette[i] <
            kept * (is_diffuse(kind) ? b->weight[i] / maxf(b->adjoint[i], TINY) : 1))
            leave_vertex(wave, kind, i);
    }
    queue->count = 0;
}

STAGE void trace_particles(Wave *wave, const Release *release, int64_t first) {
    const Scene *scene = wave->job->scene;
    wave->depth = 0, wave->carries_light = true;
    release_particles(wave, release, first);
    while (wave->rays.count > 0) {
        travel(wave, COLLIDING);
        for (int32_t i = 0; i < wave->arrived_count; i++) {
            int32_t slot = wave->arrived[i];
            const Path *path = &wave->paths[slot];
            const Interior *in = &wave->interiors[slot];
            Particle *p = &release->particles[first + slot];
            p->direction = path->direction, p->object = path->object;
            p->fate = path->is_lost ? FATE_TRAPPED : FATE_ESCAPED;
            p->gain = scene->count.portals > 0 ? wave->journeys[slot].gain : 1;
            if (path->object == NONE)
                continue;
            p->position = path->surface.position;
            p->fate = wave->depth > MAX_PARTICLE_TURNS ? FATE_TRAPPED : FATE_ABSORBED;
            if (path->object == IN_MEDIUM)
                p->object = in->count > 0 ? in->object[in->count - 1] : NONE;
            if (p->fate == FATE_ABSORBED && material_at(scene, path)->kind != MATERIAL_EMITTER)
                enqueue(wave, slot, material_at(scene, path));
        }
        EACH_QUEUE(turn_particles, wave);
    }
}
