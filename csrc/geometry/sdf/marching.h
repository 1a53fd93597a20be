/* One ray on its way through fields: from field to field, from cell to cell, and step by step. Each
 * device takes its rays through these in its own order. */
#pragma once

#include "geometry/sdf/field.h"
#include "geometry/sdf/interpreter.h"
#include "geometry/sdf/marchers.h"
#include "geometry/sdf/octree.h"

typedef struct {
    float t;
    int32_t object; /* NONE before the first, and after the last */
} FieldEntry;

/* Entries are in order of distance, and then of object. */
KERNEL bool precedes(FieldEntry a, FieldEntry b) {
    return a.t < b.t || (a.t == b.t && (uint32_t)a.object + 1 < (uint32_t)b.object + 1);
}

/* The entry into an object's bounds, if that comes between the two; otherwise `best`. */
KERNEL FieldEntry consider_field(Bounds bounds, int32_t object, Vec3 origin, Vec3 rates,
                                 FieldEntry after, FieldEntry best) {
    Vec2 span = box_span(bounds, origin, rates);
    FieldEntry entry = {maxf(span.x * (1 - 0x1p-20f), 0), object};
    return entry.t <= span.y && precedes(after, entry) && precedes(entry, best) ? entry : best;
}

/* A ray looks for a proxy from this far outside the bounds, and marches from as far outside that.
 */
KERNEL float proxy_pad(const Field *field) { return 0x1p-12f * max_component(field->half); }

typedef struct {
    FieldOctree cells;
    float root, past;
    bool is_infinite;
} Octree;

KERNEL Octree octree_of(const FieldOctree *cells, const Field *field) {
    return MAKE(Octree, *cells, root_of(field), 0.5f * CELL_OVERLAP * field->octree_half_size,
                field->is_infinite != 0);
}

/* Where a ray that is at p, t along it, leaves the leaf that it has found there. */
KERNEL float leaf_end(const Octree *tree, Descent at, Vec3 p, Vec3 origin, Vec3 rates, float t) {
    float root = tree->root, past = tree->past;
    bool beyond = is_beyond(root, tree->is_infinite, p);
    float end = minf(leaf_exit(root, past, beyond, at.x, at.level, p.x, origin.x, rates.x),
                     minf(leaf_exit(root, past, beyond, at.y, at.level, p.y, origin.y, rates.y),
                          leaf_exit(root, past, beyond, at.z, at.level, p.z, origin.z, rates.z)));
    return maxf(end, t * (1 + 0x1p-21f) + past);
}

/* A Stride's, with this far to go through a cell. */
KERNEL float first_length(const Field *field, float across) {
    return field->marcher == MARCHER_SEGMENT ? minf(across, 4 * max_component(field->half)) : 0;
}

/* The next stride from p, where lane i of the machine has run the tape. */
KERNEL Stride next_stride(MarcherKind marcher, const Field *field, bool any, Stride s, Vec3 p,
                          const TapeInterpreter *machine, int32_t i) {
    const Register *r = result_of(machine);
    float side = s.side = selectf(s.side == 0, selectf(r->value[i] < 0, -1, 1), s.side);
    float grain = grain_at(max_component(field->half), p, s.t);
    float tolerance = minf(grain, field->tolerance) + 1e-37f, gap = side * r->value[i] + tolerance;
    if (marcher == MARCHER_SEGMENT)
        return by_segments(s, gap, selectf(side > 0, r->part[0][i], -r->part[1][i]) + tolerance,
                           selectf(side > 0, r->part[1][i], -r->part[0][i]) + tolerance,
                           machine->reach[i], grain, any);
    if (marcher == MARCHER_FIXED)
        return by_fixed_steps(s, gap, field->stride, grain);
    return by_spheres(s, gap / field->lipschitz, field->stride, grain);
}

/* Whether a ray has further to go, in a field that it leaves at `last`. */
KERNEL bool marches_on(int32_t state, float t, float end, float last) {
    return (state == STRIDE_GOING) | ((state == STRIDE_LEFT) & (end < last) & (t < last));
}

/* A ray's nearest hit so far. */
typedef struct {
    FieldRay ray;
    float t, side;
    int32_t tape;
} Landing;

KERNEL float draw_at(Vec3 p) {
    return unit_float(hash_pair(hash_pair(bits_of(p.x), bits_of(p.y)), bits_of(p.z)));
}

/* Readies a lane of the machine to find the gradient there. */
KERNEL void aim_at_landing(const Field *field, const Landing *at, bool mixes_paints,
                           TapeInterpreter *m, int32_t lane) {
    Vec3 p = advance(at->ray.origin, at->ray.direction, at->t);
    set_point(m, lane, p);
    m->draw[lane] = mixes_paints && field->paint_count > 1 ? draw_at(p) : 0.5f;
}

/* Gives ray i its raw surface, once that is found. */
KERNEL void land(const Field *field, const Landing *at, const TapeInterpreter *m, int32_t lane,
                 RayBatch *rays, int32_t i) {
    const Scene *scene = m->scene;
    float size = max_component(field->half);
    float grain = grain_at(size, advance(at->ray.origin, at->ray.direction, at->t), at->t);
    Dual surface =
        surface_at(at->ray.direction, at->side, lane_result(m, lane), lane_jump(m, lane), grain);
    FieldHit hit = settle(at->ray, at->t, at->side, surface, size, grain);
    rays->t[i] = maxf(at->ray.start + at->ray.rate * hit.t, 0);
    rays->part[i] = result_of(m)->paint[lane];
    set_raw_surface(rays, i,
                    field_surface(scene, field, &scene->objects[rays->object[i]],
                                  &scene->materials[material_of_hit(scene, rays, i)], hit));
}
