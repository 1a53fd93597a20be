/* The state of one path, from the camera or from a light. */
#pragma once

#include "geometry/portal.h"
#include "math/sampler.h"
#include "shading/material.h"
#include "wavefront/job.h"

/* The parts into which a picture's light is split. */
typedef enum { LAYER_DIRECT, LAYER_INDIRECT, LAYER_CAUSTIC } Layer;
enum { LAYER_COUNT = LAYER_CAUSTIC + 1 };

KERNEL Layer layer_of(int32_t segments, bool is_caustic) {
    return is_caustic ? LAYER_CAUSTIC : segments <= 2 ? LAYER_DIRECT : LAYER_INDIRECT;
}

/* A camera path's estimate so far. */
typedef struct {
    Spectrum traced[LAYER_COUNT];
    Vec3 gathered[LAYER_COUNT]; /* XYZ from photons, which have their own wavelengths */
} PathRadiance;

typedef struct {
    PathRadiance *radiance;
    float pdf; /* of the last scattering, per solid angle; 1 if it was specular */

    /* The merge radius is footprint + max(blur_radius, max_blur_radius). */
    float footprint;       /* of the pixel, in m */
    float blur;            /* the angle by which rough vertices have widened the path, in rad */
    float blur_radius;     /* what that has added since the last merge, in m */
    float max_blur_radius; /* at any earlier merge: a path that went far meets sparse photons */

    float merge_eta;           /* at the latest vertex that merged: see photon_map/photon.h */
    bool has_gathered;         /* whether there is such a vertex */
    bool has_scattered_widely; /* whether it was other than forward scattering in a medium */
    bool is_caustic;           /* whether a glossy or specular vertex has followed it */
    bool was_specular;         /* at the last vertex, so no light was sampled there */
    bool was_connected;        /* to a photon, there: see integrators/vertex_connection.h */
} CameraPathState;

/* What integrators/sensor_paths.h needs of a light path's earlier vertices. */
typedef struct {
    float last_pdf;       /* of the last scattering, per projected solid angle; 0 if specular */
    float rough_distance; /* from the last vertex that was not specular to the last vertex, in m */
    bool has_rough_vertex;
    bool was_in_medium; /* at the last vertex */
} SensorPathState;

typedef struct {
    int32_t light;
    Vec2 primary;          /* see lights/emission_target.h */
    float primary_density; /* the pass's light paths for each unit of area there */
    float density;         /* and for each unit of EmissionSample.measure */
    Vec3 origin, direction;
    float origin_inverse_pdf; /* as in EmissionOrigin */
    float cosine;             /* of `direction`, at an area light */
    float other_pdfs;         /* as in Photon */
    bool has_scattered;       /* in a medium */
    SensorPathState sensor;
} LightPathState;

#define IN_MEDIUM (-2) /* in place of an object */

typedef struct {
    Spectrum throughput; /* a light path's is its power, in W */
    Sampler sampler;
    int32_t bin;          /* of the hero wavelength */
    float bin_offset;     /* how far across that it is, in [0, 1) */
    float roulette_scale; /* makes the throughput 1 at the start, and undoes eta^2 and portals */
    int32_t medium;       /* a material */
    bool is_dispersed;    /* whether the secondary wavelengths have been terminated */
    bool is_unfinished;   /* among portals or in a field; it then has no object and no throughput */

    /* The latest segment. */
    Vec3 from, direction; /* `from` is where its start appears from its end, through any portals */
    int32_t portals;      /* that it went through */
    float travelled;      /* its length */
    float free_distance;  /* from the last surface on it, null surfaces included */

    /* The vertex that ends it. */
    int32_t object, part; /* the object may be IN_MEDIUM, or NONE if the path left the scene */
    int32_t material;
    bool entering;        /* whether it hit the front */
    SurfacePoint surface; /* with both normals turned to face the path */
    Interface interface;  /* at a dielectric */
    LobeColor lobe;

    union { /* by Wavefront.is_light_path */
        CameraPathState camera;
        LightPathState photon;
    };
} Path;

/* What portals have done to a path. It is kept only in scenes that have any. */
typedef struct {
    PortalExit checkpoint;    /* see detects_cycle */
    float scale_factor, gain; /* of its lengths, and of a light path's power */
    int32_t depth, copies;    /* portals gone through, and outlets among those */
} PortalState;

/* A camera path's, without caustics, as a mean over its wavelengths. */
KERNEL float radiance_so_far(const Path *path) {
    const Spectrum *layers = path->camera.radiance->traced;
    return mean(plus(layers[LAYER_DIRECT], layers[LAYER_INDIRECT]));
}

/* A camera path merges at every diffuse vertex, and at a glossy one if it has not yet merged. */
KERNEL bool gathers_photons(ScatterKind kind, const CameraPathState *state) {
    return is_diffuse(kind) || (!is_specular(kind) && !state->has_gathered);
}

/* The merge radius `distance` metres after the path's last vertex. */
KERNEL float radius_after(const Pass *pass, const CameraPathState *state, float distance) {
    return state->footprint + pass->spread * distance +
           maxf(state->blur_radius + state->blur * distance, state->max_blur_radius);
}

/* And at its latest vertex, where it is never so small that rounding shows. */
KERNEL float gather_radius(const Path *path) {
    const CameraPathState *state = &path->camera;
    return maxf(state->footprint + maxf(state->blur_radius, state->max_blur_radius),
                2 * path->surface.offset_epsilon);
}
