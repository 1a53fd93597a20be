/* Reflected rays, marched across the depth buffer. */
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define MOST_STEPS 4096
#define MOST_HALVINGS 20
#define NEAREST 0.01f /* a ray ends at this share of the depth where it starts, */
#define LONGEST 1e4f  /* or when it is so many times that depth long */

/* thickness: in metres, and as a share of the depth. */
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
    X(EACH, Vec3, given)                                                                           \
    X(OUT, Vec3, radiance)                                                                         \
    X(OUT, float, share)
SHADER_ARGUMENTS(Marching, SCREEN_REFLECTION);

/* A ray on the film, from 0 to 1. Its z is whichever of the depth and its inverse is linear. */
typedef struct {
    Vec3 start, span, direction;
    bool is_parallel;
} Track;

KERNEL Vec3 place_on(const Track *track, float s) {
    Vec3 p = advance(track->start, track->span, s);
    return vec3(p.x, p.y, track->is_parallel ? p.z : 1 / p.z);
}

/* The share of `span` that stays from 0 to `size`. */
KERNEL float share_within(float start, float span, float size) {
    return clampf((span > 0 ? size - start : start) / maxf(fabsf(span), TINY), 0, 1);
}

static Track track_of(const Viewpoint *v, Vec3 origin, Vec3 direction) {
    Vec3 start = film_place(v, origin);
    float rise = dot(v->to_film.z, direction), reach = LONGEST * start.z;
    if (rise < 0)
        reach = minf((NEAREST - 1) * start.z / rise, reach);
    Vec3 end = film_place(v, advance(origin, direction, reach));
    if (!(v->is_parallel > 0))
        start.z = 1 / start.z, end.z = 1 / end.z;
    Vec3 span = sub(end, start);
    float kept =
        minf(share_within(start.x, span.x, v->width), share_within(start.y, span.y, v->height));
    return (Track){start, scale(span, kept), direction, v->is_parallel > 0};
}

/* A surface that faces away from the ray cannot stop it; the one that it leaves is such. */
KERNEL bool is_behind(const Marching *in, const Track *track, float s) {
    Vec3 p = place_on(track, s);
    int32_t x = (int32_t)clampf(p.x, 0, 1e9f), y = (int32_t)clampf(p.y, 0, 1e9f);
    return p.z > texel1(&in->depths, x, y) && dot(texel3(&in->normals, x, y), track->direction) < 0;
}

/* Where along the track it hits, or -1. */
static float march(const Marching *in, const Track *track) {
    float pixels = maxf(fabsf(track->span.x), fabsf(track->span.y));
    int32_t steps = mini(in->steps, (int32_t)clampf(pixels + 1, 1, MOST_STEPS));
    float stride = 1 / (float)maxi(steps, 1);
    bool was_behind = false;
    for (int32_t k = 0; k < steps; k++) {
        float before = (float)k * stride, after = before + stride;
        if (!is_behind(in, track, after)) {
            was_behind = false;
            continue;
        }
        for (int32_t n = was_behind ? 0 : mini(in->refinement, MOST_HALVINGS); n > 0; n--) {
            float middle = 0.5f * (before + after);
            *(is_behind(in, track, middle) ? &after : &before) = middle;
        }
        Vec3 p = place_on(track, after);
        float front = texel1(&in->depths, whole(p.x), whole(p.y));
        float back = front + in->thickness.x + in->thickness.y * front;
        if (minf(place_on(track, before).z, p.z) <= back)
            return after;
        was_behind = true;
    }
    return -1;
}

SHADER_BODY(screen_reflection, Marching, SCREEN_REFLECTION) {
    int64_t i = at.index;
    const Viewpoint *v = &in->viewpoint;
    in->radiance[i] = in->given[i];
    float share = clampf(2 - 2 * in->roughness[i] / maxf(in->max_roughness, TINY), 0, 1);
    if (!(length2(in->reflected[i]) > 0 && share > 0))
        return;
    Track track = track_of(v, in->position[i], in->reflected[i]);
    float hit = march(in, &track);
    if (hit < 0)
        return;
    Vec3 p = place_on(&track, hit);
    float margin = minf(minf(p.x, v->width - p.x), minf(p.y, v->height - p.y));
    share *= clampf(margin / maxf(in->edge_fade * minf(v->width, v->height), TINY), 0, 1);
    in->radiance[i] = mix3(in->given[i], texel3(&in->lit, whole(p.x), whole(p.y)), share);
    in->share[i] = share;
}
