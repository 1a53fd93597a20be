/* Fitting the guide: photons are first aimed at the specular objects, and then, round by round, at
 * where the last round's proved useful. */
#include <stdlib.h>

#include "cpu/guess.h"
#include "cpu/guide.h"
#include "cpu/survey.h"

#define GUESS_VOTES 4096
#define ROUND_PHOTONS 8192
#define MIN_ROUNDS 5
#define MAX_ROUNDS 14

/* While it explores, the guide has fine cells, to close in quickly. The final one has coarser cells
 * and the votes of several rounds, since noise in the guide is noise in the picture. */
#define EXPLORING_VOTES_PER_CELL 12
#define FINAL_VOTES_PER_CELL 48
#define FINAL_ROUNDS 3

/* Part of the guide follows a flatter importance, which gives every scale about the same share of
 * the photons. That finds the fainter routes to the view, and guards the tails. */
#define EXPLORING_FLAT_SHARE 0.5
#define FINAL_FLAT_SHARE 0.15

/* Each vote gives part of its mass to an echo, some way off. Without them the guide has cliffs, and
 * a useful strip at the foot of one gets too few photons ever to be noticed. */
#define ECHO_SHARE 0.2

/* Glass reflects at least this many of a round's photons, or those routes would get few votes. */
#define LEAST_REFLECTED 0.25f

/* The share of the first guess in every later guide: it bounds the power of a photon that the
 * rounds wrongly judged useless. */
#define GUESS_SHARE 0.1

/* One round's votes, by the importance itself and by the flatter one; both in the same order. */
typedef struct {
    Vote sharp[ROUND_PHOTONS], flat[ROUND_PHOTONS];
    uint64_t echo[ROUND_PHOTONS]; /* keys */
    int32_t count;
} Ballot;

typedef struct {
    Render *render;
    Team *team;
    Importance importance;
    Vote guesses[GUESS_VOTES];
    uint64_t key[ROUND_PHOTONS], echo[ROUND_PHOTONS];
    double crowd[ROUND_PHOTONS], use[ROUND_PHOTONS], flatter_use[ROUND_PHOTONS];
    Ballot ballots[FINAL_ROUNDS]; /* by round, in turn */
    Vote votes[2 * FINAL_ROUNDS * ROUND_PHOTONS + GUESS_VOTES];
    double light[ROUND_PHOTONS], won[ROUND_PHOTONS]; /* its radiance; and what the weights keep */
    Targets targets;
    Survey *survey;
} Training;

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

static void note_uses(Training *t, const Wave *wave, const PhotonList *list, int32_t first,
                      bool in_volume) {
    const Job *job = wave->job;
    for (int32_t i = 0; i < list->count; i++) {
        const Photon *photon = &list->photons[i];
        const PhotonState *origin = &wave->paths[photon->path].photon;
        Demand demand = has_sensor(job)
                            ? demand_on_sensor(&job->sensor, photon->position, photon->rivals)
                            : importance_at(&t->importance, photon->position);
        /* In a volume it is W m, and the importons lie about a spread deep. */
        double power = mean(photon->power) / (in_volume ? (double)t->importance.spread : 1);
        double use = power * sqrt((double)demand.value);
        if (!(use > 0 && use < INFINITY))
            continue;
        int32_t n = first + photon->path;
        double light = power * demand.gain * job->pass.photons / ROUND_PHOTONS / SURVEY_PATHS;
        float score =
            photon->depth > 1 ? catchment(demand.radius, 1 / PI) : spot_catchment(demand.radius);
        t->use[n] += use;
        t->light[n] += light;
        t->won[n] += light * weigh(score, photon->rivals, 0);
        t->flatter_use[n] += power * cbrt((double)demand.value);
        t->key[n] = guide_key(origin->light, origin->square);
        t->echo[n] = guide_key(origin->light, echo_of(job, &wave->paths[photon->path]));
        t->crowd[n] = origin->crowd;
    }
}

static void trace_round_wave(void *context, int64_t item, int thread) {
    Training *t = context;
    Wave *wave = render_wave(t->render, t->team, thread);
    if (!wave)
        return;
    PhotonList *list = &t->render->lists[item], *mist = &t->render->mist_lists[item];
    int32_t first = (int32_t)item * WAVE;
    wave->count = WAVE;
    wave->survey = t->survey;
    if (has_sensor(wave->job))
        t->render->stages->trace_to_sensor(wave, first, ROUND_PHOTONS, list);
    else
        t->render->stages->trace_photons(wave, first, ROUND_PHOTONS, list, mist);
    note_uses(t, wave, list, first, false);
    note_uses(t, wave, mist, first, true);
}

