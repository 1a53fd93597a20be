/* Photons for a sensor: `count` of the pass's, from number `first`. */
#include "cuda/dealer.cuh"
#include "stages/sensor.h"

PATH_KERNEL trace_to_sensor(Team *ledger, int32_t *taken, Pass pass, int32_t first, int32_t count,
                            Heap hits) {
    BEGIN_WAVE(ledger);
    PhotonList list = {hits};
    wave.list = &list, job.pass = pass;
    auto start = [&](int32_t path) INLINED { emit_photons(&wave, first + path, pass.photons); };
    auto advance = [&]() INLINED { advance_to_sensor(&wave); };
    trace_all(&wave, taken, count, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
