/* One thread's paths in flight.
 *
 * What the vectorised stages work on is in arrays, packed anew at every bounce and grouped by lobe.
 * What only follows a path along, its four wavelengths above all, stays put in its Path. */
#pragma once

#include "cameras/camera.h"
#include "cameras/sensor.h"
#include "geometry/portal.h"
#include "geometry/ray_batch.h"
#include "lights/emission_guide.h"
#include "lights/selection.h"
#include "math/sampler.h"
#include "photon_map/hot_spots.h"
#include "shading/material.h"
#include "shading/scattering.h"

/* Each device has its own. */
typedef struct Accelerator Accelerator;
typedef struct PhotonList PhotonList;
typedef struct ThreadTeam ThreadTeam;

typedef enum { LAYER_DIRECT, LAYER_INDIRECT, LAYER_CAUSTIC, LAYER_COUNT } Layer;

/* Some samples of every pixel, and the photons that they gather. Both draw their hero wavelengths
 * from one narrow band, so that a photon's hues can stand for the camera path's. */
typedef struct {
    uint32_t first_sample, sample_count;
    uint32_t share, shares;     /* takes the samples that fall to `share` out of `shares` */
    float band_low, band_width; /* in [0, 1], over all bins */
    uint32_t number;            /* seeds the photons */
    int32_t photons;
    /* The gather radius is `radius` + `spread` * (metres from the camera); after a diffuse bounce,
     * `blur` * (metres from that bounce) more. */
    float radius, spread, blur;
} Pass;

/* Times the pass's blur: the least radius of a photon in a volume, over their spacing. */
#define VOLUME_BLUR 4

/* A sensor's rays are blurred enough already. */
KERNEL float volume_blur(const Camera *camera, const Pass *pass) {
    return camera->is_diffuse ? 0 : VOLUME_BLUR * pass->blur;
}

/* What stages read, and none writes. */
typedef struct {
    const Scene *scene;
    const Accelerator *accel;
    Camera camera;
    uint32_t seed;
    int32_t max_depth;
    Pass pass;
    LightSelection lights;
    EmissionGuide guide;
    float min_reflection;              /* as in Lobe, for photons */
    bool without_caustics;             /* photons are to make no caustics */
    const PhotonMap *map, *volume_map; /* on surfaces, and in volumes; NULL if empty */
    GatherPoints gather_points;
    bool has_hot_spots;   /* in the map, which vertices are then linked to */
    EmissionTarget focus; /* where the photons in volumes are most wanted */
    Sensor sensor;        /* photons are bound for it, if it has a width */
} Job;

KERNEL bool has_sensor(const Job *job) { return job->sensor.width > 0; }

/* Without caustics, only photons may bring light through glass: the camera's paths would focus it.
 * An environment is the exception, since its photons cover only its bright parts. */
KERNEL bool is_photons_only(const Job *job, const Light *light) {
    return job->without_caustics && light->kind != LIGHT_ENVIRONMENT;
}

/* What a camera path has found so far. */
typedef struct {
    Spectrum traced[LAYER_COUNT];
    Vec3 gathered[LAYER_COUNT]; /* XYZ from photons, which have their own wavelengths */
} PathRadiance;

typedef struct {
    PathRadiance *radiance;
    float pdf;       /* of the last turn, per solid angle; 1 if it was smooth */
    float footprint; /* the gather radius, had there been no blur */
    float blur,
        blur_radius; /* how fast it grows beyond that, and how far it has since it last gathered */
    float max_blur_radius;     /* a path that has strayed far stays where photons are sparse */
    float merge_eta;           /* at the latest vertex that gathered */
    bool has_gathered;         /* whether there is one */
    bool has_scattered_widely; /* whether any such was other than a forward turn in a medium */
    bool is_caustic;           /* whether the path has turned since */
    bool was_specular;         /* at its last vertex, so no light was sampled there */
    bool was_connected; /* to a photon, at that vertex: see integrators/vertex_connection.h */
} CameraPathState;

typedef struct {
    int32_t light;
    Vec2 primary;
    float primary_density; /* photons for each unit of the square's area */
    float density;         /* photons for each unit of Emitted.measure */
    Vec3 origin, direction;
    float origin_inverse_pdf, cosine; /* as in Source; and of the heading at an emitter */
    float other_pdfs;                 /* as in Photon */
    float
        last_pdf;  /* on the way to a sensor: the projected density of its last turn; 0 if smooth */
    float strayed; /* and the metres from its last rough turn to its last turn; 0 before any */
    bool has_scattered; /* in a medium; on the way to a sensor, at its last turn */
} LightPathState;

