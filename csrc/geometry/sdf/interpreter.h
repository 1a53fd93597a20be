/* The machine that runs a tape: each instruction works on a block of lanes, in one of four
 * arithmetics. Every lane has constants of its own, so tapes that differ only in those share it. */
#pragma once

#include "geometry/ray_batch.h"
#include "geometry/sdf/spline.h"

#define TAPE_LANES (WAVEFRONT_SIZE > 1 ? 16 : 1)

typedef enum { FOR_VALUES, FOR_GRADIENTS, OVER_SEGMENTS, OVER_BOXES } Arithmetic;

/* An instruction without its constants, and with registers that are reused. */
typedef struct {
    _Alignas(16) int32_t operation;
    int32_t flags;
    int32_t result, operands[3];
    int32_t spline; /* for OP_SPLINE, which all lanes share */
    int32_t unused;
} TapeOp;

typedef struct {
    ALIGNED float value[TAPE_LANES];
    float part[3][TAPE_LANES]; /* the gradient; or the low and high of an Enclosure */
    int32_t paint[TAPE_LANES];
} Register;

typedef struct {
    ALIGNED float numbers[CONSTANT_COUNT][TAPE_LANES];
    int32_t paint[TAPE_LANES];
} LaneConstants;

typedef struct {
    ALIGNED float reach[TAPE_LANES]; /* see reach_of */
    float draw[TAPE_LANES];          /* in (0, 1): chooses among paints that blend */
    int32_t undefined[TAPE_LANES];
    float jump[4]
              [TAPE_LANES]; /* with gradients: the height over the nearest jump, and its normal */
    const Scene *scene;
    int32_t count; /* of the lanes in use; the rest may hold anything */
    uint32_t busy; /* a bit for each lane whose result is wanted */
    Register *registers;
} TapeInterpreter;

KERNEL void broadcast(const Instruction *instruction, int count, LaneConstants *k) {
    for (int n = 0; n < count; n++) {
        float number = instruction->numbers[n];
        for (int32_t i = 0; i < TAPE_LANES; i++)
            k->numbers[n][i] = number;
    }
    for (int32_t i = 0; i < TAPE_LANES; i++)
        k->paint[i] = instruction->paint;
}

KERNEL Constants lane_constants(Operation op, const LaneConstants *k, int32_t i) {
#define NUMBER_AT(n) (constant_count(op) > (n) ? k->numbers[n][i] : 0)
    Constants c = {vec3(NUMBER_AT(0), NUMBER_AT(1), NUMBER_AT(2)), NUMBER_AT(3),
                   vec3(NUMBER_AT(4), NUMBER_AT(5), NUMBER_AT(6))};
    return c;
}

/* The registers of one step. */
typedef struct {
    const Register *a, *b, *c;
    Register *result;
    int32_t keeps_paint, spline;
} Wiring;

KERNEL Vec3 lane_values(Operation op, Constants k, Wiring w, int32_t i) {
    return vec3(is_unary(op) ? k.v.x * w.a->value[i] + k.v.y : w.a->value[i], w.b->value[i],
                w.c->value[i]);
}

KERNEL Vec3 lane_parts(Wiring w, int part, int32_t i) {
    return vec3(w.a->part[part][i], w.b->part[part][i], w.c->part[part][i]);
}

KERNEL Intervals lane_enclosures(Operation op, Constants k, Wiring w, int32_t i) {
    Intervals in = {lane_values(op, k, w, i), lane_parts(w, 0, i), lane_parts(w, 1, i)};
    if (is_unary(op)) {
        Interval u = weighted(k.v.y, k.v, 1, in.low, in.high);
        in.low.x = u.low, in.high.x = u.high;
    }
    return in;
}

KERNEL void set_enclosure(Register *r, int32_t i, Interval e) {
    r->value[i] = e.value, r->part[0][i] = e.low, r->part[1][i] = e.high;
}

