#include "geometry/sdf/octree_build.h"

#include <stdlib.h>

#include "geometry/sdf/marchers.h"

/* The cost of a tape is in units of one plain instruction. A spline reads 64 coefficients. */
#define SPLINE_COST 12

/* A marching step is cheap beside a move to another cell, so a cell is split only if:
 *  - its cost, times its area as a fraction of the root's, exceeds LARGE_CELL_COST; or
 *  - its cost exceeds CHEAP_TAPE_COST, and its non-empty children's mean cost is at most
 *    PRUNING_RATIO of that; or
 *  - its cost exceeds COSTLY_TAPE_COST, and its children's total is at most COSTLY_PRUNING_RATIO of
 *    that for each non-empty child, counting at least SURFACE_OCTANTS. So it is enough to cull more
 *    children than a flat surface would. */
#define LARGE_CELL_COST 4
#define CHEAP_TAPE_COST 12
#define PRUNING_RATIO 0.75f
#define COSTLY_TAPE_COST 48
#define COSTLY_PRUNING_RATIO 0.85f
#define SURFACE_OCTANTS 4

/* The least depth for marchers other than segment tracing, which take many steps through the empty
 * space that cells can skip. */
#define MIN_LEVELS_WITHOUT_BOUNDS 5

/* A cell is empty if the field stays this many tolerances from zero. A hit is within one. */
#define EMPTY_TOLERANCES 2

/* The budget for Builder.work, which bounds the build time: a base, and more per instruction. */
#define BASE_BUDGET 1e6
#define BUDGET_PER_INSTRUCTION 4000

/* Memory limits: splitting stops at 128 MiB of tapes, and the grid takes at most 1 MiB. */
#define MAX_WORDS (1 << 25)
#define MAX_GRID_LEVELS 6

/* The hash table starts with so many slots, and grows by this factor to stay half empty. */
#define INITIAL_SLOTS 64
#define SLOT_GROWTH 4

/* A program or a tape in FieldOctree.words. */
typedef struct {
    int32_t first, count;
} WordRun;

typedef struct {
    FieldOctree *octree;
    const Field *field;
    ThreadTeam *team;
    TapePruner pruner;
    double work; /* the total cost of the tapes that have been bounded over child cells */
    int32_t node_capacity, word_capacity;
    WordRun *runs; /* an open-addressed hash table of those stored; a free slot has count 0 */
    int32_t run_count, slot_count;
} Builder;

static bool reserve(Builder *b, int32_t **array, int32_t *capacity, int64_t count) {
    if (count <= *capacity)
        return true;
    int32_t *grown =
        count < 2LL * MAX_WORDS ? realloc(*array, sizeof(int32_t) * 2 * (size_t)count) : NULL;
    if (!grown) {
        team_fail(b->team, STATUS_NO_MEMORY);
        return false;
    }
    *array = grown, *capacity = (int32_t)(2 * count);
    return true;
}

/* The slot that holds these words, or the free one where they belong. */
static WordRun *find_slot(const Builder *b, const int32_t *words, int32_t count) {
    uint32_t key = 0, mask = (uint32_t)b->slot_count - 1;
    for (int32_t i = 0; i < count; i++)
        key = (key + (uint32_t)words[i]) * 0x9e3779b1U; /* Knuth's multiplicative hash */
    for (key = hash(key) & mask; b->runs[key].count > 0; key = (key + 1) & mask)
        if (b->runs[key].count == count && memcmp(b->octree->words + b->runs[key].first, words,
                                                  sizeof(int32_t) * (size_t)count) == 0)
            break;
    return &b->runs[key];
}

static bool grow_hash_table(Builder *b) {
    int32_t old_count = b->slot_count, count = maxi(SLOT_GROWTH * old_count, INITIAL_SLOTS);
    WordRun *old = b->runs, *runs = calloc((size_t)count, sizeof(WordRun));
    if (!runs) {
        team_fail(b->team, STATUS_NO_MEMORY);
        return false;
    }
    b->runs = runs, b->slot_count = count;
    for (int32_t i = 0; i < old_count; i++)
        if (old[i].count > 0)
            *find_slot(b, b->octree->words + old[i].first, old[i].count) = old[i];
    free(old);
    return true;
}

/* Appends the `count` words that were written past the end of `words`, unless an equal run is
 * stored already. Returns the run's index. */
static int32_t intern_words(Builder *b, int32_t count) {
    FieldOctree *octree = b->octree;
    WordRun *slot = find_slot(b, octree->words + octree->word_count, count);
    if (slot->count == 0) {
        *slot = (WordRun){octree->word_count, count};
        b->run_count++;
        octree->word_count += count;
    }
    return slot->first;
}

