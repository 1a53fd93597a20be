/* Points and rays in the cells of fields, sorted into blocks that run one program. */
#pragma once

#include <stdlib.h>

#include "backends/cpu/accelerator.h"

/* Lanes with different tapes share a block if their program has no more steps than this. */
#define SHARED_STEPS 64

#define BUCKETS (2 * WAVEFRONT_SIZE)

typedef struct {
    TapeInterpreter machine;
    const FieldOctree *cells;

    /* The block that is loaded. */
    int32_t members[TAPE_LANES];
    const TapeOp *steps;
    const int32_t *sources; /* of its first lane */
    int32_t step_count;
    LaneConstants constants[SHARED_STEPS];

    /* By member: its field and tape, and the next that waits for the same program. */
    int32_t field[WAVEFRONT_SIZE], tape[WAVEFRONT_SIZE], next[WAVEFRONT_SIZE];
    struct {
        int64_t key;
        int32_t first;
    } buckets[BUCKETS];
    int32_t used[WAVEFRONT_SIZE], used_count;
} Blocks;

/* `size` is that of a struct that begins with the Blocks. Release it with free. */
static void *new_blocks(const Accelerator *accel, size_t size) {
    Blocks *b =
        aligned_alloc(_Alignof(Blocks), size + sizeof(Register) * (size_t)accel->register_count);
    if (!b)
        return NULL;
    b->machine =
        (TapeInterpreter){.scene = accel->scene, .registers = (Register *)((char *)b + size)};
    memset(b->machine.registers, 0, sizeof(Register) * (size_t)accel->register_count);
    memset(b->constants, 0, sizeof b->constants);
    memset(b->buckets, 0xff, sizeof b->buckets);
    b->cells = accel->cells;
    b->used_count = 0;
    return b;
}

/* Its field and tape must be set. */
KERNEL void await_block(Blocks *b, int32_t member) {
    const int32_t *words = b->cells[b->field[member]].words;
    int32_t tape = b->tape[member], program = words[tape];
    int32_t place = words[program] <= SHARED_STEPS ? program : tape;
    int64_t key = (int64_t)b->field[member] << 32 | place;
    uint32_t slot = hash((uint32_t)place + 0x9e3779b9U * (uint32_t)b->field[member]) % BUCKETS;
    while (b->buckets[slot].first != NONE && b->buckets[slot].key != key)
        slot = (slot + 1) % BUCKETS;
    if (b->buckets[slot].first == NONE)
        b->used[b->used_count++] = (int32_t)slot;
    b->next[member] = b->buckets[slot].first;
    b->buckets[slot].key = key, b->buckets[slot].first = member;
}

static void load_constants(Blocks *b, const int32_t *words) {
    const Instruction *instructions = b->machine.scene->instructions;
    const int32_t *sources[TAPE_LANES];
    int32_t count = b->machine.count, steps = b->step_count;
    bool differ = false;
    for (int32_t i = 0; i < count; i++) {
        sources[i] = words + b->tape[b->members[i]] + 1;
        differ |= sources[i] != b->sources;
    }
    for (int32_t n = 0; n < steps; n++) {
        LaneConstants *k = &b->constants[n];
        if (!differ) {
            broadcast(&instructions[b->sources[n]], CONSTANT_COUNT, k);
            continue;
        }
        for (int32_t i = 0; i < count; i++) {
            Instruction own = instructions[sources[i][n]];
            for (int c = 0; c < 4; c++)
                k->numbers[c][i] = own.numbers[c];
            k->paint[i] = own.paint;
        }
        for (int32_t i = 0; b->steps[n].operation == OP_BOX && i < count; i++)
            for (int c = 4; c < CONSTANT_COUNT; c++)
                k->numbers[c][i] = instructions[sources[i][n]].numbers[c];
    }
}

/* Loads the next block of those that wait, if any do. Spare lanes repeat the first. */
static bool next_block(Blocks *b) {
    if (b->used_count == 0)
        return false;
    int32_t *first = &b->buckets[b->used[b->used_count - 1]].first, count = 0;
    for (; count < TAPE_LANES && *first != NONE; *first = b->next[*first])
        b->members[count++] = *first;
    b->used_count -= *first == NONE;
    b->machine.count = count, b->machine.busy = (1U << count) - 1;
    while (count < TAPE_LANES)
        b->members[count++] = b->members[0];
    const int32_t *words = b->cells[b->field[b->members[0]]].words;
    const int32_t *tape = words + b->tape[b->members[0]];
    b->step_count = words[*tape];
    b->steps = (const TapeOp *)(words + *tape + PROGRAM_HEADER_WORDS);
    b->sources = tape + 1;
    if (b->step_count <= SHARED_STEPS)
        load_constants(b, words);
    return true;
}

KERNEL void run_block(Arithmetic arithmetic, Blocks *b) {
    bool is_loaded = b->step_count <= SHARED_STEPS;
    memset(b->machine.undefined, 0, sizeof b->machine.undefined);
    for (int32_t n = 0; n < b->step_count; n++) {
        if (!is_loaded)
            broadcast(&b->machine.scene->instructions[b->sources[n]],
                      b->steps[n].operation == OP_BOX ? CONSTANT_COUNT : 4, b->constants);
        run_step(arithmetic, &b->steps[n], &b->constants[is_loaded ? n : 0], &b->machine);
    }
}

static void run_values(Blocks *b) { run_block(FOR_VALUES, b); }
static void run_segments(Blocks *b) { run_block(OVER_SEGMENTS, b); }

static void run_gradients(Blocks *b) {
    seed_gradients(&b->machine);
    run_block(FOR_GRADIENTS, b);
}

/* The first field at up to WAVEFRONT_SIZE points: rows of a value, and of a gradient if `width`
 * is 4. A cell that is proven empty gives an infinite value. False if memory ran out. */
static bool sample_field(const Accelerator *accel, const Vec3 *points, int32_t count, float *rows,
                         int width) {
    Blocks *b = new_blocks(accel, sizeof(Blocks));
    if (!b)
        return false;
    for (int32_t n = 0; n < count; n++) {
        b->field[n] = 0, b->tape[n] = leaf_at(accel->cells, accel->scene->fields, points[n]);
        rows[n * width] = b->tape[n] == NODE_INSIDE ? -INFINITY : INFINITY;
        if (b->tape[n] >= 0)
            await_block(b, n);
    }
    while (next_block(b)) {
        for (int32_t i = 0; i < TAPE_LANES; i++)
            set_point(&b->machine, i, points[b->members[i]]);
        (width == 1 ? run_values : run_gradients)(b);
        for (int32_t i = 0; i < b->machine.count; i++) {
            Dual e = lane_result(&b->machine, i);
            e.value = gave_nan(&b->machine, i) ? NAN : e.value;
            memcpy(rows + b->members[i] * width, &e, sizeof(float) * (size_t)width);
        }
    }
    free(b);
    return true;
}
