/* A wavefront: one thread's paths in flight, all at the same depth (Laine et al. 2013).
 *
 * What the vectorised stages work on is in the queues and ray batches. What only follows a path
 * along, its four wavelengths above all, stays in its Path. A path's slot is its index there. */
#pragma once

#include "wavefront/path.h"
#include "wavefront/queues.h"

/* Each back end has its own. */
typedef struct PhotonList PhotonList;
typedef struct ThreadTeam ThreadTeam;

/* How a batch of rays is cast. */
typedef struct {
    const Scene *scene;
    const Accelerator *accel;
    ThreadTeam *team;
    bool is_coherent;
    bool is_light;     /* light paths also hit the outlets of portals */
    bool mixes_paints; /* where a field's paints blend, sample one; if not, take the stronger */
} CastContext;

/* A vertex at which a pilot path would merge (Peter and Pietrek 1998). */
typedef struct {
    Vec3 position;
    float radius; /* of the merge */
    float weight; /* the path's throughput there */
    bool first;   /* on its path */
} Importon;

/* What the pilot pass records. */
typedef struct {
    LightStatistics *lights;
    Importon *importons;
    int32_t importon_count, capacity;
} PilotRecord;

/* The radiance of one merge or connection, while its visibility is tested. */
typedef struct {
    Vec3 xyz;
    Layer layer;
    Spectrum light; /* the same, as if all of it had the wavelengths of one photon, */
    int32_t bin;    /* whose hero is this */
} MergeResult;

#define PORTAL_DEPTHS 256

typedef struct {
    int64_t rays, shadow_rays, invalid;
    int64_t steps, unfinished;       /* through fields; and the rays that ran out of steps */
    int64_t lost;                    /* among portals */
    int64_t by_depth[PORTAL_DEPTHS]; /* camera rays by portals passed; the last holds all deeper */
} Counts;

typedef struct {
    const Job *job;
    ThreadTeam *team;
    PilotRecord *pilot; /* NULL outside the pilot pass */
    Counts counts;
    bool is_light_path;
    int32_t depth; /* segments in every path so far */
    LaneCount count;

    Lanes(int64_t) pixel; /* for camera paths, the caller sets these two */
    Lanes(uint32_t) sample;
    Lanes(Vec3[LAYER_COUNT]) xyz; /* and reads these two */
    float *channels;              /* [WAVEFRONT_SIZE][the scene's channels] */
    PhotonList *list; /* for the photons stored along segments: in media, or on a sensor */

    Lanes(Path) paths;
    Lanes(int32_t) arrived; /* the slots of paths that have reached a vertex */
    LaneCount arrived_count;
    RayBatch rays;   /* the paths' own */
    RayBatch probes; /* shadow rays and other tests */
    Queues queues;

    /* By lane, for the queue that is being shaded. */
    LightLanes lights;
    ScatteringLanes scattered;
    Lanes(MergeKernel) kernels;
    Lanes(MergeResult) merges;
    Lanes(float) trials;            /* see test_merge_visibility */
    Lanes(Spectrum) transmittances; /* of the shadow rays */

    RayBatch stack_probes; /* see wavefront/volume_stacks.h */

    Lanes(PortalState) portal_states;
    Lanes(int32_t) moved; /* rays that need a new volume stack, as after a portal */
    LaneCount moved_count;
    Queue routed, routed_far; /* see integrators/portal_next_event.h */

    VolumeStack *stacks, *probe_stacks, *entered;
    LeafSelection *selections;
    PathRadiance *radiances;
} Wavefront;

/* A wavefront's indexed arrays. They are apart from it, since a GPU cannot keep them in registers.
 */
typedef struct {
    VolumeStack stacks[WAVEFRONT_SIZE], probe_stacks[WAVEFRONT_SIZE], entered[WAVEFRONT_SIZE];
    LeafSelection selections[WAVEFRONT_SIZE];
    PathRadiance radiances[WAVEFRONT_SIZE];
} WavefrontLists;

KERNEL void attach_lists(Wavefront *wavefront, WavefrontLists *lists) {
    wavefront->stacks = lists->stacks;
    wavefront->probe_stacks = lists->probe_stacks;
    wavefront->entered = lists->entered;
    wavefront->selections = lists->selections;
    wavefront->radiances = lists->radiances;
}

/* Adds radiance at the wavelengths of `bin` to a camera path's spectral channels. */
KERNEL void add_to_channels(const Wavefront *wavefront, int32_t slot, int32_t bin, Spectrum light) {
    const Scene *scene = wavefront->job->scene;
    if (scene->channels > 0)
        add_responses(scene, bin, light, wavefront->channels + (int64_t)slot * scene->channels);
}
