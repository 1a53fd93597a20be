/* Building the Forest with Embree, on the CPU. */
#pragma once

#include "backends/cuda/bvh4.h"
#include "base/thread_team.h"

/* The forest's tables are those here. */
typedef struct Bvh4Build {
    GpuAccelerator gpu_accel;
    Bvh4Node *nodes;
    Bvh4Primitive *primitives;
    int32_t *mesh_roots;
    FieldOctree *cells; /* room for them */
    int64_t node_count, primitive_count;
} Bvh4Build;

/* Whatever the status, free it with bvh4_build_free. */
Status bvh4_build(Bvh4Build *build, const Scene *scene, ThreadTeam *team);
void bvh4_build_free(Bvh4Build *build);
