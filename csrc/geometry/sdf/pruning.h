/* Tape pruning and register allocation. Within a box, interval arithmetic can show that one operand
 * of a min or max never decides the result, and the instructions that compute it are dropped
 * (Keeter 2020). The same is done for smooth blends (Barbier et al. 2025). */
#pragma once

#include "base/status.h"
#include "geometry/sdf/interpreter.h"

/* Bounds the register file, which each thread has a copy of. */
#define MAX_REGISTERS 4096

/* The boxes of one bound_over_boxes that can be pruned for: the children of an octree node. */
#define PRUNED_LANES 8

typedef struct {
    TapeOp op;
    int32_t source; /* the row of `instructions` that has its constants */
} TapeLine;

typedef struct {
    TapeLine *lines;
    int32_t count;
} Tape;

/* Bounds at a minimum within a box. A maximum is negated to make it one. */
typedef struct {
    float a_low, b_low, result_high;
} MinimumBounds;

/* A don't-care range of a register: wherever sense * value > threshold, any other such value would
 * give the tape the same result. `sense` is 1 under a minimum, -1 under a maximum, and 0 if the
 * value always matters. */
typedef struct {
    float threshold, sense;
} DontCare;

/* One thread's workspace for bounding and pruning a field's tapes. */
typedef struct {
    TapeInterpreter vm;
    int32_t register_count;
    Tape whole;              /* unpruned, with its registers allocated */
    MinimumBounds *minima;   /* [lane][line], from the last bound_over_boxes */
    DontCare *dont_cares;    /* by register */
    int32_t *assigned;       /* see RegisterAllocator */
    int32_t *free_registers; /* likewise */
    TapeLine *scratch;       /* the output tape, filled from the end */
} TapePruner;

/* Call pruner_free afterwards, whatever the status. */
Status pruner_start(TapePruner *pruner, const Scene *scene, const Field *field);
void pruner_free(TapePruner *pruner);

/* Runs a tape in interval arithmetic over up to TAPE_LANES boxes, one a lane. The bounds are left
 * in the interpreter's result register. */
void bound_over_boxes(TapePruner *pruner, Tape tape, const Bounds *boxes, int32_t count);

/* The same tape pruned to one of the first PRUNED_LANES of those boxes; or, if `lane` is NONE, with
 * only its dead code removed. The caller frees its lines, which are NULL if memory ran out. */
Tape prune_tape(TapePruner *pruner, Tape tape, int32_t lane);
