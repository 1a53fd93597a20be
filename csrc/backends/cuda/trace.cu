/* `trace`. */
#include "backends/cuda/backend.cuh"
#include "integrators/trace.h"

PATH_KERNEL trace_all_rays(ThreadTeam *team, TraceTask task) {
    BEGIN_WAVEFRONT(team);
    if (thread_number() < task.count && !team_stopped(team))
        trace_rays(&wavefront, &task, thread_number());
}
