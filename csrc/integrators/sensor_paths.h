/* Photons on their way to a sensor, through every kind of bounce. One counts when it crosses the
 * sensor. From a rough surface or a medium it is also sent to a point drawn on the sensor, which is
 * how a small one gets its share; the power heuristic weighs the two. */
#pragma once

#include "integrators/light_paths.h"

KERNEL bool is_narrow(const Scene *scene, const Path *path) {
    return scene->lights[path->photon.light].width > 0;
}

/* The survey also keeps the near misses, which lead the guide to the sensor. In place of its
 * rivals, a photon tells it how far it has come since a rough turn. */
STAGE void cross_sensor(Wavefront *wavefront) {
    const Job *job = wavefront->job;
    const Sensor *sensor = &job->sensor;
    const RayBatch *rays = &wavefront->rays;
    for (int32_t i = 0; i < rays->count; i++) {
        Vec3 origin = get3(&rays->origin, i), direction = get3(&rays->direction, i);
        float t = sensor_distance(sensor, origin, direction);
        if (!(t < FAR) || (rays->object[i] != NONE &&
                           sensor_height(sensor, get3(&rays->surfaces.position, i)) > 0))
            continue; /* judged by where it ends, which is far more exact than how far it goes */
        Vec3 point = advance(origin, direction, t);
        Vec2 place = sensor_uv(sensor, point);
        if (!(fabsf(place.x) < 1 && fabsf(place.y) < 1) && !wavefront->pilot)
            continue;
        Path *path = &wavefront->paths[rays->owner[i]];
        bool is_echo =
            path->photon.has_scattered || (path->photon.strayed > 0 && path->photon.last_pdf == 0);
        if (is_echo && !is_narrow(job->scene, path))
            continue;
        path->photon.other_pdfs =
            path->photon.strayed > 0 ? path->photon.strayed + path->travelled + t : 0;
        Spectrum power =
            attenuate(job->scene, path->medium, path->bin, origin, direction, t, path->throughput);
        if (path->photon.last_pdf > 0 && path->portals == 0)
            power = times(power,
                          power_heuristic(path->photon.last_pdf,
                                          sensor_pdf(sensor, direction, path->travelled + t), 0));
        store_photon(wavefront, wavefront->list, rays->owner[i], power, point);
    }
}

/* The lobe is asked as a camera at the sensor would ask it. */
KERNEL void sensor_lane(ScatterKind kind, const float *energy_tables, const Sensor *sensor,
                        int32_t depth, const Queue *queue, LightLanes *l, int32_t i) {
    Vec3 offset =
        sub(sensor_point(sensor, vec2(l->random_x[i], l->random_y[i])), lane_origin(queue, i));
    Vec3 direction = normalize(offset);
    Interaction in = lane_interaction(queue, i);
    Bsdf bsdf = lane_bsdf(kind, energy_tables, queue, i);
    float leaving = dot(direction, in.normal), side = sign(leaving), distance = length(offset);
    bsdf.eta = selectf(side < 0, 1 / bsdf.eta, bsdf.eta);
    Interaction out = {scale(in.normal, side), scale(in.shading, side), direction};
    ScatteringEval r = eval_scattering(
        bsdf, out, in.wo,
        unit_float(random_bits(lane_sampler(queue, i), dimension(depth, DIM_LIGHT_UNFOLD))));
    float slant = kind == PHASE_FUNCTION ? 1 : fabsf(leaving) / maxf(dot(in.wo, in.normal), 1e-6f);
    float pdf = sensor_pdf(sensor, direction, distance);
    bool seen = (dot(direction, sensor->axes.z) < 0) &
                ((side > 0) | is_transmissive(kind) | (kind == PHASE_FUNCTION));
    set3(&l->direction, i, direction);
    l->distance[i] = distance;
    l->shadow_length[i] =
        shadow_ray_length(distance, 2 * queue->offset_epsilon[i], -dot(direction, sensor->axes.z));
    l->value[i] = selectf(
        seen,
        r.bsdf.value * r.cosine * slant / maxf(pdf, TINY) * power_heuristic(pdf, r.bsdf.pdf, 0), 0);
    l->cosine[i] = r.bsdf.cosine;
    l->multiple[i] = r.bsdf.multiple;
}

KERNEL void send_to_sensor(Wavefront *wavefront, ScatterKind kind) {
    const Scene *scene = wavefront->job->scene;
    const Queue *queue = &wavefront->queues[kind];
    const float *energy_tables = all_energy_tables(scene);
    Sensor sensor = wavefront->job->sensor;
    LightLanes *l = &wavefront->lights;
    int32_t depth = wavefront->depth, count = queue->count;
    sample_lanes(wavefront, queue, DIM_POSITION);
    EACH_LANE (i, 0, count)
        sensor_lane(kind, energy_tables, &sensor, depth, queue, l, i);
    for (int32_t i = 0; kind == PHASE_FUNCTION && i < count; i++)
        l->value[i] = is_narrow(scene, &wavefront->paths[queue->path[i]]) ? l->value[i] : 0;
    trace_shadow_rays(wavefront, kind, queue, false);
    for (int32_t i = 0; i < count; i++) {
        if (max_value(wavefront->transmittances[i]) == 0)
            continue;
        Path *path = &wavefront->paths[queue->path[i]];
        path->photon.other_pdfs = 0;
        Spectrum color =
            lobe_color(scene, &path->color, kind, path->bin, l->cosine[i], l->multiple[i]);
        store_photon(wavefront, wavefront->list, queue->path[i],
                     product(product(path->throughput, color),
                             times(wavefront->transmittances[i], l->value[i])),
                     sensor_point(&sensor, vec2(l->random_x[i], l->random_y[i])));
    }
}

KERNEL void shade_for_sensor(Wavefront *wavefront, ScatterKind kind) {
    Queue *queue = &wavefront->queues[kind];
    if (queue->count == 0)
        return;
    if (!is_specular(kind))
        send_to_sensor(wavefront, kind);
    sample_queue_adjoint(wavefront, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        Path *path = &wavefront->paths[queue->path[i]];
        LightPathState *photon = &path->photon;
        photon->last_pdf = is_specular(kind) ? 0 : wavefront->scattered.projected_pdf[i];
        photon->strayed = !is_specular(kind)    ? TINY
                          : photon->strayed > 0 ? photon->strayed + path->travelled
                                                : 0;
        photon->has_scattered = kind == PHASE_FUNCTION;
        continue_path(wavefront, kind, true, i);
    }
    queue->count = 0;
}

KERNEL bool reflects_nothing(const Material *m) {
    return m->kind == MATERIAL_EMITTER ||
           (m->kind == MATERIAL_DIFFUSE && max_component(m->color.rgb) <= 0);
}

/* Takes the photons one segment on. What reaches the sensor goes to wave->list. */
STAGE void advance_to_sensor(Wavefront *wavefront) {
    EACH_SEGMENT(wavefront, false, MEDIUM_SCATTERS)
    cross_sensor(wavefront);
    for (int32_t i = 0; i < wavefront->arrived_count; i++) {
        const Path *path = &wavefront->paths[wavefront->arrived[i]];
        if (path->object != NONE && !reflects_nothing(material_at(wavefront->job->scene, path)))
            enqueue(wavefront, wavefront->arrived[i], material_at(wavefront->job->scene, path));
    }
    EACH_QUEUE(shade_for_sensor, wavefront);
}