/* Returns the effective number of useful photons. */
static double run_round(Training *t, uint32_t round, Findings *findings) {
    for (int32_t n = 0; n < ROUND_PHOTONS; n++)
        t->use[n] = t->flatter_use[n] = t->light[n] = t->won[n] = 0;
    t->render->job.pass.number = ~round;
    team_run(t->team, ROUND_PHOTONS / WAVE, trace_round_wave, t);
    double use = 0, use2 = 0;
    findings->caustics = findings->by_photons = 0;
    for (int32_t n = 0; n < ROUND_PHOTONS; n++) {
        use += t->use[n];
        use2 += t->use[n] * t->use[n];
        findings->caustics += t->light[n];
        findings->by_photons += t->won[n];
    }
    return use2 > 0 ? use * use / use2 : 0;
}

/* Power times crowd is free of the guide, and a photon stands for 1 / crowd of the square. */
static void cast_votes(Training *t, Ballot *ballot) {
    ballot->count = 0;
    for (int32_t n = 0; n < ROUND_PHOTONS; n++)
        if (t->use[n] > 0)
            t->votes[ballot->count++] =
                (Vote){t->key[n], n}; /* its number, while they are sorted */
    sort_votes(t->votes, ballot->count);
    for (int32_t i = 0; i < ballot->count; i++) {
        int32_t n = (int32_t)t->votes[i].mass;
        ballot->echo[i] = t->echo[n];
        ballot->sharp[i] = (Vote){t->key[n], t->use[n] * t->use[n] * t->crowd[n]};
        ballot->flat[i] = (Vote){t->key[n], t->flatter_use[n] * t->flatter_use[n] * t->crowd[n]};
    }
    guide_weigh_votes(ballot->sharp, ballot->count, 1 - GUESS_SHARE);
    guide_weigh_votes(ballot->flat, ballot->count, 1 - GUESS_SHARE);
}

static Status fit(Training *t, const Ballot *ballots, int32_t rounds, double flat_share,
                  int32_t per_cell) {
    Job *job = &t->render->job;
    int32_t count = GUESS_VOTES;
    memcpy(t->votes, t->guesses, sizeof t->guesses);
    for (const Ballot *b = ballots; b < ballots + rounds; b++) {
        for (int32_t i = 0; i < b->count; i++) {
            double mass =
                ((1 - flat_share) * b->sharp[i].mass + flat_share * b->flat[i].mass) / rounds;
            t->votes[count++] = (Vote){b->sharp[i].key, (1 - ECHO_SHARE) * mass};
            t->votes[count++] = (Vote){b->echo[i], ECHO_SHARE * mass};
        }
    }
    sort_votes(t->votes, count);
    return guide_fit(&job->guide, t->votes, count, per_cell, job->lights.guess,
                     job->scene->count.lights);
}

static Status train(Training *t, Findings *findings) {
    const Survey *survey = t->survey;
    Job *job = &t->render->job;
    if (!importance_fit(&t->importance, survey->importons, survey->importon_count) ||
        !find_targets(&t->targets, job, survey, &t->importance) ||
        !render_reserve_lists(t->render, ROUND_PHOTONS / WAVE))
        return STATUS_NO_MEMORY;
    job->focus = (Aim){t->importance.center, t->importance.spread};
    for (uint32_t i = 0; i < GUESS_VOTES; i++)
        t->guesses[i] =
            (Vote){guess_key(&t->targets, make_sampler(job->seed, i)), GUESS_SHARE / GUESS_VOTES};
    Status status = fit(t, t->ballots, 0, 0, EXPLORING_VOTES_PER_CELL);
    double before = 0;
    for (uint32_t round = 1, settled = 0; status == STATUS_OK; round++) {
        double effective = run_round(t, round, findings);
        if (t->team->status != STATUS_OK)
            return (Status)t->team->status;
        Ballot *ballot = &t->ballots[round % FINAL_ROUNDS];
        cast_votes(t, ballot);
        settled += effective > ROUND_PHOTONS / 64.0 && effective < 2 * before;
        /* Where the main route took long to find, fainter ones take longer. */
        bool enough = settled >= FINAL_ROUNDS && 2 * settled > round + 1;
        if (round == MAX_ROUNDS || (round >= MIN_ROUNDS && (enough || effective == 0)))
            return fit(t, t->ballots, FINAL_ROUNDS, FINAL_FLAT_SHARE, FINAL_VOTES_PER_CELL);
        status = fit(t, ballot, 1, EXPLORING_FLAT_SHARE, EXPLORING_VOTES_PER_CELL);
        before = effective;
    }
    return status;
}

Status train_guide(Render *render, Team *team, Survey *survey, Findings *findings) {
    Training *t = calloc(1, sizeof(Training));
    if (!t)
        return STATUS_NO_MEMORY;
    t->render = render, t->team = team, t->survey = survey;
    render->job.least_reflected = LEAST_REFLECTED;
    Status status = train(t, findings);
    render->job.least_reflected = 0;
    free(t->targets.objects);
    free(t);
    return status;
}
