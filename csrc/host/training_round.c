#include "host/training_round.h"

#include <stdlib.h>

/* From 2 to 128 times the spacing of the round's photons away. The square's edges fold back on
 * themselves, as they do on the octahedron. */
static Vec2 echo_of(const Job *job, const Path *path) {
    Vec2 u = random_2d(path->sampler, dimension(0, DIM_GATHER)), way = cos_sin_turns(u.x);
    float spacing = sqrtf((float)job->pass.photons / ROUND_PHOTONS / path->photon.primary_density);
    float distance = minf(spacing * exp2f(1 + 6 * u.y), 1);
    Vec2 p =
        vec2(path->photon.primary.x + distance * way.x, path->photon.primary.y + distance * way.y);
    if (fabsf(p.x) > 1)
        p = vec2(2 * sign(p.x) - p.x, -p.y);
    return fabsf(p.y) > 1 ? vec2(-p.x, 2 * sign(p.y) - p.y) : p;
}

/* On a sensor all places are alike. Near misses count a little, to lead the guide there. A photon
 * that has strayed might as well have landed anywhere within half that far, and counts by the
 * chance of a hit: true hits are too rare to learn from. */
static LocalImportance demand_on_sensor(const Sensor *sensor, Vec3 point, float strayed) {
    Vec2 place = sensor_uv(sensor, point);
    float out = maxf(fabsf(place.x), fabsf(place.y)), area = sensor_area(sensor);
    if (square(strayed) <= area)
        return (LocalImportance){out <= 1 ? 1 : 0.01f * powf(out, -6), 0, 0};
    float reach2 = square(0.5f * strayed), miss2 = length2(sub(point, sensor->center));
    return (LocalImportance){2 * area / (area + PI * reach2) * powf(1 + miss2 / reach2, -3), 0, 0};
}

/* False if it has none. */
static bool add_merit(Merit *merit, double power, LocalImportance demand) {
    double sharp = power * sqrt((double)demand.value);
    if (!(sharp > 0 && sharp < INFINITY))
        return false;
    merit->sharp += sharp;
    merit->flat += power * cbrt((double)demand.value);
    return true;
}

static void note_origin(PhotonOutcome *outcome, const Job *job, const Path *path) {
    outcome->key = guide_key(path->photon.light, path->photon.primary);
    outcome->echo = guide_key(path->photon.light, echo_of(job, path));
    outcome->primary_density = path->photon.primary_density;
}

static void note_landings(const Importance *importance, const Wavefront *wavefront,
                          const PhotonList *list, bool in_volume, PhotonOutcome *outcomes) {
    const Job *job = wavefront->job;
    for (int32_t i = 0; i < list->count; i++) {
        const Photon *photon = &list->photons[i];
        PhotonOutcome *outcome = &outcomes[photon->path];
        LocalImportance demand = has_sensor(job) ? demand_on_sensor(&job->sensor, photon->position,
                                                                    photon->rough_distance)
                                                 : importance_at(importance, photon->position);
        /* In a volume it is W m, and the importons lie about a spread deep. */
        double power = mean(photon->power) / (in_volume ? (double)importance->spread : 1);
        if (!add_merit(&outcome->landed, power, demand))
            continue;
        double light = power * demand.gain * job->pass.photons / ROUND_PHOTONS / PILOT_PATHS;
        float score =
            photon->depth > 1 ? merge_eta(demand.radius, 1 / PI) : direct_merge_eta(demand.radius);
        outcome->light += light;
        outcome->won += light * power_heuristic(score, photon->other_pdfs, 0);
        note_origin(outcome, job, &wavefront->paths[photon->path]);
    }
}

typedef struct {
    int32_t path;
    Vec3 from, direction;
    float power;
} Segment;

/* Notes how near the photons come to the view, once they have turned. */
typedef struct {
    PhotonObserver observer;
    const Importance *importance;
    PhotonOutcome *outcomes;
    int32_t count;
    Segment under_way[WAVEFRONT_SIZE];
} Scout;

static void note_passing(PhotonObserver *observer, const Wavefront *wavefront) {
    Scout *scout = (Scout *)observer;
    for (const Segment *s = scout->under_way; s < scout->under_way + scout->count; s++) {
        const Path *path = &wavefront->paths[s->path];
        PhotonOutcome *outcome = &scout->outcomes[s->path];
        float end = path->object == NONE ? FAR : length(sub(path->surface.position, s->from));
        float nearest = clampf(dot(sub(scout->importance->center, s->from), s->direction), 0, end);
        LocalImportance demand =
            importance_at(scout->importance, advance(s->from, s->direction, nearest));
        if (add_merit(&outcome->passed, s->power, demand))
            note_origin(outcome, wavefront->job, path);
    }
    scout->count = (int32_t)wavefront->rays.count;
    for (int32_t i = 0; i < scout->count; i++) {
        const Path *path = &wavefront->paths[wavefront->rays.owner[i]];
        scout->under_way[i] = (Segment){wavefront->rays.owner[i], path->from, path->direction,
                                        mean(path->throughput)};
    }
}

static void trace_round_wave(void *context, int64_t item, int thread) {
    TrainingRound *round = context;
    Render *render = round->render;
    Wavefront *wavefront = render_wavefront(render, round->team, thread);
    if (!wavefront)
        return;
    PhotonList *list = &render->lists[item], *volume_map = &render->volume_lists[item];
    int32_t first = (int32_t)item * WAVEFRONT_SIZE;
    PhotonOutcome *outcomes = round->photons + first;
    wavefront->count = WAVEFRONT_SIZE;
    wavefront->pilot = round->pilot;
    memset(outcomes, 0, WAVEFRONT_SIZE * sizeof(PhotonOutcome));
    Scout scout = {
        .observer = {note_passing}, .importance = round->importance, .outcomes = outcomes};
    if (has_sensor(wavefront->job))
        render->entry_points->trace_to_sensor(wavefront, first, ROUND_PHOTONS, list);
    else
        render->entry_points->trace_photons(wavefront, first, ROUND_PHOTONS, list, volume_map,
                                            round->scouts ? &scout.observer : NULL);
    note_landings(round->importance, wavefront, list, false, outcomes);
    note_landings(round->importance, wavefront, volume_map, true, outcomes);
}

GuideTrial run_training_round(TrainingRound *round, uint32_t number) {
    round->render->job.pass.number = ~number;
    team_run(round->team, ROUND_PHOTONS / WAVEFRONT_SIZE, trace_round_wave, round);
    GuideTrial trial = {0};
    double merit = 0, merit2 = 0;
    for (const PhotonOutcome *o = round->photons; o < round->photons + ROUND_PHOTONS; o++) {
        merit += o->landed.sharp;
        merit2 += o->landed.sharp * o->landed.sharp;
        trial.caustics += o->light;
        trial.by_photons += o->won;
    }
    trial.useful = merit2 > 0 ? merit * merit / merit2 : 0;
    return trial;
}

Status try_guide(Render *render, const Render *piloted, ThreadTeam *team, GuideTrial *trial) {
    TrainingRound *round = calloc(1, sizeof(TrainingRound));
    if (!round || !render_reserve_lists(render, ROUND_PHOTONS / WAVEFRONT_SIZE)) {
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
