/* Building the light tree (lights/light_tree.h). */
#pragma once

#include "lights/light_tree.h"

/* `bounds` holds `count` lights, two or more, and is sorted by rank. Sets all but the children's
 * bounds. `tree->ranks` must have a place for each light. Returns false if memory ran out. */
bool build_light_tree(LightTree *tree, LightBounds *bounds, int32_t count);

/* Sets the children's bounds from those of the lights, by rank. */
void fit_light_tree(LightTree *tree, const LightBounds *bounds, int32_t count);
