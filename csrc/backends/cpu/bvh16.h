/* The faces that are in world space, in a tree sixteen wide. Embree's builder makes it, and
 * simd/climb.h takes rays through it. */
#pragma once

#include "base/thread_team.h"
#include "geometry/bvh_common.h"
#include "geometry/ray_batch.h"

#define TREE_WIDTH 16
#define TREE_DEPTH 24

/* A Branch, or one byte into a Twig. */
typedef const char *Shoot;

/* A spare box is inside out. */
typedef struct {
    _Alignas(64) float planes[6][TREE_WIDTH]; /* low and high x, then y, then z */
    Shoot child[TREE_WIDTH];
} Branch;

/* A spare face repeats the first. */
typedef struct {
    _Alignas(64) float corners[9][TREE_WIDTH];
    struct {
        int32_t object, part;
    } ids[TREE_WIDTH];
} Twig;

typedef struct {
    struct RTCBVHTy *storage;
    Shoot root; /* NULL if there are no faces */
    Bounds bounds;
    float grain; /* the mean width of a face */
} Tree;

KERNEL bool is_twig(Shoot shoot) { return (uintptr_t)shoot & 1; }
KERNEL const Twig *as_twig(Shoot shoot) { return (const Twig *)(shoot - 1); }

struct Accelerator;
struct RTCDeviceTy;

/* Embree's own errors are left with the device. Whatever the status, free it with tree_free. */
Status tree_build(struct Accelerator *accel, size_t face_count, struct RTCDeviceTy *device,
                  ThreadTeam *team);
void tree_free(Tree *tree);
