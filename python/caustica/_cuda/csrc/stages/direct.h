/* Light that reaches camera paths straight from its source: sampled at rough vertices, or met by
 * the path itself. kernel/photon.h describes the weights. */
#pragma once

#include "stages/light_samples.h"
#include "stages/shade.h"

/* The score of the photon that would run back along `s` from `from`, where the camera path turned
 * with density `pdf`. */
KERNEL float photon_score(const Job *job, const ViewState *view, int32_t light, Vec3 from,
                          LightSample s, float pdf) {
    if (job->pass.photons == 0)
        return 0;
    Aimed a = sample_as_photon(&job->scene->lights[light], job->guide.aims[light], from, s);
    float density = (float)job->pass.photons * guide_density(&job->guide, light, a.square);
    return density * (view->catchment / maxf(a.spread, TINY)) * pdf;
}

KERNEL void add_light(const Wave *wave, Path *path, int32_t segments, bool is_caustic,
                      const Light *source, Spectrum light) {
    if (is_caustic && is_left_to_photons(wave->job, source))
        return;
    Spectrum *sum = &path->view.light->radiance[layer_of(segments, is_caustic)];
    *sum = plus(*sum, light);
    add_to_channels(wave, WAVE > 1 ? (int32_t)(path - &wave->paths[0]) : 0, path->bin, light);
}

KERNEL void meet_light(const Wave *wave, Path *path, int32_t index, LightSample s) {
    const Job *job = wave->job;
    ViewState *view = &path->view;
    if (job->camera.wants_echoes && !view->has_gathered)
        return;
    bool is_past = is_past_routes(job->scene, path);
    bool is_caustic = view->is_caustic || (is_past && view->has_gathered);
    float sampled = view->turned_smoothly || is_past ? 0 : light_chance(job, index) * s.pdf;
    float photon = is_caustic ? photon_score(job, view, index, path->from, s, view->pdf) : 0;
    Spectrum light = light_spectrum(job->scene, &job->scene->lights[index], s.uv, path->bin);
    add_light(
        wave, path, wave->depth, is_caustic, &job->scene->lights[index],
        product(path->throughput, times(light, s.falloff * weigh(view->pdf, sampled, photon))));
}

KERNEL void meet_emitter(const Wave *wave, Path *path) {
    const Scene *scene = wave->job->scene;
    int32_t index = scene->objects[path->object].light;
    if (index == NONE || !path->entering)
        return;
    LightSample s =
        emitter_as_sample(scene, &scene->lights[index], path->from, path->part, path->surface);
    s.falloff = 1; /* it hit the front, however close it started */
    meet_light(wave, path, index, s);
}

KERNEL void sky_lane(const Light *light, LightLanes *l, int32_t i) {
    Vec2 uv = environment_uv(light, get3(&l->direction, i));
    l->u[i] = uv.x;
    l->v[i] = uv.y;
}

/* For the `count` paths that have left the scene. */
STAGE void meet_sky(Wave *wave, const int32_t *slots, int32_t count) {
    const Scene *scene = wave->job->scene;
    LightLanes *l = &wave->lights;
    for (int32_t index = scene->first_distant; index < scene->count.lights; index++) {
        Light light = scene->lights[index];
        if (light.color.texture != NONE) {
            for (int32_t i = 0; i < count; i++)
                set3(&l->direction, i, wave->paths[slots[i]].direction);
            EACH_LANE (i, 0, count)
                sky_lane(&light, l, i);
            for (int32_t i = 0; i < count; i++)
                prefetch_sky(scene, &light, vec2(l->u[i], l->v[i]));
        }
        for (int32_t i = 0; i < count; i++) {
            Path *path = &wave->paths[slots[i]];
            LightSample s =
                escape_as_sample(scene, &light, path->direction, vec2(l->u[i], l->v[i]));
            if (s.falloff > 0)
                meet_light(wave, path, index, s);
        }
    }
}

