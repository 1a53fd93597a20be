/* Runs a field's tape in one GPU thread: an interpreter of one lane. */
#pragma once

#include "backends/cuda/launch_params.cuh"
#include "geometry/sdf/marching.h"

/* Runs an op with the constants of instruction `source`. */
KERNEL void run_tape_line(Arithmetic arithmetic, TapeOp op, int32_t source, TapeInterpreter *vm) {
    const Instruction *instruction = &vm->scene->instructions[source];
    float4 k = __ldg((const float4 *)instruction);
    LaneConstants constants = {{{k.x}, {k.y}, {k.z}, {k.w}}, {instruction->paint}};
    for (int c = COMMON_CONSTANT_COUNT; c < CONSTANT_COUNT; c++)
        constants.numbers[c][0] = op.operation == OP_BOX ? instruction->numbers[c] : 0;
    run_op(arithmetic, &op, &constants, vm);
}

#ifdef INLINED_TAPES

/* The host defines INLINED_TAPES if the scene's tapes are short. Their ops, though not their
 * constants, are then compiled into the kernel as straight-line code. Unpruned tapes keep a warp
 * converged and the register file in hardware registers, which gains more than pruning does. */

/* A step is then cheaper than an octree lookup, so a ray takes this many before its first. */
#define STEPS_BEFORE_OCTREE 32

KERNEL void run_tape(Arithmetic arithmetic, int32_t field, int32_t, TapeInterpreter *vm) {
    vm->undefined[0] = 0;
#define LINE(operation, flags, result, a, b, c, spline, source)                                    \
    run_tape_line(arithmetic, {operation, flags, result, {a, b, c}, spline}, source, vm);
#define TAPE(row, ...)                                                                             \
    if (field == (row)) {                                                                          \
        __VA_ARGS__                                                                                \
    }
    INLINED_TAPES
}

#else

#define STEPS_BEFORE_OCTREE 0

KERNEL void run_tape(Arithmetic arithmetic, int32_t field, int32_t tape, TapeInterpreter *vm) {
    const int32_t *words = params.gpu_accel.octrees[field].words, *program = words + words[tape];
    const int4 *ops = (const int4 *)(program + PROGRAM_HEADER_WORDS); /* two for each TapeOp */
    vm->undefined[0] = 0;
    NOT_UNROLLED
    for (int32_t n = 0, count = *program; n < count; n++) {
        int4 a = __ldg(ops + 2 * n), b = __ldg(ops + 2 * n + 1);
        run_tape_line(arithmetic, {a.x, a.y, a.z, {a.w, b.x, b.y}, b.z},
                      __ldg(words + tape + 1 + n), vm);
    }
}

#endif
