#include "host/light_tree.h"

#include <stdlib.h>

#define SPLIT_BINS                                                                                 \
    12                /* along each coordinate, as in Conty Estevez and Kulla (2018), section 4.4  \
                       */
#define COORDINATES 6 /* of a light's centre, then of its axis */

/* In the cost of a split, lights shine this far, squared, over their parent's squared size. 1 adds
 * 5% to the variance. */
#define REACH2 0.1

#define CONE_ROUNDING 1e-6f /* rad, by which a cone is widened */

typedef struct {
    int32_t first, end;
} Range;

/* Lights, as far as the cost of a split depends on them. */
typedef struct {
    Bounds box;
    double power;
    Vec3d resultant; /* the sum of their mean directions of emission */
    int32_t count;
} Cluster;

static Cluster empty_cluster(void) { return (Cluster){.box = empty_bounds()}; }

static Cluster cluster_of(const LightLeaf *leaf) {
    const LightBounds *b = &leaf->bounds;
    Vec3 reach = vec3(b->radius, b->radius, b->radius);
    Bounds box = {sub(b->center, reach), add(b->center, reach)};
    return (Cluster){box, leaf->cluster_power, to_double(scale(b->axis, 1 - b->spread / 4)), 1};
}

static void absorb(Cluster *c, const Cluster *other) {
    c->box = bounds_union(c->box, other->box.low, other->box.high);
    c->resultant = advance_d(c->resultant, other->resultant, 1);
    c->power += other->power, c->count += other->count;
}

static Cluster cluster_of_range(const LightLeaf *lights, Range r) {
    Cluster c = empty_cluster();
    for (int32_t i = r.first; i < r.end; i++) {
        Cluster one = cluster_of(&lights[i]);
        absorb(&c, &one);
    }
    return c;
}

static double size2_of(const Cluster *c) { return length2(bounds_size(c->box)) + TINY; }

/* Power times the area that it is spread over, after the surface area orientation heuristic. Its
 * two measures are added, since their product is zero for parallel beams or a row of points. */
static double split_cost(const Cluster *c, double parent_size2) {
    double spread = 4 * (1 - sqrt(dot_d(c->resultant, c->resultant)) / c->count);
    return c->power * (size2_of(c) + REACH2 * parent_size2 * spread);
}

static float coordinate(const LightLeaf *leaf, int32_t which) {
    Vec3 v = which < 3 ? leaf->bounds.center : leaf->bounds.axis;
    return which % 3 == 0 ? v.x : which % 3 == 1 ? v.y : v.z;
}

/* The lights in bins before `bin` go first. */
typedef struct {
    int32_t coordinate, bin;
    double low, bins_per_unit, cost;
} Split;

static int32_t bin_of(const Split *s, const LightLeaf *leaf) {
    return mini((int32_t)((coordinate(leaf, s->coordinate) - s->low) * s->bins_per_unit),
                SPLIT_BINS - 1);
}

static Split best_split_along(const LightLeaf *lights, Range r, int32_t which, double size2) {
    float low = INFINITY, high = -INFINITY;
    for (int32_t i = r.first; i < r.end; i++) {
        low = minf(low, coordinate(&lights[i], which));
        high = maxf(high, coordinate(&lights[i], which));
    }
    Split s = {which, 0, low, SPLIT_BINS / ((double)high - low), INFINITY};
    if (!(high > low))
        return s;
    Cluster bins[SPLIT_BINS], left = empty_cluster(), right = empty_cluster();
    for (int32_t b = 0; b < SPLIT_BINS; b++)
        bins[b] = empty_cluster();
    for (int32_t i = r.first; i < r.end; i++) {
        Cluster one = cluster_of(&lights[i]);
        absorb(&bins[bin_of(&s, &lights[i])], &one);
    }
    double right_cost[SPLIT_BINS]; /* the first bin and the last are never empty */
    for (int32_t b = SPLIT_BINS - 1; b > 0; b--) {
        absorb(&right, &bins[b]);
        right_cost[b] = split_cost(&right, size2);
    }
    for (int32_t b = 1; b < SPLIT_BINS; b++) {
        absorb(&left, &bins[b - 1]);
        double cost = split_cost(&left, size2) + right_cost[b];
        if (cost < s.cost)
            s.cost = cost, s.bin = b;
    }
    return s;
}

/* Reorders the lights into two parts, and returns where the second starts. */
static int32_t split_range(LightLeaf *lights, Range r) {
    Cluster all = cluster_of_range(lights, r);
    Split best = {.cost = INFINITY};
    for (int32_t which = 0; which < COORDINATES; which++) {
        Split s = best_split_along(lights, r, which, size2_of(&all));
        best = s.cost < best.cost ? s : best;
    }
    if (best.cost == INFINITY) /* they coincide */
        return (r.first + r.end) / 2;
    int32_t middle = r.first;
    for (int32_t i = r.first; i < r.end; i++) {
        LightLeaf leaf = lights[i];
        if (bin_of(&best, &leaf) < best.bin)
            lights[i] = lights[middle], lights[middle++] = leaf;
    }
    return middle;
}

/* Sets the node's `first` and `count`, by splitting the child with the most lights until it is
 * full. A few lights keep their order, so that moving one does not change the random choices. */
