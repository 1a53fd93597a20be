/* The parallel loops of the instruments. Each uses a Render for its wavefronts. */
#pragma once

#include "base/thread_team.h"
#include "integrators/instruments.h"
#include "wavefront/wavefront.h"

typedef struct Render Render;

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team);
Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team);
