/* Light selection: which light a vertex samples for next-event estimation.
 *
 * It follows the light tree, so that a spot, a beam or a near light is found where it matters. The
 * pilot pass improves the tree, and the global probabilities (host/light_selection.c). */
#pragma once

#include "lights/light.h"
#include "lights/light_tree.h"

typedef struct {
    int32_t count, sampled; /* all lights, and those for which is_sampled holds */
    float *cdf;             /* of the global probabilities; NULL if no light is sampled */
    LightTree tree;         /* has no nodes if position does not matter */

    /* For the host alone. The first two are as they were before learning. */
    float *initial_cdf;
    LightTree initial_tree;
    struct LightLeaf *leaves; /* by rank */
} LightSelection;

/* What the pilot pass records of one light. */
typedef struct {
    double moment;                       /* the sum of its squared contributions */
    int32_t selected, tried, unoccluded; /* its samples; those with a shadow ray; those that pass */
} LightStatistics;

/* Selects `light`, or if that is NONE one by u. The light must be sampled. */
KERNEL LightChoice select_for_receiver(const LightSelection *lights, const Receiver *receiver,
                                       int32_t light, float u) {
    if (lights->tree.node_count > 0)
        return descend_light_tree(&lights->tree, 0, receiver, light, u);
    int32_t index = light == NONE ? sample_discrete(lights->cdf, lights->count, u).index : light;
    float probability = lights->cdf[index + 1] - lights->cdf[index];
    return MAKE(LightChoice, index, probability, probability);
}

/* `normal` counts only on an opaque surface, and points to its lit side. */
KERNEL LightChoice select_light(const LightSelection *lights, Vec3 p, bool is_opaque, Vec3 normal,
                                float u) {
    Receiver receiver = point_receiver(p, is_opaque, normal);
    return select_for_receiver(lights, &receiver, NONE, u);
}

/* The same for the light that a medium scatters into a ray. sigma_t is in 1/m. */
KERNEL LightChoice select_light_for_segment(const LightSelection *lights, MediumSegment s,
                                            float sigma_t, float u) {
    Receiver receiver = {true, s, sigma_t, false, s.direction};
    return select_for_receiver(lights, &receiver, NONE, u);
}

/* The unoriented probability of selecting `light` at p, for MIS weights. p is the vertex next to
 * the light, as the light sees it through any portals. Every technique must use this one, whatever
 * its own selection was, so that the weights sum to 1. */
KERNEL float light_probability(const LightSelection *lights, int32_t light, Vec3 p) {
    if (!lights->cdf || lights->cdf[light + 1] == lights->cdf[light])
        return 0;
    Receiver receiver = point_receiver(p, false, p);
    return select_for_receiver(lights, &receiver, light, 0).unoriented_probability;
}
