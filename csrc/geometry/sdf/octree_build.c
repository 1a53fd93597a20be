#include "geometry/sdf/octree_build.h"

#include <stdlib.h>

/* A step costs little beside a move to another cell. So a cell is split only while its tape's cost
 * times its share of the root's area is above the first of these; or while the cost is above the
 * second, and splitting prunes it; or above the third, and splitting so much as narrows it down. */
#define WORTH_SPLITTING 4
#define CHEAP_TAPE 12
#define DEAR_TAPE 48
#define SLOW_MARCHERS_LEVELS 5 /* those take many steps through what cells could skip */

/* The work of a build, as in Builder.spent: at most this, and so many for each instruction. */
#define BASE_BUDGET 1e6
#define BUDGET_PER_LINE 4000

#define MAX_WORDS (1 << 25)
#define MAX_GRID_LEVELS 6

typedef struct {
    FieldOctree *cells;
    const Field *field;
    ThreadTeam *team;
    TapePruner pruner;
    double spent; /* the sum of the costs of the tapes that it has split */
    int32_t node_room, word_room;
    struct {
        int32_t first, count;
    } *known; /* a hash table of the runs of words */
    int32_t known_count, known_room;
} Builder;

static bool reserve(Builder *b, int32_t **array, int32_t *room, int64_t count) {
    if (count <= *room)
        return true;
    int32_t *grown =
        count < 2LL * MAX_WORDS ? realloc(*array, sizeof(int32_t) * 2 * (size_t)count) : NULL;
    if (!grown) {
        team_fail(b->team, STATUS_NO_MEMORY);
        return false;
    }
    *array = grown, *room = (int32_t)(2 * count);
    return true;
}

/* The slot that has these words, or the free one where they belong. */
static int32_t slot_of(const Builder *b, const int32_t *words, int32_t count) {
    uint32_t key = 0, mask = (uint32_t)b->known_room - 1;
    for (int32_t i = 0; i < count; i++)
        key = (key + (uint32_t)words[i]) * 0x9e3779b1U;
    for (key = hash(key) & mask; b->known[key].count > 0; key = (key + 1) & mask)
        if (b->known[key].count == count && memcmp(b->cells->words + b->known[key].first, words,
                                                   sizeof(int32_t) * (size_t)count) == 0)
            break;
    return (int32_t)key;
}

static bool grow_known(Builder *b) {
    Builder old = *b;
    b->known_room = maxi(4 * old.known_room, 64);
    b->known = calloc((size_t)b->known_room, sizeof *b->known);
    if (!b->known) {
        *b = old;
        team_fail(b->team, STATUS_NO_MEMORY);
        return false;
    }
    for (int32_t i = 0; i < old.known_room; i++)
        if (old.known[i].count > 0)
            b->known[slot_of(b, b->cells->words + old.known[i].first, old.known[i].count)] =
                old.known[i];
    free(old.known);
    return true;
}

/* Keeps the `count` words that follow the last, unless they are known. Returns their place. */
static int32_t keep_words(Builder *b, int32_t count) {
    FieldOctree *c = b->cells;
    int32_t slot = slot_of(b, c->words + c->word_count, count);
    if (b->known[slot].count == 0) {
        b->known[slot].first = c->word_count, b->known[slot].count = count;
        b->known_count++;
        c->word_count += count;
    }
    return b->known[slot].first;
}

static int32_t store(Builder *b, Tape tape) {
    FieldOctree *c = b->cells;
    int32_t step_words = sizeof(TapeOp) / sizeof(int32_t);
    if (!reserve(b, &c->words, &b->word_room,
                 c->word_count + (step_words + 1LL) * tape.count + 3LL * PROGRAM_HEADER_WORDS) ||
        (2 * b->known_count + 4 > b->known_room && !grow_known(b)))
        return NODE_OUTSIDE;
    while (c->word_count % PROGRAM_HEADER_WORDS != 0)
        c->words[c->word_count++] = 0;
    int32_t head[PROGRAM_HEADER_WORDS] = {tape.count}, *words = c->words + c->word_count;
    memcpy(words, head, sizeof head);
    for (int32_t n = 0; n < tape.count; n++)
        memcpy(words + PROGRAM_HEADER_WORDS + n * step_words, &tape.lines[n].step, sizeof(TapeOp));
    int32_t program = keep_words(b, PROGRAM_HEADER_WORDS + tape.count * step_words);
    c->words[c->word_count] = program;
    for (int32_t n = 0; n < tape.count; n++)
        c->words[c->word_count + 1 + n] = tape.lines[n].source;
    return keep_words(b, 1 + tape.count);
}

