#include "host/pilot.h"

#include <stdlib.h>

#include "host/initial_guide.h"
#include "host/light_selection.h"

#define MAX_IMPORTONS (2 * PILOT_PATHS) /* a path may merge at several vertices */

/* A sensor's importons have this radius, over its smaller half width: small, so that their spread
 * is the sensor's own. */
#define SENSOR_IMPORTON_RADIUS 0.1f

/* A generous estimate of how far a water surface deflects light, in radians per unit of its slope.
 * At normal incidence, refraction gives 1 - 1 / 1.33. */
#define DEFLECTION_PER_SLOPE 0.5f

/* On one thread, so that the record's sums and lists have a fixed order. */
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
            estimates->non_caustic += radiance_so_far(&wavefront->paths[i]) / PILOT_PATHS;
    }
}

/* A sensor has no camera paths, so its importons are spread over it. */
static void record_sensor_importons(const Job *job, PilotRecord *pilot) {
    const Sensor *sensor = &job->sensor;
    for (uint32_t i = 0; i < WAVEFRONT_SIZE; i++) {
        Vec3 point = sensor_point(sensor, sample_2d(make_sampler(job->seed, i), 0));
        pilot->importons[pilot->importon_count++] = (Importon){
            point, SENSOR_IMPORTON_RADIUS * minf(sensor->half.x, sensor->half.y), 1, true};
    }
}

static double mean_first_radius(const PilotRecord *pilot) {
    double sum = 0, count = 0;
    for (int32_t i = 0; i < pilot->importon_count; i++) {
        sum += pilot->importons[i].first ? pilot->importons[i].radius : 0;
        count += pilot->importons[i].first;
    }
    return count > 0 ? sum / count : 0;
}

/* An evenly spaced subset of the importons, for photon_map/hot_spots.h. */
static void choose_gather_points(GatherPoints *gather_points, const PilotRecord *pilot,
                                 double radiance) {
    gather_points->count = mini(pilot->importon_count, MAX_GATHER_POINTS);
    gather_points->mean_radiance = (float)radiance;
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
        return STATUS_OK; /* there is nothing to learn */
    job->pass = pass;
    job->pass.photons = 0;
    if (has_sensor(job))
        record_sensor_importons(job, pilot);
    else
        trace_pilot_paths(render, team, pilot, estimates);
    light_selection_learn(&job->lights, pilot->lights);
    job->pass = pass;
    choose_gather_points(&job->gather_points, pilot, estimates->non_caustic);
    estimates->radius = mean_first_radius(pilot);
    if (pass.photons == 0 || team->status != STATUS_OK)
        return (Status)team->status;
    return train_guide(render, team, pilot, estimates);
}

Status run_pilot(Render *render, Pass pass, ThreadTeam *team, PilotEstimates *estimates) {
    double start = now();
    pass.band_low = 0, pass.band_width = 1; /* all wavelengths */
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
    bool can_reuse = true;
    for (int32_t i = 0; i < render->scene.count.waters; i++) {
        const Water *w = &render->scene.waters[i], *old = &piloted->scene.waters[i];
        float height = maxf(w->total.height, old->total.height);
        float slope = maxf(w->total.slope, old->total.slope);
        /* How far the waves can displace the light that reaches the view, in m. */
        float shift = height + DEFLECTION_PER_SLOPE * slope * fabsf(job->focus.center.z - w->level);
        can_reuse &=
            height == 0 || (job->guide.cell_count > 0 && shift < job->focus.radius &&
                            fabs(job->camera.origin.z - w->level) > height &&
                            height - old->total.height <= TARGET_MARGIN * piloted->target_radius);
    }
    return can_reuse;
}
