/* A round of training: one small pass, and what each of its light paths gave to the picture. */
#pragma once

#include "host/render.h"

typedef struct {
    double total, squares;
} WeightSums;

static inline void add_weight(WeightSums *sums, double weight) {
    sums->total += weight, sums->squares += weight * weight;
}

/* Kish's effective sample size. */
static inline double effective_count(WeightSums sums) {
    return sums.squares > 0 ? sums.total * sums.total / sums.squares : 0;
}

/* Means over the image, as in PilotEstimates. */
typedef struct {
    double radiance;
    double scattered; /* the part that has a rough vertex, unlike a lamp or a sky in view */
} CameraSums;

/* Traces `count` camera paths of the job's pass from all over the image. Each `number` has its own.
 */
CameraSums trace_pilot_paths(Render *render, ThreadTeam *team, PilotRecord *record, uint32_t number,
                             int32_t count);

/* What one kind of technique gave. */
typedef struct {
    double radiance;
    /* The second moment of a sample of that light, if camera paths had to find it by themselves:
     * its radiance times its rival_value. */
    double rival_moment;
    double squares; /* of its parts' radiances */
} TechniqueSums;

typedef struct {
    int32_t count; /* of slots for light paths, not all of which emitted */
    EmissionRecord *emissions;
    double *credits; /* the radiance of each, weighted by how hard camera paths would find it */
    float *patch_values; /* the radiance of a white surface where each first scatters, or 0 */

    CameraSums camera; /* with what those paths gathered, but with no splats */
    TechniqueSums splats, emitter_samples, merges, connections;
    TechniqueSums bounces;  /* the part of the splats and merges that needs diffuse bounces */
    double emitter_credit;  /* like `credits`, for all the emitter samples */
    double max_rival_value; /* of any photon, used or not */
    double light_cost, camera_cost; /* of a path, in rays */
} TrainingRound;

/* Traces the light paths of the job's pass, and sets the round's emissions. */
Status trace_round(TrainingRound *round, Render *render, ThreadTeam *team, uint32_t number);

/* The same, and then camera paths, which sets the rest. */
Status run_training_round(TrainingRound *round, Render *render, ThreadTeam *team, uint32_t number);

void training_round_free(TrainingRound *round);
