/* Photons for the maps. */
#include "cuda/dealer.cuh"
#include "stages/photons.h"

PATH_KERNEL trace_photons(Team *ledger, int32_t *taken, const Part *__restrict__ parts,
                          int32_t total, Heap on_surfaces, Heap in_volumes) {
    BEGIN_WAVE(ledger);
    PhotonList list = {on_surfaces}, mist = {in_volumes};
    int32_t part = 0;
    wave.list = &mist;
    auto accept = [&](int32_t path) INLINED {
        while (path >= parts[part].end)
            part++;
        list.next = mist.next = {part, path, 0};
        return true;
    };
    auto start = [&]() INLINED {
        job.pass = parts[part].pass;
        emit_photons(&wave, list.next.path - parts[part].first, job.pass.photons);
    };
    auto advance = [&]() INLINED {
        if (wave.rays.count > 0)
            advance_photons(&wave, &list);
    };
    auto finish = [&](int32_t path) INLINED {
        on_surfaces.counts[path] = list.next.turn;
        if (WITH_SCATTERING)
            in_volumes.counts[path] = mist.next.turn;
    };
    trace_all(&wave, taken, total, accept, start, advance, finish);
}
