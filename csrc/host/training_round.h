/* A training round: a batch of photons from the emission guide, and each one's contribution. */
#pragma once

#include "host/pilot.h"

#define ROUND_PHOTONS 8192 /* trades noise in the guide against the pilot pass's cost */
#define ROUND_WAVEFRONTS (ROUND_PHOTONS / WAVEFRONT_SIZE)

/* With fewer useful photons than this (see GuideTrial), a round's estimates are unreliable. */
#define FEW_USEFUL (ROUND_PHOTONS / 64.0)

/* A photon's power, weighted by the visual importance V where it is stored. */
typedef struct {
    double optimal;  /* power * V^(1/2): emission in proportion to it has the least variance */
    double tempered; /* power * V^(1/3), which has heavier tails */
} VisualContribution;

/* The result of one light path. */
typedef struct {
    uint64_t key, jittered_key; /* guide_key of its primary sample, and of a random point nearby */
    double primary_density;     /* as in LightPathState */
    VisualContribution contribution;
    VisualContribution near_miss; /* if each segment had stored a photon nearest to the view */
    double caustic, merged;       /* its terms in those of GuideTrial */
} PhotonOutcome;

typedef struct {
    Render *render;
    ThreadTeam *team;
    PilotRecord *pilot; /* may be NULL */
    const VisualImportance *importance;
    bool records_near_misses;
    PhotonOutcome photons[ROUND_PHOTONS];
} TrainingRound;

/* Fills in round->photons. The render must have reserved ROUND_WAVEFRONTS photon lists. */
GuideTrial run_training_round(TrainingRound *round, uint32_t number);
