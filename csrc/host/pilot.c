#include "host/pilot.h"

#include <stdlib.h>

#include "host/initial_guide.h"
#include "host/light_selection.h"

#define MAX_IMPORTONS (2 * PILOT_PATHS)

/* On one thread, since the notes are sums and lists. */
static void trace_pilot_paths(Render *render, ThreadTeam *team, PilotRecord *pilot,
                              PilotEstimates *estimates) {
    const Job *job = &render->job;
    Wavefront *wavefront = render_wavefront(render, team, 0);
    if (!wavefront)
        return;
    wavefront->pilot = pilot;
    wavefront->count = WAVEFRONT_SIZE;
    for (uint32_t first = 0; first < PILOT_PATHS; first += WAVEFRONT_SIZE) {
        for (uint32_t i = 0; i < WAVEFRONT_SIZE; i++) {
            Vec2 u = sample_2d(make_sampler(job->seed, first + i), 0);
            int32_t x = mini((int32_t)(u.x * (float)job->camera.width), job->camera.width - 1);
            int32_t y = mini((int32_t)(u.y * (float)job->camera.height), job->camera.height - 1);
            wavefront->pixel[i] = (int64_t)y * job->camera.width + x;
            wavefront->sample[i] = ~(first + i); /* samples that no pass takes */
        }
        render->entry_points->trace_camera_paths(wavefront);
        for (int32_t i = 0; i < WAVEFRONT_SIZE; i++)
            estimates->plain_light += radiance_so_far(&wavefront->paths[i]) / PILOT_PATHS;
    }
}

static void record_sensor_importons(const Job *job, PilotRecord *pilot) {
    const Sensor *sensor = &job->sensor;
    for (uint32_t i = 0; i < WAVEFRONT_SIZE; i++) {
        Vec3 point = sensor_point(sensor, sample_2d(make_sampler(job->seed, i), 0));
        pilot->importons[pilot->importon_count++] =
            (Importon){point, 0.1f * minf(sensor->half.x, sensor->half.y), 1, true};
    }
}

static double mean_radius(const PilotRecord *pilot) {
    double sum = 0, count = 0;
    for (int32_t i = 0; i < pilot->importon_count; i++) {
        sum += pilot->importons[i].first ? pilot->importons[i].radius : 0;
        count += pilot->importons[i].first;
    }
    return count > 0 ? sum / count : 0;
}

static void choose_gather_points(GatherPoints *gather_points, const PilotRecord *pilot,
                                 double light) {
    gather_points->count = mini(pilot->importon_count, MAX_GATHER_POINTS),
    gather_points->light = (float)light;
    for (int32_t n = 0; n < gather_points->count; n++)
        gather_points->position[n] =
            pilot->importons[n * pilot->importon_count / gather_points->count].position;
}

static Status learn_from_pilot(Render *render, Pass pass, ThreadTeam *team, PilotRecord *pilot,
                               PilotEstimates *estimates) {
    Job *job = &render->job;
    if (!light_selection_init(&job->lights, job->scene))
        return STATUS_NO_MEMORY;
    if (job->lights.sampled == 0 || (job->lights.sampled == 1 && pass.photons == 0))
        return STATUS_OK;
    job->pass = pass;
    job->pass.photons = 0;
    if (has_sensor(job))
        record_sensor_importons(job, pilot);
    else
        trace_pilot_paths(render, team, pilot, estimates);
    light_selection_learn(&job->lights, pilot->lights);
    job->pass = pass;
    choose_gather_points(&job->gather_points, pilot, estimates->plain_light);
    estimates->radius = mean_radius(pilot);
    if (pass.photons == 0 || team->status != STATUS_OK)
        return (Status)team->status;
    return train_guide(render, team, pilot, estimates);
}

Status run_pilot(Render *render, Pass pass, ThreadTeam *team, PilotEstimates *estimates) {
    double start = now();
    pass.band_low = 0, pass.band_width = 1;
    PilotRecord pilot = {
        calloc((size_t)render->job.scene->count.lights + 1, sizeof(LightStatistics)),
        malloc(sizeof(Importon) * MAX_IMPORTONS), 0, MAX_IMPORTONS};
    *estimates = (PilotEstimates){0};
    Status status = pilot.lights && pilot.importons
                        ? learn_from_pilot(render, pass, team, &pilot, estimates)
                        : STATUS_NO_MEMORY;
    free(pilot.lights);
    free(pilot.importons);
    render->seconds.pilot += now() - start;
    return status;
}

bool can_reuse_pilot(const Render *render, const Render *piloted) {
    const Job *job = &piloted->job;
    bool is_like = true;
    for (int32_t i = 0; i < render->scene.count.waters; i++) {
        const Water *w = &render->scene.waters[i], *then = &piloted->scene.waters[i];
        float height = maxf(w->total.height, then->total.height);
        float slope = maxf(w->total.slope, then->total.slope);
        float shift = height + 0.5f * slope * fabsf(job->focus.center.z - w->level);
        is_like &=
            height == 0 || (job->guide.cell_count > 0 && shift < job->focus.radius &&
                            fabs(job->camera.origin.z - w->level) > height &&
                            height - then->total.height <= AIM_MARGIN * piloted->aimed_reach);
    }
    return is_like;
}
