/* Caustics in media, by the beam radiance estimate (Jarosz et al. 2008). A light path stores a few
 * photons along each segment, and a camera ray merges with all those that it passes.
 *
 * Forward scattering (see FORWARD_ONE_MINUS_COS) counts as glossy, and wider scattering as diffuse.
 * So a path is merged at its diffuse vertex nearest the light, and light paths sample the forward
 * scattering before that. A path that has only forward scattering is merged at the first such
 * vertex.
 *
 * Fog is the medium of a path that is inside no object: that of the material VACUUM. */
#pragma once

#include "integrators/photon_lookup.h"
#include "wavefront/extend.h"

/* Stratified along each segment, until the light path has scattered in a medium; then only one. */
#define PHOTONS_PER_SEGMENT 4

/* A path that has already merged is noisy anyway. It looks up only one of this many strata of a
 * segment, and reads this many leaves. */
#define LATER_BEAM_STRATA 8
#define LATER_VOLUME_LEAVES 2

/* Fog is mostly thin and lit by thin beams, which such a lookup would seldom find. It has few walls
 * to blur across, so there the lookup takes the whole segment, with this many times the radius. */
#define FOG_WIDENING 3

/* Samples photons along the rays that were just cast: half by transmittance, and half equiangularly
 * about the job's focus. */
