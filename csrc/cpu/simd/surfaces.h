/* Rays against surfaces: a few shapes and faces in SIMD, and the rest through hierarchies. */
#pragma once

#include "cpu/simd/climb.h"
#include "cpu/simd/faces.h"
#include "stages/cast.h"

KERNEL void test_lane(ShapeKind kind, const Object *object, int32_t index, Rays *rays, int32_t i) {
    ShapeHit hit = hit_shape(kind, object, get3(&rays->origin, i), get3(&rays->direction, i));
    bool nearer = hit.t < rays->t[i];
    rays->t[i] = minf(hit.t, rays->t[i]);
    rays->object[i] = picki(nearer, index, rays->object[i]);
    rays->part[i] = picki(nearer, hit.part, rays->part[i]);
}

KERNEL void test_all(ShapeKind kind, const Scene *scene, int32_t index, Rays *rays) {
    Object object = scene->objects[index];
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        test_lane(kind, &object, index, rays, i);
}

static void test_loose(const Bvh *bvh, Rays *rays, bool any) {
    const Scene *scene = bvh->scene;
    for (int32_t s = 0; s < bvh->loose_count; s++) {
        int32_t index = bvh->shapes[s];
        switch (scene->objects[index].shape) {
        case SHAPE_SPHERE:
            test_all(SHAPE_SPHERE, scene, index, rays);
            break;
        case SHAPE_BOX:
            test_all(SHAPE_BOX, scene, index, rays);
            break;
        case SHAPE_CYLINDER:
            test_all(SHAPE_CYLINDER, scene, index, rays);
            break;
        case SHAPE_TUBE:
            test_all(SHAPE_TUBE, scene, index, rays);
            break;
        case SHAPE_RECTANGLE:
            test_all(SHAPE_RECTANGLE, scene, index, rays);
            break;
        case SHAPE_LENS:
            test_all(SHAPE_LENS, scene, index, rays);
            break;
        default:
            test_all(SHAPE_DISK, scene, index, rays);
        }
    }
    if (bvh->loose_faces)
        test_loose_faces(bvh->loose_faces, rays, any);
}

/* A large mesh is not in the cache. Asking for all the faces, then all their vertices, lets the
 * loads overlap. */
KERNEL void prefetch_faces(const Scene *scene, const Rays *rays) {
    const Face *faces[WAVE];
    const Mesh *meshes[WAVE];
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

static void meet_nearest(const Bvh *bvh, Rays *rays, bool coherent) {
    test_loose(bvh, rays, false);
    climb_tree(&bvh->tree, rays, false);
    bvh_intersect(bvh, rays, coherent);
}

static void meet_any(const Bvh *bvh, Rays *rays) {
    if (bvh->loose_count > 0 || bvh->loose_faces) {
        clear_objects(rays);
        test_loose(bvh, rays, true);
        mark_all_blocked(rays);
    }
    climb_tree(&bvh->tree, rays, true);
    bvh_occluded(bvh, rays, false);
}

static void meet_surfaces(Casting casting, Rays *rays, bool any) {
    if (any) {
        meet_any(casting.bvh, rays);
        return;
    }
    meet_nearest(casting.bvh, rays, casting.is_coherent);
    if (casting.is_light && casting.bvh->outlets)
        meet_nearest(casting.bvh->outlets, rays, casting.is_coherent);
    if (casting.scene->count.faces > CACHED_FACES)
        prefetch_faces(casting.scene, rays);
}

static void cast(Casting casting, Rays *rays, Wanted wanted) { find_hits(casting, rays, wanted); }
