/* One thread's paths in flight.
 *
 * What the vectorised stages work on is in arrays, packed anew at every bounce and grouped by lobe.
 * What only follows a path along, its four wavelengths above all, stays put in its Path. */
#pragma once

#include "kernel/material.h"
#include "kernel/portal.h"
#include "kernel/random.h"
#include "kernel/scatter.h"
#include "kernel/sensor.h"
#include "stages/guide.h"
#include "stages/light_choice.h"
#include "stages/rays.h"
#include "stages/spots.h"

/* Each device has its own. */
typedef struct Bvh Bvh;
typedef struct PhotonList PhotonList;
typedef struct Team Team;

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

/* What stages read, and none writes. */
typedef struct {
    const Scene *scene;
    const Bvh *bvh;
    Camera camera;
    uint32_t seed;
    int32_t max_depth;
    Pass pass;
    LightChoice lights;
    Guide guide;
    float least_reflected;       /* as in Lobe, for photons */
    bool is_calm;                /* photons are to make no caustics */
    const PhotonMap *map, *mist; /* on surfaces, and in volumes; NULL if empty */
    Onlookers onlookers;
    bool has_spots; /* in the map, which vertices are then linked to */
    Aim focus;      /* where the photons in volumes are most wanted */
    Sensor sensor;  /* photons are bound for it, if it has a width */
} Job;

KERNEL bool has_sensor(const Job *job) { return job->sensor.width > 0; }

/* Without caustics, only photons may bring light through glass: the camera's paths would focus it.
 * An environment is the exception, since its photons cover only its bright parts. */
KERNEL bool is_left_to_photons(const Job *job, const Light *light) {
    return job->is_calm && light->kind != LIGHT_ENVIRONMENT;
}

/* What a camera path has found so far. */
typedef struct {
    Spectrum radiance[LAYER_COUNT];
    Vec3 gathered[LAYER_COUNT]; /* XYZ from photons, which have their own wavelengths */
} PathLight;

typedef struct {
    PathLight *light;
    float pdf;        /* of the last turn, per solid angle; 1 if it was smooth */
    float footprint;  /* the gather radius, had there been no blur */
    float blur, haze; /* how fast it grows beyond that, and how far it has since it last gathered */
    float widest_haze;    /* a path that has strayed far stays where photons are sparse */
    float catchment;      /* at the latest vertex that gathered */
    bool has_gathered;    /* whether there is one */
    bool has_diffused;    /* whether any such was other than a forward turn in a medium */
    bool is_caustic;      /* whether the path has turned since */
    bool turned_smoothly; /* at its last vertex, so no light was sampled there */
    bool was_linked;      /* to a photon, at that vertex: see stages/links.h */
} ViewState;

typedef struct {
    int32_t light;
    Vec2 square;
    float crowd;   /* photons for each unit of the square's area */
    float density; /* photons for each unit of Emitted.measure */
    Vec3 source, heading;
    float extent, cosine; /* as in Source; and of the heading at an emitter */
    float rivals;         /* as in Photon */
    float
        turn_pdf;  /* on the way to a sensor: the projected density of its last turn; 0 if smooth */
    float strayed; /* and the metres from its last rough turn to its last turn; 0 before any */
    bool has_scattered; /* in a medium; on the way to a sensor, at its last turn */
} PhotonState;

#define IN_MEDIUM (-2)

typedef struct {
    Spectrum throughput; /* a photon's is its power */
    Sampler sampler;
    int32_t bin;
    float within;   /* how far across its bin the hero is */
    float strength; /* turns the throughput into what roulette judges */
    int32_t medium; /* a material */
    bool dispersed;
    bool is_lost; /* among portals, or in a field; it then has no object and no throughput */

    /* The latest stretch, and where it ended. */
    Vec3 from, direction; /* `from` is as it is seen from the end */
    int32_t portals;      /* that it went through */
    float travelled;      /* since the last turn */
    float clearance;      /* since the last surface, even one that it passed straight through */
    int32_t object, part; /* NONE if it left the scene, or IN_MEDIUM */
    int32_t material;     /* there */
    bool entering;        /* whether it hit the front */
    Surface surface;      /* its normals are turned to face the path */
    Interface interface;
    Paint paint;

    union {
        ViewState view;
        PhotonState photon;
    };
} Path;

/* What portals have done to a path. */
typedef struct {
    Emergence mark;        /* see goes_round */
    float zoom, gain;      /* of its lengths, and of a photon's power */
    int32_t depth, copies; /* portals gone through, and outlets among those */
} Journey;

KERNEL Layer layer_of(int32_t segments, bool is_caustic) {
    return is_caustic ? LAYER_CAUSTIC : segments <= 2 ? LAYER_DIRECT : LAYER_INDIRECT;
}

KERNEL bool gathers_photons(LobeKind kind, const ViewState *view) {
    return is_diffuse(kind) || (!is_smooth(kind) && !view->has_gathered);
}

/* The gather radius `distance` metres after the path's last turn. */
KERNEL float radius_after(const Pass *pass, const ViewState *view, float distance) {
    return view->footprint + pass->spread * distance +
           maxf(view->haze + view->blur * distance, view->widest_haze);
}

/* At its latest vertex. Never so small that rounding shows. */
KERNEL float gather_radius(const Path *path) {
    return maxf(path->view.footprint + maxf(path->view.haze, path->view.widest_haze),
                2 * path->surface.margin);
}

