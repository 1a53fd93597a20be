/* Turning paths at surfaces: sorting them by lobe, drawing new directions, and roulette. */
#pragma once

#include "wavefront/extend.h"

KERNEL const Material *material_at(const Scene *scene, const Path *path) {
    return &scene->materials[path->material];
}

KERNEL float path_ior(const Scene *scene, const Path *path, int32_t material) {
    return ior_at(scene, &scene->materials[material], path->bin, path->bin_offset);
}

/* Whether its hues would part ways on refraction at its latest vertex. */
KERNEL bool would_disperse(const Scene *scene, const Path *path) {
    return !path->is_dispersed && (is_dispersive(&scene->materials[path->interface.before]) ||
                                   is_dispersive(&scene->materials[path->interface.beyond]));
}

KERNEL void disperse(Path *path) {
    path->throughput =
        terminate_secondary(path->throughput); /* noisier, so roulette spares it longer */
    path->is_dispersed = true;
}

/* The relative index there, at each hue. */
KERNEL Spectrum spectral_etas(const Scene *scene, const Path *path) {
    const Material *a = &scene->materials[path->interface.before],
                   *b = &scene->materials[path->interface.beyond];
    Spectrum before = scene->spectra[a->ior].bin[path->bin],
             before_high = scene->spectra[a->ior_high].bin[path->bin];
    Spectrum beyond = scene->spectra[b->ior].bin[path->bin],
             beyond_high = scene->spectra[b->ior_high].bin[path->bin], eta;
    EACH_WAVELENGTH(h)
    eta.at[h] = mix(beyond.at[h], beyond_high.at[h], path->bin_offset) /
                mix(before.at[h], before_high.at[h], path->bin_offset);
    return eta;
}

/* False where the indices nearly match, and the hero might reflect far less than the rest. */
KERNEL bool can_share_reflection(const Scene *scene, const Path *path) {
    Spectrum eta = spectral_etas(scene, path), match;
    EACH_WAVELENGTH(h)
    match.at[h] = -fabsf(eta.at[h] - 1);
    return max_value(match) < -0.05f;
}

/* On a smooth reflection the hues stay together, each with its own share: this, over the hero's. */
KERNEL Spectrum relative_reflectances(const Scene *scene, const Path *path, float cosine) {
    Spectrum eta = spectral_etas(scene, path), share;
    EACH_WAVELENGTH(h)
    share.at[h] = fresnel(cosine, eta.at[h]);
    return times(share, 1 / maxf(share.at[0], TINY));
}

/* The boundary of two glasses has the finish of the one whose surface it is. */
KERNEL ScatterKind select_glass_lobe(const Scene *scene, Path *path, const Material *m,
                                     Bsdf *bsdf) {
    Interface f = path->interface;
    bsdf->eta = path_ior(scene, path, f.beyond) / path_ior(scene, path, f.before);
    path->color.color = flat(1);
    if (would_disperse(scene, path) && (m->alpha > 0 || !can_share_reflection(scene, path)))
        disperse(path);
    if (m->alpha == 0)
        return BSDF_DIELECTRIC;
    bsdf->table = find_energy_table(scene, m, bsdf->eta);
    return BSDF_ROUGH_DIELECTRIC;
}

KERNEL float coat_eta(const Scene *scene, const Path *path, const Material *m) {
    return maxf(scene->spectra[m->ior].bin[0].at[0] / path_ior(scene, path, path->medium), 1);
}

/* A path takes the coat or the base, at random. */
KERNEL ScatterKind select_plastic_lobe(const Wavefront *wavefront, Path *path, const Material *m,
                                       Bsdf *bsdf) {
    const Scene *scene = wavefront->job->scene;
    path->color.eta = coat_eta(scene, path, m);
    bsdf->table = find_energy_table(scene, m, path->color.eta);
    float coat = loss_at(*bsdf, 1, dot(path->surface.shading, path->direction));
    if (sample_1d(path->sampler, dimension(wavefront->depth, DIM_LAYER)) >= coat) {
        path->color.odds = 1 / (1 - coat);
        path->color.color = times(path->color.color, path->color.odds);
        return BSDF_PLASTIC_BASE;
    }
    path->color.color = flat(1 / coat);
    return m->alpha > 0 ? BSDF_ROUGH_MIRROR : BSDF_MIRROR;
}

