/* The CPU back end's entry points. backends/cpu/isa.c has a table for each instruction set. */
#pragma once

#include "host/instruments.h"
#include "photon_map/build.h"

/* A callback for a wavefront of light paths, after each segment. */
typedef struct PhotonObserver {
    void (*after_segment)(struct PhotonObserver *self, const Wavefront *wavefront);
} PhotonObserver;

/* Each call on a wavefront traces wavefront->count paths to their ends. */
typedef struct {
    const char *name; /* of the instruction set */
    void (*trace_camera_paths)(Wavefront *wavefront);

    /* Light paths, from number `first` of `total`. Their photons are listed: on surfaces and in
     * media, or on the sensor. `observer` may be NULL. */
    void (*trace_photons)(Wavefront *wavefront, int32_t first, int32_t total, PhotonList *list,
                          PhotonList *volume_list, PhotonObserver *observer);
    void (*trace_to_sensor)(Wavefront *wavefront, int32_t first, int32_t total, PhotonList *list);

    /* The caller's rows, from number `first`. */
    void (*trace_particles)(Wavefront *wavefront, const ParticleTask *task, int64_t first);
    void (*trace_rays)(Wavefront *wavefront, const TraceTask *task, int64_t first);
    void (*query_rays)(CastContext context, const Query *query, int64_t first, int32_t count);

    /* See backends/cpu/simd/sdf_blocks.h. */
    bool (*sample_field)(const Accelerator *accel, const Vec3 *points, int32_t count, float *rows,
                         int width);
} EntryPoints;
