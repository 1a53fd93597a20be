/* Packet traversal of the 16-wide BVH, for coherent rays such as a camera's. Interval bounds on the
 * whole packet cull and order a node's children, and each remaining child is then tested against
 * all sixteen rays in SIMD. */
#pragma once

#include "backends/cpu/simd/bvh_stream.h"

#define PACKET_SIZE 16

/* A packet is traced as one if its width at the BVH is under this many mean triangle sizes, and
 * under this many radians. The rays of a wider one would soon visit different nodes. */
#define PACKET_MAX_TRIANGLES 32
#define PACKET_MAX_ANGLE 0.125f

/* For each axis: the row of entry planes, which all the rays share; the range of their reciprocal
 * directions; and the origins that give the earliest entry and the latest exit. */
typedef struct {
    int32_t near_row[3];
    float min_inv_d[3], max_inv_d[3], near_origin[3], far_origin[3];
} PacketBounds;

KERNEL Vec2 packet_range(const float *values) {
    Vec2 range = vec2(values[0], values[0]);
    for (int k = 1; k < PACKET_SIZE; k++)
        range = vec2(minf(values[k], range.x), maxf(values[k], range.y));
    return range;
}

/* -1 if ray i is in another octant than ray `first`, or not within `width` of it at distance
 * `far`. */
KERNEL int32_t diverges(const RayStream *s, int32_t first, float far, float width, int32_t i) {
    Vec3 spread = sub(stream_vector(s->frame + 6, i), stream_vector(s->frame + 6, first));
    Vec3 offset = sub(stream_vector(s->origin, i), stream_vector(s->origin, first));
    return -(!(mul_add(max_component(abs3(spread)), far, max_component(abs3(offset))) < width) |
             (s->near_row[0][i] != s->near_row[0][first]) |
             (s->near_row[1][i] != s->near_row[1][first]) |
             (s->near_row[2][i] != s->near_row[2][first]));
}

KERNEL bool is_coherent_packet(const Bvh16 *bvh, const RayStream *s, int32_t first) {
    Vec3 size = bounds_size(bvh->bounds);
    Vec3 to_center = sub(bounds_center(bvh->bounds), stream_vector(s->origin, first));
    float far = maxf(max_component(abs3(to_center)), 0.5f * max_component(size));
    float width = minf(PACKET_MAX_TRIANGLES * bvh->mean_triangle_size, PACKET_MAX_ANGLE * far);
    LaneMask diverging;
    EACH_LANE (k, 0, PACKET_SIZE)
        diverging.at[k] = diverges(s, first, far, width, first + k);
    return mask_of(&diverging) == 0;
}

KERNEL PacketBounds packet_bounds(const RayStream *s, int32_t first) {
    PacketBounds b;
    Vec2 origins[3];
    float error_bound = 0;
    for (int axis = 0; axis < 3; axis++) {
        origins[axis] = packet_range(s->origin[axis] + first);
        error_bound = maxf(BVH_PADDING * maxf(-origins[axis].x, origins[axis].y), error_bound);
    }
    for (int axis = 0; axis < 3; axis++) {
        Vec2 inv_d = packet_range(s->inv_d[axis] + first);
        float low = origins[axis].x - error_bound, high = origins[axis].y + error_bound;
        b.near_row[axis] = s->near_row[axis][first];
        b.min_inv_d[axis] = inv_d.x, b.max_inv_d[axis] = inv_d.y;
        b.near_origin[axis] = selectf(inv_d.x < 0, low, high);
        b.far_origin[axis] = selectf(inv_d.x < 0, high, low);
    }
    return b;
}

KERNEL Vec2 clip_packet_to_slab(Vec2 span, const Bvh16Node *node, const PacketBounds *b, int axis,
                                int k) {
    float near = node->planes[b->near_row[axis]][k] - b->near_origin[axis];
    float far = node->planes[b->near_row[axis] ^ 1][k] - b->far_origin[axis];
    return vec2(maxf(minf(near * b->min_inv_d[axis], near * b->max_inv_d[axis]), span.x),
                minf(maxf(far * b->min_inv_d[axis], far * b->max_inv_d[axis]), span.y));
}

