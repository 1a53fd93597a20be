/* The gathers that camera paths have put off. Less than half of a warp's paths come to one in any
 * round, but here every thread has one, and its neighbours' are much like it. */
#define STRAGGLERS WARP /* this code fits in the cache, so no warp waits */

#include "cuda/backlog.cuh"
#include "cuda/dealer.cuh"

/* The first `firsts` of the `total` are at the backlog's start. */
PATH_KERNEL gather_all(Team *ledger, int32_t *taken, int32_t total, int32_t firsts,
                       const Mapping *__restrict__ maps, Backlog backlog) {
    BEGIN_WAVE(ledger);
    int32_t place = 0;
    auto start = [&](int32_t n) INLINED {
        place = n < firsts ? n : backlog.capacity - 1 - (n - firsts);
        return true;
    };
    auto advance = [&](bool is_busy) INLINED {
        Queue *queue = &wave.queues[0];
        int32_t earlier = 0, lane = 0;
        if (is_busy) {
            PutOff gather = take_up(backlog, place, place >= firsts, &wave);
            job.map = &maps[gather.map].map, earlier = gather.earlier;
            if (pick_for_lanes(&wave, queue, &lane, 1) > 0)
                search_leaves(&wave, queue->kind, 0, gather.arrival);
        }
        __syncwarp();
        check_finds(&wave, queue);
        bool is_valid = isfinite(wave.trials[0] * dot(wave.found[0].xyz, vec3(1, 1, 1)));
        wave.counts.invalid += wave.trials[0] > 0 && !is_valid;
        Find find = wave.trials[0] > 0 && is_valid ? wave.found[0] : Find{};
        if (is_busy)
            backlog.errands[place].outcome = {scale(find.xyz, wave.trials[0]), earlier,
                                              times(find.light, wave.trials[0]), find.bin,
                                              find.layer};
        return false;
    };
    trace_all(&wave, taken, total, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
