/* One ray through fields. */
#pragma once

#include "backends/cuda/bvh_traversal.cuh"
#include "backends/cuda/sdf_tapes.cuh"

/* Narrows a line's span in a field's bounds to that from its first crossing of the proxy to its
 * last. */
KERNEL Vec2 proxy_span(const Field *field, FieldRay ray, Vec2 span) {
    float pad = proxy_pad(field);
    NOT_UNROLLED
    for (float way = 1; way >= -1; way -= 2) {
        Vec3 from = advance(ray.origin, ray.direction, (way > 0 ? span.x : span.y) - way * pad);
        float t =
            intersect_triangle_bvh(params.gpu_accel.mesh_roots[field->proxy], from,
                                   scale(ray.direction, way), {FAR, NONE, NONE, vec2(0, 0)}, false)
                .t;
        if (t > 0.5f * FAR)
            return vec2(0, -1);
        span = way > 0 ? vec2(span.x + t - 2 * pad, span.y) : vec2(span.x, span.y - t + 2 * pad);
    }
    return span;
}

/* Takes a ray to its next cell that has a tape, and returns that; or NODE_OUTSIDE. */
KERNEL int32_t walk(const Octree *tree, FieldRay ray, float last, Stride *s) {
    Vec3 rates = safe_inverse3(ray.direction);
    for (; s->t < last; s->t = s->end) {
        Vec3 p = advance(ray.origin, ray.direction, s->t);
        Descent at = start_descent(&tree->cells, tree->root, tree->is_infinite, p);
        while (at.node < NODE_INSIDE)
            at = descend(&tree->cells, at);
        s->end = minf(leaf_end(tree, at, p, ray.origin, rates, s->t), last);
        if (at.node >= 0)
            return at.node;
    }
    return NODE_OUTSIDE;
}

/* Shortens the ray if it hits the object, or runs out of steps there. */
KERNEL void march(CastContext context, int32_t index, bool any, TapeInterpreter *m, RayBatch *rays,
                  Landing *landing) {
    const Object *object = &context.scene->objects[index];
    const Field *field = &context.scene->fields[object->field];
    const FieldOctree *cells = &params.gpu_accel.cells[object->field];
    FieldRay ray = field_ray(field, object, get3(&rays->origin, 0), get3(&rays->direction, 0));
    Vec2 span = box_span(field->bounds, ray.origin, safe_inverse3(ray.direction));
    Vec2 inner = WITH_INSTANCES && field->proxy != NONE && span.x < span.y
                     ? proxy_span(field, ray, span)
                     : span;
    float last = minf(minf(span.y, inner.y), (rays->t[0] - ray.start) / ray.rate);
    Stride s = {maxf(maxf(span.x, inner.x), 0), 0, 0, 0, 0, STRIDE_LEFT};
    int32_t roaming = field->marcher == MARCHER_SEGMENT && !field->is_infinite ? ROAMING_STEPS : 0;
    for (int32_t steps = 1, tape = NODE_OUTSIDE;; steps++) {
        if (s.state == STRIDE_LEFT || steps == roaming + 1) {
            Octree tree = octree_of(cells, field);
            s.end = last;
            if (!(s.t < last) || (steps > roaming && (tape = walk(&tree, ray, last, &s)) < 0))
                return;
            s.length = first_length(field, s.end - s.t), s.memory = 0;
        }
        Vec3 p = advance(ray.origin, ray.direction, s.t),
             end = advance(ray.origin, ray.direction, s.t + s.length);
        set_region(m, 0, p, end, end);
        if (field->marcher == MARCHER_SEGMENT)
            run_tape(OVER_SEGMENTS, object->field, tape, m);
        else
            run_tape(FOR_VALUES, object->field, tape, m);
        s = next_stride((MarcherKind)field->marcher, field, any, s, p, m, 0);
        rays->steps[0]++;
        if (gave_nan(m, 0))
            team_fail(context.team, STATUS_UNDEFINED);
        bool goes_on = marches_on(s.state, s.t, s.end, last);
        bool is_lost = goes_on && (steps >= field->max_steps ||
                                   (steps % 64 == 0 && team_stopped(context.team)));
        if (is_lost || s.state == STRIDE_HIT) {
            rays->t[0] = any ? -1 : ray.start + ray.rate * s.t;
            rays->object[0] = is_lost ? NONE : index, rays->is_lost[0] = is_lost;
            *landing = {ray, s.t, s.side, tape};
        }
        if (is_lost || !goes_on)
            return;
    }
}

/* The next field whose bounds a ray enters, short of `far`. */
KERNEL FieldEntry next_field(Vec3 origin, Vec3 direction, FieldEntry after, float far) {
    FieldEntry best = {far, NONE};
    float reach = far;
    traverse(params.gpu_accel.fields, origin, direction, reach, [&](Bvh4Primitive piece) {
        best = consider_field({piece.corners.x, piece.corners.y}, piece.object, origin,
                              safe_inverse3(direction), after, best);
        reach = best.t * (1 + 0x1p-18f); /* so that ties are still met */
    });
    return best;
}

STAGE void intersect_fields(CastContext context, RayBatch *rays, bool any) {
    Register registers[FIELD_REGISTERS > 0 ? FIELD_REGISTERS : FIXED_REGISTERS + 1];
    TapeInterpreter m = {.scene = context.scene, .count = 1, .busy = 1, .registers = registers};
    for (int n = 0; n < FIXED_REGISTERS; n++)
        registers[n] = {};
    Landing landing = {};
    rays->steps[0] = 0, rays->is_lost[0] = false;
    for (FieldEntry entry = {0, NONE};;) {
        entry = next_field(get3(&rays->origin, 0), get3(&rays->direction, 0), entry, rays->t[0]);
        if (entry.object == NONE)
            break;
        march(context, entry.object, any, &m, rays, &landing);
    }
    if (any || rays->object[0] == NONE || !is_field(&context.scene->objects[rays->object[0]]))
        return;
    int32_t row = context.scene->objects[rays->object[0]].field;
    aim_at_landing(&context.scene->fields[row], &landing, context.mixes_paints, &m, 0);
    seed_gradients(&m);
    run_tape(FOR_GRADIENTS, row, landing.tape, &m);
    land(&context.scene->fields[row], &landing, &m, 0, rays, 0);
}
