/* Light that a medium scatters straight from its source into a camera path. The point is drawn to
 * suit the light, so a laser shows even in a fog too thin to turn any path. */
#pragma once

#include "integrators/portal_next_event.h"

/* Where on a stretch a light can reach. */
KERNEL DistancePdf light_distance_pdf(const Scene *scene, const Light *light, MediumSegment s,
                                      float rate) {
    DistancePdf w = exponential_pdf(s, rate);
    switch (emission_of(light->kind)) {
    case EMISSION_POINT: {
        w = with_equiangular(w, s, light->position, 0);
        float cosine = 1 - light->one_minus_cos;
        float slope = safe_sqrt(light->one_minus_cos * (1 + cosine)) / cosine;
        return cosine > 0.01f
                   ? clipped_to_cone(w, s, light->position, light->direction, 0, 1.001f * slope)
                   : w;
    }
    case EMISSION_BEAM:
        return clipped_to_cone(w, s, light->position, light->direction, 1.001f * light->radius, 0);
    case EMISSION_AREA: {
        Bounds b = scene->objects[light->object].bounds;
        return with_equiangular(w, s, bounds_center(b), 0.25f * length(bounds_size(b)));
    }
    case EMISSION_DISTANT:
        break;
    }
    return w;
}

/* Roughly, the integral of its irradiance over that window. */
KERNEL float estimate_in_scattering(DistancePdf w, float irradiance_scale) {
    if (!(w.high > w.low))
        return 0;
    float span = w.passing_distance > 0 ? subtended_angle(w) / w.passing_distance
                                        : minf(w.high - w.low, 1 / w.rate);
    return minf(irradiance_scale * span * exp_neg(w.rate * w.low), 1e35f);
}

KERNEL DiscreteSample select_light_for_segment(const Job *job, MediumSegment s, float rate,
                                               float u) {
    const LightSelection *lights = &job->lights;
    if (lights->sampled == 1)
        return sample_discrete(lights->cdf, lights->count, 0.5f);
    int32_t first = select_group(lights, u);
    float near[LIGHT_GROUP_SIZE];
    for (int32_t k = 0; k < mini(LIGHT_GROUP_SIZE, lights->count - first); k++)
        near[k] = estimate_in_scattering(
            light_distance_pdf(job->scene, &job->scene->lights[first + k], s, rate),
            lights->groups[first / LIGHT_GROUP_SIZE].irradiance_scale[k]);
    return select_in_group(lights, first, near, u);
}

/* The same stretch, as it is seen from the far end of a route. */
KERNEL MediumSegment map_segment(const Similarity *mapping, MediumSegment s) {
    s.origin = map_point(mapping, s.origin),
    s.direction = transform(mapping->rotation, s.direction);
    s.length = scale_distance(s.length, mapping->scale_factor);
    return s;
}

/* Queues a point of ray i to be lit along `route`, or straight if that is NONE. */
KERNEL void sample_single_scattering(Wavefront *wavefront, int32_t i, int32_t route,
                                     float route_chance) {
    const Scene *scene = wavefront->job->scene;
    int32_t slot = wavefront->rays.owner[i];
    Path *path = &wavefront->paths[slot];
    MediumSegment s = medium_segment_of(wavefront, i), seen = s;
    float scale_factor = 1;
    if (route != NONE)
        seen = map_segment(&scene->routes[route].mapping, s),
        scale_factor = scene->routes[route].mapping.scale_factor;
    float rate = min_extinction(s, product(path->throughput, s.scattering)) / scale_factor;
    Vec2 u = sample_2d(path->sampler, dimension(wavefront->depth, DIM_SEGMENT));
    DiscreteSample choice = select_light_for_segment(wavefront->job, seen, rate, u.y);
    DistancePdf w = light_distance_pdf(scene, &scene->lights[choice.index], seen, rate);
    if (!(w.high > w.low))
        return;
    PdfDistanceSample at = sample_distance_pdf(w, u.x);
    at.t /= scale_factor, at.pdf *= scale_factor;
    path->lobe.color =
        times(product(s.scattering, transmittance(s.extinction, at.t)), 1 / maxf(at.pdf, TINY));
    Vec3 back = negate(s.direction);
    SurfacePoint point = {advance(s.origin, s.direction, at.t), back, back, vec2(0, 0), 0};
    Bsdf bsdf = medium_bsdf(medium_of(scene, path->medium));
    int32_t lane = push_vertex(wavefront, slot, bsdf, &point);
    wavefront->kernels[lane].radius =
        radius_after(&wavefront->job->pass, &path->camera, path->travelled + s.start + at.t);
    wavefront->lights.light[lane] = choice.index, wavefront->lights.route[lane] = route;
    wavefront->lights.probability[lane] = choice.probability * route_chance;
}

STAGE void estimate_single_scattering(Wavefront *wavefront) {
    const Scene *scene = wavefront->job->scene;
    Queue *queue = &wavefront->queues[PHASE_FUNCTION];
    for (int32_t i = 0; i < wavefront->rays.count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        bool is_hidden =
            scene->first_distant == 0 && is_in_water(wavefront, slot) &&
            !may_cross_null_surface(scene, &wavefront->stacks[slot]); /* by the surface */
        if (scatters(medium_of(scene, wavefront->paths[slot].medium)) && !is_hidden)
            sample_single_scattering(wavefront, i, NONE, 1);
    }
    if (queue->count > 0)
        estimate_next_event(wavefront, PHASE_FUNCTION);
    queue->count = 0;
    for (int32_t route = 0; route < scene->count.routes; route++) {
        float probability = minf(CERTAIN_ROUTES / (float)(route + 1), 1);
        for (int32_t i = 0; i < wavefront->rays.count; i++) {
            const Path *path = &wavefront->paths[wavefront->rays.owner[i]];
            if (scatters(medium_of(scene, path->medium)) &&
                takes_route(wavefront, path->sampler, route, probability))
                sample_single_scattering(wavefront, i, route, probability);
        }
        light_along_routes(wavefront, PHASE_FUNCTION, queue);
    }
}