KERNEL int32_t push_vertex(Wavefront *wavefront, int32_t slot, Bsdf bsdf, const SurfacePoint *at) {
    const Path *path = &wavefront->paths[slot];
    Queue *queue = &wavefront->queues[bsdf.kind];
    int32_t i = queue->count++;
    queue->kind = bsdf.kind;
    set3(&queue->position, i, at->position);
    set3(&queue->normal, i, at->normal);
    set3(&queue->shading, i, at->shading);
    set3(&queue->wo, i, negate(path->direction));
    queue->offset_epsilon[i] = at->offset_epsilon;
    queue->alpha[i] = bsdf.alpha;
    queue->eta[i] = bsdf.eta;
    queue->table[i] = bsdf.table;
    queue->path[i] = slot;
    queue->seed[i] = path->sampler.seed;
    queue->reversed_index[i] = path->sampler.reversed_index;
    return i;
}

/* Adds a path that has arrived anywhere but at an emitter to the queue of its lobe. */
KERNEL void enqueue(Wavefront *wavefront, int32_t slot, const Material *m) {
    const Scene *scene = wavefront->job->scene;
    Path *path = &wavefront->paths[slot];
    Bsdf bsdf = {BSDF_LAMBERT, m->alpha, 1, all_energy_tables(scene), 0, 0};
    if (path->object == IN_MEDIUM) {
        bsdf.kind = PHASE_FUNCTION, bsdf.alpha = m->anisotropy;
    } else if (m->kind == MATERIAL_GLASS) {
        bsdf.kind = select_glass_lobe(scene, path, m, &bsdf);
    } else {
        path->color.color = color_at(scene, m->color, path->surface.uv, path->bin);
        path->color.material = (int32_t)(m - scene->materials), path->color.odds = 1;
        if (m->kind == MATERIAL_PLASTIC) {
            bsdf.kind = select_plastic_lobe(wavefront, path, m, &bsdf);
        } else if (m->kind != MATERIAL_DIFFUSE) {
            path->color.eta = 1 / path_ior(scene, path, path->medium);
            bsdf.kind = m->alpha > 0 ? BSDF_ROUGH_MIRROR : BSDF_MIRROR;
            bsdf.table = m->alpha > 0 ? find_energy_table(scene, m, 1) : 0;
        }
    }
    push_vertex(wavefront, slot, bsdf, &path->surface);
}

KERNEL Bsdf lane_bsdf(ScatterKind kind, const float *energy_tables, const Queue *queue, int32_t i) {
    Bsdf bsdf = {kind,          queue->alpha[i], is_transmissive(kind) ? queue->eta[i] : 1,
                 energy_tables, queue->table[i], 0};
    return bsdf;
}

KERNEL Interaction lane_interaction(const Queue *queue, int32_t i) {
    Interaction at = {get3(&queue->normal, i), get3(&queue->shading, i), get3(&queue->wo, i)};
    return at;
}

KERNEL Sampler lane_sampler(const Queue *queue, int32_t i) {
    Sampler sampler = {queue->seed[i], queue->reversed_index[i]};
    return sampler;
}

KERNEL void scatter_lane(ScatterKind kind, bool is_photon, const float *energy_tables,
                         float min_reflection, int32_t depth, const Queue *queue,
                         ScatteringLanes *out, int32_t i) {
    Bsdf bsdf = lane_bsdf(kind, energy_tables, queue, i);
    bsdf.min_reflection = min_reflection;
    Interaction at = lane_interaction(queue, i);
    Sampler sampler = lane_sampler(queue, i);
    Vec2 choices = sample_2d(sampler, dimension(depth, DIM_FRESNEL));
    BsdfRandom u = {sample_2d(sampler, dimension(depth, DIM_DIRECTION)), choices.x, choices.y,
                    random_2d(sampler, dimension(depth, DIM_MULTIPLE_SCATTERING))};
    ScatteringSample b =
        is_photon ? sample_adjoint_scattering(bsdf, at, u,
                                              random_2d(sampler, dimension(depth, DIM_UNFOLD)))
                  : sample_scattering(bsdf, at, u);
    set3(&out->origin, i,
         offset_ray_origin(get3(&queue->position, i), at.normal, queue->offset_epsilon[i],
                           b.direction));
    set3(&out->direction, i, b.direction);
    out->weight[i] = selectf(length2(b.direction) > 0.5f, b.weight, 0);
    out->pdf[i] = b.pdf;
    out->projected_pdf[i] = b.projected_pdf;
    out->cosine[i] = b.cosine;
    out->multiple[i] = b.multiple;
    out->adjoint[i] = b.adjoint;
    out->roulette[i] = sample_1d(sampler, dimension(depth, DIM_ROULETTE));
}

