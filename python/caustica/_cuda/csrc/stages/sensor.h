/* Photons on their way to a sensor, through every kind of bounce. One counts when it crosses the
 * sensor. From a rough surface or a medium it is also sent to a point drawn on the sensor, which is
 * how a small one gets its share; the power heuristic weighs the two. */
#pragma once

#include "stages/photons.h"

KERNEL bool is_narrow(const Scene *scene, const Path *path) {
    return scene->lights[path->photon.light].width > 0;
}

/* The survey also keeps the near misses, which lead the guide to the sensor. In place of its
 * rivals, a photon tells it how far it has come since a rough turn. */
STAGE void cross_sensor(Wave *wave) {
    const Job *job = wave->job;
    const Sensor *sensor = &job->sensor;
    const Rays *rays = &wave->rays;
    for (int32_t i = 0; i < rays->count; i++) {
        Vec3 origin = get3(&rays->origin, i), direction = get3(&rays->direction, i);
        float t = sensor_distance(sensor, origin, direction);
        if (!(t < FAR) || (rays->object[i] != NONE &&
                           sensor_height(sensor, get3(&rays->surfaces.position, i)) > 0))
            continue; /* judged by where it ends, which is far more exact than how far it goes */
        Vec3 point = advance(origin, direction, t);
        Vec2 place = sensor_place(sensor, point);
        if (!(fabsf(place.x) < 1 && fabsf(place.y) < 1) && !wave->survey)
            continue;
        Path *path = &wave->paths[rays->owner[i]];
        bool is_echo =
            path->photon.has_scattered || (path->photon.strayed > 0 && path->photon.turn_pdf == 0);
        if (is_echo && !is_narrow(job->scene, path))
            continue;
        path->photon.rivals =
            path->photon.strayed > 0 ? path->photon.strayed + path->travelled + t : 0;
        Spectrum power =
            attenuate(job->scene, path->medium, path->bin, origin, direction, t, path->throughput);
        if (path->photon.turn_pdf > 0 && path->portals == 0)
            power = times(power, weigh(path->photon.turn_pdf,
                                       sensor_pdf(sensor, direction, path->travelled + t), 0));
        store_photon(wave, wave->list, rays->owner[i], power, point);
    }
}

/* The lobe is asked as a camera at the sensor would ask it. */
KERNEL void sensor_lane(LobeKind kind, const float *losses, const Sensor *sensor, int32_t depth,
                        const Queue *queue, LightLanes *l, int32_t i) {
    Vec3 offset =
        sub(sensor_point(sensor, vec2(l->draw_x[i], l->draw_y[i])), lane_origin(queue, i));
    Vec3 direction = normalize(offset);
    Incidence in = lane_incidence(queue, i);
    Lobe lobe = lane_lobe(kind, losses, queue, i);
    float leaving = dot(direction, in.normal), side = sign(leaving), distance = length(offset);
    lobe.eta = pick(side < 0, 1 / lobe.eta, lobe.eta);
    Incidence out = {scale(in.normal, side), scale(in.shading, side), direction};
    Response r =
        respond(lobe, out, in.toward,
                unit_float(draw_bits(lane_sampler(queue, i), dimension(depth, FOR_LIGHT_FOLD))));
    float slant = kind == LOBE_MEDIUM ? 1 : fabsf(leaving) / maxf(dot(in.toward, in.normal), 1e-6f);
    float pdf = sensor_pdf(sensor, direction, distance);
    bool seen = (dot(direction, sensor->axes.z) < 0) &
                ((side > 0) | refracts(kind) | (kind == LOBE_MEDIUM));
    set3(&l->direction, i, direction);
    l->distance[i] = distance;
    l->clear[i] = stop_short(distance, 2 * queue->margin[i], -dot(direction, sensor->axes.z));
    l->value[i] = pick(
        seen, r.lobe.value * r.cosine * slant / maxf(pdf, TINY) * weigh(pdf, r.lobe.pdf, 0), 0);
    l->cosine[i] = r.lobe.cosine;
    l->multiple[i] = r.lobe.multiple;
}

KERNEL void send_to_sensor(Wave *wave, LobeKind kind) {
    const Scene *scene = wave->job->scene;
    const Queue *queue = &wave->queues[kind];
    const float *losses = all_losses(scene);
    Sensor sensor = wave->job->sensor;
    LightLanes *l = &wave->lights;
    int32_t depth = wave->depth, count = queue->count;
    draw_lanes(wave, queue, FOR_POSITION);
    EACH_LANE (i, 0, count)
        sensor_lane(kind, losses, &sensor, depth, queue, l, i);
    for (int32_t i = 0; kind == LOBE_MEDIUM && i < count; i++)
        l->value[i] = is_narrow(scene, &wave->paths[queue->path[i]]) ? l->value[i] : 0;
    find_shade(wave, kind, queue, false);
    for (int32_t i = 0; i < count; i++) {
        if (peak(wave->shade[i]) == 0)
            continue;
        Path *path = &wave->paths[queue->path[i]];
        path->photon.rivals = 0;
        Spectrum color = tint(scene, &path->paint, kind, path->bin, l->cosine[i], l->multiple[i]);
        store_photon(wave, wave->list, queue->path[i],
                     product(product(path->throughput, color), times(wave->shade[i], l->value[i])),
                     sensor_point(&sensor, vec2(l->draw_x[i], l->draw_y[i])));
    }
}

KERNEL void shade_for_sensor(Wave *wave, LobeKind kind) {
    Queue *queue = &wave->queues[kind];
    if (queue->count == 0)
        return;
    if (!is_smooth(kind))
        send_to_sensor(wave, kind);
    draw_photon_bounces(wave, kind);
    for (int32_t i = 0; i < queue->count; i++) {
        Path *path = &wave->paths[queue->path[i]];
        PhotonState *photon = &path->photon;
        photon->turn_pdf = is_smooth(kind) ? 0 : wave->bounces.projected_pdf[i];
        photon->strayed = !is_smooth(kind)      ? TINY
                          : photon->strayed > 0 ? photon->strayed + path->travelled
                                                : 0;
        photon->has_scattered = kind == LOBE_MEDIUM;
        take_bounce(wave, kind, true, i);
    }
    queue->count = 0;
}

KERNEL bool reflects_nothing(const Material *m) {
    return m->kind == MATERIAL_EMITTER ||
           (m->kind == MATERIAL_DIFFUSE && largest(m->color.rgb) <= 0);
}

/* Takes the photons one segment on. What reaches the sensor goes to wave->list. */
STAGE void advance_to_sensor(Wave *wave) {
    EACH_LEG (wave, false, SCATTERING)
        cross_sensor(wave);
    for (int32_t i = 0; i < wave->arrived_count; i++) {
        const Path *path = &wave->paths[wave->arrived[i]];
        if (path->object != NONE && !reflects_nothing(material_at(wave->job->scene, path)))
            enqueue(wave, wave->arrived[i], material_at(wave->job->scene, path));
    }
    EACH_QUEUE(shade_for_sensor, wave);
}
