/* Which leaves of the photon map a gather reads. Where there are many, a random few stand for the
 * rest, so a gather costs the same at a lens's focus as anywhere else, and is right on average. */
#pragma once

#include "math/sampler.h"
#include "photon_map/tree.h"

#define MAX_CANDIDATES (FANOUT > 4 ? 1024 : 512)

/* This many gathers go down the tree together, so that one's tests need not wait for another's. */
#define LOOKUPS_AT_ONCE (WAVEFRONT_SIZE > 1 ? 8 : 1)

/* The nodes in one gather's reach, each with a guess at the part of its power that the kernel
 * keeps. A node is its index times MAX_LEVELS, plus its level. */
typedef struct {
    int32_t count, node[MAX_CANDIDATES + FANOUT];
    float estimate[MAX_CANDIDATES + FANOUT];
    int32_t opened, pending[2][MAX_CANDIDATES / FANOUT + FANOUT]; /* by level, in turn */
} Candidates;

/* A crowded box is no wider than the gather, and is not opened. */
typedef struct {
    LaneMask reached, crowded;
    int32_t node[FANOUT];
    float estimate[FANOUT];
} BoxLanes;

KERNEL void test_box(const PhotonNode *b, const LookupRegion *ball, BoxLanes *out, int32_t k) {
    Vec3 half = box_column(b->half, k), offset = sub(box_column(b->center, k), ball->origin);
    float gap2 = length2(max3(sub(abs3(offset), half), vec3(0, 0, 0)));
    float half2 = length2(half), radius2 = square(ball->radius);
    out->reached.at[k] = -((gap2 < radius2) & (b->power[k] > 0));
    out->crowded.at[k] = -(half2 < radius2);
    out->estimate[k] = b->power[k] * ((1.1f * radius2 - gap2) / mul_add(0.5f, half2, radius2));
}

KERNEL void test_box_on_ray(const PhotonNode *b, const LookupRegion *ray, BoxLanes *out,
                            int32_t k) {
    Vec3 half = box_column(b->half, k), offset = sub(box_column(b->center, k), ray->origin);
    float far = dot(offset, ray->direction) + dot(half, abs3(ray->direction));
    float radius = mul_add(ray->growth, clampf(far, 0, ray->length), ray->radius);
    Vec3 middle = mul3(offset, ray->inverse);
    Vec3 span = mul3(add(half, vec3(radius, radius, radius)), abs3(ray->inverse));
    float enter = maxf(max_component(sub(middle, span)), 0),
          leave = minf(min_component(add(middle, span)), ray->length), half2 = length2(half);
    out->reached.at[k] = -((enter <= leave) & (b->power[k] > 0));
    out->crowded.at[k] = -(half2 < radius * radius);
    float fading =
        square(square(1 + 0.3f * minf(ray->extinction * enter, 100))); /* about an exponential */
    out->estimate[k] = b->power[k] / (fading * mul_add(0.5f, half2, radius * radius));
}

KERNEL void test_child(const PhotonNode *b, int32_t first, bool is_ray, const LookupRegion *reach,
                       BoxLanes *out, int32_t k) {
    out->node[k] = first + MAX_LEVELS * k;
    if (is_ray)
        test_box_on_ray(b, reach, out, k);
    else
        test_box(b, reach, out, k);
}

/* Tests the children of the nodes that are pending, which are of `level`. */
KERNEL void open_level(const PhotonMap *map, int32_t level, bool is_ray, const LookupRegion *reach,
                       Candidates *found) {
    int32_t count = found->count, pending = found->opened, opened = 0;
    for (int32_t n = 0; n < pending; n++) {
        int32_t index = found->pending[level & 1][n] / MAX_LEVELS;
        BoxLanes lanes;
        EACH_LANE (k, 0, FANOUT)
            test_child(&map->level[level][index], MAX_LEVELS * FANOUT * index + level, is_ray,
                       reach, &lanes, k);
        /* Each pending node has room reserved for all its children. */
        bool opens = level > 0 && count + (pending - n + opened + FANOUT) * FANOUT < MAX_CANDIDATES;
        uint32_t reached = mask_of(&lanes.reached);
        uint32_t deeper = opens ? reached & ~mask_of(&lanes.crowded) : 0, kept = reached & ~deeper;
        compact_lanes(found->pending[~level & 1] + opened, lanes.node, deeper);
        compact_lanes(found->node + count, lanes.node, kept);
        compact_lanes(found->estimate + count, lanes.estimate, kept);
        opened += __builtin_popcount(deeper), count += __builtin_popcount(kept);
    }
    found->count = count, found->opened = opened;
}

