/* Guessing and learning the chances of the lights. */
#pragma once

#include "stages/light_choice.h"

/* False if memory ran out. */
bool light_choice_guess(LightChoice *choice, const Scene *scene);
void light_choice_learn(LightChoice *choice, const LightNotes *notes);
void light_choice_free(LightChoice *choice);
