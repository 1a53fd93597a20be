/* Running a field's tape on a machine of one lane. */
#pragma once

#include "backends/cuda/launch_params.cuh"
#include "geometry/sdf/marching.h"

KERNEL void run_line(Arithmetic arithmetic, TapeOp step, int32_t source, TapeInterpreter *m) {
    const Instruction *instruction = &m->scene->instructions[source];
    float4 k = __ldg((const float4 *)instruction);
    LaneConstants constants = {{{k.x}, {k.y}, {k.z}, {k.w}}, {instruction->paint}};
    for (int c = 4; c < CONSTANT_COUNT; c++)
        constants.numbers[c][0] = step.operation == OP_BOX ? instruction->numbers[c] : 0;
    run_step(arithmetic, &step, &constants, m);
}

#ifdef WHOLE_TAPES

/* A step is then cheaper than finding a cell, so a ray takes this many before it looks for one. */
#define ROAMING_STEPS 32

/* The kernel is compiled for these tapes, though not for their constants. Whole, they keep a warp
 * in step and the machine in registers, which is worth more than pruning. */
KERNEL void run_tape(Arithmetic arithmetic, int32_t field, int32_t, TapeInterpreter *m) {
    m->undefined[0] = 0;
#define LINE(operation, flags, result, a, b, c, spline, source)                                    \
    run_line(arithmetic, {operation, flags, result, {a, b, c}, spline}, source, m);
#define TAPE(row, ...)                                                                             \
    if (field == (row)) {                                                                          \
        __VA_ARGS__                                                                                \
    }
    WHOLE_TAPES
}

#else

#define ROAMING_STEPS 0

KERNEL void run_tape(Arithmetic arithmetic, int32_t field, int32_t tape, TapeInterpreter *m) {
    const int32_t *words = params.gpu_accel.cells[field].words, *program = words + words[tape];
    const int4 *steps = (const int4 *)(program + PROGRAM_HEADER_WORDS);
    m->undefined[0] = 0;
    NOT_UNROLLED
    for (int32_t n = 0, count = *program; n < count; n++) {
        int4 a = __ldg(steps + 2 * n), b = __ldg(steps + 2 * n + 1);
        run_line(arithmetic, {a.x, a.y, a.z, {a.w, b.x, b.y}, b.z}, __ldg(words + tape + 1 + n), m);
    }
}

#endif
