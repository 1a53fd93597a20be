/* A scene's hierarchies as a GPU reads them: trees four wide, in two tables linked by index. */
#pragma once

#include "geometry/sdf/octree.h"

#define FORK_WIDTH 4
#define FOREST_DEPTH 32

/* A node is the index of a Fork; or NO_TREE; or ~(its first Piece * MAX_PIECES + how many more). */
#define MAX_PIECES 4
#define NO_TREE (-0x7fffffff - 1)

/* One cache line. A spare box is inside out. */
typedef struct {
    _Alignas(16) float planes[6][FORK_WIDTH]; /* low and high x, then y, then z */
    int32_t child[FORK_WIDTH], unused[4];
} Bvh4Node;

/* A face; or a whole object, whose bounds are then the first two corners. */
typedef struct {
    _Alignas(16) Axes corners;
    int32_t object, part;
} Bvh4Primitive;

/* So few faces in world space go into no tree. They are the first pieces, and have a box for each
 * two. Every ray meets every box, which keeps a warp in step. */
#define MAX_PAIRS 32

typedef struct {
    _Alignas(16) Vec3 center;
    _Alignas(16) Vec3 half;
} PairBox;

typedef struct {
    const Bvh4Node *nodes;
    const Bvh4Primitive *primitives;
    const int32_t *mesh_roots; /* for instances, outlets and proxies */
    const FieldOctree *cells;  /* by the row of the field */

    /* Roots. */
    int32_t faces;   /* in world space */
    int32_t objects; /* exact shapes and instances */
    int32_t outlets, fields;

    int32_t loose_faces;
    PairBox pairs[MAX_PAIRS];
} GpuAccelerator;
