/* Photons as particles: each has one wavelength, and keeps its power until it is absorbed whole. */
#pragma once

#include "integrators/instruments.h"
#include "wavefront/scatter.h"

/* A photon that has turned this often is trapped. */
#define MAX_PARTICLE_TURNS 100000

STAGE void release_particles(Wavefront *wavefront, const ParticleTask *task, int64_t first) {
    const Scene *scene = wavefront->job->scene;
    int32_t local = 0; /* rays from lights that are not distant, which come first */
    for (int32_t i = 0; i < wavefront->count; i++) {
        Particle *p = &task->particles[first + i];
        const Light *light = &scene->lights[p->light];
        Sampler sampler = make_sampler(wavefront->job->seed, (uint32_t)(first + i));
        EmissionOrigin source =
            sample_emission_origin(scene, light, sample_2d(sampler, dimension(0, DIM_POSITION)));
        EmissionSample e = sample_emission(scene, light, task->region, source,
                                           sample_2d(sampler, dimension(0, DIM_DIRECTION)));
        Path *path = start_path_at(wavefront, i, sampler, p->bin, p->bin_offset);
        path->throughput = MAKE(Spectrum, {1, 0, 0, 0});
        path->is_dispersed = true;
        p->power = emitted_spectrum(scene, light, source.surface.uv, path->bin).at[0] * e.falloff *
                   e.measure;
        p->position = e.ray.origin, p->direction = e.ray.direction, p->object = NONE,
        p->fate = FATE_TRAPPED, p->gain = 1;
        if (p->power > 0)
            spawn_ray(wavefront, i, e.ray.origin, e.ray.direction, 0);
        local = p->light < scene->first_distant ? (int32_t)wavefront->rays.count : local;
    }
    start_photons(wavefront, local);
    for (int32_t i = 0; i < wavefront->count; i++)
        task->particles[first + i].power *= wavefront->paths[i].is_lost ? 0 : 1;
}

/* Rejection needs about tan(theta) trials, so only one path in a million comes near this many. */
#define MAX_REJECTION_TRIALS 4096

/* A particle cannot carry a weight. So where a BSDF's samples have one, this replaces lane i's with
 * a sample of the BSDF itself, by rejection. */
KERNEL void resample_by_rejection(Wavefront *wavefront, ScatterKind kind, int32_t i) {
    const Queue *queue = &wavefront->queues[kind];
    Bsdf bsdf = lane_bsdf(kind, all_energy_tables(wavefront->job->scene), queue, i);
    ScatteringSample s;
    NOT_UNROLLED
    for (uint32_t trial = 1; trial <= MAX_REJECTION_TRIALS; trial++) {
        Sampler sampler = reseed(lane_sampler(queue, i), trial);
        s = sample_vertex(bsdf, lane_interaction(queue, i), true, sampler, wavefront->depth);
        float u = sample_1d(sampler, dimension(wavefront->depth, DIM_ROULETTE));
        if (u * s.max_weight * s.adjoint < s.weight)
            break;
    }
    s.weight = s.adjoint;
    set_scattering(&wavefront->scattered, queue, s, i);
}

/* The factor for shading normals is left out: it would create and destroy energy. */
STAGE void turn_particles(Wavefront *wavefront, ScatterKind kind) {
    Queue *queue = &wavefront->queues[kind];
    const ScatteringLanes *b = &wavefront->scattered;
    if (queue->count == 0)
        return;
    sample_queue_adjoint(wavefront, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        if (is_weighted(kind))
            resample_by_rejection(wavefront, kind, i);
        Path *path = &wavefront->paths[queue->path[i]];
        float kept = lobe_color(wavefront->job->scene, &path->lobe, kind, path->bin,
                                b->cos_theta_h[i], b->multiple[i])
                         .at[0];
        if (b->roulette[i] <
            kept * (is_diffuse(kind) ? b->weight[i] / maxf(b->adjoint[i], TINY) : 1))
            leave_vertex(wavefront, kind, i);
    }
    queue->count = 0;
}

STAGE void trace_particles(Wavefront *wavefront, const ParticleTask *task, int64_t first) {
    const Scene *scene = wavefront->job->scene;
    wavefront->depth = 0, wavefront->is_light_path = true;
    release_particles(wavefront, task, first);
    while (wavefront->rays.count > 0) {
        extend_paths(wavefront, MEDIUM_ANALOG);
        for (int32_t i = 0; i < wavefront->arrived_count; i++) {
            int32_t slot = wavefront->arrived[i];
            const Path *path = &wavefront->paths[slot];
            const VolumeStack *in = &wavefront->stacks[slot];
            Particle *p = &task->particles[first + slot];
            p->direction = path->direction, p->object = path->object;
            p->fate = path->is_lost ? FATE_TRAPPED : FATE_ESCAPED;
            p->gain = scene->count.portals > 0 ? wavefront->portal_states[slot].gain : 1;
            if (path->object == NONE)
                continue;
            p->position = path->surface.position;
            p->fate = wavefront->depth > MAX_PARTICLE_TURNS ? FATE_TRAPPED : FATE_ABSORBED;
            if (path->object == IN_MEDIUM)
                p->object = in->count > 0 ? in->object[in->count - 1] : NONE;
            if (p->fate == FATE_ABSORBED && material_at(scene, path)->kind != MATERIAL_EMITTER)
                enqueue(wavefront, slot, material_at(scene, path));
        }
        EACH_QUEUE(turn_particles, wavefront);
    }
}
