/* Training the emission guide. The initial guide aims photons at the specular objects. Each round
 * then traces photons from the current guide, and refits it to those that contributed. */
#include <stdlib.h>

#include "host/guide_fit.h"
#include "host/initial_guide.h"
#include "host/training_round.h"

/* Training samples drawn from the initial guide. They set its resolution. */
#define INITIAL_SAMPLES 4096

/* Their mass in every later guide. This defensive mixture bounds the power of a photon from a
 * region that the rounds wrongly found useless. */
#define INITIAL_MASS 0.1

/* Bounds on the number of rounds: enough to find a small caustic, and a limit on the cost. */
#define MIN_ROUNDS 5
#define MAX_ROUNDS 14

/* A round has converged if it has under this many times the last round's useful photons. */
#define CONVERGED_GROWTH 2

/* While exploring, the guide has fine cells, to close in quickly. The final guide has coarser cells
 * and the samples of several rounds, since noise in the guide becomes noise in the image. */
#define EXPLORING_SAMPLES_PER_CELL 12
#define FINAL_SAMPLES_PER_CELL 48
#define FINAL_ROUNDS 3

/* The fraction of the learned mass that follows the tempered contribution, which gives every scale
 * of distance about as many photons. That finds fainter paths, and guards the tails. */
#define EXPLORING_TEMPERED_FRACTION 0.5
#define FINAL_TEMPERED_FRACTION 0.15

/* The fraction of each sample's mass that goes to a jittered copy, which smooths the guide.
 * Otherwise a useful strip beside a steep drop in density gets too few photons ever to be found. */
#define JITTERED_FRACTION 0.2

/* Dielectrics reflect a training photon with at least this probability, or reflected paths would
 * give few samples. */
#define TRAINING_MIN_REFLECTION 0.25f

/* A small receiver in open space may be hit by few photons or none, so near misses become samples
 * too. They always count while few photons are useful, and in the first NEAR_MISS_ROUNDS rounds if
 * their contribution is NEAR_MISS_RATIO times that of the stored photons. */
#define NEAR_MISS_ROUNDS 2
#define NEAR_MISS_RATIO 10

/* One round's samples, weighted by each form of the contribution. The arrays are in one order. */
typedef struct {
    TrainingSample optimal[ROUND_PHOTONS], tempered[ROUND_PHOTONS];
    uint64_t jittered_keys[ROUND_PHOTONS];
    int32_t count;
} RoundSamples;

typedef struct {
    TrainingRound round;
    GuideTargets targets;
    TrainingSample initial[INITIAL_SAMPLES];
    RoundSamples recent[FINAL_ROUNDS]; /* a ring buffer, by round number */

    /* Scratch space, for collect_samples and for refit. */
    const PhotonOutcome *contributors[ROUND_PHOTONS];
    double moments[ROUND_PHOTONS];
    TrainingSample mixture[2 * FINAL_ROUNDS * ROUND_PHOTONS + INITIAL_SAMPLES];
} Trainer;

/* If the near misses contribute over `min_ratio` times as much as the stored photons, adds them to
 * the photons' contributions, scaled so that both have the same total. */
static void add_near_misses(PhotonOutcome *photons, double min_ratio) {
    VisualContribution stored = {0}, missed = {0};
    for (const PhotonOutcome *p = photons; p < photons + ROUND_PHOTONS; p++) {
        stored.optimal += p->contribution.optimal, stored.tempered += p->contribution.tempered;
        missed.optimal += p->near_miss.optimal, missed.tempered += p->near_miss.tempered;
    }
    if (!(missed.optimal > min_ratio * stored.optimal))
        return;
    VisualContribution total = stored.optimal > 0 ? stored : missed;
    for (PhotonOutcome *p = photons; p < photons + ROUND_PHOTONS; p++) {
        p->contribution.optimal += p->near_miss.optimal / missed.optimal * total.optimal;
        p->contribution.tempered += p->near_miss.tempered / missed.tempered * total.tempered;
    }
}

/* By key, and then in the order of emission. */
static int compare_outcomes(const void *a, const void *b) {
    const PhotonOutcome *x = *(const PhotonOutcome *const *)a,
                        *y = *(const PhotonOutcome *const *)b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key) : (x > y) - (x < y);
}

/* With n photons per unit of primary area, c * n does not depend on the guide, and a photon stands
 * for an area of 1 / n. So its term in the integral of the square is c^2 * n. */
static double second_moment(double contribution, const PhotonOutcome *photon) {
    return contribution * contribution * photon->primary_density;
}

