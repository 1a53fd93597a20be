/* Rays on their way through the empty cells of a field, to those that have tapes. */
#pragma once

#include "backends/cpu/simd/sdf_blocks.h"

/* By ray, in the field that it is in. */
typedef struct {
    Vec3Lanes origin, direction, rates; /* as in FieldRay; and safe_inverse3 the direction */
    float start[LANES], rate[LANES];
    float t[LANES], last[LANES]; /* `last` is where it leaves the field */
    int32_t object[LANES];
} Walkers;

typedef struct {
    int32_t count, rays[WAVEFRONT_SIZE + 1];
} RayList;

KERNEL void list_if(RayList *list, int32_t ray, bool wanted) {
    list->rays[list->count] = ray;
    list->count += wanted;
}

KERNEL FieldRay walker_ray(const Walkers *w, int32_t i) {
    return (FieldRay){get3(&w->origin, i), get3(&w->direction, i), w->start[i], w->rate[i]};
}

KERNEL void enter_lane(const Field *field, const Object *object, int32_t index,
                       const RayBatch *rays, Walkers *w, int32_t i) {
    FieldRay ray = field_ray(field, object, get3(&rays->origin, i), get3(&rays->direction, i));
    Vec3 rates = safe_inverse3(ray.direction);
    Vec2 span = box_span(field->bounds, ray.origin, rates);
    set3(&w->origin, i, ray.origin);
    set3(&w->direction, i, ray.direction);
    set3(&w->rates, i, rates);
    w->start[i] = ray.start, w->rate[i] = ray.rate, w->object[i] = index;
    w->t[i] = maxf(span.x, 0), w->last[i] = minf(span.y, (rays->t[i] - ray.start) / ray.rate);
}

/* Starts every ray in one field. */
static void enter_all(const Scene *scene, int32_t index, const RayBatch *rays, Walkers *w) {
    Object object = scene->objects[index];
    Field field = scene->fields[object.field];
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        enter_lane(&field, &object, index, rays, w, i);
}

KERNEL void keep_within_proxy(const Accelerator *accel, int32_t field, Walkers *w, int32_t i) {
    Vec3 origin = get3(&w->origin, i);
    Vec2 span = box_span(accel->scene->fields[field].bounds, origin, get3(&w->rates, i));
    span = bvh_proxy_span(accel, field, origin, get3(&w->direction, i), span);
    w->t[i] = maxf(span.x, w->t[i]), w->last[i] = minf(span.y, w->last[i]);
}

/* A block of rays that walk through one field. */
typedef struct {
    float origin[3][TAPE_LANES], direction[3][TAPE_LANES], rates[3][TAPE_LANES];
    float t[TAPE_LANES], end[TAPE_LANES], last[TAPE_LANES];
    int32_t x[TAPE_LANES], y[TAPE_LANES], z[TAPE_LANES], node[TAPE_LANES], level[TAPE_LANES];
} Strollers;

KERNEL Vec3 lane_of(const float (*rows)[TAPE_LANES], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_lane(float (*rows)[TAPE_LANES], int32_t i, Vec3 v) {
    rows[0][i] = v.x, rows[1][i] = v.y, rows[2][i] = v.z;
}

KERNEL Vec3 stroller_point(const Strollers *s, int32_t i) {
    return advance(lane_of(s->origin, i), lane_of(s->direction, i), s->t[i]);
}

KERNEL void find_lane(const Octree *tree, Strollers *s, int32_t i) {
    Descent d = start_descent(&tree->cells, tree->root, tree->is_infinite, stroller_point(s, i));
    s->x[i] = d.x, s->y[i] = d.y, s->z[i] = d.z, s->node[i] = d.node, s->level[i] = d.level;
}

KERNEL void descend_lane(const Octree *tree, Strollers *s, int32_t i) {
    Descent d =
        descend(&tree->cells, (Descent){s->x[i], s->y[i], s->z[i], s->node[i], s->level[i]});
    s->node[i] = d.node, s->level[i] = d.level;
}

/* A lane that has found a tape stays there; one that is out of the field has a node of -1. */
KERNEL void cross_lane(const Octree *tree, Strollers *s, int32_t i) {
    float t = s->t[i];
    float end = leaf_end(tree, (Descent){s->x[i], s->y[i], s->z[i], s->node[i], s->level[i]},
                         stroller_point(s, i), lane_of(s->origin, i), lane_of(s->rates, i), t);
    s->end[i] = minf(end, s->last[i]);
    s->node[i] = selecti(t < s->last[i], s->node[i], NODE_OUTSIDE);
    s->t[i] = selectf(s->node[i] >= 0, t, s->end[i]);
}

KERNEL bool any_branch(const Strollers *s) {
    int32_t least = 0;
    for (int32_t i = 0; i < TAPE_LANES; i++)
        least = mini(least, s->node[i]);
    return least < NODE_INSIDE;
}

static void stroll(const FieldOctree *cells, const Field *field, Strollers *s) {
    Octree tree = octree_of(cells, field);
    for (int32_t going = 1; going > 0;) {
        EACH_LANE (i, 0, TAPE_LANES)
            find_lane(&tree, s, i);
        while (any_branch(s)) {
            EACH_LANE (i, 0, TAPE_LANES)
                descend_lane(&tree, s, i);
        }
        EACH_LANE (i, 0, TAPE_LANES)
            cross_lane(&tree, s, i);
        going = 0;
        for (int32_t i = 0; i < TAPE_LANES; i++)
            going += (s->node[i] < 0) & (s->t[i] < s->last[i]);
    }
}

/* Takes each ray of `walking` to its next cell that has a tape, or out of its field, and empties
 * the list. Sets `ends` to where it will leave that cell. */
static void walk(Blocks *b, Walkers *w, RayList *walking, float *ends, RayList *arrived) {
    arrived->count = 0;
    for (int32_t first = 0, count = 0; first < walking->count; first += count) {
        const int32_t *rays = walking->rays + first;
        int32_t field = b->field[rays[0]], most = mini(TAPE_LANES, walking->count - first);
        Strollers s = {0};
        for (count = 0; count < most && b->field[rays[count]] == field; count++) {
            int32_t i = rays[count];
            set_lane(s.origin, count, get3(&w->origin, i));
            set_lane(s.direction, count, get3(&w->direction, i));
            set_lane(s.rates, count, get3(&w->rates, i));
            s.t[count] = w->t[i], s.last[count] = w->last[i];
        }
        stroll(&b->cells[field], &b->machine.scene->fields[field], &s);
        for (int32_t lane = 0; lane < count; lane++) {
            int32_t i = rays[lane];
            w->t[i] = s.t[lane], ends[i] = s.end[lane], b->tape[i] = s.node[lane];
            list_if(arrived, i, s.node[lane] >= 0);
        }
    }
    walking->count = 0;
}
