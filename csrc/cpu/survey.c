#include "cpu/survey.h"

#include <stdlib.h>

#include "cpu/guess.h"
#include "cpu/light_choice.h"
#include "stages/worth.h"

#define MAX_IMPORTONS (2 * SURVEY_PATHS)

/* On one thread, since the notes are sums and lists. */
static void survey_view(Render *render, Team *team, Survey *survey, Findings *findings) {
    const Job *job = &render->job;
    Wave *wave = render_wave(render, team, 0);
    if (!wave)
        return;
    wave->survey = survey;
    wave->count = WAVE;
    for (uint32_t first = 0; first < SURVEY_PATHS; first += WAVE) {
        for (uint32_t i = 0; i < WAVE; i++) {
            Vec2 u = draw_pair(make_sampler(job->seed, first + i), 0);
            int32_t x = mini((int32_t)(u.x * (float)job->camera.width), job->camera.width - 1);
            int32_t y = mini((int32_t)(u.y * (float)job->camera.height), job->camera.height - 1);
            wave->pixel[i] = (int64_t)y * job->camera.width + x;
            wave->sample[i] = ~(first + i); /* samples that no pass takes */
        }
        render->stages->trace_view(wave);
        for (int32_t i = 0; i < WAVE; i++)
            findings->plain_light += light_so_far(&wave->paths[i]) / SURVEY_PATHS;
    }
}

static void survey_sensor(const Job *job, Survey *survey) {
    const Sensor *sensor = &job->sensor;
    for (uint32_t i = 0; i < WAVE; i++) {
        Vec3 point = sensor_point(sensor, draw_pair(make_sampler(job->seed, i), 0));
        survey->importons[survey->importon_count++] =
            (Importon){point, 0.1f * minf(sensor->half.x, sensor->half.y), 1, true};
    }
}

static double mean_radius(const Survey *survey) {
    double sum = 0, count = 0;
    for (int32_t i = 0; i < survey->importon_count; i++) {
        sum += survey->importons[i].first ? survey->importons[i].radius : 0;
        count += survey->importons[i].first;
    }
    return count > 0 ? sum / count : 0;
}

static void choose_onlookers(Onlookers *onlookers, const Survey *survey, double light) {
    onlookers->count = mini(survey->importon_count, MAX_ONLOOKERS), onlookers->light = (float)light;
    for (int32_t n = 0; n < onlookers->count; n++)
        onlookers->position[n] =
            survey->importons[n * survey->importon_count / onlookers->count].position;
}

static Status run_survey(Render *render, Pass pass, Team *team, Survey *survey,
                         Findings *findings) {
    Job *job = &render->job;
    if (!light_choice_guess(&job->lights, job->scene))
        return STATUS_NO_MEMORY;
    if (job->lights.sampled == 0 || (job->lights.sampled == 1 && pass.photons == 0))
        return STATUS_OK;
    job->pass = pass;
    job->pass.photons = 0;
    if (has_sensor(job))
        survey_sensor(job, survey);
    else
        survey_view(render, team, survey, findings);
    light_choice_learn(&job->lights, survey->lights);
    job->pass = pass;
    choose_onlookers(&job->onlookers, survey, findings->plain_light);
    findings->radius = mean_radius(survey);
    if (pass.photons == 0 || team->status != STATUS_OK)
        return (Status)team->status;
    return train_guide(render, team, survey, findings);
}

Status survey_scene(Render *render, Pass pass, Team *team, Findings *findings) {
    double start = now();
    pass.band_low = 0, pass.band_width = 1;
    Survey survey = {calloc((size_t)render->job.scene->count.lights + 1, sizeof(LightNotes)),
                     malloc(sizeof(Importon) * MAX_IMPORTONS), 0, MAX_IMPORTONS};
    *findings = (Findings){0};
    Status status = survey.lights && survey.importons
                        ? run_survey(render, pass, team, &survey, findings)
                        : STATUS_NO_MEMORY;
    free(survey.lights);
    free(survey.importons);
    render->seconds.survey += now() - start;
    return status;
}

bool is_like_surveyed(const Render *render, const Render *surveyed) {
    const Job *job = &surveyed->job;
    bool is_like = true;
    for (int32_t i = 0; i < render->scene.count.waters; i++) {
        const Water *w = &render->scene.waters[i], *then = &surveyed->scene.waters[i];
        float height = maxf(w->all.height, then->all.height);
        float slope = maxf(w->all.slope, then->all.slope);
        float shift = height + 0.5f * slope * fabsf(job->focus.center.z - w->level);
        is_like &= height == 0 || (job->guide.cell_count > 0 && shift < job->focus.reach &&
                                   fabs(job->camera.origin.z - w->level) > height &&
                                   height - then->all.height <= AIM_MARGIN * surveyed->aimed_reach);
    }
    return is_like;
}