KERNEL void sample_queue(ScatterKind kind, Wavefront *wavefront, bool is_photon) {
    const Queue *queue = &wavefront->queues[kind];
    const float *energy_tables = all_energy_tables(wavefront->job->scene);
    int32_t depth = wavefront->depth, count = queue->count;
    float min_reflection = is_photon ? wavefront->job->min_reflection : 0;
    EACH_LANE (i, 0, count)
        scatter_lane(kind, is_photon, energy_tables, min_reflection, depth, queue,
                     &wavefront->scattered, i);
}

/* Fills wave->bounces for the queue of `kind`. One copy of each loop serves every sort of photon.
 */
STAGE void sample_queue_adjoint(Wavefront *wavefront, ScatterKind kind) {
    FOR_SCATTER_KIND(kind, sample_queue, wavefront, true);
}

KERNEL bool is_transmitted(const Wavefront *wavefront, ScatterKind kind, int32_t i) {
    return is_transmissive(kind) && dot(get3(&wavefront->scattered.direction, i),
                                        get3(&wavefront->queues[kind].normal, i)) < 0;
}

KERNEL bool is_forward_scattered(const Wavefront *wavefront, int32_t i) {
    return one_minus_cos_between(get3(&wavefront->scattered.direction, i),
                                 negate(get3(&wavefront->queues[PHASE_FUNCTION].wo, i))) <
           FORWARD_ONE_MINUS_COS;
}

/* Sends the path in lane i along its bounce. */
KERNEL void leave_vertex(Wavefront *wavefront, ScatterKind kind, int32_t i) {
    int32_t slot = wavefront->queues[kind].path[i];
    Path *path = &wavefront->paths[slot];
    if (is_transmitted(wavefront, kind, i)) {
        cross_surface(wavefront, &wavefront->stacks[slot], path->object, path->entering);
        path->medium = path->interface.beyond;
    }
    spawn_ray(wavefront, slot, get3(&wavefront->scattered.origin, i),
              get3(&wavefront->scattered.direction, i), 0);
}

/* Where all light comes from within the scene, a path that strays into a fog or a sea matters
 * little. */
KERNEL float distance_roulette_factor(const Job *job, const Path *path) {
    const Scene *scene = job->scene;
    if (!scene->has_infinite_medium || scene->first_distant < scene->count.lights)
        return 1;
    Vec3 camera_wavefront = has_sensor(job) ? job->sensor.center : to_float(job->camera.origin);
    Bounds b = bounds_union(scene->source_bounds, camera_wavefront, camera_wavefront);
    float near =
        minf(length(bounds_size(b)) / length(sub(path->surface.position, bounds_center(b))), 1);
    return near * near * near;
}

/* On a GPU one long path holds up a whole launch, so it is thinned as if it had this many
 * companions: from its 256th vertex. */
#define LONE_COST 240

/* Weighs the path in lane i for its bounce, and says whether it survived to be sent along it. */
KERNEL bool continue_path(Wavefront *wavefront, ScatterKind kind, bool is_photon, int32_t i) {
    const Queue *queue = &wavefront->queues[kind];
    const ScatteringLanes *b = &wavefront->scattered;
    Path *path = &wavefront->paths[queue->path[i]];
    Spectrum color = lobe_color(wavefront->job->scene, &path->color, kind, path->bin, b->cosine[i],
                                b->multiple[i]);
    if (kind == BSDF_DIELECTRIC && queue->eta[i] != 1 &&
        would_disperse(wavefront->job->scene, path)) {
        if (is_transmitted(wavefront, kind, i))
            disperse(path);
        else
            color = relative_reflectances(wavefront->job->scene, path, b->cosine[i]);
    }
    Spectrum throughput = product(path->throughput, times(color, b->weight[i]));
    if (!is_photon && is_transmitted(wavefront, kind, i))
        path->roulette_scale *= square(queue->eta[i]);
    float strength = max_value(throughput) * path->roulette_scale;
    if (kind == PHASE_FUNCTION)
        strength *= distance_roulette_factor(wavefront->job, path);
    float probability =
        survival_probability(strength, wavefront->depth,
                             WAVEFRONT_SIZE > 1 ? (int32_t)wavefront->arrived_count : LONE_COST);
    if (!(b->roulette[i] < probability))
        return false;
    path->throughput = times(throughput, 1 / probability);
    leave_vertex(wavefront, kind, i);
    return true;
}
