/* The error of a pixel, from the differences between blocks of its samples.
 *
 * The samples are stratified, so their plain variance would overstate the error, often several
 * times over. Instead, halves, quarters and eighths are compared. Their differences are taken to
 * have a part that falls as plain Monte Carlo error does, and a smooth part that falls four times
 * faster with each doubling. The mix is judged over a few pixels round about, and carried on to the
 * whole. */
#pragma once

#include "cpu/team.h"

#define MAX_BLOCKS 8

typedef struct {
    const float *shares; /* [count][height][width][3]: each block's part of the mean XYZ */
    int32_t count;       /* 1, 2, 4 or 8 */
    int32_t width, height;
    const double *samples; /* in each */
    const double *to_rgb;  /* [3][3] */
} SampleBlocks;

/* Adds the variance of the sum of all the samples to `variance`, which is [height][width][3]. */
Status add_variance(SampleBlocks blocks, double *variance, Team *team);
