/* Turning paths at surfaces: sorting them by lobe, drawing new directions, and roulette. */
#pragma once

#include "stages/travel.h"

KERNEL const Material *material_at(const Scene *scene, const Path *path) {
    return &scene->materials[path->material];
}

KERNEL float path_index(const Scene *scene, const Path *path, int32_t material) {
    return index_of(scene, &scene->materials[material], path->bin, path->within);
}

/* Whether its hues would part ways on refraction at its latest vertex. */
KERNEL bool splits(const Scene *scene, const Path *path) {
    return !path->dispersed && (disperses(&scene->materials[path->interface.before]) ||
                                disperses(&scene->materials[path->interface.beyond]));
}

KERNEL void disperse(Path *path) {
    path->throughput = hero_alone(path->throughput); /* noisier, so roulette spares it longer */
    path->dispersed = true;
}

/* The relative index there, at each hue. */
KERNEL Spectrum hue_etas(const Scene *scene, const Path *path) {
    const Material *a = &scene->materials[path->interface.before],
                   *b = &scene->materials[path->interface.beyond];
    Spectrum before = scene->spectra[a->ior].bin[path->bin],
             before_high = scene->spectra[a->ior_high].bin[path->bin];
    Spectrum beyond = scene->spectra[b->ior].bin[path->bin],
             beyond_high = scene->spectra[b->ior_high].bin[path->bin], eta;
    EACH_HUE (h)
        eta.at[h] = mix(beyond.at[h], beyond_high.at[h], path->within) /
                    mix(before.at[h], before_high.at[h], path->within);
    return eta;
}

/* False where the indices nearly match, and the hero might reflect far less than the rest. */
KERNEL bool is_steady(const Scene *scene, const Path *path) {
    Spectrum eta = hue_etas(scene, path), match;
    EACH_HUE (h)
        match.at[h] = -fabsf(eta.at[h] - 1);
    return peak(match) < -0.05f;
}

/* On a smooth reflection the hues stay together, each with its own share: this, over the hero's. */
KERNEL Spectrum reflected_hues(const Scene *scene, const Path *path, float cosine) {
    Spectrum eta = hue_etas(scene, path), share;
    EACH_HUE (h)
        share.at[h] = fresnel(cosine, eta.at[h]);
    return times(share, 1 / maxf(share.at[0], TINY));
}

/* The boundary of two glasses has the finish of the one whose surface it is. */
KERNEL LobeKind glass_lobe(const Scene *scene, Path *path, const Material *m, Lobe *lobe) {
    Interface f = path->interface;
    lobe->eta = path_index(scene, path, f.beyond) / path_index(scene, path, f.before);
    path->paint.color = flat(1);
    if (splits(scene, path) && (m->alpha > 0 || !is_steady(scene, path)))
        disperse(path);
    if (m->alpha == 0)
        return LOBE_GLASS;
    lobe->table = loss_table(scene, m, lobe->eta);
    return LOBE_FROSTED;
}

KERNEL float coat_index(const Scene *scene, const Path *path, const Material *m) {
    return maxf(scene->spectra[m->ior].bin[0].at[0] / path_index(scene, path, path->medium), 1);
}

/* A path takes the coat or the base, at random. */
KERNEL LobeKind plastic_lobe(const Wave *wave, Path *path, const Material *m, Lobe *lobe) {
    const Scene *scene = wave->job->scene;
    path->paint.eta = coat_index(scene, path, m);
    lobe->table = loss_table(scene, m, path->paint.eta);
    float coat = loss_at(*lobe, 1, dot(path->surface.shading, path->direction));
    if (draw(path->sampler, dimension(wave->depth, FOR_LAYER)) >= coat) {
        path->paint.odds = 1 / (1 - coat);
        path->paint.color = times(path->paint.color, path->paint.odds);
        return LOBE_UNDERCOAT;
    }
    path->paint.color = flat(1 / coat);
    return m->alpha > 0 ? LOBE_GLOSSY : LOBE_MIRROR;
}

