#include "host/variance.h"

/* In pixels: large beside the window's margin, and small enough for the stack and the cache. */
#define TILE_SIZE 48
#define PADDED_SIZE (TILE_SIZE + 2 * VARIANCE_WINDOW_RADIUS)

typedef double PaddedTile[BLOCK_STATISTICS][PADDED_SIZE][PADDED_SIZE];

typedef struct {
    SampleBlocks blocks;
    double total; /* samples in all blocks */
    double *variance;
} VarianceWork;

/* An item is one colour channel of one tile. The window is applied down, then across. */
static void estimate_tile(void *context, int64_t item, int thread) {
    (void)thread;
    const VarianceWork *work = context;
    int32_t width = work->blocks.width, height = work->blocks.height, count = work->blocks.count;
    int64_t tiles_across = (width + (int64_t)TILE_SIZE - 1) / TILE_SIZE;
    int32_t left = (int32_t)(item / 3 % tiles_across) * TILE_SIZE;
    int32_t top = (int32_t)(item / 3 / tiles_across) * TILE_SIZE;
    int32_t columns = mini(TILE_SIZE, width - left), rows = mini(TILE_SIZE, height - top);
    int32_t from = -mini(VARIANCE_WINDOW_RADIUS, left),
            to = mini(TILE_SIZE + VARIANCE_WINDOW_RADIUS, width - left);
    int channel = (int)(item % 3);
    PaddedTile tile = {0};
    for (int32_t y = -mini(VARIANCE_WINDOW_RADIUS, top);
         y < mini(TILE_SIZE + VARIANCE_WINDOW_RADIUS, height - top); y++) {
        double *out[BLOCK_STATISTICS];
        for (int m = 0; m < BLOCK_STATISTICS; m++)
            out[m] = &tile[m][VARIANCE_WINDOW_RADIUS + y][VARIANCE_WINDOW_RADIUS + from];
        add_row_statistics(&work->blocks, work->total, channel,
                           (int64_t)(top + y) * width + left + from, to - from, out);
    }
    for (int32_t y = 0; y < rows; y++) {
        double filtered[BLOCK_STATISTICS][PADDED_SIZE];
        for (int m = 0; m < BLOCK_STATISTICS; m++)
            for (int32_t x = 0; x < PADDED_SIZE; x++)
                filtered[m][x] = tent_filter(
                    (const double *)tile +
                        ((ptrdiff_t)m * PADDED_SIZE + VARIANCE_WINDOW_RADIUS + y) * PADDED_SIZE + x,
                    PADDED_SIZE);
        double *variance = work->variance + 3 * ((int64_t)(top + y) * width + left) + channel;
        for (int64_t x = 0; x < columns; x++) {
            double pooled[BLOCK_STATISTICS];
            for (int m = 0; m < BLOCK_STATISTICS; m++)
                pooled[m] = tent_filter(&filtered[m][VARIANCE_WINDOW_RADIUS + x], 1);
            variance[3 * x] += variance_of_sum(
                tile[SUM_OF_SQUARES][VARIANCE_WINDOW_RADIUS + y][VARIANCE_WINDOW_RADIUS + x],
                pooled, count, work->total);
        }
    }
}

Status add_variance(SampleBlocks blocks, double *variance, ThreadTeam *team) {
    VarianceWork work = {blocks, 0, variance};
    for (int32_t n = 0; n < blocks.count; n++)
        work.total += blocks.samples[n];
    int64_t tiles_across = (blocks.width + (int64_t)TILE_SIZE - 1) / TILE_SIZE;
    return team_run(team, 3 * tiles_across * ((blocks.height + (int64_t)TILE_SIZE - 1) / TILE_SIZE),
                    estimate_tile, &work);
}
