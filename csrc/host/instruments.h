/* The parallel loops of the instruments. Each uses a Render for its wavefronts and its guide. */
#pragma once

#include "base/thread_team.h"
#include "integrators/instruments.h"
#include "wavefront/wavefront.h"

typedef struct Render Render;

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team);
Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team);

/* Traces `count` of the pass's light paths from number `first`, and adds the power in W that
 * reaches the job's sensor to `sums`, which is [height][width][the scene's channels]. */
Status add_sensor_photons(Render *render, Pass pass, int32_t first, int32_t count, double *sums,
                          ThreadTeam *team);
