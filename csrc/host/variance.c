#include "host/variance.h"

#define TILE 48
#define SIDE (TILE + 2 * HALO)

typedef double Patch[MEASURES][SIDE][SIDE];

typedef struct {
    SampleBlocks blocks;
    double total; /* samples */
    double *variance;
} Judging;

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
        measure_row(&j->blocks, j->total, channel, (int64_t)(top + y) * width + left + from,
                    to - from, out);
    }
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
                variance_of(patch[SQUARES][HALO + y][HALO + x], pooled, count, j->total);
        }
    }
}

Status add_variance(SampleBlocks blocks, double *variance, ThreadTeam *team) {
    Judging judging = {blocks, 0, variance};
    for (int32_t n = 0; n < blocks.count; n++)
        judging.total += blocks.samples[n];
    int64_t across = (blocks.width + (int64_t)TILE - 1) / TILE;
    return team_run(team, 3 * across * ((blocks.height + (int64_t)TILE - 1) / TILE), judge_tile,
                    &judging);
}
