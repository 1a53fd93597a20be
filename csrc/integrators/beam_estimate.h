/* Caustics in volumes. A photon leaves a few points along each stretch, and a camera ray gathers
 * all that it passes (Jarosz et al. 2008).
 *
 * A path is gathered at its diffuse turn nearest the light; photons take the forward turns before
 * that (see FORWARD_ONE_MINUS_COS). A path with only forward turns is gathered at the first of
 * those. */
#pragma once

#include "integrators/photon_lookup.h"
#include "wavefront/extend.h"

#define PHOTONS_PER_SEGMENT 4

/* After a diffuse bounce, one of this many parts of a stretch stands for it, through a few leaves.
 */
#define LATER_PARTS 8
#define LATER_VOLUME_LEAVES 2

/* A fog is mostly thin and lit by thin beams, which a later ray would seldom find. It has few walls
 * to blur across, so there the ray takes its whole stretch, this many times wider. */
#define FOG_WIDENING 3

STAGE void store_volume_photons(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    for (int32_t i = 0; job->scene->scatters && i < wavefront->rays.count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        Path *path = &wavefront->paths[slot];
        const Light *light = &job->scene->lights[path->photon.light];
        if (!scatters(medium_of(job->scene, path->medium)) ||
            (wavefront->depth == 1 && !is_narrow(light) && !is_beyond_routes(job->scene, path)))
            continue; /* light samples see to all but a narrow light's first stretch */
        MediumSegment s = medium_segment_of(wavefront, i);
        DistancePdf w = with_equiangular(exponential_pdf(s, min_extinction(s, path->throughput)), s,
                                         job->focus.center, job->focus.radius);
        float u = sample_1d(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
        float points = path->photon.has_scattered ? 1 : PHOTONS_PER_SEGMENT;
        for (int k = 0; k < (int)points && w.high > 0; k++) {
            PdfDistanceSample at = sample_distance_pdf(w, minf(((float)k + u) / points, BELOW_ONE));
            Spectrum power =
                product(path->throughput, transmittance(s.extinction, at.t)); /* to be W m */
            if (wavefront->depth == 1)
                path->photon.other_pdfs =
                    first_segment_other_pdfs(wavefront, slot, path->travelled + s.start + at.t);
            if (at.pdf > 0 && max_value(power) > 0)
                store_photon(wavefront, wavefront->list, slot, times(power, 1 / (points * at.pdf)),
                             advance(s.origin, s.direction, at.t));
        }
    }
}

KERNEL float steep_inverse(float v) { return 1 / copysignf(maxf(fabsf(v), 1e-12f), v); }

KERNEL PhotonLookup search_along(const Wavefront *wavefront, const Path *path, MediumSegment s,
                                 DistancePdf w, Spectrum color) {
    const Job *job = wavefront->job;
    const CameraPathState *view = &path->camera;
    float before = path->travelled + s.start + w.low, growth = job->pass.spread + view->blur;
    Vec3 d = s.direction, origin = advance(s.origin, d, w.low);
    float footprint = view->footprint + job->pass.spread * before;
    float radius = maxf(radius_after(&job->pass, view, before),
                        0x1p-19f * max_component(abs3(origin)) + 1e-15f);
    float widening = path->medium == VACUUM && view->has_gathered ? FOG_WIDENING : 1;
    Vec3 inverse = vec3(steep_inverse(d.x), steep_inverse(d.y), steep_inverse(d.z));
    return MAKE(
        PhotonLookup, .scene = job->scene, .map = job->volume_map, .path = path,
        .max_depth = (float)(job->max_depth - wavefront->depth), .is_dispersed = path->is_dispersed,
        .arrival_pdf = FAR,
        .reach = {origin, widening * radius, d, inverse, w.high - w.low, widening * growth, w.rate},
        .start = w.low, .phase = medium_of(job->scene, path->medium)->phase,
        .min_one_minus_cos = view->has_scattered_widely ? FORWARD_ONE_MINUS_COS : 0,
        .radius = footprint + view->blur_radius + view->blur * before, .growth = growth,
        .least_radius = footprint + view->max_blur_radius, .color = color,
        .extinction = s.extinction);
}

/* Roulette. A medium that scatters mostly forward leaves little to a path that has diffused. */
KERNEL float later_chance(const Scene *scene, const Path *path) {
    float share = path->camera.has_scattered_widely
                      ? 3 * (1 - medium_of(scene, path->medium)->phase.anisotropy)
                      : 1;
    return clampf(minf(share, 1) * 2 * mean(path->throughput) * path->roulette_scale, 0.03f, 1);
}

/* Near a wall, part of the kernel lies beyond the medium. As on a surface, each find is added once
 * for every trial that it takes to reach a point of the kernel. The probes' owners are the paths to
 * do. */
STAGE void add_by_open_share(Wavefront *wavefront) {
    RayBatch *probes = &wavefront->probes;
    for (uint32_t trial = 1; probes->count > 0; trial++) {
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t slot = probes->owner[i];
            Vec2 u = random_2d(reseed(wavefront->paths[slot].sampler, ~trial),
                               dimension(wavefront->depth, DIM_COVERAGE));
            push_toward(probes, slot, wavefront->kernels[slot].position,
                        sample_kernel(wavefront->kernels[slot], u), 1);
        }
        aim_rays(probes);
        cast_shadows(wavefront, probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            if (probes->t[i] >= 0 || trial == MAX_COVERAGE_TRIALS)
                add_merge_result(wavefront, probes->owner[i], wavefront->merges[probes->owner[i]],
                                 (float)trial);
            else
                probes->owner[probes->count++] = probes->owner[i];
        }
    }
}

