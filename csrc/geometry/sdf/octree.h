/* A field's octree and its traversal. A leaf, or cell, is either proven to hold no surface, or has
 * the tape pruned to that cell. Traversal is stackless: it looks up the leaf at the ray's position,
 * and advances to that leaf's exit. */
#pragma once

#include "scene/tables.h"

/* The greatest depth. The finest cells, 2^-13 of the root, are still wider than CELL_OVERLAP. */
#define OCTREE_LEVELS 13

/* A cell's tape is valid this far outside it, as a fraction of the root's half size. A ray can
 * therefore step past a face, so that rounding cannot leave it in the same cell. */
#define CELL_OVERLAP 0x1p-16f

/* The least relative advance in t from one cell to the next, 4 ulps: progress is guaranteed. */
#define CELL_MIN_ADVANCE 0x1p-21f

/* The half size of the single cell of a field that has no octree: beyond any scene. */
#define UNBOUNDED_CELL 1e15f

/* A node is one int32_t. A non-negative one is a leaf with a tape, at that index in `words`. */
#define NODE_OUTSIDE (-1)      /* a leaf in which the field is positive */
#define NODE_INSIDE (-2)       /* a leaf in which it is negative */
#define NODE_FIRST_BRANCH (-3) /* this, minus the index in `nodes` of a branch's eight children */

KERNEL bool node_has_tape(int32_t node) { return node >= 0; }
KERNEL bool node_is_branch(int32_t node) { return node <= NODE_FIRST_BRANCH; }
KERNEL int32_t branch_node(int32_t first_child) { return NODE_FIRST_BRANCH - first_child; }
KERNEL int32_t node_first_child(int32_t node) { return NODE_FIRST_BRANCH - node; }

/* A grid entry packs a node with its level, which takes the low four bits. */
KERNEL int32_t pack_grid_entry(int32_t node, int32_t level) { return 16 * node + level; }
KERNEL int32_t grid_entry_level(int32_t entry) { return entry & 15; }
KERNEL int32_t grid_entry_node(int32_t entry) { return (entry - grid_entry_level(entry)) / 16; }

/* The words before a program's TapeOps: their count, padded to keep them aligned. */
#define PROGRAM_HEADER_WORDS 4

typedef struct {
    /* The top levels flattened into a dense grid of entries, indexed [z][y][x], so that most
     * lookups take one load. */
    int32_t *grid, grid_levels;
    /* The leaves of an infinite field outside the root, toward -x, +x, -y, +y, -z and +z. Each
     * region excludes those before it. */
    int32_t exterior[6];
    int32_t *nodes, node_count;
    /* Tapes and programs, each distinct one stored once. A program is a header and its TapeOps. A
     * tape is the index of its program, then for each op the Instruction with its constants. */
    int32_t *words, word_count;
    int32_t whole; /* the unpruned tape */
    int32_t register_count;
} FieldOctree;

/* What a traversal reads, copied so that it can stay in registers. */
typedef struct {
    FieldOctree octree;
    float half_size; /* of the root */
    float overstep;  /* how far a ray goes past a cell's face */
    bool is_infinite;
} OctreeView;

/* A point's descent to its leaf. */
typedef struct {
    int32_t x, y, z;     /* in units of the finest cells */
    int32_t node, level; /* the node is 2^level finest cells wide */
} OctreeCursor;

KERNEL OctreeView octree_view(const FieldOctree *octree, const Field *field) {
    return MAKE(OctreeView, *octree,
                field->octree_half_size > 0 ? field->octree_half_size : UNBOUNDED_CELL,
                0.5f * CELL_OVERLAP * field->octree_half_size, field->is_infinite != 0);
}

/* The low bit of each coordinate selects the octant. */
KERNEL int32_t octree_child(const FieldOctree *octree, int32_t node, int32_t x, int32_t y,
                            int32_t z) {
    return octree->nodes[node_first_child(node) + (x & 1) + 2 * (y & 1) + 4 * (z & 1)];
}

