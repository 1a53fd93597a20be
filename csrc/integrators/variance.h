/* The variance of a pixel's estimate, from the differences between blocks of its samples.
 *
 * The samples are stratified, so their sample variance would overstate the error, often several
 * times over. Instead, the differences between halves, quarters and eighths are modelled as the sum
 * of two terms: one whose variance falls as in plain Monte Carlo, and a smooth one that falls four
 * times faster with each doubling. Their mix is fitted over a window of pixels, and extrapolated to
 * the whole set of samples. */
#pragma once

#include "base/lanes.h"
#include "math/vector.h"

#define MAX_BLOCKS 8 /* of samples: enough for halves, quarters and eighths */

typedef struct {
    const float *shares; /* [count][height][width][3]: each block's term in the mean XYZ */
    int32_t count;       /* 1, 2, 4 or 8 */
    int32_t width, height;
    const double *samples; /* [count]: how many each block has */
    const double *to_rgb;  /* [3][3] */
} SampleBlocks;

#define VARIANCE_WINDOW_RADIUS                                                                     \
    4 /* pixels: the radius of the window, since one pixel is too noisy to fit */

/* A factor on the fitted variance. The fit is itself noisy, and an error bar had better be too long
 * than too short. */
#define VARIANCE_SAFETY_FACTOR 2

/* The statistics of a pixel: the variance of one sample, as estimated from the two halves and from
 * the pairs of quarters; and the sum of squares between all blocks. */
enum { HALVES, QUARTERS, SUM_OF_SQUARES, BLOCK_STATISTICS };

/* Adds to out[statistic][pixel] for one RGB channel of `length` pixels in a row, from number
 * `first`. Each has `total` samples. The blocks are merged pairwise. */
KERNEL void add_row_statistics(const SampleBlocks *b, double total, int channel, int64_t first,
                               int32_t length, double *out[]) {
    const double *row = b->to_rgb + 3 * (int64_t)channel;
    Lanes(double) means[MAX_BLOCKS];
    double counts[MAX_BLOCKS];
    for (int32_t n = 0; n < b->count; n++) {
        const float *xyz = b->shares + 3 * ((int64_t)n * b->width * b->height + first);
        counts[n] = b->samples[n];
        double scale = total / counts[n];
        for (int32_t i = 0; i < length; i++, xyz += 3)
            means[n][i] = scale * (row[0] * xyz[0] + row[1] * xyz[1] + row[2] * xyz[2]);
    }
    /* A single block gives no differences, so its error is taken to be as large as its value. */
    for (int32_t i = 0; b->count == 1 && i < length; i++)
        out[SUM_OF_SQUARES][i] = means[0][i] * means[0][i];
    for (int32_t stride = 1; stride < b->count; stride *= 2) {
        double in_halves = 2 * stride == b->count;
        double in_quarters = 4 * stride == b->count ? 0.5 : 0; /* the mean of two pairs */
        for (int32_t n = 0; n + stride < b->count; n += 2 * stride) {
            double fraction = counts[n + stride] / (counts[n] + counts[n + stride]);
            for (int32_t i = 0; i < length; i++) {
                double delta = means[n + stride][i] - means[n][i];
                double squares = delta * delta * (counts[n] * fraction);
                means[n][i] += fraction * delta;
                out[HALVES][i] += in_halves * squares, out[QUARTERS][i] += in_quarters * squares;
                out[SUM_OF_SQUARES][i] += squares;
            }
            counts[n] += counts[n + stride];
        }
    }
}

/* One axis of the window: a tent filter, not normalised. */
KERNEL double tent_filter(const double *middle, int64_t stride) {
    double sum = (VARIANCE_WINDOW_RADIUS + 1) * middle[0];
    for (int k = 1; k <= VARIANCE_WINDOW_RADIUS; k++)
        sum += (VARIANCE_WINDOW_RADIUS + 1 - k) * (middle[k * stride] + middle[-k * stride]);
    return sum;
}

#define TINY_SUM_OF_SQUARES 1e-300 /* keeps a constant window from giving 0 / 0 */

/* The variance of the whole, over what it would be if the blocks were independent. `pooled` are the
 * statistics summed over the window. */
KERNEL double stratification_ratio(const double *pooled, int32_t blocks) {
    /* The smooth term of the halves' variance is (quarters - halves) / 3, and 1/7 of it is left in
     * the whole. So 6/7 of it is subtracted, and at least 1/7 of that variance remains. */
    double whole = pooled[HALVES] - (pooled[QUARTERS] - pooled[HALVES]) * (2. / 7);
    whole = whole > pooled[HALVES] / 7 ? whole : pooled[HALVES] / 7;
    double ratio = VARIANCE_SAFETY_FACTOR * whole * (blocks - 1) /
                   (pooled[SUM_OF_SQUARES] + TINY_SUM_OF_SQUARES);
    return ratio < 1 && blocks > 2 ? ratio : 1;
}

/* The variance of the sum of a pixel's samples, from its SUM_OF_SQUARES and its window's
 * statistics. */
KERNEL double variance_of_sum(double squares, const double *pooled, int32_t blocks, double total) {
    return (blocks > 1 ? total / (blocks - 1) : total * total) * squares *
           stratification_ratio(pooled, blocks);
}
