/* Shadow maps: which one a point takes, and how dark it is by that. */
#include "realtime/lamp.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define MOST_KERNEL 32
#define STEEPEST 30 /* the slope at which the bias stops growing */
#define FADE 0.1f   /* of the reach */

#define LAMP_STRENGTH(X)                                                                           \
    X(EACH, Vec3, position)                                                                        \
    X(VALUE, Lamp, lamp)                                                                           \
    X(OUT, float, strength)
SHADER(lamp_strength, LAMP_STRENGTH) {
    in->strength[at.index] = arrival_from(&in->lamp, in->position[at.index]).strength;
}

/* The first that holds the point with its whole kernel; or -1 if there is none, or no need. */
#define CHOOSE_SHADOW_MAP(X)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(VALUE, Lamp, lamp)                                                                           \
    X(VALUE, Vec3, eye)                                                                            \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, float, kernel)                                                                        \
    X(TABLE, Viewpoint, viewpoints)                                                                \
    X(OUT, int32_t, choice)
SHADER(choose_shadow_map, CHOOSE_SHADOW_MAP) {
    Vec3 point = in->position[at.index];
    Arrival light = arrival_from(&in->lamp, point);
    in->choice[at.index] = -1;
    if (!(light.strength > 0 && dot(in->normal[at.index], light.toward) > 0 &&
          length(sub(point, in->eye)) < in->reach))
        return;
    float margin = 0.5f * in->kernel + 0.5f;
    for (int32_t n = 0; n < in->viewpoints.count; n++) {
        const Viewpoint *v = &in->viewpoints.rows[n];
        Vec3 p = film_place(v, point);
        if (p.z > 0 && minf(p.x, v->width - p.x) > margin && minf(p.y, v->height - p.y) > margin) {
            in->choice[at.index] = n;
            return;
        }
    }
}

/* How the depth of a plane through `place` changes from texel to texel. */
KERNEL Vec2 depth_slopes(const Viewpoint *v, Vec3 place, Vec3 normal) {
    Vec3 a = transform_transposed(v->from_film, normal);
    float rate = v->is_parallel > 0 ? -1 / a.z : -place.z / dot(a, vec3(place.x, place.y, 1));
    float most = STEEPEST * pixel_width(v, place.z);
    return vec2(clampf(a.x * rate, -most, most), clampf(a.y * rate, -most, most));
}

/* The length of a texel that lies within `half` of a place. */
KERNEL float overlap(int32_t texel, float place, float half) {
    float offset = (float)texel - place;
    return maxf(minf(offset + 1, half) - maxf(offset, -half), 0);
}

/* Each texel is compared with the receiver's own plane there (after Isidoro 2006). */
#define SHADOW_MAP(X)                                                                              \
    X(EACH, int32_t, choice)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, int32_t, number)                                                                      \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, float, depths)                                                                          \
    X(VALUE, Vec3, eye)                                                                            \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, int32_t, kernel)                                                                      \
    X(VALUE, float, bias)                                                                          \
    X(VALUE, float, slope_bias)                                                                    \
    X(VALUE, float, normal_offset)                                                                 \
    X(OUT, float, darkness)
SHADER(shadow_map, SHADOW_MAP) {
    if (in->choice[at.index] != in->number)
        return;
    const Viewpoint *v = &in->viewpoint;
    Vec3 point = in->position[at.index], normal = in->true_normal[at.index];
    float texel = pixel_width(v, film_place(v, point).z);
    Vec3 p = film_place(v, advance(point, normal, in->normal_offset * texel));
    Vec2 slopes = depth_slopes(v, p, normal);
    int32_t kernel = held(in->kernel, MOST_KERNEL + 1);
    float half = 0.5f * (float)kernel, depth = p.z - in->bias * texel, dark = 0, all = 0;
    int32_t left = whole(p.x - half), top = whole(p.y - half);
    for (int32_t y = top; y <= top + kernel; y++) {
        float tall = overlap(y, p.y, half), rise = slopes.y * ((float)y + 0.5f - p.y);
        for (int32_t x = left; x <= left + kernel; x++) {
            float weight = kernel ? tall * overlap(x, p.x, half) : 1;
            float slack = in->slope_bias * minf(rise + slopes.x * ((float)x + 0.5f - p.x), 0);
            dark += selectf(texel1(&in->depths, x, y) < depth + slack, weight, 0), all += weight;
        }
    }
    float fade = clampf((1 - length(sub(point, in->eye)) / in->reach) / FADE, 0, 1);
    in->darkness[at.index] = clampf(dark / all, 0, 1) * fade;
}
