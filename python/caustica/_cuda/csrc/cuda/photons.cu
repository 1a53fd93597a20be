/* Photons for the maps. */
#include "cuda/dealer.cuh"
#include "stages/photons.h"

PATH_KERNEL trace_photons(Team *ledger, int32_t *taken, int32_t total,
                          const Part *__restrict__ parts, Heap on_surfaces, Heap in_volumes) {
    BEGIN_WAVE(ledger);
    PhotonList list = {on_surfaces}, mist = {in_volumes};
    wave.list = &mist;
    auto start = [&](int32_t path) INLINED {
        int32_t part = part_of(parts, list.next.part, path);
        list.next = mist.next = {part, path, 0}, job.pass = parts[part].pass;
        emit_photons(&wave, path - parts[part].first, job.pass.photons);
        return wave.rays.count > 0;
    };
    auto advance = [&](bool) INLINED {
        advance_photons(&wave, &list);
        return wave.rays.count > 0;
    };
    auto finish = [&](int32_t path) INLINED {
        on_surfaces.counts[path] = list.next.turn;
        if (WITH_SCATTERING)
            in_volumes.counts[path] = mist.next.turn;
    };
    trace_all(&wave, taken, total, [](int32_t) { return true; }, start, advance, finish);
}
