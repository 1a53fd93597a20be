/* Rays through the tree of faces. A party goes in step, one node each, so every node is fetched
 * while the others are tested, and hardly a branch depends on where a ray goes. */
#pragma once

#include "backends/cpu/simd/bvh_packet.h"

/* Leaves the rays that have a child to visit, each at the level of that. Returns how many. */
KERNEL int32_t back_up(Party *p, int32_t *going, int32_t count) {
    int32_t left = 0;
    for (int32_t n = 0; n < count; n++) {
        int32_t i = going[n], level = p->level[i];
        for (int usual = 0; usual < 2; usual++) /* with no branch to mispredict */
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
KERNEL void keep_twig_hits(const Party *p, const int32_t *hit, int32_t count, RayBatch *rays,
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

KERNEL void traverse(bool any, Tree tree, RayBatch *rays) {
    Party p;
    for (int32_t first = 0; first < rays->count; first += PARTY) {
        int32_t size = mini(PARTY, rays->count - first), list[PARTY + 1], count = 0;
        EACH_LANE (i, 0, PARTY)
            join_lane(tree.bounds, rays, first, &p, i);
        memset((void *)p.twig, 0, sizeof p.twig);
        for (int32_t start = 0; start < size; start += BUNDLE) {
            if (start + BUNDLE <= size && climbs_as_bundle(any, &tree, &p, start))
                continue;
            for (int32_t i = start; i < mini(start + BUNDLE, size); i++)
                list[count] = i, count += p.reach[i] > 0;
        }
        climb_party(any, tree.root, &p, list, count);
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
static void intersect_bvh16(const Tree *tree, RayBatch *rays, bool any) {
    if (tree->root && any)
        traverse(true, *tree, rays);
    else if (tree->root)
        traverse(false, *tree, rays);
}
