/* The guide is trained by population Monte Carlo (Cappé et al. 2004). Each round traces light paths
 * from it, and resamples them by what they gave to the picture and by how near they came. The
 * copies are perturbed, and the guide is fitted to those of the last few rounds. */
#include "host/guide_training.h"

#include <stdlib.h>

#include "host/guide_fit.h"

#define ROUND_PATHS 8192 /* trades noise in the guide against the pilot pass's cost */
#define WINDOW 3         /* rounds whose copies make up the guide */

/* The masses in the guide: of the initial samples, which bound the power of a path from a region
 * that the rounds wrongly found useless; of copies by proximity; and of copies by credit. */
#define INITIAL_MASS 0.12
#define PROXIMITY_MASS 0.18
#define CREDIT_MASS 0.7

/* A copy lies from this many times the paths' spacing from its original, log-uniformly up to as
 * many spacings as it has copies, within these bounds. So a lone hit is followed up at every scale.
 */
#define MIN_PERTURBATION 0.5f
#define MIN_PERTURBATION_RANGE 2
#define MAX_PERTURBATION_RANGE 128

/* Before the first round, each target gets about this many light paths of its own, within these
 * bounds on their number. The guide's cells are too coarse to find one mirror among thousands. */
#define SCOUTS_PER_TARGET 8
#define MIN_SCOUTS 1024
#define MAX_SCOUTS 131072

/* A round has converged if its effective sample size is at least this, and under this many times
 * the last round's. */
#define MIN_EFFECTIVE_PATHS 64
#define CONVERGED_GROWTH 1.5

/* Bounds on the rounds: while light paths give something, and while the picture is black. */
#define MAX_ROUNDS 16
#define MAX_DARK_ROUNDS 64

/* Light paths, or their diffuse bounces and connections, are worth their cost if camera paths would
 * have a relative variance of this much without them. */
#define WORTHWHILE_VARIANCE 4

/* A caustic photon this bright beside the picture would be a firefly, wherever it lands. */
#define FIREFLY_VALUE 1000

/* Finding nothing is evidence once a typical light path that landed in the view would add less than
 * this fraction to the picture. The radiance that 1 W adds is this over the view's squared radius:
 * that of a mid-grey square. */
#define RESOLVED_FRACTION 0.02
#define VIEW_RESPONSE (0.5 / (6 * PI))

/* Bounds on the emitter samples' share of the light paths. */
#define MIN_EMITTER_SHARE (1.0 / 64)
#define MAX_EMITTER_SHARE 0.75

typedef struct {
    TrainingSample *samples; /* room for two for each light path of a round */
    int32_t count;
} Population;

typedef struct {
    Render *render;
    ThreadTeam *team;
    int32_t paths; /* in a round */
    GuideTargets targets;
    TrainingRound round;
    TrainingSample *initial, *mixture;
    Population recent[WINDOW]; /* a ring buffer, by round number */
    RoundSums sums[WINDOW];    /* of the same rounds */
    Preview preview;
    double emitter_share;
    double long_light_radiance, long_camera_radiance, radiance; /* summed over all rounds */
} Trainer;

/* The edges of primary sample space fold back on themselves, as in the octahedral map. */
static Vec2 perturb(Vec2 p, float distance, float turns) {
    Vec2 direction = cos_sin_turns(turns);
    p = vec2(p.x + minf(distance, 1) * direction.x, p.y + minf(distance, 1) * direction.y);
    if (fabsf(p.x) > 1)
        p = vec2(2 * sign(p.x) - p.x, -p.y);
    return fabsf(p.y) > 1 ? vec2(-p.x, 2 * sign(p.y) - p.y) : p;
}

/* Adds about `expected` copies of a light path, each of `mass`. */
static void add_copies(Population *population, int32_t capacity, const EmissionRecord *e,
                       double expected, float mass, uint32_t rng) {
    int32_t copies = (int32_t)(expected + next_random(&rng));
    float range = clampf((float)expected, MIN_PERTURBATION_RANGE, MAX_PERTURBATION_RANGE);
    for (int32_t n = 0; n < copies && population->count < capacity; n++) {
        float spacings = MIN_PERTURBATION * powf(range / MIN_PERTURBATION, next_random(&rng));
        Vec2 p = perturb(e->primary, spacings * e->spacing, next_random(&rng));
        population->samples[population->count++] =
            (TrainingSample){guide_key(e->light, p), mass, e->is_reflected};
    }
}

