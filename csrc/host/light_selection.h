/* Guessing and learning the chances of the lights. */
#pragma once

#include "lights/selection.h"

/* False if memory ran out. */
bool light_selection_init(LightSelection *choice, const Scene *scene);
void light_selection_learn(LightSelection *choice, const LightStatistics *notes);
void light_selection_free(LightSelection *choice);
