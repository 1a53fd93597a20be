/* The kernel that traces light paths, and stores their photons for photon_map.cu and their splats
 * for film.cu. */
#include "backends/cuda/manifold.cuh"
#include "backends/cuda/path_regeneration.cuh"
#include "integrators/light_paths.h"

/* `volume_photons` is used only WITH_SCATTERING. */
PATH_KERNEL trace_light_paths(ThreadTeam *team, int32_t *counter, int32_t end,
                              const PassRange *__restrict__ ranges, PhotonBuffer surface_photons,
                              PhotonBuffer volume_photons, SplatBuffer splats) {
    BEGIN_WAVEFRONT(team);
    PhotonList surface_list = {surface_photons}, volume_list = {volume_photons};
    SplatList splat_list = {splats};
    wavefront.surface_photons = &surface_list, wavefront.volume_photons = &volume_list;
    wavefront.splats = &splat_list;
    auto start = [&](int32_t path) INLINED {
        int32_t range = find_range(ranges, surface_list.next.range, path);
        surface_list.next = volume_list.next = {range, path, 0};
        job.pass = ranges[range].pass, splat_list.pass = range;
        start_light_paths(&wavefront, path - ranges[range].first);
        return wavefront.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_light_paths(&wavefront);
        return wavefront.rays.count > 0;
    };
    auto finish = [&](int32_t path) INLINED {
        surface_photons.counts[path] = surface_list.next.ordinal;
        if (WITH_SCATTERING)
            volume_photons.counts[path] = volume_list.next.ordinal;
    };
    trace_with_regeneration(
        &wavefront, counter, end, [](int32_t) { return true; }, start, advance, finish);
}
