/* Sixteen rays that run close together, as a camera's do, share their way through the tree. Bounds
 * on them all sort a branch's children; each of those then meets the rays, sixteen at once. */
#pragma once

#include "backends/cpu/simd/bvh_stream.h"

#define BUNDLE 16

/* Across more faces than this, they would soon part ways. */
#define WIDEST_BUNDLE 32

/* By axis: the row that they all enter by; the least and most of their rates; and the origins from
 * which a box would be entered soonest and left latest. */
typedef struct {
    int32_t entry[3];
    float slow[3], fast[3], ahead[3], behind[3];
} Bundle;

KERNEL Vec2 range_of(const float *values) {
    Vec2 range = vec2(values[0], values[0]);
    for (int k = 1; k < BUNDLE; k++)
        range = vec2(minf(values[k], range.x), maxf(values[k], range.y));
    return range;
}

KERNEL int32_t is_apart(const Party *p, int32_t first, float far, float width, int32_t i) {
    Vec3 turn = sub(party_vector(p->axes + 6, i), party_vector(p->axes + 6, first));
    Vec3 offset = sub(party_vector(p->origin, i), party_vector(p->origin, first));
    return -(!(mul_add(max_component(abs3(turn)), far, max_component(abs3(offset))) < width) |
             (p->entry[0][i] != p->entry[0][first]) | (p->entry[1][i] != p->entry[1][first]) |
             (p->entry[2][i] != p->entry[2][first]));
}

KERNEL bool run_together(const Tree *tree, const Party *p, int32_t first) {
    Vec3 size = bounds_size(tree->bounds);
    Vec3 to_middle = sub(bounds_center(tree->bounds), party_vector(p->origin, first));
    float far = maxf(max_component(abs3(to_middle)), 0.5f * max_component(size));
    float width = minf(WIDEST_BUNDLE * tree->grain, 0.125f * far);
    LaneMask apart;
    EACH_LANE (k, 0, BUNDLE)
        apart.at[k] = is_apart(p, first, far, width, first + k);
    return mask_of(&apart) == 0;
}

KERNEL Bundle bundle_of(const Party *p, int32_t first) {
    Bundle b;
    Vec2 origins[3];
    float error_bound = 0;
    for (int axis = 0; axis < 3; axis++) {
        origins[axis] = range_of(p->origin[axis] + first);
        error_bound = maxf(BVH_PADDING * maxf(-origins[axis].x, origins[axis].y), error_bound);
    }
    for (int axis = 0; axis < 3; axis++) {
        Vec2 rates = range_of(p->rate[axis] + first);
        float low = origins[axis].x - error_bound, high = origins[axis].y + error_bound;
        b.entry[axis] = p->entry[axis][first], b.slow[axis] = rates.x, b.fast[axis] = rates.y;
        b.ahead[axis] = selectf(rates.x < 0, low, high),
        b.behind[axis] = selectf(rates.x < 0, high, low);
    }
    return b;
}

KERNEL Vec2 within_slab(Vec2 span, const Branch *branch, const Bundle *b, int axis, int k) {
    float near = branch->planes[b->entry[axis]][k] - b->ahead[axis];
    float far = branch->planes[b->entry[axis] ^ 1][k] - b->behind[axis];
    return vec2(maxf(minf(near * b->slow[axis], near * b->fast[axis]), span.x),
                minf(maxf(far * b->slow[axis], far * b->fast[axis]), span.y));
}

KERNEL uint32_t bundle_key(const Branch *branch, const Bundle *b, int k) {
    Vec2 span = within_slab(vec2(0, FAR), branch, b, 0, k);
    span = within_slab(within_slab(span, branch, b, 1, k), branch, b, 2, k);
    return span.x <= span.y ? (bits_of(span.x) & NO_KEY & ~LANE_BITS) | (uint32_t)k : NO_KEY;
}

KERNEL Vec2 ray_within_slab(Vec2 span, const Branch *branch, const Bundle *b, const Party *p,
                            int axis, uint32_t child, int32_t i) {
    float near = branch->planes[b->entry[axis]][child],
          far = branch->planes[b->entry[axis] ^ 1][child];
    return vec2(maxf(mul_add(near, p->rate[axis][i], p->near[axis][i]), span.x),
                minf(mul_add(far, p->rate[axis][i], p->far[axis][i]), span.y));
}

KERNEL int32_t meets_child(const Branch *branch, const Bundle *b, const Party *p, uint32_t child,
                           int32_t i) {
    Vec2 span = ray_within_slab(vec2(0, FAR), branch, b, p, 0, child, i);
    span = ray_within_slab(ray_within_slab(span, branch, b, p, 1, child, i), branch, b, p, 2, child,
                           i);
    return -((span.x <= span.y) & ((bits_of(span.x) & NO_KEY) < p->reach[i]));
}

static void climb_bundle(bool any, const Branch *root, Party *p, int32_t first) {
    Bundle bundle = bundle_of(p, first);
    const Branch *branches[TREE_DEPTH], *fresh = root;
    Keys keys[TREE_DEPTH];
    uint32_t floors[TREE_DEPTH];
    for (int32_t level = -1; fresh || level >= 0;) {
        if (fresh) {
            branches[++level] = fresh, floors[level] = 0;
            EACH_LANE (k, 0, TREE_WIDTH)
                keys[level].at[k] = bundle_key(fresh, &bundle, k);
            fresh = NULL;
        }
        uint32_t key = least_key(&keys[level], floors[level]), child = key & LANE_BITS;
        if (key == NO_KEY) {
            level--;
            continue;
        }
        floors[level] = key + 1;
        LaneMask meets;
        EACH_LANE (k, 0, BUNDLE)
            meets.at[k] = meets_child(branches[level], &bundle, p, child, first + k);
        uint32_t rays = mask_of(&meets);
        Shoot node = branches[level]->child[child];
        if (rays && !is_twig(node)) {
            fresh = (const Branch *)node;
        } else if (rays) {
            Visits twigs;
            for (twigs.count = 0; rays; rays &= rays - 1, twigs.count++)
                twigs.ray[twigs.count] = first + __builtin_ctz(rays),
                twigs.node[twigs.count] = node;
            meet_twigs(any, &twigs, p);
        }
    }
}

/* Whether the rays from `first` are seen to. */
KERNEL bool climbs_as_bundle(bool any, const Tree *tree, Party *p, int32_t first) {
    LaneMask going;
    EACH_LANE (k, 0, BUNDLE)
        going.at[k] = -(p->reach[first + k] > 0);
    if (mask_of(&going) == 0)
        return true;
    if (is_twig(tree->root) || !run_together(tree, p, first))
        return false;
    climb_bundle(any, (const Branch *)tree->root, p, first);
    return true;
}
