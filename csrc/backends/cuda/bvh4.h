/* A scene's acceleration structures on a GPU: 4-wide BVHs, which share one table of interior nodes
 * and one of primitives. */
#pragma once

#include "geometry/bvh_common.h"
#include "geometry/sdf/octree.h"

#define BVH4_WIDTH 4

/* Sizes the traversal stack. The builder is held to two levels fewer. */
#define BVH4_MAX_DEPTH 32

/* A node reference is the index of a Bvh4Node if it is >= 0; or BVH4_EMPTY; or a leaf, encoded as
 * ~(first primitive * BVH4_MAX_LEAF_SIZE + primitive count - 1). */
#define BVH4_MAX_LEAF_SIZE 4
#define BVH4_EMPTY (-0x7fffffff - 1)

/* An interior node, padded to one 128-byte cache line. Unused children have inverted boxes. */
typedef struct {
    _Alignas(16) float planes[BVH_PLANES][BVH4_WIDTH];
    int32_t child[BVH4_WIDTH], unused[4];
} Bvh4Node;

/* A triangle or a whole object, padded to three 16-byte loads. */
typedef struct {
    union {
        TriangleVertices vertices; /* if part != NONE */
        Bounds bounds;             /* otherwise */
    };
    int32_t object; /* NONE in the BVH of a shared mesh */
    int32_t part;   /* the triangle's index in its mesh */
    int32_t unused;
} Bvh4Primitive;

/* Up to twice this many world-space triangles get no BVH. They are the first primitives, with one
 * box for each pair. Every ray tests every box, so a warp does not diverge. One bit each in a
 * mask. */
#define MAX_TRIANGLE_PAIRS 32

typedef struct {
    _Alignas(16) Vec3 center;
    _Alignas(16) Vec3 half;
} TrianglePairBox;

typedef struct {
    const Bvh4Node *nodes;
    const Bvh4Primitive *primitives;
    const int32_t *mesh_roots;  /* by mesh: for instances, outlets and SDF proxies */
    const FieldOctree *octrees; /* indexed like Scene.fields */

    /* The root of each top-level BVH. */
    int32_t triangles; /* in world space */
    int32_t objects;   /* analytic shapes and instances */
    int32_t outlets, fields;

    int32_t brute_force_triangles; /* their count; if not 0, `triangles` is empty */
    TrianglePairBox pairs[MAX_TRIANGLE_PAIRS];
} GpuAccelerator;
