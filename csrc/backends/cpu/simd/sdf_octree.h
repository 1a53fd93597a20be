/* SIMD octree traversal: takes rays through a field's empty cells to the next that has a tape. */
#pragma once

#include "backends/cpu/simd/sdf_blocks.h"

/* The rays of a batch, each in the space of the field that it is crossing. See FieldRay. */
typedef struct {
    Vec3Lanes origin, direction, inverse_direction;
    float t_offset[LANES], t_scale[LANES];
    float t[LANES], t_max[LANES]; /* the position, and the end of the search in this field */
    int32_t object[LANES];
} FieldRays;

typedef struct {
    int32_t count, rays[WAVEFRONT_SIZE + 1]; /* one spare, for the branchless append */
} RayList;

KERNEL void append_ray_if(RayList *list, int32_t ray, bool condition) {
    list->rays[list->count] = ray;
    list->count += condition;
}

KERNEL FieldRay get_field_ray(const FieldRays *local, int32_t i) {
    return (FieldRay){get3(&local->origin, i), get3(&local->direction, i), local->t_offset[i],
                      local->t_scale[i]};
}

/* Transforms ray i to the field of object number `index`, and clips it to the field's bounds. */
KERNEL void set_field_ray(const Field *field, const Object *object, int32_t index,
                          const RayBatch *rays, FieldRays *local, int32_t i) {
    FieldRay ray = field_ray(field, object, get3(&rays->origin, i), get3(&rays->direction, i));
    Vec3 inverse_direction = safe_inverse3(ray.direction);
    Vec2 span = box_span(field->bounds, ray.origin, inverse_direction);
    set3(&local->origin, i, ray.origin);
    set3(&local->direction, i, ray.direction);
    set3(&local->inverse_direction, i, inverse_direction);
    local->t_offset[i] = ray.t_offset, local->t_scale[i] = ray.t_scale, local->object[i] = index;
    local->t[i] = maxf(span.x, 0);
    local->t_max[i] = minf(span.y, (rays->t[i] - ray.t_offset) / ray.t_scale);
}

static void set_field_rays(const Scene *scene, int32_t index, const RayBatch *rays,
                           FieldRays *local) {
    Object object = scene->objects[index];
    Field field = scene->fields[object.field];
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        set_field_ray(&field, &object, index, rays, local, i);
}

KERNEL void clip_to_proxy(const Accelerator *accel, int32_t field, FieldRays *local, int32_t i) {
    Vec3 origin = get3(&local->origin, i);
    Vec2 span =
        box_span(accel->scene->fields[field].bounds, origin, get3(&local->inverse_direction, i));
    span = bvh_proxy_span(accel, field, origin, get3(&local->direction, i), span);
    local->t[i] = maxf(span.x, local->t[i]), local->t_max[i] = minf(span.y, local->t_max[i]);
}

/* A block of rays that traverse the same octree, each with its OctreeCursor. */
typedef struct {
    float origin[3][TAPE_LANES], direction[3][TAPE_LANES], inverse_direction[3][TAPE_LANES];
    float t[TAPE_LANES], t_exit[TAPE_LANES], t_max[TAPE_LANES];
    int32_t x[TAPE_LANES], y[TAPE_LANES], z[TAPE_LANES], node[TAPE_LANES], level[TAPE_LANES];
} OctreeLanes;

