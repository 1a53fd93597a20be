/* Rays against fields. A ray walks through a field's empty cells, and marches in the others beside
 * rays that run the same program. */
#pragma once

#include "backends/cpu/simd/sdf_octree.h"
#include "wavefront/backend.h"

/* The rays of a block. */
typedef struct {
    float origin[3][TAPE_LANES], direction[3][TAPE_LANES];
    float t[TAPE_LANES], end[TAPE_LANES], length[TAPE_LANES], memory[TAPE_LANES], side[TAPE_LANES];
    int32_t state[TAPE_LANES], steps[TAPE_LANES], undefined[TAPE_LANES];
} Marchers;

typedef struct {
    Blocks blocks;
    Marchers lanes;
    CastContext context;
    RayBatch *rays;
    bool any; /* whether any hit will do */

    /* By ray: the rest of its Stride, and its steps in this field. */
    Walkers walkers;
    float end[WAVEFRONT_SIZE], length[WAVEFRONT_SIZE], memory[WAVEFRONT_SIZE], side[WAVEFRONT_SIZE];
    int32_t steps[WAVEFRONT_SIZE];
    Landing landings[WAVEFRONT_SIZE];

    RayList walking, marching, arrived;
} Marching;

KERNEL Vec3 marcher_point(const Marchers *l, int32_t i, float t) {
    return advance(lane_of(l->origin, i), lane_of(l->direction, i), t);
}

KERNEL void aim_lane(const Marchers *l, TapeInterpreter *machine, int32_t i) {
    Vec3 end = marcher_point(l, i, l->t[i] + l->length[i]);
    set_region(machine, i, marcher_point(l, i, l->t[i]), end, end);
}

KERNEL void stride_lane(MarcherKind marcher, const Field *field, bool any,
                        const TapeInterpreter *machine, Marchers *l, int32_t i) {
    Stride s = {l->t[i], l->end[i], l->length[i], l->memory[i], l->side[i], STRIDE_GOING};
    s = next_stride(marcher, field, any, s, marcher_point(l, i, l->t[i]), machine, i);
    bool going = l->state[i] == STRIDE_GOING;
    l->t[i] = selectf(going, s.t, l->t[i]);
    l->length[i] = s.length, l->memory[i] = s.memory, l->side[i] = s.side;
    l->state[i] = selecti(going, s.state, l->state[i]);
    l->steps[i] += going;
    l->undefined[i] |= going & gave_nan(machine, i);
}

KERNEL void stride_block(MarcherKind marcher, const Field *field, Marching *m) {
    bool any = m->any;
    EACH_LANE (i, 0, TAPE_LANES)
        stride_lane(marcher, field, any, &m->blocks.machine, &m->lanes, i);
}

static void load_marchers(Marching *m) {
    Marchers *l = &m->lanes;
    for (int32_t lane = 0; lane < TAPE_LANES; lane++)
        l->state[lane] = STRIDE_LEFT, l->steps[lane] = l->undefined[lane] = 0;
    for (int32_t lane = 0; lane < m->blocks.machine.count; lane++) {
        int32_t i = m->blocks.members[lane];
        set_lane(l->origin, lane, get3(&m->walkers.origin, i));
        set_lane(l->direction, lane, get3(&m->walkers.direction, i));
        l->t[lane] = m->walkers.t[i], l->end[lane] = m->end[i], l->length[lane] = m->length[i];
        l->memory[lane] = m->memory[i], l->side[lane] = m->side[i];
        l->state[lane] = STRIDE_GOING, l->steps[lane] = m->steps[i];
    }
}

/* A ray that runs out of steps ends there, lost. */
KERNEL void unload_marcher(Marching *m, const Field *field, int32_t lane) {
    const Marchers *l = &m->lanes;
    Walkers *w = &m->walkers;
    RayBatch *rays = m->rays;
    int32_t i = m->blocks.members[lane], state = l->state[lane];
    rays->steps[i] += l->steps[lane] - m->steps[i];
    w->t[i] = l->t[lane], m->length[i] = l->length[lane], m->memory[i] = l->memory[lane];
    m->side[i] = l->side[lane], m->steps[i] = l->steps[lane];
    if (l->undefined[lane])
        team_fail(m->context.team, STATUS_UNDEFINED);
    bool goes_on = marches_on(state, w->t[i], m->end[i], w->last[i]);
    bool is_lost = goes_on & (m->steps[i] >= field->max_steps);
    list_if(&m->marching, i, (state == STRIDE_GOING) & !is_lost);
    list_if(&m->walking, i, (state == STRIDE_LEFT) & goes_on & !is_lost);
    if (is_lost | (state == STRIDE_HIT)) {
        rays->t[i] = m->any ? -1 : w->start[i] + w->rate[i] * w->t[i];
        rays->object[i] = is_lost ? NONE : w->object[i];
        rays->is_lost[i] = is_lost;
        m->landings[i] = (Landing){walker_ray(w, i), w->t[i], m->side[i], m->blocks.tape[i]};
    }
}

