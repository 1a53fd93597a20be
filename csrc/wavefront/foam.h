/* Deciding which hits on water are on foam: where a wave is breaking, or near a solid. */
#pragma once

#include "geometry/water/foam.h"
#include "wavefront/cast.h"

/* Turns a hit's PART_SURFACE into PART_FOAM, with the foam's coverage there as its probability.
 * `bits` has a random number for each ray. Short probe rays look for solids near the hits. */
STAGE void find_foam(CastContext context, RayBatch *rays, const uint32_t *bits, RayBatch *probes) {
    const Scene *scene = context.scene;
    Lanes(int32_t) near;
    Lanes(float) reach;
    LaneCount count = 0;
    for (int32_t i = 0; i < rays->count; i++) {
        const Object *object = &scene->objects[maxi(rays->object[i], 0)];
        if (rays->object[i] == NONE || !is_water(object) || rays->part[i] != PART_SURFACE ||
            scene->materials[object->material].foam == NONE ||
            unit_float(bits[i]) < FOAM_TRANSPARENCY)
            continue;
        const Water *water = &scene->waters[object->water];
        Vec2 p = vec2(rays->surfaces.position.x[i], rays->surfaces.position.y[i]);
        float threshold = foam_threshold(water, p);
        reach[i] = foam_probe_length(water, threshold);
        if (is_breaking(scene, water, p, rays->surfaces.strain[i], threshold))
            rays->part[i] = PART_FOAM;
        else if (reach[i] > 0)
            near[count++] = i;
    }
    for (int32_t probe = 0; probe < FOAM_PROBES; probe++) {
        probes->count = 0;
        for (int32_t n = 0; n < count; n++) {
            int32_t i = near[n];
            if (rays->part[i] != PART_FOAM)
                push_ray(probes, i, get3(&rays->surfaces.position, i),
                         foam_probe_direction(probe, unit_float(hash(bits[i]))), reach[i]);
        }
        cast(context, probes, ANY_SOLID);
        for (int32_t n = 0; n < probes->count; n++)
            if (probes->t[n] < 0)
                rays->part[probes->owner[n]] = PART_FOAM;
    }
}
