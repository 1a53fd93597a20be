/* A field's marching spaces: an octree whose leaves are proven empty, or hold a pruned tape. */
#pragma once

#include "scene/tables.h"

/* A node is one of these two, or a tape's place in `words`, or -3 - (its first child). */
#define NODE_OUTSIDE (-1)
#define NODE_INSIDE (-2)

/* A cell's tape holds this far beyond it, as a share of the root. */
#define CELL_OVERLAP 0x1p-16f

typedef struct {
    /* The first levels of the tree as a grid, so that most points need one load: for each place, by
     * z, y and x, its node times 16 plus how many levels are left below that. */
    int32_t *grid, grid_levels;
    int32_t beyond[6]; /* past the root's -x, +x, -y...; each less those before it */
    int32_t *nodes, node_count;
    /* A tape is the place of its program, and then each step's source. A program is its number of
     * steps, and then those, aligned. Each is stored once. */
    int32_t *words, word_count;
    int32_t whole; /* the tape before any pruning */
    int32_t register_count;
} FieldOctree;

/* The words before a program's steps, which keep them aligned. */
#define PROGRAM_HEADER_WORDS 4

#define CELL_LEVELS 13

KERNEL int32_t child_of(const FieldOctree *cells, int32_t node, int32_t x, int32_t y, int32_t z) {
    return cells->nodes[-3 - node + (x & 1) + 2 * (y & 1) + 4 * (z & 1)];
}

/* A point on its way down the tree. */
typedef struct {
    int32_t x, y, z;     /* in the finest cells */
    int32_t node, level; /* levels left below the node */
} Descent;

/* Half the side of the tree; one that has no cells is a single cell with no end. */
KERNEL float root_of(const Field *field) {
    return field->octree_half_size > 0 ? field->octree_half_size : 1e15f;
}

KERNEL bool is_beyond(float root, bool is_infinite, Vec3 p) {
    return is_infinite & (max_component(abs3(p)) > root);
}

KERNEL int32_t finest_cell(float root, float x) {
    return (int32_t)clampf((x + root) * ((1 << (CELL_LEVELS - 1)) / root), 0,
                           (1 << CELL_LEVELS) - 1);
}

KERNEL Descent start_descent(const FieldOctree *cells, float root, bool is_infinite, Vec3 p) {
    int32_t x = finest_cell(root, p.x), y = finest_cell(root, p.y), z = finest_cell(root, p.z);
    int32_t levels = cells->grid_levels, below = CELL_LEVELS - levels;
    int32_t top = cells->grid[((z >> below << levels | y >> below) << levels) | x >> below];
    const int32_t *past = cells->beyond;
    int32_t outer = selecti(fabsf(p.x) > root, selecti(p.x > 0, past[1], past[0]),
                            selecti(fabsf(p.y) > root, selecti(p.y > 0, past[3], past[2]),
                                    selecti(p.z > 0, past[5], past[4])));
    Descent d = {x, y, z, selecti(is_beyond(root, is_infinite, p), outer, (top - (top & 15)) / 16),
                 top & 15};
    return d;
}

/* One level, if it is at a branch. The tree must have some. */
KERNEL Descent descend(const FieldOctree *cells, Descent d) {
    bool is_branch = d.node < NODE_INSIDE;
    d.level -= is_branch;
    d.node = selecti(is_branch,
                     child_of(cells, selecti(is_branch, d.node, -3), d.x >> d.level, d.y >> d.level,
                              d.z >> d.level),
                     d.node);
    return d;
}

KERNEL int32_t leaf_at(const FieldOctree *cells, const Field *field, Vec3 p) {
    Descent d = start_descent(cells, root_of(field), field->is_infinite, p);
    while (d.node < NODE_INSIDE)
        d = descend(cells, d);
    return d.node;
}

/* How far a ray goes to pass the far side of its leaf along one axis, by `past`. `cell` and `x` are
 * where it is. */
KERNEL float leaf_exit(float root, float past, bool beyond, int32_t cell, int32_t level, float x,
                       float origin, float rate) {
    float inner =
        (float)(((cell >> level) + (rate > 0)) << level) * (root / (1 << (CELL_LEVELS - 1))) - root;
    float ahead = sign(rate) * x,
          outer = sign(rate) * selectf(ahead > root, FAR, selectf(ahead < -root, -root, root));
    return (selectf(beyond, outer, inner) + copysignf(past, rate) - origin) * rate;
}
