#include "host/training_round.h"

#include <stdlib.h>

/* A jittered sample lies 2 to 128 times the spacing of the round's photons from its original,
 * log-uniformly, so that the guide is smoothed at every scale between. Both are in octaves. */
#define JITTER_MIN_OCTAVE 1
#define JITTER_OCTAVES 6

/* The importance just beyond a sensor's edge, against 1 on it: enough to lead the guide in. */
#define SENSOR_MISS_IMPORTANCE 0.01f

/* After a rough vertex, a photon might as well have arrived anywhere within this fraction of the
 * distance that it has travelled since. */
#define ROUGH_SPREAD 0.5f

/* A random point near the path's primary sample. The edges of primary sample space fold back on
 * themselves, as in the octahedral map. */
static Vec2 jitter_primary_sample(const Job *job, const Path *path) {
    Vec2 u = random_2d(path->sampler, dimension(0, DIM_MERGE)), direction = cos_sin_turns(u.x);
    float spacing = sqrtf((float)job->pass.photons / ROUND_PHOTONS / path->photon.primary_density);
    float distance = minf(spacing * exp2f(JITTER_MIN_OCTAVE + JITTER_OCTAVES * u.y), 1);
    Vec2 p = vec2(path->photon.primary.x + distance * direction.x,
                  path->photon.primary.y + distance * direction.y);
    if (fabsf(p.x) > 1)
        p = vec2(2 * sign(p.x) - p.x, -p.y);
    return fabsf(p.y) > 1 ? vec2(-p.x, 2 * sign(p.y) - p.y) : p;
}

/* Importance is uniform on a sensor, and outside it falls as distance^-6, like importance_at. A
 * photon that has travelled far since a rough vertex hits too rarely to learn from, so it counts by
 * its probability of a hit, under a normalised kernel with the same tails. */
static LocalImportance sensor_importance(const Sensor *sensor, Vec3 point, float rough_distance) {
    Vec2 uv = sensor_uv(sensor, point);
    float offset = maxf(fabsf(uv.x), fabsf(uv.y)), area = sensor_area(sensor);
    if (square(rough_distance) <= area)
        return (LocalImportance){offset <= 1 ? 1 : SENSOR_MISS_IMPORTANCE * powf(offset, -6), 0, 0};
    float width2 = square(ROUGH_SPREAD * rough_distance);
    float distance2 = length2(sub(point, sensor->center));
    return (LocalImportance){2 * area / (area + PI * width2) * powf(1 + distance2 / width2, -3), 0,
                             0};
}

/* Returns false, and adds nothing, unless the contribution is positive and finite. */
static bool add_contribution(VisualContribution *sum, double power, LocalImportance importance) {
    double optimal = power * sqrt((double)importance.value);
    if (!(optimal > 0 && optimal < INFINITY))
        return false;
    sum->optimal += optimal;
    sum->tempered += power * cbrt((double)importance.value);
    return true;
}

static void record_primary_sample(PhotonOutcome *outcome, const Job *job, const Path *path) {
    outcome->key = guide_key(path->photon.light, path->photon.primary);
    outcome->jittered_key = guide_key(path->photon.light, jitter_primary_sample(job, path));
    outcome->primary_density = path->photon.primary_density;
}

static void record_stored_photons(const VisualImportance *importance, const Wavefront *wavefront,
                                  const PhotonList *list, bool in_volume, PhotonOutcome *outcomes) {
    const Job *job = wavefront->job;
    for (int32_t i = 0; i < list->count; i++) {
        const Photon *photon = &list->photons[i];
        PhotonOutcome *outcome = &outcomes[photon->path];
        LocalImportance local = has_sensor(job) ? sensor_importance(&job->sensor, photon->position,
                                                                    photon->rough_distance)
                                                : importance_at(importance, photon->position);
        /* A volume photon's power is in W m, and the importons fill a depth of about `spread`. */
        double power = mean(photon->power) / (in_volume ? (double)importance->spread : 1);
        if (!add_contribution(&outcome->contribution, power, local))
            continue;
        double radiance = power * local.response * job->pass.photons / ROUND_PHOTONS / PILOT_PATHS;
        /* The MIS weight of a merge at a Lambertian vertex. */
        float eta =
            photon->depth > 1 ? merge_eta(local.radius, 1 / PI) : direct_merge_eta(local.radius);
        outcome->caustic += radiance;
        outcome->merged += radiance * power_heuristic(eta, photon->other_pdfs, 0);
        record_primary_sample(outcome, job, &wavefront->paths[photon->path]);
    }
}

