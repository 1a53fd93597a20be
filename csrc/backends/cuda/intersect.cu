/* `intersect`. */
#include "backends/cuda/backend.cuh"
#include "integrators/intersect.h"

PATH_KERNEL find_first_hits(ThreadTeam *team, Query query) {
    Scene scene = this_scene();
    if (thread_number() < query.count)
        query_rays({.scene = &scene, .team = team}, &query, thread_number(), 1);
}
