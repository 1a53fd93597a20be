/* One ray through fields. */
#pragma once

#include "cuda/climb.cuh"
#include "cuda/tapes.cuh"

/* Narrows a line's span in a field's bounds to that from its first crossing of the proxy to its
 * last. */
KERNEL Vec2 proxy_span(const Field *field, FieldRay ray, Vec2 span) {
    float pad = proxy_pad(field);
    NOT_UNROLLED
    for (float way = 1; way >= -1; way -= 2) {
        Vec3 from = advance(ray.origin, ray.direction, (way > 0 ? span.x : span.y) - way * pad);
        float t = climb_faces(setting.forest.mesh_roots[field->proxy], from,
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
    Vec3 rates = inverse_of(ray.direction);
    for (; s->t < last; s->t = s->end) {
        Vec3 p = advance(ray.origin, ray.direction, s->t);
        Descent at = start_descent(&tree->cells, tree->root, tree->is_endless, p);
        while (at.node < NODE_INSIDE)
            at = descend(&tree->cells, at);
        s->end = minf(leaf_end(tree, at, p, ray.origin, rates, s->t), last);
        if (at.node >= 0)
            return at.node;
    }
    return NODE_OUTSIDE;
}

/* Shortens the ray if it hits the object, or runs out of steps there. */
KERNEL void march(Casting casting, int32_t index, bool any, Machine *m, Rays *rays,
                  Landing *landing) {
    const Object *object = &casting.scene->objects[index];
    const Field *field = &casting.scene->fields[object->mesh];
    const Cells *cells = &setting.forest.cells[object->mesh];
    FieldRay ray = field_ray(field, object, get3(&rays->origin, 0), get3(&rays->direction, 0));
    Vec2 span = box_span(field->bounds, ray.origin, inverse_of(ray.direction));
    Vec2 inner = WITH_INSTANCES && field->proxy != NONE && span.x < span.y
                     ? proxy_span(field, ray, span)
                     : span;
    float last = minf(minf(span.y, inner.y), (rays->t[0] - ray.start) / ray.rate);
    Stride s = {maxf(maxf(span.x, inner.x), 0), 0, 0, 0, 0, STRIDE_LEFT};
    int32_t roaming = field->marcher == MARCH_BY_SEGMENTS && !field->is_endless ? ROAMING_STEPS : 0;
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
        if (field->marcher == MARCH_BY_SEGMENTS)
            run_tape(OVER_SEGMENTS, object->mesh, tape, m);
        else
            run_tape(FOR_VALUES, object->mesh, tape, m);
        s = next_stride((Marcher)field->marcher, field, any, s, p, m, 0);
        rays->steps[0]++;
        if (gave_nan(m, 0))
            team_fail(casting.team, STATUS_UNDEFINED);
        bool goes_on = marches_on(s.state, s.t, s.end, last);
        bool is_lost = goes_on && (steps >= field->max_steps ||
                                   (steps % 64 == 0 && team_stopped(casting.team)));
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
    climb(setting.forest.fields, origin, direction, reach, [&](Piece piece) {
        best = consider_field({piece.corners.x, piece.corners.y}, piece.object, origin,
                              inverse_of(direction), after, best);
        reach = best.t * (1 + 0x1p-18f); /* so that ties are still met */
    });
    return best;
}

STAGE void meet_fields(Casting casting, Rays *rays, bool any) {
    Register registers[FIELD_REGISTERS > 0 ? FIELD_REGISTERS : FIXED_REGISTERS + 1];
    Machine m = {.scene = casting.scene, .count = 1, .busy = 1, .registers = registers};
    for (int n = 0; n < FIXED_REGISTERS; n++)
        registers[n] = {};
    Landing landing = {};
    rays->steps[0] = 0, rays->is_lost[0] = false;
    for (FieldEntry entry = {0, NONE};;) {
        entry = next_field(get3(&rays->origin, 0), get3(&rays->direction, 0), entry, rays->t[0]);
        if (entry.object == NONE)
            break;
        march(casting, entry.object, any, &m, rays, &landing);
    }
    if (any || rays->object[0] == NONE || !is_field(&casting.scene->objects[rays->object[0]]))
        return;
    int32_t row = casting.scene->objects[rays->object[0]].mesh;
    aim_at_landing(&casting.scene->fields[row], &landing, casting.mixes_paints, &m, 0);
    seed_gradients(&m);
    run_tape(FOR_GRADIENTS, row, landing.tape, &m);
    land(&casting.scene->fields[row], &landing, &m, 0, rays, 0);
}
