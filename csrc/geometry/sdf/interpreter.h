/* The tape interpreter. It runs each instruction on a block of lanes, which amortises the dispatch,
 * in one of four arithmetics. Every lane has its own constants, so tapes that differ only in
 * constants can share a block. */
#pragma once

#include "geometry/ray_batch.h"
#include "geometry/sdf/spline.h"

/* One AVX-512 vector of floats on a CPU; one thread on a GPU. */
#define TAPE_LANES (WAVEFRONT_SIZE > 1 ? 16 : 1)

/* A paint_sample that makes every blend take the paint of its heavier operand. */
#define DOMINANT_PAINT 0.5f

/* The jump_distance before any discontinuity is met. Times a slope, it is still finite. */
#define NO_JUMP 1e18f

typedef enum {
    ARITHMETIC_VALUE,    /* plain floats */
    ARITHMETIC_GRADIENT, /* dual numbers; also finds the paint and the nearest discontinuity */
    ARITHMETIC_SEGMENT,  /* intervals along a segment: see intervals.h */
    ARITHMETIC_BOX,      /* intervals over a box */
} Arithmetic;

/* An instruction after register allocation, without its constants. */
typedef struct {
    _Alignas(16) int32_t operation;
    int32_t flags;
    int32_t result, operands[3];
    int32_t spline;  /* for OP_SPLINE: its row, which all lanes share */
    int32_t padding; /* explicit, because programs are hashed and compared as words */
} TapeOp;

typedef struct {
    ALIGNED float value[TAPE_LANES];
    union {                            /* tagged by the Arithmetic of the run */
        float gradient[3][TAPE_LANES]; /* ARITHMETIC_GRADIENT */
        float bounds[2][TAPE_LANES];   /* ARITHMETIC_SEGMENT and ARITHMETIC_BOX: low, high */
    };
    int32_t paint[TAPE_LANES]; /* ARITHMETIC_GRADIENT */
} Register;

typedef struct {
    ALIGNED float numbers[CONSTANT_COUNT][TAPE_LANES];
    int32_t paint[TAPE_LANES];
} LaneConstants;

typedef struct {
    /* ARITHMETIC_SEGMENT: the fraction of the segment before the first possible discontinuity. */
    ALIGNED float continuous_fraction[TAPE_LANES];
    float paint_sample[TAPE_LANES]; /* uniform in (0, 1): selects among blended paints */
    int32_t undefined[TAPE_LANES];  /* whether an operand was outside its operation's domain */
    /* ARITHMETIC_GRADIENT: the signed distance to the nearest discontinuity, and its normal. */
    float jump_distance[TAPE_LANES], jump_normal[3][TAPE_LANES];
    const Scene *scene;
    int32_t count;   /* of lanes in use; the rest may hold anything */
    uint32_t active; /* a bit for each lane whose result is needed */
    Register *registers;
} TapeInterpreter;

/* A TapeOp with its registers resolved. */
typedef struct {
    const Register *a, *b, *c;
    Register *result;
    int32_t keeps_paint, spline;
} DecodedOp;

