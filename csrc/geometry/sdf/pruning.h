/* Tapes, pruned to the instructions that matter within a box (Keeter 2020; Barbier et al. 2025). */
#pragma once

#include "base/status.h"
#include "geometry/sdf/interpreter.h"

#define MAX_REGISTERS 4096

typedef struct {
    TapeOp step;
    int32_t source; /* the instruction that has its constants */
} Line;

typedef struct {
    Line *lines;
    int32_t count;
} Tape;

/* A choice between a and b within a box, with a maximum turned into a minimum: the least that each
 * can be, and the most that the result can. */
typedef struct {
    float a, b, result;
} Contest;

/* A value that is past `limit` can be any other that is; `way` is 1 if that means above it, -1 if
 * below, and 0 if the value always matters. */
typedef struct {
    float limit, way;
} Leeway;

#define PRUNED_LANES 8

/* What one thread needs to bound and prune a field's tapes. */
typedef struct {
    TapeInterpreter machine;
    int32_t register_count;
    Tape whole;
    Contest *contests; /* [lane][line] */
    Leeway *leeways;   /* by register */
    int32_t *renamed, *spare;
    Line *draft;
} TapePruner;

/* Whatever the status, free it with pruner_free. */
Status pruner_start(TapePruner *pruner, const Scene *scene, const Field *field);
void pruner_free(TapePruner *pruner);

/* Runs a tape over up to TAPE_LANES boxes. Leaves their enclosures in the machine. The first
 * PRUNED_LANES can then be pruned for. */
void bound_over_boxes(TapePruner *pruner, Tape tape, const Bounds *boxes, int32_t count);

/* The same tape as it stands in one of those boxes. Free its lines, which are NULL if memory ran
 * out. */
Tape pruned_for(TapePruner *pruner, Tape tape, int32_t lane);
