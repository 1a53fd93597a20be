/* A tiling picture of caustics, projected along the light. */
#include "realtime/lamp.h"
#include "realtime/medium.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

/* The texture lies on the water's level. Each of its layers is twice as blurred as the last. */
#define PROJECT_CAUSTICS(X)                                                                        \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, toward)                                                                          \
    X(VALUE, int32_t, id)                                                                          \
    X(VALUE, Medium, water)                                                                        \
    X(VALUE, Lamp, lamp)                                                                           \
    X(MAP, Vec3, texture)                                                                          \
    X(VALUE, float, tile)                                                                          \
    X(VALUE, float, full_depth)                                                                    \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, factor)
SHADER(project_caustics, PROJECT_CAUSTICS) {
    int64_t i = at.index;
    Vec3 point = in->position[i], even = vec3(1, 1, 1);
    float depth = depth_in(&in->water, point);
    in->factor[i] = even;
    if (in->object[i] < 0 || in->object[i] == in->id || !(depth > 0))
        return;
    Arrival light = arrival_from(&in->lamp, point);
    if (!(light.toward.z * light.distance > depth)) /* it is not above the water */
        return;
    Vec3 up = seen_from_below(&in->water, light.toward);
    Vec3 entry = advance(point, up, depth / maxf(up.z, 1e-3f));
    Vec2 uv = vec2(entry.x / in->tile, entry.y / in->tile);

    float footprint = pixel_width(&in->viewpoint, fabsf(film_place(&in->viewpoint, point).z)) /
                      sqrtf(maxf(fabsf(dot(in->true_normal[i], in->toward[i])), 1e-3f));
    float texels = clampf(footprint / in->tile * (float)in->texture.width, 1, 1e6f);
    float level = 1.442695f * fast_log(texels), sharp[3], soft[3];
    filter_tiled(&in->texture, uv, whole(level), 3, sharp);
    filter_tiled(&in->texture, uv, whole(level) + 1, 3, soft);
    Vec3 pattern = mix3(vec3(sharp[0], sharp[1], sharp[2]), vec3(soft[0], soft[1], soft[2]),
                        level - floorf(level));
    in->factor[i] = scale(mix3(even, pattern, minf(depth / in->full_depth, 1)),
                          1 - fresnel(minf(light.toward.z, 1), in->water.ior));
}
