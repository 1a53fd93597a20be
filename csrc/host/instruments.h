/* Measurements other than a picture. Each runs on a Render, for its waves and its guide. */
#pragma once

#include "base/thread_team.h"
#include "integrators/instruments.h"
#include "wavefront/wavefront.h"

typedef struct Render Render;

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team);
Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team);

/* Traces `count` of the pass's photons from number `first`, and adds the watts that reach the job's
 * sensor to `sums`, which is [height][width][the scene's channels]. */
Status add_sensor_photons(Render *render, Pass pass, int32_t first, int32_t count, double *sums,
                          ThreadTeam *team);
