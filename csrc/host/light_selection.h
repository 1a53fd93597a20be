/* The global probabilities of light selection (lights/selection.h): set up, and then learned. */
#pragma once

#include "lights/selection.h"

/* Returns false if memory ran out. */
bool light_selection_init(LightSelection *selection, const Scene *scene);

/* `statistics` has a row for each light. */
void light_selection_learn(LightSelection *selection, const LightStatistics *statistics);

void light_selection_free(LightSelection *selection);
