/* The gathers that camera paths have put off. Less than half of a warp's paths come to one in any
 * round, but here every thread has one, and its neighbours' are much like it. */
#define STRAGGLERS WARP /* this code fits in the cache, so no warp waits */

#include "backends/cuda/deferred_gathers.cuh"
#include "backends/cuda/path_regeneration.cuh"

/* The first `firsts` of the `total` are at the backlog's start. */
PATH_KERNEL gather_all(ThreadTeam *team, int32_t *taken, int32_t total, int32_t firsts,
                       const PassMap *__restrict__ maps, GatherQueue gather_queue) {
    BEGIN_WAVEFRONT(team);
    int32_t place = 0;
    auto start = [&](int32_t n) INLINED {
        place = n < firsts ? n : gather_queue.capacity - 1 - (n - firsts);
        return true;
    };
    auto advance = [&](bool is_busy) INLINED {
        Queue *queue = &wavefront.queues[0];
        int32_t earlier = 0, lane = 0;
        if (is_busy) {
            DeferredGather gather = resume_gather(gather_queue, place, place >= firsts, &wavefront);
            job.map = &maps[gather.map].map, earlier = gather.previous;
            if (select_leaves_for_lanes(&wavefront, queue, &lane, 1) > 0)
                lookup_in_leaves(&wavefront, queue->kind, 0, gather.arrival_pdf);
        }
        __syncwarp();
        test_merge_visibility(&wavefront, queue);
        bool is_valid = isfinite(wavefront.trials[0] * dot(wavefront.merges[0].xyz, vec3(1, 1, 1)));
        wavefront.counts.invalid += wavefront.trials[0] > 0 && !is_valid;
        MergeResult result =
            wavefront.trials[0] > 0 && is_valid ? wavefront.merges[0] : MergeResult{};
        if (is_busy)
            gather_queue.slots[place].result = {scale(result.xyz, wavefront.trials[0]), earlier,
                                                times(result.light, wavefront.trials[0]),
                                                result.bin, result.layer};
        return false;
    };
    trace_with_regeneration(
        &wavefront, taken, total, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
