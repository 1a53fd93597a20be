#include "host/guide_fit.h"

#include <stdlib.h>

/* The most samples that are pooled into one estimate of the second moment. Fewer would resolve
 * finer detail, with more noise. */
#define SAMPLES_PER_MOMENT 8

/* The mass of the uniform pdf, against 1 for all samples. It keeps the guide above zero. */
#define UNIFORM_MASS 0.02

/* A prior, in samples, for each child of a node, so that an empty child keeps some probability. */
#define PSEUDO_COUNT 0.25

#define INITIAL_CAPACITY 1024 /* cells; it doubles as needed */

/* A node of one light's quadtree. */
typedef struct {
    TrainingSample *samples; /* those inside it */
    int32_t count;
    uint64_t key; /* of its first corner */
    int level;    /* 0 at the root */
} Node;

/* Ties are broken by mass, so that the order does not depend on the C library's qsort. */
static int compare_samples(const void *a, const void *b) {
    const TrainingSample *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->mass > y->mass) - (x->mass < y->mass);
}

void sort_training_samples(TrainingSample *samples, int32_t count) {
    qsort(samples, (size_t)count, sizeof(TrainingSample), compare_samples);
}

static uint64_t keys_per_node(int level) { return (uint64_t)1 << 2 * (GUIDE_LEVELS - level); }
static float node_width(Node node) { return ldexpf(2, -node.level); }

static bool is_leaf(Node node, int32_t max_samples) {
    return node.count <= max_samples || node.level == GUIDE_LEVELS;
}

/* The node at `key` and `level`. Its samples are removed from the front of `rest`. */
static Node take_node(Node *rest, uint64_t key, int level) {
    Node node = {rest->samples, 0, key, level};
    while (node.count < rest->count && rest->samples[node.count].key - key < keys_per_node(level))
        node.count++;
    rest->samples += node.count;
    rest->count -= node.count;
    return node;
}

/* The children must be taken in order, from 0 to 3. */
static Node take_child(Node *parent, uint64_t quadrant) {
    int level = parent->level + 1;
    return take_node(parent, parent->key + quadrant * keys_per_node(level), level);
}

static double node_mass(Node node) {
    double mass = 0;
    for (int32_t i = 0; i < node.count; i++)
        mass += node.samples[i].mass;
    return mass;
}

/* Among piecewise constant pdfs, the variance is least when a cell's probability is proportional to
 * sqrt(area * integral of the squared contribution). Returns the moments after the node's own. */
static const double *weigh_node(Node node, const double *moments) {
    if (!is_leaf(node, SAMPLES_PER_MOMENT)) {
        for (uint64_t quadrant = 0; quadrant < 4; quadrant++)
            moments = weigh_node(take_child(&node, quadrant), moments);
        return moments;
    }
    double moment = 0;
    for (int32_t i = 0; i < node.count; i++)
        moment += moments[i];
    double mass = sqrt(square(node_width(node)) * moment);
    for (int32_t i = 0; i < node.count; i++)
        node.samples[i].mass = mass / node.count;
    return moments + node.count;
}

void weigh_training_samples(TrainingSample *samples, const double *moments, int32_t count,
                            double total) {
    Node all = {samples, count, 0, 0};
    for (Node rest = all; rest.count > 0;) {
        uint64_t root_key = rest.samples->key / keys_per_node(0) * keys_per_node(0);
        moments = weigh_node(take_node(&rest, root_key, 0), moments);
    }
    double sum = node_mass(all);
    for (int32_t i = 0; i < count; i++)
        samples[i].mass *= total / sum;
}

typedef struct {
    EmissionGuide *guide;
    double *masses;   /* each cell's unnormalised probability */
    int32_t capacity; /* of those, and of the guide's cells */
    int32_t samples_per_cell;
} GuideBuilder;

static bool add_cell(GuideBuilder *builder, GuideCell cell, double mass) {
    EmissionGuide *guide = builder->guide;
    if (guide->cell_count == builder->capacity) {
        builder->capacity = maxi(2 * builder->capacity, INITIAL_CAPACITY);
        GuideCell *cells = realloc(guide->cells, sizeof(GuideCell) * (size_t)builder->capacity);
        if (!cells)
            return false;
        guide->cells = cells;
        double *masses = realloc(builder->masses, sizeof(double) * (size_t)builder->capacity);
        if (!masses)
            return false;
        builder->masses = masses;
    }
    builder->masses[guide->cell_count] = mass;
    guide->cells[guide->cell_count++] = cell;
    return true;
}

