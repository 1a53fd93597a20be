/* Some rays in the tree of faces. One ray meets a node's sixteen boxes or faces at once. */
#pragma once

#include "backends/cpu/bvh16.h"
#include "backends/cpu/simd/min_key.h"
#include "geometry/triangle.h"

#define PARTY 128

/* Distances are not negative, so their bits sort as they do. A child's key is its distance, with
 * its lane in the last bits. */
#define LANE_BITS (TREE_WIDTH - 1U)

typedef struct {
    _Alignas(64) float rate[3][PARTY]; /* a plane is rate * its place + near or far along the ray */
    float near[3][PARTY], far[3][PARTY];
    int32_t entry[3][PARTY]; /* the rows of the planes that it enters by */
    float origin[3][PARTY], axes[9][PARTY];
    uint32_t reach[PARTY];   /* the bits of the distance to the nearest hit */
    const Twig *twig[PARTY]; /* that it is on; or NULL */

    /* The branches above it, and the key of the next child in each. Only the last may have none
     * left. Level 0 is below them all, and has a key of 0. */
    int32_t level[PARTY];
    uint32_t next[TREE_DEPTH + 1][PARTY];
    const Branch *branch[TREE_DEPTH + 1][PARTY];
    Keys keys[TREE_DEPTH + 1][PARTY];
} Party;

/* Rays that are about to meet one kind of node. */
typedef struct {
    int32_t count, ray[PARTY + 1];
    Shoot node[PARTY + 1];
} Visits;

KERNEL Vec3 party_vector(const float (*rows)[PARTY], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_slab(Party *p, int axis, float origin, float direction, float error_bound,
                     int32_t i) {
    float rate = 1 / copysignf(maxf(fabsf(direction), 1e-18f), direction);
    p->origin[axis][i] = origin, p->rate[axis][i] = rate;
    p->near[axis][i] = -origin * rate - error_bound * fabsf(rate);
    p->far[axis][i] = -origin * rate + error_bound * fabsf(rate);
    p->entry[axis][i] = 2 * axis + (rate < 0);
}

KERNEL Vec2 narrowed(Vec2 span, const Party *p, int axis, float low, float high, int32_t i) {
    float a = low * p->rate[axis][i], b = high * p->rate[axis][i];
    return vec2(maxf(minf(a, b) + p->near[axis][i], span.x),
                minf(maxf(a, b) + p->far[axis][i], span.y));
}

/* A ray that misses the bounds gets a reach of 0. */
KERNEL void join_lane(Bounds b, const RayBatch *rays, int32_t first, Party *p, int32_t i) {
    Vec3 o = get3(&rays->origin, first + i), d = get3(&rays->direction, first + i);
    Axes f = coordinate_frame(d);
    float error_bound = BVH_PADDING * max_component(abs3(o));
    set_slab(p, 0, o.x, d.x, error_bound, i);
    set_slab(p, 1, o.y, d.y, error_bound, i);
    set_slab(p, 2, o.z, d.z, error_bound, i);
    p->axes[0][i] = f.x.x, p->axes[1][i] = f.x.y, p->axes[2][i] = f.x.z;
    p->axes[3][i] = f.y.x, p->axes[4][i] = f.y.y, p->axes[5][i] = f.y.z;
    p->axes[6][i] = d.x, p->axes[7][i] = d.y, p->axes[8][i] = d.z;
    Vec2 span = narrowed(vec2(0, rays->t[first + i]), p, 0, b.low.x, b.high.x, i);
    span = narrowed(narrowed(span, p, 1, b.low.y, b.high.y, i), p, 2, b.low.z, b.high.z, i);
    bool meets = (span.x <= span.y) & (dot(abs3(o), vec3(1, 1, 1)) < FAR); /* so no NaN */
    p->reach[i] = bits_of(selectf(meets, clampf(rays->t[first + i], 0, FAR), 0));
    p->level[i] = 0, p->next[0][i] = 0;
}

/* As integers, which sort negative distances below the rest. */
KERNEL int32_t to_slab(const Branch *b, const Party *p, int axis, bool is_far, int32_t i, int k) {
    float place = b->planes[p->entry[axis][i] ^ is_far][k];
    return (int32_t)bits_of(mul_add(place, p->rate[axis][i], (is_far ? p->far : p->near)[axis][i]));
}

KERNEL uint32_t box_key(const Branch *b, const Party *p, int32_t i, int k) {
    int32_t enter = maxi(maxi(to_slab(b, p, 0, false, i, k), to_slab(b, p, 1, false, i, k)),
                         maxi(to_slab(b, p, 2, false, i, k), 0));
    int32_t leave = mini(mini(to_slab(b, p, 0, true, i, k), to_slab(b, p, 1, true, i, k)),
                         to_slab(b, p, 2, true, i, k));
    return enter <= leave ? ((uint32_t)enter & ~LANE_BITS) | (uint32_t)k : NO_KEY;
}

KERNEL bool is_spent(const Party *p, int32_t level, int32_t i) {
    return p->next[level][i] > (p->reach[i] | LANE_BITS);
}

KERNEL void meet_branch(const Branch *branch, Party *p, int32_t i) {
    Keys keys;
    EACH_LANE (k, 0, TREE_WIDTH)
        keys.at[k] = box_key(branch, p, i, k);
    int32_t level = p->level[i] += !is_spent(p, p->level[i], i);
    p->keys[level][i] = keys, p->branch[level][i] = branch;
    p->next[level][i] = least_key(&keys, 0);
}

KERNEL Axes twig_corners(const Twig *twig, int k) {
    const float (*c)[TREE_WIDTH] = twig->corners;
    return (Axes){vec3(c[0][k], c[1][k], c[2][k]), vec3(c[3][k], c[4][k], c[5][k]),
                  vec3(c[6][k], c[7][k], c[8][k])};
}

KERNEL TriangleHit twig_hit(const Twig *twig, const Party *p, int32_t i, int k) {
    Axes ray = {party_vector(p->axes, i), party_vector(p->axes + 3, i),
                party_vector(p->axes + 6, i)};
    return hit_triangle(twig_corners(twig, k), party_vector(p->origin, i), ray);
}

KERNEL uint32_t face_key(const Twig *twig, const Party *p, int32_t i, int k) {
    return bits_of(twig_hit(twig, p, i, k).t);
}

KERNEL void meet_twigs(bool any, const Visits *twigs, Party *p) {
    uint32_t least[PARTY];
    for (int32_t n = 0; n < twigs->count; n++) {
        Keys distances;
        EACH_LANE (k, 0, TREE_WIDTH)
            distances.at[k] = face_key(as_twig(twigs->node[n]), p, twigs->ray[n], k);
        least[n] = least_key(&distances, 0);
    }
    for (int32_t n = 0; n < twigs->count; n++) {
        int32_t i = twigs->ray[n];
        bool is_nearer = least[n] < p->reach[i];
        const Twig *either[2] = {p->twig[i], as_twig(twigs->node[n])};
        p->twig[i] = either[is_nearer];
        p->reach[i] =
            (uint32_t)selecti(is_nearer, any ? 0 : (int32_t)least[n], (int32_t)p->reach[i]);
        if (any)
            p->level[i] = selecti(is_nearer, 0, p->level[i]);
    }
}
