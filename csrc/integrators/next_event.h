/* Light that reaches camera paths straight from its source: sampled at rough vertices, or met by
 * the path itself. photon_map/photon.h describes the weights. */
#pragma once

#include "wavefront/light_samples.h"
#include "wavefront/shadow_rays.h"

/* The score of the photon that would run back along `s` from `from`, where the camera path turned
 * with density `pdf`. */
KERNEL float merge_pdf(const Job *job, const CameraPathState *view, int32_t light, Vec3 from,
                       LightSample s, float pdf) {
    if (job->pass.photons == 0)
        return 0;
    PrimarySample a =
        primary_sample_of_direct(&job->scene->lights[light], job->guide.targets[light], from, s);
    float density = (float)job->pass.photons * guide_density(&job->guide, light, a.primary);
    return density * (view->merge_eta / maxf(a.jacobian, TINY)) * pdf;
}

KERNEL void add_light(const Wavefront *wavefront, Path *path, int32_t segments, bool is_caustic,
                      const Light *source, Spectrum light) {
    if (is_caustic && is_photons_only(wavefront->job, source))
        return;
    Spectrum *sum = &path->camera.radiance->traced[layer_of(segments, is_caustic)];
    *sum = plus(*sum, light);
    add_to_channels(wavefront, WAVEFRONT_SIZE > 1 ? (int32_t)(path - &wavefront->paths[0]) : 0,
                    path->bin, light);
}

KERNEL void add_hit_light(const Wavefront *wavefront, Path *path, int32_t index, LightSample s) {
    const Job *job = wavefront->job;
    CameraPathState *view = &path->camera;
    if (job->camera.only_specular_indirect && !view->has_gathered)
        return;
    bool is_past = is_beyond_routes(job->scene, path);
    bool is_caustic = view->is_caustic || (is_past && view->has_gathered);
    float sampled =
        view->was_specular || is_past ? 0 : light_probability(&job->lights, index) * s.pdf;
    float photon = is_caustic ? merge_pdf(job, view, index, path->from, s, view->pdf) : 0;
    Spectrum light = emitted_spectrum(job->scene, &job->scene->lights[index], s.uv, path->bin);
    add_light(wavefront, path, wavefront->depth, is_caustic, &job->scene->lights[index],
              product(path->throughput,
                      times(light, s.falloff * power_heuristic(view->pdf, sampled, photon))));
}

KERNEL void add_emitter_hit(const Wavefront *wavefront, Path *path) {
    const Scene *scene = wavefront->job->scene;
    int32_t index = scene->objects[path->object].light;
    if (index == NONE || !path->entering)
        return;
    LightSample s =
        eval_emitter_hit(scene, &scene->lights[index], path->from, path->part, path->surface);
    s.falloff = 1; /* it hit the front, however close it started */
    add_hit_light(wavefront, path, index, s);
}

KERNEL void sky_lane(const Light *light, LightLanes *l, int32_t i) {
    Vec2 uv = environment_uv(light, get3(&l->direction, i));
    l->u[i] = uv.x;
    l->v[i] = uv.y;
}

/* For the `count` paths that have left the scene. */
STAGE void add_escaped_light(Wavefront *wavefront, const int32_t *slots, int32_t count) {
    const Scene *scene = wavefront->job->scene;
    LightLanes *l = &wavefront->lights;
    for (int32_t index = scene->first_distant; index < scene->count.lights; index++) {
        Light light = scene->lights[index];
        if (light.color.texture != NONE) {
            for (int32_t i = 0; i < count; i++)
                set3(&l->direction, i, wavefront->paths[slots[i]].direction);
            EACH_LANE (i, 0, count)
                sky_lane(&light, l, i);
            for (int32_t i = 0; i < count; i++)
                prefetch_environment(scene, &light, vec2(l->u[i], l->v[i]));
        }
        for (int32_t i = 0; i < count; i++) {
            Path *path = &wavefront->paths[slots[i]];
            LightSample s =
                eval_escaped_ray(scene, &light, path->direction, vec2(l->u[i], l->v[i]));
            if (s.falloff > 0)
                add_hit_light(wavefront, path, index, s);
        }
    }
}

