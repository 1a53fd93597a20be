/* Fitting the emission guide's quadtree to weighted points of primary sample space. */
#pragma once

#include "base/status.h"
#include "lights/emission_guide.h"

typedef struct {
    uint64_t key; /* guide_key of the light and the point */
    double mass;  /* the probability that the guide should have near it */
} TrainingSample;

/* By key. */
void sort_training_samples(TrainingSample *samples, int32_t count);

/* Sets the masses of sorted samples to follow the pdf of least variance, and to sum to `total`.
 * moments[i] is sample i's term in an estimate of the integral of the squared contribution. */
void weigh_training_samples(TrainingSample *samples, const double *moments, int32_t count,
                            double total);

/* Rebuilds the guide's cells from sorted samples, splitting any with more than `samples_per_cell`.
 * A uniform pdf is mixed in for each light, in proportion to its probability in `light_cdf`. */
Status guide_fit(EmissionGuide *guide, TrainingSample *samples, int32_t count,
                 int32_t samples_per_cell, const float *light_cdf, int32_t light_count);

void guide_free(EmissionGuide *guide);
