/* A round of the guide's training: some photons, and what each of them is worth to the view. */
#pragma once

#include "host/pilot.h"

#define ROUND_PHOTONS 8192

/* With fewer useful photons than this, a round says little. */
#define FEW_USEFUL (ROUND_PHOTONS / 64.0)

/* Power times the root of the importance; and times a flatter importance. */
typedef struct {
    double sharp, flat;
} Merit;

typedef struct {
    uint64_t key, echo; /* the keys of its place in the guide, and of one some way off */
    double primary_density;
    Merit landed;
    Merit passed;      /* as if it had landed where each segment came nearest to the view */
    double light, won; /* its radiance; and what the weights keep */
} PhotonOutcome;

typedef struct {
    Render *render;
    ThreadTeam *team;
    PilotRecord *pilot; /* or NULL */
    const Importance *importance;
    bool scouts; /* whether to note what they `passed` */
    PhotonOutcome photons[ROUND_PHOTONS];
} TrainingRound;

/* The render must have a list for each of its waves. */
GuideTrial run_training_round(TrainingRound *round, uint32_t number);
