/* The light that a small, bright caustic or a laser's spot throws on its surroundings.
 *
 * A bounce seldom finds such a spot. So a matt vertex is also linked to one photon, drawn evenly,
 * as if that were a lamp. The power heuristic shares each photon between the link and the gather
 * that a bounce would make there, by their densities over the photon's surface. */
#pragma once

#include "stages/bounce.h"
#include "stages/tally.h"

KERNEL bool makes_links(LobeKind kind) { return kind == LOBE_DIFFUSE || kind == LOBE_UNDERCOAT; }

KERNEL bool takes_links(const Scene *scene, int32_t object, int32_t material) {
    return is_matt(&scene->materials[material]) && !is_water(&scene->objects[object]);
}

/* The density with which a bounce found the path's vertex, per m^2; or FAR if no link could. */
KERNEL float arrival_density(const Job *job, LobeKind kind, const Path *path) {
    if (!job->has_spots || !is_diffuse(kind) || !path->view.was_linked || path->portals > 0 ||
        path->clearance != path->travelled ||
        !takes_links(job->scene, path->object, path->material))
        return FAR;
    float cosine = -dot(path->direction, path->surface.normal);
    return minf(path->view.pdf * cosine / square(path->travelled), 0.5f * FAR);
}

/* The radius of the gather that a bounce from this matt vertex would make, `distance` away. */
KERNEL float radius_beyond(const Pass *pass, ViewState view, float distance) {
    view.widest_haze = maxf(view.widest_haze, view.haze), view.haze = 0;
    view.blur = maxf(view.blur, pass->blur);
    return radius_after(pass, &view, distance);
}

/* Sends a probe to lane i's photon, and leaves in its find all but that surface's lobe. */
KERNEL void try_link(Wave *wave, LobeKind kind, int32_t i, int32_t photon) {
    const Job *job = wave->job;
    const Queue *queue = &wave->queues[kind];
    const Path *path = &wave->paths[queue->path[i]];
    const Leaf *leaf = leaf_of(job->map, photon);
    int32_t k = place_of(photon);
    Vec3 origin = advance(path->surface.position, path->surface.normal, path->surface.margin);
    Vec3 offset = sub(column(leaf->position, k), origin), direction = normalize(offset);
    float distance = length(offset), cosine = -dot(direction, column(leaf->normal, k));
    if (!(cosine > 0 && leaf->albedo[k].at[0] >= 0 && dot(direction, path->surface.normal) > 0 &&
          leaf->depth[k] < (float)(job->max_depth - wave->depth)))
        return;
    Vec2 u = draw_plain_pair(retry(path->sampler, 1), dimension(wave->depth, FOR_GATHER));
    Response r = respond(lane_lobe(kind, all_losses(job->scene), queue, i),
                         lane_incidence(queue, i), direction, u.x);
    float spread = r.cosine * cosine / square(distance);
    float radius = radius_beyond(&job->pass, path->view, distance);
    float weight = r.lobe.value * spread * (float)job->map->leaf_count * LEAF *
                   weigh(leaf->crowding, r.lobe.pdf * spread, 0) *
                   weigh(leaf->depth[k] > 1 ? catchment(radius, 1 / PI) : spot_catchment(radius),
                         leaf->rivals[k], 0) *
                   (path->dispersed ? leaf->hero_share[k] : 1);
    Spectrum light = product(product(path->throughput, path->paint.color),
                             times(product(leaf->power[k], leaf->albedo[k]), weight));
    float chance = checking_chance(path, mean(light));
    if (!(u.y < chance))
        return;
    wave->found[i] = MAKE(Find, .layer = layer_of(wave->depth + 2, leaf->depth[k] > 1),
                          .light = times(light, 1 / chance), .bin = leaf->bin[k]);
    push_ray(&wave->probes, i, origin, direction, 2 * distance);
}

/* Adds lane i's find, if probe n has reached its photon. */
KERNEL void finish_link(Wave *wave, int32_t n, int32_t slot, int32_t photon) {
    const Job *job = wave->job;
    const Scene *scene = job->scene;
    const Rays *probes = &wave->probes;
    const Path *path = &wave->paths[slot];
    const Leaf *leaf = leaf_of(job->map, photon);
    if (probes->object[n] == NONE ||
        !takes_links(scene, probes->object[n], material_hit(scene, probes, n)))
        return;
    Surface s = surface_of(probes, n);
    Vec3 origin = get3(&probes->origin, n), direction = get3(&probes->direction, n);
    Vec3 toward = column(leaf->toward, place_of(photon)),
         normal = column(leaf->normal, place_of(photon));
    float facing = -sign(dot(s.normal, direction));
    Incidence at = {scale(s.normal, facing), scale(s.shading, facing), negate(direction)};
    float gap = dot(sub(s.position, photon_position(job->map, photon)), normal);
    if (fabsf(gap) > 4 * s.margin + 0x1p-16f * probes->t[n] || dot(at.normal, normal) < 0.8f)
        return;
    const Material *m = &scene->materials[material_hit(scene, probes, n)];
    Lobe lobe = {.kind = LOBE_DIFFUSE, .eta = 1, .losses = all_losses(scene)};
    if (m->kind == MATERIAL_PLASTIC)
        lobe.kind = LOBE_UNDERCOAT, lobe.table = loss_table(scene, m, coat_index(scene, path, m));
    Response r = respond(lobe, at, toward, 0.5f);
    Find find = wave->found[probes->owner[n]];
    find.light =
        attenuate(scene, path->medium, path->bin, origin, direction, probes->t[n], find.light);
    find.xyz = to_xyz(scene->spectra, find.bin, find.light);
    add_find(wave, slot, find, r.lobe.value * r.cosine / maxf(dot(toward, normal), 1e-6f));
}

STAGE void link_to_photons(Wave *wave, LobeKind kind) {
    const PhotonMap *map = wave->job->map;
    const Queue *queue = &wave->queues[kind];
    Rays *probes = &wave->probes;
    Lanes(int32_t) photons;
    for (int32_t i = 0; i < queue->count; i++) {
        Vec2 u = draw_pair(retry(lane_sampler(queue, i), 1), dimension(wave->depth, FOR_LEAVES));
        int32_t leaf = (int32_t)(u.x * (double)map->leaf_count);
        photons[i] = leaf * LEAF + (int32_t)(u.y * LEAF);
    }
    probes->count = 0;
    for (int32_t i = 0; i < queue->count; i++)
        try_link(wave, kind, i, photons[i]);
    cast_counted(wave, casting_of(wave), probes);
    for (int32_t n = 0; n < probes->count; n++)
        finish_link(wave, n, queue->path[probes->owner[n]], photons[probes->owner[n]]);
}
