/* A pixel's standard error, from the statistics of integrators/contrasts.h.
 *
 * Its own contrasts are too few, and miss the rare bright samples that it happened not to get. So
 * its variance is shrunk toward the mean over the nearby pixels that may have the same
 * distribution: those whose values differ from its own by no more than their noise explains.
 *
 * `python -m benchmarks.error_bars` measures what each constant buys. */
#pragma once

#include "integrators/contrasts.h"

/* In pixels. Its 81 pixels nearly always see an event that one pixel in 25 does. */
#define POOLING_RADIUS 4

/* Pixels pool if they differ by less than this many standard errors. A pixel with n equal bright
 * samples is sqrt(n) from one with none. */
#define POOLING_DISTANCE 3

/* The patches of 3 by 3 pixels round them must be alike too, which tells a dark region from a noisy
 * bright one: within this many standard errors, or this fraction of their values. */
#define PATCH_DISTANCE 2
#define PATCH_CONTRAST 0.25

/* The pixel's own variance has this weight against the pooled one. The result is at least
 * MIN_OWN_VARIANCE of it, so that a lone bright sample is still within two standard errors. */
#define OWN_WEIGHT 0.25
#define MIN_OWN_VARIANCE 0.3

/* The gain from stratification is shrunk toward a typical ratio of variances, which counts as much
 * as this many pixels. */
#define PRIOR_RATIO 0.5
#define PRIOR_PIXELS 2

/* A factor on the variance, for the noise that is left in its estimate. */
#define VARIANCE_SAFETY_FACTOR 1.2

/* Over 3 by 3 pixels, the squared range is about the sum of the variances, whether the noise is
 * normal or one bright sample. At this multiple an edge begins, and at twice that it is certain. */
#define EDGE_RANGE 2

#define TINY_VARIANCE 1e-300 /* keeps pixels without noise from giving 0 / 0 */

#define LARGEST_FLOAT 0x1.fffffep127 /* FLT_MAX, as a double */

KERNEL float to_finite_float(double value) {
    return (float)max_d(min_d(value, LARGEST_FLOAT), -LARGEST_FLOAT);
}

/* The pixels within `radius` steps of a pixel along each axis, that are in the image. */
typedef struct {
    int64_t first, rows, columns;
} Neighbourhood;

KERNEL Neighbourhood neighbourhood_of(int64_t pixel, int32_t radius, int32_t width,
                                      int32_t height) {
    int32_t y = (int32_t)(pixel / width), x = (int32_t)(pixel - (int64_t)y * width);
    int32_t left = maxi(x - radius, 0), top = maxi(y - radius, 0);
    return MAKE(Neighbourhood, (int64_t)top * width + left, mini(y + radius, height - 1) - top + 1,
                mini(x + radius, width - 1) - left + 1);
}

/* Fills the scratch planes. A pixel that an edge barely enters looks like one with a rare bright
 * sample, but its variance is not that of the flat region beside it. So edges pool among
 * themselves.
 */
KERNEL void describe_surroundings_of(Statistics statistics, const float *rgb, double samples,
                                     int64_t pixel) {
    Neighbourhood around = neighbourhood_of(pixel, 1, statistics.width, statistics.height);
    double ranges = 0, variances = TINY_VARIANCE, total = 0;
    for (int c = 0; c < 3; c++) {
        double own = rgb[3 * pixel + c], low = own, high = own;
        for (int64_t y = 0; y < around.rows; y++) {
            for (int64_t x = 0; x < around.columns; x++) {
                int64_t other = around.first + y * statistics.width + x;
                low = min_d(low, rgb[3 * other + c]), high = max_d(high, rgb[3 * other + c]);
                variances += plane_of(statistics, PLANE_SPREAD + c)[other];
                total += rgb[3 * other + c];
            }
        }
        ranges += (high - low) * (high - low);
        plane_of(statistics, PLANE_SUM + c)[pixel] = own * samples;
    }
    double count = (double)(around.rows * around.columns), mean = total * samples / (3 * count);
    plane_of(statistics, PLANE_PATCH)[pixel] = mean;
    plane_of(statistics, PLANE_PATCH_TOLERANCE)[pixel] =
        PATCH_DISTANCE * PATCH_DISTANCE * variances / (3 * count * count) +
        PATCH_CONTRAST * PATCH_CONTRAST * mean * mean / 2;
    double excess = ranges * samples * samples / (EDGE_RANGE * variances) - 1;
    plane_of(statistics, PLANE_EDGE)[pixel] = min_d(max_d(excess, 0), 1);
}

/* Weighted sums over the windows of a run of pixels. */
typedef struct {
    Lanes(double) weight;
    Lanes(double) spread[3];
    Lanes(double) stratified[3];
} PooledLanes;

