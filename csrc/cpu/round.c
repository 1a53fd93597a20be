#include "cpu/round.h"

#include <stdlib.h>

/* From 2 to 128 times the spacing of the round's photons away. The square's edges fold back on
 * themselves, as they do on the octahedron. */
static Vec2 echo_of(const Job *job, const Path *path) {
    Vec2 u = draw_plain_pair(path->sampler, dimension(0, FOR_GATHER)), way = on_circle(u.x);
    float spacing = sqrtf((float)job->pass.photons / ROUND_PHOTONS / path->photon.crowd);
    float distance = minf(spacing * exp2f(1 + 6 * u.y), 1);
    Vec2 p =
        vec2(path->photon.square.x + distance * way.x, path->photon.square.y + distance * way.y);
    if (fabsf(p.x) > 1)
        p = vec2(2 * sign(p.x) - p.x, -p.y);
    return fabsf(p.y) > 1 ? vec2(-p.x, 2 * sign(p.y) - p.y) : p;
}

/* On a sensor all places are alike. Near misses count a little, to lead the guide there. A photon
 * that has strayed might as well have landed anywhere within half that far, and counts by the
 * chance of a hit: true hits are too rare to learn from. */
static Demand demand_on_sensor(const Sensor *sensor, Vec3 point, float strayed) {
    Vec2 place = sensor_place(sensor, point);
    float out = maxf(fabsf(place.x), fabsf(place.y)), area = sensor_area(sensor);
    if (square(strayed) <= area)
        return (Demand){out <= 1 ? 1 : 0.01f * powf(out, -6), 0, 0};
    float reach2 = square(0.5f * strayed), miss2 = length2(sub(point, sensor->center));
    return (Demand){2 * area / (area + PI * reach2) * powf(1 + miss2 / reach2, -3), 0, 0};
}

/* False if it has none. */
static bool add_merit(Merit *merit, double power, Demand demand) {
    double sharp = power * sqrt((double)demand.value);
    if (!(sharp > 0 && sharp < INFINITY))
        return false;
    merit->sharp += sharp;
    merit->flat += power * cbrt((double)demand.value);
    return true;
}

static void note_origin(Outcome *outcome, const Job *job, const Path *path) {
    outcome->key = guide_key(path->photon.light, path->photon.square);
    outcome->echo = guide_key(path->photon.light, echo_of(job, path));
    outcome->crowd = path->photon.crowd;
}

static void note_landings(const Importance *importance, const Wave *wave, const PhotonList *list,
                          bool in_volume, Outcome *outcomes) {
    const Job *job = wave->job;
    for (int32_t i = 0; i < list->count; i++) {
        const Photon *photon = &list->photons[i];
        Outcome *outcome = &outcomes[photon->path];
        Demand demand = has_sensor(job)
                            ? demand_on_sensor(&job->sensor, photon->position, photon->rivals)
                            : importance_at(importance, photon->position);
        /* In a volume it is W m, and the importons lie about a spread deep. */
        double power = mean(photon->power) / (in_volume ? (double)importance->spread : 1);
        if (!add_merit(&outcome->landed, power, demand))
            continue;
        double light = power * demand.gain * job->pass.photons / ROUND_PHOTONS / SURVEY_PATHS;
        float score =
            photon->depth > 1 ? catchment(demand.radius, 1 / PI) : spot_catchment(demand.radius);
        outcome->light += light;
        outcome->won += light * weigh(score, photon->rivals, 0);
        note_origin(outcome, job, &wave->paths[photon->path]);
    }
}

typedef struct {
    int32_t path;
    Vec3 from, direction;
    float power;
} Segment;

/* Notes how near the photons come to the view, once they have turned. */
typedef struct {
    Watcher watcher;
    const Importance *importance;
    Outcome *outcomes;
    int32_t count;
    Segment under_way[WAVE];
} Scout;

static void note_passing(Watcher *watcher, const Wave *wave) {
    Scout *scout = (Scout *)watcher;
    for (const Segment *s = scout->under_way; s < scout->under_way + scout->count; s++) {
        const Path *path = &wave->paths[s->path];
        Outcome *outcome = &scout->outcomes[s->path];
        float end = path->object == NONE ? FAR : length(sub(path->surface.position, s->from));
        float nearest = clampf(dot(sub(scout->importance->center, s->from), s->direction), 0, end);
        Demand demand = importance_at(scout->importance, advance(s->from, s->direction, nearest));
        if (add_merit(&outcome->passed, s->power, demand))
            note_origin(outcome, wave->job, path);
    }
    scout->count = (int32_t)wave->rays.count;
    for (int32_t i = 0; i < scout->count; i++) {
        const Path *path = &wave->paths[wave->rays.owner[i]];
        scout->under_way[i] =
            (Segment){wave->rays.owner[i], path->from, path->direction, mean(path->throughput)};
    }
}

static void trace_round_wave(void *context, int64_t item, int thread) {
    Round *round = context;
    Render *render = round->render;
    Wave *wave = render_wave(render, round->team, thread);
    if (!wave)
        return;
    PhotonList *list = &render->lists[item], *mist = &render->mist_lists[item];
    int32_t first = (int32_t)item * WAVE;
    Outcome *outcomes = round->photons + first;
    wave->count = WAVE;
    wave->survey = round->survey;
    memset(outcomes, 0, WAVE * sizeof(Outcome));
    Scout scout = {
        .watcher = {note_passing}, .importance = round->importance, .outcomes = outcomes};
    if (has_sensor(wave->job))
        render->stages->trace_to_sensor(wave, first, ROUND_PHOTONS, list);
    else
        render->stages->trace_photons(wave, first, ROUND_PHOTONS, list, mist,
                                      round->scouts ? &scout.watcher : NULL);
    note_landings(round->importance, wave, list, false, outcomes);
    note_landings(round->importance, wave, mist, true, outcomes);
}

Trial run_round(Round *round, uint32_t number) {
    round->render->job.pass.number = ~number;
    team_run(round->team, ROUND_PHOTONS / WAVE, trace_round_wave, round);
    Trial trial = {0};
    double merit = 0, merit2 = 0;
    for (const Outcome *o = round->photons; o < round->photons + ROUND_PHOTONS; o++) {
        merit += o->landed.sharp;
        merit2 += o->landed.sharp * o->landed.sharp;
        trial.caustics += o->light;
        trial.by_photons += o->won;
    }
    trial.useful = merit2 > 0 ? merit * merit / merit2 : 0;
    return trial;
}

Status try_guide(Render *render, const Render *surveyed, Team *team, Trial *trial) {
    Round *round = calloc(1, sizeof(Round));
    if (!round || !render_reserve_lists(render, ROUND_PHOTONS / WAVE)) {
        free(round);
        return STATUS_NO_MEMORY;
    }
    round->render = render, round->team = team, round->importance = &surveyed->importance;
    Job own = render->job;
    render->job = surveyed->job;
    render->job.scene = own.scene, render->job.bvh = own.bvh;
    *trial = run_round(round, 0);
    render->job = own;
    free(round);
    return (Status)team->status;
}
