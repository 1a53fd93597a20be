#include "cpu/noise.h"

#include "kernel/vector.h"

#define TILE 48
#define HALO 4 /* the window is a tent this many pixels to each side */
#define SIDE (TILE + 2 * HALO)

/* The mix is itself noisy, and an error bar had better be too long than too short. */
#define CAUTION 2

/* The variance of one sample, as the halves and the quarters see it; and the sum of squares. */
enum { HALVES, QUARTERS, SQUARES, MEASURES };

typedef double Patch[MEASURES][SIDE][SIDE];

typedef struct {
    SampleBlocks blocks;
    double total; /* samples */
    double *variance;
} Judging;

/* For one channel of `length` pixels in a row. */
static void measure_row(const Judging *j, int channel, int64_t first, int32_t length,
                        double *out[]) {
    const SampleBlocks *b = &j->blocks;
    const double *row = b->to_rgb + 3 * (int64_t)channel;
    double means[MAX_BLOCKS][SIDE], counts[MAX_BLOCKS];
    for (int32_t n = 0; n < b->count; n++) {
        const float *xyz = b->shares + 3 * ((int64_t)n * b->width * b->height + first);
        double scale = j->total / (counts[n] = b->samples[n]);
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

static double tent(const double *middle, ptrdiff_t stride) {
    double sum = (HALO + 1) * middle[0];
    for (int k = 1; k <= HALO; k++)
        sum += (HALO + 1 - k) * (middle[k * stride] + middle[-k * stride]);
    return sum;
}

/* The share of the blocks' plain variance that is left in their whole. */
static double share_left(const double *pooled, int32_t blocks) {
    /* The smooth part of the halves' variance is (quarters - halves) / 3, and 1/7 of it is left. */
    double whole = pooled[HALVES] - (pooled[QUARTERS] - pooled[HALVES]) * (2. / 7);
    whole = whole > pooled[HALVES] / 7 ? whole : pooled[HALVES] / 7;
    double share = CAUTION * whole * (blocks - 1) / (pooled[SQUARES] + 1e-300);
    return share < 1 && blocks > 2 ? share : 1;
}

static void judge_tile(void *context, int64_t item, int thread) {
    (void)thread;
    const Judging *j = context;
    int32_t width = j->blocks.width, height = j->blocks.height, count = j->blocks.count;
    int64_t across = (width + (int64_t)TILE - 1) / TILE;
    int32_t left = (int32_t)(item / 3 % across) * TILE, top = (int32_t)(item / 3 / across) * TILE;
    int32_t columns = mini(TILE, width - left), rows = mini(TILE, height - top);
    int32_t from = -mini(HALO, left), to = mini(TILE + HALO, width - left);
    int channel = (int)(item % 3);
    Patch patch = {0};
    for (int32_t y = -mini(HALO, top); y < mini(TILE + HALO, height - top); y++) {
        double *out[MEASURES];
        for (int m = 0; m < MEASURES; m++)
            out[m] = &patch[m][HALO + y][HALO + from];
        measure_row(j, channel, (int64_t)(top + y) * width + left + from, to - from, out);
    }
    double scale = count > 1 ? j->total / (count - 1) : j->total * j->total;
    for (int32_t y = 0; y < rows; y++) {
        double down[MEASURES][SIDE];
        for (int m = 0; m < MEASURES; m++)
            for (int32_t x = 0; x < SIDE; x++)
                down[m][x] =
                    tent((const double *)patch + ((ptrdiff_t)m * SIDE + HALO + y) * SIDE + x, SIDE);
        double *variance = j->variance + 3 * ((int64_t)(top + y) * width + left) + channel;
        for (int64_t x = 0; x < columns; x++) {
            double pooled[MEASURES];
            for (int m = 0; m < MEASURES; m++)
                pooled[m] = tent(&down[m][HALO + x], 1);
            variance[3 * x] +=
                scale * patch[SQUARES][HALO + y][HALO + x] * share_left(pooled, count);
        }
    }
}

Status add_variance(SampleBlocks blocks, double *variance, Team *team) {
    Judging judging = {blocks, 0, variance};
    for (int32_t n = 0; n < blocks.count; n++)
        judging.total += blocks.samples[n];
    int64_t across = (blocks.width + (int64_t)TILE - 1) / TILE;
    return team_run(team, 3 * across * ((blocks.height + (int64_t)TILE - 1) / TILE), judge_tile,
                    &judging);
}
