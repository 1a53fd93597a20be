#include "host/guide_fit.h"

#include <stdlib.h>

#define VOTES_PER_ESTIMATE 8
#define EVEN_SHARE 0.02

/* Imagined votes in each quarter of a cell, so that a quarter with none is not starved. */
#define DOUBT 0.25

typedef struct {
    TrainingSample *samples; /* the ones inside it */
    int32_t count;
    uint64_t key;
    int level; /* 0 is a whole square */
} Node;

/* Ties are broken by mass, so that the order does not depend on the C library. */
static int by_key(const void *a, const void *b) {
    const TrainingSample *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->mass > y->mass) - (x->mass < y->mass);
}

void sort_training_samples(TrainingSample *samples, int32_t count) {
    qsort(samples, (size_t)count, sizeof(TrainingSample), by_key);
}

static uint64_t keys_in(int level) { return (uint64_t)1 << 2 * (GUIDE_LEVELS - level); }
static double area_of(int level) { return ldexp(4, -2 * level); }
static bool is_cell(Node n, int32_t samples) {
    return n.count <= samples || n.level == GUIDE_LEVELS;
}

/* The node at `key` and `level`, which takes its votes off the front of `rest`. */
static Node take_node(Node *rest, uint64_t key, int level) {
    Node node = {rest->samples, 0, key, level};
    while (node.count < rest->count && rest->samples[node.count].key - key < keys_in(level))
        node.count++;
    rest->samples += node.count;
    rest->count -= node.count;
    return node;
}

static double mass_of(Node node) {
    double mass = 0;
    for (int32_t i = 0; i < node.count; i++)
        mass += node.samples[i].mass;
    return mass;
}

/* The variance is least when a cell's chance follows the root of its area times that integral. */
static void weigh_node(Node node) {
    if (is_cell(node, VOTES_PER_ESTIMATE)) {
        double mass = sqrt(area_of(node.level) * mass_of(node));
        for (int32_t i = 0; i < node.count; i++)
            node.samples[i].mass = mass / node.count;
        return;
    }
    for (uint64_t quarter = 0; quarter < 4; quarter++)
        weigh_node(take_node(&node, node.key + quarter * keys_in(node.level + 1), node.level + 1));
}

void weigh_training_samples(TrainingSample *samples, int32_t count, double share) {
    Node all = {samples, count, 0, 0};
    for (Node rest = all; rest.count > 0;)
        weigh_node(take_node(&rest, rest.samples->key / keys_in(0) * keys_in(0), 0));
    double total = mass_of(all);
    for (int32_t i = 0; i < count; i++)
        samples[i].mass *= share / total;
}

static bool add_cell(EmissionGuide *guide, GuideCell cell) {
    if (guide->cell_count == guide->capacity) {
        int32_t capacity = maxi(2 * guide->capacity, 1024);
        GuideCell *cells = realloc(guide->cells, sizeof(GuideCell) * (size_t)capacity);
        if (!cells)
            return false;
        guide->cells = cells;
        guide->capacity = capacity;
    }
    guide->cells[guide->cell_count++] = cell;
    return true;
}

/* Leaves each cell's own chance in `before`. */
static bool fit_node(EmissionGuide *guide, Node node, int32_t per_cell, Vec2 corner, double voted,
                     double even) {
    float width = ldexpf(2, -node.level);
    if (is_cell(node, per_cell))
        return add_cell(guide, (GuideCell){node.key, voted + even, corner, width, 0});
    double count = node.count, mass = mass_of(node);
    for (uint64_t quarter = 0; quarter < 4; quarter++) {
        Node child = take_node(&node, node.key + quarter * keys_in(node.level + 1), node.level + 1);
        double share = mass > 0 ? mass_of(child) / mass : 0.25;
        Vec2 at = vec2(corner.x + (quarter & 1 ? width / 2 : 0),
                       corner.y + (quarter & 2 ? width / 2 : 0));
        if (!fit_node(guide, child, per_cell, at,
                      voted * (share * count + DOUBT) / (count + 4 * DOUBT), even / 4))
            return false;
    }
    return true;
}

/* From the chances in `before` to densities and running sums. */
static void normalize_cells(EmissionGuide *guide) {
    double total = 0, before = 0;
    for (int32_t i = 0; i < guide->cell_count; i++)
        total += guide->cells[i].cdf;
    for (int32_t i = 0; i < guide->cell_count; i++) {
        GuideCell *cell = &guide->cells[i];
        double probability = cell->cdf / total;
        cell->density = (float)(probability / cell->width / cell->width);
        cell->cdf = before;
        before += probability;
    }
}

/* The density that half of the eight places around the cell reach. */
static float density_around(const EmissionGuide *guide, const GuideCell *cell) {
    float most[4] = {0};
    for (int32_t k = 0; k < 9; k++) {
        int32_t column = k % 3, row = k / 3;
        Vec2 at = vec2(cell->corner.x + cell->width * (0.75f * (float)column - 0.25f),
                       cell->corner.y + cell->width * (0.75f * (float)row - 0.25f));
        float density = k == 4 ? 0 : guide_density(guide, light_of(cell), at);
        for (int32_t rank = 0; rank < 4; rank++) {
            float lesser = minf(most[rank], density);
            most[rank] = maxf(most[rank], density);
            density = lesser;
        }
    }
    return most[3];
}

/* A cell that was unlucky in the vote would send few and heavy photons, which show as a blotch. */
static void fill_holes(EmissionGuide *guide) {
    for (int32_t i = 0; i < guide->cell_count; i++) {
        GuideCell *cell = &guide->cells[i];
        cell->cdf = (double)maxf(cell->density, density_around(guide, cell)) * square(cell->width);
    }
    normalize_cells(guide);
}

Status guide_fit(EmissionGuide *guide, TrainingSample *samples, int32_t count, int32_t per_cell,
                 const float *light_cdf, int32_t lights) {
    Node rest = {samples, count, 0, 0};
    guide->cell_count = 0;
    for (int32_t light = 0; light < lights; light++) {
        Node root = take_node(&rest, (uint64_t)light * keys_in(0), 0);
        double even = EVEN_SHARE * (light_cdf[light + 1] - light_cdf[light]);
        if (!fit_node(guide, root, per_cell, vec2(-1, -1), mass_of(root), even)) {
            guide->cell_count = 0;
            return STATUS_NO_MEMORY;
        }
    }
    normalize_cells(guide);
    fill_holes(guide);
    return STATUS_OK;
}

void guide_free(EmissionGuide *guide) {
    free(guide->targets);
    free(guide->cells);
    *guide = (EmissionGuide){0};
}
