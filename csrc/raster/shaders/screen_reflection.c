/* Screen-space reflection: rays marched through the depth buffer (McGuire and Mara 2014). */
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define MAX_STEPS 4096
#define MAX_BISECTIONS 20
#define NEAR_CLIP 0.01f /* of its starting depth, where a ray toward the camera ends */
#define MAX_LENGTH 1e4f /* of any other ray, in starting depths */

/* `thickness` is a constant in metres, and a fraction of the depth. */
#define MARCH_OPTIONS(X)                                                                           \
    X(VALUE, int32_t, steps)                                                                       \
    X(VALUE, int32_t, refinement)                                                                  \
    X(VALUE, Vec2, thickness)                                                                      \
    X(VALUE, float, edge_fade)                                                                     \
    X(VALUE, float, max_roughness)
#define SCREEN(X)                                                                                  \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, float, depths)                                                                          \
    X(MAP, Vec3, normals)                                                                          \
    X(MAP, Vec3, lit)
#define SCREEN_REFLECTION(X)                                                                       \
    MARCH_OPTIONS(X)                                                                               \
    SCREEN(X)                                                                                      \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, roughness)                                                                      \
    X(EACH, Vec3, fallback)                                                                        \
    X(OUT, Vec3, radiance)                                                                         \
    X(OUT, float, weight)
SHADER_ARGUMENTS(ReflectionArguments, SCREEN_REFLECTION);

/* A ray in screen space, for s in [0, 1]. z is the depth if parallel and otherwise its inverse, so
 * that it is linear in s. */
typedef struct {
    Vec3 start, span, direction;
    bool is_parallel;
} ScreenRay;

KERNEL Vec3 point_on(const ScreenRay *ray, float s) {
    Vec3 p = advance(ray->start, ray->span, s);
    return vec3(p.x, p.y, ray->is_parallel ? p.z : 1 / p.z);
}

/* The fraction of `span` that stays within [0, size]. */
KERNEL float fraction_within(float start, float span, float size) {
    return clampf((span > 0 ? size - start : start) / maxf(fabsf(span), TINY), 0, 1);
}

static ScreenRay screen_ray(const Viewpoint *v, Vec3 origin, Vec3 direction) {
    Vec3 start = project_to_film(v, origin);
    float depth_slope = dot(v->to_film.z, direction), distance = MAX_LENGTH * start.z;
    if (depth_slope < 0)
        distance = minf((NEAR_CLIP - 1) * start.z / depth_slope, distance);
    Vec3 end = project_to_film(v, advance(origin, direction, distance));
    if (!(v->is_parallel > 0))
        start.z = 1 / start.z, end.z = 1 / end.z;
    Vec3 span = sub(end, start);
    float on_screen = minf(fraction_within(start.x, span.x, v->width),
                           fraction_within(start.y, span.y, v->height));
    return (ScreenRay){start, scale(span, on_screen), direction, v->is_parallel > 0};
}

/* Back faces do not stop a ray, which also excludes the surface that it leaves. */
KERNEL bool is_behind(const ReflectionArguments *in, const ScreenRay *ray, float s) {
    Vec3 p = point_on(ray, s);
    int32_t x = (int32_t)clampf(p.x, 0, 1e9f), y = (int32_t)clampf(p.y, 0, 1e9f);
    return p.z > texel1(&in->depths, x, y) && dot(texel3(&in->normals, x, y), ray->direction) < 0;
}

/* The parameter s of the hit, or -1. */
static float march(const ReflectionArguments *in, const ScreenRay *ray) {
    float pixels = maxf(fabsf(ray->span.x), fabsf(ray->span.y));
    int32_t steps = mini(in->steps, (int32_t)clampf(pixels + 1, 1, MAX_STEPS));
    float stride = 1 / (float)maxi(steps, 1);
    bool was_behind = false;
    for (int32_t k = 0; k < steps; k++) {
        float before = (float)k * stride, after = before + stride;
        if (!is_behind(in, ray, after)) {
            was_behind = false;
            continue;
        }
        for (int32_t n = was_behind ? 0 : mini(in->refinement, MAX_BISECTIONS); n > 0; n--) {
            float middle = 0.5f * (before + after);
            *(is_behind(in, ray, middle) ? &after : &before) = middle;
        }
        Vec3 p = point_on(ray, after);
        float front = texel1(&in->depths, floor_to_int(p.x), floor_to_int(p.y));
        float back = front + in->thickness.x + in->thickness.y * front;
        if (minf(point_on(ray, before).z, p.z) <= back)
            return after;
        was_behind = true;
    }
    return -1;
}

SHADER_BODY(screen_reflection, ReflectionArguments, SCREEN_REFLECTION) {
    int64_t i = at.index;
    const Viewpoint *v = &in->viewpoint;
    in->radiance[i] = in->fallback[i];
    float weight = clampf(2 - 2 * in->roughness[i] / maxf(in->max_roughness, TINY), 0, 1);
    if (!(length2(in->reflected[i]) > 0 && weight > 0))
        return;
    ScreenRay ray = screen_ray(v, in->position[i], in->reflected[i]);
    float hit = march(in, &ray);
    if (hit < 0)
        return;
    Vec3 p = point_on(&ray, hit);
    float margin = minf(minf(p.x, v->width - p.x), minf(p.y, v->height - p.y));
    weight *= clampf(margin / maxf(in->edge_fade * minf(v->width, v->height), TINY), 0, 1);
    in->radiance[i] =
        mix3(in->fallback[i], texel3(&in->lit, floor_to_int(p.x), floor_to_int(p.y)), weight);
    in->weight[i] = weight;
}
