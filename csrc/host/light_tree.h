/* Building the light tree (lights/light_tree.h). */
#pragma once

#include "lights/light_tree.h"

typedef struct LightLeaf {
    LightBounds bounds;
    int32_t light;
    float probability;   /* global */
    float visibility;    /* a factor on its power */
    float cluster_power; /* what it adds to the power of a cluster */
} LightLeaf;

/* Sorts `count` leaves, two or more, by rank. Sets all but the children's bounds and probabilities.
 * `tree->ranks` must have a place for each light. Returns false if memory ran out. */
bool build_light_tree(LightTree *tree, LightLeaf *leaves, int32_t count);

/* Sets those. */
void fit_light_tree(LightTree *tree, const LightLeaf *leaves, int32_t count);
