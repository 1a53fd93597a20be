/* Which hits on water are on its foam. */
#pragma once

#include "kernel/foam.h"
#include "stages/cast.h"

/* Turns PART_SURFACE into PART_FOAM, at random by the foam's cover. `bits` has a number for each
 * ray. */
STAGE void find_foam(Casting casting, Rays *rays, const uint32_t *bits, Rays *probes) {
    const Scene *scene = casting.scene;
    Lanes(int32_t) near;
    Lanes(float) reach;
    Count count = 0;
    for (int32_t i = 0; i < rays->count; i++) {
        const Object *object = &scene->objects[maxi(rays->object[i], 0)];
        if (rays->object[i] == NONE || !is_water(object) || rays->part[i] != PART_SURFACE ||
            scene->materials[object->material].foam == NONE || unit_float(bits[i]) < FOAM_GAPS)
            continue;
        const Water *water = &scene->waters[object->mesh];
        Vec2 p = vec2(rays->surfaces.position.x[i], rays->surfaces.position.y[i]);
        float lace = lace_at(water, p);
        reach[i] = feeler_length(water, lace);
        if (breaks(scene, water, p, rays->surfaces.u[i], lace))
            rays->part[i] = PART_FOAM;
        else if (reach[i] > 0)
            near[count++] = i;
    }
    for (int32_t feeler = 0; feeler < FOAM_FEELERS; feeler++) {
        probes->count = 0;
        for (int32_t n = 0; n < count; n++) {
            int32_t i = near[n];
            if (rays->part[i] != PART_FOAM)
                push_ray(probes, i, get3(&rays->surfaces.position, i),
                         feeler_direction(feeler, unit_float(hash(bits[i]))), reach[i]);
        }
        cast(casting, probes, ANY_SOLID);
        for (int32_t n = 0; n < probes->count; n++)
            if (probes->t[n] < 0)
                rays->part[probes->owner[n]] = PART_FOAM;
    }
}
