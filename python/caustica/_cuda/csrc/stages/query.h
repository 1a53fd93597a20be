/* The first hits of the caller's own rays, beyond any portals. */
#pragma once

#include "stages/foam.h"
#include "stages/instruments.h"

/* Embree has a faster way for packets of nearly parallel rays. */
STAGE bool looks_coherent(const Rays *rays) {
    int32_t last = mini(rays->count, 8) - 1;
    return dot(get3(&rays->direction, 0), get3(&rays->direction, last)) > 0.99f;
}

#define FOAM_TRIALS 32

STAGE void measure_foam(Casting casting, Rays *rays, QueryHit *hits) {
    const Scene *scene = casting.scene;
    Rays probes = {.count = 0};
    uint32_t bits[WAVE];
    for (uint32_t trial = 0; trial < FOAM_TRIALS; trial++) {
        for (int32_t i = 0; i < rays->count; i++)
            bits[i] = (2 * trial + 1) * (UINT32_MAX / (2 * FOAM_TRIALS));
        find_foam(casting, rays, bits, &probes);
        for (int32_t i = 0; i < rays->count; i++) {
            if (rays->object[i] != NONE && is_water(&scene->objects[rays->object[i]]) &&
                rays->part[i] == PART_FOAM) {
                hits[rays->owner[i]].foam += 1.f / FOAM_TRIALS;
                rays->part[i] = PART_SURFACE;
            }
        }
    }
}

STAGE void note_hit(const Scene *scene, const Query *query, const Rays *rays, int32_t i,
                    QueryHit *hit) {
    Surface s = surface_of(rays, i);
    hit->object = query->ids[rays->object[i]], hit->material = material_hit(scene, rays, i);
    hit->position = shift(query->shift, precise(s.position), 1);
    hit->normal = s.normal, hit->shading = s.shading;
    Color color = resolve_color(scene, scene->materials[hit->material].color, s.uv);
    hit->rgb = color.rgb, hit->row = color.row;
}

/* Notes where the rays that were cast end, and leaves those that go on through a portal. */
STAGE void note_hits(const Scene *scene, const Query *query, Rays *rays, QueryHit *hits,
                     Emergence *marks) {
    for (int32_t i = 0, count = drain(rays); i < count; i++) {
        int32_t owner = rays->owner[i];
        QueryHit *hit = &hits[owner];
        Vec3 direction = get3(&rays->direction, i);
        const Portal *portal = portal_for(scene, rays->object[i], direction, false);
        if (scene->count.fields > 0)
            hit->steps += rays->steps[i], hit->is_lost = rays->is_lost[i];
        hit->t += rays->object[i] == NONE ? INFINITY : rays->t[i];
        if (portal) {
            Emergence e = emerge(portal, get3(&rays->surfaces.position, i), direction);
            hit->portals++;
            hit->is_lost = goes_round(&marks[owner], e, hit->portals, portal->clearance) ||
                           hit->portals > MAX_PORTALS;
            hit->t += hit->is_lost ? INFINITY : e.step;
            if (!hit->is_lost)
                push_ray(rays, owner, e.origin, e.direction, FAR);
        } else if (rays->object[i] != NONE) {
            note_hit(scene, query, rays, i, hit);
        }
    }
}

STAGE Precise vector_at(const Vectors *rows, int64_t row) {
    double v[3];
    for (int axis = 0; axis < 3; axis++) {
        const char *at = rows->first + row * rows->strides[0] + axis * rows->strides[1];
        v[axis] = rows->is_double ? *(const double *)at : *(const float *)at;
    }
    return MAKE(Precise, v[0], v[1], v[2]);
}

STAGE bool is_finite(Precise p) { return isfinite(p.x) && isfinite(p.y) && isfinite(p.z); }

/* For any finite length but zero. */
STAGE Precise unit_of_any(Precise d) {
    double size = precise_dot(d, d);
    if (size > 1e-200 && size < 1e200)
        return precise_unit(d);
    return precise_unit(shift(MAKE(Precise, 0, 0, 0), d, size < 1 ? 0x1p600 : 0x1p-600));
}

/* For `count` rays from number `first`. */
STAGE void query_rays(Casting casting, const Query *query, int64_t first, int32_t count) {
    const Scene *scene = casting.scene;
    QueryHit *hits = query->hits + first;
    Rays rays = {.count = 0};
    for (int32_t i = 0; i < count; i++) {
        Precise origin = vector_at(&query->origins, first + i);
        Precise direction = unit_of_any(vector_at(&query->directions, first + i));
        if (!is_finite(origin) || !is_finite(direction)) {
            team_fail(casting.team, STATUS_BAD_RAY);
            return;
        }
        Launch ray = launch(scene->bounds, shift(origin, query->shift, -1), direction);
        bool usable = largest(absolute(ray.origin)) < FAR && length2(ray.direction) > 0.5f;
        hits[i] = MAKE(QueryHit, .position = {NAN, NAN, NAN}, .t = usable ? ray.skipped : INFINITY,
                       .object = NONE);
        if (usable)
            push_ray(&rays, i, ray.origin, ray.direction, FAR);
    }
    Emergence marks[WAVE];
    while (rays.count > 0 && !team_stopped(casting.team)) {
        casting.is_coherent = looks_coherent(&rays);
        cast(casting, &rays, FIRST_HIT);
        if (query->wants_foam && scene->has_foam)
            measure_foam(casting, &rays, hits);
        note_hits(scene, query, &rays, hits, marks);
    }
}
