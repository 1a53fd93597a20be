#include "host/light_selection.h"

#include <stdlib.h>

#include "host/light_tree.h"
#include "lights/emission.h"

/* The initial probabilities' weight in the learned ones, for lights that the pilot pass missed. */
#define INITIAL_FRACTION 0.2

/* The tree's share of the choices. At first it is low, so that the pilot pass also tries the lights
 * that a bright enclosed one would starve. */
#define INITIAL_TREE_SHARE 0.5f
#define LEARNED_TREE_SHARE 0.9f

/* With fewer shadow rays than this, a light's visibility is too uncertain to use by itself. */
#define MIN_SHADOW_RAYS 8

#define MIN_POWER 1e-30f /* so that a cluster of lights always has a centroid */

/* Turns the weights in cdf[1...count] into a cdf. */
static void weights_to_cdf(float *cdf, int32_t count) {
    double total = 0, sum = 0;
    for (int32_t i = 1; i <= count; i++)
        total += cdf[i];
    for (int32_t i = 1; i <= count; i++) {
        sum += cdf[i];
        cdf[i] = (float)(sum / total);
    }
}

/* An equal mixture of the lights' selection weights and a uniform distribution. */
static bool init_cdfs(LightSelection *selection, const Scene *scene) {
    size_t size = (size_t)selection->count + 1;
    selection->cdf = calloc(size, sizeof(float));
    selection->initial_cdf = calloc(size, sizeof(float));
    if (!selection->cdf || !selection->initial_cdf)
        return false;
    double total = 0;
    for (int32_t i = 0; i < selection->count; i++)
        total += is_sampled(&scene->lights[i]) ? scene->lights[i].selection_weight : 0;
    for (int32_t i = 0; i < selection->count; i++)
        if (is_sampled(&scene->lights[i]))
            selection->cdf[i + 1] =
                (float)(scene->lights[i].selection_weight / total + 1.0 / selection->sampled);
    weights_to_cdf(selection->cdf, selection->count);
    memcpy(selection->initial_cdf, selection->cdf, sizeof(float) * size);
    return true;
}

static bool init_tree(LightSelection *selection, const Scene *scene) {
    LightTree *tree = &selection->tree;
    LightBounds *bounds = selection->bounds = calloc((size_t)selection->sampled, sizeof *bounds);
    tree->ranks = calloc((size_t)selection->count, sizeof(int32_t));
    if (!bounds || !tree->ranks)
        return false;
    for (int32_t i = 0, rank = 0; i < selection->count; i++) {
        if (!is_sampled(&scene->lights[i]))
            continue;
        LightBounds b = light_bounds(scene, &scene->lights[i]);
        b.light = i, b.power = clampf(b.power, MIN_POWER, MAX_ESTIMATE);
        bounds[rank++] = b;
    }
    if (bounds[0].is_distant) /* and so are all */
        return true;
    if (!build_light_tree(tree, bounds, selection->sampled))
        return false;
    fit_light_tree(tree, bounds, selection->sampled);
    size_t bytes = sizeof(LightNode) * (size_t)tree->node_count;
    if (!(selection->initial_nodes = malloc(bytes)))
        return false;
    memcpy(selection->initial_nodes, tree->nodes, bytes);
    selection->tree_share = INITIAL_TREE_SHARE;
    return true;
}

bool light_selection_init(LightSelection *selection, const Scene *scene) {
    *selection = (LightSelection){.count = scene->count.lights};
    for (int32_t i = 0; i < selection->count; i++)
        selection->sampled += is_sampled(&scene->lights[i]);
    bool is_made = (selection->sampled < 1 || init_cdfs(selection, scene)) &&
                   (selection->sampled < 2 || init_tree(selection, scene));
    if (!is_made)
        light_selection_free(selection);
    return is_made;
}

/* The factor on the power of lights with these shadow rays. It never falls to zero on the evidence
 * of a few, but soon does for a light that takes many, however bright that is. */
static float visibility(LightStatistics s) {
    return maxf((float)s.unoccluded / (float)s.tried, exp2f(-(float)s.tried / MIN_SHADOW_RAYS));
}

/* Scales the power of the lights beneath `child`, whose ranks are from `first` to `end`, by their
 * visibility. Those with too few shadow rays pool them with their neighbours in the tree, and are
 * scaled once the pool has enough. Returns what is still pooled; `is_scaled` is by rank. */
static LightStatistics scale_by_visibility(LightSelection *selection,
                                           const LightStatistics *statistics, bool *is_scaled,
                                           int32_t child, int32_t first, int32_t end) {
    LightStatistics pool = child < 0 ? statistics[~child] : (LightStatistics){0};
    const LightNode *node = &selection->tree.nodes[maxi(child, 0)];
    for (int32_t k = 0; child >= 0 && k < node->count; k++) {
        LightStatistics more = scale_by_visibility(selection, statistics, is_scaled, node->child[k],
                                                   node->first[k], child_end(node, k, end));
        pool.tried += more.tried, pool.unoccluded += more.unoccluded;
    }
    if (pool.tried < MIN_SHADOW_RAYS)
        return pool;
    for (int32_t rank = first; rank < end; rank++) {
        float *power = &selection->bounds[rank].power;
        *power = is_scaled[rank] ? *power : maxf(*power * visibility(pool), MIN_POWER);
        is_scaled[rank] = true;
    }
    return (LightStatistics){0};
}

static void learn_tree(LightSelection *selection, const LightStatistics *statistics) {
    bool *is_scaled = calloc((size_t)selection->sampled, sizeof(bool));
    if (!is_scaled)
        return; /* the tree is still valid */
    scale_by_visibility(selection, statistics, is_scaled, 0, 0, selection->sampled);
    free(is_scaled);
    fit_light_tree(&selection->tree, selection->bounds, selection->sampled);
    selection->tree_share = LEARNED_TREE_SHARE;
}

/* The variance is least when a light's probability is proportional to the square root of its second
 * moment. */
static void learn_cdf(LightSelection *selection, const LightStatistics *statistics) {
    double total = 0;
    for (int32_t i = 0; i < selection->count; i++)
        total += sqrt(statistics[i].moment);
    if (!(total > 0 && total < INFINITY))
        return;
    for (int32_t i = 0; i < selection->count; i++) {
        double initial = selection->initial_cdf[i + 1] - selection->initial_cdf[i];
        selection->cdf[i + 1] =
            (float)(INITIAL_FRACTION * initial +
                    (1 - INITIAL_FRACTION) * sqrt(statistics[i].moment) / total);
    }
    weights_to_cdf(selection->cdf, selection->count);
}

void light_selection_learn(LightSelection *selection, const LightStatistics *statistics) {
    learn_cdf(selection, statistics);
    if (selection->tree.nodes)
        learn_tree(selection, statistics);
}

DiscreteSample select_emitting_light(const LightSelection *selection, Vec3 p, float u) {
    LightSelection initial = *selection;
    initial.cdf = selection->initial_cdf, initial.tree.nodes = selection->initial_nodes;
    return select_light(&initial, p, u);
}

void light_selection_free(LightSelection *selection) {
    free(selection->cdf);
    free(selection->tree.nodes);
    free(selection->tree.ranks);
    free(selection->initial_cdf);
    free(selection->initial_nodes);
    free(selection->bounds);
    *selection = (LightSelection){0};
}