static float cost_of(Tape tape) {
    float cost = 0;
    for (const Line *line = tape.lines; line < tape.lines + tape.count; line++)
        cost += line->step.operation == OP_SPLINE ? 12 : 1;
    return cost;
}

/* What a tape becomes in each of some boxes: a node if it is empty there, or else a tape. */
typedef struct {
    int32_t nodes[8];
    Tape tapes[8];
    float costs[8], cost;
    int32_t occupied;
} Parts;

static Parts parts_in(Builder *b, Tape tape, const Bounds *boxes, int32_t count) {
    const Field *field = b->field;
    Vec3 overlap = scale(vec3(1, 1, 1), CELL_OVERLAP * field->octree_half_size);
    Bounds grown[8];
    for (int32_t i = 0; i < count; i++)
        grown[i] = (Bounds){sub(boxes[i].low, overlap), add(boxes[i].high, overlap)};
    bound_over_boxes(&b->pruner, tape, grown, count);
    const Register *result = result_of(&b->pruner.machine);
    Parts parts = {0};
    for (int32_t i = 0; i < count; i++) {
        Bounds common = {max3(grown[i].low, field->bounds.low),
                         min3(grown[i].high, field->bounds.high)};
        if (result->part[0][i] > 2 * field->tolerance ||
            max_component(sub(common.low, common.high)) > 0) {
            parts.nodes[i] = NODE_OUTSIDE;
        } else if (result->part[1][i] < -2 * field->tolerance) {
            parts.nodes[i] = NODE_INSIDE;
        } else {
            parts.tapes[i] = pruned_for(&b->pruner, tape, i);
            if (!parts.tapes[i].lines)
                team_fail(b->team, STATUS_NO_MEMORY);
            else
                parts.cost += parts.costs[i] = cost_of(parts.tapes[i]);
            parts.occupied++;
        }
    }
    return parts;
}

static void free_parts(Parts *parts) {
    for (int i = 0; i < 8; i++)
        free(parts->tapes[i].lines);
}

static Bounds octant(Bounds box, int i) {
    Vec3 half = scale(bounds_size(box), 0.5f);
    Vec3 low = add(box.low, vec3(i & 1 ? half.x : 0, i & 2 ? half.y : 0, i & 4 ? half.z : 0));
    return (Bounds){low, add(low, half)};
}

/* Eight equal leaves are one. */
static int32_t branch(Builder *b, const int32_t *children) {
    FieldOctree *c = b->cells;
    if (children[0] >= NODE_INSIDE && memcmp(children, children + 1, sizeof(int32_t) * 7) == 0)
        return children[0];
    if (!reserve(b, &c->nodes, &b->node_room, c->node_count + 8LL))
        return NODE_OUTSIDE;
    memcpy(c->nodes + c->node_count, children, sizeof(int32_t) * 8);
    c->node_count += 8;
    return -3 - (c->node_count - 8);
}

/* `allowance` is the most that the builder will have spent when it is done here. Each child gets a
 * share of what is left, by its cost. */
