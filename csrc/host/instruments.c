#include "host/instruments.h"

#include "host/render.h"

typedef struct {
    Render *render;
    ThreadTeam *team;
    int64_t count;
    const TraceTask *rays;
    const ParticleTask *particles;
    int32_t first;
    double *sums;
} Work;

static int64_t waves_for(int64_t count) { return (count + WAVEFRONT_SIZE - 1) / WAVEFRONT_SIZE; }

static Wavefront *wave_for(const Work *work, int64_t item, int thread) {
    Wavefront *wavefront = render_wavefront(work->render, work->team, thread);
    int64_t left = work->count - item * WAVEFRONT_SIZE;
    if (wavefront)
        wavefront->count = (int32_t)(left < WAVEFRONT_SIZE ? left : WAVEFRONT_SIZE);
    return wavefront;
}

static void follow_wave(void *context, int64_t item, int thread) {
    const Work *work = context;
    Wavefront *wavefront = wave_for(work, item, thread);
    if (wavefront)
        work->render->entry_points->trace_rays(wavefront, work->rays, item * WAVEFRONT_SIZE);
}

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team) {
    Work work = {render, team, task->count, .rays = task};
    return team_run(team, waves_for(work.count), follow_wave, &work);
}

static void release_wave(void *context, int64_t item, int thread) {
    const Work *work = context;
    Wavefront *wavefront = wave_for(work, item, thread);
    if (wavefront)
        work->render->entry_points->trace_particles(wavefront, work->particles,
                                                    item * WAVEFRONT_SIZE);
}

Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team) {
    Work work = {render, team, task->count, .particles = task};
    return team_run(team, waves_for(work.count), release_wave, &work);
}

static void sensor_wave(void *context, int64_t item, int thread) {
    const Work *work = context;
    Render *render = work->render;
    Wavefront *wavefront = wave_for(work, item, thread);
    if (wavefront)
        render->entry_points->trace_to_sensor(wavefront,
                                              work->first + (int32_t)item * WAVEFRONT_SIZE,
                                              render->job.pass.photons, &render->lists[item]);
}

/* Each thread has rows of its own, and takes the photons in order, so threads cannot change the
 * sums. */
static void add_rows(void *context, int64_t item, int thread) {
    (void)thread;
    const Work *work = context;
    const Job *job = &work->render->job;
    const Sensor *sensor = &job->sensor;
    int32_t channels = job->scene->channels, threads = work->team->threads;
    int64_t top = item * sensor->height / threads, bottom = (item + 1) * sensor->height / threads;
    for (int64_t w = 0; w < waves_for(work->count) && top < bottom; w++) {
        const PhotonList *list = &work->render->lists[w];
        for (const Photon *p = list->photons; p < list->photons + list->count; p++) {
            int64_t cell = sensor_cell(sensor, p->position);
            if (cell < top * sensor->width || cell >= bottom * sensor->width ||
                !isfinite(mean(p->power)))
                continue;
            double *sums = work->sums + cell * channels;
            for (int h = 0; h < WAVELENGTHS; h++) {
                const float *response = responses_at(job->scene, p->bin, h);
                for (int32_t c = 0; p->power.at[h] != 0 && c < channels; c++)
                    sums[c] += (double)p->power.at[h] * response[c] / WAVELENGTHS;
            }
        }
    }
}

Status add_sensor_photons(Render *render, Pass pass, int32_t first, int32_t count, double *sums,
                          ThreadTeam *team) {
    Work work = {render, team, count, .first = first, .sums = sums};
    render->job.pass = pass;
    if (render->job.guide.cell_count == 0)
        return STATUS_OK;
    if (!render_reserve_lists(render, waves_for(count)))
        return STATUS_NO_MEMORY;
    Status status = team_run(team, waves_for(count), sensor_wave, &work);
    return status == STATUS_OK ? team_run(team, team->threads, add_rows, &work) : status;
}
