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

/* Its second half: fits the guide to the importons. */
Status train_guide(Render *render, Team *team, Survey *survey, Findings *findings);

/* The rest is for a survey of the same view at another time. */

/* Whether the camera still sees much what it saw, and the photons' aims still hold the water. */
bool is_like_surveyed(const Render *render, const Render *surveyed);

typedef struct {
    double useful;               /* the effective number of such photons in a round */
    double caustics, by_photons; /* as in Findings */
} Trial;

/* Sends a round of photons into the render's scene by the survey's guide. */
Status try_guide(Render *render, const Render *surveyed, Team *team, Trial *trial);