/* A conservative slab test of the whole packet against child k: its sort key, or MISS_KEY. */
KERNEL uint32_t packet_child_key(const Bvh16Node *node, const PacketBounds *b, int k) {
    Vec2 span = clip_packet_to_slab(vec2(0, FAR), node, b, 0, k);
    span = clip_packet_to_slab(clip_packet_to_slab(span, node, b, 1, k), node, b, 2, k);
    return span.x <= span.y ? (bits_of(span.x) & MISS_KEY & ~CHILD_BITS) | (uint32_t)k : MISS_KEY;
}

KERNEL Vec2 clip_ray_to_slab(Vec2 span, const Bvh16Node *node, const PacketBounds *b,
                             const RayStream *s, int axis, uint32_t child, int32_t i) {
    float near = node->planes[b->near_row[axis]][child],
          far = node->planes[b->near_row[axis] ^ 1][child];
    return vec2(maxf(mul_add(near, s->inv_d[axis][i], s->near[axis][i]), span.x),
                minf(mul_add(far, s->inv_d[axis][i], s->far[axis][i]), span.y));
}

KERNEL int32_t ray_hits_child(const Bvh16Node *node, const PacketBounds *b, const RayStream *s,
                              uint32_t child, int32_t i) {
    Vec2 span = clip_ray_to_slab(vec2(0, FAR), node, b, s, 0, child, i);
    span =
        clip_ray_to_slab(clip_ray_to_slab(span, node, b, s, 1, child, i), node, b, s, 2, child, i);
    return -((span.x <= span.y) & ((bits_of(span.x) & MISS_KEY) < s->t_max_bits[i]));
}

static void traverse_packet(bool any, const Bvh16Node *root, RayStream *s, int32_t first) {
    PacketBounds packet = packet_bounds(s, first);
    const Bvh16Node *nodes[BVH16_MAX_DEPTH], *pushed = root;
    SortKeys keys[BVH16_MAX_DEPTH];
    uint32_t min_keys[BVH16_MAX_DEPTH];
    for (int32_t level = -1; pushed || level >= 0;) {
        if (pushed) {
            nodes[++level] = pushed, min_keys[level] = 0;
            EACH_LANE (k, 0, BVH16_WIDTH)
                keys[level].at[k] = packet_child_key(pushed, &packet, k);
            pushed = NULL;
        }
        uint32_t key = min_key(&keys[level], min_keys[level]), child = key & CHILD_BITS;
        if (key == MISS_KEY) {
            level--;
            continue;
        }
        min_keys[level] = key + 1;
        LaneMask hits;
        EACH_LANE (k, 0, PACKET_SIZE)
            hits.at[k] = ray_hits_child(nodes[level], &packet, s, child, first + k);
        uint32_t rays = mask_of(&hits);
        Bvh16Ref child_ref = nodes[level]->child[child];
        if (rays && !bvh16_is_leaf(child_ref)) {
            pushed = (const Bvh16Node *)child_ref;
        } else if (rays) {
            NodeVisits leaves;
            for (leaves.count = 0; rays; rays &= rays - 1, leaves.count++) {
                leaves.ray[leaves.count] = first + __builtin_ctz(rays);
                leaves.ref[leaves.count] = child_ref;
            }
            visit_leaves(any, &leaves, s);
        }
    }
}

/* Traces the packet that starts at lane `first`, if it is coherent. Returns false if its rays are
 * left for stream traversal. */
KERNEL bool try_packet_traversal(bool any, const Bvh16 *bvh, RayStream *s, int32_t first) {
    LaneMask active;
    EACH_LANE (k, 0, PACKET_SIZE)
        active.at[k] = -(s->t_max_bits[first + k] > 0);
    if (mask_of(&active) == 0)
        return true;
    if (bvh16_is_leaf(bvh->root) || !is_coherent_packet(bvh, s, first))
        return false;
    traverse_packet(any, (const Bvh16Node *)bvh->root, s, first);
    return true;
}
