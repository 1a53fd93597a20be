/* Caustics: the photons near each vertex of the camera's paths. */
#pragma once

#include "stages/links.h"

/* After a diffuse bounce a path is noisy anyway, and a few photons are enough. */
#define FIRST_LEAVES 6
#define LATER_LEAVES 2

/* The eye stays below the point that the path came from, where the space is known to be free. */
KERNEL Gather gather_at(LobeKind kind, const Path *path) {
    Surface s = path->surface;
    float radius = gather_radius(path),
          headroom = -dot(path->direction, s.normal) * path->clearance;
    Gather g = {s.position, s.normal, radius, maxf(0.5f * minf(radius, headroom), 4 * s.margin),
                refracts(kind) ? 1.f : 0.f};
    return g;
}

/* Sums the photons of lane i's picks, and sends a probe to their witness. `arrival` is as in
 * Search. */
KERNEL void search_leaves(Wave *wave, LobeKind kind, int32_t i, float arrival) {
    const Job *job = wave->job;
    const Queue *queue = &wave->queues[kind];
    const Path *path = &wave->paths[queue->path[i]];
    Vec2 u = draw_plain_pair(path->sampler, dimension(wave->depth, FOR_GATHER));
    Search s = {.scene = job->scene,
                .map = job->map,
                .path = path,
                .max_depth = (float)(job->max_depth - wave->depth),
                .dispersed = path->dispersed,
                .arrival = arrival,
                .gather = wave->gathers[i],
                .lobe = lane_lobe(kind, all_losses(job->scene), queue, i),
                .at = lane_incidence(queue, i),
                .fold = u.x};
    int32_t witness =
        call_witness(wave, &s, haul_in(kind, &s, &wave->picks[i], u.y), u.y, &wave->found[i]);
    if (witness == NONE)
        return;
    float lift = path->surface.margin + s.gather.height / 64;
    push_toward(&wave->probes, i, gather_eye(s.gather),
                advance(photon_position(job->map, witness), s.gather.normal, lift), 1);
}

/* Counts the trials that it takes to hit each gather's surface with a ray through the kernel: the
 * count has the mean 1 / coverage, and is 1 away from edges. The probes' owners are the lanes to
 * do. */
STAGE void count_trials(Wave *wave, const Queue *queue) {
    const Scene *scene = wave->job->scene;
    Rays *probes = &wave->probes;
    for (uint32_t trial = 1; probes->count > 0; trial++) {
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t lane = probes->owner[i];
            Gather g = wave->gathers[lane];
            Vec2 u = draw_plain_pair(retry(lane_sampler(queue, lane), trial),
                                     dimension(wave->depth, FOR_COVERAGE));
            push_toward(probes, lane, gather_eye(g), kernel_point(g, u), 1.5f);
        }
        aim_rays(probes);
        cast_counted(wave, casting_of(wave), probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t lane = probes->owner[i], object = probes->object[i];
            bool covered = false;
            if (object != NONE &&
                holds_photons(&scene->materials[material_hit(scene, probes, i)])) {
                Surface s = surface_of(probes, i);
                float facing = -sign(dot(s.normal, get3(&probes->direction, i)));
                covered = belongs(wave->gathers[lane], s.position, scale(s.normal, facing));
            }
            if (covered || trial == MAX_COVERAGE_TRIALS)
                wave->trials[lane] = (float)trial;
            else
                probes->owner[probes->count++] = lane;
        }
    }
}

/* Sets the picks of these lanes, and leaves those that have any. Returns how many. */
STAGE Count pick_for_lanes(Wave *wave, const Queue *queue, int32_t *lanes, int32_t count) {
    const PhotonMap *map = wave->job->map;
    Count left = 0;
    for (int32_t first = 0; first < count; first += SEEKERS) {
        Reach balls[SEEKERS];
        Candidates found[SEEKERS];
        int32_t seekers = mini(SEEKERS, count - first);
        for (int32_t n = 0; n < seekers; n++) {
            const Gather *g = &wave->gathers[lanes[first + n]];
            balls[n] = MAKE(Reach, .origin = g->position, .radius = g->radius);
        }
        find_candidates(map, false, balls, seekers, found);
        for (int32_t n = 0; n < seekers; n++) {
            int32_t i = lanes[first + n];
            if (found[n].count == 0)
                continue;
            const Path *path = &wave->paths[queue->path[i]];
            pick_leaves(map, &found[n], path->view.has_gathered ? LATER_LEAVES : FIRST_LEAVES,
                        draw_bits(path->sampler, dimension(wave->depth, FOR_LEAVES)),
                        &wave->picks[i]);
            lanes[left++] = i;
        }
    }
    return left;
}

/* Density estimation for a queue of rough surfaces. It leaves probes for check_finds. */
KERNEL void search_photons(LobeKind kind, Wave *wave) {
    if (is_smooth(kind) || kind == LOBE_MEDIUM)
        return;
    const Queue *queue = &wave->queues[kind];
    Rays *probes = &wave->probes;
    int32_t lanes[WAVE];
    Count gathering = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Path *path = &wave->paths[queue->path[i]];
        if (gathers_photons(kind, &path->view))
            wave->gathers[i] = gather_at(kind, path), lanes[gathering++] = i;
    }
    gathering = pick_for_lanes(wave, queue, lanes, gathering);
    probes->count = 0;
    for (int32_t n = 0; n < gathering; n++) {
        prefetch_leaves(wave->job->map, &wave->picks[lanes[mini(n + 1, gathering - 1)]], false);
        search_leaves(wave, kind, lanes[n],
                      arrival_density(wave->job, kind, &wave->paths[queue->path[lanes[n]]]));
    }
}

/* Sets each lane's trials: how many times its find is to be added, which is 0 unless its witness
 * can be seen. */
STAGE void check_finds(Wave *wave, const Queue *queue) {
    Rays *probes = &wave->probes;
    for (int32_t i = 0; i < queue->count; i++)
        wave->trials[i] = 0;
    aim_rays(probes);
    cast_shadows(wave, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
    count_trials(wave, queue);
}

/* Notes where the queue's vertices would gather. */
STAGE void survey_gathers(Wave *wave, LobeKind kind) {
    const Queue *queue = &wave->queues[kind];
    Survey *survey = wave->survey;
    for (int32_t i = 0; i < queue->count && survey->importon_count < survey->capacity; i++) {
        const Path *path = &wave->paths[queue->path[i]];
        if (gathers_photons(kind, &path->view))
            survey->importons[survey->importon_count++] =
                MAKE(Importon, path->surface.position, gather_radius(path),
                     mean(product(path->throughput, path->paint.color)), !path->view.has_gathered);
    }
}
