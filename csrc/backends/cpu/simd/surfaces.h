/* Rays against surfaces: a few shapes and faces in SIMD, and the rest through hierarchies. */
#pragma once

#include "backends/cpu/simd/brute_force.h"
#include "backends/cpu/simd/bvh_traversal.h"
#include "wavefront/cast.h"

KERNEL void test_lane(ShapeKind kind, const Object *object, int32_t index, RayBatch *rays,
                      int32_t i) {
    ShapeHit hit = shape_intersect(kind, object, get3(&rays->origin, i), get3(&rays->direction, i));
    bool nearer = hit.t < rays->t[i];
    rays->t[i] = minf(hit.t, rays->t[i]);
    rays->object[i] = selecti(nearer, index, rays->object[i]);
    rays->part[i] = selecti(nearer, hit.part, rays->part[i]);
}

KERNEL void test_all(ShapeKind kind, const Scene *scene, int32_t index, RayBatch *rays) {
    Object object = scene->objects[index];
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        test_lane(kind, &object, index, rays, i);
}

/* One SIMD loop for each kind, in which the kind is a constant. */
#define SHAPE_LOOP(kind)                                                                           \
    case kind:                                                                                     \
        test_all(kind, scene, index, rays);                                                        \
        break;

static void test_loose(const Accelerator *accel, RayBatch *rays, bool any) {
    const Scene *scene = accel->scene;
    for (int32_t s = 0; s < accel->loose_count; s++) {
        int32_t index = accel->shapes[s];
        switch (scene->objects[index].shape) {
            EACH_ANALYTIC_SHAPE(SHAPE_LOOP)
            EACH_NON_ANALYTIC_SHAPE(SHAPE_CASE) break;
        }
    }
    if (accel->loose_faces)
        test_loose_faces(accel->loose_faces, rays, any);
}

/* A large mesh is not in the cache. Asking for all the faces, then all their vertices, lets the
 * loads overlap. */
KERNEL void prefetch_faces(const Scene *scene, const RayBatch *rays) {
    const Face *faces[WAVEFRONT_SIZE];
    const Mesh *meshes[WAVEFRONT_SIZE];
    int32_t count = 0;
    for (int32_t i = 0; i < rays->count; i++) {
        if (rays->object[i] != NONE && is_mesh(&scene->objects[rays->object[i]])) {
            meshes[count] = &scene->meshes[scene->objects[rays->object[i]].mesh];
            faces[count] = &scene->faces[meshes[count]->first_face + rays->part[i]];
            __builtin_prefetch(faces[count++]);
        }
    }
    for (int32_t i = 0; i < count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            __builtin_prefetch(
                &scene->vertices[meshes[i]->first_vertex + faces[i]->vertex[corner]]);
            if (meshes[i]->first_normal != NONE)
                __builtin_prefetch(
                    &scene->normals[meshes[i]->first_normal + faces[i]->vertex[corner]]);
        }
    }
}

#define CACHED_FACES 8192

static void meet_nearest(const Accelerator *accel, RayBatch *rays, bool coherent) {
    test_loose(accel, rays, false);
    intersect_bvh16(&accel->tree, rays, false);
    bvh_intersect(accel, rays, coherent);
}

static void meet_any(const Accelerator *accel, RayBatch *rays) {
    if (accel->loose_count > 0 || accel->loose_faces) {
        clear_objects(rays);
        test_loose(accel, rays, true);
        mark_all_blocked(rays);
    }
    intersect_bvh16(&accel->tree, rays, true);
    bvh_occluded(accel, rays, false);
}

static void intersect_surfaces(CastContext context, RayBatch *rays, bool any) {
    if (any) {
        meet_any(context.accel, rays);
        return;
    }
    meet_nearest(context.accel, rays, context.is_coherent);
    if (context.is_light && context.accel->outlets)
        meet_nearest(context.accel->outlets, rays, context.is_coherent);
    if (context.scene->count.faces > CACHED_FACES)
        prefetch_faces(context.scene, rays);
}

static void cast(CastContext context, RayBatch *rays, HitKind wanted) {
    find_hits(context, rays, wanted);
}
