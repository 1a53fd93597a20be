/* The kernel of caustica.intersect, with one thread per ray. */
#include "backends/cuda/backend.cuh"
#include "integrators/intersect.h"

PATH_KERNEL find_first_hits(ThreadTeam *team, Query query) {
    Scene scene = specialized_scene();
    if (thread_index() < query.count)
        query_rays({.scene = &scene, .team = team}, &query, thread_index(), 1);
}