/* Stores a tape and its program, and returns the leaf node. */
static int32_t store_tape(Builder *b, Tape tape) {
    FieldOctree *octree = b->octree;
    int32_t op_words = sizeof(TapeOp) / sizeof(int32_t);
    int64_t needed = (op_words + 1LL) * tape.count + 3LL * PROGRAM_HEADER_WORDS; /* with padding */
    if (!reserve(b, &octree->words, &b->word_capacity, octree->word_count + needed) ||
        (2 * (b->run_count + 2) > b->slot_count && !grow_hash_table(b)))
        return NODE_OUTSIDE;
    while (octree->word_count % PROGRAM_HEADER_WORDS != 0)
        octree->words[octree->word_count++] = 0;
    int32_t header[PROGRAM_HEADER_WORDS] = {tape.count};
    int32_t *words = octree->words + octree->word_count;
    memcpy(words, header, sizeof header);
    for (int32_t n = 0; n < tape.count; n++)
        memcpy(words + PROGRAM_HEADER_WORDS + n * op_words, &tape.lines[n].op, sizeof(TapeOp));
    int32_t program = intern_words(b, PROGRAM_HEADER_WORDS + tape.count * op_words);
    words = octree->words + octree->word_count;
    words[0] = program;
    for (int32_t n = 0; n < tape.count; n++)
        words[1 + n] = tape.lines[n].source;
    return intern_words(b, 1 + tape.count);
}

static float tape_cost(Tape tape) {
    float cost = 0;
    for (const TapeLine *line = tape.lines; line < tape.lines + tape.count; line++)
        cost += line->op.operation == OP_SPLINE ? SPLINE_COST : 1;
    return cost;
}

/* Up to eight boxes: each is empty and has its node, or else has a pruned tape. */
typedef struct {
    int32_t nodes[8];
    Tape tapes[8];
    float costs[8], total_cost;
    int32_t occupied; /* how many are not empty */
} Children;

static Children classify_boxes(Builder *b, Tape tape, const Bounds *boxes, int32_t count) {
    const Field *field = b->field;
    Vec3 overlap = scale(vec3(1, 1, 1), CELL_OVERLAP * field->octree_half_size);
    Bounds padded[8];
    for (int32_t i = 0; i < count; i++)
        padded[i] = (Bounds){sub(boxes[i].low, overlap), add(boxes[i].high, overlap)};
    bound_over_boxes(&b->pruner, tape, padded, count);
    Children children = {0};
    for (int32_t i = 0; i < count; i++) {
        Interval f = register_interval(result_of(&b->pruner.vm), i);
        Bounds clipped = {max3(padded[i].low, field->bounds.low),
                          min3(padded[i].high, field->bounds.high)};
        if (f.low > EMPTY_TOLERANCES * field->tolerance ||
            max_component(sub(clipped.low, clipped.high)) > 0) {
            children.nodes[i] = NODE_OUTSIDE;
        } else if (f.high < -EMPTY_TOLERANCES * field->tolerance) {
            children.nodes[i] = NODE_INSIDE;
        } else {
            children.tapes[i] = prune_tape(&b->pruner, tape, i);
            if (!children.tapes[i].lines)
                team_fail(b->team, STATUS_NO_MEMORY);
            else
                children.total_cost += children.costs[i] = tape_cost(children.tapes[i]);
            children.occupied++;
        }
    }
    return children;
}

static void free_children(Children *children) {
    for (int i = 0; i < 8; i++)
        free(children->tapes[i].lines);
}

static Bounds octant(Bounds box, int i) {
    Vec3 half = scale(bounds_size(box), 0.5f);
    Vec3 low = add(box.low, vec3(i & 1 ? half.x : 0, i & 2 ? half.y : 0, i & 4 ? half.z : 0));
    return (Bounds){low, add(low, half)};
}

/* Returns the node for these children. Eight equal leaves collapse into one. */
static int32_t store_branch(Builder *b, const int32_t *children) {
    FieldOctree *octree = b->octree;
    if (!node_is_branch(children[0]) && memcmp(children, children + 1, sizeof(int32_t) * 7) == 0)
        return children[0];
    if (!reserve(b, &octree->nodes, &b->node_capacity, octree->node_count + 8LL))
        return NODE_OUTSIDE;
    memcpy(octree->nodes + octree->node_count, children, sizeof(int32_t) * 8);
    octree->node_count += 8;
    return branch_node(octree->node_count - 8);
}

/* Returns the node for a box. Builder.work will not exceed `budget` when it is done; the children
 * share what is left of that in proportion to their costs. */
