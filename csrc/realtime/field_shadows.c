/* The cones that are marched through a field, toward a lamp. */
#include "realtime/lamp.h"
#include "realtime/shader.h"

#define NARROWEST 1e-3f /* radians */
#define LONGEST 1e9f

/* In the field's own space. Its radius is `width` times the distance along it. */
typedef struct {
    Vec3 origin, direction;
    float width, start, end;
} Cone;

/* Keeps the part that touches the near side of a plane, from which its axis is gap + rate t. */
KERNEL void cut_cone(Cone *cone, float gap, float rate) {
    rate -= cone->width;
    if (rate < 0)
        cone->start = maxf(-gap / rate, cone->start);
    else
        cone->end = minf(-gap / maxf(rate, TINY), cone->end);
}

/* A cone that cannot touch the field's box ends before it starts. None is so wide as to touch the
 * plane that it leaves. A negative softness is the lamp's own. */
#define SHADOW_CONES(X)                                                                            \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, Lamp, lamp)                                                                           \
    X(VALUE, Vec3, eye)                                                                            \
    X(VALUE, Vec3, center)                                                                         \
    X(VALUE, Axes, to_field)                                                                       \
    X(VALUE, Axes, from_field)                                                                     \
    X(VALUE, Bounds, bounds)                                                                       \
    X(VALUE, float, softness)                                                                      \
    X(OUT, Cone, cones)
SHADER(shadow_cones, SHADOW_CONES) {
    Vec3 point = in->position[at.index], normal = in->true_normal[at.index];
    Arrival light = arrival_from(&in->lamp, point);
    if (!(light.strength > 0 && dot(in->normal[at.index], light.toward) > 0))
        return;
    float lift = 2e-4f * length(sub(point, in->eye)) + 1e-6f * length(point) + 1e-9f;
    Vec3 o = transform_transposed(in->to_field, sub(advance(point, normal, lift), in->center));
    Vec3 way = transform_transposed(in->to_field, light.toward), d = normalize_robust(way);
    float stretch = dot(way, d),
          cosine = dot(normalize_robust(transform_transposed(in->from_field, normal)), d);
    float width = minf(in->softness < 0 ? 2 * light.spread : in->softness, 0.9f * cosine);
    float end = in->lamp.is_parallel > 0 ? light.distance : light.distance - in->lamp.size;
    Cone cone = {o, d, maxf(width, NARROWEST), 4 * lift * stretch, minf(end * stretch, LONGEST)};
    Vec3 below = sub(in->bounds.low, o), above = sub(o, in->bounds.high);
    cut_cone(&cone, below.x, -d.x), cut_cone(&cone, above.x, d.x);
    cut_cone(&cone, below.y, -d.y), cut_cone(&cone, above.y, d.y);
    cut_cone(&cone, below.z, -d.z), cut_cone(&cone, above.z, d.z);
    in->cones[at.index] = cone;
}
