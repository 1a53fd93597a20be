/* A few paths traced before a render, to learn which lights and which photons this camera needs
 * (after Grittmann et al. 2018). They change only where samples go, never the mean. */
#pragma once

#include "cpu/render.h"

#define SURVEY_PATHS 4096

/* Radiances are rough means over the picture. */
typedef struct {
    double radius;      /* the mean over first gathers, in metres; 0 if there were none */
    double plain_light; /* all but the caustics */
    double caustics;
    double by_photons; /* the part of those that the weights would give to photons */
} Findings;

/* Sets the job's lights and, if `pass` has photons, its guide. `pass` is a typical one. */
Status survey_scene(Render *render, Pass pass, Team *team, Findings *findings);

/* Whether a survey of the job serves at any other time, as the waves move the light by little
 * beside the size of what the camera sees. */
bool is_lasting(const Job *job);

/* Its second half: fits the guide to the importons. */
Status train_guide(Render *render, Team *team, Survey *survey, Findings *findings);
