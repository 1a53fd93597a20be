#include "host/instruments.h"

#include "host/render.h"

typedef struct {
    Render *render;
    ThreadTeam *team;
    const TraceTask *task;
} RayWork;

static void trace_ray_batch(void *context, int64_t item, int thread) {
    const RayWork *work = context;
    Wavefront *wavefront = render_batch(work->render, work->team, thread, item, work->task->count);
    if (wavefront)
        work->render->entry_points->trace_rays(wavefront, work->task, item * WAVEFRONT_SIZE);
}

Status trace_all_rays(Render *render, const TraceTask *task, ThreadTeam *team) {
    RayWork work = {render, team, task};
    return team_run(team, wavefront_count(task->count), trace_ray_batch, &work);
}

typedef struct {
    Render *render;
    ThreadTeam *team;
    const ParticleTask *task;
} ParticleWork;

static void trace_particle_batch(void *context, int64_t item, int thread) {
    const ParticleWork *work = context;
    Wavefront *wavefront = render_batch(work->render, work->team, thread, item, work->task->count);
    if (wavefront)
        work->render->entry_points->trace_particles(wavefront, work->task, item * WAVEFRONT_SIZE);
}

Status trace_all_particles(Render *render, const ParticleTask *task, ThreadTeam *team) {
    ParticleWork work = {render, team, task};
    return team_run(team, wavefront_count(task->count), trace_particle_batch, &work);
}
