/* The volume stack: which solids a path is inside, where dielectrics nest, touch and overlap
 * (Schmidt and Budge 2002). */
#pragma once

#include "scene/texture.h"

#define MAX_NESTING 63 /* with its count, a stack fills 256 bytes */

/* Objects in order of priority, so the last one fills the space. An object that overlaps itself may
 * be listed twice. */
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

/* False if the stack is full. */
KERNEL bool volume_stack_enter(const Scene *scene, VolumeStack *stack, int32_t object) {
    if (stack->count == MAX_NESTING)
        return false;
    const Object *objects = scene->objects;
    int32_t i = stack->count++;
    NOT_UNROLLED
    for (; i > 0 && objects[stack->object[i - 1]].priority > objects[object].priority; i--)
        stack->object[i] = stack->object[i - 1];
    stack->object[i] = object;
    return true;
}

/* False if the path was not inside the object. */
KERNEL bool volume_stack_leave(VolumeStack *stack, int32_t object) {
    int32_t i = stack->count - 1;
    while (i >= 0 && stack->object[i] != object)
        i--;
    if (i < 0)
        return false;
    NOT_UNROLLED
    for (stack->count--; i < stack->count; i++)
        stack->object[i] = stack->object[i + 1];
    return true;
}

/* The material that fills the space, ignoring the top `skip` objects. */
KERNEL int32_t current_medium(const Scene *scene, const VolumeStack *stack, int32_t skip) {
    return stack->count > skip ? scene->objects[stack->object[stack->count - 1 - skip]].material
                               : VACUUM;
}

/* The materials on the two sides of a dielectric boundary, in the path's order. */
typedef struct {
    int32_t before, beyond;
} Interface;

/* A boundary inside a solid of higher priority has that solid on both sides. Behind an open sheet
 * there is its own glass, even for a path that came round the edge. */
KERNEL Interface interface_at(const Scene *scene, const VolumeStack *stack, int32_t object,
                              bool entering) {
    int32_t top = stack->count > 0 ? stack->object[stack->count - 1] : NONE;
    int32_t here = current_medium(scene, stack, 0), own = scene->objects[object].material;
    Interface f = {here, here};
    if (top != NONE && scene->objects[top].priority > scene->objects[object].priority)
        return f;
    if (entering)
        f.beyond = own;
    else if (top == object)
        f.beyond = current_medium(scene, stack, 1);
    else
        f.before = own;
    return f;
}

/* Whether it is a null surface, which light crosses unchanged. */
KERNEL bool is_index_matched(const Scene *scene, Interface f) {
    const Material *a = &scene->materials[f.before], *b = &scene->materials[f.beyond];
    return a->ior == b->ior && a->ior_high == b->ior_high;
}

KERNEL bool is_dispersive(const Material *m) { return m->ior != m->ior_high; }

/* The index at the hero wavelength, which lies a fraction `bin_offset` across its bin. */
KERNEL float ior_at(const Scene *scene, const Material *m, int32_t bin, float bin_offset) {
    return mix(scene->spectra[m->ior].bin[bin].at[0], scene->spectra[m->ior_high].bin[bin].at[0],
               bin_offset);
}
