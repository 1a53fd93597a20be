/* The kernel of caustica.trace, with one thread per ray. */
#include "backends/cuda/backend.cuh"
#include "integrators/trace.h"

PATH_KERNEL trace_all_rays(ThreadTeam *team, TraceTask task) {
    BEGIN_WAVEFRONT(team);
    if (thread_index() < task.count && !team_stopped(team))
        trace_rays(&wavefront, &task, thread_index());
}