static void resample(const Trainer *t, Population *population) {
    const TrainingRound *round = &t->round;
    double credit = 0, proximity = 0;
    for (int32_t i = 0; i < round->count; i++)
        credit += round->credits[i], proximity += round->emissions[i].proximity;
    double by_credit = credit > 0 ? CREDIT_MASS : 0;
    double by_proximity = CREDIT_MASS + PROXIMITY_MASS - by_credit;
    population->count = 0;
    for (int32_t i = 0; i < round->count; i++) {
        const EmissionRecord *e = &round->emissions[i];
        double mass = credit > 0 ? by_credit * round->credits[i] / credit : 0;
        if (proximity > 0 && proximity < INFINITY)
            mass += by_proximity * e->proximity / proximity;
        if (e->light != NONE && mass > 0)
            add_copies(population, 2 * t->paths, e, mass * t->paths, 1.f / (float)t->paths, e->id);
    }
}

/* Fits the guide to the initial samples and the recent copies. */
static Status refit(Trainer *t) {
    Job *job = &t->render->job;
    int32_t count = t->paths / 2, filled = 0;
    memcpy(t->mixture, t->initial, sizeof(TrainingSample) * (size_t)count);
    for (const Population *p = t->recent; p < t->recent + WINDOW; p++)
        filled += p->count > 0;
    for (const Population *p = t->recent; p < t->recent + WINDOW; p++)
        for (int32_t i = 0; i < p->count; i++)
            t->mixture[count] = p->samples[i], t->mixture[count++].mass /= (float)filled;
    return guide_fit(&job->guide, t->mixture, count, t->targets.light_cdf, job->scene->count.lights,
                     job->guide.emitter_cdf ? t->emitter_share : 0);
}

static int compare_cells(const void *a, const void *b) {
    uint64_t x = ((const GuideCell *)a)->key, y = ((const GuideCell *)b)->key;
    float u = ((const GuideCell *)a)->width, v = ((const GuideCell *)b)->width;
    return x != y ? (x > y) - (x < y) : (u > v) - (u < v);
}

#define EXPLORING_REFLECTION 0.25f /* so that reflections off glass and water get samples too */
#define MIN_SCOUT_WIDTH 0x1p-20f   /* in primary sample space; near its rounding error */
#define SCOUT_SPREAD 0.25f /* of a scout's cell, over its Aim.width: it stays on its target */

/* Traces a light path at each of many points of the targets, and makes the first population of
 * those that come near the view. It uses a guide in which each has a small cell of its own. */
static Status scout(Trainer *t) {
    Job *job = &t->render->job;
    int32_t count =
        (int32_t)fmin(fmax(SCOUTS_PER_TARGET * (double)t->targets.count, MIN_SCOUTS), MAX_SCOUTS);
    GuideCell *cells = malloc(sizeof(GuideCell) * (size_t)count);
    if (!cells)
        return STATUS_NO_MEMORY;
    for (int32_t i = 0; i < count; i++) {
        Aim aim = aim_at_target(&t->targets, make_sampler(~job->seed, (uint32_t)i), count);
        float width = clampf(SCOUT_SPREAD * aim.width, MIN_SCOUT_WIDTH, 1);
        cells[i] = (GuideCell){guide_key(aim.light, aim.primary),
                               .corner = vec2(aim.primary.x - width / 2, aim.primary.y - width / 2),
                               .width = width, .density = 1 / ((float)count * width * width),
                               .min_reflection = EXPLORING_REFLECTION};
    }
    qsort(cells, (size_t)count, sizeof(GuideCell), compare_cells);
    for (int32_t i = 0; i < count; i++)
        cells[i].cdf = (double)i / count;
    Job trained = *job;
    job->guide.cells = cells, job->guide.cell_count = job->pass.photons = count;
    job->pass.techniques = TECHNIQUE_CAMERA_PATHS; /* so that they store nothing */
    Status status = trace_round(&t->round, t->render, t->team, 0);
    *job = trained;
    free(cells);
    if (status == STATUS_OK)
        resample(t, &t->recent[0]);
    return status;
}

static void draw_initial_samples(Trainer *t) {
    const Job *job = &t->render->job;
    for (int32_t i = 0; i < t->paths / 2; i++) {
        Aim aim = sample_initial_guide(&t->targets, make_sampler(job->seed, (uint32_t)i));
        t->initial[i] =
            (TrainingSample){guide_key(aim.light, aim.primary),
                             (float)(2 * INITIAL_MASS / t->paths), EXPLORING_REFLECTION};
    }
}