/* Adds the node's leaves as cells, and divides its learned and uniform masses among them. */
static bool add_cells(GuideBuilder *builder, Node node, Vec2 corner, double learned,
                      double uniform) {
    float width = node_width(node);
    if (is_leaf(node, builder->samples_per_cell))
        return add_cell(builder, (GuideCell){.key = node.key, .corner = corner, .width = width},
                        learned + uniform);
    double count = node.count, mass = node_mass(node);
    for (uint64_t quadrant = 0; quadrant < 4; quadrant++) {
        Node child = take_child(&node, quadrant);
        double fraction = mass > 0 ? node_mass(child) / mass : 1.0 / 4;
        Vec2 child_corner = vec2(corner.x + (quadrant & 1 ? width / 2 : 0),
                                 corner.y + (quadrant & 2 ? width / 2 : 0));
        if (!add_cells(builder, child, child_corner,
                       learned * (fraction * count + PSEUDO_COUNT) / (count + 4 * PSEUDO_COUNT),
                       uniform / 4))
            return false;
    }
    return true;
}

/* Sets each cell's density and cdf. */
static void normalize_cells(EmissionGuide *guide, const double *masses) {
    double total = 0, cdf = 0;
    for (int32_t i = 0; i < guide->cell_count; i++)
        total += masses[i];
    for (int32_t i = 0; i < guide->cell_count; i++) {
        GuideCell *cell = &guide->cells[i];
        double probability = masses[i] / total;
        cell->density = (float)(probability / cell->width / cell->width);
        cell->cdf = cdf;
        cdf += probability;
    }
}

/* The upper median of the density at eight points around the cell. */
static float median_neighbor_density(const EmissionGuide *guide, const GuideCell *cell) {
    const float offsets[3] = {-0.25f, 0.5f, 1.25f}; /* in cell widths: before, within and after */
    float largest[4] = {0};                         /* in descending order */
    for (int32_t k = 0; k < 9; k++) {
        Vec2 p = vec2(cell->corner.x + cell->width * offsets[k % 3],
                      cell->corner.y + cell->width * offsets[k / 3]);
        bool is_center = k == 4;
        float density = is_center ? 0 : guide_density(guide, light_of(cell), p);
        for (int32_t rank = 0; rank < 4; rank++) {
            float lesser = minf(largest[rank], density);
            largest[rank] = maxf(largest[rank], density);
            density = lesser;
        }
    }
    return largest[3];
}

/* Raises each cell to its neighbours' median. One that got too little mass by chance would emit few
 * photons of high power, which show as a blotch. */
static void fill_holes(EmissionGuide *guide, double *masses) {
    for (int32_t i = 0; i < guide->cell_count; i++) {
        const GuideCell *cell = &guide->cells[i];
        float density = maxf(cell->density, median_neighbor_density(guide, cell));
        masses[i] = (double)density * square(cell->width);
    }
    normalize_cells(guide, masses);
}

Status guide_fit(EmissionGuide *guide, TrainingSample *samples, int32_t count,
                 int32_t samples_per_cell, const float *light_cdf, int32_t light_count) {
    GuideBuilder builder = {.guide = guide, .samples_per_cell = samples_per_cell};
    Node rest = {samples, count, 0, 0};
    guide->cell_count = 0;
    bool ok = true;
    for (int32_t light = 0; ok && light < light_count; light++) {
        Node root = take_node(&rest, (uint64_t)light * keys_per_node(0), 0);
        double uniform = UNIFORM_MASS * (light_cdf[light + 1] - light_cdf[light]);
        ok = add_cells(&builder, root, vec2(-1, -1), node_mass(root), uniform);
    }
    if (ok && builder.masses) {
        normalize_cells(guide, builder.masses);
        fill_holes(guide, builder.masses);
    } else {
        guide->cell_count = 0;
    }
    free(builder.masses);
    return ok ? STATUS_OK : STATUS_NO_MEMORY;
}

void guide_free(EmissionGuide *guide) {
    free(guide->targets);
    free(guide->cells);
    *guide = (EmissionGuide){0};
}