KERNEL float chained(Operation op, Vec3 partials, Vec3 rates) {
    return partials.x * rates.x + (operand_count(op) > 1 ? partials.y * rates.y : 0) +
           (operand_count(op) > 2 ? partials.z * rates.z : 0);
}

/* A blend draws a paint by its weights, and leaves a fresh draw for the next. */
KERNEL int32_t lane_paint(Operation op, Wiring w, float share, TapeInterpreter *m, int32_t i) {
    if (!is_choice(op))
        return maxi(w.a->paint[i], maxi(w.b->paint[i], w.c->paint[i]));
    float draw = m->draw[i];
    bool first = draw < share;
    if (is_blend(op))
        m->draw[i] = selectf(draw == 0.5f, draw,
                             clampf(selectf(first, draw, draw - share) /
                                        maxf(selectf(first, share, 1 - share), TINY),
                                    0, BELOW_ONE));
    return selecti(first | (w.keeps_paint != 0), w.a->paint[i], w.b->paint[i]);
}

KERNEL void set_gradient(Operation op, Dual e, Wiring w, int32_t paint, TapeInterpreter *m,
                         int32_t i) {
    Vec3 gradient = vec3(chained(op, e.partials, lane_parts(w, 0, i)),
                         chained(op, e.partials, lane_parts(w, 1, i)),
                         chained(op, e.partials, lane_parts(w, 2, i)));
    int32_t inherited = lane_paint(op, w, e.partials.x, m, i);
    w.result->part[0][i] = gradient.x, w.result->part[1][i] = gradient.y;
    w.result->part[2][i] = gradient.z;
    w.result->paint[i] = selecti(inherited > 0, inherited, paint);
}

KERNEL void note_jump(Operation op, Constants k, Vec3 p, Wiring w, TapeInterpreter *m, int32_t i) {
    Dual e = jump_of(op, k, p);
    Vec3 gradient = vec3(chained(op, e.partials, lane_parts(w, 0, i)),
                         chained(op, e.partials, lane_parts(w, 1, i)),
                         chained(op, e.partials, lane_parts(w, 2, i)));
    float slope = length(gradient), rate = 1 / maxf(slope, TINY);
    bool is_nearer = fabsf(e.value) < fabsf(m->jump[0][i]) * slope;
    m->jump[0][i] = selectf(is_nearer, e.value * rate, m->jump[0][i]);
    m->jump[1][i] = selectf(is_nearer, gradient.x * rate, m->jump[1][i]);
    m->jump[2][i] = selectf(is_nearer, gradient.y * rate, m->jump[2][i]);
    m->jump[3][i] = selectf(is_nearer, gradient.z * rate, m->jump[3][i]);
}

KERNEL void operate_lane(Arithmetic arithmetic, Operation op, Wiring w,
                         const LaneConstants *constants, TapeInterpreter *m, int32_t i) {
    Constants k = lane_constants(op, constants, i);
    Vec3 p = lane_values(op, k, w, i);
    Dual e = expand(op, k, p);
    if (op == OP_SQRT || op == OP_LOG)
        m->undefined[i] |= is_undefined(op, p.x);
    if (arithmetic == FOR_GRADIENTS) {
        if (op == OP_FLOOR || op == OP_RECIPROCAL || op == OP_ANGLE)
            note_jump(op, k, p, w, m, i);
        e.partials.x *= is_unary(op) ? k.v.x : 1;
        set_gradient(op, e, w, constants->paint[i], m, i);
    } else if (arithmetic != FOR_VALUES) {
        Intervals in = lane_enclosures(op, k, w, i);
        if (arithmetic == OVER_SEGMENTS && (op == OP_FLOOR || op == OP_ANGLE))
            m->reach[i] = minf(reach_of(op, k, in, e.value), m->reach[i]);
        set_enclosure(w.result, i, limited(enclose_operation(op, k, arithmetic == OVER_BOXES, in)));
    }
    w.result->value[i] = e.value;
}

