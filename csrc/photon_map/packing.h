/* Filling the leaves and boxes of a photon map, once the photons are in order. */
#pragma once

#include "photon_map/tree.h"

KERNEL int64_t groups_of(int64_t size, int64_t count) { return (count + size - 1) / size; }

KERNEL int widest_of(Bounds b) {
    Vec3 size = bounds_size(b);
    return size.x >= max_component(size) ? 0 : size.y >= size.z ? 1 : 2;
}

/* What fills up the last leaf. */
KERNEL Photon no_photon(void) { return MAKE(Photon, .position = vec3(FAR, FAR, FAR)); }

KERNEL void set_column(float (*rows)[PHOTONS_PER_LEAF], int k, Vec3 v) {
    rows[0][k] = v.x, rows[1][k] = v.y, rows[2][k] = v.z;
}

KERNEL void put_photon(PhotonLeaf *leaf, int k, const Photon *p) {
    set_column(leaf->position, k, p->position);
    set_column(leaf->wi, k, p->wi);
    set_column(leaf->normal, k, p->normal);
    leaf->other_pdfs[k] = p->other_pdfs;
    leaf->depth[k] = p->depth;
    leaf->hero_weight[k] = p->is_dispersed ? 1.f / WAVELENGTHS : 1;
    leaf->power[k] = p->power, leaf->albedo[k] = p->albedo;
    leaf->bin[k] = p->bin, leaf->has_albedo[k] = p->has_albedo;
    leaf->min_one_minus_cos[k] = p->has_scattered ? FORWARD_ONE_MINUS_COS : 0;
}

KERNEL void set_box(PhotonNode *level, int64_t index, Bounds b, float power) {
    PhotonNode *boxes = &level[index / FANOUT];
    int k = (int)(index % FANOUT);
    Vec3 center = bounds_center(b);
    Vec3 half = max3(max3(sub(b.high, center), sub(center, b.low)), vec3(0, 0, 0));
    boxes->center[0][k] = center.x, boxes->center[1][k] = center.y, boxes->center[2][k] = center.z;
    boxes->half[0][k] = half.x, boxes->half[1][k] = half.y, boxes->half[2][k] = half.z;
    boxes->power[k] = power;
}

/* From the bounds and the power of its photons, of which the whole map has `count`. Its radius is
 * `blur` times their spacing, taken to fill a volume. */
KERNEL void finish_leaf(const PhotonMap *map, int64_t index, Bounds bounds, float power, float blur,
                        int64_t count) {
    PhotonLeaf *leaf = &map->leaves[index];
    Vec3 size = bounds_size(bounds);
    float radius = blur > 0 ? blur * cbrtf(size.x) * cbrtf(size.y * size.z / PHOTONS_PER_LEAF) : 0;
    float area = max_component(mul3(size, vec3(size.y, size.z, size.x)));
    leaf->radius = radius, leaf->area_pdf = PHOTONS_PER_LEAF / maxf(area * (float)count, TINY);
    Vec3 pad = vec3(radius, radius, radius);
    set_box(map->level[0], index, MAKE(Bounds, sub(bounds.low, pad), add(bounds.high, pad)), power);
}

/* Places each level after the first. */
KERNEL void lay_out_levels(PhotonMap *map, int32_t leaf_count) {
    map->leaf_count = leaf_count, map->level_count = 1;
    for (int64_t n = groups_of(FANOUT, leaf_count); n > 1; n = groups_of(FANOUT, n)) {
        map->level[map->level_count] = map->level[map->level_count - 1] + n;
        map->level_count++;
    }
}

/* Completes one Boxes of a level that has `count` boxes, and sets its box in the level above. */
KERNEL void stack_boxes(const PhotonMap *map, int32_t level, int64_t count, int64_t group) {
    PhotonNode *b = &map->level[level][group];
    Bounds all = empty_bounds();
    float power = 0;
    for (int k = 0; k < FANOUT; k++) {
        if (group * FANOUT + k >= count)
            set_box(b, k, empty_bounds(), 0);
        Vec3 center = box_column((const float (*)[FANOUT])b->center, k),
             half = box_column((const float (*)[FANOUT])b->half, k);
        if (b->power[k] > 0)
            all = bounds_union(all, sub(center, half), add(center, half));
        b->running[k] = power += b->power[k];
    }
    if (level + 1 < map->level_count)
        set_box(map->level[level + 1], group, all, power);
}