typedef struct {
    int32_t slot;
    Vec3 from, direction;
    float power; /* W */
} PhotonSegment;

/* Records the closest approach to the view of each segment after a light path's first. */
typedef struct {
    PhotonObserver base;
    const VisualImportance *importance;
    PhotonOutcome *outcomes;
    int32_t count;
    PhotonSegment in_flight[WAVEFRONT_SIZE];
} NearMissObserver;

/* Scores the segments that have just ended, and notes those that now begin. */
static void record_near_misses(PhotonObserver *observer, const Wavefront *wavefront) {
    NearMissObserver *self = (NearMissObserver *)observer;
    for (const PhotonSegment *s = self->in_flight; s < self->in_flight + self->count; s++) {
        const Path *path = &wavefront->paths[s->slot];
        PhotonOutcome *outcome = &self->outcomes[s->slot];
        float t_max = path->object == NONE ? FAR : length(sub(path->surface.position, s->from));
        float t = clampf(dot(sub(self->importance->center, s->from), s->direction), 0, t_max);
        LocalImportance local = importance_at(self->importance, advance(s->from, s->direction, t));
        if (add_contribution(&outcome->near_miss, s->power, local))
            record_primary_sample(outcome, wavefront->job, path);
    }
    self->count = (int32_t)wavefront->rays.count;
    for (int32_t i = 0; i < self->count; i++) {
        int32_t slot = wavefront->rays.owner[i];
        const Path *path = &wavefront->paths[slot];
        self->in_flight[i] =
            (PhotonSegment){slot, path->from, path->direction, mean(path->throughput)};
    }
}

static void trace_training_wavefront(void *context, int64_t item, int thread) {
    TrainingRound *round = context;
    Render *render = round->render;
    Wavefront *wavefront = render_batch(render, round->team, thread, item, ROUND_PHOTONS);
    if (!wavefront)
        return;
    PhotonList *list = &render->lists[item], *volume_list = &render->volume_lists[item];
    int32_t first = (int32_t)item * WAVEFRONT_SIZE;
    PhotonOutcome *outcomes = round->photons + first;
    wavefront->pilot = round->pilot;
    memset(outcomes, 0, WAVEFRONT_SIZE * sizeof(PhotonOutcome));
    NearMissObserver observer = {
        .base = {record_near_misses}, .importance = round->importance, .outcomes = outcomes};
    if (has_sensor(wavefront->job))
        render->entry_points->trace_to_sensor(wavefront, first, ROUND_PHOTONS, list);
    else
        render->entry_points->trace_photons(wavefront, first, ROUND_PHOTONS, list, volume_list,
                                            round->records_near_misses ? &observer.base : NULL);
    record_stored_photons(round->importance, wavefront, list, false, outcomes);
    record_stored_photons(round->importance, wavefront, volume_list, true, outcomes);
}

GuideTrial run_training_round(TrainingRound *round, uint32_t number) {
    round->render->job.pass.number = ~number; /* a seed that no pass uses */
    team_run(round->team, ROUND_WAVEFRONTS, trace_training_wavefront, round);
    GuideTrial trial = {0};
    double sum = 0, sum_of_squares = 0;
    for (const PhotonOutcome *p = round->photons; p < round->photons + ROUND_PHOTONS; p++) {
        sum += p->contribution.optimal;
        sum_of_squares += p->contribution.optimal * p->contribution.optimal;
        trial.caustic += p->caustic;
        trial.merged += p->merged;
    }
    trial.useful = sum_of_squares > 0 ? sum * sum / sum_of_squares : 0;
    return trial;
}

Status try_guide(Render *render, const Render *piloted, ThreadTeam *team, GuideTrial *trial) {
    TrainingRound *round = calloc(1, sizeof(TrainingRound));
    if (!round || !render_reserve_lists(render, ROUND_WAVEFRONTS)) {
        free(round);
        return STATUS_NO_MEMORY;
    }
    round->render = render, round->team = team, round->importance = &piloted->importance;
    Job own = render->job;
    render->job = piloted->job;
    render->job.scene = own.scene, render->job.accel = own.accel;
    *trial = run_training_round(round, 0);
    render->job = own;
    free(round);
    return (Status)team->status;
}
