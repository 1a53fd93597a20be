/* Caustics: the photons near each vertex of the camera's paths. */
#pragma once

#include "cpu/stages/links.h"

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

/* One vertex's search. */
typedef struct {
    Gather gather;
    Lobe lobe;
    Incidence at;
    float max_depth; /* of a photon */
    bool dispersed;
} Search;

/* The leaf stands for `copies` leaves. */
KERNEL void weigh_photon(LobeKind kind, const Search *s, const Leaf *leaf, int32_t first,
                         float copies, float u, LeafLanes *out, int32_t k) {
    Vec3 position = column(leaf->position, k), normal = column(leaf->normal, k),
         toward = column(leaf->toward, k);
    Lobe lobe = {kind, s->lobe.alpha, s->lobe.eta, s->lobe.losses, s->lobe.table, 0};
    Response r = respond(lobe, s->at, toward, u);
    float pdf = is_diffuse(kind) ? 1 / PI : r.lobe.pdf; /* wherever the value is not 0 */
    float weight = kernel_at(s->gather, position, normal) * r.lobe.value * r.cosine /
                   maxf(dot(toward, normal), 1e-6f) *
                   weigh(pick(leaf->depth[k] > 1, catchment(s->gather.radius, pdf),
                              spot_catchment(s->gather.radius)),
                         leaf->rivals[k], 0) *
                   maxf(leaf->hero_share[k], pick(s->dispersed, 0, 1));
    out->counts.at[k] =
        -(belongs(s->gather, position, normal) & (leaf->depth[k] <= s->max_depth) & (weight > 0));
    out->photon[k] = first + k, out->weight[k] = weight * copies;
    out->first[k] = r.lobe.cosine, out->second[k] = r.lobe.multiple;
}

/* Sums the photons of lane i's picks, and sends a probe to their witness. */
KERNEL void search_leaves(Wave *wave, LobeKind kind, int32_t i) {
    const Job *job = wave->job;
    const Queue *queue = &wave->queues[kind];
    const Path *path = &wave->paths[queue->path[i]];
    const Picks *picks = &wave->picks[i];
    Search s = {.gather = wave->gathers[i],
                .lobe = lane_lobe(kind, all_losses(job->scene), queue, i),
                .at = lane_incidence(queue, i),
                .max_depth = (float)(job->max_depth - wave->depth),
                .dispersed = path->dispersed};
    Vec2 u = draw_plain_pair(path->sampler, dimension(wave->depth, FOR_GATHER));
    float arrival = is_diffuse(kind) ? arrival_density(job, path) : FAR;
    Catch caught;
    caught.count = 0;
    for (int32_t p = 0; p < picks->count; p++) {
        LeafLanes lanes;
        const Leaf *leaf = &job->map.leaves[picks->leaf[p]];
        float copies = picks->copies[p] * gathered_share(arrival, leaf);
        EACH_LANE (k, 0, LEAF)
            weigh_photon(kind, &s, leaf, picks->leaf[p] * LEAF, copies, u.x, &lanes, k);
        add_leaf(&caught, &lanes, kind == LOBE_GLOSSY ? 2 : 0);
    }
    Tally tally = {0};
    for (int32_t n = 0; n < caught.count; n++) {
        Spectrum color = kind == LOBE_GLOSSY ? tint(job->scene, &path->paint, kind, path->bin,
                                                    caught.first[n], caught.second[n])
                                             : path->paint.color;
        /* A wide gather spans other colours than the path's own. */
        Spectrum albedo = leaf_of(&job->map, caught.photon[n])->albedo[place_of(caught.photon[n])];
        if (is_diffuse(kind) && path->view.has_gathered && albedo.at[0] >= 0)
            color = times(albedo, path->paint.odds);
        count_photon(job->scene, &job->map, &caught, n, product(path->throughput, color), &tally);
    }
    int32_t witness = call_witness(wave, &job->map, path, &caught, tally, u.y, &wave->found[i]);
    if (witness == NONE)
        return;
    float lift = path->surface.margin + s.gather.height / 64;
    push_toward(&wave->probes, i, gather_eye(s.gather),
                advance(photon_position(&job->map, witness), s.gather.normal, lift), 1);
}

/* Adds what each gather found, once for every trial that it takes to hit its surface with a ray
 * through the kernel: the count has the mean 1 / coverage, and is 1 away from edges. The probes'
 * owners are the lanes to do. */
static void add_by_coverage(Wave *wave, const Queue *queue) {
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
            if (covered || trial == MAX_COVERAGE_TRIALS) {
                add_find(wave, queue->path[lane], wave->found[lane], (float)trial);
            } else {
                probes->owner[probes->count++] = lane;
            }
        }
    }
}

/* Sets the picks of these lanes, and leaves those that have any. Returns how many. */
static int32_t pick_for_lanes(Wave *wave, const Queue *queue, int32_t *lanes, int32_t count) {
    const PhotonMap *map = &wave->job->map;
    int32_t left = 0;
    for (int32_t first = 0; first < count; first += SEEKERS) {
        Reach balls[SEEKERS];
        Candidates found[SEEKERS];
        int32_t seekers = mini(SEEKERS, count - first);
        for (int32_t n = 0; n < seekers; n++) {
            const Gather *g = &wave->gathers[lanes[first + n]];
            balls[n] = (Reach){.origin = g->position, .radius = g->radius};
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

/* Density estimation for the queue of `kind`, which is not smooth. */
KERNEL void gather_photons(Wave *wave, LobeKind kind) {
    const Queue *queue = &wave->queues[kind];
    Rays *probes = &wave->probes;
    int32_t lanes[WAVE], gathering = 0;
    for (int32_t i = 0; i < queue->count; i++) {
        const Path *path = &wave->paths[queue->path[i]];
        if (gathers_photons(kind, &path->view))
            wave->gathers[i] = gather_at(kind, path), lanes[gathering++] = i;
    }
    gathering = pick_for_lanes(wave, queue, lanes, gathering);
    probes->count = 0;
    for (int32_t n = 0; n < gathering; n++) {
        prefetch_leaves(&wave->job->map, &wave->picks[lanes[mini(n + 1, gathering - 1)]],
                        offsetof(Leaf, albedo));
        search_leaves(wave, kind, lanes[n]);
    }
    aim_rays(probes);
    cast_shadows(wave, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
    add_by_coverage(wave, queue);
}

/* Notes where the queue's vertices would gather. */
static void survey_gathers(Wave *wave, LobeKind kind) {
    const Queue *queue = &wave->queues[kind];
    Survey *survey = wave->survey;
    for (int32_t i = 0; i < queue->count && survey->importon_count < survey->capacity; i++) {
        const Path *path = &wave->paths[queue->path[i]];
        if (gathers_photons(kind, &path->view))
            survey->importons[survey->importon_count++] = (Importon){
                path->surface.position, gather_radius(path),
                mean(product(path->throughput, path->paint.color)), !path->view.has_gathered};
    }
}
