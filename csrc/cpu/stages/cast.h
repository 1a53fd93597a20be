/* Rays against the scene: a few shapes and faces in SIMD, and the rest through hierarchies. */
#pragma once

#include "cpu/stages/climb.h"
#include "cpu/stages/faces.h"
#include "cpu/stages/fields.h"
#include "cpu/stages/water.h"
#include "cpu/wave.h"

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

KERNEL void clear_objects(Rays *rays) {
    memset(rays->object, 0xff, sizeof(int32_t) * (size_t)rays->count); /* NONE */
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

KERNEL void finish_lane(const Rays *rays, Surfaces *out, int32_t i) {
    RawSurface raw = {vec3(0, 0, 0), get3(&out->normal, i), get3(&out->shading, i), vec2(0, 0),
                      get3(&out->slack, i)};
    Surface s = finish_surface(raw, negate(get3(&rays->direction, i)));
    set3(&out->normal, i, s.normal);
    set3(&out->shading, i, s.shading);
    out->margin[i] = s.margin;
}

#define CACHED_FACES 8192

/* Finds the first hit of every ray, and the surface there. */
static void cast(Casting casting, Rays *rays) {
    const Bvh *bvh = casting.bvh;
    const Scene *scene = bvh->scene;
    int32_t count = rays->count;
    clear_objects(rays);
    test_loose(bvh, rays, false);
    climb_tree(&bvh->tree, rays, false);
    bvh_intersect(bvh, rays, casting.is_coherent);
    if (casting.is_light && bvh->outlets) {
        test_loose(bvh->outlets, rays, false);
        climb_tree(&bvh->outlets->tree, rays, false);
        bvh_intersect(bvh->outlets, rays, casting.is_coherent);
    }
    for (int32_t i = 0; i < scene->count.waters; i++)
        meet_water(scene, &scene->waters[i], rays, false);
    if (bvh->field_count > 0)
        meet_fields(casting, rays, false);
    if (scene->count.faces > CACHED_FACES)
        prefetch_faces(scene, rays);
    for (int32_t i = 0; i < count; i++) {
        const Object *object = &scene->objects[maxi(rays->object[i], 0)];
        if (rays->object[i] != NONE && !is_water(object) && !is_field(object))
            set_raw_surface(rays, i, raw_surface_hit(scene, rays, i));
    }
    EACH_LANE (i, 0, count)
        finish_lane(rays, &rays->surfaces, i);
}

KERNEL Casting casting_of(const Wave *wave) {
    return (Casting){.bvh = wave->job->bvh, .team = wave->team, .mixes_paints = true};
}

KERNEL void count_steps(Wave *wave, const Rays *rays) {
    for (int32_t i = 0; wave->job->bvh->field_count > 0 && i < rays->count; i++) {
        wave->counts.steps += rays->steps[i];
        wave->counts.unfinished += rays->is_lost[i];
    }
}

static void cast_counted(Wave *wave, Casting casting, Rays *rays) {
    wave->counts.rays += rays->count;
    cast(casting, rays);
    count_steps(wave, rays);
}

KERNEL void mark_blocked(Rays *rays, int32_t i) {
    rays->t[i] = pick(rays->object[i] == NONE, rays->t[i], -1);
}

KERNEL void mark_all_blocked(Rays *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        mark_blocked(rays, i);
}

/* Makes t negative for each ray that something other than water blocks. */
static void occlude_solids(Casting casting, Rays *rays) {
    const Bvh *bvh = casting.bvh;
    if (bvh->loose_count > 0 || bvh->loose_faces) {
        clear_objects(rays);
        test_loose(bvh, rays, true);
        mark_all_blocked(rays);
    }
    climb_tree(&bvh->tree, rays, true);
    bvh_occluded(bvh, rays, false);
    if (bvh->field_count > 0)
        meet_fields(casting, rays, true);
}

/* The same for anything. Water is first, as it blocks most rays from under it at no cost. */
static void cast_shadows(Wave *wave, Rays *rays) {
    const Scene *scene = wave->job->scene;
    wave->counts.shadow_rays += rays->count;
    for (int32_t i = 0; i < scene->count.waters; i++) {
        clear_objects(rays);
        meet_water(scene, &scene->waters[i], rays, true);
        mark_all_blocked(rays);
    }
    occlude_solids(casting_of(wave), rays);
    count_steps(wave, rays);
}
