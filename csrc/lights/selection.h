/* Light selection: which light a vertex samples for next-event estimation.
 *
 * Most choices follow the light tree, so that a spot, a beam or a near light is found where it
 * matters. The rest follow global probabilities, which keep every light's above zero where the
 * tree's estimates are wrong. The pilot pass improves both (host/light_selection.c). */
#pragma once

#include "lights/light.h"
#include "lights/light_tree.h"

typedef struct {
    int32_t count, sampled; /* all lights, and those for which is_sampled holds */
    float *cdf;             /* of the global probabilities; NULL if no light is sampled */
    LightTree tree;
    float tree_share; /* of the choices; 0 if there is no tree, since position does not matter */

    /* For the host alone. The first two are as they were before learning. */
    float *initial_cdf;
    LightNode *initial_nodes;
    LightBounds *bounds; /* by rank */
} LightSelection;

/* What the pilot pass records of one light. */
typedef struct {
    double moment;             /* the sum of its squared contributions */
    int32_t tried, unoccluded; /* shadow rays */
} LightStatistics;

/* Selects `light`, or if that is NONE one by u. The light must be sampled. */
KERNEL DiscreteSample select_for_receiver(const LightSelection *lights, const Receiver *receiver,
                                          int32_t light, float u) {
    float share = lights->tree_share;
    if (light == NONE && u >= share) {
        float remapped = minf((u - share) / (1 - share), BELOW_ONE);
        light = sample_discrete(lights->cdf, lights->count, remapped).index;
    }
    DiscreteSample c = {light, 0, 0};
    if (share > 0)
        c = descend_light_tree(&lights->tree, 0, receiver, light, minf(u / share, BELOW_ONE));
    c.probability = mix(lights->cdf[c.index + 1] - lights->cdf[c.index], c.probability, share);
    return c;
}

KERNEL DiscreteSample select_light(const LightSelection *lights, Vec3 p, float u) {
    Receiver receiver = point_receiver(p);
    return select_for_receiver(lights, &receiver, NONE, u);
}

/* The same for the light that a medium scatters into a ray. sigma_t is in 1/m. */
KERNEL DiscreteSample select_light_for_segment(const LightSelection *lights, MediumSegment s,
                                               float sigma_t, float u) {
    Receiver receiver = {true, s, sigma_t};
    return select_for_receiver(lights, &receiver, NONE, u);
}

/* The probability that select_light gives `light` at p, for MIS weights. p is the vertex next to
 * the light, as the light sees it through any portals. Every technique must use this one, whatever
 * its own selection was, so that the weights sum to 1. */
KERNEL float light_probability(const LightSelection *lights, int32_t light, Vec3 p) {
    if (!lights->cdf || lights->cdf[light + 1] == lights->cdf[light])
        return 0;
    Receiver receiver = point_receiver(p);
    return select_for_receiver(lights, &receiver, light, 0).probability;
}
