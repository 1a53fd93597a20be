/* Camera paths. */
#include "backends/cuda/deferred_gathers.cuh"
#include "backends/cuda/path_regeneration.cuh"
#include "integrators/camera_paths.h"
#include "integrators/pixel_order.h"

/* A path's gathers are put off, for gather.cu. */
struct CameraWavefront : Wavefront {
    GatherQueue gather_queue;
    int32_t map, last; /* this path's Mapping, and its latest gather */
};

STAGE void gather_photons(Wavefront *wavefront, ScatterKind kind) {
    CameraWavefront *camera_wavefront = (CameraWavefront *)wavefront;
    if (gathers_photons(kind, &wavefront->paths[0].camera))
        camera_wavefront->last = defer_gather(camera_wavefront->gather_queue, wavefront, kind,
                                              camera_wavefront->map, camera_wavefront->last);
}

struct Sample {
    int64_t pixel;
    uint32_t number;
};

/* A part's paths go pixel by pixel, with gaps for the samples of other shares. */
KERNEL Sample sample_of(const PassRange *part, int32_t path) {
    uint32_t within = path - part->first, place = within / part->pass.sample_count;
    return {pixel_at(&params.job.camera, place),
            part->pass.first_sample + within - place * part->pass.sample_count};
}

PATH_KERNEL trace_camera_paths(ThreadTeam *team, int32_t *taken, int32_t end,
                               const PassRange *__restrict__ parts,
                               const PassMap *__restrict__ maps,
                               const PassMap *__restrict__ volume_maps, GatherQueue gather_queue,
                               float *samples, int32_t layers) {
    BEGIN_WAVEFRONT_AS(CameraWavefront, team);
    int32_t own = 0; /* the part that the thread's path is of */
    wavefront.gather_queue = gather_queue;
    auto exists = [&](int32_t path) INLINED {
        if (!WITH_PHOTONS)
            return true;
        const PassRange *part = &parts[part_of(parts, own, path)];
        if (part->pass.shares == 1)
            return true;
        Sample s = sample_of(part, path);
        return takes_sample(&part->pass, job.seed, s.number, s.pixel);
    };
    auto start = [&](int32_t path) INLINED {
        const PassRange *part = &parts[own = part_of(parts, own, path)];
        Sample s = sample_of(part, path);
        wavefront.pixel[0] = s.pixel, wavefront.sample[0] = s.number, wavefront.last = 0,
        job.pass = part->pass;
        wavefront.channels = channels_of(&scene, samples, layers, path);
        start_camera_paths(&wavefront);
        return true;
    };
    auto advance = [&](bool) INLINED {
        const PassRange *part = &parts[own];
        job.pass = part->pass, job.pass.photons *= WITH_PHOTONS;
        if (WITH_PHOTONS) {
            job.map = maps[part->map].count > 0 ? &maps[part->map].map : NULL;
            job.volume_map = WITH_SCATTERING && volume_maps[part->map].count > 0
                                 ? &volume_maps[part->map].map
                                 : NULL;
            job.has_hot_spots = maps[part->map].has_hot_spots, wavefront.map = part->map;
        }
        wavefront.paths[0].camera.radiance = lists.radiances; /* as it is, but now a constant */
        advance_camera_paths(&wavefront);
        return wavefront.rays.count > 0;
    };
    auto finish = [&](int32_t path) INLINED {
        resolve_radiance(&wavefront);
        Vec3 *row = (Vec3 *)wavefront.channels - layers, *xyz = wavefront.xyz[0];
        if (layers == 1)
            row[0] = add(add(xyz[0], xyz[1]), xyz[2]);
        else
            row[0] = xyz[0], row[1] = xyz[1], row[2] = xyz[2];
        if (WITH_PHOTONS)
            gather_queue.last[path] = wavefront.last;
    };
    trace_with_regeneration(&wavefront, taken, end, exists, start, advance, finish);
}