KERNEL void find_candidates(const PhotonMap *map, bool is_ray, const LookupRegion *reaches,
                            int32_t count, Candidates *found) {
    for (int32_t n = 0; n < count; n++)
        found[n].count = 0, found[n].opened = 1, found[n].pending[~map->level_count & 1][0] = 0;
    for (int32_t level = map->level_count - 1; level >= 0; level--)
        for (int32_t n = 0; n < count; n++)
            open_level(map, level, is_ray, &reaches[n], &found[n]);
}

/* One of the node's leaves, drawn by power. `expected` is how often the node is picked. */
KERNEL void select_leaf(const PhotonMap *map, int32_t node, float expected, uint32_t *random,
                        LeafSelection *selections) {
    int32_t index = node / MAX_LEVELS;
    NOT_UNROLLED
    for (int32_t level = node % MAX_LEVELS; level > 0; level--) {
        const PhotonNode *boxes = &map->level[level - 1][index];
        float total = boxes->running[FANOUT - 1], drawn = next_random(random) * total;
        LaneMask before;
        EACH_LANE (k, 0, FANOUT)
            before.at[k] = -((boxes->running[k] <= drawn) & (boxes->running[k] < total));
        int32_t child = __builtin_popcount(mask_of(&before));
        expected *= boxes->power[child] / total;
        index = index * FANOUT + child;
    }
    selections->leaf[selections->count] = index;
    selections->weight[selections->count++] = 1 / expected;
}

/* At most `budget` leaves, by systematic sampling. */
KERNEL void select_leaves(const PhotonMap *map, const Candidates *found, int32_t budget,
                          uint32_t random, LeafSelection *selections) {
    int32_t count = found->count, levels = 0;
    NOT_UNROLLED
    for (int32_t i = 0; i < mini(count, budget); i++)
        levels |= found->node[i] % MAX_LEVELS, selections->leaf[i] = found->node[i] / MAX_LEVELS,
                                               selections->weight[i] = 1;
    selections->count = count <= budget && levels == 0 ? count : 0;
    if (selections->count == count)
        return;
    float total = 0, due = next_random(&random);
    NOT_UNROLLED
    for (int32_t i = 0; i < count; i++)
        total += found->estimate[i];
    float rate = 1 / maxf(total, 1e-37f);
    NOT_UNROLLED
    for (int32_t i = 0; i < count; i++) {
        float expected = (float)budget * (found->estimate[i] * rate);
        due -= expected;
        bool is_leaf = found->node[i] % MAX_LEVELS == 0; /* so once is enough */
        NOT_UNROLLED
        while (due < 0 && selections->count < budget) {
            select_leaf(map, found->node[i], is_leaf ? minf(expected, 1) : expected, &random,
                        selections);
            due += is_leaf ? ceilf(-due) : 1;
        }
    }
}

KERNEL void prefetch_leaves(const PhotonMap *map, const LeafSelection *selections, bool is_volume) {
    const PhotonLeaf *first = map->leaves;
    size_t bytes =
        (size_t)((is_volume ? (const char *)first->normal : (const char *)first->albedo) -
                 (const char *)first);
    for (int32_t k = 0; k < selections->count; k++) {
        const PhotonLeaf *leaf = &map->leaves[selections->leaf[k]];
        for (size_t line = 0; line < bytes; line += 64)
            __builtin_prefetch((const char *)leaf + line);
        __builtin_prefetch(&leaf->radius);
    }
}
