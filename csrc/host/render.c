#include "host/render.h"

#include <stdlib.h>

#include "host/guide_fit.h"
#include "host/light_selection.h"
#include "integrators/pixel_order.h"
#include "photon_map/packing.h"

static Wavefront *new_wavefront(const Scene *scene) {
    size_t channels = sizeof(float) * WAVEFRONT_SIZE * (size_t)scene->channels;
    Wavefront *wavefront =
        aligned_alloc(_Alignof(Wavefront), sizeof(Wavefront) + sizeof(WavefrontLists) + channels);
    if (wavefront) {
        WavefrontLists *lists = (WavefrontLists *)(wavefront + 1);
        memset(wavefront, 0, sizeof *wavefront + sizeof *lists);
        attach_lists(wavefront, lists);
        wavefront->channels = (float *)(lists + 1);
    }
    return wavefront;
}

Wavefront *render_wavefront(Render *render, ThreadTeam *team, int thread) {
    Wavefront *wavefront = render->wavefronts[thread];
    if (!wavefront)
        wavefront = render->wavefronts[thread] = new_wavefront(render->job.scene);
    if (!wavefront) {
        team_fail(team, STATUS_NO_MEMORY);
        return NULL;
    }
    wavefront->job = &render->job;
    wavefront->team = team;
    wavefront->pilot = NULL;
    return wavefront;
}

static bool grow_lists(PhotonList **lists, int64_t had, int64_t count) {
    PhotonList *grown = realloc(*lists, sizeof(PhotonList) * (size_t)count);
    if (grown) {
        memset(grown + had, 0, sizeof(PhotonList) * (size_t)(count - had));
        *lists = grown;
    }
    return grown != NULL;
}

bool render_reserve_lists(Render *render, int64_t count) {
    if (count == 0 || count <= render->list_count)
        return true;
    if (!grow_lists(&render->lists, render->list_count, count) ||
        !grow_lists(&render->volume_lists, render->list_count, count))
        return false;
    render->list_count = count;
    return true;
}

typedef struct {
    Render *render;
    ThreadTeam *team;
    Film film;
    int64_t pixels, pixels_per_item;
} PassWork;

static void trace_photon_wave(void *context, int64_t item, int thread) {
    const PassWork *work = context;
    Render *render = work->render;
    Wavefront *wavefront = render_wavefront(render, work->team, thread);
    if (!wavefront)
        return;
    int32_t first = (int32_t)item * WAVEFRONT_SIZE, total = render->job.pass.photons;
    wavefront->count = mini(WAVEFRONT_SIZE, total - first);
    render->entry_points->trace_photons(wavefront, first, total, &render->lists[item],
                                        &render->volume_lists[item], NULL);
}

static bool finds_hot_spots(const Job *job) {
    BouncedLight trials[HOT_SPOT_TRIALS];
    for (int n = 0; n < HOT_SPOT_TRIALS; n++)
        trials[n] = hot_spot_trial(job->map, &job->gather_points, n);
    return detects_hot_spots(trials, &job->gather_points);
}

static Status map_photons(PassWork *work) {
    Render *render = work->render;
    Job *job = &render->job;
    int64_t waves = (job->pass.photons + WAVEFRONT_SIZE - 1) / WAVEFRONT_SIZE;
    if (!render_reserve_lists(render, waves))
        return STATUS_NO_MEMORY;
    double start = now();
    Status status = team_run(work->team, waves, trace_photon_wave, work);
    double traced = now();
    if (status == STATUS_OK)
        status = photon_map_build(&render->map, render->lists, waves, 0, work->team);
    if (status == STATUS_OK)
        status = photon_map_build(&render->volume_map, render->volume_lists, waves,
                                  volume_blur(&job->camera, &job->pass), work->team);
    job->map = render->map.map.leaf_count > 0 ? &render->map.map : NULL;
    job->volume_map = render->volume_map.map.leaf_count > 0 ? &render->volume_map.map : NULL;
    job->has_hot_spots = job->map && job->gather_points.count > 0 && finds_hot_spots(job);
    for (int64_t i = 0; i < waves; i++)
        render->photons_stored += render->lists[i].count + render->volume_lists[i].count;
    render->seconds.photons += traced - start;
    render->seconds.photon_map += now() - traced;
    return status;
}

static void add_to(double *sum, Vec3d xyz) { sum[0] += xyz.x, sum[1] += xyz.y, sum[2] += xyz.z; }