/* The share of the lights' probabilities that follows the copies. So lights that give nothing,
 * however many and bright, leave the others their initial samples. */
#define LEARNED_LIGHT_SHARE 0.9

static void refit_lights(Trainer *t, const Population *population) {
    const LightSelection *lights = &t->render->job.lights;
    if (lights->sampled < 2 || population->count == 0)
        return;
    float *cdf = t->targets.light_cdf;
    memset(cdf, 0, sizeof(float) * ((size_t)lights->count + 1));
    for (int32_t i = 0; i < population->count; i++)
        cdf[light_of_key(population->samples[i].key) + 1]++;
    double copies = 0;
    for (int32_t i = 1; i <= lights->count; i++) {
        copies += cdf[i];
        cdf[i] = (float)(LEARNED_LIGHT_SHARE * copies / population->count +
                         (1 - LEARNED_LIGHT_SHARE) * lights->initial_cdf[i]);
    }
    draw_initial_samples(t);
}

static Status begin_training(Trainer *t, const PilotRecord *record) {
    Job *job = &t->render->job;
    size_t paths = (size_t)t->paths;
    t->initial = malloc(sizeof(TrainingSample) * (paths + 4 * paths * WINDOW));
    if (!t->initial || !find_targets(&t->targets, job, record))
        return STATUS_NO_MEMORY;
    for (size_t n = 0; n < WINDOW; n++)
        t->recent[n].samples = t->initial + paths / 2 + 2 * paths * n;
    t->mixture = t->initial + paths / 2 + 2 * paths * WINDOW;
    t->render->target_radius = t->targets.radius;
    draw_initial_samples(t);
    return t->targets.count > 0 ? scout(t) : STATUS_OK;
}

static void add_technique(TechniqueSums *sum, TechniqueSums term, double weight) {
    sum->share += weight * term.share, sum->squares += weight * term.squares;
    sum->rival_moment += weight * term.rival_moment;
}

/* The mean of the last rounds, up to number `last`. */
static RoundSums recent_mean(const Trainer *t, int32_t last) {
    RoundSums mean = {0};
    double weight = 1.0 / mini(last, WINDOW);
    for (int32_t number = maxi(last - WINDOW + 1, 1); number <= last; number++) {
        const RoundSums *r = &t->sums[number % WINDOW];
        mean.camera_radiance += weight * r->camera_radiance;
        mean.radiance += weight * r->radiance, mean.total_share += weight * r->total_share;
        add_technique(&mean.splats, r->splats, weight);
        add_technique(&mean.emitter_samples, r->emitter_samples, weight);
        add_technique(&mean.merges, r->merges, weight);
        add_technique(&mean.connections, r->connections, weight);
        add_technique(&mean.bounces, r->bounces, weight);
        mean.max_rival_value = fmax(mean.max_rival_value, r->max_rival_value);
    }
    return mean;
}

/* Whether light paths can reach all that camera paths can, so that a meter can do without those. */
static bool has_full_support(const Scene *scene) {
    bool has_environment = false;
    for (int32_t i = scene->first_distant; i < scene->count.lights; i++)
        has_environment |= scene->lights[i].kind == LIGHT_ENVIRONMENT;
    return !has_environment;
}

/* Sets all the estimates but the radius and the cost. */
static void choose_techniques(const Job *job, RoundSums r, PilotEstimates *e) {
    double total = r.total_share + TINY;
    e->radiance = r.radiance;
    e->splatted = (r.splats.share + r.emitter_samples.share) / total;
    e->gathered = (r.merges.share + r.connections.share) / total;
    e->splat_variance =
        job->pass.photons * (r.splats.squares + r.emitter_samples.squares) / (total * total);
    double by_connection = r.connections.rival_moment + r.bounces.rival_moment;
    double by_others =
        r.splats.rival_moment + r.emitter_samples.rival_moment + r.merges.rival_moment;
    bool connects = by_connection > WORTHWHILE_VARIANCE * total;
    e->needs_light_paths =
        connects || by_others > WORTHWHILE_VARIANCE * total || r.max_rival_value > FIREFLY_VALUE;
    uint32_t unused = connects ? 0 : TECHNIQUE_CONNECTION | TECHNIQUE_DIFFUSE_BOUNCES;
    if (is_irradiance_meter(&job->camera)) { /* light paths can always hit it */
        unused &= TECHNIQUE_CONNECTION;
        if (e->gathered <= NEGLIGIBLE_SHARE)
            unused |= TECHNIQUE_MERGING | TECHNIQUE_BEAMS | TECHNIQUE_CONNECTION;
        if (r.camera_radiance < NEGLIGIBLE_SHARE * r.radiance && e->gathered <= NEGLIGIBLE_SHARE &&
            has_full_support(job->scene))
            unused |= TECHNIQUE_CAMERA_PATHS;
    } else if (e->splatted == 0 && e->gathered > 0) { /* all is seen through glass or water */
        unused |= TECHNIQUE_LIGHT_TRACING;
    }
    e->techniques = job->pass.techniques & ~unused;
}

