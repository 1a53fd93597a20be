/* One thread's paths in flight.
 *
 * What the vectorised stages work on is in arrays, packed anew at every bounce and grouped by lobe.
 * What only follows a path along, its four wavelengths above all, stays put in its Path. */
#pragma once

#include "cpu/bvh.h"
#include "cpu/guide.h"
#include "cpu/light_choice.h"
#include "cpu/spots.h"
#include "kernel/material.h"
#include "kernel/portal.h"
#include "kernel/random.h"
#include "kernel/scatter.h"
#include "kernel/sensor.h"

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
    float least_reflected; /* as in Lobe, for photons */
    bool is_calm;          /* photons are to make no caustics */
    PhotonMap map, mist;   /* on surfaces, and in volumes */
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

typedef struct {
    Spectrum radiance[LAYER_COUNT];
    Vec3 gathered[LAYER_COUNT]; /* XYZ from photons, which have their own wavelengths */
    float pdf;                  /* of the last turn, per solid angle; 1 if it was smooth */
    float footprint;            /* the gather radius, had there been no blur */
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
    float margin[LANES], alpha[LANES], eta[LANES];
    int32_t table[LANES], path[LANES];
    uint32_t seed[LANES], reversed_index[LANES];
    int32_t count;
} Queue;

/* A light sample and the lobe's response to it, for each lane of a queue. */
typedef struct {
    Vec3s direction;
    float distance[LANES], clear[LANES], pdf[LANES], falloff[LANES], aspect[LANES];
    float u[LANES], v[LANES];
    float value[LANES], lobe_pdf[LANES], cosine[LANES], multiple[LANES];
    float draw_x[LANES], draw_y[LANES], chance[LANES];
    int32_t light[LANES], first[LANES], second[LANES]; /* the last two are places in cdfs */
    int32_t route[LANES];                              /* for a sample through portals */
} LightLanes;

/* A Bounce for each lane of a queue. */
typedef struct {
    Vec3s origin, direction;
    float weight[LANES], pdf[LANES], projected_pdf[LANES], cosine[LANES], multiple[LANES];
    float adjoint[LANES], roulette[LANES];
} BounceLanes;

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
    int32_t count;
    int64_t pixel[WAVE]; /* for camera paths, the caller sets these two */
    uint32_t sample[WAVE];
    Vec3 xyz[WAVE][LAYER_COUNT]; /* and reads these two */
    float *channels;             /* [WAVE][the scene's channels] */
    PhotonList *list;            /* where photons that are under way leave their light */

    Path paths[WAVE];
    int32_t arrived[WAVE], arrived_count; /* paths that have ended a segment */
    Rays rays, probes;
    Queue queues[LOBE_COUNT];
    LightLanes lights;
    BounceLanes bounces;
    Gather gathers[WAVE];
    Picks picks[WAVE];
    Find found[WAVE];
    Spectrum shade[WAVE]; /* what each shadow ray lets through */
    Interior interiors[WAVE], probe_interiors[WAVE];

    Rays soundings; /* see locate.h */
    Interior entered[WAVE];

    Journey journeys[WAVE];           /* kept only if there are portals */
    int32_t moved[WAVE], moved_count; /* rays that have just come out of one */
    Queue relayed, beyond;            /* see relay.h */
} Wave;

/* Adds light at the hues of `bin` to what a camera path measures besides XYZ. */
KERNEL void add_to_channels(const Wave *wave, int32_t slot, int32_t bin, Spectrum light) {
    const Scene *scene = wave->job->scene;
    if (scene->channels > 0)
        add_responses(scene, bin, light, wave->channels + (int64_t)slot * scene->channels);
}
