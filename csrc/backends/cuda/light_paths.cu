/* Photons for the maps. */
#include "backends/cuda/path_regeneration.cuh"
#include "integrators/light_paths.h"

PATH_KERNEL trace_photons(ThreadTeam *team, int32_t *taken, int32_t total,
                          const PassRange *__restrict__ parts, PhotonBuffer on_surfaces,
                          PhotonBuffer in_volumes) {
    BEGIN_WAVEFRONT(team);
    PhotonList list = {on_surfaces}, volume_map = {in_volumes};
    wavefront.list = &volume_map;
    auto start = [&](int32_t path) INLINED {
        int32_t part = part_of(parts, list.next.part, path);
        list.next = volume_map.next = {part, path, 0}, job.pass = parts[part].pass;
        emit_photons(&wavefront, path - parts[part].first, job.pass.photons);
        return wavefront.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_photons(&wavefront, &list);
        return wavefront.rays.count > 0;
    };
    auto finish = [&](int32_t path) INLINED {
        on_surfaces.counts[path] = list.next.turn;
        if (WITH_SCATTERING)
            in_volumes.counts[path] = volume_map.next.turn;
    };
    trace_with_regeneration(
        &wavefront, taken, total, [](int32_t) { return true; }, start, advance, finish);
}
