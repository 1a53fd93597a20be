/* Photons for a sensor. */
#include "backends/cuda/path_regeneration.cuh"
#include "integrators/sensor_paths.h"

/* Path 0 is number `first` of the pass. */
PATH_KERNEL trace_to_sensor(ThreadTeam *team, int32_t *taken, int32_t end, Pass pass, int32_t first,
                            PhotonBuffer hits) {
    BEGIN_WAVEFRONT(team);
    PhotonList list = {hits};
    wavefront.list = &list, job.pass = pass;
    auto start = [&](int32_t path) INLINED {
        emit_photons(&wavefront, first + path, pass.photons);
        return wavefront.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_to_sensor(&wavefront);
        return wavefront.rays.count > 0;
    };
    trace_with_regeneration(
        &wavefront, taken, end, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
