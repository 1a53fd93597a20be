/* The parts of ray-field intersection that the back ends share: ordering the fields along a ray,
 * one marching step, and finishing a hit. Each back end schedules them in its own way. */
#pragma once

#include "geometry/sdf/field.h"
#include "geometry/sdf/interpreter.h"
#include "geometry/sdf/marchers.h"
#include "geometry/sdf/octree.h"

/* A search for the next field goes this much further than the best so far, in relative terms, so
 * that rounding in the BVH cannot hide a tie. */
#define FIELD_TIE_MARGIN 0x1p-18f

/* The margin for rounding about a proxy mesh, as a fraction of the field's half size. */
#define PROXY_MARGIN 0x1p-12f

/* The longest first segment in a cell, in half sizes of the field: enough to cross the diagonal of
 * a finite one. A cell of an infinite field can be much longer. */
#define MAX_FIRST_SEGMENT 4

/* Keeps the tolerance positive, so that a value of exactly zero is not a hit. */
#define MIN_FIELD_TOLERANCE 1e-37f

/* Where a ray enters a field's bounds. */
typedef struct {
    float t;
    int32_t object; /* NONE before the first entry and after the last */
} FieldEntry;

/* Entries are ordered by distance, and then by object with NONE first. */
KERNEL bool entry_precedes(FieldEntry a, FieldEntry b) {
    return a.t < b.t || (a.t == b.t && (uint32_t)a.object + 1 < (uint32_t)b.object + 1);
}

/* The entry into an object's bounds if it lies between `after` and `best`; otherwise `best`. */
KERNEL FieldEntry earlier_field_entry(Bounds bounds, int32_t object, Vec3 origin,
                                      Vec3 inverse_direction, FieldEntry after, FieldEntry best) {
    Vec2 span = box_span(bounds, origin, inverse_direction);
    FieldEntry entry = {maxf(span.x * (1 - FIELD_ROUNDING), 0), object};
    return entry.t <= span.y && entry_precedes(after, entry) && entry_precedes(entry, best) ? entry
                                                                                            : best;
}

/* Rays against a proxy start this far outside the field's bounds, and marching starts this far
 * outside the proxy. */
KERNEL float proxy_margin(const Field *field) { return PROXY_MARGIN * max_component(field->half); }

/* FieldMarch.step on entering a cell that the ray crosses for `length`. */
KERNEL float initial_march_step(const Field *field, float length) {
    return needs_segment_bounds((MarcherKind)field->marcher)
               ? minf(length, MAX_FIRST_SEGMENT * max_component(field->half))
               : 0;
}

/* One step from the point p, at which lane i of the interpreter has just run the tape. */
KERNEL FieldMarch field_march_step(MarcherKind marcher, const Field *field, bool any_hit,
                                   FieldMarch s, Vec3 p, const TapeInterpreter *vm, int32_t i) {
    float value = result_of(vm)->value[i];
    float side = s.side = selectf(s.side == 0, selectf(value < 0, -1, 1), s.side);
    float epsilon = field_epsilon(max_component(field->half), p, s.t);
    float tolerance = minf(epsilon, field->tolerance) + MIN_FIELD_TOLERANCE;
    float clearance = side * value + tolerance;
    switch (marcher) {
    case MARCHER_SEGMENT: {
        Interval f = register_interval(result_of(vm), i);
        Interval bounds = interval(clearance, selectf(side > 0, f.low, -f.high) + tolerance,
                                   selectf(side > 0, f.high, -f.low) + tolerance);
        return segment_tracing_step(s, bounds, vm->continuous_fraction[i], epsilon, any_hit);
    }
    case MARCHER_SPHERE:
    case MARCHER_RELAXED:
        return sphere_tracing_step(s, clearance / field->lipschitz, field->relaxation, epsilon);
    case MARCHER_FIXED:
        return fixed_length_step(s, clearance, field->fixed_step, epsilon);
    }
    __builtin_unreachable();
}

/* Whether a ray has further to go in a field that it leaves at t_max. */
KERNEL bool march_continues(int32_t status, float t, float t_exit, float t_max) {
    return (status == FIELD_MARCHING) |
           ((status == FIELD_CELL_EXITED) & (t_exit < t_max) & (t < t_max));
}

/* A ray's closest hit so far. Only the final one is refined and given a normal. */
typedef struct {
    FieldRay ray;
    float t, side;
    int32_t tape; /* of the cell that it is in */
} MarchHit;

/* A uniform number in (0, 1) that depends only on the point. */
KERNEL float hash_position(Vec3 p) {
    return unit_float(hash_pair(hash_pair(bits_of(p.x), bits_of(p.y)), bits_of(p.z)));
}

/* Sets a lane's input for the run in ARITHMETIC_GRADIENT that finish_field_hit needs. */
KERNEL void set_input_to_hit(const Field *field, const MarchHit *hit, bool mixes_paints,
                             TapeInterpreter *vm, int32_t lane) {
    Vec3 p = advance(hit->ray.origin, hit->ray.direction, hit->t);
    set_input_point(vm, lane, p);
    vm->paint_sample[lane] =
        mixes_paints && field->paint_count > 1 ? hash_position(p) : DOMINANT_PAINT;
}

/* After that run: refines the hit, and stores ray i's distance, paint and surface point. */
KERNEL void finish_field_hit(const Field *field, const MarchHit *hit, const TapeInterpreter *vm,
                             int32_t lane, RayBatch *rays, int32_t i) {
    const Scene *scene = vm->scene;
    float size = max_component(field->half);
    float epsilon =
        field_epsilon(size, advance(hit->ray.origin, hit->ray.direction, hit->t), hit->t);
    Dual f = root_or_jump(hit->ray.direction, hit->side, result_dual(vm, lane),
                          nearest_jump(vm, lane), epsilon);
    FieldHit refined = refine_field_hit(hit->ray, hit->t, hit->side, f, size, epsilon);
    rays->t[i] = maxf(hit->ray.t_offset + hit->ray.t_scale * refined.t, 0);
    rays->part[i] = result_of(vm)->paint[lane];
    set_raw_surface(rays, i,
                    field_surface(scene, field, &scene->objects[rays->object[i]],
                                  &scene->materials[material_of_hit(scene, rays, i)], refined));
}
