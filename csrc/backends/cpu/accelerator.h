/* The hierarchies over a scene.  */
#pragma once

#include "backends/cpu/bvh16.h"
#include "geometry/sdf/marching.h"
#include "geometry/sdf/octree_build.h"
#include "wavefront/wavefront.h"

/* Up to this many exact shapes stay out of the hierarchy: testing a whole wave against each in SIMD
 * is faster than Embree's callbacks. */
#define MAX_LOOSE_SHAPES 32

/* The smallest meshes stay out of the tree, up to this many faces in all. They are mostly floors
 * and walls, which every ray would have to visit. */
#define MAX_LOOSE_FACES 48

/* And so do this many fields. */
#define MAX_LOOSE_FIELDS 12

typedef struct {
    int32_t corner[3];
    Vec3 point, normal; /* of its plane */
} LooseFace;

typedef struct {
    int32_t count, corner_count;
    LooseFace faces[MAX_LOOSE_FACES];
    int32_t object[MAX_LOOSE_FACES], part[MAX_LOOSE_FACES];
    Vec3 corners[3 * MAX_LOOSE_FACES]; /* each place once */
} LooseFaces;

struct Accelerator {
    const Scene *scene;
    Tree tree;
    struct RTCSceneTy *top; /* instances, and shapes that are not loose; or NULL */
    int32_t *shapes;        /* the objects that are exact shapes; water is apart */
    int32_t shape_count, loose_count;
    LooseFaces *loose_faces; /* or NULL */
    int32_t loose_size;      /* the most faces in any of their meshes */
    int32_t packet;          /* the widest that this processor traces natively */

    bool is_of_outlets;          /* which only light meets */
    struct Accelerator *outlets; /* or NULL */

    struct {
        Bounds bounds;
        int32_t object;
    } *fields; /* the objects that are fields */
    int32_t field_count, register_count;
    struct RTCSceneTy *field_tree; /* NULL if they are loose */
    FieldOctree *cells;            /* these two are by the row of the field */
    struct RTCSceneTy **proxies;
};

KERNEL bool bvh_holds(const Accelerator *accel, const Object *object) {
    return accel->is_of_outlets == is_outlet(accel->scene, object);
}

/* How many faces of an object are loose; or else, are in the tree. */
KERNEL int32_t faces_held(const Accelerator *accel, int32_t index, bool is_loose) {
    const Object *object = &accel->scene->objects[index];
    if (object->shape != SHAPE_MESH || !bvh_holds(accel, object))
        return 0;
    int32_t faces = accel->scene->meshes[object->mesh].face_count;
    return (faces <= accel->loose_size) == is_loose ? faces : 0;
}

/* `scene` must outlive it. Whatever the status, free it with accelerator_free. */
Status accelerator_build(Accelerator *accel, const Scene *scene, ThreadTeam *team);
void accelerator_free(Accelerator *accel);

/* Both leave alone the rays that hit nothing within their t. For the rest, bvh_intersect fills in
 * the hit, and bvh_occluded only makes t negative. A ray whose t is negative is skipped. */
void bvh_intersect(const Accelerator *accel, RayBatch *rays, bool coherent);
void bvh_occluded(const Accelerator *accel, RayBatch *rays, bool coherent);

/* The next field in the tree whose bounds a ray enters, short of `far`. */
FieldEntry bvh_next_field(const Accelerator *accel, Vec3 origin, Vec3 direction, FieldEntry after,
                          float far);

/* Narrows a line's span in a field's bounds to that in its proxy. */
Vec2 bvh_proxy_span(const Accelerator *accel, int32_t field, Vec3 origin, Vec3 direction,
                    Vec2 span);

struct RTCGeometryTy;
void bvh_describe_fields(const Accelerator *accel, struct RTCGeometryTy *geometry);

const char *embree_version(void);
