#include "geometry/sdf/pruning.h"

#include <stdlib.h>

/* Registers are given out backward along the tape: from a value's last use to where it is made. */
typedef struct {
    int32_t *renamed; /* by the old register; NONE unless a later line reads it */
    int32_t *spare, spare_count, used;
} Allocation;

static int32_t new_name(Allocation *a, int32_t old) {
    if (old < FIXED_REGISTERS)
        return old;
    if (a->renamed[old] == NONE)
        a->renamed[old] = a->spare_count > 0 ? a->spare[--a->spare_count] : a->used++;
    return a->renamed[old];
}

static float way_of(const TapeOp *step) { return is_minimum((Operation)step->operation) ? 1 : -1; }

/* Returns the operand that a choice comes down to, or NONE; and sets the leeway of each. A blend of
 * width k is at a limit c where sqrt(a - c) + sqrt(b - c) = sqrt(k), and above it beyond that. */
static int32_t decide(const TapeOp *step, Contest c, float width, Leeway leeway, Leeway *operands) {
    float way = way_of(step), limit = leeway.way == way ? minf(leeway.limit, c.result) : c.result;
    if (c.b > limit + width) {
        operands[0] = (Leeway){limit, way};
        return 0;
    }
    if (step->flags & KEEPS_PAINT)
        return NONE;
    if (c.a > limit + width) {
        operands[1] = (Leeway){limit, way};
        return 1;
    }
    operands[0] = (Leeway){limit + square(sqrtf(width) - safe_sqrt(c.b - limit)), way};
    operands[1] = (Leeway){limit + square(sqrtf(width) - safe_sqrt(c.a - limit)), way};
    return NONE;
}

/* Leaves every `renamed` as NONE again. Without a lane, nothing is chosen. */
static Tape rewrite(TapePruner *p, Tape tape, int32_t lane) {
    Allocation a = {p->renamed, p->spare, 0, FIXED_REGISTERS};
    int32_t first = tape.count;
    new_name(&a, tape.lines[tape.count - 1].step.result);
    p->leeways[tape.lines[tape.count - 1].step.result] = (Leeway){0};
    for (int32_t n = tape.count - 1; n >= 0; n--) {
        TapeOp step = tape.lines[n].step;
        int32_t result = a.renamed[step.result];
        if (result == NONE)
            continue;
        a.renamed[step.result] = NONE;
        Leeway leeways[3] = {0};
        int32_t source = tape.lines[n].source, choice = NONE;
        if (lane != NONE && is_choice((Operation)step.operation))
            choice = decide(&step, p->contests[(int64_t)lane * tape.count + n],
                            p->machine.scene->instructions[source].constants.v.x,
                            p->leeways[step.result], leeways);
        if (choice != NONE) {
            int32_t chosen = step.operands[choice];
            if (chosen >= FIXED_REGISTERS && a.renamed[chosen] == NONE) {
                a.renamed[chosen] = result, p->leeways[chosen] = leeways[choice];
                continue;
            }
            step = (TapeOp){OP_COPY, step.flags, 0, {chosen, ZERO_REGISTER, ZERO_REGISTER}, 0, 0};
        }
        step.result = a.spare[a.spare_count++] = result;
        for (int i = 0; i < 3; i++) {
            int32_t old = step.operands[i]; /* one that is read twice has no leeway */
            p->leeways[old] = a.renamed[old] == NONE ? leeways[i] : (Leeway){0};
            step.operands[i] = new_name(&a, old);
        }
        p->draft[--first] = (Line){step, source};
    }
    p->register_count = maxi(p->register_count, a.used);
    Tape pruned = {malloc(sizeof(Line) * (size_t)maxi(tape.count - first, 1)), tape.count - first};
    if (pruned.lines)
        memcpy(pruned.lines, p->draft + first, sizeof(Line) * (size_t)pruned.count);
    return pruned;
}

Tape pruned_for(TapePruner *pruner, Tape tape, int32_t lane) { return rewrite(pruner, tape, lane); }

Status pruner_start(TapePruner *p, const Scene *scene, const Field *field) {
    size_t count = (size_t)field->instruction_count, names = count + FIXED_REGISTERS;
    *p = (TapePruner){.machine.scene = scene,
                      .contests = malloc(sizeof(Contest) * PRUNED_LANES * count),
                      .leeways = calloc(names, sizeof(Leeway)),
                      .renamed = malloc(sizeof(int32_t) * names),
                      .spare = malloc(sizeof(int32_t) * names),
                      .draft = calloc(count, sizeof(Line))};
    if (!p->contests || !p->leeways || !p->renamed || !p->spare || !p->draft)
        return STATUS_NO_MEMORY;
    memset(p->renamed, 0xff, sizeof(int32_t) * names);
    for (int32_t n = 0; n < field->instruction_count; n++) {
        const Instruction *in = &scene->instructions[field->first_instruction + n];
        p->draft[n] = (Line){{in->operation,
                              in->flags,
                              FIXED_REGISTERS + n,
                              {in->operands[0], in->operands[1], in->operands[2]},
                              in->operation == OP_SPLINE ? (int32_t)in->constants.v.x : 0,
                              0},
                             field->first_instruction + n};
    }
    p->whole = rewrite(p, (Tape){p->draft, field->instruction_count}, NONE);
    if (p->register_count > MAX_REGISTERS)
        return STATUS_TOO_MANY_REGISTERS;
    size_t bytes = sizeof(Register) * (size_t)p->register_count;
    p->machine.registers = aligned_alloc(_Alignof(Register), bytes);
    if (!p->whole.lines || !p->machine.registers)
        return STATUS_NO_MEMORY;
    memset(p->machine.registers, 0, bytes);
    return STATUS_OK;
}

void pruner_free(TapePruner *p) {
    free(p->machine.registers);
    free(p->whole.lines);
    free(p->contests);
    free(p->leeways);
    free(p->renamed);
    free(p->spare);
    free(p->draft);
}

/* The end of a register's enclosure that is least, after it is multiplied by `way`. */
static float least_of(const TapeInterpreter *m, int32_t name, float way, int32_t lane) {
    return way * m->registers[name].part[way < 0][lane];
}

void bound_over_boxes(TapePruner *p, Tape tape, const Bounds *boxes, int32_t count) {
    TapeInterpreter *m = &p->machine;
    LaneConstants k;
    m->count = count, m->busy = (1U << count) - 1;
    for (int32_t i = 0; i < TAPE_LANES; i++) {
        Bounds box = boxes[mini(i, count - 1)];
        set_region(m, i, bounds_center(box), box.low, box.high);
    }
    for (int32_t n = 0; n < tape.count; n++) {
        const TapeOp *step = &tape.lines[n].step;
        const Instruction *source = &m->scene->instructions[tape.lines[n].source];
        int32_t contested = is_choice((Operation)step->operation) ? mini(count, PRUNED_LANES) : 0;
        Contest *contests = p->contests + n;
        float way = way_of(step);
        for (int64_t i = 0; i < contested; i++)
            contests[i * tape.count] = (Contest){least_of(m, step->operands[0], way, i),
                                                 least_of(m, step->operands[1], way, i), 0};
        broadcast(source, CONSTANT_COUNT, &k);
        run_in(OVER_BOXES, step, &k, m);
        for (int64_t i = 0; i < contested; i++)
            contests[i * tape.count].result = -least_of(m, step->result, -way, i);
    }
}