KERNEL int32_t push_vertex(Wave *wave, int32_t slot, Lobe lobe, const Surface *at) {
    const Path *path = &wave->paths[slot];
    Queue *queue = &wave->queues[lobe.kind];
    int32_t i = queue->count++;
    queue->kind = lobe.kind;
    set3(&queue->position, i, at->position);
    set3(&queue->normal, i, at->normal);
    set3(&queue->shading, i, at->shading);
    set3(&queue->toward, i, negate(path->direction));
    queue->margin[i] = at->margin;
    queue->alpha[i] = lobe.alpha;
    queue->eta[i] = lobe.eta;
    queue->table[i] = lobe.table;
    queue->path[i] = slot;
    queue->seed[i] = path->sampler.seed;
    queue->reversed_index[i] = path->sampler.reversed_index;
    return i;
}

/* Adds a path that has arrived anywhere but at an emitter to the queue of its lobe. */
KERNEL void enqueue(Wave *wave, int32_t slot, const Material *m) {
    const Scene *scene = wave->job->scene;
    Path *path = &wave->paths[slot];
    Lobe lobe = {LOBE_DIFFUSE, m->alpha, 1, all_losses(scene), 0, 0};
    if (path->object == IN_MEDIUM) {
        lobe.kind = LOBE_MEDIUM, lobe.alpha = m->anisotropy;
    } else if (m->kind == MATERIAL_GLASS) {
        lobe.kind = glass_lobe(scene, path, m, &lobe);
    } else {
        path->paint.color = color_at(scene, m->color, path->surface.uv, path->bin);
        path->paint.material = (int32_t)(m - scene->materials), path->paint.odds = 1;
        if (m->kind == MATERIAL_PLASTIC) {
            lobe.kind = plastic_lobe(wave, path, m, &lobe);
        } else if (m->kind != MATERIAL_DIFFUSE) {
            path->paint.eta = 1 / path_index(scene, path, path->medium);
            lobe.kind = m->alpha > 0 ? LOBE_GLOSSY : LOBE_MIRROR;
            lobe.table = m->alpha > 0 ? loss_table(scene, m, 1) : 0;
        }
    }
    push_vertex(wave, slot, lobe, &path->surface);
}

KERNEL Lobe lane_lobe(LobeKind kind, const float *losses, const Queue *queue, int32_t i) {
    Lobe lobe = {kind,   queue->alpha[i], refracts(kind) ? queue->eta[i] : 1,
                 losses, queue->table[i], 0};
    return lobe;
}

KERNEL Incidence lane_incidence(const Queue *queue, int32_t i) {
    Incidence at = {get3(&queue->normal, i), get3(&queue->shading, i), get3(&queue->toward, i)};
    return at;
}

KERNEL Sampler lane_sampler(const Queue *queue, int32_t i) {
    Sampler sampler = {queue->seed[i], queue->reversed_index[i]};
    return sampler;
}

KERNEL void bounce_lane(LobeKind kind, bool is_photon, const float *losses, float least_reflected,
                        int32_t depth, const Queue *queue, BounceLanes *out, int32_t i) {
    Lobe lobe = lane_lobe(kind, losses, queue, i);
    lobe.least_reflected = least_reflected;
    Incidence at = lane_incidence(queue, i);
    Sampler sampler = lane_sampler(queue, i);
    Vec2 choices = draw_pair(sampler, dimension(depth, FOR_FRESNEL));
    LobeNumbers u = {draw_pair(sampler, dimension(depth, FOR_DIRECTION)), choices.x, choices.y,
                     draw_plain_pair(sampler, dimension(depth, FOR_AGAIN))};
    Bounce b =
        is_photon ? bounce_photon(lobe, at, u, draw_plain_pair(sampler, dimension(depth, FOR_FOLD)))
                  : bounce_view(lobe, at, u);
    set3(&out->origin, i,
         step_off(get3(&queue->position, i), at.normal, queue->margin[i], b.direction));
    set3(&out->direction, i, b.direction);
    out->weight[i] = pick(length2(b.direction) > 0.5f, b.weight, 0);
    out->pdf[i] = b.pdf;
    out->projected_pdf[i] = b.projected_pdf;
    out->cosine[i] = b.cosine;
    out->multiple[i] = b.multiple;
    out->adjoint[i] = b.adjoint;
    out->roulette[i] = draw(sampler, dimension(depth, FOR_ROULETTE));
}

