/* What the host hands to the kernels. Every pointer here is an address on the GPU. */
#pragma once

#include "backends/cuda/bvh4.h"
#include "wavefront/wavefront.h"

/* The job has no scene, pass or photons: each thread gives it those. */
typedef struct {
    Scene scene;
    GpuAccelerator gpu_accel;
    Job job;
} LaunchParams;

/* What all the threads of a render share, from launch to launch. */
typedef struct {
    int32_t status; /* the host cancels by setting it */
    Counts counts;
} LaunchStatus;

/* One launch takes several passes, or parts of them. Their paths are numbered straight through. */
typedef struct {
    Pass pass;
    int32_t first, end; /* of its paths */
    int32_t map, block; /* its photons' Mapping, and its block of samples or NONE */
} PassRange;

/* Photons land in a heap in any order. Tags put them back in one that never changes. */
typedef struct {
    int32_t part, path, turn;
} PhotonTag;

typedef struct {
    Photon *photons;
    PhotonTag *tags; /* or NULL */
    int32_t *counts; /* by path; and then how many the part's earlier paths left */
    uint64_t *size;  /* goes on counting past the capacity */
    uint64_t capacity;
} PhotonBuffer;

/* The photons that one pass left on surfaces, or in volumes. */
typedef struct {
    int32_t count, first; /* among the launch's points */
    int32_t has_hot_spots;
    PhotonMap map;
} PassMap;

/* The parts of a vertex's Lobe and Paint that only gloss needs. */
typedef struct {
    _Alignas(16) float roughness;
    float eta, outer_ior;
    int32_t table, material;
} DeferredBsdf;

/* All that a gather reads of its camera path. */
typedef struct {
    Spectrum throughput, color; /* the second, and the odds, are its Paint's */
    Vec3 position, normal, shading, direction;
    float radius, height, offset_epsilon, arrival_pdf;
    Sampler sampler;
    float radiance_so_far, inverse_probability;
    int32_t depth, map;
    int32_t previous; /* the same path's, counted from 1; or 0 */
    uint16_t bin;
    uint8_t kind;
    bool is_dispersed;
    DeferredBsdf bsdf;
} DeferredGather;

/* A gather's Find, times its trials. */
typedef struct {
    Vec3 xyz;
    int32_t previous;
    Spectrum light;
    int32_t bin, layer;
} GatherResult;

typedef union {
    DeferredGather gather;
    GatherResult result; /* once it is done */
} GatherSlot;

/* The gathers that camera paths have put off. First gathers fill it from the start, and the later
 * ones, which are wide, from the end. */
typedef struct {
    GatherSlot *slots;
    int32_t *last;     /* by path, as `earlier` is */
    uint64_t *counter; /* the first gathers, plus LATER_GATHER_UNIT for each later one. It goes on
                          counting */
    int32_t capacity;
} GatherQueue;

#define LATER_GATHER_UNIT (1 << 28)

/* `samples` are as trace_camera_paths leaves them, and the rest as in the CPU's Film. */
typedef struct {
    const PassRange *ranges;
    int32_t range_count;
    const float *samples;
    int32_t layers;
    Vec3d *xyz;
    double *channels;
    Vec3 *blocks;
    double weight;
} FilmArguments;

/* Room for the maps, with their boxes. */
#define MAP_BYTES_PER_LEAF (sizeof(PhotonLeaf) + 64)
#define MAP_BYTES_PER_PASS (MAP_BYTES_PER_LEAF + (size_t)MAX_LEVELS * 512)

/* The threads in a block of the kernels that make maps. */
enum { WIDE_THREADS = 1024, PACKING_THREADS = 512 };

/* Noise is judged by a block for each square of this many pixels. */
#define VARIANCE_TILE 16
