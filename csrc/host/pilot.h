/* A few paths traced before a render, to learn which lights and which photons this camera needs
 * (after Grittmann et al. 2018). They change only where samples go, never the mean. */
#pragma once

#include "host/render.h"

#define PILOT_PATHS 4096

/* Radiances are rough means over the picture. */
typedef struct {
    double radius;      /* the mean over first gathers, in metres; 0 if there were none */
    double plain_light; /* all but the caustics */
    double caustics;
    double by_photons; /* the part of those that the weights would give to photons */
} PilotEstimates;

/* Sets the job's lights and, if `pass` has photons, its guide. `pass` is a typical one. */
Status run_pilot(Render *render, Pass pass, ThreadTeam *team, PilotEstimates *estimates);

/* Its second half: fits the guide to the importons. */
Status train_guide(Render *render, ThreadTeam *team, PilotRecord *pilot, PilotEstimates *estimates);

/* The rest is for a survey of the same view at another time. */

/* Whether the camera still sees much what it saw, and the photons' aims still hold the water. */
bool can_reuse_pilot(const Render *render, const Render *piloted);

typedef struct {
    double useful;               /* the effective number of such photons in a round */
    double caustics, by_photons; /* as in Findings */
} GuideTrial;

/* Sends a round of photons into the render's scene by the survey's guide. */
Status try_guide(Render *render, const Render *piloted, ThreadTeam *team, GuideTrial *trial);