// NOLINTNEXTLINE(misc-no-recursion): to CELL_LEVELS at most
static int32_t split(Builder *b, Tape tape, Bounds box, int level, double allowance) {
    float cost = cost_of(tape);
    bool is_large = ldexpf(cost, -2 * level) > WORTH_SPLITTING ||
                    (b->field->marcher != MARCHER_SEGMENT && level < SLOW_MARCHERS_LEVELS);
    if (level == CELL_LEVELS || !(is_large || cost > CHEAP_TAPE) || b->spent + cost > allowance ||
        b->cells->word_count > MAX_WORDS || team_stopped(b->team))
        return store(b, tape);
    b->spent += cost;
    Bounds boxes[8];
    for (int i = 0; i < 8; i++)
        boxes[i] = octant(box, i);
    Parts parts = parts_in(b, tape, boxes, 8);
    float shares =
        cost > DEAR_TAPE ? 0.85f * (float)maxi(parts.occupied, 4) : 0.75f * (float)parts.occupied;
    bool pays = is_large || parts.cost <= shares * cost;
    for (int i = 0; pays && i < 8; i++) {
        if (!parts.tapes[i].lines)
            continue;
        double share = (allowance - b->spent) * parts.costs[i] / maxf(parts.cost, parts.costs[i]);
        parts.nodes[i] = split(b, parts.tapes[i], boxes[i], level + 1, b->spent + share);
        parts.cost -= parts.costs[i];
    }
    free_parts(&parts);
    return pays ? branch(b, parts.nodes) : store(b, tape);
}

/* With about as many places as the tree has nodes, or up to eight times more. */
static void make_grid(Builder *b, int32_t root) {
    FieldOctree *c = b->cells;
    while (c->grid_levels < MAX_GRID_LEVELS && 1 << 3 * c->grid_levels < c->node_count)
        c->grid_levels++;
    int32_t levels = c->grid_levels, mask = (1 << levels) - 1;
    c->grid = malloc(sizeof(int32_t) << 3 * levels);
    if (!c->grid)
        team_fail(b->team, STATUS_NO_MEMORY);
    for (int32_t i = 0; c->grid && i < 1 << 3 * levels; i++) {
        int32_t node = root, left = levels;
        while (node < NODE_INSIDE && left > 0) {
            left--;
            node = child_of(c, node, (i & mask) >> left, (i >> levels & mask) >> left,
                            i >> 2 * levels >> left);
        }
        c->grid[i] = 16 * node + CELL_LEVELS - levels + left;
    }
}

static Bounds beyond_root(const Field *field, int side) {
    Bounds box = field->bounds;
    float *low[] = {&box.low.x, &box.low.y, &box.low.z};
    float *high[] = {&box.high.x, &box.high.y, &box.high.z};
    for (int axis = 0; axis < side / 2; axis++)
        *low[axis] = -field->octree_half_size, *high[axis] = field->octree_half_size;
    if (side % 2)
        *low[side / 2] = field->octree_half_size,
                    *high[side / 2] = maxf(*high[side / 2], field->octree_half_size);
    else
        *high[side / 2] = -field->octree_half_size,
                     *low[side / 2] = minf(*low[side / 2], -field->octree_half_size);
    return box;
}

static void build(Builder *b) {
    FieldOctree *cells = b->cells;
    Tape whole = b->pruner.whole;
    Vec3 corner = scale(vec3(1, 1, 1), b->field->octree_half_size);
    double budget =
        b->field->octree_half_size > 0 ? BASE_BUDGET + BUDGET_PER_LINE * (double)whole.count : 0;
    cells->register_count = b->pruner.register_count;
    cells->whole = store(b, whole);
    make_grid(b, split(b, whole, (Bounds){negate(corner), corner}, 0, budget));
    if (!b->field->is_infinite)
        return;
    Bounds boxes[6];
    for (int side = 0; side < 6; side++)
        boxes[side] = beyond_root(b->field, side);
    Parts parts = parts_in(b, whole, boxes, 6);
    for (int side = 0; side < 6; side++)
        cells->beyond[side] =
            parts.tapes[side].lines ? store(b, parts.tapes[side]) : parts.nodes[side];
    free_parts(&parts);
}

Status octree_build(FieldOctree *cells, const Scene *scene, const Field *field, ThreadTeam *team) {
    Builder b = {.cells = cells, .field = field, .team = team};
    *cells = (FieldOctree){0};
    Status status = pruner_start(&b.pruner, scene, field);
    if (status == STATUS_OK)
        build(&b);
    pruner_free(&b.pruner);
    free(b.known);
    return status == STATUS_OK ? (Status)team->status : status;
}

void octree_free(FieldOctree *cells) {
    free(cells->grid);
    free(cells->nodes);
    free(cells->words);
    *cells = (FieldOctree){0};
}