KERNEL void eval_lane(ScatterKind kind, const float *energy_tables, int32_t depth,
                      const Queue *queue, LightLanes *l, int32_t i) {
    float u = unit_float(random_bits(lane_sampler(queue, i), dimension(depth, DIM_LIGHT_UNFOLD)));
    ScatteringEval r = eval_scattering(lane_bsdf(kind, energy_tables, queue, i),
                                       lane_interaction(queue, i), get3(&l->direction, i), u);
    l->value[i] =
        r.bsdf.value * r.cosine * l->falloff[i] / maxf(l->pdf[i] * l->probability[i], TINY);
    l->bsdf_pdf[i] = r.bsdf.pdf * r.cosine;
    l->cos_theta_h[i] = r.bsdf.cos_theta_h;
    l->multiple[i] = r.bsdf.multiple;
}

KERNEL void note_light(LightStatistics *notes, float contribution, float probability) {
    notes->moment += (double)contribution * contribution * probability;
    notes->unoccluded++;
}

/* The weight of the light sample in lane i. `leap` takes its vertex to where the light is. */
KERNEL float next_event_weight(const Wavefront *wavefront, ScatterKind kind, const Path *path,
                               const Similarity *mapping, int32_t i) {
    const Job *job = wavefront->job;
    const LightLanes *l = &wavefront->lights;
    const Light *light = &job->scene->lights[l->light[i]];
    float scale_factor = mapping ? mapping->scale_factor : 1, photon = 0;
    if (!is_diffuse(kind) && path->camera.has_gathered) {
        LightSample s = lane_sample(l, i);
        Vec3 from = path->surface.position;
        if (mapping)
            from = map_point(mapping, from),
            s.direction = transform(mapping->rotation, s.direction);
        photon = scale_factor * scale_factor *
                 merge_pdf(job, &path->camera, l->light[i], from, s, l->bsdf_pdf[i]);
    } else if (is_narrow(light) && job->pass.photons > 0) {
        float radius = is_in_medium(kind) ? wavefront->kernels[i].radius : gather_radius(path);
        return power_heuristic(narrow_light_pdf(light, l->distance[i]),
                               direct_merge_eta(radius * scale_factor), 0);
    }
    return power_heuristic(light_probability(&job->lights, l->light[i]) * l->pdf[i],
                           !light->is_delta ? l->bsdf_pdf[i] : 0, photon);
}

KERNEL void add_light_samples(ScatterKind kind, Wavefront *wavefront, const Queue *queue,
                              bool has_routes) {
    if (is_specular(kind))
        return;
    const Scene *scene = wavefront->job->scene;
    const float *energy_tables = all_energy_tables(scene);
    LightLanes *l = &wavefront->lights;
    int32_t depth = wavefront->depth, count = queue->count;
    EACH_LANE (i, 0, count)
        eval_lane(kind, energy_tables, depth, queue, l, i);
    trace_shadow_rays(wavefront, kind, queue, has_routes);
    for (int32_t i = 0; i < count; i++) {
        if (wavefront->pilot)
            wavefront->pilot->lights[l->light[i]].tried += l->value[i] > 0;
        if (max_value(wavefront->transmittances[i]) == 0)
            continue;
        Path *path = &wavefront->paths[queue->path[i]];
        const Light *light = &scene->lights[l->light[i]];
        float weight = next_event_weight(
            wavefront, kind, path, has_routes ? &scene->routes[l->route[i]].mapping : NULL, i);
        Spectrum arriving =
            product(emitted_spectrum(scene, light, vec2(l->u[i], l->v[i]), path->bin),
                    wavefront->transmittances[i]);
        Spectrum color =
            lobe_color(scene, &path->lobe, kind, path->bin, l->cos_theta_h[i], l->multiple[i]);
        Spectrum total =
            product(product(path->throughput, color), times(arriving, l->value[i] * weight));
        add_light(wavefront, path, depth + 1, !is_diffuse(kind) && path->camera.has_gathered, light,
                  total);
        if (wavefront->pilot)
            note_light(&wavefront->pilot->lights[l->light[i]], mean(total), l->probability[i]);
    }
}

/* Next-event estimation for a queue of `kind`, which is not smooth, with its lights sampled. */
STAGE void add_queue_light(Wavefront *wavefront, ScatterKind kind, const Queue *queue,
                           bool has_routes) {
    FOR_SCATTER_KIND(kind, add_light_samples, wavefront, queue, has_routes);
}

STAGE void estimate_next_event(Wavefront *wavefront, ScatterKind kind) {
    sample_lights(wavefront, &wavefront->queues[kind]);
    add_queue_light(wavefront, kind, &wavefront->queues[kind], false);
}