#define IN_MEDIUM (-2)

typedef struct {
    Spectrum throughput; /* a photon's is its power */
    Sampler sampler;
    int32_t bin;
    float bin_offset;     /* how far across its bin the hero is */
    float roulette_scale; /* turns the throughput into what roulette judges */
    int32_t medium;       /* a material */
    bool is_dispersed;
    bool is_lost; /* among portals, or in a field; it then has no object and no throughput */

    /* The latest stretch, and where it ended. */
    Vec3 from, direction; /* `from` is as it is seen from the end */
    int32_t portals;      /* that it went through */
    float travelled;      /* since the last turn */
    float free_distance;  /* since the last surface, even one that it passed straight through */
    int32_t object, part; /* NONE if it left the scene, or IN_MEDIUM */
    int32_t material;     /* there */
    bool entering;        /* whether it hit the front */
    SurfacePoint surface; /* its normals are turned to face the path */
    Interface interface;
    LobeColor color;

    union {
        CameraPathState camera;
        LightPathState photon;
    };
} Path;

/* What portals have done to a path. */
typedef struct {
    PortalExit checkpoint;    /* see detects_cycle */
    float scale_factor, gain; /* of its lengths, and of a photon's power */
    int32_t depth, copies;    /* portals gone through, and outlets among those */
} PortalState;

KERNEL Layer layer_of(int32_t segments, bool is_caustic) {
    return is_caustic ? LAYER_CAUSTIC : segments <= 2 ? LAYER_DIRECT : LAYER_INDIRECT;
}

KERNEL float radiance_so_far(const Path *path) {
    const Spectrum *layers = path->camera.radiance->traced;
    return mean(plus(layers[LAYER_DIRECT], layers[LAYER_INDIRECT]));
}

KERNEL bool gathers_photons(ScatterKind kind, const CameraPathState *view) {
    return is_diffuse(kind) || (!is_specular(kind) && !view->has_gathered);
}

/* The gather radius `distance` metres after the path's last turn. */
KERNEL float radius_after(const Pass *pass, const CameraPathState *view, float distance) {
    return view->footprint + pass->spread * distance +
           maxf(view->blur_radius + view->blur * distance, view->max_blur_radius);
}

/* At its latest vertex. Never so small that rounding shows. */
KERNEL float gather_radius(const Path *path) {
    return maxf(path->camera.footprint +
                    maxf(path->camera.blur_radius, path->camera.max_blur_radius),
                2 * path->surface.offset_epsilon);
}

/* The vertices that have one kind of lobe. */
typedef struct {
    Vec3Lanes position, normal, shading, wo;
    Lanes(float) offset_epsilon, alpha, eta;
    Lanes(int32_t) table, path;
    Lanes(uint32_t) seed, reversed_index;
    LaneCount count;
    ScatterKind kind;
} Queue;

/* EACH_QUEUE calls stage(wave, kind) for the queues, and FOR_SCATTER_KIND calls stage(kind, ...).
 * On a CPU the kind is a constant in each call. On a GPU one call serves all kinds, so that the
 * threads of a warp stay together; the mask lets the compiler drop lobes that the scene has not. */
#ifdef __CUDACC__
typedef SingleLane<Queue> Queues;
#define LOBE_MASK (WITH_GLOSS * 7 | WITH_GLASS * BSDF_DIELECTRIC | WITH_SCATTERING * PHASE_FUNCTION)
#define EACH_QUEUE(stage, wavefront)                                                               \
    stage(wavefront, (ScatterKind)((wavefront)->queues[0].kind & LOBE_MASK))
#define FOR_SCATTER_KIND(kind, stage, ...) stage(kind, __VA_ARGS__)
#else
typedef Queue Queues[SCATTER_KINDS];
#define QUEUE_CASE(bsdf, stage, wavefront) stage(wavefront, bsdf);
#define LOBE_CASE(bsdf, kind, stage, ...)                                                          \
    if ((kind) == (bsdf))                                                                          \
        stage(bsdf, __VA_ARGS__);
#define EACH_QUEUE(stage, wavefront) EACH_LOBE(QUEUE_CASE, stage, wavefront)
#define FOR_SCATTER_KIND(kind, stage, ...) EACH_LOBE(LOBE_CASE, kind, stage, __VA_ARGS__)
#endif

