/* Absorption and single scattering along straight lines, in closed form. */
#include "realtime/lamp.h"
#include "realtime/medium.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"
#include "shading/medium.h"

#define SKY_SLANT 1.17f /* the mean path of an even sky's light, for each metre down in water */

typedef struct {
    Vec3 extinction, scattering; /* in 1/m */
    float anisotropy;
} Turbidity;

KERNEL Vec3 left_after(Vec3 extinction, float distance) {
    Vec3 depth = scale(extinction, distance);
    return vec3(exp_neg(depth.x), exp_neg(depth.y), exp_neg(depth.z));
}

/* The integral of exp(-rate s), from 0 to `distance`. */
KERNEL float faded_length(float rate, float distance) {
    return rate * distance < 1e-3f ? distance : (1 - exp_neg(rate * distance)) / rate;
}

/* Of a stretch that leads away from the viewer: the share of light that it keeps, and the light of
 * the suns and the sky that it adds. In water, theirs fades with depth. */
#define HAZE(X)                                                                                    \
    X(EACH, int32_t, medium)                                                                       \
    X(EACH, Vec3, start)                                                                           \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, float, distance)                                                                       \
    X(TABLE, Medium, media)                                                                        \
    X(TABLE, Turbidity, turbidities)                                                               \
    X(TABLE, Lamp, suns)                                                                           \
    X(VALUE, Vec3, sky)                                                                            \
    X(OUT, Vec3, kept)                                                                             \
    X(OUT, Vec3, glow)
SHADER(haze, HAZE) {
    int64_t i = at.index;
    int32_t number = in->medium[i];
    float distance = clampf(in->distance[i], 0, ENDLESS);
    in->kept[i] = vec3(1, 1, 1);
    if (number < 1 || number >= mini(in->media.count, in->turbidities.count) || distance == 0)
        return;
    const Medium *m = &in->media.rows[number];
    Turbidity t = in->turbidities.rows[number];
    in->kept[i] = left_after(t.extinction, distance);
    if (!(max_component(t.scattering) > 0))
        return;
    Vec3 source = scale(in->sky, (1 - t.anisotropy) * (m->is_water > 0 ? SKY_SLANT / 4 : 1));
    for (const Lamp *sun = in->suns.rows; sun < in->suns.rows + in->suns.count; sun++) {
        Vec3 above = negate(sun->direction), way = above;
        float share = 1;
        if (m->is_water > 0) {
            way = seen_from_below(m, above);
            share = above.z > 0 ? (1 - fresnel(above.z, m->ior)) * above.z / maxf(way.z, TINY) : 0;
        }
        share *= phase(t.anisotropy, 1 + dot(way, in->toward[i]));
        source = advance(source, sun->color, share);
    }
    Vec3 rate = t.extinction;
    if (m->is_water > 0) {
        source = mul3(source, left_after(rate, maxf(depth_in(m, in->start[i]), 0)));
        rate = scale(rate, maxf(1 + in->toward[i].z, 0));
    }
    Vec3 lengths = vec3(faded_length(rate.x, distance), faded_length(rate.y, distance),
                        faded_length(rate.z, distance));
    in->glow[i] = mul3(mul3(source, t.scattering), lengths);
}

/* The share of a lamp's light that reaches points in a water; or with no lamp, the sky's. */
#define WAY_DOWN(X)                                                                                \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(VALUE, int32_t, id)                                                                          \
    X(VALUE, Medium, water)                                                                        \
    X(VALUE, Vec3, extinction)                                                                     \
    X(TABLE, Lamp, lamps)                                                                          \
    X(OUT, Vec3, kept)
SHADER(way_down, WAY_DOWN) {
    int64_t i = at.index;
    const Medium *water = &in->water;
    Vec3 point = in->position[i];
    in->kept[i] = vec3(1, 1, 1);
    if (in->object[i] < 0 || in->object[i] == in->id || !(depth_in(water, point) > 0))
        return;
    point.z = maxf(point.z, water->box.low.z);
    float distance = SKY_SLANT * depth_in(water, point);
    if (in->lamps.count) {
        Arrival light = arrival_from(in->lamps.rows, point);
        distance = distance_out(water, point, light.toward);
        if (light.distance <= distance)
            distance = light.distance;
        else if (light.toward.z > 0)
            distance = distance_out(water, point, seen_from_below(water, light.toward));
    }
    in->kept[i] = left_after(in->extinction, maxf(distance, 0));
}

/* For rays that start in a water, below `top`: where, and how far they go in it. They start at the
 * viewer or the clipping plane, and end at `z`, which `is_surface` of the water or is not. */
#define SUBMERGED(X)                                                                               \
    X(EACH, float, z)                                                                              \
    X(EACH, int32_t, is_surface)                                                                   \
    X(VALUE, Medium, water)                                                                        \
    X(VALUE, float, top)                                                                           \
    X(VALUE, Vec4, clip)                                                                           \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, start)                                                                            \
    X(OUT, float, distance)
SHADER(submerged, SUBMERGED) {
    int64_t i = at.index;
    float x = (float)at.x + 0.5f, y = (float)at.y + 0.5f;
    Vec3 start = film_point(&in->viewpoint, x, y, 0), way = film_ray(&in->viewpoint, x, y);
    Vec3 end = film_point(&in->viewpoint, x, y, minf(in->z[i], ENDLESS));
    Vec3 normal = vec3(in->clip.x, in->clip.y, in->clip.z);
    float height = dot(normal, start) + in->clip.w;
    if (height < 0)
        start = advance(start, way, minf(-height / maxf(dot(normal, way), TINY), ENDLESS));
    Medium raised = in->water;
    raised.box.high.z = in->top;
    if (!(depth_in(&raised, start) > 0 && start.z >= raised.box.low.z))
        return;
    float distance = maxf(dot(sub(end, start), way), 0);
    in->start[i] = start;
    in->distance[i] =
        in->is_surface[i] ? distance : minf(distance, distance_out(&in->water, start, way));
}
