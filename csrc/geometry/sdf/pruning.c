#include "geometry/sdf/pruning.h"

#include <stdlib.h>

/* Linear-scan register allocation, backward along the tape: a register is taken at a value's last
 * use and released at its definition. */
typedef struct {
    int32_t *assigned; /* the new register, by the old; NONE unless the value is live */
    int32_t *free_registers, free_count;
    int32_t register_count;
} RegisterAllocator;

static int32_t allocate_register(RegisterAllocator *a, int32_t old) {
    if (old < FIXED_REGISTERS)
        return old;
    if (a->assigned[old] == NONE)
        a->assigned[old] =
            a->free_count > 0 ? a->free_registers[--a->free_count] : a->register_count++;
    return a->assigned[old];
}

/* The factor that turns a min or max into a minimum. */
static float sense_of(const TapeOp *op) { return is_minimum((Operation)op->operation) ? 1 : -1; }

/* Returns the operand, 0 or 1, that a min or max reduces to, or NONE if both matter. Sets the
 * operands' don't-care ranges from that of the result.
 *
 * A smooth minimum of this width equals c where sqrt(a - c) + sqrt(b - c) = sqrt(width), and
 * exceeds c beyond that curve. */
static int32_t deciding_operand(const TapeOp *op, MinimumBounds bounds, float width,
                                DontCare result, DontCare *operands) {
    float sense = sense_of(op);
    float c =
        result.sense == sense ? minf(result.threshold, bounds.result_high) : bounds.result_high;
    if (bounds.b_low > c + width) {
        operands[0] = (DontCare){c, sense};
        return 0;
    }
    if (op->flags & KEEPS_PAINT)
        return NONE;
    if (bounds.a_low > c + width) {
        operands[1] = (DontCare){c, sense};
        return 1;
    }
    operands[0] = (DontCare){c + square(sqrtf(width) - safe_sqrt(bounds.b_low - c)), sense};
    operands[1] = (DontCare){c + square(sqrtf(width) - safe_sqrt(bounds.a_low - c)), sense};
    return NONE;
}

/* One backward pass. Every value is dead before its definition, so `assigned` ends all NONE. */
Tape prune_tape(TapePruner *p, Tape tape, int32_t lane) {
    RegisterAllocator a = {p->assigned, p->free_registers, 0, FIXED_REGISTERS};
    int32_t first = tape.count, output = tape.lines[tape.count - 1].op.result;
    allocate_register(&a, output);
    p->dont_cares[output] = (DontCare){0};
    for (int32_t n = tape.count - 1; n >= 0; n--) {
        TapeOp op = tape.lines[n].op;
        int32_t result = a.assigned[op.result];
        if (result == NONE) /* dead code */
            continue;
        a.assigned[op.result] = NONE;
        DontCare dont_cares[3] = {0};
        int32_t source = tape.lines[n].source, deciding = NONE;
        if (lane != NONE && is_min_or_max((Operation)op.operation))
            deciding = deciding_operand(&op, p->minima[(int64_t)lane * tape.count + n],
                                        blend_width(p->vm.scene->instructions[source].constants),
                                        p->dont_cares[op.result], dont_cares);
        if (deciding != NONE) {
            int32_t operand = op.operands[deciding];
            if (operand >= FIXED_REGISTERS && a.assigned[operand] == NONE) { /* coalesce */
                a.assigned[operand] = result, p->dont_cares[operand] = dont_cares[deciding];
                continue;
            }
            op = (TapeOp){OP_COPY, op.flags, 0, {operand, ZERO_REGISTER, ZERO_REGISTER}, 0, 0};
        }
        op.result = a.free_registers[a.free_count++] = result;
        for (int i = 0; i < 3; i++) {
            int32_t old = op.operands[i]; /* a value with a second reader always matters */
            p->dont_cares[old] = a.assigned[old] == NONE ? dont_cares[i] : (DontCare){0};
            op.operands[i] = allocate_register(&a, old);
        }
        p->scratch[--first] = (TapeLine){op, source};
    }
    p->register_count = maxi(p->register_count, a.register_count);
    int32_t count = tape.count - first;
    Tape pruned = {malloc(sizeof(TapeLine) * (size_t)maxi(count, 1)), count};
    if (pruned.lines)
        memcpy(pruned.lines, p->scratch + first, sizeof(TapeLine) * (size_t)count);
    return pruned;
}

