/* The entry points of the wavefront, compiled once for each instruction set. */
#pragma once

#include "host/instruments.h"
#include "photon_map/build.h"

/* Sees a wave of photons after each segment. */
typedef struct PhotonObserver {
    void (*see)(struct PhotonObserver *self, const Wavefront *wavefront);
} PhotonObserver;

typedef struct {
    const char *name;
    /* Follows wave->count camera paths to their ends. */
    void (*trace_camera_paths)(Wavefront *wavefront);
    /* Follows wave->count of the `total` photons, from number `first`, and lists where they leave
     * light: on surfaces and in volumes, or on the sensor. `watcher` may be NULL. */
    void (*trace_photons)(Wavefront *wavefront, int32_t first, int32_t total, PhotonList *list,
                          PhotonList *volume_map, PhotonObserver *observer);
    void (*trace_to_sensor)(Wavefront *wavefront, int32_t first, int32_t total, PhotonList *list);
    /* These take wave->count of the caller's rows, from number `first`. */
    void (*trace_particles)(Wavefront *wavefront, const ParticleTask *task, int64_t first);
    void (*trace_rays)(Wavefront *wavefront, const TraceTask *task, int64_t first);
    void (*query_rays)(CastContext context, const Query *query, int64_t first, int32_t count);
    /* See simd/blocks.h. */
    bool (*sample_field)(const Accelerator *accel, const Vec3 *points, int32_t count, float *rows,
                         int width);
} EntryPoints;
