/* Glass and water for shaders: python/caustica/realtime/_media.py makes them. */
#pragma once

#include "shading/fresnel.h"

#define ENDLESS 1e7f /* metres, in place of infinity */

typedef struct {
    Bounds box; /* of a water, up to its level */
    float is_water, ior;
} Medium;

/* How far a point is below a water's level; not positive if it is above or beside it. */
KERNEL float depth_in(const Medium *m, Vec3 p) {
    bool is_within =
        p.x >= m->box.low.x && p.x <= m->box.high.x && p.y >= m->box.low.y && p.y <= m->box.high.y;
    return is_within ? m->box.high.z - p.z : 0;
}

KERNEL float distance_to_end(float low, float high, float from, float step) {
    return step == 0 ? ENDLESS : ((step > 0 ? high : low) - from) / step;
}

/* From a point in a water, along a unit direction, to where it would leave if the water were calm.
 */
KERNEL float distance_out(const Medium *m, Vec3 p, Vec3 d) {
    Vec3 low = m->box.low, high = m->box.high;
    return clampf(min_component(vec3(distance_to_end(low.x, high.x, p.x, d.x),
                                     distance_to_end(low.y, high.y, p.y, d.y),
                                     distance_to_end(low.z, high.z, p.z, d.z))),
                  0, ENDLESS);
}

/* The way to a light as it appears from under calm water, given the way to it from above. */
KERNEL Vec3 seen_from_below(const Medium *m, Vec3 toward) {
    return normalize(negate(refract(toward, vec3(0, 0, 1), m->ior)));
}
