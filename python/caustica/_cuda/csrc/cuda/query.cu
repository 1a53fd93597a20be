/* `intersect`. */
#include "cuda/thread.cuh"
#include "stages/query.h"

PATH_KERNEL find_first_hits(Team *ledger, Query query) {
    Scene scene = this_scene();
    if (thread_number() < query.count)
        query_rays({.scene = &scene, .team = ledger}, &query, thread_number(), 1);
}