Status pruner_start(TapePruner *p, const Scene *scene, const Field *field) {
    size_t count = (size_t)field->instruction_count, values = count + FIXED_REGISTERS;
    *p = (TapePruner){.vm.scene = scene,
                      .minima = malloc(sizeof(MinimumBounds) * PRUNED_LANES * count),
                      .dont_cares = calloc(values, sizeof(DontCare)),
                      .assigned = malloc(sizeof(int32_t) * values),
                      .free_registers = malloc(sizeof(int32_t) * values),
                      .scratch = calloc(count, sizeof(TapeLine))};
    if (!p->minima || !p->dont_cares || !p->assigned || !p->free_registers || !p->scratch)
        return STATUS_NO_MEMORY;
    memset(p->assigned, 0xff, sizeof(int32_t) * values); /* NONE */
    for (int32_t n = 0; n < field->instruction_count; n++) {
        const Instruction *in = &scene->instructions[field->first_instruction + n];
        TapeOp op = {.operation = in->operation,
                     .flags = in->flags,
                     .result = FIXED_REGISTERS + n,
                     .operands = {in->operands[0], in->operands[1], in->operands[2]},
                     .spline = in->operation == OP_SPLINE ? spline_index(in->constants) : 0};
        p->scratch[n] = (TapeLine){op, field->first_instruction + n};
    }
    p->whole = prune_tape(p, (Tape){p->scratch, field->instruction_count}, NONE);
    if (p->register_count > MAX_REGISTERS)
        return STATUS_TOO_MANY_REGISTERS;
    size_t bytes = sizeof(Register) * (size_t)p->register_count;
    p->vm.registers = aligned_alloc(_Alignof(Register), bytes);
    if (!p->whole.lines || !p->vm.registers)
        return STATUS_NO_MEMORY;
    memset(p->vm.registers, 0, bytes);
    return STATUS_OK;
}

void pruner_free(TapePruner *p) {
    free(p->vm.registers);
    free(p->whole.lines);
    free(p->minima);
    free(p->dont_cares);
    free(p->assigned);
    free(p->free_registers);
    free(p->scratch);
}

/* The lower bound on `sense` times a register, for a sense of 1 or -1. */
static float signed_low(const Register *r, float sense, int32_t lane) {
    return sense * r->bounds[sense < 0][lane];
}

void bound_over_boxes(TapePruner *p, Tape tape, const Bounds *boxes, int32_t count) {
    TapeInterpreter *vm = &p->vm;
    const Register *r = vm->registers;
    LaneConstants k;
    vm->count = count, vm->active = (1U << count) - 1;
    for (int32_t i = 0; i < TAPE_LANES; i++) {
        Bounds box = boxes[mini(i, count - 1)];
        set_input_region(vm, i, bounds_center(box), box.low, box.high);
    }
    for (int32_t n = 0; n < tape.count; n++) {
        const TapeOp *op = &tape.lines[n].op;
        int32_t recorded = is_min_or_max((Operation)op->operation) ? mini(count, PRUNED_LANES) : 0;
        MinimumBounds *minima = p->minima + n;
        float sense = sense_of(op);
        for (int64_t i = 0; i < recorded; i++) /* first, since the result may overwrite them */
            minima[i * tape.count] = (MinimumBounds){signed_low(r + op->operands[0], sense, i),
                                                     signed_low(r + op->operands[1], sense, i), 0};
        broadcast_constants(&vm->scene->instructions[tape.lines[n].source], CONSTANT_COUNT, &k);
        dispatch_op(ARITHMETIC_BOX, op, &k, vm);
        for (int64_t i = 0; i < recorded; i++)
            minima[i * tape.count].result_high = -signed_low(r + op->result, -sense, i);
    }
}
