/* Photons on their way to a sensor, through every kind of bounce. One counts when it crosses the
 * sensor. From a rough surface or a medium it is also sent to a point drawn on the sensor, which is
 * how a small one gets its share; the power heuristic weighs the two. */
#pragma once

#include "integrators/light_paths.h"

KERNEL bool has_narrow_source(const Scene *scene, const Path *path) {
    return is_narrow(&scene->lights[path->photon.light]);
}

KERNEL void store_on_sensor(Wavefront *wavefront, int32_t slot, Spectrum power, Vec3 point,
                            float rough_distance) {
    Photon *photon = store_photon(wavefront, wavefront->list, slot, power, point);
    if (photon)
        photon->rough_distance = rough_distance;
}

/* The pilot pass also keeps the near misses, which lead the guide to the sensor. */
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
        const SensorPathState *state = &path->photon.sensor;
        bool is_echo = state->was_in_medium || (state->has_rough_vertex && state->last_pdf == 0);
        if (is_echo && !has_narrow_source(job->scene, path))
            continue;
        Spectrum power =
            attenuate(job->scene, path->medium, path->bin, origin, direction, t, path->throughput);
        if (state->last_pdf > 0 && path->portals == 0)
            power = times(power,
                          power_heuristic(state->last_pdf,
                                          sensor_pdf(sensor, direction, path->travelled + t), 0));
        store_on_sensor(wavefront, rays->owner[i], power, point,
                        state->has_rough_vertex ? state->rough_distance + path->travelled + t : 0);
    }
}

/* The lobe is asked as a camera at the sensor would ask it. */
KERNEL void sensor_lane(ScatterKind kind, const float *energy_tables, const Sensor *sensor,
                        int32_t depth, const Queue *queue, LightLanes *l, int32_t i) {
    Vec3 offset = sub(sensor_point(sensor, lane_random(l, i)), lane_origin(queue, i));
    Vec3 direction = normalize(offset);
    Interaction in = lane_interaction(queue, i);
    Bsdf bsdf = lane_bsdf(kind, energy_tables, queue, i);
    float leaving = dot(direction, in.normal), side = sign(leaving), distance = length(offset);
    bsdf.eta = selectf(side < 0, 1 / bsdf.eta, bsdf.eta);
    Interaction out = {scale(in.normal, side), scale(in.shading, side), direction};
    ScatteringEval r = eval_scattering(
        bsdf, out, in.wo,
        unit_float(random_bits(lane_sampler(queue, i), dimension(depth, DIM_LIGHT_UNFOLD))));
    float slant = is_in_medium(kind) ? 1 : fabsf(leaving) / maxf(dot(in.wo, in.normal), 1e-6f);
    float pdf = sensor_pdf(sensor, direction, distance);
    bool seen = (dot(direction, sensor->axes.z) < 0) &
                ((side > 0) | is_transmissive(kind) | (is_in_medium(kind)));
    set3(&l->direction, i, direction);
    l->distance[i] = distance;
    l->shadow_length[i] =
        shadow_ray_length(distance, 2 * queue->offset_epsilon[i], -dot(direction, sensor->axes.z));
    l->value[i] = selectf(
        seen,
        r.bsdf.value * r.cosine * slant / maxf(pdf, TINY) * power_heuristic(pdf, r.bsdf.pdf, 0), 0);
    l->cos_theta_h[i] = r.bsdf.cos_theta_h;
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
    for (int32_t i = 0; is_in_medium(kind) && i < count; i++)
        l->value[i] = has_narrow_source(scene, &wavefront->paths[queue->path[i]]) ? l->value[i] : 0;
    trace_shadow_rays(wavefront, kind, queue, false);
    for (int32_t i = 0; i < count; i++) {
        if (max_value(wavefront->transmittances[i]) == 0)
            continue;
        Path *path = &wavefront->paths[queue->path[i]];
        Spectrum color =
            lobe_color(scene, &path->lobe, kind, path->bin, l->cos_theta_h[i], l->multiple[i]);
        store_on_sensor(wavefront, queue->path[i],
                        product(product(path->throughput, color),
                                times(wavefront->transmittances[i], l->value[i])),
                        sensor_point(&sensor, lane_random(l, i)), 0);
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
        SensorPathState *state = &path->photon.sensor;
        state->last_pdf = is_specular(kind) ? 0 : wavefront->scattered.projected_pdf[i];
        state->rough_distance = is_specular(kind) ? state->rough_distance + path->travelled : 0;
        state->has_rough_vertex |= !is_specular(kind);
        state->was_in_medium = is_in_medium(kind);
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
    EACH_SEGMENT (wavefront, false, MEDIUM_SCATTERS)
        cross_sensor(wavefront);
    for (int32_t i = 0; i < wavefront->arrived_count; i++) {
        const Path *path = &wavefront->paths[wavefront->arrived[i]];
        if (path->object != NONE && !reflects_nothing(material_at(wavefront->job->scene, path)))
            enqueue(wavefront, wavefront->arrived[i], material_at(wavefront->job->scene, path));
    }
    EACH_QUEUE(shade_for_sensor, wavefront);
}
