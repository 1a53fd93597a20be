/* The error of a pixel, from the differences between blocks of its samples.
 *
 * The samples are stratified, so their plain variance would overstate the error, often several
 * times over. Instead, halves, quarters and eighths are compared. Their differences are taken to
 * have a part that falls as plain Monte Carlo error does, and a smooth part that falls four times
 * faster with each doubling. The mix is judged over a few pixels round about, and carried on to the
 * whole. */
#pragma once

#include "base/lanes.h"

#define MAX_BLOCKS 8

typedef struct {
    const float *shares; /* [count][height][width][3]: each block's part of the mean XYZ */
    int32_t count;       /* 1, 2, 4 or 8 */
    int32_t width, height;
    const double *samples; /* in each */
    const double *to_rgb;  /* [3][3] */
} SampleBlocks;

#define HALO 4 /* the window is a tent this many pixels to each side */

/* The mix is itself noisy, and an error bar had better be too long than too short. */
#define CAUTION 2

/* The variance of one sample, as the halves and the quarters see it; and the sum of squares. */
enum { HALVES, QUARTERS, SQUARES, MEASURES };

/* For one channel of `length` pixels in a row, which have `total` samples. */
KERNEL void measure_row(const SampleBlocks *b, double total, int channel, int64_t first,
                        int32_t length, double *out[]) {
    const double *row = b->to_rgb + 3 * (int64_t)channel;
    Lanes(double) means[MAX_BLOCKS];
    double counts[MAX_BLOCKS];
    for (int32_t n = 0; n < b->count; n++) {
        const float *xyz = b->shares + 3 * ((int64_t)n * b->width * b->height + first);
        double scale = total / (counts[n] = b->samples[n]);
        for (int32_t i = 0; i < length; i++, xyz += 3)
            means[n][i] = scale * (row[0] * xyz[0] + row[1] * xyz[1] + row[2] * xyz[2]);
    }
    /* One sample says nothing of its error; this is the order of it. */
    for (int32_t i = 0; b->count == 1 && i < length; i++)
        out[SQUARES][i] = means[0][i] * means[0][i];
    for (int32_t apart = 1; apart < b->count; apart *= 2) {
        double in_halves = 2 * apart == b->count, in_quarters = 4 * apart == b->count ? 0.5 : 0;
        for (int32_t n = 0; n + apart < b->count; n += 2 * apart) {
            double share = counts[n + apart] / (counts[n] + counts[n + apart]);
            for (int32_t i = 0; i < length; i++) {
                double step = means[n + apart][i] - means[n][i];
                double seen = step * step * (counts[n] * share);
                means[n][i] += share * step;
                out[HALVES][i] += in_halves * seen, out[QUARTERS][i] += in_quarters * seen;
                out[SQUARES][i] += seen;
            }
            counts[n] += counts[n + apart];
        }
    }
}

KERNEL double tent(const double *middle, int64_t stride) {
    double sum = (HALO + 1) * middle[0];
    for (int k = 1; k <= HALO; k++)
        sum += (HALO + 1 - k) * (middle[k * stride] + middle[-k * stride]);
    return sum;
}

/* The share of the blocks' plain variance that is left in their whole. */
KERNEL double share_left(const double *pooled, int32_t blocks) {
    /* The smooth part of the halves' variance is (quarters - halves) / 3, and 1/7 of it is left. */
    double whole = pooled[HALVES] - (pooled[QUARTERS] - pooled[HALVES]) * (2. / 7);
    whole = whole > pooled[HALVES] / 7 ? whole : pooled[HALVES] / 7;
    double share = CAUTION * whole * (blocks - 1) / (pooled[SQUARES] + 1e-300);
    return share < 1 && blocks > 2 ? share : 1;
}

/* Of the sum of a pixel's samples, from its own SQUARES and the measures over its window. */
KERNEL double variance_of(double squares, const double *pooled, int32_t blocks, double total) {
    return (blocks > 1 ? total / (blocks - 1) : total * total) * squares *
           share_left(pooled, blocks);
}
