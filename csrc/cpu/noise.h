/* Judging a picture's noise, tile by tile. */
#pragma once

#include "cpu/team.h"
#include "stages/noise.h"

/* Adds the variance of the sum of all the samples to `variance`, which is [height][width][3]. */
Status add_variance(SampleBlocks blocks, double *variance, Team *team);
