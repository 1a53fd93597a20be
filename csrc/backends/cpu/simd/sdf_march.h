/* Intersects a batch of rays with the scene's fields. Rays alternate between octree traversal and
 * marching, and are regrouped each round so that the lanes of a block run the same program. */
#pragma once

#include "backends/cpu/simd/sdf_octree.h"
#include "wavefront/backend.h"

/* A block that began full is dissolved at this many active lanes, so that they can join others. */
#define MARCH_REGROUP_LANES (TAPE_LANES / 3)

/* The most steps of a block in one round, and the rounds between checks for cancellation. Together
 * they bound the time to respond to one. */
#define MARCH_STEPS_PER_ROUND 64
#define MARCH_ROUNDS_PER_POLL 64

/* The rays of the current block, each with its FieldMarch. */
typedef struct {
    float origin[3][TAPE_LANES], direction[3][TAPE_LANES];
    float t[TAPE_LANES], t_exit[TAPE_LANES], step[TAPE_LANES], last_radius[TAPE_LANES];
    float side[TAPE_LANES];
    int32_t has_overshot[TAPE_LANES], status[TAPE_LANES];
    int32_t step_count[TAPE_LANES], undefined[TAPE_LANES];
} MarchLanes;

typedef struct {
    TapeScheduler scheduler; /* first: see new_tape_scheduler */
    MarchLanes lanes;
    CastContext context;
    RayBatch *rays;
    bool any_hit; /* an occlusion query, which needs no closest hit */

    /* By ray: its FieldMarch between rounds, its steps in the current field, and its hit. */
    FieldRays local;
    float t_exit[WAVEFRONT_SIZE], step[WAVEFRONT_SIZE], last_radius[WAVEFRONT_SIZE];
    float side[WAVEFRONT_SIZE];
    int32_t has_overshot[WAVEFRONT_SIZE], step_count[WAVEFRONT_SIZE];
    MarchHit hits[WAVEFRONT_SIZE];

    /* Rays that need a cell, that have just entered one, and that are partway through one. */
    RayList traversing, entering, marching;
} MarchBatch;

KERNEL Vec3 march_lane_point(const MarchLanes *l, int32_t i, float t) {
    return advance(get_block3(l->origin, i), get_block3(l->direction, i), t);
}

KERNEL void set_input_segment(const MarchLanes *l, TapeInterpreter *vm, int32_t i) {
    Vec3 end = march_lane_point(l, i, l->t[i] + l->step[i]);
    set_input_region(vm, i, march_lane_point(l, i, l->t[i]), end, end);
}

KERNEL void step_march_lane(MarcherKind marcher, const Field *field, bool any_hit,
                            const TapeInterpreter *vm, MarchLanes *l, int32_t i) {
    FieldMarch s = {l->t[i],    l->t_exit[i],  l->step[i], l->last_radius[i], l->has_overshot[i],
                    l->side[i], FIELD_MARCHING};
    s = field_march_step(marcher, field, any_hit, s, march_lane_point(l, i, l->t[i]), vm, i);
    bool is_active = l->status[i] == FIELD_MARCHING;
    l->t[i] = selectf(is_active, s.t, l->t[i]);
    l->step[i] = s.step, l->last_radius[i] = s.last_radius, l->has_overshot[i] = s.has_overshot;
    l->side[i] = s.side;
    l->status[i] = selecti(is_active, s.status, l->status[i]);
    l->step_count[i] += is_active;
    l->undefined[i] |= is_active & result_is_undefined(vm, i);
}

/* `marcher` is a compile-time constant, so that the loop vectorises. */
KERNEL void step_block_with(MarcherKind marcher, const Field *field, MarchBatch *m) {
    (needs_segment_bounds(marcher) ? run_block_segments : run_block_values)(&m->scheduler);
    bool any_hit = m->any_hit;
    EACH_LANE (i, 0, TAPE_LANES)
        step_march_lane(marcher, field, any_hit, &m->scheduler.vm, &m->lanes, i);
}

KERNEL void step_block(const Field *field, MarchBatch *m) {
    EACH_LANE (i, 0, TAPE_LANES)
        set_input_segment(&m->lanes, &m->scheduler.vm, i);
    switch ((MarcherKind)field->marcher) {
    case MARCHER_SEGMENT:
        step_block_with(MARCHER_SEGMENT, field, m);
        return;
    case MARCHER_SPHERE: /* the same code, with a relaxation of 1 */
    case MARCHER_RELAXED:
        step_block_with(MARCHER_RELAXED, field, m);
        return;
    case MARCHER_FIXED:
        step_block_with(MARCHER_FIXED, field, m);
        return;
    }
    __builtin_unreachable();
}