/* Gives every lane an instruction's paint and its first `count` constants. */
KERNEL void broadcast_constants(const Instruction *instruction, int count, LaneConstants *k) {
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

KERNEL Interval register_interval(const Register *r, int32_t i) {
    return interval(r->value[i], r->bounds[0][i], r->bounds[1][i]);
}

KERNEL void set_interval(Register *r, int32_t i, Interval f) {
    r->value[i] = f.value, r->bounds[0][i] = f.low, r->bounds[1][i] = f.high;
}

/* (a, b, c), with u in place of a for a unary operation. */
KERNEL Vec3 operand_values(Operation op, Constants k, DecodedOp d, int32_t i) {
    return vec3(is_unary(op) ? unary_scale(k) * d.a->value[i] + unary_offset(k) : d.a->value[i],
                d.b->value[i], d.c->value[i]);
}

KERNEL Bounds operand_bounds(DecodedOp d, int32_t i) {
    return MAKE(Bounds, vec3(d.a->bounds[0][i], d.b->bounds[0][i], d.c->bounds[0][i]),
                vec3(d.a->bounds[1][i], d.b->bounds[1][i], d.c->bounds[1][i]));
}

KERNEL Intervals operand_intervals(Operation op, Constants k, DecodedOp d, int32_t i) {
    Bounds bounds = operand_bounds(d, i);
    Intervals in = {operand_values(op, k, d, i), bounds.low, bounds.high};
    if (is_unary(op)) {
        Interval u = bound_affine(unary_offset(k), vec3(unary_scale(k), 0, 0), 1, in.low, in.high);
        in.low.x = u.low, in.high.x = u.high;
    }
    return in;
}

KERNEL float chain_rule_along(int axis, Operation op, Vec3 partials, DecodedOp d, int32_t i) {
    return partials.x * d.a->gradient[axis][i] +
           (operand_count(op) > 1 ? partials.y * d.b->gradient[axis][i] : 0) +
           (operand_count(op) > 2 ? partials.z * d.c->gradient[axis][i] : 0);
}

/* The spatial gradient of a function with these partials with respect to the operands. */
KERNEL Vec3 chain_rule(Operation op, Vec3 partials, DecodedOp d, int32_t i) {
    return vec3(chain_rule_along(0, op, partials, d, i), chain_rule_along(1, op, partials, d, i),
                chain_rule_along(2, op, partials, d, i));
}

/* The paint that a result takes from its operands. A blend selects a's with probability
 * `weight_a`, and remaps the sample to be uniform again for the next blend. */
KERNEL int32_t inherited_paint(Operation op, DecodedOp d, float weight_a, TapeInterpreter *vm,
                               int32_t i) {
    if (!is_min_or_max(op))
        return maxi(d.a->paint[i], maxi(d.b->paint[i], d.c->paint[i]));
    float u = vm->paint_sample[i];
    bool takes_a = u < weight_a;
    if (is_blend(op)) {
        float remapped = selectf(takes_a, u, u - weight_a) /
                         maxf(selectf(takes_a, weight_a, 1 - weight_a), TINY);
        vm->paint_sample[i] = selectf(u == DOMINANT_PAINT, u, clampf(remapped, 0, BELOW_ONE));
    }
    return selecti(takes_a | (d.keeps_paint != 0), d.a->paint[i], d.b->paint[i]);
}

KERNEL void set_gradient_and_paint(Operation op, Dual f, DecodedOp d, int32_t paint,
                                   TapeInterpreter *vm, int32_t i) {
    Vec3 gradient = chain_rule(op, f.partials, d, i);
    int32_t inherited = inherited_paint(op, d, f.partials.x, vm, i);
    d.result->gradient[0][i] = gradient.x, d.result->gradient[1][i] = gradient.y;
    d.result->gradient[2][i] = gradient.z;
    d.result->paint[i] = selecti(inherited > 0, inherited, paint);
}

/* Records the zero set of `jump` if, to first order, it is the nearest discontinuity so far. */
KERNEL void record_jump(Operation op, Dual jump, DecodedOp d, TapeInterpreter *vm, int32_t i) {
    Vec3 gradient = chain_rule(op, jump.partials, d, i);
    float slope = length(gradient), inverse = 1 / maxf(slope, TINY);
    bool is_nearer = fabsf(jump.value) < fabsf(vm->jump_distance[i]) * slope;
    vm->jump_distance[i] = selectf(is_nearer, jump.value * inverse, vm->jump_distance[i]);
    vm->jump_normal[0][i] = selectf(is_nearer, gradient.x * inverse, vm->jump_normal[0][i]);
    vm->jump_normal[1][i] = selectf(is_nearer, gradient.y * inverse, vm->jump_normal[1][i]);
    vm->jump_normal[2][i] = selectf(is_nearer, gradient.z * inverse, vm->jump_normal[2][i]);
}

KERNEL void limit_continuous_fraction(float fraction, TapeInterpreter *vm, int32_t i) {
    vm->continuous_fraction[i] = minf(fraction, vm->continuous_fraction[i]);
}

KERNEL void run_operation_lane(Arithmetic arithmetic, Operation op, DecodedOp d,
                               const LaneConstants *constants, TapeInterpreter *vm, int32_t i) {
    Constants k = lane_constants(op, constants, i);
    Vec3 p = operand_values(op, k, d, i);
    Dual f = eval_operation(op, k, p);
    if (needs_non_negative(op))
        vm->undefined[i] |= p.x < 0;
    switch (arithmetic) {
    case ARITHMETIC_VALUE:
        break;
    case ARITHMETIC_GRADIENT:
        if (op == OP_FLOOR)
            record_jump(op, floor_jump(k, p.x), d, vm, i);
        if (op == OP_RECIPROCAL)
            record_jump(op, reciprocal_jump(k, p.x), d, vm, i);
        if (op == OP_ANGLE)
            record_jump(op, angle_jump(p.x, p.y), d, vm, i);
        f.partials.x *= is_unary(op) ? unary_scale(k) : 1;
        set_gradient_and_paint(op, f, d, constants->paint[i], vm, i);
        break;
    case ARITHMETIC_SEGMENT:
    case ARITHMETIC_BOX: {
        bool is_box = arithmetic == ARITHMETIC_BOX;
        Intervals in = operand_intervals(op, k, d, i);
        if (!is_box && op == OP_FLOOR)
            limit_continuous_fraction(fraction_before_floor_jump(k, in, f.value), vm, i);
        if (!is_box && op == OP_ANGLE)
            limit_continuous_fraction(fraction_before_angle_jump(in), vm, i);
        set_interval(d.result, i, finite_interval(bound_operation(op, k, is_box, in)));
        break;
    }
    }
    d.result->value[i] = f.value;
}

/* Scratch space of run_spline. */
typedef struct {
    ALIGNED float bases[16][TAPE_LANES];       /* the input of spline_sum_xy */
    float sums[12][TAPE_LANES], z[TAPE_LANES]; /* its output; the fraction along z */
    int32_t first[TAPE_LANES];
} SplineLanes;

KERNEL void set_basis(float (*rows)[TAPE_LANES], SplineBasis w, int32_t i) {
    rows[0][i] = w.a, rows[1][i] = w.b, rows[2][i] = w.c, rows[3][i] = w.d;
}

KERNEL void start_spline_lane(const Spline *spline, DecodedOp d, SplineLanes *l, int32_t i) {
    SplineSupport at = spline_support(spline, vec3(d.a->value[i], d.b->value[i], d.c->value[i]));
    set_basis(l->bases, spline_basis(at.fraction.x), i);
    set_basis(l->bases + 4, spline_basis_derivative(at.fraction.x), i);
    set_basis(l->bases + 8, spline_basis(at.fraction.y), i);
    set_basis(l->bases + 12, spline_basis_derivative(at.fraction.y), i);
    l->first[i] = at.first, l->z[i] = at.fraction.z;
}

KERNEL float spline_sum_z(SplineBasis w, const SplineLanes *l, int first, int32_t i) {
    return spline_sum(w, l->sums[first][i], l->sums[first + 1][i], l->sums[first + 2][i],
                      l->sums[first + 3][i]);
}

KERNEL void finish_spline_lane(Arithmetic arithmetic, const Spline *spline, DecodedOp d,
                               const SplineLanes *l, const LaneConstants *k, TapeInterpreter *vm,
                               int32_t i) {
    SplineBasis w = spline_basis(l->z[i]);
    Dual f = {spline_sum_z(w, l, 0, i),
              vec3(spline_sum_z(w, l, 4, i), spline_sum_z(w, l, 8, i),
                   spline_sum_z(spline_basis_derivative(l->z[i]), l, 0, i))};
    switch (arithmetic) {
    case ARITHMETIC_VALUE:
        break;
    case ARITHMETIC_GRADIENT:
        set_gradient_and_paint(OP_SPLINE, f, d, k->paint[i], vm, i);
        break;
    case ARITHMETIC_SEGMENT:
    case ARITHMETIC_BOX: {
        Intervals in = operand_intervals(OP_SPLINE, lane_constants(OP_SPLINE, k, i), d, i);
        set_interval(d.result, i, finite_interval(bound_spline(spline, f, in)));
        break;
    }
    }
    d.result->value[i] = f.value;
}

/* Each lane reads different coefficients, so those loops take one active lane at a time. */
KERNEL void run_spline(Arithmetic arithmetic, DecodedOp d, const LaneConstants *k,
                       TapeInterpreter *vm) {
    Spline spline = vm->scene->splines[d.spline];
    SplineLanes l;
    Bounds boxes[TAPE_LANES]; /* saved, because the result may overwrite an operand */
    EACH_LANE (i, 0, TAPE_LANES)
        start_spline_lane(&spline, d, &l, i);
    memset(l.sums, 0, sizeof l.sums);
    for (uint32_t lanes = vm->active; lanes; lanes &= lanes - 1) {
        int32_t i = __builtin_ctz(lanes) % TAPE_LANES;
        SplineBasis bases[4];
        float sums[12];
        for (int n = 0; n < 4; n++)
            bases[n] = MAKE(SplineBasis, l.bases[4 * n][i], l.bases[4 * n + 1][i],
                            l.bases[4 * n + 2][i], l.bases[4 * n + 3][i]);
        spline_sum_xy(&spline, vm->scene->samples + l.first[i], bases, sums);
        for (int n = 0; n < 12; n++)
            l.sums[n][i] = sums[n];
        if (arithmetic == ARITHMETIC_BOX)
            boxes[i] = operand_bounds(d, i);
    }
    EACH_LANE (i, 0, TAPE_LANES)
        finish_spline_lane(arithmetic, &spline, d, &l, k, vm, i);
    for (uint32_t lanes = arithmetic == ARITHMETIC_BOX ? vm->active : 0; lanes;
         lanes &= lanes - 1) {
        int32_t i = __builtin_ctz(lanes) % TAPE_LANES;
        Interval f = register_interval(d.result, i);
        set_interval(d.result, i,
                     bound_by_hull(vm->scene, &spline, boxes[i].low, boxes[i].high, f));
    }
}

KERNEL void run_operation(Arithmetic arithmetic, Operation op, DecodedOp d, const LaneConstants *k,
                          TapeInterpreter *vm) {
    if (op == OP_SPLINE) {
        run_spline(arithmetic, d, k, vm);
        return;
    }
    EACH_LANE (i, 0, TAPE_LANES)
        run_operation_lane(arithmetic, op, d, k, vm, i);
}

/* The interpreter's one run-time branch: each case is a loop specialised for its operation. */
KERNEL void dispatch_op(Arithmetic arithmetic, const TapeOp *op, const LaneConstants *k,
                        TapeInterpreter *vm) {
    Register *r = vm->registers;
    DecodedOp d = {r + op->operands[0], r + op->operands[1],     r + op->operands[2],
                   r + op->result,      op->flags & KEEPS_PAINT, op->spline};
    switch ((Operation)op->operation) {
#define RUN_OPERATION(name, operands, constants)                                                   \
    case name:                                                                                     \
        run_operation(arithmetic, name, d, k, vm);                                                 \
        return;
        EACH_OPERATION(RUN_OPERATION)
    }
    __builtin_unreachable();
}

STAGE void dispatch_for_value(const TapeOp *op, const LaneConstants *k, TapeInterpreter *vm) {
    dispatch_op(ARITHMETIC_VALUE, op, k, vm);
}

/* Runs one instruction. Along a segment, a piecewise constant one needs only its value. */
KERNEL void run_op(Arithmetic arithmetic, const TapeOp *op, const LaneConstants *k,
                   TapeInterpreter *vm) {
    bool is_constant = arithmetic == ARITHMETIC_SEGMENT && op->flags & IS_PIECEWISE_CONSTANT;
    if (arithmetic != ARITHMETIC_VALUE && !is_constant) {
        dispatch_op(arithmetic, op, k, vm);
        return;
    }
    dispatch_for_value(op, k, vm);
    Register *result = &vm->registers[op->result];
    for (int end = 0; is_constant && end < 2; end++)
        for (int32_t i = 0; i < TAPE_LANES; i++)
            result->bounds[end][i] = result->value[i];
}

KERNEL void set_input_point(TapeInterpreter *vm, int32_t i, Vec3 p) {
    Register *r = vm->registers;
    r[0].value[i] = p.x, r[1].value[i] = p.y, r[2].value[i] = p.z;
}

/* A box that contains p; or, with low = high, the segment from p to there. */
KERNEL void set_input_region(TapeInterpreter *vm, int32_t i, Vec3 p, Vec3 low, Vec3 high) {
    set_interval(&vm->registers[0], i, interval(p.x, low.x, high.x));
    set_interval(&vm->registers[1], i, interval(p.y, low.y, high.y));
    set_interval(&vm->registers[2], i, interval(p.z, low.z, high.z));
    vm->continuous_fraction[i] = 1;
}

/* Prepares a run in ARITHMETIC_GRADIENT: the Jacobian of the input point is the identity. */
KERNEL void seed_gradients(TapeInterpreter *vm) {
    for (int32_t i = 0; i < TAPE_LANES; i++)
        vm->jump_distance[i] = NO_JUMP;
    for (int input = 0; input < 3; input++)
        for (int axis = 0; axis < 3; axis++)
            for (int32_t i = 0; i < TAPE_LANES; i++)
                vm->registers[input].gradient[axis][i] = input == axis ? 1 : 0;
}

/* Register allocation leaves a tape's result in the first register after the fixed ones. */
KERNEL const Register *result_of(const TapeInterpreter *vm) {
    return &vm->registers[FIXED_REGISTERS];
}

KERNEL Dual result_dual(const TapeInterpreter *vm, int32_t i) {
    const Register *r = result_of(vm);
    return MAKE(Dual, r->value[i], vec3(r->gradient[0][i], r->gradient[1][i], r->gradient[2][i]));
}

KERNEL Dual nearest_jump(const TapeInterpreter *vm, int32_t i) {
    return MAKE(Dual, vm->jump_distance[i],
                vec3(vm->jump_normal[0][i], vm->jump_normal[1][i], vm->jump_normal[2][i]));
}

KERNEL bool result_is_undefined(const TapeInterpreter *vm, int32_t i) {
    return (vm->undefined[i] != 0) | (isnan(result_of(vm)->value[i]) != 0);
}