/* The vertices that have one kind of lobe. */
typedef struct {
    Vec3s position, normal, shading, toward;
    Lanes(float) margin, alpha, eta;
    Lanes(int32_t) table, path;
    Lanes(uint32_t) seed, reversed_index;
    Count count;
    LobeKind kind;
} Queue;

/* EACH_QUEUE calls stage(wave, kind) for the queues, and FOR_LOBE calls stage(kind, ...). On a CPU
 * the kind is a constant in each call. On a GPU one call serves all kinds, so that the threads of a
 * warp stay together; the mask lets the compiler drop lobes that the scene has not. */
#ifdef __CUDACC__
typedef Only<Queue> Queues;
#define LOBE_MASK (WITH_GLOSS * 7 | WITH_GLASS * LOBE_GLASS | WITH_SCATTERING * LOBE_MEDIUM)
#define EACH_QUEUE(stage, wave) stage(wave, (LobeKind)((wave)->queues[0].kind & LOBE_MASK))
#define FOR_LOBE(kind, stage, ...) stage(kind, __VA_ARGS__)
#else
typedef Queue Queues[LOBE_COUNT];
#define QUEUE_CASE(lobe, stage, wave) stage(wave, lobe);
#define LOBE_CASE(lobe, kind, stage, ...)                                                          \
    if ((kind) == (lobe))                                                                          \
        stage(lobe, __VA_ARGS__);
#define EACH_QUEUE(stage, wave) EACH_LOBE(QUEUE_CASE, stage, wave)
#define FOR_LOBE(kind, stage, ...) EACH_LOBE(LOBE_CASE, kind, stage, __VA_ARGS__)
#endif

/* A light sample and the lobe's response to it, for each lane of a queue. */
typedef struct {
    Vec3s direction;
    Lanes(float) distance, clear, pdf, falloff, aspect;
    Lanes(float) u, v;
    Lanes(float) value, lobe_pdf, cosine, multiple;
    Lanes(float) draw_x, draw_y, chance;
    Lanes(int32_t) light, first, second; /* the last two are places in cdfs */
    Lanes(int32_t) route;                /* for a sample through portals */
} LightLanes;

/* A Bounce for each lane of a queue. */
typedef struct {
    Vec3s origin, direction;
    Lanes(float) weight, pdf, projected_pdf, cosine, multiple;
    Lanes(float) adjoint, roulette;
} BounceLanes;

/* How a batch of rays is cast. */
typedef struct {
    const Scene *scene;
    const Bvh *bvh;
    Team *team;
    bool is_coherent;
    bool is_light;     /* so it meets outlets */
    bool mixes_paints; /* where they blend; if not, it takes the stronger */
} Casting;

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
} Find;

/* What a first few camera paths note about the scene. */
typedef struct {
    LightNotes *lights;
    Importon *importons;
    int32_t importon_count, capacity;
} Survey;

#define PORTAL_DEPTHS 256

typedef struct {
    int64_t rays, shadow_rays, invalid;
    int64_t steps, unfinished;       /* through fields; and the rays that ran out of them */
    int64_t lost;                    /* among portals */
    int64_t by_depth[PORTAL_DEPTHS]; /* of the camera paths' rays; the last holds all deeper ones */
} Counts;

typedef struct {
    const Job *job;
    Team *team;
    Survey *survey; /* or NULL */
    Counts counts;
    bool carries_light; /* whether the paths are photons */
    int32_t depth;      /* segments in every path so far */
    Count count;
    Lanes(int64_t) pixel; /* for camera paths, the caller sets these two */
    Lanes(uint32_t) sample;
    Lanes(Vec3[LAYER_COUNT]) xyz; /* and reads these two */
    float *channels;              /* [WAVE][the scene's channels] */
    PhotonList *list;             /* where photons that are under way leave their light */

    Lanes(Path) paths;
    Lanes(int32_t) arrived; /* paths that have ended a segment */
    Count arrived_count;
    Rays rays, probes;
    Queues queues;
    LightLanes lights;
    BounceLanes bounces;
    Lanes(Gather) gathers;
    Lanes(Find) found;
    Lanes(float) trials;   /* see check_finds */
    Lanes(Spectrum) shade; /* what each shadow ray lets through */
    Rays soundings;        /* see locate.h */

    Lanes(Journey) journeys; /* kept only if there are portals */
    Lanes(int32_t) moved;    /* rays that have just come out of one */
    Count moved_count;
    Queue relayed, beyond; /* see relay.h */

    Interior *interiors, *probe_interiors, *entered;
    Picks *picks;
    PathLight *path_lights;
} Wave;

/* A wave's lists. They are apart from it, since a GPU cannot keep them in registers. */
typedef struct {
    Interior interiors[WAVE], probe_interiors[WAVE], entered[WAVE];
    Picks picks[WAVE];
    PathLight path_lights[WAVE];
} WaveLists;

KERNEL void attach_lists(Wave *wave, WaveLists *lists) {
    wave->interiors = lists->interiors, wave->probe_interiors = lists->probe_interiors;
    wave->entered = lists->entered, wave->picks = lists->picks,
    wave->path_lights = lists->path_lights;
}

/* Adds light at the hues of `bin` to what a camera path measures besides XYZ. */
KERNEL void add_to_channels(const Wave *wave, int32_t slot, int32_t bin, Spectrum light) {
    const Scene *scene = wave->job->scene;
    if (scene->channels > 0)
        add_responses(scene, bin, light, wave->channels + (int64_t)slot * scene->channels);
}
