/* Estimates each pixel's variance (see integrators/variance.h), in parallel over tiles. */
#pragma once

#include "base/thread_team.h"
#include "integrators/variance.h"

/* Adds the variance of the sum of all the samples to `variance`, which is [height][width][3]. */
Status add_variance(SampleBlocks blocks, double *variance, ThreadTeam *team);