STAGE void store_volume_photons(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    for (int32_t i = 0; job->scene->scatters && i < wavefront->rays.count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        Path *path = &wavefront->paths[slot];
        const Light *light = &job->scene->lights[path->photon.light];
        if (!scatters(medium_of(job->scene, path->medium)))
            continue;
        if (wavefront->depth == 1 && !is_narrow(light) && !is_beyond_routes(job->scene, path))
            continue; /* integrators/single_scattering.h covers this light */
        MediumSegment s = medium_segment_of(wavefront, i);
        DistancePdf pdf = exponential_pdf(s, min_extinction(s, path->throughput));
        pdf = with_equiangular(pdf, s, job->focus.center, job->focus.radius);
        float u = sample_1d(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
        float count = path->photon.has_scattered ? 1 : PHOTONS_PER_SEGMENT;
        for (int k = 0; k < (int)count && pdf.high > 0; k++) {
            PdfDistanceSample at =
                sample_distance_pdf(pdf, minf(((float)k + u) / count, BELOW_ONE));
            Spectrum power = product(path->throughput, transmittance(s.extinction, at.t));
            if (wavefront->depth == 1)
                path->photon.other_pdfs =
                    first_segment_other_pdfs(wavefront, slot, path->travelled + s.start + at.t);
            if (at.pdf > 0 && max_value(power) > 0)
                store_photon(wavefront, wavefront->list, slot, times(power, 1 / (count * at.pdf)),
                             advance(s.origin, s.direction, at.t));
        }
    }
}

#define MIN_SLAB_COMPONENT 1e-12f /* of a direction; keeps the distances in a slab test finite */

KERNEL float slab_inverse(float v) { return 1 / copysignf(maxf(fabsf(v), MIN_SLAB_COMPONENT), v); }

/* A beam is never so thin that rounding shows: its radius is at least this fraction of its origin's
 * largest coordinate, plus this many metres. */
#define MIN_BEAM_RELATIVE_RADIUS (2 * POSITION_ERROR)
#define MIN_BEAM_RADIUS 1e-15f

/* The lookup for the part of s within `range`. `weight` is as in MergeBeam. */
KERNEL PhotonLookup beam_lookup(const Wavefront *wavefront, const Path *path, MediumSegment s,
                                DistancePdf range, Spectrum weight) {
    const Job *job = wavefront->job;
    const CameraPathState *state = &path->camera;
    float distance = path->travelled + s.start + range.low; /* from the path's last vertex */
    float growth = job->pass.spread + state->blur;
    Vec3 d = s.direction, origin = advance(s.origin, d, range.low);
    float footprint = state->footprint + job->pass.spread * distance;
    float min_radius = MIN_BEAM_RELATIVE_RADIUS * max_component(abs3(origin)) + MIN_BEAM_RADIUS;
    float radius = maxf(radius_after(&job->pass, state, distance), min_radius);
    float widening = path->medium == VACUUM && state->has_gathered ? FOG_WIDENING : 1;
    Vec3 inverse = vec3(slab_inverse(d.x), slab_inverse(d.y), slab_inverse(d.z));
    PhotonLookup lookup = {
        .scene = job->scene,
        .map = job->volume_map,
        .path = path,
        .max_depth = job->max_depth - wavefront->depth,
        .is_dispersed = path->is_dispersed,
        .arrival_pdf = FAR,
        .region = {.origin = origin,
                   .radius = widening * radius,
                   .direction = d,
                   .inverse_direction = inverse,
                   .length = range.high - range.low,
                   .growth = widening * growth,
                   .extinction = range.rate},
        .beam = {.start = range.low,
                 .phase = medium_of(job->scene, path->medium)->phase,
                 .min_one_minus_cos = state->has_scattered_widely ? FORWARD_ONE_MINUS_COS : 0,
                 .mis_radius = footprint + state->blur_radius + state->blur * distance,
                 .mis_growth = growth,
                 .mis_min_radius = footprint + state->max_blur_radius,
                 .weight = weight,
                 .extinction = s.extinction}};
    return lookup;
}

/* A path that has already merged plays roulette for each lookup. It survives with this many times
 * its throughput, so that a bright path is spared, and never less than the floor, which bounds its
 * weight. */
#define BEAM_ROULETTE_GAIN 2
#define MIN_BEAM_SURVIVAL 0.03f

/* A path that has scattered widely merges only at wide angles, where a forward-scattering medium
 * sends little light. That share is taken to be this times (1 - g), up to 1. */
#define WIDE_SCATTERING_SLOPE 3

KERNEL float beam_survival_probability(const Scene *scene, const Path *path) {
    float share =
        path->camera.has_scattered_widely
            ? WIDE_SCATTERING_SLOPE * (1 - medium_of(scene, path->medium)->phase.anisotropy)
            : 1;
    float probability =
        minf(share, 1) * BEAM_ROULETTE_GAIN * mean(path->throughput) * path->roulette_scale;
    return clampf(probability, MIN_BEAM_SURVIVAL, 1);
}

/* A beam radiance estimate while it is tested, with the beam's cross-section at its test photon. */
typedef struct {
    MergeResult merge;
    Vec3 center, axis;
    float radius;
} BeamEstimate;

/* By slot. */
typedef struct {
    Lanes(BeamEstimate) at;
} BeamEstimates;

/* Adds the estimates of the paths that own the probes. Near a wall, part of the kernel lies outside
 * the medium. So, as on a surface, each is weighted by the number of rays that it takes to reach a
 * point of the kernel from its centre. */
STAGE void add_beam_estimates(Wavefront *wavefront, const BeamEstimates *estimates) {
    RayBatch *probes = &wavefront->probes;
    for (uint32_t trial = 1; probes->count > 0; trial++) {
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t slot = probes->owner[i];
            const BeamEstimate *e = &estimates->at[slot];
            Vec2 u = random_2d(reseed(wavefront->paths[slot].sampler, ~trial),
                               dimension(wavefront->depth, DIM_COVERAGE));
            Vec3 point = sample_epanechnikov(e->center, e->axis, e->radius, u);
            push_ray_toward(probes, slot, e->center, point, 1);
        }
        normalize_rays(probes);
        cast_shadows(wavefront, probes);
        for (int32_t i = 0, count = drain(probes); i < count; i++) {
            int32_t slot = probes->owner[i];
            if (probes->t[i] >= 0 || trial == MAX_COVERAGE_TRIALS)
                add_merge_result(wavefront, slot, estimates->at[slot].merge, (float)trial);
            else
                probes->owner[probes->count++] = slot;
        }
    }
}

/* The ray to a test photon goes this fraction of the way, as the photon may be on a boundary. */
#define BEAM_TEST_RAY_FRACTION 0.999f

/* Sums the photons along the part of s within `range`, and pushes a probe from the ray to the test
 * photon. `out` is set only if there is one. */
STAGE void lookup_along_segment(Wavefront *wavefront, int32_t slot, MediumSegment s,
                                DistancePdf range, Spectrum weight, uint32_t rng,
                                BeamEstimate *out) {
    const PhotonMap *map = wavefront->job->volume_map;
    const Path *path = &wavefront->paths[slot];
    PhotonLookup lookup = beam_lookup(wavefront, path, s, range, weight);
    const LookupRegion *cone = &lookup.region;
    Candidates cut;
    LeafSelection selection;
    find_candidates(map, true, cone, 1, &cut);
    int32_t budget = path->camera.has_gathered ? LATER_VOLUME_LEAVES : MAX_SELECTED_LEAVES;
    select_leaves(map, &cut, budget, hash(rng), &selection);
    prefetch_leaves(map, &selection, true);
    float u = next_random(&rng);
    RadianceEstimate sum = estimate_radiance(PHASE_FUNCTION, &lookup, &selection, u);
    int32_t photon = choose_test_photon(wavefront, &lookup, sum, u, &out->merge);
    if (photon == NONE)
        return;
    Vec3 position = photon_position(map, photon);
    float t = dot(sub(position, s.origin), s.direction);
    out->center = advance(s.origin, s.direction, t), out->axis = s.direction;
    out->radius =
        maxf(cone->radius + cone->growth * (t - range.low), leaf_of(map, photon)->min_radius);
    push_ray_toward(&wavefront->probes, slot, out->center, position, BEAM_TEST_RAY_FRACTION);
}

