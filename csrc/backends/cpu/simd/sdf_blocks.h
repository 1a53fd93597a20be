/* Groups points or rays by the program of their octree cell, into blocks of TAPE_LANES that the
 * tape interpreter runs together. A point or ray is an `item`: an index below WAVEFRONT_SIZE. */
#pragma once

#include <stdlib.h>

#include "backends/cpu/accelerator.h"

/* Different tapes with the same program share a block if it has at most this many ops. Their
 * constants are then gathered once, into a buffer of 32 KiB. A longer tape runs in blocks of its
 * own, and broadcasts its constants op by op. */
#define MAX_SHARED_OPS 64

/* Keeps the hash table at most half full. */
#define PROGRAM_BUCKETS (2 * WAVEFRONT_SIZE)

typedef struct {
    TapeInterpreter vm;
    const FieldOctree *octrees; /* by field */

    /* The current block. */
    int32_t items[TAPE_LANES];
    const TapeOp *ops;
    const int32_t *sources; /* the instructions with the first lane's constants */
    int32_t op_count;
    LaneConstants constants[MAX_SHARED_OPS];

    /* By item: its field and tape, and the next item in its bucket. */
    int32_t field[WAVEFRONT_SIZE], tape[WAVEFRONT_SIZE], next[WAVEFRONT_SIZE];

    /* An open-addressed hash table of the queued items, with a linked list for each program. */
    struct {
        int64_t key;
        int32_t first; /* NONE if the bucket is free */
    } buckets[PROGRAM_BUCKETS];
    int32_t used_buckets[WAVEFRONT_SIZE], used_count;
} TapeScheduler;

/* Allocates a struct of `size` bytes that begins with a TapeScheduler, followed by the register
 * file. Release it with free. */
static void *new_tape_scheduler(const Accelerator *accel, size_t size) {
    size_t register_bytes = sizeof(Register) * (size_t)accel->register_count;
    TapeScheduler *s = aligned_alloc(_Alignof(TapeScheduler), size + register_bytes);
    if (!s)
        return NULL;
    s->vm = (TapeInterpreter){.scene = accel->scene, .registers = (Register *)((char *)s + size)};
    memset(s->vm.registers, 0, register_bytes);
    memset(s->constants, 0, sizeof s->constants);
    memset(s->buckets, 0xff, sizeof s->buckets); /* NONE */
    s->octrees = accel->octrees;
    s->used_count = 0;
    return s;
}

/* Queues an item whose field and tape are set. */
KERNEL void schedule_tape(TapeScheduler *s, int32_t item) {
    const int32_t *words = s->octrees[s->field[item]].words;
    int32_t tape = s->tape[item], program = words[tape];
    int32_t group = words[program] <= MAX_SHARED_OPS ? program : tape;
    int64_t key = (int64_t)s->field[item] << 32 | group;
    uint32_t slot = /* 2^32 over the golden ratio spreads the fields apart */
        hash((uint32_t)group + 0x9e3779b9U * (uint32_t)s->field[item]) % PROGRAM_BUCKETS;
    while (s->buckets[slot].first != NONE && s->buckets[slot].key != key)
        slot = (slot + 1) % PROGRAM_BUCKETS;
    if (s->buckets[slot].first == NONE)
        s->used_buckets[s->used_count++] = (int32_t)slot;
    s->next[item] = s->buckets[slot].first;
    s->buckets[slot].key = key, s->buckets[slot].first = item;
}

static void gather_block_constants(TapeScheduler *s, const int32_t *words) {
    const Instruction *instructions = s->vm.scene->instructions;
    const int32_t *sources[TAPE_LANES];
    int32_t count = s->vm.count, op_count = s->op_count;
    bool tapes_differ = false;
    for (int32_t i = 0; i < count; i++) {
        sources[i] = words + s->tape[s->items[i]] + 1;
        tapes_differ |= sources[i] != s->sources;
    }
    for (int32_t n = 0; n < op_count; n++) {
        LaneConstants *k = &s->constants[n];
        if (!tapes_differ) {
            broadcast_constants(&instructions[s->sources[n]], CONSTANT_COUNT, k);
            continue;
        }
        for (int32_t i = 0; i < count; i++) {
            Instruction instruction = instructions[sources[i][n]];
            for (int c = 0; c < COMMON_CONSTANT_COUNT; c++)
                k->numbers[c][i] = instruction.numbers[c];
            k->paint[i] = instruction.paint;
        }
        for (int32_t i = 0; s->ops[n].operation == OP_BOX && i < count; i++)
            for (int c = COMMON_CONSTANT_COUNT; c < CONSTANT_COUNT; c++)
                k->numbers[c][i] = instructions[sources[i][n]].numbers[c];
    }
}