/* The radiance that a light path of the round's geometric mean power would add in the view. */
static double typical_response(const Trainer *t) {
    double sum = 0, count = 0;
    for (int32_t i = 0; i < t->round.count; i++)
        if (t->round.emissions[i].light != NONE)
            sum += logf(t->round.emissions[i].power), count++;
    return count > 0 ? exp(sum / count) * VIEW_RESPONSE / square(t->render->job.view.radius) : 0;
}

static Status train(Trainer *t, bool is_probe, PilotEstimates *estimates) {
    const Job *job = &t->render->job;
    double last_effective = 0;
    for (int32_t number = 1, converged = 0;; number++) {
        Status status = refit(t);
        if (status == STATUS_OK)
            status =
                run_training_round(&t->round, t->render, t->team, (uint32_t)number, &t->preview);
        if (status != STATUS_OK)
            return status;
        t->sums[number % WINDOW] = t->round.sums;
        t->long_light_radiance += t->round.long_light_radiance;
        t->long_camera_radiance += t->round.long_camera_radiance;
        t->radiance += t->round.sums.radiance;
        WeightSums credits = {0};
        for (int32_t i = 0; i < t->round.count; i++)
            add_weight(&credits, t->round.credits[i]);
        double effective = effective_count(credits),
               credit = credits.total + t->round.emitter_credit;
        choose_techniques(job, recent_mean(t, number), estimates);
        estimates->cost_ratio = t->round.light_cost / fmax(t->round.camera_cost, 1);
        if (credit > 0)
            t->emitter_share =
                fmin(fmax(t->round.emitter_credit / credit, MIN_EMITTER_SHARE), MAX_EMITTER_SHARE);
        converged +=
            effective >= MIN_EFFECTIVE_PATHS && effective < CONVERGED_GROWTH * last_effective;
        last_effective = effective;

        bool is_resolved = typical_response(t) < RESOLVED_FRACTION * number * estimates->radiance;
        bool is_plain = !estimates->needs_light_paths && !is_irradiance_meter(&job->camera);
        if (is_probe) {
            estimates->needs_light_paths |= !is_resolved;
            return STATUS_OK;
        }
        resample(t, &t->recent[number % WINDOW]);
        refit_lights(t, &t->recent[number % WINDOW]);
        bool has_view = t->targets.record->importon_count > 0 || is_irradiance_meter(&job->camera);
        if (converged >= WINDOW || (!has_view && number >= WINDOW) ||
            (is_plain && is_resolved && (t->targets.count == 0 || number > WINDOW)) ||
            number >= (estimates->radiance > 0 ? MAX_ROUNDS : MAX_DARK_ROUNDS))
            return refit(t);
    }
}

Status train_guide(Render *render, Pass pass, const PilotRecord *record, int32_t probe_paths,
                   ThreadTeam *team, PilotEstimates *estimates) {
    Trainer t = {render, team, probe_paths > 0 ? probe_paths : ROUND_PATHS,
                 .emitter_share = MIN_EMITTER_SHARE};
    /* A round has the MIS weights of the pass, since they depend only on these ratios. */
    float fraction = (float)t.paths / (float)pass.photons;
    pass.photons = t.paths, pass.spp *= fraction;
    pass.radius /= sqrtf(fraction), pass.spread /= sqrtf(fraction);
    Job *job = &render->job;
    Thinning camera_thinning = job->camera_thinning;
    job->pass = pass, job->camera_thinning = job->light_thinning = THINNING_FOR_PILOT;
    Status status = begin_training(&t, record);
    if (status == STATUS_OK)
        status = train(&t, probe_paths > 0, estimates);
    job->light_thinning = thinning_for(t.long_light_radiance, t.radiance);
    job->camera_thinning = camera_thinning == THINNING_NONE
                               ? THINNING_NONE
                               : thinning_for(t.long_camera_radiance, t.radiance);
    targets_free(&t.targets);
    training_round_free(&t.round);
    free(t.initial);
    return status;
}