KERNEL bool is_in_exterior(const OctreeView *view, Vec3 p) {
    return view->is_infinite & (max_component(abs3(p)) > view->half_size);
}

KERNEL int32_t finest_cell(float half_size, float x) {
    return (int32_t)clampf((x + half_size) * ((1 << (OCTREE_LEVELS - 1)) / half_size), 0,
                           (1 << OCTREE_LEVELS) - 1);
}

/* Looks p up in the grid, or among the exterior leaves. */
KERNEL OctreeCursor octree_start(const OctreeView *view, Vec3 p) {
    float h = view->half_size;
    int32_t x = finest_cell(h, p.x), y = finest_cell(h, p.y), z = finest_cell(h, p.z);
    int32_t levels = view->octree.grid_levels, shift = OCTREE_LEVELS - levels;
    int32_t entry = view->octree.grid[((z >> shift << levels | y >> shift) << levels) | x >> shift];
    const int32_t *leaves = view->octree.exterior;
    int32_t exterior = selecti(fabsf(p.x) > h, selecti(p.x > 0, leaves[1], leaves[0]),
                               selecti(fabsf(p.y) > h, selecti(p.y > 0, leaves[3], leaves[2]),
                                       selecti(p.z > 0, leaves[5], leaves[4])));
    return MAKE(OctreeCursor, x, y, z,
                selecti(is_in_exterior(view, p), exterior, grid_entry_node(entry)),
                grid_entry_level(entry));
}

/* Descends one level, or stays at a leaf. The load is unconditional, so that this vectorises: the
 * tree must have at least one branch. */
KERNEL OctreeCursor octree_descend(const OctreeView *view, OctreeCursor c) {
    bool is_branch = node_is_branch(c.node);
    c.level -= is_branch;
    c.node = selecti(is_branch,
                     octree_child(&view->octree, selecti(is_branch, c.node, NODE_FIRST_BRANCH),
                                  c.x >> c.level, c.y >> c.level, c.z >> c.level),
                     c.node);
    return c;
}

KERNEL OctreeCursor octree_find_leaf(const OctreeView *view, Vec3 p) {
    OctreeCursor c = octree_start(view, p);
    while (node_is_branch(c.node))
        c = octree_descend(view, c);
    return c;
}

/* The t at which a ray oversteps its leaf's far face along one axis. It is now at x, in `cell`. */
KERNEL float leaf_exit_along(const OctreeView *view, bool in_exterior, int32_t cell, int32_t level,
                             float x, float origin, float inverse_direction) {
    float h = view->half_size, toward = sign(inverse_direction);
    int32_t far_cell = ((cell >> level) + (inverse_direction > 0)) << level;
    float face = (float)far_cell * (h / (1 << (OCTREE_LEVELS - 1))) - h;
    float exterior_face = toward * selectf(toward * x > h, FAR, selectf(toward * x < -h, -h, h));
    return (selectf(in_exterior, exterior_face, face) +
            copysignf(view->overstep, inverse_direction) - origin) *
           inverse_direction;
}

/* The t at which a ray leaves the leaf c, which holds its point p at distance t. */
KERNEL float octree_leaf_exit(const OctreeView *view, OctreeCursor c, Vec3 p, Vec3 origin,
                              Vec3 inverse_direction, float t) {
    bool in_exterior = is_in_exterior(view, p);
    float x = leaf_exit_along(view, in_exterior, c.x, c.level, p.x, origin.x, inverse_direction.x);
    float y = leaf_exit_along(view, in_exterior, c.y, c.level, p.y, origin.y, inverse_direction.y);
    float z = leaf_exit_along(view, in_exterior, c.z, c.level, p.z, origin.z, inverse_direction.z);
    return maxf(minf(x, minf(y, z)), t * (1 + CELL_MIN_ADVANCE) + view->overstep);
}
