/* Camera paths. */
#include "cuda/dealer.cuh"
#include "stages/samples.h"
#include "stages/view.h"

#ifndef PATIENCE
#define PATIENCE 0
#endif

/* A rough vertex costs several times what a smooth one does. So it waits while the warp's smooth
 * ones go on, until they are few. */
KERNEL bool waits(const Wave *wave) {
    if (!PATIENCE)
        return false;
    bool is_there = wave->queues[0].count > 0,
         is_rough = is_there && !is_smooth(wave->queues[0].kind);
    int32_t rough = __popc(__ballot_sync(WHOLE_WARP, is_rough));
    int32_t smooth = __popc(__ballot_sync(WHOLE_WARP, is_there && !is_rough));
    return is_rough && rough < PATIENCE * smooth;
}

/* Each path writes a row of `samples`: XYZ for 1 or LAYER_COUNT layers, and then the channels. A
 * part's paths go pixel by pixel, with gaps for the samples of other shares. */
PATH_KERNEL trace_view(Team *ledger, int32_t *taken, const Part *__restrict__ parts, int32_t total,
                       const Mapping *__restrict__ maps, const Mapping *__restrict__ mists,
                       float *samples, int32_t layers) {
    BEGIN_WAVE(ledger);
    const Part *part = parts;
    int64_t width = 3 * layers + scene.channels;
    auto accept = [&](int32_t path) INLINED {
        while (path >= part->end)
            part++;
        uint32_t within = path - part->first, place = within / part->pass.sample_count;
        wave.pixel[0] = pixel_at(&job.camera, place);
        wave.sample[0] = part->pass.first_sample + within - place * part->pass.sample_count;
        wave.channels = samples + path * width + 3 * layers;
        return takes_sample(&part->pass, job.seed, wave.sample[0], wave.pixel[0]);
    };
    auto start = [&]() INLINED {
        job.pass = part->pass;
        leave_camera(&wave);
    };
    auto advance = [&]() INLINED {
        job.pass = part->pass, job.pass.photons *= WITH_PHOTONS;
        if (WITH_PHOTONS) {
            job.map = maps[part->map].count > 0 ? &maps[part->map].map : NULL;
            job.mist = WITH_SCATTERING && mists[part->map].count > 0 ? &mists[part->map].map : NULL;
            job.has_spots = maps[part->map].has_spots;
        }
        if (wave.rays.count > 0)
            reach_vertices(&wave);
        if (!waits(&wave))
            shade_vertices(&wave);
    };
    auto finish = [&](int32_t) INLINED {
        develop(&wave);
        Vec3 *row = (Vec3 *)wave.channels - layers, *xyz = wave.xyz[0];
        if (layers == 1)
            row[0] = add(add(xyz[0], xyz[1]), xyz[2]);
        else
            row[0] = xyz[0], row[1] = xyz[1], row[2] = xyz[2];
    };
    trace_all(&wave, taken, total, accept, start, advance, finish);
}
