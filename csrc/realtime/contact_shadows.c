/* A short march through the z-buffer, toward a lamp. */
#include "realtime/lamp.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define MOST_STEPS 1024
#define REACH (1.f / 12) /* of the picture's height */
#define FADE 0.25f       /* of the reach */

/* A reach or a thickness of 0 is the default. A surface cannot shadow itself, since a caster must
 * stand above its plane. */
#define CONTACT_SHADOWS(X)                                                                         \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, float, z)                                                                              \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, float, depths)                                                                          \
    X(MAP, Vec3, positions)                                                                        \
    X(VALUE, Lamp, lamp)                                                                           \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, int32_t, steps)                                                                       \
    X(VALUE, float, thickness)                                                                     \
    X(OUT, float, light)
SHADER(contact_shadows, CONTACT_SHADOWS) {
    const Viewpoint *v = &in->viewpoint;
    Vec3 point = in->position[at.index], normal = in->true_normal[at.index];
    Arrival light = arrival_from(&in->lamp, point);
    in->light[at.index] = 1;
    if (!(light.strength > 0 && dot(in->normal[at.index], light.toward) > 0))
        return;
    float pixel = pixel_width(v, in->z[at.index]);
    float reach = in->reach > 0 ? in->reach : REACH * v->height * pixel;
    float thickness = in->thickness > 0 ? in->thickness : 0.5f * reach;
    int32_t steps = mini(in->steps, MOST_STEPS);
    for (int32_t step = 0; step < steps; step++) {
        float share = ((float)step + 0.5f) / (float)steps;
        Vec3 p = film_place(v, advance(point, light.toward, share * reach));
        if (share * reach >= light.distance || !is_on_film(v, p))
            return;
        int32_t x = whole(p.x), y = whole(p.y);
        float behind = p.z - texel1(&in->depths, x, y);
        if (behind > 0 && behind < thickness &&
            dot(sub(texel3(&in->positions, x, y), point), normal) > 0.25f * pixel) {
            in->light[at.index] = maxf(1 - (1 - share) / FADE, 0);
            return;
        }
    }
}