KERNEL void draw_bounces(LobeKind kind, Wave *wave, bool is_photon) {
    const Queue *queue = &wave->queues[kind];
    const float *losses = all_losses(wave->job->scene);
    int32_t depth = wave->depth, count = queue->count;
    float least_reflected = is_photon ? wave->job->least_reflected : 0;
    EACH_LANE (i, 0, count)
        bounce_lane(kind, is_photon, losses, least_reflected, depth, queue, &wave->bounces, i);
}

/* Fills wave->bounces for the queue of `kind`. One copy of each loop serves every sort of photon.
 */
STAGE void draw_photon_bounces(Wave *wave, LobeKind kind) {
    FOR_LOBE(kind, draw_bounces, wave, true);
}

KERNEL bool goes_through(const Wave *wave, LobeKind kind, int32_t i) {
    return refracts(kind) &&
           dot(get3(&wave->bounces.direction, i), get3(&wave->queues[kind].normal, i)) < 0;
}

KERNEL bool turns_forward(const Wave *wave, int32_t i) {
    return cap_between(get3(&wave->bounces.direction, i),
                       negate(get3(&wave->queues[LOBE_MEDIUM].toward, i))) < FORWARD_CAP;
}

/* Sends the path in lane i along its bounce. */
KERNEL void leave_vertex(Wave *wave, LobeKind kind, int32_t i) {
    int32_t slot = wave->queues[kind].path[i];
    Path *path = &wave->paths[slot];
    if (goes_through(wave, kind, i)) {
        cross_surface(wave, &wave->interiors[slot], path->object, path->entering);
        path->medium = path->interface.beyond;
    }
    send(wave, slot, get3(&wave->bounces.origin, i), get3(&wave->bounces.direction, i), 0);
}

/* Where all light comes from within the scene, a path that strays into a fog or a sea matters
 * little. */
KERNEL float nearness(const Job *job, const Path *path) {
    const Scene *scene = job->scene;
    if (!scene->is_bottomless || scene->first_distant < scene->count.lights)
        return 1;
    Vec3 viewer = has_sensor(job) ? job->sensor.center : rounded(job->camera.origin);
    Bounds b = enclose(scene->lamps, viewer, viewer);
    float near =
        minf(length(bounds_size(b)) / length(sub(path->surface.position, bounds_center(b))), 1);
    return near * near * near;
}

/* On a GPU one long path holds up a whole launch, so it is thinned as if it had this many
 * companions: from its 256th vertex. */
#define LONE_COST 240

/* Weighs the path in lane i for its bounce, and says whether it survived to be sent along it. */
KERNEL bool take_bounce(Wave *wave, LobeKind kind, bool is_photon, int32_t i) {
    const Queue *queue = &wave->queues[kind];
    const BounceLanes *b = &wave->bounces;
    Path *path = &wave->paths[queue->path[i]];
    Spectrum color =
        tint(wave->job->scene, &path->paint, kind, path->bin, b->cosine[i], b->multiple[i]);
    if (kind == LOBE_GLASS && queue->eta[i] != 1 && splits(wave->job->scene, path)) {
        if (goes_through(wave, kind, i))
            disperse(path);
        else
            color = reflected_hues(wave->job->scene, path, b->cosine[i]);
    }
    Spectrum throughput = product(path->throughput, times(color, b->weight[i]));
    if (!is_photon && goes_through(wave, kind, i))
        path->strength *= square(queue->eta[i]);
    float strength = peak(throughput) * path->strength;
    if (kind == LOBE_MEDIUM)
        strength *= nearness(wave->job, path);
    float chance =
        survival(strength, wave->depth, WAVE > 1 ? (int32_t)wave->arrived_count : LONE_COST);
    if (!(b->roulette[i] < chance))
        return false;
    path->throughput = times(throughput, 1 / chance);
    leave_vertex(wave, kind, i);
    return true;
}