static void load_march_lanes(MarchBatch *m) {
    MarchLanes *l = &m->lanes;
    for (int32_t lane = 0; lane < TAPE_LANES; lane++)
        l->status[lane] = FIELD_CELL_EXITED, l->step_count[lane] = l->undefined[lane] = 0;
    for (int32_t lane = 0; lane < m->scheduler.vm.count; lane++) {
        int32_t i = m->scheduler.items[lane];
        set_block3(l->origin, lane, get3(&m->local.origin, i));
        set_block3(l->direction, lane, get3(&m->local.direction, i));
        l->t[lane] = m->local.t[i], l->t_exit[lane] = m->t_exit[i], l->step[lane] = m->step[i];
        l->last_radius[lane] = m->last_radius[i], l->has_overshot[lane] = m->has_overshot[i];
        l->side[lane] = m->side[i];
        l->status[lane] = FIELD_MARCHING, l->step_count[lane] = m->step_count[i];
    }
}

/* Saves a lane, and lists its ray for the next round or records its hit. A ray that exceeds
 * max_steps ends where it is, and is marked as lost. */
KERNEL void store_march_lane(MarchBatch *m, const Field *field, int32_t lane) {
    const MarchLanes *l = &m->lanes;
    FieldRays *local = &m->local;
    RayBatch *rays = m->rays;
    int32_t i = m->scheduler.items[lane], status = l->status[lane];
    rays->steps[i] += l->step_count[lane] - m->step_count[i];
    local->t[i] = l->t[lane], m->step[i] = l->step[lane];
    m->last_radius[i] = l->last_radius[lane], m->has_overshot[i] = l->has_overshot[lane];
    m->side[i] = l->side[lane], m->step_count[i] = l->step_count[lane];
    if (l->undefined[lane])
        team_fail(m->context.team, STATUS_UNDEFINED);
    bool continues = march_continues(status, local->t[i], m->t_exit[i], local->t_max[i]);
    bool is_unfinished = continues & (m->step_count[i] >= field->max_steps);
    append_ray_if(&m->marching, i, (status == FIELD_MARCHING) & !is_unfinished);
    append_ray_if(&m->traversing, i, (status == FIELD_CELL_EXITED) & continues & !is_unfinished);
    if (is_unfinished | (status == FIELD_HIT)) {
        rays->t[i] = m->any_hit ? -1 : local->t_offset[i] + local->t_scale[i] * local->t[i];
        rays->object[i] = is_unfinished ? NONE : local->object[i];
        rays->is_unfinished[i] = is_unfinished;
        m->hits[i] =
            (MarchHit){get_field_ray(local, i), local->t[i], m->side[i], m->scheduler.tape[i]};
    }
}

/* Steps the current block until it is time to regroup. */
static void march_block(MarchBatch *m) {
    TapeInterpreter *vm = &m->scheduler.vm;
    Field field = *block_field(&m->scheduler);
    int32_t count = vm->count, regroup_at = count == TAPE_LANES ? MARCH_REGROUP_LANES : 0;
    load_march_lanes(m);
    for (int32_t active = count, most_steps = 0, n = 0;
         active > regroup_at && most_steps < field.max_steps && n < MARCH_STEPS_PER_ROUND; n++) {
        step_block(&field, m);
        uint32_t mask = 0;
        for (int32_t i = 0; i < TAPE_LANES; i++) {
            mask += m->lanes.status[i] == FIELD_MARCHING ? 1U << i : 0;
            most_steps = maxi(most_steps, m->lanes.step_count[i]);
        }
        vm->active = mask, active = __builtin_popcount(mask);
    }
    for (int32_t lane = 0; lane < count; lane++)
        store_march_lane(m, &field, lane);
}

/* After set_field_ray: lists ray i for traversal, unless it misses the field or is occluded. */
KERNEL void start_field_traversal(MarchBatch *m, int32_t i) {
    const Accelerator *accel = m->context.accel;
    FieldRays *local = &m->local;
    int32_t field = m->scheduler.field[i] = accel->scene->objects[local->object[i]].field;
    if (accel->scene->fields[field].proxy != NONE && local->t[i] < local->t_max[i])
        clip_to_proxy(accel, field, local, i);
    m->side[i] = 0, m->step_count[i] = 0;
    append_ray_if(&m->traversing, i, (local->t[i] < local->t_max[i]) & (m->rays->t[i] >= 0));
}

