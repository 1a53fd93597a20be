/* Caustics in volumes. A photon leaves a few points along each stretch, and a camera ray gathers
 * all that it passes (Jarosz et al. 2008).
 *
 * A path is gathered at its diffuse turn nearest the light; photons take the forward turns before
 * that (see FORWARD_CAP). A path with only forward turns is gathered at the first of those. */
#pragma once

#include "stages/tally.h"
#include "stages/travel.h"

#define POINTS_PER_STRETCH 4

/* After a diffuse bounce, one of this many parts of a stretch stands for it, through a few leaves.
 */
#define LATER_PARTS 8
#define LATER_MIST_LEAVES 2

/* A fog is mostly thin and lit by thin beams, which a later ray would seldom find. It has few walls
 * to blur across, so there the ray takes its whole stretch, this many times wider. */
#define FOG_WIDENING 3

STAGE void leave_mist(Wave *wave) {
    const Job *job = wave->job;
    for (int32_t i = 0; job->scene->scatters && i < wave->rays.count; i++) {
        int32_t slot = wave->rays.owner[i];
        Path *path = &wave->paths[slot];
        const Light *light = &job->scene->lights[path->photon.light];
        if (!scatters(&job->scene->materials[path->medium]) ||
            (wave->depth == 1 && light->width == 0 && !is_past_routes(job->scene, path)))
            continue; /* light samples see to all but a narrow light's first stretch */
        Stretch s = stretch_of(wave, i);
        Window w = toward_ball(whole_window(s, slowest_fade(s, path->throughput)), s,
                               job->focus.center, job->focus.reach);
        float u = draw(path->sampler, dimension(wave->depth, FOR_STRETCH));
        float points = path->photon.has_scattered ? 1 : POINTS_PER_STRETCH;
        for (int k = 0; k < (int)points && w.high > 0; k++) {
            WindowSample at = sample_window(w, minf(((float)k + u) / points, BELOW_ONE));
            Spectrum power =
                product(path->throughput, transmittance(s.extinction, at.t)); /* to be W m */
            if (wave->depth == 1)
                path->photon.rivals = direct_rivals(wave, slot, path->travelled + s.start + at.t);
            if (at.pdf > 0 && peak(power) > 0)
                store_photon(wave, wave->list, slot, times(power, 1 / (points * at.pdf)),
                             advance(s.origin, s.direction, at.t));
        }
    }
}

KERNEL float steep_inverse(float v) { return 1 / copysignf(maxf(fabsf(v), 1e-12f), v); }

KERNEL Search search_along(const Wave *wave, const Path *path, Stretch s, Window w,
                           Spectrum color) {
    const Job *job = wave->job;
    const ViewState *view = &path->view;
    float before = path->travelled + s.start + w.low, growth = job->pass.spread + view->blur;
    Vec3 d = s.direction, origin = advance(s.origin, d, w.low);
    float footprint = view->footprint + job->pass.spread * before;
    float radius =
        maxf(radius_after(&job->pass, view, before), 0x1p-19f * largest(absolute(origin)) + 1e-15f);
    float widening = path->medium == VACUUM && view->has_gathered ? FOG_WIDENING : 1;
    Vec3 inverse = vec3(steep_inverse(d.x), steep_inverse(d.y), steep_inverse(d.z));
    return MAKE(
        Search, .scene = job->scene, .map = job->mist, .path = path,
        .max_depth = (float)(job->max_depth - wave->depth), .dispersed = path->dispersed,
        .arrival = FAR,
        .reach = {origin, widening * radius, d, inverse, w.high - w.low, widening * growth, w.rate},
        .start = w.low, .anisotropy = job->scene->materials[path->medium].anisotropy,
        .least_cap = view->has_diffused ? FORWARD_CAP : 0,
        .radius = footprint + view->haze + view->blur * before, .growth = growth,
        .least_radius = footprint + view->widest_haze, .color = color, .extinction = s.extinction);
}

/* Roulette. A medium that scatters mostly forward leaves little to a path that has diffused. */
KERNEL float later_chance(const Scene *scene, const Path *path) {
    float share = path->view.has_diffused ? 3 * (1 - scene->materials[path->medium].anisotropy) : 1;
    return clampf(minf(share, 1) * 2 * mean(path->throughput) * path->strength, 0.03f, 1);
}

/* Near a wall, part of the kernel lies beyond the medium. As on a surface, each find is added once
 * for every trial that it takes to reach a point of the kernel. The probes' owners are the paths to
 * do. */
