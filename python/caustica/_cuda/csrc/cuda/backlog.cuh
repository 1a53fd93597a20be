/* Putting a gather off, and taking it up again in another kernel. */
#pragma once

#include "cuda/thread.cuh"
#include "stages/gather.h"

#define PUT_OFF_WORDS ((sizeof(PutOff) - (WITH_GLOSS ? 0 : sizeof(Sheen))) / sizeof(int4))

union PutOffWords {
    PutOff gather;
    int4 words[sizeof(PutOff) / sizeof(int4)];
};

/* It is past the capacity if there is no room. The warp's threads make one request. */
KERNEL uint64_t place_in(Backlog backlog, bool is_later) {
    uint32_t here = __activemask(), later = __ballot_sync(here, is_later);
    int32_t leader = __builtin_ctz(here);
    uint64_t size = 0;
    if (lane_number() == leader)
        size = atomicAdd(backlog.size, (uint64_t)__popc(later) * LATER_UNIT + __popc(here ^ later));
    size = __shfl_sync(here, size, leader);
    int32_t before = __popc((is_later ? later : here ^ later) & ((1U << lane_number()) - 1));
    return is_later ? backlog.capacity - 1 - size / LATER_UNIT - before
                    : size % LATER_UNIT + before;
}

/* Returns its place, counted from 1. */
KERNEL int32_t put_off(Backlog backlog, const Wave *wave, LobeKind kind, int32_t map,
                       int32_t earlier) {
    const Path *path = &wave->paths[0];
    const Queue *queue = &wave->queues[kind];
    Gather g = gather_at(kind, path);
    PutOffWords own = {{.throughput = path->throughput,
                        .color = path->paint.color,
                        .position = g.position,
                        .normal = g.normal,
                        .shading = path->surface.shading,
                        .direction = path->direction,
                        .radius = g.radius,
                        .height = g.height,
                        .margin = path->surface.margin,
                        .arrival = arrival_density(wave->job, kind, path),
                        .sampler = path->sampler,
                        .light_so_far = light_so_far(path),
                        .odds = path->paint.odds,
                        .depth = wave->depth,
                        .map = map,
                        .earlier = earlier,
                        .bin = (uint16_t)path->bin,
                        .kind = (uint8_t)kind,
                        .dispersed = path->dispersed,
                        .sheen = {queue->alpha[0], queue->eta[0], path->paint.eta, queue->table[0],
                                  path->paint.material}}};
    uint64_t place = place_in(backlog, path->view.has_gathered);
    IN_PARALLEL
    for (int n = 0; n < PUT_OFF_WORDS; n++)
        if (place < backlog.capacity) /* past the cache, which the threads' stacks need */
            __stcs((int4 *)&backlog.errands[place] + n, own.words[n]);
    return (int32_t)place + 1;
}

/* Makes it the wave's path, and the vertex in its queue. */
KERNEL PutOff take_up(Backlog backlog, int32_t place, bool is_later, Wave *wave) {
    PutOffWords own = {};
    IN_PARALLEL
    for (int n = 0; n < PUT_OFF_WORDS; n++)
        own.words[n] = __ldcs((const int4 *)&backlog.errands[place] + n);
    PutOff p = own.gather;
    LobeKind kind = (LobeKind)(p.kind & (WITH_GLOSS ? LOBE_MASK : 0));
    Path *path = &(wave->paths[0] = {});
    path->throughput = p.throughput, path->sampler = p.sampler, path->direction = p.direction;
    path->bin = p.bin, path->dispersed = p.dispersed;
    path->surface = {p.position, p.normal, p.shading, {}, p.margin};
    path->paint = {p.color, p.sheen.material, p.sheen.paint_eta, p.odds};
    path->view = {.light = wave->path_lights, .has_gathered = is_later};
    *path->view.light = {{flat(p.light_so_far)}};
    wave->depth = p.depth;
    wave->gathers[0] = {p.position, p.normal, p.radius, p.height, refracts(kind) ? 1.f : 0.f};
    push_vertex(wave, 0, {kind, p.sheen.alpha, p.sheen.eta, NULL, p.sheen.table}, &path->surface);
    return p;
}
