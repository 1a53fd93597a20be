/* Photons for a sensor: `count` of the pass's, from number `first`. */
#include "cuda/dealer.cuh"
#include "stages/sensor.h"

PATH_KERNEL trace_to_sensor(Team *ledger, int32_t *taken, Pass pass, int32_t first, int32_t count,
                            Heap hits) {
    BEGIN_WAVE(ledger);
    PhotonList list = {hits};
    wave.list = &list, job.pass = pass;
    auto accept = [&](int32_t path) INLINED { return list.next.path = path, true; };
    auto start = [&]() INLINED { emit_photons(&wave, first + list.next.path, pass.photons); };
    trace_all(
        &wave, taken, count, accept, start,
        [&]() INLINED {
            if (wave.rays.count > 0)
                advance_to_sensor(&wave);
        },
        [](int32_t) {});
}
