/* Parallax occlusion mapping (Tatarchuk 2006): view and shadow rays through a height map. */
#include "raster/punctual_light.h"
#include "raster/shader.h"

#define MAX_STEPS 4096
#define MIN_COSINE 0.02f    /* to the normal; bounds the uv offset of grazing rays */
#define DEFAULT_DEPTH 0.05f /* of a tile's width */
#define SHADOW_BIAS 0.005f  /* of the depth, against acne */

/* The height map in one pixel's tangent space. From the back, its relief is inverted. */
typedef struct {
    const TextureMap *heights;
    Vec2 repeat;
    Vec3 normal, grad_u, grad_v; /* the gradients of u and v, in 1/m */
    float depth;                 /* metres; 0 where the surface has no uv */
    bool is_front;
} Relief;

static Relief relief_of(const TextureMap *heights, Vec2 repeat, float depth, Vec3 normal,
                        Vec3 along_u, Vec3 along_v, bool is_front) {
    Relief r = {heights, repeat, normal, {0, 0, 0}, {0, 0, 0}, 0, is_front};
    float area = dot(normal, cross(along_u, along_v));
    if (fabsf(area) > TINY) {
        r.grad_u = scale(cross(along_v, normal), 1 / area);
        r.grad_v = scale(cross(normal, along_u), 1 / area);
        r.depth = depth > 0 ? depth : DEFAULT_DEPTH * sqrtf(fabsf(area) / (repeat.x * repeat.y));
    }
    return r;
}

/* Depth of the relief below the surface, from 0 to 1. */
KERNEL float depth_at(const Relief *r, Vec2 uv) {
    float height;
    filter_tiled(r->heights, vec2(uv.x * r->repeat.x, uv.y * r->repeat.y), 0, 1, &height);
    return r->is_front ? 1 - height : height;
}

KERNEL Vec2 advance_uv(Vec2 uv, Vec2 step, float t) {
    return vec2(uv.x + step.x * t, uv.y + step.y * t);
}

/* The change in uv along an outgoing ray, while it rises through the full depth. */
KERNEL Vec2 parallax_offset(const Relief *r, Vec3 direction) {
    float distance = r->depth / maxf(dot(direction, r->normal), MIN_COSINE);
    return vec2(distance * dot(direction, r->grad_u), distance * dot(direction, r->grad_v));
}

/* By central differences across one texel. */
static Vec3 normal_at(const Relief *r, Vec2 uv) {
    Vec2 u = vec2(1 / (r->repeat.x * (float)r->heights->width), 0);
    Vec2 v = vec2(0, 1 / (r->repeat.y * (float)r->heights->height));
    float slope_u =
        (depth_at(r, advance_uv(uv, u, 0.5f)) - depth_at(r, advance_uv(uv, u, -0.5f))) / u.x;
    float slope_v =
        (depth_at(r, advance_uv(uv, v, 0.5f)) - depth_at(r, advance_uv(uv, v, -0.5f))) / v.y;
    return normalize_robust(
        advance(r->normal, advance(scale(r->grad_u, slope_u), r->grad_v, slope_v), r->depth));
}

/* A `depth` of 0 selects the default. */
#define RELIEF(X)                                                                                  \
    X(EACH, Vec2, uv)                                                                              \
    X(EACH, Vec3, along_u)                                                                         \
    X(EACH, Vec3, along_v)                                                                         \
    X(EACH, int32_t, is_front)                                                                     \
    X(MAP, float, heights)                                                                         \
    X(VALUE, Vec2, repeat)                                                                         \
    X(VALUE, float, depth)                                                                         \
    X(VALUE, int32_t, steps)

#define PARALLAX(X)                                                                                \
    RELIEF(X)                                                                                      \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, toward)                                                                          \
    X(OUT, Vec2, hit_uv)                                                                           \
    X(OUT, Vec3, relief_normal)                                                                    \
    X(OUT, float, hit_depth)
SHADER(parallax, PARALLAX) {
    int64_t i = at.index;
    Relief r = relief_of(&in->heights, in->repeat, in->depth, in->normal[i], in->along_u[i],
                         in->along_v[i], in->is_front[i]);
    Vec2 uv = in->uv[i], offset = parallax_offset(&r, in->toward[i]);
    int32_t steps = mini(in->steps, MAX_STEPS);
    float depth = 0, clearance = depth_at(&r, uv);
    for (int32_t k = 1; k <= steps && clearance > 0; k++) {
        float next = (float)k / (float)steps,
              next_clearance = depth_at(&r, advance_uv(uv, offset, -next)) - next;
        depth =
            next_clearance < 0 ? mix(depth, next, clearance / (clearance - next_clearance)) : next;
        clearance = next_clearance;
    }
    in->hit_uv[i] = advance_uv(uv, offset, -depth);
    in->relief_normal[i] = normal_at(&r, in->hit_uv[i]);
    in->hit_depth[i] = depth * r.depth;
}

/* `uv` is that of the view ray's hit. */
#define PARALLAX_SHADOW(X)                                                                         \
    RELIEF(X)                                                                                      \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, position)                                                                        \
    X(VALUE, PunctualLight, light)                                                                 \
    X(OUT, float, visibility)
SHADER(parallax_shadow, PARALLAX_SHADOW) {
    int64_t i = at.index;
    Relief r = relief_of(&in->heights, in->repeat, in->depth, in->true_normal[i], in->along_u[i],
                         in->along_v[i], in->is_front[i]);
    Vec2 uv = in->uv[i],
         offset = parallax_offset(&r, incident_light(&in->light, in->position[i]).toward);
    int32_t steps = r.depth > 0 ? mini(in->steps, MAX_STEPS) : 0;
    float depth = depth_at(&r, uv);
    for (int32_t k = 1; k <= steps; k++) {
        float height = (float)k / (float)steps;
        if (height > depth)
            break;
        if (depth_at(&r, advance_uv(uv, offset, height)) + SHADOW_BIAS < depth - height)
            return;
    }
    in->visibility[i] = 1;
}
