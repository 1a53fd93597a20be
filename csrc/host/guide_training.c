/* Fitting the guide: photons are first aimed at the specular objects, and then, round by round, at
 * where the last round's proved useful. */
#include <stdlib.h>

#include "host/guide_fit.h"
#include "host/initial_guide.h"
#include "host/training_round.h"

#define GUESS_VOTES 4096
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

/* A small thing in the open may be hit by few photons or none. So those that pass close by vote
 * too: while few are useful, and in the first rounds if they promise this many times as much. */
#define SCOUTING_ROUNDS 2
#define SCOUTING_GAIN 10

/* One round's votes, by the importance itself and by the flatter one; both in the same order. */
typedef struct {
    TrainingSample sharp[ROUND_PHOTONS], flat[ROUND_PHOTONS];
    uint64_t echo[ROUND_PHOTONS]; /* keys */
    int32_t count;
} Ballot;

typedef struct {
    TrainingRound round;
    TrainingSample guesses[GUESS_VOTES];
    Ballot ballots[FINAL_ROUNDS]; /* by round, in turn */
    TrainingSample samples[2 * FINAL_ROUNDS * ROUND_PHOTONS + GUESS_VOTES];
    Targets targets;
} Training;

/* Gives them as much merit in all as those that landed, if they promise `gain` times as much. */
static void count_near_misses(PhotonOutcome *photons, double gain) {
    Merit landed = {0}, passed = {0};
    for (const PhotonOutcome *o = photons; o < photons + ROUND_PHOTONS; o++) {
        landed.sharp += o->landed.sharp, landed.flat += o->landed.flat;
        passed.sharp += o->passed.sharp, passed.flat += o->passed.flat;
    }
    if (!(passed.sharp > gain * landed.sharp))
        return;
    landed = landed.sharp > 0 ? landed : passed;
    for (PhotonOutcome *o = photons; o < photons + ROUND_PHOTONS; o++) {
        o->landed.sharp += o->passed.sharp / passed.sharp * landed.sharp;
        o->landed.flat += o->passed.flat / passed.flat * landed.flat;
    }
}

/* Power times crowd is free of the guide, and a photon stands for 1 / crowd of the square. */
static void cast_votes(Training *t, Ballot *ballot) {
    const PhotonOutcome *photons = t->round.photons;
    ballot->count = 0;
    for (int32_t n = 0; n < ROUND_PHOTONS; n++)
        if (photons[n].landed.sharp > 0) /* the mass is its number, while they are sorted */
            t->samples[ballot->count++] = (TrainingSample){photons[n].key, n};
    sort_training_samples(t->samples, ballot->count);
    for (int32_t i = 0; i < ballot->count; i++) {
        const PhotonOutcome *o = &photons[(int32_t)t->samples[i].mass];
        ballot->echo[i] = o->echo;
        ballot->sharp[i] =
            (TrainingSample){o->key, o->landed.sharp * o->landed.sharp * o->primary_density};
        ballot->flat[i] =
            (TrainingSample){o->key, o->landed.flat * o->landed.flat * o->primary_density};
    }
    weigh_training_samples(ballot->sharp, ballot->count, 1 - GUESS_SHARE);
    weigh_training_samples(ballot->flat, ballot->count, 1 - GUESS_SHARE);
}

static Status fit(Training *t, const Ballot *ballots, int32_t rounds, double flat_share,
                  int32_t per_cell) {
    Job *job = &t->round.render->job;
    int32_t count = GUESS_VOTES;
    memcpy(t->samples, t->guesses, sizeof t->guesses);
    for (const Ballot *b = ballots; b < ballots + rounds; b++) {
        for (int32_t i = 0; i < b->count; i++) {
            double mass =
                ((1 - flat_share) * b->sharp[i].mass + flat_share * b->flat[i].mass) / rounds;
            t->samples[count++] = (TrainingSample){b->sharp[i].key, (1 - ECHO_SHARE) * mass};
            t->samples[count++] = (TrainingSample){b->echo[i], ECHO_SHARE * mass};
        }
    }
    sort_training_samples(t->samples, count);
    return guide_fit(&job->guide, t->samples, count, per_cell, job->lights.initial_cdf,
                     job->scene->count.lights);
}

static Status guess(Training *t) {
    Render *render = t->round.render;
    const PilotRecord *pilot = t->round.pilot;
    Job *job = &render->job;
    if (!importance_fit(&render->importance, pilot->importons, pilot->importon_count) ||
        !find_targets(&t->targets, job, pilot, &render->importance) ||
        !render_reserve_lists(render, ROUND_PHOTONS / WAVEFRONT_SIZE))
        return STATUS_NO_MEMORY;
    job->focus = (EmissionTarget){render->importance.center, render->importance.spread};
    render->aimed_reach = t->targets.reach;
    for (uint32_t i = 0; i < GUESS_VOTES; i++)
        t->guesses[i] =
            (TrainingSample){sample_initial_guide(&t->targets, make_sampler(job->seed, i)),
                             GUESS_SHARE / GUESS_VOTES};
    return fit(t, t->ballots, 0, 0, EXPLORING_VOTES_PER_CELL);
}

static Status train(Training *t, PilotEstimates *estimates) {
    TrainingRound *round = &t->round;
    Status status = guess(t);
    double before = 0;
    for (uint32_t number = 1, settled = 0; status == STATUS_OK; number++) {
        round->scouts =
            (number <= SCOUTING_ROUNDS || before < FEW_USEFUL) && !has_sensor(&round->render->job);
        GuideTrial trial = run_training_round(round, number);
        if (round->team->status != STATUS_OK)
            return (Status)round->team->status;
        if (trial.useful > 0)
            estimates->caustics = trial.caustics, estimates->by_photons = trial.by_photons;
        Ballot *ballot = &t->ballots[number % FINAL_ROUNDS];
        count_near_misses(round->photons, trial.useful < FEW_USEFUL ? 0 : SCOUTING_GAIN);
        cast_votes(t, ballot);
        settled += trial.useful > FEW_USEFUL && trial.useful < 2 * before;
        /* Where the main route took long to find, fainter ones take longer. */
        bool enough = settled >= FINAL_ROUNDS && 2 * settled > number + 1;
        bool hopeless = trial.useful == 0 && estimates->caustics == 0;
        if (number == MAX_ROUNDS || (number >= MIN_ROUNDS && (enough || hopeless)))
            return fit(t, t->ballots, FINAL_ROUNDS, FINAL_FLAT_SHARE, FINAL_VOTES_PER_CELL);
        status = fit(t, ballot, 1, EXPLORING_FLAT_SHARE, EXPLORING_VOTES_PER_CELL);
        before = trial.useful;
    }
    return status;
}

Status train_guide(Render *render, ThreadTeam *team, PilotRecord *pilot,
                   PilotEstimates *estimates) {
    Training *t = calloc(1, sizeof(Training));
    if (!t)
        return STATUS_NO_MEMORY;
    TrainingRound *round = &t->round;
    round->render = render, round->team = team, round->pilot = pilot;
    round->importance = &render->importance;
    render->job.min_reflection = LEAST_REFLECTED;
    Status status = train(t, estimates);
    render->job.min_reflection = 0;
    free(t->targets.objects);
    free(t);
    return status;
}
