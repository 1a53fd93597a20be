/* Where photons are aimed before any has been traced. */
#pragma once

#include "host/importance.h"

#define AIM_MARGIN 0.01f /* of the targets' reach */

typedef struct {
    const Job *job;
    const PilotRecord *pilot;
    float spread; /* of the importons */
    float reach;  /* of all that photons are aimed at, from the middle of the importons */
    int32_t count;
    int32_t *objects; /* the specular ones */
} Targets;

/* Lists the targets, and gives each light its Aim. False if memory ran out. */
bool find_targets(Targets *targets, Job *job, const PilotRecord *pilot,
                  const Importance *importance);

/* A place on some light's square. */
uint64_t sample_initial_guide(const Targets *targets, Sampler sampler);