/* Loads the next block of queued items; false if there are none. Spare lanes repeat the first. */
static bool next_tape_block(TapeScheduler *s) {
    if (s->used_count == 0)
        return false;
    int32_t *first = &s->buckets[s->used_buckets[s->used_count - 1]].first, count = 0;
    for (; count < TAPE_LANES && *first != NONE; *first = s->next[*first])
        s->items[count++] = *first;
    s->used_count -= *first == NONE;
    s->vm.count = count, s->vm.active = (1U << count) - 1;
    while (count < TAPE_LANES)
        s->items[count++] = s->items[0];
    const int32_t *words = s->octrees[s->field[s->items[0]]].words;
    const int32_t *tape = words + s->tape[s->items[0]];
    s->op_count = words[*tape];
    s->ops = (const TapeOp *)(words + *tape + PROGRAM_HEADER_WORDS);
    s->sources = tape + 1;
    if (s->op_count <= MAX_SHARED_OPS)
        gather_block_constants(s, words);
    return true;
}

KERNEL const Field *block_field(const TapeScheduler *s) {
    return &s->vm.scene->fields[s->field[s->items[0]]];
}

KERNEL void run_tape_block(Arithmetic arithmetic, TapeScheduler *s) {
    bool is_gathered = s->op_count <= MAX_SHARED_OPS;
    memset(s->vm.undefined, 0, sizeof s->vm.undefined);
    for (int32_t n = 0; n < s->op_count; n++) {
        if (!is_gathered)
            broadcast_constants(&s->vm.scene->instructions[s->sources[n]],
                                s->ops[n].operation == OP_BOX ? CONSTANT_COUNT
                                                              : COMMON_CONSTANT_COUNT,
                                s->constants);
        run_op(arithmetic, &s->ops[n], &s->constants[is_gathered ? n : 0], &s->vm);
    }
}

/* One out-of-line copy of the interpreter for each arithmetic. */
static void run_block_values(TapeScheduler *s) { run_tape_block(ARITHMETIC_VALUE, s); }
static void run_block_segments(TapeScheduler *s) { run_tape_block(ARITHMETIC_SEGMENT, s); }

static void run_block_gradients(TapeScheduler *s) {
    seed_gradients(&s->vm);
    run_tape_block(ARITHMETIC_GRADIENT, s);
}

/* Evaluates the scene's first field at up to WAVEFRONT_SIZE points. Each row of `width` floats gets
 * the value and, if the width is 4, the gradient. In an empty cell the value is infinite. Returns
 * false if memory ran out. */
static bool sample_field(const Accelerator *accel, const Vec3 *points, int32_t count, float *rows,
                         int width) {
    TapeScheduler *s = new_tape_scheduler(accel, sizeof(TapeScheduler));
    if (!s)
        return false;
    OctreeView view = octree_view(s->octrees, accel->scene->fields);
    for (int32_t n = 0; n < count; n++) {
        s->field[n] = 0, s->tape[n] = octree_find_leaf(&view, points[n]).node;
        rows[n * width] = s->tape[n] == NODE_INSIDE ? -INFINITY : INFINITY;
        if (node_has_tape(s->tape[n]))
            schedule_tape(s, n);
    }
    while (next_tape_block(s)) {
        for (int32_t i = 0; i < TAPE_LANES; i++)
            set_input_point(&s->vm, i, points[s->items[i]]);
        (width == 1 ? run_block_values : run_block_gradients)(s);
        for (int32_t i = 0; i < s->vm.count; i++) {
            Dual f = result_dual(&s->vm, i);
            f.value = result_is_undefined(&s->vm, i) ? NAN : f.value;
            memcpy(rows + s->items[i] * width, &f, sizeof(float) * (size_t)width);
        }
    }
    free(s);
    return true;
}
