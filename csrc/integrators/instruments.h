/* The caller's own rays and photons, and what becomes of them. */
#pragma once

#include "lights/emission.h"

typedef enum { FATE_ESCAPED, FATE_ABSORBED, FATE_TRAPPED } Fate;

typedef struct {
    Vec3d position; /* in the caller's coordinates; NaN on a miss */
    double t;       /* infinite on a miss, where the rest is zero */
    Vec3 normal, shading;
    Vec3 rgb; /* with `row`, the material's colour there */
    int32_t row;
    int32_t object, material; /* the object by the caller's id */
    int32_t steps, portals;   /* through fields, and gone through */
    int32_t is_lost;          /* in either */
    float foam;               /* its cover there */
} QueryHit;

/* Rows of three floats or doubles, as the caller has them. */
typedef struct {
    const char *first;
    int64_t strides[2]; /* in bytes */
    bool is_double;
} Vectors;

typedef struct {
    Vectors origins, directions;
    Vec3d shift;        /* where the core's origin is, for the caller */
    const int32_t *ids; /* the caller's, of each object */
    int64_t count;
    QueryHit *hits;
    int wants_foam;
} Query;

/* One ray. The caller sets the first four and zeroes the rest; the first two are then updated. */
typedef struct {
    Vec3d position, direction;
    int32_t bin;
    float bin_offset;
    double length, optical_length, water_length;
    Vec3 normal;
    Vec3 apparent_position,
        apparent_direction; /* its position and direction, as they are seen back through portals */
    float throughput;
    int32_t object, fate;
    int32_t count, events; /* of vertices, and of those on glass */
} TracedRay;

typedef struct {
    Vec3 position;
    int32_t is_exit; /* of a portal, whose entrance is the vertex before */
} Vertex;

typedef struct {
    TracedRay *rays;
    int64_t count;
    const char *events; /* 'T' or 'R' for each of the first glass surfaces */
    int32_t event_count, max_vertices;
    bool through_mirrors;
    Vertex *vertices; /* [count][room] */
    int32_t room;
} TraceTask;

/* One photon. The caller sets the first three, with the lights in order. */
typedef struct {
    int32_t light, bin;
    float bin_offset;
    float power; /* the light's whole output at this bin, as this photon estimates it */
    float gain;  /* by portals */
    Vec3 position, direction;
    int32_t object, fate;
} Particle;

typedef struct {
    Particle *particles;
    int64_t count;
    EmissionTarget region; /* that distant lights shine on */
} ParticleTask;
