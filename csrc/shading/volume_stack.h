/* Which glass a path is inside, where solids nest, touch and overlap (Schmidt and Budge 2002). */
#pragma once

#include "scene/texture.h"

#define MAX_NESTING 63

/* Objects in order of rank, so the last one fills the space. An object that overlaps itself may be
 * listed twice. */
typedef struct {
    int32_t count;
    int32_t object[MAX_NESTING];
} VolumeStack;

KERNEL void copy_volume_stack(VolumeStack *to, const VolumeStack *from) {
    to->count = from->count;
    NOT_UNROLLED
    for (int32_t i = 0; i < from->count; i++)
        to->object[i] = from->object[i];
}

/* False if there is no room. */
KERNEL bool volume_stack_enter(const Scene *scene, VolumeStack *in, int32_t object) {
    if (in->count == MAX_NESTING)
        return false;
    int32_t i = in->count++;
    NOT_UNROLLED
    for (; i > 0 && scene->objects[in->object[i - 1]].priority > scene->objects[object].priority;
         i--)
        in->object[i] = in->object[i - 1];
    in->object[i] = object;
    return true;
}

/* False if the path was not inside it. */
KERNEL bool volume_stack_leave(VolumeStack *in, int32_t object) {
    int32_t i = in->count - 1;
    while (i >= 0 && in->object[i] != object)
        i--;
    if (i < 0)
        return false;
    NOT_UNROLLED
    for (in->count--; i < in->count; i++)
        in->object[i] = in->object[i + 1];
    return true;
}

/* The material that fills the space, were the last `skip` objects left. */
KERNEL int32_t current_medium(const Scene *scene, const VolumeStack *in, int32_t skip) {
    return in->count > skip ? scene->objects[in->object[in->count - 1 - skip]].material : VACUUM;
}

typedef struct {
    int32_t before, beyond; /* materials */
} Interface;

/* What lies on the two sides of the surface of a glass object. Behind an open sheet there is its
 * glass, even for a path that came round the edge. */
KERNEL Interface interface_at(const Scene *scene, const VolumeStack *in, int32_t object,
                              bool entering) {
    int32_t top = in->count > 0 ? in->object[in->count - 1] : NONE;
    int32_t here = current_medium(scene, in, 0), own = scene->objects[object].material;
    Interface f = {here, here};
    if (top != NONE && scene->objects[top].priority > scene->objects[object].priority)
        return f;
    if (entering)
        f.beyond = own;
    else if (top == object)
        f.beyond = current_medium(scene, in, 1);
    else
        f.before = own;
    return f;
}

/* With the same index on both sides, light goes straight on. */
KERNEL bool is_index_matched(const Scene *scene, Interface f) {
    const Material *a = &scene->materials[f.before], *b = &scene->materials[f.beyond];
    return a->ior == b->ior && a->ior_high == b->ior_high;
}

KERNEL bool is_dispersive(const Material *m) { return m->ior != m->ior_high; }

/* The index at the hero wavelength, which lies a share `within` of the way across its bin. */
KERNEL float ior_at(const Scene *scene, const Material *m, int32_t bin, float within) {
    return mix(scene->spectra[m->ior].bin[bin].at[0], scene->spectra[m->ior_high].bin[bin].at[0],
               within);
}
