/* Parallax occlusion mapping: rays and shadows in a height map under a flat surface. */
#include "realtime/lamp.h"
#include "realtime/shader.h"

#define MOST_STEPS 4096
#define LEAST_COSINE 0.02f /* a flatter ray is taken to be this steep */
#define USUAL_DEPTH 0.05f  /* of a tile's width */
#define SHADOW_BIAS 0.005f /* of the depth */

/* The height map at one pixel. From behind, its hollows are bumps. */
typedef struct {
    const Map *heights;
    Vec2 repeat;
    Vec3 normal, u_rate, v_rate; /* the gradients of u and v, in 1/m */
    float depth;                 /* metres; 0 where the surface has no uv */
    bool is_front;
} Relief;

static Relief relief_of(const Map *heights, Vec2 repeat, float depth, Vec3 normal, Vec3 along_u,
                        Vec3 along_v, bool is_front) {
    Relief r = {heights, repeat, normal, {0, 0, 0}, {0, 0, 0}, 0, is_front};
    float area = dot(normal, cross(along_u, along_v));
    if (fabsf(area) > TINY) {
        r.u_rate = scale(cross(along_v, normal), 1 / area);
        r.v_rate = scale(cross(normal, along_u), 1 / area);
        r.depth = depth > 0 ? depth : USUAL_DEPTH * sqrtf(fabsf(area) / (repeat.x * repeat.y));
    }
    return r;
}

/* How far under the surface it lies, from 0 to 1. */
KERNEL float sunk_at(const Relief *r, Vec2 uv) {
    float height;
    filter_tiled(r->heights, vec2(uv.x * r->repeat.x, uv.y * r->repeat.y), 0, 1, &height);
    return r->is_front ? 1 - height : height;
}

KERNEL Vec2 moved(Vec2 uv, Vec2 step, float t) {
    return vec2(uv.x + step.x * t, uv.y + step.y * t);
}

/* The change in uv while a ray that leaves the surface rises through the whole depth. */
KERNEL Vec2 drift_of(const Relief *r, Vec3 direction) {
    float reach = r->depth / maxf(dot(direction, r->normal), LEAST_COSINE);
    return vec2(reach * dot(direction, r->u_rate), reach * dot(direction, r->v_rate));
}

/* By differences across one texel. */
static Vec3 normal_at(const Relief *r, Vec2 uv) {
    Vec2 u = vec2(1 / (r->repeat.x * (float)r->heights->width), 0);
    Vec2 v = vec2(0, 1 / (r->repeat.y * (float)r->heights->height));
    float by_u = (sunk_at(r, moved(uv, u, 0.5f)) - sunk_at(r, moved(uv, u, -0.5f))) / u.x;
    float by_v = (sunk_at(r, moved(uv, v, 0.5f)) - sunk_at(r, moved(uv, v, -0.5f))) / v.y;
    return normalize_robust(
        advance(r->normal, advance(scale(r->u_rate, by_u), r->v_rate, by_v), r->depth));
}

/* With a depth of 0, it is the usual one. */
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
    X(OUT, Vec2, landed)                                                                           \
    X(OUT, Vec3, relief_normal)                                                                    \
    X(OUT, float, metres_sunk)
SHADER(parallax, PARALLAX) {
    int64_t i = at.index;
    Relief r = relief_of(&in->heights, in->repeat, in->depth, in->normal[i], in->along_u[i],
                         in->along_v[i], in->is_front[i]);
    Vec2 uv = in->uv[i], drift = drift_of(&r, in->toward[i]);
    int32_t steps = mini(in->steps, MOST_STEPS);
    float sunk = 0, clearance = sunk_at(&r, uv);
    for (int32_t k = 1; k <= steps && clearance > 0; k++) {
        float next = (float)k / (float)steps, left = sunk_at(&r, moved(uv, drift, -next)) - next;
        sunk = left < 0 ? mix(sunk, next, clearance / (clearance - left)) : next;
        clearance = left;
    }
    in->landed[i] = moved(uv, drift, -sunk);
    in->relief_normal[i] = normal_at(&r, in->landed[i]);
    in->metres_sunk[i] = sunk * r.depth;
}

/* Its uv is where the eye's ray landed. */
#define PARALLAX_SHADOW(X)                                                                         \
    RELIEF(X)                                                                                      \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, position)                                                                        \
    X(VALUE, Lamp, lamp)                                                                           \
    X(OUT, float, visibility)
SHADER(parallax_shadow, PARALLAX_SHADOW) {
    int64_t i = at.index;
    Relief r = relief_of(&in->heights, in->repeat, in->depth, in->true_normal[i], in->along_u[i],
                         in->along_v[i], in->is_front[i]);
    Vec2 uv = in->uv[i], drift = drift_of(&r, arrival_from(&in->lamp, in->position[i]).toward);
    int32_t steps = r.depth > 0 ? mini(in->steps, MOST_STEPS) : 0;
    float sunk = sunk_at(&r, uv);
    for (int32_t k = 1; k <= steps; k++) {
        float risen = (float)k / (float)steps;
        if (risen > sunk)
            break;
        if (sunk_at(&r, moved(uv, drift, risen)) + SHADOW_BIAS < sunk - risen)
            return;
    }
    in->visibility[i] = 1;
}
