/* Fitting the guide to votes. */
#pragma once

#include "base/status.h"
#include "lights/emission_guide.h"

/* A place on a light's square, and how much of the guide should go near it. */
typedef struct {
    uint64_t key;
    double mass;
} TrainingSample;

void sort_training_samples(TrainingSample *samples, int32_t count);

/* Takes sorted votes whose masses estimate the integral of usefulness squared, and gives them the
 * masses of the density with the least variance, summing to `share`. */
void weigh_training_samples(TrainingSample *samples, int32_t count, double share);

/* Fits the cells to sorted votes, with at most `per_cell` in each. A small share is spread evenly
 * over each light's square, in proportion to its step in `light_cdf`. */
Status guide_fit(EmissionGuide *guide, TrainingSample *samples, int32_t count, int32_t per_cell,
                 const float *light_cdf, int32_t lights);

void guide_free(EmissionGuide *guide);