KERNEL void pool_lane(Statistics statistics, int64_t pixel, int64_t other, PooledLanes *l,
                      int32_t i) {
    double distance = 0, variance = TINY_VARIANCE;
    for (int c = 0; c < 3; c++) {
        const double *sum = plane_of(statistics, PLANE_SUM + c);
        const double *spread = plane_of(statistics, PLANE_SPREAD + c);
        distance += (sum[other] - sum[pixel]) * (sum[other] - sum[pixel]);
        variance += spread[other] + spread[pixel];
    }
    const double *patch = plane_of(statistics, PLANE_PATCH),
                 *edge = plane_of(statistics, PLANE_EDGE);
    const double *tolerance = plane_of(statistics, PLANE_PATCH_TOLERANCE);
    double step = patch[other] - patch[pixel];
    double weight = max_d(1 - distance / (POOLING_DISTANCE * POOLING_DISTANCE * variance), 0) *
                    max_d(1 - step * step / (tolerance[other] + tolerance[pixel]), 0) *
                    (1 - fabs(edge[other] - edge[pixel]));
    l->weight[i] += weight;
    for (int c = 0; c < 3; c++) {
        l->spread[c][i] += weight * plane_of(statistics, PLANE_SPREAD + c)[other];
        l->stratified[c][i] += weight * plane_of(statistics, PLANE_STRATIFIED + c)[other];
    }
}

/* From the pixel's own spread, and the weighted sums over its window. */
KERNEL double shrunk_variance(double own, double weight, double spread, double stratified) {
    double pooled = spread / weight, prior = PRIOR_PIXELS * pooled;
    double ratio = (max_d(stratified, 0) + PRIOR_RATIO * prior) / (spread + prior + TINY_VARIANCE);
    double variance = max_d(pooled + OWN_WEIGHT * (own - pooled), MIN_OWN_VARIANCE * own);
    return VARIANCE_SAFETY_FACTOR * min_d(ratio, 1) * variance;
}

/* After describe_surroundings_of for every pixel: writes the standard errors of the means of
 * `count` pixels, from column `left` of row `y`. `errors` is [height][width][3]. */
STAGE void pool_variance(Statistics statistics, double samples, int32_t left, int32_t y,
                         int32_t count, float *errors) {
    int64_t width = statistics.width, first = y * width + left;
    PooledLanes l;
    for (int32_t i = 0; i < count; i++) {
        l.weight[i] = 0;
        for (int c = 0; c < 3; c++)
            l.spread[c][i] = l.stratified[c][i] = 0;
    }
    int32_t last_dy = mini(POOLING_RADIUS, statistics.height - 1 - y);
    for (int32_t dy = -mini(POOLING_RADIUS, y); dy <= last_dy; dy++) {
        for (int32_t dx = -POOLING_RADIUS; dx <= POOLING_RADIUS; dx++) {
            int32_t start = maxi(-left - dx, 0), end = mini(count, statistics.width - left - dx);
            EACH_LANE (i, start, end)
                pool_lane(statistics, first + i, first + i + dy * width + dx, &l, i);
        }
    }
    for (int32_t i = 0; i < count; i++) {
        for (int c = 0; c < 3; c++) {
            double own = plane_of(statistics, PLANE_SPREAD + c)[first + i];
            double variance = shrunk_variance(own, l.weight[i], l.spread[c][i], l.stratified[c][i]);
            errors[3 * (first + i) + c] = to_finite_float(sqrt(variance) / samples);
        }
    }
}

/* The squared bias contrast is summed over a window of this radius, in pixels, and counts where it
 * exceeds this multiple of its noise. Noise alone then widens the error bars by about 5%. */
#define BIAS_RADIUS 2
#define BIAS_SIGNIFICANCE 1.25

typedef struct {
    const float *rgb;      /* [height][width][3] */
    const float *contrast; /* [height][width]: PLANE_BIAS, over the samples */
    const float *noise;    /* the same for the root of PLANE_BIAS_NOISE */
    int32_t width, height;
    double factor; /* from the squared contrast to the squared bias; negative to take that out */
} KernelBias;

/* Adds the pixel's squared bias to the squares of its `errors`, in the pixel's own colour. */
KERNEL void add_kernel_bias(KernelBias bias, int64_t pixel, float *errors) {
    Neighbourhood around = neighbourhood_of(pixel, BIAS_RADIUS, bias.width, bias.height);
    double squares = 0, noise = 0, own = 0;
    for (int64_t y = 0; y < around.rows; y++) {
        for (int64_t x = 0; x < around.columns; x++) {
            int64_t other = around.first + y * bias.width + x;
            double contrast = bias.contrast[other], deviation = bias.noise[other];
            squares += contrast * contrast, noise += deviation * deviation;
            own = other == pixel ? contrast * contrast + deviation * deviation : own;
        }
    }
    const float *rgb = bias.rgb + 3 * pixel;
    double magnitude = fabs((double)rgb[0]) + fabs((double)rgb[1]) + fabs((double)rgb[2]);
    if (squares <= BIAS_SIGNIFICANCE * noise || magnitude == 0)
        return;
    /* The pixel's part of the excess follows its part of the total, so a quiet one gets none. */
    double squared_bias =
        bias.factor * (squares - BIAS_SIGNIFICANCE * noise) * own / (squares + noise);
    for (int c = 0; c < 3; c++) {
        double error = errors[3 * pixel + c], part = rgb[c] / magnitude;
        errors[3 * pixel + c] =
            to_finite_float(sqrt(max_d(error * error + squared_bias * part * part, 0)));
    }
}
