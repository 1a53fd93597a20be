#include "cpu/query.h"

typedef struct {
    const Bvh *bvh;
    const Stages *stages;
    Query query;
    Team *team;
} QueryWork;

static void query_wave(void *context, int64_t item, int thread) {
    (void)thread;
    const QueryWork *work = context;
    int64_t first = item * WAVE, left = work->query.count - first;
    Casting casting = {.scene = work->bvh->scene, .bvh = work->bvh, .team = work->team};
    work->stages->query_rays(casting, &work->query, first, (int32_t)(left < WAVE ? left : WAVE));
}

Status query_hits(const Bvh *bvh, const Stages *stages, Query query, Team *team) {
    QueryWork work = {bvh, stages, query, team};
    return team_run(team, (query.count + WAVE - 1) / WAVE, query_wave, &work);
}

typedef struct {
    const Bvh *bvh;
    const Stages *stages;
    const Vec3 *points;
    int64_t count;
    float *rows;
    int width;
    Team *team;
} FieldWork;

static void field_wave(void *context, int64_t item, int thread) {
    (void)thread;
    const FieldWork *w = context;
    int64_t first = item * WAVE, left = w->count - first;
    if (!w->stages->sample_field(w->bvh, w->points + first, (int32_t)(left < WAVE ? left : WAVE),
                                 w->rows + first * w->width, w->width))
        team_fail(w->team, STATUS_NO_MEMORY);
}

Status query_field(const Bvh *bvh, const Stages *stages, const Vec3 *points, int64_t count,
                   float *rows, int width, Team *team) {
    FieldWork work = {bvh, stages, points, count, rows, width, team};
    return team_run(team, (count + WAVE - 1) / WAVE, field_wave, &work);
}

Status query_ranges(const Scene *scene, const Bounds *boxes, int64_t count, Vec2 *ranges,
                    Team *team) {
    Pruner pruner;
    Status status = pruner_start(&pruner, scene, scene->fields);
    for (int64_t first = 0; status == STATUS_OK && first < count && !team_stopped(team);
         first += BLOCK) {
        int32_t lanes = (int32_t)(count - first < BLOCK ? count - first : BLOCK);
        enclose_boxes(&pruner, pruner.whole, boxes + first, lanes);
        const Register *result = result_of(&pruner.machine);
        for (int32_t i = 0; i < lanes; i++)
            ranges[first + i] = vec2(result->part[0][i], result->part[1][i]);
    }
    pruner_free(&pruner);
    return status == STATUS_OK ? (Status)team->status : status;
}
