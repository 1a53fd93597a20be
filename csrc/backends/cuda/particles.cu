/* The kernel of caustica.trace_photons, with one thread per photon. */
#include "backends/cuda/backend.cuh"
#include "integrators/particles.h"

PATH_KERNEL trace_all_particles(ThreadTeam *team, ParticleTask task) {
    BEGIN_WAVEFRONT(team);
    if (thread_index() < task.count && !team_stopped(team))
        trace_particles(&wavefront, &task, thread_index());
}
