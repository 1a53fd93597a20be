/* Putting a gather off, and taking it up again in another kernel. */
#pragma once

#include "backends/cuda/backend.cuh"
#include "integrators/merging.h"

/* Whether the scene has any lobe that merges and needs a DeferredBsdf. */
#define HAS_BSDF_PARAMETERS                                                                        \
    (COMPILED_KINDS &                                                                              \
     ~(KIND_BIT(BSDF_LAMBERT) | KIND_BIT(PHASE_FUNCTION) | BSDFS_WITH(LOBE_SPECULAR)))

#define PUT_OFF_WORDS                                                                              \
    ((sizeof(DeferredGather) - (HAS_BSDF_PARAMETERS ? 0 : sizeof(DeferredBsdf))) / sizeof(int4))

union PutOffWords {
    DeferredGather gather;
    int4 words[sizeof(DeferredGather) / sizeof(int4)];
};

/* It is past the capacity if there is no room. The warp's threads make one request. */
KERNEL uint64_t place_in(GatherQueue gather_queue, bool is_later) {
    uint32_t here = __activemask(), later = __ballot_sync(here, is_later);
    int32_t leader = __builtin_ctz(here);
    uint64_t size = 0;
    if (lane_number() == leader)
        size = atomicAdd(gather_queue.counter,
                         (uint64_t)__popc(later) * LATER_GATHER_UNIT + __popc(here ^ later));
    size = __shfl_sync(here, size, leader);
    int32_t before = __popc((is_later ? later : here ^ later) & ((1U << lane_number()) - 1));
    return is_later ? gather_queue.capacity - 1 - size / LATER_GATHER_UNIT - before
                    : size % LATER_GATHER_UNIT + before;
}

/* Returns its place, counted from 1. */
KERNEL int32_t defer_gather(GatherQueue gather_queue, const Wavefront *wavefront, ScatterKind kind,
                            int32_t map, int32_t earlier) {
    const Path *path = &wavefront->paths[0];
    const Queue *queue = &wavefront->queues[kind];
    MergeKernel g = merge_kernel_at(kind, path);
    PutOffWords own = {{.throughput = path->throughput,
                        .color = path->lobe.color,
                        .position = g.position,
                        .normal = g.normal,
                        .shading = path->surface.shading,
                        .direction = path->direction,
                        .radius = g.radius,
                        .height = g.height,
                        .offset_epsilon = path->surface.offset_epsilon,
                        .arrival_pdf = bsdf_area_pdf(wavefront->job, kind, path),
                        .sampler = path->sampler,
                        .radiance_so_far = radiance_so_far(path),
                        .inverse_probability = path->lobe.inverse_probability,
                        .depth = wavefront->depth,
                        .map = map,
                        .previous = earlier,
                        .bin = (uint16_t)path->bin,
                        .kind = (uint8_t)kind,
                        .is_dispersed = path->is_dispersed,
                        .bsdf = {queue->roughness[0], queue->eta[0], path->lobe.outer_ior,
                                 queue->table[0], path->lobe.material}}};
    uint64_t place = place_in(gather_queue, path->camera.has_gathered);
    IN_PARALLEL
    for (int n = 0; n < PUT_OFF_WORDS; n++)
        if (place < gather_queue.capacity) /* past the cache, which the threads' stacks need */
            __stcs((int4 *)&gather_queue.slots[place] + n, own.words[n]);
    return (int32_t)place + 1;
}

/* Makes it the wave's path, and the vertex in its queue. */
KERNEL DeferredGather resume_gather(GatherQueue gather_queue, int32_t place, bool is_later,
                                    Wavefront *wavefront) {
    PutOffWords own = {};
    IN_PARALLEL
    for (int n = 0; n < PUT_OFF_WORDS; n++)
        own.words[n] = __ldcs((const int4 *)&gather_queue.slots[place] + n);
    DeferredGather p = own.gather;
    ScatterKind kind = HAS_BSDF_PARAMETERS ? (ScatterKind)p.kind : BSDF_LAMBERT;
    Path *path = &(wavefront->paths[0] = {});
    path->throughput = p.throughput, path->sampler = p.sampler, path->direction = p.direction;
    path->bin = p.bin, path->is_dispersed = p.is_dispersed;
    path->surface = {p.position, p.normal, p.shading, {}, p.offset_epsilon};
    path->lobe = {p.color, p.bsdf.material, p.bsdf.outer_ior, p.inverse_probability};
    path->camera = {.radiance = wavefront->radiances, .has_gathered = is_later};
    *path->camera.radiance = {{flat(p.radiance_so_far)}};
    wavefront->depth = p.depth;
    wavefront->kernels[0] = {p.position, p.normal, p.radius, p.height,
                             is_transmissive(kind) ? 1.f : 0.f};
    push_vertex(wavefront, 0, {kind, p.bsdf.roughness, p.bsdf.eta, NULL, p.bsdf.table},
                &path->surface);
    return p;
}
