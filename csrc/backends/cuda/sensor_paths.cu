/* The kernel that traces light paths to a sensor, and stores their hits for film.cu. */
#include "backends/cuda/path_regeneration.cuh"
#include "integrators/sensor_paths.h"

/* The launch's path 0 is light path number `first` of the pass. */
PATH_KERNEL trace_sensor_paths(ThreadTeam *team, int32_t *counter, int32_t end, Pass pass,
                               int32_t first, PhotonBuffer hits) {
    BEGIN_WAVEFRONT(team);
    PhotonList list = {hits};
    wavefront.list = &list, job.pass = pass;
    auto start = [&](int32_t path) INLINED {
        start_light_paths(&wavefront, first + path, pass.photons);
        return wavefront.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_to_sensor(&wavefront);
        return wavefront.rays.count > 0;
    };
    trace_with_regeneration(
        &wavefront, counter, end, [](int32_t) { return true; }, start, advance, [](int32_t) {});
}