typedef struct {
    ALIGNED float taps[16][TAPE_LANES]; /* along x, their slopes, and the same along y */
    float sums[12][TAPE_LANES], z[TAPE_LANES];
    int32_t first[TAPE_LANES];
} SplineLanes;

KERNEL void set_taps(float (*rows)[TAPE_LANES], Taps taps, int32_t i) {
    rows[0][i] = taps.a, rows[1][i] = taps.b, rows[2][i] = taps.c, rows[3][i] = taps.d;
}

KERNEL void tap_lane(const Spline *spline, Wiring w, SplineLanes *l, int32_t i) {
    SplinePlace at = place_in_spline(spline, vec3(w.a->value[i], w.b->value[i], w.c->value[i]));
    set_taps(l->taps, taps_at(at.within.x), i);
    set_taps(l->taps + 4, slopes_at(at.within.x), i);
    set_taps(l->taps + 8, taps_at(at.within.y), i);
    set_taps(l->taps + 12, slopes_at(at.within.y), i);
    l->first[i] = at.first, l->z[i] = at.within.z;
}

KERNEL float along_z(Taps taps, const SplineLanes *l, int first, int32_t i) {
    return tapped(taps, l->sums[first][i], l->sums[first + 1][i], l->sums[first + 2][i],
                  l->sums[first + 3][i]);
}

KERNEL void spline_lane(Arithmetic arithmetic, const Spline *spline, Wiring w, const SplineLanes *l,
                        const LaneConstants *k, TapeInterpreter *m, int32_t i) {
    Taps taps = taps_at(l->z[i]);
    Dual e = {along_z(taps, l, 0, i), vec3(along_z(taps, l, 4, i), along_z(taps, l, 8, i),
                                           along_z(slopes_at(l->z[i]), l, 0, i))};
    if (arithmetic == FOR_GRADIENTS)
        set_gradient(OP_SPLINE, e, w, k->paint[i], m, i);
    else if (arithmetic != FOR_VALUES)
        set_enclosure(
            w.result, i,
            limited(enclose_spline(
                spline, e, lane_enclosures(OP_SPLINE, lane_constants(OP_SPLINE, k, i), w, i))));
    w.result->value[i] = e.value;
}

/* Each lane reads its own coefficients, so that part goes a lane at a time. */
KERNEL void run_spline(Arithmetic arithmetic, Wiring w, const LaneConstants *k,
                       TapeInterpreter *m) {
    Spline spline = m->scene->splines[w.spline];
    SplineLanes l;
    Bounds boxes[TAPE_LANES];
    EACH_LANE (i, 0, TAPE_LANES)
        tap_lane(&spline, w, &l, i);
    memset(l.sums, 0, sizeof l.sums);
    for (uint32_t left = m->busy; left; left &= left - 1) {
        int32_t i = __builtin_ctz(left) % TAPE_LANES;
        Taps taps[4];
        float sums[12];
        for (int n = 0; n < 4; n++)
            taps[n] = MAKE(Taps, l.taps[4 * n][i], l.taps[4 * n + 1][i], l.taps[4 * n + 2][i],
                           l.taps[4 * n + 3][i]);
        spline_columns(&spline, m->scene->samples + l.first[i], taps, sums);
        for (int n = 0; n < 12; n++)
            l.sums[n][i] = sums[n];
        if (arithmetic == OVER_BOXES)
            boxes[i] = MAKE(Bounds, lane_parts(w, 0, i), lane_parts(w, 1, i));
    }
    EACH_LANE (i, 0, TAPE_LANES)
        spline_lane(arithmetic, &spline, w, &l, k, m, i);
    for (uint32_t left = arithmetic == OVER_BOXES ? m->busy : 0; left; left &= left - 1) {
        int32_t i = __builtin_ctz(left) % TAPE_LANES;
        Interval e = interval(w.result->value[i], w.result->part[0][i], w.result->part[1][i]);
        set_enclosure(w.result, i, within_hull(m->scene, &spline, boxes[i].low, boxes[i].high, e));
    }
}

