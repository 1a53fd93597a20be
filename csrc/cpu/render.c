#include "cpu/render.h"

#include <stdlib.h>

#include "cpu/guide.h"
#include "cpu/light_choice.h"
#include "stages/packing.h"
#include "stages/samples.h"

static Wave *new_wave(const Scene *scene) {
    size_t channels = sizeof(float) * WAVE * (size_t)scene->channels;
    Wave *wave = aligned_alloc(_Alignof(Wave), sizeof(Wave) + sizeof(WaveLists) + channels);
    if (wave) {
        WaveLists *lists = (WaveLists *)(wave + 1);
        memset(wave, 0, sizeof *wave + sizeof *lists);
        attach_lists(wave, lists);
        wave->channels = (float *)(lists + 1);
    }
    return wave;
}

Wave *render_wave(Render *render, Team *team, int thread) {
    Wave *wave = render->waves[thread];
    if (!wave)
        wave = render->waves[thread] = new_wave(render->job.scene);
    if (!wave) {
        team_fail(team, STATUS_NO_MEMORY);
        return NULL;
    }
    wave->job = &render->job;
    wave->team = team;
    wave->survey = NULL;
    return wave;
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
        !grow_lists(&render->mist_lists, render->list_count, count))
        return false;
    render->list_count = count;
    return true;
}

typedef struct {
    Render *render;
    Team *team;
    Film film;
    int64_t pixels, pixels_per_item;
} PassWork;

static void trace_photon_wave(void *context, int64_t item, int thread) {
    const PassWork *work = context;
    Render *render = work->render;
    Wave *wave = render_wave(render, work->team, thread);
    if (!wave)
        return;
    int32_t first = (int32_t)item * WAVE, total = render->job.pass.photons;
    wave->count = mini(WAVE, total - first);
    render->stages->trace_photons(wave, first, total, &render->lists[item],
                                  &render->mist_lists[item], NULL);
}

static bool finds_spots(const Job *job) {
    BouncedLight trials[SPOT_TRIALS];
    for (int n = 0; n < SPOT_TRIALS; n++)
        trials[n] = spot_trial(job->map, &job->onlookers, n);
    return has_bright_spots(trials, &job->onlookers);
}

static Status map_photons(PassWork *work) {
    Render *render = work->render;
    Job *job = &render->job;
    int64_t waves = (job->pass.photons + WAVE - 1) / WAVE;
    if (!render_reserve_lists(render, waves))
        return STATUS_NO_MEMORY;
    double start = now();
    Status status = team_run(work->team, waves, trace_photon_wave, work);
    double traced = now();
    if (status == STATUS_OK)
        status = photon_map_build(&render->map, render->lists, waves, 0, work->team);
    if (status == STATUS_OK)
        status = photon_map_build(&render->mist, render->mist_lists, waves,
                                  mist_blur(&job->camera, &job->pass), work->team);
    job->map = render->map.map.leaf_count > 0 ? &render->map.map : NULL;
    job->mist = render->mist.map.leaf_count > 0 ? &render->mist.map : NULL;
    job->has_spots = job->map && job->onlookers.count > 0 && finds_spots(job);
    for (int64_t i = 0; i < waves; i++)
        render->photons_stored += render->lists[i].count + render->mist_lists[i].count;
    render->seconds.photons += traced - start;
    render->seconds.photon_map += now() - traced;
    return status;
}

static void add_to(double *sum, Precise xyz) { sum[0] += xyz.x, sum[1] += xyz.y, sum[2] += xyz.z; }

/* Adds the wave's samples from `first` that share a pixel and a block. Returns the next. */
static int32_t expose_run(const PassWork *work, const Wave *wave, int32_t first) {
    Film film = work->film;
    const Pass *pass = &wave->job->pass;
    int64_t pixel = wave->pixel[first], blocks = maxi(film.block_count, 1);
    int64_t block = blocks == 1 ? 0
                                : ((wave->sample[first] - pass->first_sample + 1) * blocks - 1) /
                                      pass->sample_count;
    Precise layers[LAYER_COUNT] = {0}, all = {0, 0, 0};
    int32_t i = first;
    do {
        for (int layer = 0; layer < LAYER_COUNT; layer++)
            layers[layer] = shift(layers[layer], precise(wave->xyz[i][layer]), 1);
        i++;
    } while (i < wave->count && wave->pixel[i] == pixel &&
             (wave->sample[i] - pass->first_sample + 1) * blocks <=
                 (block + 1) * pass->sample_count);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        all = shift(all, layers[layer], 1);
        if (film.layers > 1)
            add_to(film.xyz + (pixel * LAYER_COUNT + layer) * 3, layers[layer]);
    }
    if (film.layers == 1)
        add_to(film.xyz + pixel * 3, all);
    if (film.block_count > 0) {
        Vec3 *share = (Vec3 *)film.blocks + block * work->pixels + pixel;
        *share = rounded(shift(precise(*share), all, film.weight));
    }
    return i;
}

static void expose(const PassWork *work, Wave *wave) {
    work->render->stages->trace_view(wave);
    for (int32_t i = 0; i < wave->count;)
        i = expose_run(work, wave, i);
    int64_t channels = wave->job->scene->channels;
    for (int32_t i = 0; channels > 0 && i < wave->count; i++) {
        for (int64_t c = 0; c < channels; c++) {
            float light = wave->channels[i * channels + c];
            work->film.channels[wave->pixel[i] * channels + c] += isfinite(light) ? light : 0;
        }
    }
    wave->count = 0;
}

/* An item owns its pixels and adds their samples in order, so threads cannot change the sums. */
static void trace_pixels(void *context, int64_t item, int thread) {
    const PassWork *work = context;
    const Job *job = &work->render->job;
    Wave *wave = render_wave(work->render, work->team, thread);
    if (!wave)
        return;
    Pass pass = job->pass;
    int64_t first = item * work->pixels_per_item, end = first + work->pixels_per_item;
    wave->count = 0;
    for (int64_t place = first; place < end && place < work->pixels; place++) {
        int64_t pixel = pixel_at(&job->camera, place);
        for (uint32_t n = 0; n < pass.sample_count; n++) {
            uint32_t sample = pass.first_sample + n;
            if (!takes_sample(&pass, job->seed, sample, pixel))
                continue;
            wave->pixel[wave->count] = pixel;
            wave->sample[wave->count++] = sample;
            if (wave->count == WAVE) {
                expose(work, wave);
                if (work->team->status != STATUS_OK)
                    return;
            }
        }
    }
    expose(work, wave);
}

Status render_pass(Render *render, Pass pass, Film film, Team *team) {
    Job *job = &render->job;
    if (job->guide.cell_count == 0)
        pass.photons = 0;
    job->pass = pass;
    PassWork work = {render, team, film, (int64_t)job->camera.width * job->camera.height,
                     (int64_t)WAVE * pass.shares / pass.sample_count};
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
        if (render->waves[i]) {
            const Counts *own = &render->waves[i]->counts;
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
        free(render->waves[i]);
    for (int64_t i = 0; i < render->list_count; i++) {
        free(render->lists[i].photons);
        free(render->mist_lists[i].photons);
    }
    free(render->lists);
    free(render->mist_lists);
    photon_map_free(&render->mist);
    light_choice_free(&render->job.lights);
    guide_free(&render->job.guide);
    photon_map_free(&render->map);
    memset(render, 0, sizeof *render);
}
