/* Intersects one thread's ray with the scene's fields. */
#pragma once

#include "backends/cuda/bvh_traversal.cuh"
#include "backends/cuda/sdf_tapes.cuh"

/* Checking for cancellation reads global memory, so it is done only once in this many steps. */
#define MARCH_STEPS_PER_POLL 64

/* Narrows a line's span in a field's bounds to that between its first and last crossings of the
 * proxy mesh, by casting a ray inward from each end. */
KERNEL Vec2 proxy_span(const Field *field, FieldRay ray, Vec2 span) {
    float margin = proxy_margin(field);
    NOT_UNROLLED
    for (float sense = 1; sense >= -1; sense -= 2) {
        Vec3 from =
            advance(ray.origin, ray.direction, (sense > 0 ? span.x : span.y) - sense * margin);
        float t = intersect_triangle_bvh(params.gpu_accel.mesh_roots[field->proxy], from,
                                         scale(ray.direction, sense), {FAR, NONE, NONE, vec2(0, 0)},
                                         false)
                      .t;
        if (t > 0.5f * FAR)
            return vec2(0, -1);
        span = sense > 0 ? vec2(span.x + t - 2 * margin, span.y)
                         : vec2(span.x, span.y - t + 2 * margin);
    }
    return span;
}

/* Advances a ray to its next cell with a tape, and returns the tape; NODE_OUTSIDE if none. */
KERNEL int32_t traverse_octree(const OctreeView *view, FieldRay ray, float t_max, FieldMarch *s) {
    Vec3 inverse_direction = safe_inverse3(ray.direction);
    for (; s->t < t_max; s->t = s->t_exit) {
        Vec3 p = advance(ray.origin, ray.direction, s->t);
        OctreeCursor leaf = octree_find_leaf(view, p);
        s->t_exit =
            minf(octree_leaf_exit(view, leaf, p, ray.origin, inverse_direction, s->t), t_max);
        if (node_has_tape(leaf.node))
            return leaf.node;
    }
    return NODE_OUTSIDE;
}

/* Shortens the ray if it hits object number `index`, or exceeds max_steps in it. */
KERNEL void march_field(CastContext context, int32_t index, bool any_hit, TapeInterpreter *vm,
                        RayBatch *rays, MarchHit *hit) {
    const Object *object = &context.scene->objects[index];
    const Field *field = &context.scene->fields[object->field];
    const FieldOctree *octree = &params.gpu_accel.octrees[object->field];
    FieldRay ray = field_ray(field, object, get3(&rays->origin, 0), get3(&rays->direction, 0));
    Vec2 span = box_span(field->bounds, ray.origin, safe_inverse3(ray.direction));
    Vec2 inner = WITH_INSTANCES && field->proxy != NONE && span.x < span.y
                     ? proxy_span(field, ray, span)
                     : span;
    float t_max = minf(minf(span.y, inner.y), (rays->t[0] - ray.t_offset) / ray.t_scale);
    FieldMarch s = {.t = maxf(maxf(span.x, inner.x), 0), .status = FIELD_CELL_EXITED};
    int32_t steps_before_octree =
        needs_segment_bounds((MarcherKind)field->marcher) && !field->is_infinite
            ? STEPS_BEFORE_OCTREE
            : 0;
    for (int32_t steps = 1, tape = NODE_OUTSIDE;; steps++) {
        if (s.status == FIELD_CELL_EXITED || steps == steps_before_octree + 1) {
            OctreeView view = octree_view(octree, field);
            s.t_exit = t_max;
            if (!(s.t < t_max) || (steps > steps_before_octree &&
                                   !node_has_tape(tape = traverse_octree(&view, ray, t_max, &s))))
                return;
            s.step = initial_march_step(field, s.t_exit - s.t);
            s.last_radius = 0, s.has_overshot = false;
        }
        Vec3 p = advance(ray.origin, ray.direction, s.t),
             end = advance(ray.origin, ray.direction, s.t + s.step);
        set_input_region(vm, 0, p, end, end);
        if (needs_segment_bounds((MarcherKind)field->marcher))
            run_tape(ARITHMETIC_SEGMENT, object->field, tape, vm);
        else
            run_tape(ARITHMETIC_VALUE, object->field, tape, vm);
        s = field_march_step((MarcherKind)field->marcher, field, any_hit, s, p, vm, 0);
        rays->steps[0]++;
        if (result_is_undefined(vm, 0))
            team_fail(context.team, STATUS_UNDEFINED);
        bool continues = march_continues(s.status, s.t, s.t_exit, t_max);
        bool is_unfinished =
            continues && (steps >= field->max_steps ||
                          (steps % MARCH_STEPS_PER_POLL == 0 && team_stopped(context.team)));
        if (is_unfinished || s.status == FIELD_HIT) {
            rays->t[0] = any_hit ? -1 : ray.t_offset + ray.t_scale * s.t;
            rays->object[0] = is_unfinished ? NONE : index, rays->is_unfinished[0] = is_unfinished;
            *hit = {ray, s.t, s.side, tape};
        }
        if (is_unfinished || !continues)
            return;
    }
}

/* The next field whose bounds a ray enters after `after` and before t_max. */
KERNEL FieldEntry next_field(Vec3 origin, Vec3 direction, FieldEntry after, float t_max) {
    FieldEntry best = {t_max, NONE};
    traverse(params.gpu_accel.fields, origin, direction, t_max, [&](Bvh4Primitive primitive) {
        best = earlier_field_entry(primitive.bounds, primitive.object, origin,
                                   safe_inverse3(direction), after, best);
        t_max = best.t * (1 + FIELD_TIE_MARGIN);
    });
    return best;
}

STAGE void intersect_fields(CastContext context, RayBatch *rays, bool any) {
    Register registers[FIELD_REGISTERS > 0 ? FIELD_REGISTERS : FIXED_REGISTERS + 1];
    TapeInterpreter vm = {.scene = context.scene, .count = 1, .active = 1, .registers = registers};
    for (int n = 0; n < FIXED_REGISTERS; n++)
        registers[n] = {};
    MarchHit hit = {};
    rays->steps[0] = 0, rays->is_unfinished[0] = false;
    for (FieldEntry entry = {0, NONE};;) {
        entry = next_field(get3(&rays->origin, 0), get3(&rays->direction, 0), entry, rays->t[0]);
        if (entry.object == NONE)
            break;
        march_field(context, entry.object, any, &vm, rays, &hit);
    }
    if (any || rays->object[0] == NONE || !is_field(&context.scene->objects[rays->object[0]]))
        return;
    int32_t row = context.scene->objects[rays->object[0]].field;
    set_input_to_hit(&context.scene->fields[row], &hit, context.mixes_paints, &vm, 0);
    seed_gradients(&vm);
    run_tape(ARITHMETIC_GRADIENT, row, hit.tape, &vm);
    finish_field_hit(&context.scene->fields[row], &hit, &vm, 0, rays, 0);
}