STAGE void add_by_open_share(Wave *wave) {
    Rays *probes = &wave->probes;
    for (uint32_t trial = 1; probes->count > 0; trial++) {
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t slot = probes->owner[i];
            Vec2 u = draw_plain_pair(retry(wave->paths[slot].sampler, ~trial),
                                     dimension(wave->depth, FOR_COVERAGE));
            push_toward(probes, slot, wave->gathers[slot].position,
                        kernel_point(wave->gathers[slot], u), 1);
        }
        aim_rays(probes);
        cast_shadows(wave, probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            if (probes->t[i] >= 0 || trial == MAX_COVERAGE_TRIALS)
                add_find(wave, probes->owner[i], wave->found[probes->owner[i]], (float)trial);
            else
                probes->owner[probes->count++] = probes->owner[i];
        }
    }
}

/* Sums the photons within a window, and sends a probe to their witness. */
STAGE void search_stretch(Wave *wave, int32_t slot, Stretch s, Window w, Spectrum color,
                          uint32_t random) {
    const PhotonMap *map = wave->job->mist;
    const Path *path = &wave->paths[slot];
    Search search = search_along(wave, path, s, w, color);
    Candidates found;
    Picks picks;
    find_candidates(map, true, &search.reach, 1, &found);
    pick_leaves(map, &found, path->view.has_gathered ? LATER_MIST_LEAVES : MAX_PICKS, hash(random),
                &picks);
    prefetch_leaves(map, &picks, true);
    float u = next_random(&random);
    int32_t witness = call_witness(wave, &search, haul_in(LOBE_MEDIUM, &search, &picks, u), u,
                                   &wave->found[slot]);
    if (witness == NONE)
        return;
    Vec3 position = photon_position(map, witness);
    float t = dot(sub(position, s.origin), s.direction);
    float radius = maxf(search.reach.radius + search.reach.growth * (t - w.low),
                        leaf_of(map, witness)->radius);
    wave->gathers[slot] =
        MAKE(Gather, advance(s.origin, s.direction, t), s.direction, radius, 0, 0);
    push_toward(&wave->probes, slot, wave->gathers[slot].position, position, 0.999f);
}

STAGE void gather_mist(Wave *wave) {
    const Job *job = wave->job;
    Rays *probes = &wave->probes;
    probes->count = 0;
    for (int32_t i = 0; i < wave->rays.count; i++) {
        int32_t slot = wave->rays.owner[i];
        const Path *path = &wave->paths[slot];
        if (!scatters(&job->scene->materials[path->medium]))
            continue;
        Stretch s = stretch_of(wave, i);
        Spectrum color = product(path->throughput, s.scattering);
        Window w = whole_window(s, slowest_fade(s, color));
        if (!(w.high > 0))
            continue;
        uint32_t random = draw_bits(path->sampler, dimension(wave->depth, FOR_STRETCH));
        if (path->view.has_gathered) {
            float chance = later_chance(job->scene, path);
            if (next_random(&random) >= chance)
                continue;
            float parts = path->medium == VACUUM ? 1 : LATER_PARTS,
                  part = floorf(next_random(&random) * parts);
            float low = fading_quantile(w, part / parts);
            w.high = part == parts - 1 ? w.high : fading_quantile(w, (part + 1) / parts);
            w.low = low;
            color = times(color, parts / chance);
        }
        search_stretch(wave, slot, s, w, color, random);
    }
    aim_rays(probes);
    cast_shadows(wave, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
    add_by_open_share(wave);
}

/* Notes a point of each stretch. Under water, photons are everywhere, and near the camera their own
 * spacing sets the blur. Elsewhere they keep near the lamps and the glass, however far one can see.
 */
STAGE void survey_mist(Wave *wave) {
    const Job *job = wave->job;
    Bounds lamps = job->scene->lamps;
    Survey *survey = wave->survey;
    for (int32_t i = 0; i < wave->rays.count && survey->importon_count < survey->capacity; i++) {
        const Path *path = &wave->paths[wave->rays.owner[i]];
        if (!scatters(&job->scene->materials[path->medium]) || path->view.has_gathered)
            continue;
        Stretch s = stretch_of(wave, i);
        Window w = whole_window(s, slowest_fade(s, path->throughput));
        if (!(w.high > 0))
            continue;
        if (!is_in_water(wave, wave->rays.owner[i]) && lamps.low.x <= lamps.high.x)
            w = toward_ball(w, s, bounds_center(lamps), 0.5f * length(bounds_size(lamps)));
        WindowSample at =
            sample_window(w, draw(path->sampler, dimension(wave->depth, FOR_STRETCH)));
        Spectrum seen =
            product(product(path->throughput, s.scattering), transmittance(s.extinction, at.t));
        float near = w.miss > 0 ? square(1 / (1 + square((at.t - w.closest) / w.miss))) : 1;
        float reach = path->travelled + s.start +
                      (w.miss > 0 ? maxf(at.t, w.miss) : maxf(at.t, fading_quantile(w, 0.4f)));
        survey->importons[survey->importon_count++] =
            MAKE(Importon, advance(s.origin, s.direction, at.t),
                 radius_after(&job->pass, &path->view, reach),
                 near * mean(seen) / maxf(at.pdf, TINY), near > 0.01f);
    }
}