KERNEL void respond_lane(LobeKind kind, const float *losses, int32_t depth, const Queue *queue,
                         LightLanes *l, int32_t i) {
    float u = unit_float(draw_bits(lane_sampler(queue, i), dimension(depth, FOR_LIGHT_FOLD)));
    Response r = respond(lane_lobe(kind, losses, queue, i), lane_incidence(queue, i),
                         get3(&l->direction, i), u);
    l->value[i] = r.lobe.value * r.cosine * l->falloff[i] / maxf(l->pdf[i] * l->chance[i], TINY);
    l->lobe_pdf[i] = r.lobe.pdf * r.cosine;
    l->cosine[i] = r.lobe.cosine;
    l->multiple[i] = r.lobe.multiple;
}

KERNEL void note_light(LightNotes *notes, float contribution, float chance) {
    notes->moment += (double)contribution * contribution * chance;
    notes->seen++;
}

/* The weight of the light sample in lane i. `leap` takes its vertex to where the light is. */
KERNEL float sample_weight(const Wave *wave, LobeKind kind, const Path *path, const Leap *leap,
                           int32_t i) {
    const Job *job = wave->job;
    const LightLanes *l = &wave->lights;
    const Light *light = &job->scene->lights[l->light[i]];
    float zoom = leap ? leap->zoom : 1, photon = 0;
    if (!is_diffuse(kind) && path->view.has_gathered) {
        LightSample s = lane_sample(l, i);
        Vec3 from = path->surface.position;
        if (leap)
            from = leap_point(leap, from), s.direction = combine(leap->turn, s.direction);
        photon = zoom * zoom * photon_score(job, &path->view, l->light[i], from, s, l->lobe_pdf[i]);
    } else if (light->width > 0 && job->pass.photons > 0) {
        float radius = kind == LOBE_MEDIUM ? wave->gathers[i].radius : gather_radius(path);
        return weigh(spot_score(light, l->distance[i]), spot_catchment(radius * zoom), 0);
    }
    return weigh(light_chance(job, l->light[i]) * l->pdf[i], has_extent(light) ? l->lobe_pdf[i] : 0,
                 photon);
}

KERNEL void receive(LobeKind kind, Wave *wave, const Queue *queue, bool has_routes) {
    if (is_smooth(kind))
        return;
    const Scene *scene = wave->job->scene;
    const float *losses = all_losses(scene);
    LightLanes *l = &wave->lights;
    int32_t depth = wave->depth, count = queue->count;
    EACH_LANE (i, 0, count)
        respond_lane(kind, losses, depth, queue, l, i);
    find_shade(wave, kind, queue, has_routes);
    for (int32_t i = 0; i < count; i++) {
        if (wave->survey)
            wave->survey->lights[l->light[i]].tried += l->value[i] > 0;
        if (peak(wave->shade[i]) == 0)
            continue;
        Path *path = &wave->paths[queue->path[i]];
        const Light *light = &scene->lights[l->light[i]];
        float weight = sample_weight(wave, kind, path,
                                     has_routes ? &scene->routes[l->route[i]].leap : NULL, i);
        Spectrum arriving = product(light_spectrum(scene, light, vec2(l->u[i], l->v[i]), path->bin),
                                    wave->shade[i]);
        Spectrum color = tint(scene, &path->paint, kind, path->bin, l->cosine[i], l->multiple[i]);
        Spectrum total =
            product(product(path->throughput, color), times(arriving, l->value[i] * weight));
        add_light(wave, path, depth + 1, !is_diffuse(kind) && path->view.has_gathered, light,
                  total);
        if (wave->survey)
            note_light(&wave->survey->lights[l->light[i]], mean(total), l->chance[i]);
    }
}

/* Next-event estimation for a queue of `kind`, which is not smooth, with its lights sampled. */
STAGE void receive_light(Wave *wave, LobeKind kind, const Queue *queue, bool has_routes) {
    FOR_LOBE(kind, receive, wave, queue, has_routes);
}

STAGE void light_vertices(Wave *wave, LobeKind kind) {
    sample_lights(wave, &wave->queues[kind]);
    receive_light(wave, kind, &wave->queues[kind], false);
}
