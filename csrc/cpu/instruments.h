/* Measurements other than a picture. Each runs on a Render, for its waves and its guide. */
#pragma once

#include "cpu/team.h"
#include "stages/instruments.h"
#include "stages/wave.h"

typedef struct Render Render;

Status follow_all(Render *render, const Follow *follow, Team *team);
Status release_all(Render *render, const Release *release, Team *team);

/* Traces `count` of the pass's photons from number `first`, and adds the watts that reach the job's
 * sensor to `sums`, which is [height][width][the scene's channels]. */
Status expose_sensor(Render *render, Pass pass, int32_t first, int32_t count, double *sums,
                     Team *team);
