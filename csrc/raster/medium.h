/* Glass and water for shaders, packed by python/caustica/realtime/pipeline/media.py. */
#pragma once

#include "shading/fresnel.h"

#define MAX_DISTANCE 1e7f /* metres, in place of infinity */

typedef struct {
    Bounds box; /* of a water, up to its level */
    float is_water, ior;
} RasterMedium;

/* Depth of a point below a water's level; not positive if it is above or beside the water. */
KERNEL float depth_below(const RasterMedium *m, Vec3 p) {
    bool is_within =
        p.x >= m->box.low.x && p.x <= m->box.high.x && p.y >= m->box.low.y && p.y <= m->box.high.y;
    return is_within ? m->box.high.z - p.z : 0;
}

KERNEL float slab_exit(float low, float high, float from, float step) {
    return step == 0 ? MAX_DISTANCE : ((step > 0 ? high : low) - from) / step;
}

/* Distance from a point in a water, along a unit direction, to the boundary of the calm water. */
KERNEL float exit_distance(const RasterMedium *m, Vec3 p, Vec3 d) {
    Vec3 low = m->box.low, high = m->box.high;
    return clampf(
        min_component(vec3(slab_exit(low.x, high.x, p.x, d.x), slab_exit(low.y, high.y, p.y, d.y),
                           slab_exit(low.z, high.z, p.z, d.z))),
        0, MAX_DISTANCE);
}

/* The direction to a light from below calm water, given the direction from above. */
KERNEL Vec3 refracted_light_direction(const RasterMedium *m, Vec3 toward) {
    return normalize(negate(refract(toward, vec3(0, 0, 1), m->ior)));
}
