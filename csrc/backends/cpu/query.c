#include "backends/cpu/query.h"

typedef struct {
    const Accelerator *accel;
    const EntryPoints *entry_points;
    Query query;
    ThreadTeam *team;
} QueryWork;

static void cast_batch(void *context, int64_t item, int thread) {
    (void)thread;
    const QueryWork *work = context;
    int64_t first = item * WAVEFRONT_SIZE, remaining = work->query.count - first;
    CastContext cast = {.scene = work->accel->scene, .accel = work->accel, .team = work->team};
    work->entry_points->query_rays(
        cast, &work->query, first,
        (int32_t)(remaining < WAVEFRONT_SIZE ? remaining : WAVEFRONT_SIZE));
}

Status query_hits(const Accelerator *accel, const EntryPoints *entry_points, Query query,
                  ThreadTeam *team) {
    QueryWork work = {accel, entry_points, query, team};
    return team_run(team, (query.count + WAVEFRONT_SIZE - 1) / WAVEFRONT_SIZE, cast_batch, &work);
}

typedef struct {
    const Accelerator *accel;
    const EntryPoints *entry_points;
    const Vec3 *points;
    int64_t count;
    float *rows;
    int width;
    ThreadTeam *team;
} FieldWork;

static void sample_field_batch(void *context, int64_t item, int thread) {
    (void)thread;
    const FieldWork *w = context;
    int64_t first = item * WAVEFRONT_SIZE, remaining = w->count - first;
    if (!w->entry_points->sample_field(
            w->accel, w->points + first,
            (int32_t)(remaining < WAVEFRONT_SIZE ? remaining : WAVEFRONT_SIZE),
            w->rows + first * w->width, w->width))
        team_fail(w->team, STATUS_NO_MEMORY);
}

Status query_field(const Accelerator *accel, const EntryPoints *entry_points, const Vec3 *points,
                   int64_t count, float *rows, int width, ThreadTeam *team) {
    FieldWork work = {accel, entry_points, points, count, rows, width, team};
    return team_run(team, (count + WAVEFRONT_SIZE - 1) / WAVEFRONT_SIZE, sample_field_batch, &work);
}

Status query_ranges(const Scene *scene, const Bounds *boxes, int64_t count, Vec2 *ranges,
                    ThreadTeam *team) {
    TapePruner pruner;
    Status status = pruner_start(&pruner, scene, scene->fields);
    for (int64_t first = 0; status == STATUS_OK && first < count && !team_stopped(team);
         first += TAPE_LANES) {
        int32_t lanes = (int32_t)(count - first < TAPE_LANES ? count - first : TAPE_LANES);
        bound_over_boxes(&pruner, pruner.whole, boxes + first, lanes);
        const Register *result = result_of(&pruner.vm);
        for (int32_t i = 0; i < lanes; i++)
            ranges[first + i] = vec2(result->bounds[0][i], result->bounds[1][i]);
    }
    pruner_free(&pruner);
    return status == STATUS_OK ? (Status)team->status : status;
}