/* Makes a training sample of each photon of the round that contributed. */
static void collect_samples(Trainer *t, RoundSamples *out) {
    const PhotonOutcome **photons = t->contributors;
    int32_t count = 0;
    for (int32_t i = 0; i < ROUND_PHOTONS; i++)
        if (t->round.photons[i].contribution.optimal > 0)
            photons[count++] = &t->round.photons[i];
    qsort(photons, (size_t)count, sizeof(const PhotonOutcome *), compare_outcomes);
    out->count = count;
    for (int32_t i = 0; i < count; i++) {
        out->optimal[i].key = out->tempered[i].key = photons[i]->key;
        out->jittered_keys[i] = photons[i]->jittered_key;
        t->moments[i] = second_moment(photons[i]->contribution.optimal, photons[i]);
    }
    weigh_training_samples(out->optimal, t->moments, count, 1 - INITIAL_MASS);
    for (int32_t i = 0; i < count; i++)
        t->moments[i] = second_moment(photons[i]->contribution.tempered, photons[i]);
    weigh_training_samples(out->tempered, t->moments, count, 1 - INITIAL_MASS);
}

/* Fits the guide to the initial samples and those of `round_count` rounds. */
static Status refit(Trainer *t, const RoundSamples *rounds, int32_t round_count,
                    double tempered_fraction, int32_t samples_per_cell) {
    Job *job = &t->round.render->job;
    int32_t count = INITIAL_SAMPLES;
    memcpy(t->mixture, t->initial, sizeof t->initial);
    for (const RoundSamples *r = rounds; r < rounds + round_count; r++) {
        for (int32_t i = 0; i < r->count; i++) {
            double mass = ((1 - tempered_fraction) * r->optimal[i].mass +
                           tempered_fraction * r->tempered[i].mass) /
                          round_count;
            t->mixture[count++] =
                (TrainingSample){r->optimal[i].key, (1 - JITTERED_FRACTION) * mass};
            t->mixture[count++] = (TrainingSample){r->jittered_keys[i], JITTERED_FRACTION * mass};
        }
    }
    sort_training_samples(t->mixture, count);
    return guide_fit(&job->guide, t->mixture, count, samples_per_cell, job->lights.initial_cdf,
                     job->scene->count.lights);
}

/* Fits the visual importance, and the initial guide. */
static Status begin_training(Trainer *t) {
    Render *render = t->round.render;
    const PilotRecord *pilot = t->round.pilot;
    Job *job = &render->job;
    if (!importance_fit(&render->importance, pilot->importons, pilot->importon_count) ||
        !find_targets(&t->targets, job, pilot, &render->importance) ||
        !render_reserve_lists(render, ROUND_WAVEFRONTS))
        return STATUS_NO_MEMORY;
    job->focus = (EmissionTarget){render->importance.center, render->importance.spread};
    render->target_radius = t->targets.radius;
    for (uint32_t i = 0; i < INITIAL_SAMPLES; i++)
        t->initial[i] =
            (TrainingSample){sample_initial_guide(&t->targets, make_sampler(job->seed, i)),
                             INITIAL_MASS / INITIAL_SAMPLES};
    return refit(t, t->recent, 0, 0, EXPLORING_SAMPLES_PER_CELL);
}

static Status train(Trainer *t, PilotEstimates *estimates) {
    TrainingRound *round = &t->round;
    Status status = begin_training(t);
    double last_useful = 0;
    for (uint32_t number = 1, converged_rounds = 0; status == STATUS_OK; number++) {
        round->records_near_misses = (number <= NEAR_MISS_ROUNDS || last_useful < FEW_USEFUL) &&
                                     !has_sensor(&round->render->job);
        GuideTrial trial = run_training_round(round, number);
        if (round->team->status != STATUS_OK)
            return (Status)round->team->status;
        if (trial.useful > 0)
            estimates->caustic = trial.caustic, estimates->merged = trial.merged;
        RoundSamples *samples = &t->recent[number % FINAL_ROUNDS];
        add_near_misses(round->photons, trial.useful < FEW_USEFUL ? 0 : NEAR_MISS_RATIO);
        collect_samples(t, samples);
        converged_rounds +=
            trial.useful > FEW_USEFUL && trial.useful < CONVERGED_GROWTH * last_useful;
        /* Most rounds must converge: if the main caustic was slow to find, others are slower. */
        bool is_converged = converged_rounds >= FINAL_ROUNDS && 2 * converged_rounds > number + 1;
        bool found_nothing = trial.useful == 0 && estimates->caustic == 0;
        if (number == MAX_ROUNDS || (number >= MIN_ROUNDS && (is_converged || found_nothing)))
            return refit(t, t->recent, FINAL_ROUNDS, FINAL_TEMPERED_FRACTION,
                         FINAL_SAMPLES_PER_CELL);
        status = refit(t, samples, 1, EXPLORING_TEMPERED_FRACTION, EXPLORING_SAMPLES_PER_CELL);
        last_useful = trial.useful;
    }
    return status;
}

Status train_guide(Render *render, ThreadTeam *team, PilotRecord *pilot,
                   PilotEstimates *estimates) {
    Trainer *t = calloc(1, sizeof(Trainer));
    if (!t)
        return STATUS_NO_MEMORY;
    TrainingRound *round = &t->round;
    round->render = render, round->team = team, round->pilot = pilot;
    round->importance = &render->importance;
    render->job.min_reflection = TRAINING_MIN_REFLECTION;
    Status status = train(t, estimates);
    render->job.min_reflection = 0;
    free(t->targets.objects);
    free(t);
    return status;
}
