/* Sets up the cones that are sphere traced through an SDF toward a light. */
#include "raster/punctual_light.h"
#include "raster/shader.h"

#define MIN_WIDTH 1e-3f /* radians; keeps h / (t width) finite for a point light */
#define MAX_WIDTH 0.9f  /* of the cosine to the normal, so that a cone clears its own surface */
#define MAX_LENGTH 1e9f /* in the SDF's units, in place of infinity */
/* Terms of the origin's offset from its surface, against self-shadowing. */
#define VIEW_OFFSET 2e-4f     /* of the distance from the eye */
#define ROUNDING_OFFSET 1e-6f /* of the distance from the origin */
#define MIN_OFFSET 1e-9f      /* metres */
#define START_OFFSETS 4       /* the first sample's distance along the cone, in those offsets */

/* In the SDF's space. Its radius at distance t is width * t. */
typedef struct {
    Vec3 origin, direction;
    float width, start, end;
} ShadowCone;

/* Keeps the part that reaches a half space, which is distance + slope * t away from the axis. */
KERNEL void clip_cone(ShadowCone *cone, float distance, float slope) {
    slope -= cone->width;
    if (slope < 0)
        cone->start = maxf(-distance / slope, cone->start);
    else
        cone->end = minf(-distance / maxf(slope, TINY), cone->end);
}

/* A cone that misses the SDF's bounds has end <= start. A negative `softness` selects the light's
 * angular diameter. */
#define SHADOW_CONES(X)                                                                            \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, PunctualLight, light)                                                                 \
    X(VALUE, Vec3, eye)                                                                            \
    X(VALUE, Vec3, center)                                                                         \
    X(VALUE, Axes, to_field)                                                                       \
    X(VALUE, Axes, from_field)                                                                     \
    X(VALUE, Bounds, bounds)                                                                       \
    X(VALUE, float, softness)                                                                      \
    X(OUT, ShadowCone, cones)
SHADER(shadow_cones, SHADOW_CONES) {
    Vec3 point = in->position[at.index], normal = in->true_normal[at.index];
    IncidentLight incident = incident_light(&in->light, point);
    if (!(incident.attenuation > 0 && dot(in->normal[at.index], incident.toward) > 0))
        return;
    float offset =
        VIEW_OFFSET * length(sub(point, in->eye)) + ROUNDING_OFFSET * length(point) + MIN_OFFSET;
    Vec3 o = transform_transposed(in->to_field, sub(advance(point, normal, offset), in->center));
    Vec3 to_light = transform_transposed(in->to_field, incident.toward),
         d = normalize_robust(to_light);
    float length_scale = dot(to_light, d),
          cosine = dot(normalize_robust(transform_transposed(in->from_field, normal)), d);
    float width =
        minf(in->softness < 0 ? 2 * incident.angular_radius : in->softness, MAX_WIDTH * cosine);
    float end = in->light.is_parallel > 0 ? incident.distance : incident.distance - in->light.size;
    ShadowCone cone = {o, d, maxf(width, MIN_WIDTH), START_OFFSETS * offset * length_scale,
                       minf(end * length_scale, MAX_LENGTH)};
    Vec3 below = sub(in->bounds.low, o), above = sub(o, in->bounds.high);
    clip_cone(&cone, below.x, -d.x), clip_cone(&cone, above.x, d.x);
    clip_cone(&cone, below.y, -d.y), clip_cone(&cone, above.y, d.y);
    clip_cone(&cone, below.z, -d.z), clip_cone(&cone, above.z, d.z);
    in->cones[at.index] = cone;
}
