/* Points and rays in the cells of fields, sorted into blocks that run one program. */
#pragma once

#include <stdlib.h>

#include "cpu/bvh.h"

/* Lanes with different tapes share a block if their program has no more steps than this. */
#define SHARED_STEPS 64

#define BUCKETS (2 * WAVE)

typedef struct {
    Machine machine;
    const Cells *cells;

    /* The block that is loaded. */
    int32_t members[BLOCK];
    const Step *steps;
    const int32_t *sources; /* of its first lane */
    int32_t step_count;
    LaneConstants constants[SHARED_STEPS];

    /* By member: its field and tape, and the next that waits for the same program. */
    int32_t field[WAVE], tape[WAVE], next[WAVE];
    struct {
        int64_t key;
        int32_t first;
    } buckets[BUCKETS];
    int32_t used[WAVE], used_count;
} Blocks;

/* `size` is that of a struct that begins with the Blocks. Release it with free. */
static void *new_blocks(const Bvh *bvh, size_t size) {
    Blocks *b =
        aligned_alloc(_Alignof(Blocks), size + sizeof(Register) * (size_t)bvh->register_count);
    if (!b)
        return NULL;
    b->machine = (Machine){.scene = bvh->scene, .registers = (Register *)((char *)b + size)};
    memset(b->machine.registers, 0, sizeof(Register) * (size_t)bvh->register_count);
    memset(b->constants, 0, sizeof b->constants);
    memset(b->buckets, 0xff, sizeof b->buckets);
    b->cells = bvh->cells;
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
    const int32_t *sources[BLOCK];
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
    for (; count < BLOCK && *first != NONE; *first = b->next[*first])
        b->members[count++] = *first;
    b->used_count -= *first == NONE;
    b->machine.count = count, b->machine.busy = (1U << count) - 1;
    while (count < BLOCK)
        b->members[count++] = b->members[0];
    const int32_t *words = b->cells[b->field[b->members[0]]].words;
    const int32_t *tape = words + b->tape[b->members[0]];
    b->step_count = words[*tape];
    b->steps = (const Step *)(words + *tape + PROGRAM_HEAD);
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

/* The first field at up to WAVE points: rows of a value, and of a gradient if `width` is 4. A cell
 * that is proven empty gives an infinite value. False if memory ran out. */
static bool sample_field(const Bvh *bvh, const Vec3 *points, int32_t count, float *rows,
                         int width) {
    Blocks *b = new_blocks(bvh, sizeof(Blocks));
    if (!b)
        return false;
    for (int32_t n = 0; n < count; n++) {
        b->field[n] = 0, b->tape[n] = leaf_at(bvh->cells, bvh->scene->fields, points[n]);
        rows[n * width] = b->tape[n] == NODE_INSIDE ? -INFINITY : INFINITY;
        if (b->tape[n] >= 0)
            await_block(b, n);
    }
    while (next_block(b)) {
        for (int32_t i = 0; i < BLOCK; i++)
            set_point(&b->machine, i, points[b->members[i]]);
        (width == 1 ? run_values : run_gradients)(b);
        for (int32_t i = 0; i < b->machine.count; i++) {
            Expansion e = lane_result(&b->machine, i);
            e.value = gave_nan(&b->machine, i) ? NAN : e.value;
            memcpy(rows + b->members[i] * width, &e, sizeof(float) * (size_t)width);
        }
    }
    free(b);
    return true;
}