/* Sums the photons within a window, and sends a probe to their witness. */
STAGE void lookup_along_segment(Wavefront *wavefront, int32_t slot, MediumSegment s, DistancePdf w,
                                Spectrum color, uint32_t random) {
    const PhotonMap *map = wavefront->job->volume_map;
    const Path *path = &wavefront->paths[slot];
    PhotonLookup search = search_along(wavefront, path, s, w, color);
    Candidates found;
    LeafSelection selections;
    find_candidates(map, true, &search.reach, 1, &found);
    select_leaves(map, &found,
                  path->camera.has_gathered ? LATER_VOLUME_LEAVES : MAX_SELECTED_LEAVES,
                  hash(random), &selections);
    prefetch_leaves(map, &selections, true);
    float u = next_random(&random);
    int32_t test_photon = choose_test_photon(
        wavefront, &search, estimate_radiance(PHASE_FUNCTION, &search, &selections, u), u,
        &wavefront->merges[slot]);
    if (test_photon == NONE)
        return;
    Vec3 position = photon_position(map, test_photon);
    float t = dot(sub(position, s.origin), s.direction);
    float radius = maxf(search.reach.radius + search.reach.growth * (t - w.low),
                        leaf_of(map, test_photon)->radius);
    wavefront->kernels[slot] =
        MAKE(MergeKernel, advance(s.origin, s.direction, t), s.direction, radius, 0, 0);
    push_toward(&wavefront->probes, slot, wavefront->kernels[slot].position, position, 0.999f);
}

STAGE void estimate_beams(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    RayBatch *probes = &wavefront->probes;
    probes->count = 0;
    for (int32_t i = 0; i < wavefront->rays.count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        const Path *path = &wavefront->paths[slot];
        if (!scatters(medium_of(job->scene, path->medium)))
            continue;
        MediumSegment s = medium_segment_of(wavefront, i);
        Spectrum color = product(path->throughput, s.scattering);
        DistancePdf w = exponential_pdf(s, min_extinction(s, color));
        if (!(w.high > 0))
            continue;
        uint32_t random = random_bits(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
        if (path->camera.has_gathered) {
            float probability = later_chance(job->scene, path);
            if (next_random(&random) >= probability)
                continue;
            float parts = path->medium == VACUUM ? 1 : LATER_PARTS,
                  part = floorf(next_random(&random) * parts);
            float low = exponential_quantile(w, part / parts);
            w.high = part == parts - 1 ? w.high : exponential_quantile(w, (part + 1) / parts);
            w.low = low;
            color = times(color, parts / probability);
        }
        lookup_along_segment(wavefront, slot, s, w, color, random);
    }
    aim_rays(probes);
    cast_shadows(wavefront, probes);
    for (int32_t i = 0, count = drain(probes); i < count; i++)
        if (probes->t[i] >= 0)
            probes->owner[probes->count++] = probes->owner[i];
    add_by_open_share(wavefront);
}

/* Notes a point of each stretch. Under water, photons are everywhere, and near the camera their own
 * spacing sets the blur. Elsewhere they keep near the lamps and the glass, however far one can see.
 */
STAGE void record_volume_importons(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    Bounds lamps = job->scene->source_bounds;
    PilotRecord *pilot = wavefront->pilot;
    for (int32_t i = 0; i < wavefront->rays.count && pilot->importon_count < pilot->capacity; i++) {
        const Path *path = &wavefront->paths[wavefront->rays.owner[i]];
        if (!scatters(medium_of(job->scene, path->medium)) || path->camera.has_gathered)
            continue;
        MediumSegment s = medium_segment_of(wavefront, i);
        DistancePdf w = exponential_pdf(s, min_extinction(s, path->throughput));
        if (!(w.high > 0))
            continue;
        if (!is_in_water(wavefront, wavefront->rays.owner[i]) && lamps.low.x <= lamps.high.x)
            w = with_equiangular(w, s, bounds_center(lamps), 0.5f * length(bounds_size(lamps)));
        PdfDistanceSample at = sample_distance_pdf(
            w, sample_1d(path->sampler, dimension(wavefront->depth, DIM_SEGMENT)));
        Spectrum seen =
            product(product(path->throughput, s.scattering), transmittance(s.extinction, at.t));
        float near = w.passing_distance > 0
                         ? square(1 / (1 + square((at.t - w.closest) / w.passing_distance)))
                         : 1;
        float reach = path->travelled + s.start +
                      (w.passing_distance > 0 ? maxf(at.t, w.passing_distance)
                                              : maxf(at.t, exponential_quantile(w, 0.4f)));
        pilot->importons[pilot->importon_count++] =
            MAKE(Importon, advance(s.origin, s.direction, at.t),
                 radius_after(&job->pass, &path->camera, reach),
                 near * mean(seen) / maxf(at.pdf, TINY), near > 0.01f);
    }
}