/* Takes every listed ray to a hit, or out of its field. */
static void march_listed_rays(MarchBatch *m) {
    TapeScheduler *s = &m->scheduler;
    for (int32_t round = 1; m->traversing.count + m->marching.count > 0; round++) {
        traverse_octrees(s, &m->local, &m->traversing, m->t_exit, &m->entering);
        for (int32_t n = 0; n < m->entering.count; n++) {
            int32_t i = m->entering.rays[n];
            const Field *field = &s->vm.scene->fields[s->field[i]];
            m->step[i] = initial_march_step(field, m->t_exit[i] - m->local.t[i]);
            m->last_radius[i] = 0, m->has_overshot[i] = false;
            schedule_tape(s, i);
        }
        for (int32_t n = 0; n < m->marching.count; n++)
            schedule_tape(s, m->marching.rays[n]);
        for (m->marching.count = 0; next_tape_block(s);) {
            bool polls = s->op_count > MAX_SHARED_OPS || round % MARCH_ROUNDS_PER_POLL == 0;
            if (!(polls && team_stopped(m->context.team)))
                march_block(m);
        }
    }
}

/* For a few fields: all the rays take each field in turn. */
static void march_each_field(MarchBatch *m) {
    const Accelerator *accel = m->context.accel;
    for (int32_t n = 0; n < accel->field_count; n++) {
        set_field_rays(accel->scene, accel->fields[n].object, m->rays, &m->local);
        for (int32_t i = 0; i < m->rays->count; i++)
            start_field_traversal(m, i);
        march_listed_rays(m);
    }
}

/* For many fields: each ray takes them front to back, from a BVH over their bounds. */
static void march_fields_in_bvh(MarchBatch *m) {
    const Accelerator *accel = m->context.accel;
    const RayBatch *rays = m->rays;
    FieldEntry entries[WAVEFRONT_SIZE];
    RayList active = {0};
    for (int32_t i = 0; i < rays->count; i++)
        entries[i] = (FieldEntry){0, NONE}, append_ray_if(&active, i, true);
    while (active.count > 0 && !team_stopped(m->context.team)) {
        int32_t count = active.count;
        active.count = 0;
        for (int32_t n = 0; n < count; n++) {
            int32_t i = active.rays[n];
            entries[i] = bvh_next_field(accel, get3(&rays->origin, i), get3(&rays->direction, i),
                                        entries[i], rays->t[i]);
            if (entries[i].object == NONE)
                continue;
            const Object *object = &accel->scene->objects[entries[i].object];
            set_field_ray(&accel->scene->fields[object->field], object, entries[i].object, rays,
                          &m->local, i);
            start_field_traversal(m, i);
            append_ray_if(&active, i, true);
        }
        march_listed_rays(m);
    }
}

/* Refines the hits of the rays whose closest hit is on a field. */
static void finish_field_hits(MarchBatch *m) {
    TapeScheduler *s = &m->scheduler;
    const Scene *scene = s->vm.scene;
    RayBatch *rays = m->rays;
    for (int32_t i = 0; i < rays->count; i++) {
        if (rays->object[i] != NONE && is_field(&scene->objects[rays->object[i]])) {
            s->field[i] = scene->objects[rays->object[i]].field;
            s->tape[i] = m->hits[i].tape;
            schedule_tape(s, i);
        }
    }
    while (next_tape_block(s)) {
        const Field *field = block_field(s);
        for (int32_t lane = 0; lane < TAPE_LANES; lane++)
            set_input_to_hit(field, &m->hits[s->items[lane]], m->context.mixes_paints, &s->vm,
                             lane);
        run_block_gradients(s);
        for (int32_t lane = 0; lane < s->vm.count; lane++)
            finish_field_hit(field, &m->hits[s->items[lane]], &s->vm, lane, rays, s->items[lane]);
    }
}

static void intersect_fields(CastContext context, RayBatch *rays, bool any) {
    memset(rays->steps, 0, sizeof(int32_t) * (size_t)rays->count);
    memset(rays->is_unfinished, 0, sizeof(bool) * (size_t)rays->count);
    MarchBatch *m = new_tape_scheduler(context.accel, sizeof(MarchBatch));
    if (!m) {
        team_fail(context.team, STATUS_NO_MEMORY);
        return;
    }
    m->lanes = (MarchLanes){0};
    m->context = context, m->rays = rays, m->any_hit = any;
    m->traversing.count = m->marching.count = 0;
    if (context.accel->field_bvh)
        march_fields_in_bvh(m);
    else
        march_each_field(m);
    if (!any)
        finish_field_hits(m);
    free(m);
}
