/* Photons for a sensor. */
#include "cuda/dealer.cuh"
#include "stages/sensor.h"

/* Path 0 is number `first` of the pass. */
PATH_KERNEL trace_to_sensor(Team *ledger, int32_t *taken, int32_t end, Pass pass, int32_t first,
                            Heap hits) {
    BEGIN_WAVE(ledger);
    PhotonList list = {hits};
    wave.list = &list, job.pass = pass;
    auto start = [&](int32_t path) INLINED {
        emit_photons(&wave, first + path, pass.photons);
        return wave.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_to_sensor(&wave);
        return wave.rays.count > 0;
    };
    trace_all(&wave, taken, end, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
