#include "host/variance.h"

/* Pixels in an item of work: few enough that their windows stay in the first-level cache. */
#define RUN_LENGTH 128

typedef struct {
    const EntryPoints *entry_points;
    Statistics statistics;
    const Contrasts *contrasts;
    const Vec3 *blocks;
    int32_t tile_size;
    TileSums *tiles;
    const float *rgb;
    double samples;
    KernelBias bias;
    float *errors;
} ErrorWork;

/* Part of one row. */
typedef struct {
    int32_t left, y, count;
    int64_t first;
} Run;

static Run run_of(const ErrorWork *work, int64_t item) {
    int32_t width = work->statistics.width, runs = tiles_along(width, RUN_LENGTH);
    int32_t left = (int32_t)(item % runs) * RUN_LENGTH, y = (int32_t)(item / runs);
    return (Run){left, y, mini(RUN_LENGTH, width - left), (int64_t)y * width + left};
}

static Status for_each_run(Task task, ErrorWork *work, ThreadTeam *team) {
    int64_t runs = tiles_along(work->statistics.width, RUN_LENGTH);
    return team_run(team, runs * work->statistics.height, task, work);
}

static void contrasts_task(void *context, int64_t item, int thread) {
    (void)thread;
    const ErrorWork *work = context;
    Run run = run_of(work, item);
    for (int32_t i = 0; i < run.count; i++)
        add_pixel_contrasts(work->contrasts, work->blocks, work->statistics, run.first + i);
}

static void tile_task(void *context, int64_t tile, int thread) {
    (void)thread;
    const ErrorWork *work = context;
    for (int64_t item = tile * MAX_BLOCKS; item < (tile + 1) * MAX_BLOCKS; item++)
        add_tile_contrast(work->contrasts, work->blocks, work->statistics, work->tile_size,
                          work->tiles, item);
}

Status add_contrasts(const Contrasts *contrasts, const Vec3 *blocks, Statistics statistics,
                     int32_t tile_size, TileSums *tiles, ThreadTeam *team) {
    ErrorWork work = {.statistics = statistics,
                      .contrasts = contrasts,
                      .blocks = blocks,
                      .tile_size = tile_size,
                      .tiles = tiles};
    Status status = for_each_run(contrasts_task, &work, team);
    if (status != STATUS_OK || !tiles)
        return status;
    int64_t columns = tiles_along(statistics.width, tile_size);
    return team_run(team, columns * tiles_along(statistics.height, tile_size), tile_task, &work);
}

static void surroundings_task(void *context, int64_t item, int thread) {
    (void)thread;
    const ErrorWork *work = context;
    Run run = run_of(work, item);
    for (int32_t i = 0; i < run.count; i++)
        describe_surroundings_of(work->statistics, work->rgb, work->samples, run.first + i);
}

static void pooling_task(void *context, int64_t item, int thread) {
    (void)thread;
    const ErrorWork *work = context;
    Run run = run_of(work, item);
    work->entry_points->pool_variance(work->statistics, work->samples, run.left, run.y, run.count,
                                      work->errors);
}

Status estimate_errors(const EntryPoints *entry_points, Statistics statistics, const float *rgb,
                       double samples, float *errors, ThreadTeam *team) {
    ErrorWork work = {.entry_points = entry_points,
                      .statistics = statistics,
                      .rgb = rgb,
                      .samples = samples,
                      .errors = errors};
    Status status = for_each_run(surroundings_task, &work, team);
    return status == STATUS_OK ? for_each_run(pooling_task, &work, team) : status;
}

static void bias_task(void *context, int64_t item, int thread) {
    (void)thread;
    const ErrorWork *work = context;
    Run run = run_of(work, item);
    for (int32_t i = 0; i < run.count; i++)
        add_kernel_bias(work->bias, run.first + i, work->errors);
}

Status add_kernel_biases(KernelBias bias, float *errors, ThreadTeam *team) {
    ErrorWork work = {
        .statistics = {NULL, bias.width, bias.height}, .bias = bias, .errors = errors};
    return for_each_run(bias_task, &work, team);
}