static void choose_children(LightNode *node, LightLeaf *lights, Range r) {
    if (r.end - r.first <= LIGHT_TREE_WIDTH) {
        for (node->count = 0; node->count < r.end - r.first; node->count++)
            node->first[node->count] = r.first + node->count;
        return;
    }
    node->first[0] = r.first, node->count = 1;
    int32_t distant = r.end; /* they come last, and have no position to share with the others */
    while (distant > r.first && lights[distant - 1].bounds.is_distant)
        distant--;
    if (distant > r.first && distant < r.end)
        node->first[node->count++] = distant;
    while (node->count < LIGHT_TREE_WIDTH) {
        int32_t largest = 0, most = 0;
        for (int32_t k = 0; k < node->count; k++)
            if (child_end(node, k, r.end) - node->first[k] > most)
                largest = k, most = child_end(node, k, r.end) - node->first[k];
        for (int32_t k = node->count++; k > largest + 1; k--)
            node->first[k] = node->first[k - 1];
        int32_t first = node->first[largest];
        node->first[largest + 1] = split_range(lights, (Range){first, first + most});
    }
}

static int32_t build_node(LightTree *tree, LightLeaf *lights, Range r) {
    if (r.end - r.first == 1) {
        tree->ranks[lights[r.first].light] = r.first;
        return ~lights[r.first].light;
    }
    int32_t index = tree->node_count++;
    LightNode *node = &tree->nodes[index];
    choose_children(node, lights, r);
    for (int32_t k = 0; k < node->count; k++)
        node->child[k] =
            build_node(tree, lights, (Range){node->first[k], child_end(node, k, r.end)});
    return index;
}

bool build_light_tree(LightTree *tree, LightLeaf *leaves, int32_t count) {
    tree->nodes = calloc((size_t)count, sizeof(LightNode)); /* each has two children or more */
    tree->node_count = 0;
    if (tree->nodes)
        build_node(tree, leaves, (Range){0, count});
    return tree->nodes != NULL;
}

/* Bounds about the centroid of the lights' power, which is where the estimate is best taken from.
 */
static LightBounds bounds_of_range(const LightLeaf *lights, Range r) {
    LightBounds b = lights[r.first].bounds;
    b.power *= lights[r.first].visibility;
    if (r.end - r.first == 1)
        return b;
    Cluster all = cluster_of_range(lights, r);
    Vec3d centroid = {0, 0, 0};
    for (const LightLeaf *l = lights + r.first; l < lights + r.end; l++)
        centroid = advance_d(centroid, to_double(l->bounds.center), l->cluster_power / all.power);
    b.center = to_float(centroid), b.radius = 0;
    b.axis = normalize(to_float(all.resultant)), b.half_angle = length2(b.axis) > 0.5f ? 0 : PI;
    b.power = (float)fmin(all.power, MAX_ESTIMATE);
    double variance = 0;
    for (int32_t i = r.first; i < r.end; i++) {
        const LightBounds *l = &lights[i].bounds;
        float distance = length(sub(l->center, b.center));
        b.radius = maxf(b.radius, distance * (1 + POSITION_ERROR) + l->radius);
        variance += lights[i].cluster_power / all.power * (square(distance) + l->size2);
        b.ramp = minf(b.ramp, l->ramp);
        if (b.half_angle < PI)
            b.half_angle = maxf(b.half_angle, angle_between(b.axis, l->axis) + l->half_angle);
    }
    b.spread = cone_spread(b.half_angle, b.ramp);
    /* Narrow cones cover their bounds however their power is shared. */
    b.size2 = mix(square(b.radius), (float)variance, minf(b.spread, 1));
    return b;
}

static void set_child(LightNode *n, int32_t k, LightBounds b) {
    bool is_all_round = b.half_angle + CONE_ROUNDING >= PI;
    Vec3 axis = is_all_round ? vec3(0, 0, 0) : b.axis;
    n->x[k] = b.center.x, n->y[k] = b.center.y, n->z[k] = b.center.z;
    n->axis_x[k] = axis.x, n->axis_y[k] = axis.y, n->axis_z[k] = axis.z;
    n->cosine[k] = is_all_round ? -1 : cosf(b.half_angle + CONE_ROUNDING);
    n->sine[k] = is_all_round ? 0 : sinf(b.half_angle + CONE_ROUNDING);
    n->sharpness[k] = 1 / sinf(clampf(b.ramp, CONE_ROUNDING, PI / 2));
    n->radius[k] = b.radius, n->size2[k] = b.size2 + TINY;
    n->power[k] = b.power, n->spread[k] = b.spread, n->is_local[k] = !b.is_distant;
}

static double global_probability(const LightLeaf *lights, Range r) {
    double sum = 0;
    for (int32_t i = r.first; i < r.end; i++)
        sum += lights[i].probability;
    return sum;
}

static void fit_node(LightTree *tree, int32_t index, const LightLeaf *lights, int32_t end) {
    LightNode *node = &tree->nodes[index];
    double total = global_probability(lights, (Range){node->first[0], end});
    for (int32_t k = 0; k < node->count; k++) {
        Range r = {node->first[k], child_end(node, k, end)};
        set_child(node, k, bounds_of_range(lights, r));
        node->global[k] = (float)((1 - tree->local_share) * global_probability(lights, r) / total);
        if (node->child[k] > 0)
            fit_node(tree, node->child[k], lights, r.end);
    }
}

void fit_light_tree(LightTree *tree, const LightLeaf *leaves, int32_t count) {
    fit_node(tree, 0, leaves, count);
}
