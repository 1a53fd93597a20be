/* The entry points of the wavefront, compiled once for each instruction set. */
#pragma once

#include "cpu/bvh.h"
#include "cpu/instruments.h"
#include "cpu/photon_map.h"

/* Sees a wave of photons after each segment. */
typedef struct Watcher {
    void (*see)(struct Watcher *self, const Wave *wave);
} Watcher;

typedef struct {
    const char *name;
    /* Follows wave->count camera paths to their ends. */
    void (*trace_view)(Wave *wave);
    /* Follows wave->count of the `total` photons, from number `first`, and lists where they leave
     * light: on surfaces and in volumes, or on the sensor. `watcher` may be NULL. */
    void (*trace_photons)(Wave *wave, int32_t first, int32_t total, PhotonList *list,
                          PhotonList *mist, Watcher *watcher);
    void (*trace_to_sensor)(Wave *wave, int32_t first, int32_t total, PhotonList *list);
    /* These take wave->count of the caller's rows, from number `first`. */
    void (*trace_particles)(Wave *wave, const Release *release, int64_t first);
    void (*follow_rays)(Wave *wave, const Follow *follow, int64_t first);
    void (*query_rays)(Casting casting, const Query *query, int64_t first, int32_t count);
    /* See simd/blocks.h. */
    bool (*sample_field)(const Bvh *bvh, const Vec3 *points, int32_t count, float *rows, int width);
} Stages;

extern const Stages stages_baseline, stages_avx2, stages_avx512;

/* Those that this processor can run, fastest first, ending with NULL. */
const Stages *const *usable_stages(void);
