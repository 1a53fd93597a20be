/* The pilot pass: a few paths traced before a render, to learn which lights and which light paths
 * matter to its camera (after Grittmann et al. 2018). It changes only where samples go, never their
 * expected value.
 *
 * 1. Camera paths record importons and each light's contribution (host/pilot.c).
 * 2. The light selection is fitted to the latter (host/light_selection.c), and the visual
 * importance to the former (host/importance.c).
 * 3. The emission guide is trained on that importance (host/guide_training.c). */
#pragma once

#include "host/render.h"

#define PILOT_PATHS 4096 /* camera paths: few, since one thread traces them */

/* The radiances are rough means over the image. */
typedef struct {
    double radius; /* the mean merge radius at paths' first merges, in m; 0 if there are none */
    double non_caustic; /* the radiance of all other paths */
    double caustic;     /* the radiance of paths that photons can sample */
    double merged;      /* the part of that which the MIS weights give to merging */
} PilotEstimates;

/* Sets the job's light selection and, if `pass` has photons, its guide. `pass` is a typical one. */
Status run_pilot(Render *render, Pass pass, ThreadTeam *team, PilotEstimates *estimates);

/* The part of that which follows the camera paths. It sets `caustic` and `merged`. */
Status train_guide(Render *render, ThreadTeam *team, PilotRecord *pilot, PilotEstimates *estimates);

/* The result of one round of photons from a guide. */
typedef struct {
    double useful; /* the effective sample size of their contributions c: (sum c)^2 / sum c^2 */
    double caustic, merged; /* as in PilotEstimates */
} GuideTrial;

/* In these two, `piloted` has run its pilot pass on the same view at another time. */

/* Whether the waves leave the view much as it was, and stay within the lights' emission targets. */
bool can_reuse_pilot(const Render *render, const Render *piloted);

/* Traces one round of photons through the render's scene, from the guide of `piloted`. */
Status try_guide(Render *render, const Render *piloted, ThreadTeam *team, GuideTrial *trial);
