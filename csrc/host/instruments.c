#include "host/instruments.h"

#include "host/render.h"

typedef struct {
    Render *render;
    ThreadTeam *team;
    const TraceTask *task;
} RayWork;

static void trace_ray_batch(void *context, int64_t item, int thread) {
    const RayWork *work = context;
    Wavefront *wavefront = render_batch(work->render, work->team, thread, item, work->task->count);
    if (wavefront)
        work->render->entry_points->trace_rays(wavefront, work->task, item * WAVEFRONT_SIZE);
}

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team) {
    RayWork work = {render, team, task};
    return team_run(team, wavefront_count(task->count), trace_ray_batch, &work);
}

typedef struct {
    Render *render;
    ThreadTeam *team;
    const ParticleTask *task;
} ParticleWork;

static void trace_particle_batch(void *context, int64_t item, int thread) {
    const ParticleWork *work = context;
    Wavefront *wavefront = render_batch(work->render, work->team, thread, item, work->task->count);
    if (wavefront)
        work->render->entry_points->trace_particles(wavefront, work->task, item * WAVEFRONT_SIZE);
}

Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team) {
    ParticleWork work = {render, team, task};
    return team_run(team, wavefront_count(task->count), trace_particle_batch, &work);
}

typedef struct {
    Render *render;
    ThreadTeam *team;
    int32_t first, count; /* light paths */
    double *sums;
} SensorWork;

static void trace_sensor_batch(void *context, int64_t item, int thread) {
    const SensorWork *work = context;
    Render *render = work->render;
    Wavefront *wavefront = render_batch(render, work->team, thread, item, work->count);
    if (wavefront)
        render->entry_points->trace_to_sensor(wavefront,
                                              work->first + (int32_t)item * WAVEFRONT_SIZE,
                                              render->job.pass.photons, &render->lists[item]);
}

/* An item owns a band of the sensor's rows and adds its photons in order, so the sums do not depend
 * on the thread count. */
static void accumulate_sensor_rows(void *context, int64_t item, int thread) {
    (void)thread;
    const SensorWork *work = context;
    const Job *job = &work->render->job;
    const Sensor *sensor = &job->sensor;
    int32_t channels = job->scene->channels, threads = work->team->threads;
    int64_t top = item * sensor->height / threads, bottom = (item + 1) * sensor->height / threads;
    for (int64_t batch = 0; batch < wavefront_count(work->count) && top < bottom; batch++) {
        const PhotonList *list = &work->render->lists[batch];
        for (const Photon *p = list->photons; p < list->photons + list->count; p++) {
            int64_t cell = sensor_cell(sensor, p->position);
            if (cell < top * sensor->width || cell >= bottom * sensor->width ||
                !isfinite(mean(p->power)))
                continue;
            double *sums = work->sums + cell * channels;
            for (int k = 0; k < WAVELENGTHS; k++) {
                const float *response = responses_at(job->scene, p->bin, k);
                for (int32_t c = 0; p->power.at[k] != 0 && c < channels; c++)
                    sums[c] += (double)p->power.at[k] * response[c] / WAVELENGTHS;
            }
        }
    }
}

Status add_sensor_photons(Render *render, Pass pass, int32_t first, int32_t count, double *sums,
                          ThreadTeam *team) {
    SensorWork work = {render, team, first, count, sums};
    render->job.pass = pass;
    if (render->job.guide.cell_count == 0)
        return STATUS_OK;
    if (!render_reserve_lists(render, wavefront_count(count)))
        return STATUS_NO_MEMORY;
    Status status = team_run(team, wavefront_count(count), trace_sensor_batch, &work);
    return status == STATUS_OK ? team_run(team, team->threads, accumulate_sensor_rows, &work)
                               : status;
}