// NOLINTNEXTLINE(misc-no-recursion): at most OCTREE_LEVELS deep
static int32_t build_node(Builder *b, Tape tape, Bounds box, int depth, double budget) {
    float cost = tape_cost(tape);
    bool is_large = ldexpf(cost, -2 * depth) > LARGE_CELL_COST ||
                    (!needs_segment_bounds((MarcherKind)b->field->marcher) &&
                     depth < MIN_LEVELS_WITHOUT_BOUNDS);
    if (depth == OCTREE_LEVELS || !(is_large || cost > CHEAP_TAPE_COST) ||
        b->work + cost > budget || b->octree->word_count > MAX_WORDS || team_stopped(b->team))
        return store_tape(b, tape);
    b->work += cost;
    Bounds boxes[8];
    for (int i = 0; i < 8; i++)
        boxes[i] = octant(box, i);
    Children children = classify_boxes(b, tape, boxes, 8);
    float max_ratio = cost > COSTLY_TAPE_COST
                          ? COSTLY_PRUNING_RATIO * (float)maxi(children.occupied, SURFACE_OCTANTS)
                          : PRUNING_RATIO * (float)children.occupied;
    bool splits = is_large || children.total_cost <= max_ratio * cost;
    float remaining_cost = children.total_cost;
    for (int i = 0; splits && i < 8; i++) {
        if (!children.tapes[i].lines)
            continue;
        double share =
            (budget - b->work) * children.costs[i] / maxf(remaining_cost, children.costs[i]);
        children.nodes[i] = build_node(b, children.tapes[i], boxes[i], depth + 1, b->work + share);
        remaining_cost -= children.costs[i];
    }
    free_children(&children);
    return splits ? store_branch(b, children.nodes) : store_tape(b, tape);
}

/* The grid has one to eight times as many entries as the tree has nodes, up to its limit. */
static void build_grid(Builder *b, int32_t root) {
    FieldOctree *octree = b->octree;
    while (octree->grid_levels < MAX_GRID_LEVELS &&
           1 << 3 * octree->grid_levels < octree->node_count)
        octree->grid_levels++;
    int32_t levels = octree->grid_levels, mask = (1 << levels) - 1;
    octree->grid = malloc(sizeof(int32_t) << 3 * levels);
    if (!octree->grid)
        team_fail(b->team, STATUS_NO_MEMORY);
    for (int32_t i = 0; octree->grid && i < 1 << 3 * levels; i++) {
        int32_t node = root, shift = levels;
        while (node_is_branch(node) && shift > 0) {
            shift--;
            node = octree_child(octree, node, (i & mask) >> shift, (i >> levels & mask) >> shift,
                                i >> 2 * levels >> shift);
        }
        octree->grid[i] = pack_grid_entry(node, OCTREE_LEVELS - levels + shift);
    }
}

/* The region of FieldOctree.exterior[side]. */
static Bounds exterior_box(const Field *field, int side) {
    Bounds box = field->bounds;
    float *low[] = {&box.low.x, &box.low.y, &box.low.z};
    float *high[] = {&box.high.x, &box.high.y, &box.high.z};
    float h = field->octree_half_size;
    int axis = side / 2;
    for (int earlier = 0; earlier < axis; earlier++)
        *low[earlier] = -h, *high[earlier] = h;
    if (side % 2)
        *low[axis] = h, *high[axis] = maxf(*high[axis], h);
    else
        *high[axis] = -h, *low[axis] = minf(*low[axis], -h);
    return box;
}

static void build_exterior(Builder *b) {
    Bounds boxes[6];
    for (int side = 0; side < 6; side++)
        boxes[side] = exterior_box(b->field, side);
    Children sides = classify_boxes(b, b->pruner.whole, boxes, 6);
    for (int side = 0; side < 6; side++)
        b->octree->exterior[side] =
            sides.tapes[side].lines ? store_tape(b, sides.tapes[side]) : sides.nodes[side];
    free_children(&sides);
}

static void build_tree(Builder *b) {
    Tape whole = b->pruner.whole;
    float h = b->field->octree_half_size;
    Bounds root = {vec3(-h, -h, -h), vec3(h, h, h)};
    double budget = h > 0 ? BASE_BUDGET + BUDGET_PER_INSTRUCTION * (double)whole.count : 0;
    b->octree->register_count = b->pruner.register_count;
    b->octree->whole = store_tape(b, whole);
    build_grid(b, build_node(b, whole, root, 0, budget));
    if (b->field->is_infinite)
        build_exterior(b);
}

Status octree_build(FieldOctree *octree, const Scene *scene, const Field *field, ThreadTeam *team) {
    Builder b = {.octree = octree, .field = field, .team = team};
    *octree = (FieldOctree){0};
    Status status = pruner_start(&b.pruner, scene, field);
    if (status == STATUS_OK)
        build_tree(&b);
    pruner_free(&b.pruner);
    free(b.runs);
    return status == STATUS_OK ? (Status)team->status : status;
}

void octree_free(FieldOctree *octree) {
    free(octree->grid);
    free(octree->nodes);
    free(octree->words);
    *octree = (FieldOctree){0};
}