KERNEL Vec3 get_block3(const float (*rows)[TAPE_LANES], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_block3(float (*rows)[TAPE_LANES], int32_t i, Vec3 v) {
    rows[0][i] = v.x, rows[1][i] = v.y, rows[2][i] = v.z;
}

KERNEL Vec3 octree_lane_point(const OctreeLanes *l, int32_t i) {
    return advance(get_block3(l->origin, i), get_block3(l->direction, i), l->t[i]);
}

KERNEL OctreeCursor octree_lane_cursor(const OctreeLanes *l, int32_t i) {
    return (OctreeCursor){l->x[i], l->y[i], l->z[i], l->node[i], l->level[i]};
}

KERNEL void start_octree_lane(const OctreeView *view, OctreeLanes *l, int32_t i) {
    OctreeCursor c = octree_start(view, octree_lane_point(l, i));
    l->x[i] = c.x, l->y[i] = c.y, l->z[i] = c.z, l->node[i] = c.node, l->level[i] = c.level;
}

KERNEL void descend_octree_lane(const OctreeView *view, OctreeLanes *l, int32_t i) {
    OctreeCursor c = octree_descend(view, octree_lane_cursor(l, i));
    l->node[i] = c.node, l->level[i] = c.level;
}

/* A lane in a cell with a tape stays where it is. One past t_max gets NODE_OUTSIDE. */
KERNEL void skip_empty_cell(const OctreeView *view, OctreeLanes *l, int32_t i) {
    float t = l->t[i];
    float t_exit =
        octree_leaf_exit(view, octree_lane_cursor(l, i), octree_lane_point(l, i),
                         get_block3(l->origin, i), get_block3(l->inverse_direction, i), t);
    l->t_exit[i] = minf(t_exit, l->t_max[i]);
    l->node[i] = selecti(t < l->t_max[i], l->node[i], NODE_OUTSIDE);
    l->t[i] = selectf(node_has_tape(l->node[i]), t, l->t_exit[i]);
}

/* Branches have the lowest codes, so it is enough to test the minimum. */
KERNEL bool any_lane_at_branch(const OctreeLanes *l) {
    int32_t lowest = 0;
    for (int32_t i = 0; i < TAPE_LANES; i++)
        lowest = mini(lowest, l->node[i]);
    return node_is_branch(lowest);
}

static void traverse_octree_block(const FieldOctree *octree, const Field *field, OctreeLanes *l) {
    OctreeView view = octree_view(octree, field);
    for (int32_t active = 1; active > 0;) {
        EACH_LANE (i, 0, TAPE_LANES)
            start_octree_lane(&view, l, i);
        while (any_lane_at_branch(l)) {
            EACH_LANE (i, 0, TAPE_LANES)
                descend_octree_lane(&view, l, i);
        }
        EACH_LANE (i, 0, TAPE_LANES)
            skip_empty_cell(&view, l, i);
        active = 0;
        for (int32_t i = 0; i < TAPE_LANES; i++)
            active += !node_has_tape(l->node[i]) & (l->t[i] < l->t_max[i]);
    }
}

/* Advances each ray in `pending` to its next cell with a tape, or out of its field, and empties the
 * list. Those that found a cell are listed in `found`, with their tape and t_exit set. */
static void traverse_octrees(TapeScheduler *s, FieldRays *local, RayList *pending, float *t_exit,
                             RayList *found) {
    found->count = 0;
    for (int32_t first = 0, count = 0; first < pending->count; first += count) {
        const int32_t *rays = pending->rays + first;
        int32_t field = s->field[rays[0]], limit = mini(TAPE_LANES, pending->count - first);
        OctreeLanes l = {0};
        for (count = 0; count < limit && s->field[rays[count]] == field; count++) {
            int32_t i = rays[count];
            set_block3(l.origin, count, get3(&local->origin, i));
            set_block3(l.direction, count, get3(&local->direction, i));
            set_block3(l.inverse_direction, count, get3(&local->inverse_direction, i));
            l.t[count] = local->t[i], l.t_max[count] = local->t_max[i];
        }
        traverse_octree_block(&s->octrees[field], &s->vm.scene->fields[field], &l);
        for (int32_t lane = 0; lane < count; lane++) {
            int32_t i = rays[lane];
            local->t[i] = l.t[lane], t_exit[i] = l.t_exit[lane], s->tape[i] = l.node[lane];
            append_ray_if(found, i, node_has_tape(l.node[lane]));
        }
    }
    pending->count = 0;
}
