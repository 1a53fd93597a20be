/* Camera paths. */
#include "cuda/dealer.cuh"
#include "stages/samples.h"
#include "stages/view.h"

/* Each path writes a row of `samples`: XYZ for 1 or LAYER_COUNT layers, and then the channels. A
 * part's paths go pixel by pixel, with gaps for the samples of other shares. */
PATH_KERNEL trace_view(Team *ledger, int32_t *taken, const Part *__restrict__ parts, int32_t total,
                       const Mapping *__restrict__ maps, const Mapping *__restrict__ mists,
                       float *samples, int32_t layers) {
    BEGIN_WAVE(ledger);
    int32_t own = 0; /* the part that the thread's path is of */
    struct Sample {
        int64_t pixel;
        uint32_t number;
    };
    auto sample_of = [&](const Part *part, int32_t path) INLINED {
        uint32_t within = path - part->first, place = within / part->pass.sample_count;
        return Sample{pixel_at(&job.camera, place),
                      part->pass.first_sample + within - place * part->pass.sample_count};
    };
    auto exists = [&](int32_t path) INLINED {
        if (!WITH_PHOTONS)
            return true;
        const Part *part = &parts[part_of(parts, own, path)];
        if (part->pass.shares == 1)
            return true;
        Sample s = sample_of(part, path);
        return takes_sample(&part->pass, job.seed, s.number, s.pixel);
    };
    auto start = [&](int32_t path) INLINED {
        const Part *part = &parts[own = part_of(parts, own, path)];
        Sample s = sample_of(part, path);
        wave.pixel[0] = s.pixel, wave.sample[0] = s.number, job.pass = part->pass;
        wave.channels = samples + path * (3LL * layers + scene.channels) + 3 * layers;
        leave_camera(&wave);
    };
    auto advance = [&]() INLINED {
        const Part *part = &parts[own];
        job.pass = part->pass, job.pass.photons *= WITH_PHOTONS;
        if (WITH_PHOTONS) {
            job.map = maps[part->map].count > 0 ? &maps[part->map].map : NULL;
            job.mist = WITH_SCATTERING && mists[part->map].count > 0 ? &mists[part->map].map : NULL;
            job.has_spots = maps[part->map].has_spots;
        }
        wave.paths[0].view.light = lists.path_lights; /* as it is, but now a constant */
        advance_view(&wave);
    };
    auto finish = [&](int32_t) INLINED {
        develop(&wave);
        Vec3 *row = (Vec3 *)wave.channels - layers, *xyz = wave.xyz[0];
        if (layers == 1)
            row[0] = add(add(xyz[0], xyz[1]), xyz[2]);
        else
            row[0] = xyz[0], row[1] = xyz[1], row[2] = xyz[2];
    };
    trace_all(&wave, taken, total, exists, start, advance, finish);
}