/* A light sample and the lobe's response to it, for each lane of a queue. */
typedef struct {
    Vec3Lanes direction;
    Lanes(float) distance, shadow_length, pdf, falloff, projected_area;
    Lanes(float) u, v;
    Lanes(float) value, bsdf_pdf, cosine, multiple;
    Lanes(float) random_x, random_y, probability;
    Lanes(int32_t) light, first, second; /* the last two are places in cdfs */
    Lanes(int32_t) route;                /* for a sample through portals */
} LightLanes;

/* A Bounce for each lane of a queue. */
typedef struct {
    Vec3Lanes origin, direction;
    Lanes(float) weight, pdf, projected_pdf, cosine, multiple;
    Lanes(float) adjoint, roulette;
} ScatteringLanes;

/* How a batch of rays is cast. */
typedef struct {
    const Scene *scene;
    const Accelerator *accel;
    ThreadTeam *team;
    bool is_coherent;
    bool is_light;     /* so it meets outlets */
    bool mixes_paints; /* where they blend; if not, it takes the stronger */
} CastContext;

/* A vertex where the camera gathers photons, and how much noise there would show. */
typedef struct {
    Vec3 position;
    float radius, weight;
    bool first; /* on its path */
} Importon;

/* What a gather found. */
typedef struct {
    Vec3 xyz;
    Layer layer;
    Spectrum light; /* the same, as if it all had the wavelengths of one of its photons */
    int32_t bin;
} MergeResult;

/* What a first few camera paths note about the scene. */
typedef struct {
    LightStatistics *lights;
    Importon *importons;
    int32_t importon_count, capacity;
} PilotRecord;

#define PORTAL_DEPTHS 256

typedef struct {
    int64_t rays, shadow_rays, invalid;
    int64_t steps, unfinished;       /* through fields; and the rays that ran out of them */
    int64_t lost;                    /* among portals */
    int64_t by_depth[PORTAL_DEPTHS]; /* of the camera paths' rays; the last holds all deeper ones */
} Counts;

typedef struct {
    const Job *job;
    ThreadTeam *team;
    PilotRecord *pilot; /* or NULL */
    Counts counts;
    bool is_light_path; /* whether the paths are photons */
    int32_t depth;      /* segments in every path so far */
    LaneCount count;
    Lanes(int64_t) pixel; /* for camera paths, the caller sets these two */
    Lanes(uint32_t) sample;
    Lanes(Vec3[LAYER_COUNT]) xyz; /* and reads these two */
    float *channels;              /* [WAVEFRONT_SIZE][the scene's channels] */
    PhotonList *list;             /* where photons that are under way leave their light */

    Lanes(Path) paths;
    Lanes(int32_t) arrived; /* paths that have ended a segment */
    LaneCount arrived_count;
    RayBatch rays, probes;
    Queues queues;
    LightLanes lights;
    ScatteringLanes scattered;
    Lanes(MergeKernel) kernels;
    Lanes(MergeResult) merges;
    Lanes(float) trials;            /* see test_merge_visibility */
    Lanes(Spectrum) transmittances; /* what each shadow ray lets through */
    RayBatch stack_probes;          /* see locate.h */

    Lanes(PortalState) portal_states; /* kept only if there are portals */
    Lanes(int32_t) moved;             /* rays that have just come out of one */
    LaneCount moved_count;
    Queue routed, routed_far; /* see relay.h */

    VolumeStack *stacks, *probe_stacks, *entered;
    LeafSelection *selections;
    PathRadiance *radiances;
} Wavefront;

/* A wave's lists. They are apart from it, since a GPU cannot keep them in registers. */
typedef struct {
    VolumeStack stacks[WAVEFRONT_SIZE], probe_stacks[WAVEFRONT_SIZE], entered[WAVEFRONT_SIZE];
    LeafSelection selections[WAVEFRONT_SIZE];
    PathRadiance radiances[WAVEFRONT_SIZE];
} WavefrontLists;

KERNEL void attach_lists(Wavefront *wavefront, WavefrontLists *lists) {
    wavefront->stacks = lists->stacks, wavefront->probe_stacks = lists->probe_stacks;
    wavefront->entered = lists->entered, wavefront->selections = lists->selections,
    wavefront->radiances = lists->radiances;
}

/* Adds light at the hues of `bin` to what a camera path measures besides XYZ. */
KERNEL void add_to_channels(const Wavefront *wavefront, int32_t slot, int32_t bin, Spectrum light) {
    const Scene *scene = wavefront->job->scene;
    if (scene->channels > 0)
        add_responses(scene, bin, light, wavefront->channels + (int64_t)slot * scene->channels);
}
