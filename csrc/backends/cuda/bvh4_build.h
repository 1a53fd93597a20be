/* Builds a GPU's BVHs on the host, with Embree's SAH builder. */
#pragma once

#include "backends/cuda/bvh4.h"
#include "base/thread_team.h"

/* Host copies of the tables. upload_accelerator sets gpu_accel's pointers to their device
 * copies. */
typedef struct Bvh4Build {
    GpuAccelerator gpu_accel;
    Bvh4Node *nodes;
    Bvh4Primitive *primitives;
    int32_t *mesh_roots;
    FieldOctree *octrees; /* scratch space for upload_accelerator */
    int64_t node_count, primitive_count;
} Bvh4Build;

/* Call bvh4_build_free whatever the status. */
Status bvh4_build(Bvh4Build *build, const Scene *scene, ThreadTeam *team);
void bvh4_build_free(Bvh4Build *build);