/* Adds the wave's samples from `first` that share a pixel and a block. Returns the next. */
static int32_t expose_run(const PassWork *work, const Wavefront *wavefront, int32_t first) {
    Film film = work->film;
    const Pass *pass = &wavefront->job->pass;
    int64_t pixel = wavefront->pixel[first], blocks = maxi(film.block_count, 1);
    int64_t block = blocks == 1
                        ? 0
                        : ((wavefront->sample[first] - pass->first_sample + 1) * blocks - 1) /
                              pass->sample_count;
    Vec3d layers[LAYER_COUNT] = {0}, all = {0, 0, 0};
    int32_t i = first;
    do {
        for (int layer = 0; layer < LAYER_COUNT; layer++)
            layers[layer] = advance_d(layers[layer], to_double(wavefront->xyz[i][layer]), 1);
        i++;
    } while (i < wavefront->count && wavefront->pixel[i] == pixel &&
             (wavefront->sample[i] - pass->first_sample + 1) * blocks <=
                 (block + 1) * pass->sample_count);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        all = advance_d(all, layers[layer], 1);
        if (film.layers > 1)
            add_to(film.xyz + (pixel * LAYER_COUNT + layer) * 3, layers[layer]);
    }
    if (film.layers == 1)
        add_to(film.xyz + pixel * 3, all);
    if (film.block_count > 0) {
        Vec3 *share = (Vec3 *)film.blocks + block * work->pixels + pixel;
        *share = to_float(advance_d(to_double(*share), all, film.weight));
    }
    return i;
}

static void expose(const PassWork *work, Wavefront *wavefront) {
    work->render->entry_points->trace_camera_paths(wavefront);
    for (int32_t i = 0; i < wavefront->count;)
        i = expose_run(work, wavefront, i);
    int64_t channels = wavefront->job->scene->channels;
    for (int32_t i = 0; channels > 0 && i < wavefront->count; i++) {
        for (int64_t c = 0; c < channels; c++) {
            float light = wavefront->channels[i * channels + c];
            work->film.channels[wavefront->pixel[i] * channels + c] += isfinite(light) ? light : 0;
        }
    }
    wavefront->count = 0;
}

/* An item owns its pixels and adds their samples in order, so threads cannot change the sums. */
static void trace_pixels(void *context, int64_t item, int thread) {
    const PassWork *work = context;
    const Job *job = &work->render->job;
    Wavefront *wavefront = render_wavefront(work->render, work->team, thread);
    if (!wavefront)
        return;
    Pass pass = job->pass;
    int64_t first = item * work->pixels_per_item, end = first + work->pixels_per_item;
    wavefront->count = 0;
    for (int64_t place = first; place < end && place < work->pixels; place++) {
        int64_t pixel = pixel_at(&job->camera, place);
        for (uint32_t n = 0; n < pass.sample_count; n++) {
            uint32_t sample = pass.first_sample + n;
            if (!takes_sample(&pass, job->seed, sample, pixel))
                continue;
            wavefront->pixel[wavefront->count] = pixel;
            wavefront->sample[wavefront->count++] = sample;
            if (wavefront->count == WAVEFRONT_SIZE) {
                expose(work, wavefront);
                if (work->team->status != STATUS_OK)
                    return;
            }
        }
    }
    expose(work, wavefront);
}

Status render_pass(Render *render, Pass pass, Film film, ThreadTeam *team) {
    Job *job = &render->job;
    if (job->guide.cell_count == 0)
        pass.photons = 0;
    job->pass = pass;
    PassWork work = {render, team, film, (int64_t)job->camera.width * job->camera.height,
                     (int64_t)WAVEFRONT_SIZE * pass.shares / pass.sample_count};
    work.pixels_per_item += work.pixels_per_item == 0;
    Status status = map_photons(&work);
    if (status != STATUS_OK)
        return status;
    double start = now();
    status = team_run(team, (work.pixels + work.pixels_per_item - 1) / work.pixels_per_item,
                      trace_pixels, &work);
    render->seconds.camera += now() - start;
    return status;
}

Counts render_counts(const Render *render) {
    Counts total = {0};
    for (int i = 0; i < render->threads; i++) {
        if (render->wavefronts[i]) {
            const Counts *own = &render->wavefronts[i]->counts;
            total.rays += own->rays, total.shadow_rays += own->shadow_rays;
            total.invalid += own->invalid, total.lost += own->lost;
            total.steps += own->steps, total.unfinished += own->unfinished;
            for (int depth = 0; depth < PORTAL_DEPTHS; depth++)
                total.by_depth[depth] += own->by_depth[depth];
        }
    }
    return total;
}

void render_free(Render *render) {
    for (int i = 0; i < render->threads; i++)
        free(render->wavefronts[i]);
    for (int64_t i = 0; i < render->list_count; i++) {
        free(render->lists[i].photons);
        free(render->volume_lists[i].photons);
    }
    free(render->lists);
    free(render->volume_lists);
    photon_map_free(&render->volume_map);
    light_selection_free(&render->job.lights);
    guide_free(&render->job.guide);
    photon_map_free(&render->map);
    memset(render, 0, sizeof *render);
}
