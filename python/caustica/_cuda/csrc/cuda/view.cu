/* Camera paths. */
#include "cuda/backlog.cuh"
#include "cuda/dealer.cuh"
#include "stages/samples.h"
#include "stages/view.h"

/* A path's gathers are put off, for gather.cu. */
struct Viewer : Wave {
    Backlog backlog;
    int32_t map, last; /* this path's Mapping, and its latest gather */
};

STAGE void gather_photons(Wave *wave, LobeKind kind) {
    Viewer *viewer = (Viewer *)wave;
    if (gathers_photons(kind, &wave->paths[0].view))
        viewer->last = put_off(viewer->backlog, wave, kind, viewer->map, viewer->last);
}

struct Sample {
    int64_t pixel;
    uint32_t number;
};

/* A part's paths go pixel by pixel, with gaps for the samples of other shares. */
KERNEL Sample sample_of(const Part *part, int32_t path) {
    uint32_t within = path - part->first, place = within / part->pass.sample_count;
    return {pixel_at(&setting.job.camera, place),
            part->pass.first_sample + within - place * part->pass.sample_count};
}

PATH_KERNEL trace_view(Team *ledger, int32_t *taken, int32_t end, const Part *__restrict__ parts,
                       const Mapping *__restrict__ maps, const Mapping *__restrict__ mists,
                       Backlog backlog, float *samples, int32_t layers) {
    BEGIN_WAVE_AS(Viewer, ledger);
    int32_t own = 0; /* the part that the thread's path is of */
    wave.backlog = backlog;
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
        wave.pixel[0] = s.pixel, wave.sample[0] = s.number, wave.last = 0, job.pass = part->pass;
        wave.channels = channels_of(&scene, samples, layers, path);
        leave_camera(&wave);
        return true;
    };
    auto advance = [&](bool) INLINED {
        const Part *part = &parts[own];
        job.pass = part->pass, job.pass.photons *= WITH_PHOTONS;
        if (WITH_PHOTONS) {
            job.map = maps[part->map].count > 0 ? &maps[part->map].map : NULL;
            job.mist = WITH_SCATTERING && mists[part->map].count > 0 ? &mists[part->map].map : NULL;
            job.has_spots = maps[part->map].has_spots, wave.map = part->map;
        }
        wave.paths[0].view.light = lists.path_lights; /* as it is, but now a constant */
        advance_view(&wave);
        return wave.rays.count > 0;
    };
    auto finish = [&](int32_t path) INLINED {
        develop(&wave);
        Vec3 *row = (Vec3 *)wave.channels - layers, *xyz = wave.xyz[0];
        if (layers == 1)
            row[0] = add(add(xyz[0], xyz[1]), xyz[2]);
        else
            row[0] = xyz[0], row[1] = xyz[1], row[2] = xyz[2];
        if (WITH_PHOTONS)
            backlog.last[path] = wave.last;
    };
    trace_all(&wave, taken, end, exists, start, advance, finish);
}