/* For the camera rays that were just cast. */
STAGE void estimate_beams(Wavefront *wavefront) {
    const Scene *scene = wavefront->job->scene;
    BeamEstimates estimates;
    wavefront->probes.count = 0;
    for (int32_t i = 0; i < wavefront->rays.count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        const Path *path = &wavefront->paths[slot];
        if (!scatters(medium_of(scene, path->medium)))
            continue;
        MediumSegment s = medium_segment_of(wavefront, i);
        Spectrum weight = product(path->throughput, s.scattering);
        DistancePdf range = exponential_pdf(s, min_extinction(s, weight));
        if (!(range.high > 0))
            continue;
        uint32_t rng = random_bits(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
        if (path->camera.has_gathered) {
            float probability = beam_survival_probability(scene, path);
            if (next_random(&rng) >= probability)
                continue;
            float strata = path->medium == VACUUM ? 1 : LATER_BEAM_STRATA;
            float stratum = floorf(next_random(&rng) * strata);
            float low = exponential_quantile(range, stratum / strata);
            if (stratum != strata - 1)
                range.high = exponential_quantile(range, (stratum + 1) / strata);
            range.low = low;
            weight = times(weight, strata / probability);
        }
        lookup_along_segment(wavefront, slot, s, range, weight, rng, &estimates.at[slot]);
    }
    keep_unoccluded_owners(wavefront);
    add_beam_estimates(wavefront, &estimates);
}

/* An importon's radius is taken no nearer than this quantile of its segment's transmittance, or
 * than the ray passes the sources. Near the camera, the photons' spacing sets the blur instead. */
#define IMPORTON_RADIUS_QUANTILE 0.4f

/* An importon counts as the first of its path only above this proximity to the sources, which is
 * within three times the distance at which the ray passes them. */
#define MIN_IMPORTON_PROXIMITY 0.01f

/* For the pilot pass: records a point on each ray that would make its path's first merge. Under
 * water, photons are everywhere. Elsewhere they stay near the lights and the glass, however far one
 * can see, so the points are sampled and weighted toward those sources. */
STAGE void record_volume_importons(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    Bounds sources = job->scene->source_bounds;
    PilotRecord *pilot = wavefront->pilot;
    for (int32_t i = 0; i < wavefront->rays.count && pilot->importon_count < pilot->capacity; i++) {
        int32_t slot = wavefront->rays.owner[i];
        const Path *path = &wavefront->paths[slot];
        if (!scatters(medium_of(job->scene, path->medium)) || path->camera.has_gathered)
            continue;
        MediumSegment s = medium_segment_of(wavefront, i);
        DistancePdf pdf = exponential_pdf(s, min_extinction(s, path->throughput));
        if (!(pdf.high > 0))
            continue;
        if (!is_in_water(wavefront, slot) && sources.low.x <= sources.high.x)
            pdf = with_equiangular(pdf, s, bounds_center(sources),
                                   0.5f * length(bounds_size(sources)));
        float u = sample_1d(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
        PdfDistanceSample at = sample_distance_pdf(pdf, u);
        Spectrum throughput =
            product(product(path->throughput, s.scattering), transmittance(s.extinction, at.t));
        float d = pdf.passing_distance;
        float proximity = d > 0 ? square(1 / (1 + square((at.t - pdf.closest) / d))) : 1;
        float min_t = d > 0 ? d : exponential_quantile(pdf, IMPORTON_RADIUS_QUANTILE);
        float distance = path->travelled + s.start + maxf(at.t, min_t);
        pilot->importons[pilot->importon_count++] = MAKE(
            Importon, advance(s.origin, s.direction, at.t),
            radius_after(&job->pass, &path->camera, distance),
            proximity * mean(throughput) / maxf(at.pdf, TINY), proximity > MIN_IMPORTON_PROXIMITY);
    }
}