KERNEL void run_operation(Arithmetic arithmetic, Operation op, Wiring w, const LaneConstants *k,
                          TapeInterpreter *m) {
    if (op == OP_SPLINE) {
        run_spline(arithmetic, w, k, m);
        return;
    }
    EACH_LANE (i, 0, TAPE_LANES)
        operate_lane(arithmetic, op, w, k, m, i);
}

KERNEL void run_in(Arithmetic arithmetic, const TapeOp *step, const LaneConstants *k,
                   TapeInterpreter *m) {
    Register *r = m->registers;
    Wiring w = {r + step->operands[0], r + step->operands[1],     r + step->operands[2],
                r + step->result,      step->flags & KEEPS_PAINT, step->spline};
    switch (step->operation) {
#define RUN_OPERATION(name, operands, constants)                                                   \
    case name:                                                                                     \
        run_operation(arithmetic, name, w, k, m);                                                  \
        break;
        EACH_OPERATION(RUN_OPERATION)
    default:
        break;
    }
}

STAGE void run_for_values(const TapeOp *step, const LaneConstants *k, TapeInterpreter *m) {
    run_in(FOR_VALUES, step, k, m);
}

KERNEL void run_step(Arithmetic arithmetic, const TapeOp *step, const LaneConstants *k,
                     TapeInterpreter *m) {
    bool is_steady = arithmetic == OVER_SEGMENTS && step->flags & IS_PIECEWISE_CONSTANT;
    if (arithmetic != FOR_VALUES && !is_steady) {
        run_in(arithmetic, step, k, m);
        return;
    }
    run_for_values(step, k, m);
    Register *result = &m->registers[step->result];
    for (int part = 0; is_steady && part < 2; part++)
        for (int32_t i = 0; i < TAPE_LANES; i++)
            result->part[part][i] = result->value[i];
}

/* The tape's result. */
KERNEL const Register *result_of(const TapeInterpreter *m) {
    return &m->registers[FIXED_REGISTERS];
}

KERNEL void set_point(TapeInterpreter *m, int32_t i, Vec3 p) {
    m->registers[0].value[i] = p.x, m->registers[1].value[i] = p.y, m->registers[2].value[i] = p.z;
}

/* Sets a lane to a box about p, or to a segment from p to `low` = `high`. */
KERNEL void set_region(TapeInterpreter *m, int32_t i, Vec3 p, Vec3 low, Vec3 high) {
    set_enclosure(&m->registers[0], i, interval(p.x, low.x, high.x));
    set_enclosure(&m->registers[1], i, interval(p.y, low.y, high.y));
    set_enclosure(&m->registers[2], i, interval(p.z, low.z, high.z));
    m->reach[i] = 1;
}

/* Gives the point's registers their gradients. */
KERNEL void seed_gradients(TapeInterpreter *m) {
    for (int32_t i = 0; i < TAPE_LANES; i++)
        m->jump[0][i] = 1e18f;
    for (int axis = 0; axis < 3; axis++)
        for (int part = 0; part < 3; part++)
            for (int32_t i = 0; i < TAPE_LANES; i++)
                m->registers[axis].part[part][i] = axis == part ? 1 : 0;
}

KERNEL Dual lane_result(const TapeInterpreter *m, int32_t i) {
    const Register *r = result_of(m);
    Dual e = {r->value[i], vec3(r->part[0][i], r->part[1][i], r->part[2][i])};
    return e;
}

KERNEL Dual lane_jump(const TapeInterpreter *m, int32_t i) {
    Dual e = {m->jump[0][i], vec3(m->jump[1][i], m->jump[2][i], m->jump[3][i])};
    return e;
}

KERNEL bool gave_nan(const TapeInterpreter *m, int32_t i) {
    return (m->undefined[i] != 0) | (isnan(result_of(m)->value[i]) != 0);
}
