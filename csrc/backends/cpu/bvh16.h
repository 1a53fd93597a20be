/* A 16-wide BVH over the world-space triangles, so that one ray tests a whole node in a few SIMD
 * instructions. Embree's SAH builder makes it, and simd/bvh_traversal.h traverses it. */
#pragma once

#include "base/thread_team.h"
#include "geometry/bvh_common.h"
#include "geometry/ray_batch.h"

#define BVH16_WIDTH 16

/* The size of the traversal stack. The builder is held to two levels fewer. */
#define BVH16_MAX_DEPTH 24

/* A tagged pointer: to a Bvh16Node, or to a Bvh16Leaf with the low bit set. */
typedef const char *Bvh16Ref;

/* An interior node. Unused children have inverted boxes, which no ray hits. */
typedef struct {
    _Alignas(64) float planes[BVH_PLANES][BVH16_WIDTH];
    Bvh16Ref child[BVH16_WIDTH];
} Bvh16Node;

/* Row 3 k + axis of `vertices` holds that coordinate of vertex k. Unused slots repeat the first
 * triangle. */
typedef struct {
    _Alignas(64) float vertices[9][BVH16_WIDTH];
    struct {
        int32_t object, part;
    } ids[BVH16_WIDTH];
} Bvh16Leaf;

typedef struct {
    struct RTCBVHTy *storage;
    Bvh16Ref root; /* NULL if there are no triangles */
    Bounds bounds;
    float mean_triangle_size; /* the mean of the longest sides of their bounds */
} Bvh16;

KERNEL bool bvh16_is_leaf(Bvh16Ref ref) { return (uintptr_t)ref & 1; }
KERNEL const Bvh16Leaf *bvh16_leaf(Bvh16Ref ref) { return (const Bvh16Leaf *)(ref - 1); }

struct Accelerator;
struct RTCDeviceTy;

/* Errors in Embree are left for embree_status. Call bvh16_free whatever the status. */
Status bvh16_build(struct Accelerator *accel, size_t triangle_count, struct RTCDeviceTy *device,
                   ThreadTeam *team);
void bvh16_free(Bvh16 *bvh);