/* Steps until so few lanes are left that they had better join another block. */
static void march_block(Marching *m) {
    Blocks *b = &m->blocks;
    Field field = b->machine.scene->fields[b->field[b->members[0]]];
    int32_t count = b->machine.count, few = count == TAPE_LANES ? TAPE_LANES / 3 : 0;
    load_marchers(m);
    for (int32_t going = count, most = 0, round = 0;
         going > few && most < field.max_steps && round < 64; round++) {
        EACH_LANE (i, 0, TAPE_LANES)
            aim_lane(&m->lanes, &b->machine, i);
        (field.marcher == MARCHER_SEGMENT ? run_segments : run_values)(b);
        if (field.marcher == MARCHER_SEGMENT)
            stride_block(MARCHER_SEGMENT, &field, m);
        else if (field.marcher == MARCHER_FIXED)
            stride_block(MARCHER_FIXED, &field, m);
        else
            stride_block(MARCHER_RELAXED, &field, m);
        uint32_t busy = 0;
        for (int32_t i = 0; i < TAPE_LANES; i++)
            busy += m->lanes.state[i] == STRIDE_GOING ? 1U << i : 0,
                most = maxi(most, m->lanes.steps[i]);
        b->machine.busy = busy, going = __builtin_popcount(busy);
    }
    for (int32_t lane = 0; lane < count; lane++)
        unload_marcher(m, &field, lane);
}

/* Lists ray i, which has been started in a field, unless it misses that. */
KERNEL void start_walking(Marching *m, int32_t i) {
    const Accelerator *accel = m->context.accel;
    Walkers *w = &m->walkers;
    int32_t field = m->blocks.field[i] = accel->scene->objects[w->object[i]].field;
    if (accel->scene->fields[field].proxy != NONE && w->t[i] < w->last[i])
        keep_within_proxy(accel, field, w, i);
    m->side[i] = 0, m->steps[i] = 0;
    list_if(&m->walking, i, (w->t[i] < w->last[i]) & (m->rays->t[i] >= 0));
}

/* Takes the rays that are walking to their hits, or out of their fields. */
static void march(Marching *m) {
    Blocks *b = &m->blocks;
    for (int32_t round = 1; m->walking.count + m->marching.count > 0; round++) {
        walk(b, &m->walkers, &m->walking, m->end, &m->arrived);
        for (int32_t n = 0; n < m->arrived.count; n++) {
            int32_t i = m->arrived.rays[n];
            const Field *field = &b->machine.scene->fields[b->field[i]];
            m->length[i] = first_length(field, m->end[i] - m->walkers.t[i]);
            m->memory[i] = 0;
            await_block(b, i);
        }
        for (int32_t n = 0; n < m->marching.count; n++)
            await_block(b, m->marching.rays[n]);
        for (m->marching.count = 0; next_block(b);) {
            bool is_slow = b->step_count > SHARED_STEPS || round % 64 == 0;
            if (!(is_slow && team_stopped(m->context.team)))
                march_block(m);
        }
    }
}

/* Each ray takes the fields in the order in which it enters their bounds. */
static void march_in_order(Marching *m) {
    const Accelerator *accel = m->context.accel;
    const RayBatch *rays = m->rays;
    FieldEntry entries[WAVEFRONT_SIZE];
    RayList going = {0};
    for (int32_t i = 0; i < rays->count; i++)
        entries[i] = (FieldEntry){0, NONE}, list_if(&going, i, true);
    while (going.count > 0 && !team_stopped(m->context.team)) {
        int32_t count = going.count;
        going.count = 0;
        for (int32_t n = 0; n < count; n++) {
            int32_t i = going.rays[n];
            entries[i] = bvh_next_field(accel, get3(&rays->origin, i), get3(&rays->direction, i),
                                        entries[i], rays->t[i]);
            if (entries[i].object == NONE)
                continue;
            const Object *object = &accel->scene->objects[entries[i].object];
            enter_lane(&accel->scene->fields[object->field], object, entries[i].object, rays,
                       &m->walkers, i);
            start_walking(m, i);
            list_if(&going, i, true);
        }
        march(m);
    }
}

static void land_block(Marching *m) {
    Blocks *b = &m->blocks;
    const Field *field = &b->machine.scene->fields[b->field[b->members[0]]];
    for (int32_t lane = 0; lane < TAPE_LANES; lane++)
        aim_at_landing(field, &m->landings[b->members[lane]], m->context.mixes_paints, &b->machine,
                       lane);
    run_gradients(b);
    for (int32_t lane = 0; lane < b->machine.count; lane++)
        land(field, &m->landings[b->members[lane]], &b->machine, lane, m->rays, b->members[lane]);
}

static void intersect_fields(CastContext context, RayBatch *rays, bool any) {
    const Scene *scene = context.accel->scene;
    memset(rays->steps, 0, sizeof(int32_t) * (size_t)rays->count);
    memset(rays->is_lost, 0, sizeof(bool) * (size_t)rays->count);
    Marching *m = new_blocks(context.accel, sizeof(Marching));
    if (!m) {
        team_fail(context.team, STATUS_NO_MEMORY);
        return;
    }

    m->lanes = (Marchers){0};
    m->context = context, m->rays = rays, m->any = any, m->walking.count = m->marching.count = 0;
    if (context.accel->field_tree)
        march_in_order(m);
    for (int32_t n = 0; !context.accel->field_tree && n < context.accel->field_count; n++) {
        enter_all(scene, context.accel->fields[n].object, rays, &m->walkers);
        for (int32_t i = 0; i < rays->count; i++)
            start_walking(m, i);
        march(m);
    }
    for (int32_t i = 0; !any && i < rays->count; i++) {
        if (rays->object[i] != NONE && is_field(&scene->objects[rays->object[i]])) {
            m->blocks.field[i] = scene->objects[rays->object[i]].field;
            m->blocks.tape[i] = m->landings[i].tape;
            await_block(&m->blocks, i);
        }
    }
    while (next_block(&m->blocks))
        land_block(m);
    free(m);
}
