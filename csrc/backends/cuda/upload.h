/* Copying a scene and a job to a GPU, through whatever owns its memory. */
#pragma once

#include "backends/cpu/accelerator.h"
#include "backends/cuda/arguments.h"

typedef struct {
    /* Returns the address of the copy, which lives as long as the context says. */
    void *(*copy)(void *context, const void *data, size_t bytes);
    void *context;
} Uploader;

/* As scene_copy: `base_copy` is the copy of `base`, whose tables are not copied again. */
Scene upload_tables(Uploader up, const Scene *scene, const Scene *base, const Scene *base_copy);

struct Bvh4Build;
GpuAccelerator upload_accelerator(Uploader up, const struct Bvh4Build *build,
                                  const Accelerator *accel);

/* With what the survey of another job, or of itself, has learnt. */
Job upload_job(Uploader up, const Job *job, const Job *piloted);

/* What the kernels must be compiled with: see setting.cuh. */
typedef struct {
    uint32_t bsdf_kinds; /* a KIND_BIT for each */
    bool glass, scattering, water, foam, portals;
    bool shapes;    /* exact ones */
    bool instances; /* or any other mesh with a tree of its own: an outlet, or a field's proxy */
    bool complex_waves;    /* waves that sway, or grids of them */
    int32_t block_threads; /* its trees are, so more threads with fewer registers hide their loads
                              better */
    int32_t field_registers;
} Features;

Features features_of(const Scene *scene, const Accelerator *accel);
