/* Rays through the tree of faces. A ray meets a node's sixteen boxes or faces at once. A party of
 * rays goes in step, one node each, so every node is fetched while the others are tested, and no
 * branch depends on where a ray goes. */
#pragma once

#include "cpu/tree.h"
#include "kernel/triangle.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#define PARTY 128

/* Distances are not negative, so their bits sort as they do. A child's key is its distance, with
 * its lane in the last bits. */
#define NO_KEY 0x7fffffffU
#define LANE_BITS (TREE_WIDTH - 1U)

typedef struct {
    _Alignas(64) uint32_t at[TREE_WIDTH];
} Keys;

typedef struct {
    _Alignas(64) float rate[3][PARTY]; /* a plane is rate * its place + near or far along the ray */
    float near[3][PARTY], far[3][PARTY];
    int32_t entry[3][PARTY]; /* the rows of the planes that it enters by */
    float origin[3][PARTY], axes[9][PARTY];
    uint32_t reach[PARTY]; /* the bits of the distance to the nearest hit */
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

KERNEL uint32_t bits_of(float value) {
    union {
        float value;
        uint32_t bits;
    } both = {value};
    return both.bits;
}

/* The least of the keys that are at least `floor`; or NO_KEY. It takes long to come, so callers
 * only store it. */
KERNEL uint32_t least_key(const Keys *keys, uint32_t floor) {
#ifdef __AVX512F__
    __m512i all = _mm512_load_si512(keys);
    __mmask16 left = _mm512_cmpge_epu32_mask(all, _mm512_set1_epi32((int)floor));
    return _mm512_reduce_min_epu32(_mm512_mask_mov_epi32(_mm512_set1_epi32(NO_KEY), left, all));
#else
    int32_t least = NO_KEY;
#pragma GCC unroll 1
    for (int k = 0; k < TREE_WIDTH; k++)
        least = mini(least, (int32_t)(keys->at[k] | (NO_KEY & -(keys->at[k] < floor))));
    return (uint32_t)least;
#endif
}

KERNEL Vec3 party_vector(const float (*rows)[PARTY], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_slab(Party *p, int axis, float origin, float direction, float slack, int32_t i) {
    float rate = 1 / copysignf(maxf(fabsf(direction), 1e-18f), direction);
    p->origin[axis][i] = origin, p->rate[axis][i] = rate;
    p->near[axis][i] = -origin * rate - slack * fabsf(rate);
    p->far[axis][i] = -origin * rate + slack * fabsf(rate);
    p->entry[axis][i] = 2 * axis + (rate < 0);
}

KERNEL void join_lane(const Rays *rays, int32_t first, Party *p, int32_t i) {
    Vec3 o = get3(&rays->origin, first + i), d = get3(&rays->direction, first + i);
    Axes f = frame_about(d);
    float slack = TREE_SLACK * largest(absolute(o));
    set_slab(p, 0, o.x, d.x, slack, i);
    set_slab(p, 1, o.y, d.y, slack, i);
    set_slab(p, 2, o.z, d.z, slack, i);
    p->axes[0][i] = f.x.x, p->axes[1][i] = f.x.y, p->axes[2][i] = f.x.z;
    p->axes[3][i] = f.y.x, p->axes[4][i] = f.y.y, p->axes[5][i] = f.y.z;
    p->axes[6][i] = d.x, p->axes[7][i] = d.y, p->axes[8][i] = d.z;
    p->reach[i] = bits_of(rays->t[first + i]);
    p->level[i] = 0, p->next[0][i] = 0;
}

/* As integers, which sort negative distances below the rest. */
KERNEL int32_t to_slab(const Branch *b, const Party *p, int axis, bool is_far, int32_t i, int k) {
    float place = b->planes[p->entry[axis][i] ^ is_far][k];
    return (int32_t)bits_of(fused(place, p->rate[axis][i], (is_far ? p->far : p->near)[axis][i]));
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
    const float(*c)[TREE_WIDTH] = twig->corners;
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
        p->reach[i] = (uint32_t)mini((int32_t)least[n], (int32_t)p->reach[i]);
        if (any)
            p->level[i] = picki(is_nearer, 0, p->level[i]);
    }
}

/* Leaves the rays that have a child to visit, each at the level of that. Returns how many. */
KERNEL int32_t back_up(Party *p, int32_t *going, int32_t count) {
    int32_t left = 0;
    for (int32_t n = 0; n < count; n++) {
        int32_t i = going[n], level = p->level[i];
        for (int usual = 0; usual < 4; usual++) /* with no branch to mispredict */
            level -= is_spent(p, level, i);
        while (is_spent(p, level, i))
            level--;
        p->level[i] = level, going[left] = i;
        left += level > 0;
    }
    return left;
}

KERNEL Shoot take_child(Party *p, int32_t i) {
    int32_t level = p->level[i];
    uint32_t key = p->next[level][i];
    p->next[level][i] = least_key(&p->keys[level][i], key + 1);
    return p->branch[level][i]->child[key & LANE_BITS];
}

KERNEL void climb_party(bool any, Shoot root, Party *p, int32_t *going, int32_t count) {
    Visits branches, twigs;
    for (bool is_first = true; count > 0; is_first = false) {
        int32_t branch_count = 0, twig_count = 0;
        for (int32_t n = 0; n < count; n++) {
            Shoot node = is_first ? root : take_child(p, going[n]);
            for (size_t line = 0; !is_first && line < offsetof(Twig, ids); line += 64)
                __builtin_prefetch(node + line);
            branches.ray[branch_count] = twigs.ray[twig_count] = going[n];
            branches.node[branch_count] = twigs.node[twig_count] = node;
            branch_count += !is_twig(node), twig_count += is_twig(node);
        }
        for (int32_t n = 0; n < branch_count; n++)
            meet_branch((const Branch *)branches.node[n], p, branches.ray[n]);
        twigs.count = twig_count;
        meet_twigs(any, &twigs, p);
        count = back_up(p, going, count);
    }
}

typedef struct {
    _Alignas(64) float u[TREE_WIDTH];
    float v[TREE_WIDTH];
    Keys faces; /* NO_KEY but for those at the ray's reach */
} TwigHits;

KERNEL void match_lane(const Party *p, int32_t i, TwigHits *out, int k) {
    TriangleHit hit = twig_hit(p->twig[i], p, i, k);
    float rate = 1 / (hit.weights.x + hit.weights.y + hit.weights.z);
    out->u[k] = hit.weights.y * rate, out->v[k] = hit.weights.z * rate;
    out->faces.at[k] = bits_of(hit.t) == p->reach[i] ? (uint32_t)k : NO_KEY;
}

/* Finds which face of its twig each of these rays hit, and where. */
KERNEL void keep_twig_hits(const Party *p, const int32_t *hit, int32_t count, Rays *rays,
                           int32_t first) {
    TwigHits hits[PARTY];
    uint32_t faces[PARTY];
    for (int32_t n = 0; n < count; n++) {
        __builtin_prefetch(p->twig[hit[n]]->ids);
        __builtin_prefetch(p->twig[hit[n]]->ids + TREE_WIDTH / 2);
        EACH_LANE (k, 0, TREE_WIDTH)
            match_lane(p, hit[n], &hits[n], k);
        faces[n] = least_key(&hits[n].faces, 0);
    }
    for (int32_t n = 0; n < count; n++) {
        int32_t i = hit[n], ray = first + i;
        uint32_t k = faces[n] & LANE_BITS;
        memcpy(&rays->t[ray], &p->reach[i], sizeof(float));
        rays->object[ray] = p->twig[i]->ids[k].object, rays->part[ray] = p->twig[i]->ids[k].part;
        rays->u[ray] = hits[n].u[k], rays->v[ray] = hits[n].v[k];
    }
}

KERNEL void climb(bool any, Shoot root, Rays *rays) {
    Party p;
    for (int32_t first = 0; first < rays->count; first += PARTY) {
        int32_t size = mini(PARTY, rays->count - first), list[PARTY + 1], count = 0;
        EACH_LANE (i, 0, PARTY)
            join_lane(rays, first, &p, i);
        memset((void *)p.twig, 0, sizeof p.twig);
        for (int32_t i = 0; i < size; i++)
            list[count] = i, count += rays->t[first + i] > 0;
        climb_party(any, root, &p, list, count);
        count = 0;
        for (int32_t i = 0; i < size; i++)
            list[count] = i, count += p.twig[i] != NULL;
        for (int32_t n = 0; any && n < count; n++)
            rays->t[first + list[n]] = -1;
        if (!any)
            keep_twig_hits(&p, list, count, rays, first);
    }
}

/* As bvh_intersect, or with `any` as bvh_occluded. */
static void climb_tree(const Tree *tree, Rays *rays, bool any) {
    if (tree->root && any)
        climb(true, tree->root, rays);
    else if (tree->root)
        climb(false, tree->root, rays);
}
