/* Every stage. An entry file includes this once, under its own instruction set. */
#pragma once

#include "cpu/simd/fields.h"
#include "cpu/simd/haul.h"
#include "cpu/simd/lights.h"
#include "cpu/simd/surfaces.h"
#include "cpu/stages.h"
#include "stages/follow.h"
#include "stages/particles.h"
#include "stages/query.h"
#include "stages/sensor.h"
#include "stages/view.h"

KERNEL Photon *new_photon(Wave *wave, PhotonList *list) {
    if (list->count < list->capacity || photon_list_grow(list))
        return &list->photons[list->count++];
    team_fail(wave->team, STATUS_NO_MEMORY);
    return NULL;
}

KERNEL void regroup(void) {}

static void gather_photons(Wave *wave, LobeKind kind) {
    const Queue *queue = &wave->queues[kind];
    FOR_LOBE(kind, search_photons, wave);
    check_finds(wave, queue);
    for (int32_t i = 0; i < queue->count; i++)
        if (wave->trials[i] > 0)
            add_find(wave, queue->path[i], wave->found[i], wave->trials[i]);
}

KERNEL void count_portal_depth(Wave *wave, int32_t depth) { wave->counts.by_depth[depth]++; }

static void trace_view(Wave *wave) {
    leave_camera(wave);
    while (wave->rays.count > 0)
        advance_view(wave);
    develop(wave);
}

static void trace_photons(Wave *wave, int32_t first, int32_t total, PhotonList *list,
                          PhotonList *mist, Watcher *watcher) {
    wave->list = mist;
    list->count = mist->count = 0;
    emit_photons(wave, first, total);
    while (wave->rays.count > 0) {
        advance_photons(wave, list);
        if (watcher)
            watcher->see(watcher, wave);
    }
}

static void trace_to_sensor(Wave *wave, int32_t first, int32_t total, PhotonList *list) {
    wave->list = list;
    list->count = 0;
    emit_photons(wave, first, total);
    while (wave->rays.count > 0)
        advance_to_sensor(wave);
}

#define STAGES(name)                                                                               \
    {name,        trace_view, trace_photons, trace_to_sensor, trace_particles,                     \
     follow_rays, query_rays, sample_field}
