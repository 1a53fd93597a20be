/* Ambient occlusion: the search of the z-buffer, and the blur that follows it. */
#include "math/warp.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define TILE 4 /* pixels each way, over which the kernel differs */
#define MOST_STEPS 256
#define MOST_BLUR 32
#define LEAST_RISE 0.02f /* the sine above a surface's plane, from which things occlude it */

/* From about +z to about the shading normal, and folded above the true surface. */
KERNEL Vec3 about_normal(Axes frame, Vec3 true_normal, Vec4 way) {
    Vec3 d = transform(frame, vec3(way.x, way.y, way.z));
    return advance(d, true_normal, -2 * minf(dot(d, true_normal), 0));
}

#define ABOUT_NORMALS(X)                                                                           \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec4, way)                                                                             \
    X(OUT, Vec3, direction)
SHADER(about_normals, ABOUT_NORMALS) {
    int64_t i = at.index;
    in->direction[i] =
        about_normal(coordinate_frame(in->normal[i]), in->true_normal[i], in->way[i]);
}

#define SEARCH(X)                                                                                  \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, float, depths)                                                                          \
    X(MAP, Vec3, positions)                                                                        \
    X(TABLE, Vec4, kernel)                                                                         \
    X(VALUE, float, radius)                                                                        \
    X(VALUE, int32_t, steps)                                                                       \
    X(OUT, float, openness)

/* One pixel's. `place` is linear in the point: (x z, y z, z), or (x, y, z) if parallel. */
typedef struct {
    const Viewpoint *viewpoint;
    const Map *depths, *positions;
    const Vec4 *ways;
    int32_t count, steps;
    float radius;
    Vec3 point, true_normal, place;
    Axes frame;
} Search;

#define SEARCH_AT(in, at)                                                                          \
    {&(in)->viewpoint,                                                                             \
     &(in)->depths,                                                                                \
     &(in)->positions,                                                                             \
     (in)->kernel.rows +                                                                           \
         (int64_t)((at).y % TILE * TILE + (at).x % TILE) * ((in)->kernel.count / (TILE * TILE)),   \
     (in)->kernel.count / (TILE * TILE),                                                           \
     mini((in)->steps, MOST_STEPS),                                                                \
     (in)->radius,                                                                                 \
     (in)->position[(at).index],                                                                   \
     (in)->true_normal[(at).index],                                                                \
     transform_transposed((in)->viewpoint.to_film,                                                 \
                          sub((in)->position[(at).index], (in)->viewpoint.origin)),                \
     coordinate_frame((in)->normal[(at).index])}

typedef struct {
    float share; /* of the direction that it blocks */
    int32_t x, y;
} Blocker;

/* What hides a point along the direction. It counts in full within the radius, and not at all from
 * twice as far, or the foreground would darken all that is behind it. */
KERNEL Blocker blocker_along(const Search *s, Vec3 direction, float stagger) {
    Vec3 stride =
        scale(transform_transposed(s->viewpoint->to_film, direction), s->radius / (float)s->steps);
    Blocker best = {0};
    for (int32_t step = 0; step < s->steps && best.share < 1; step++) {
        Vec3 p = advance(s->place, stride, (float)step + 1 - 0.5f * stagger);
        float rate = s->viewpoint->is_parallel > 0 ? 1 : 1 / p.z;
        if (!(p.z > 0 && is_on(s->depths, p.x * rate, p.y * rate)))
            break;
        int32_t x = (int32_t)(p.x * rate), y = (int32_t)(p.y * rate);
        if (!(texel1(s->depths, x, y) < p.z))
            continue;
        Vec3 offset = sub(texel3(s->positions, x, y), s->point);
        float distance = length(offset), share = minf(2 - distance / s->radius, 1);
        if (share > best.share && dot(offset, s->true_normal) > LEAST_RISE * distance)
            best = (Blocker){share, x, y};
    }
    return best;
}

SHADER(ssao, SEARCH) {
    in->openness[at.index] = 1;
    if (in->object[at.index] < 0)
        return;
    Search s = SEARCH_AT(in, at);
    float blocked = 0;
    for (const Vec4 *way = s.ways; way < s.ways + s.count; way++)
        blocked += blocker_along(&s, about_normal(s.frame, s.true_normal, *way), way->w).share;
    in->openness[at.index] = 1 - blocked / (float)maxi(s.count, 1);
}

/* The directions of the texels of a square, equal-area map. */
#define SPHERE_DIRECTIONS(X)                                                                       \
    X(VALUE, float, side)                                                                          \
    X(OUT, Vec3, direction)
SHADER(sphere_directions, SPHERE_DIRECTIONS) {
    in->direction[at.index] = square_to_sphere(
        vec2((2 * (float)at.x + 1) / in->side - 1, (2 * (float)at.y + 1) / in->side - 1));
}

KERNEL Vec3 sky_along(const Map *sky, Vec3 direction) {
    if (sky->width == 1)
        return texel3(sky, 0, 0);
    Vec2 p = sphere_to_square(direction);
    return texel3(sky, whole(0.5f * (p.x + 1) * (float)sky->width),
                  whole(0.5f * (p.y + 1) * (float)sky->height));
}

KERNEL float share_of(float part, float all, float otherwise) {
    return all > 0 ? part / all : otherwise;
}

/* arriving, bounced: the irradiance from the sky, and from the blockers that face the point.
 * shares: the first, over what it would be in the open. */
#define SSDO(X)                                                                                    \
    SEARCH(X)                                                                                      \
    X(MAP, Vec3, sky)                                                                              \
    X(MAP, Vec3, normals)                                                                          \
    X(MAP, Vec3, exitance)                                                                         \
    X(OUT, Vec3, arriving)                                                                         \
    X(OUT, Vec3, shares)                                                                           \
    X(OUT, Vec3, bounced)
SHADER(ssdo, SSDO) {
    int64_t i = at.index;
    in->openness[i] = 1;
    if (in->object[i] < 0)
        return;
    Search s = SEARCH_AT(in, at);
    Vec3 all = {0}, open = {0}, bounced = {0};
    float blocked = 0, each = 1 / (float)maxi(s.count, 1);
    for (const Vec4 *way = s.ways; way < s.ways + s.count; way++) {
        Vec3 direction = about_normal(s.frame, s.true_normal, *way);
        Vec3 sky = sky_along(&in->sky, direction);
        Blocker b = blocker_along(&s, direction, way->w);
        all = add(all, sky), open = advance(open, sky, 1 - b.share), blocked += b.share;
        if (b.share > 0 &&
            dot(texel3(&in->normals, b.x, b.y), sub(s.point, texel3(s.positions, b.x, b.y))) > 0)
            bounced = advance(bounced, texel3(&in->exitance, b.x, b.y), b.share);
    }
    float openness = in->openness[i] = 1 - blocked * each;
    in->arriving[i] = scale(open, PI * each), in->bounced[i] = scale(bounced, each);
    in->shares[i] = vec3(share_of(open.x, all.x, openness), share_of(open.y, all.y, openness),
                         share_of(open.z, all.z, openness));
}

/* One way of a box whose ends count half, so that a reach of 2 spans just one tile. A pixel counts
 * for less as it leaves the middle one's plane, or turns from it. */
KERNEL void blur(const Map *picture, const Map *positions, const Map *normals, Item at, Vec2 step,
                 int32_t reach, int channels, float *out) {
    Vec3 point = texel3(positions, at.x, at.y), normal = texel3(normals, at.x, at.y);
    float sums[3] = {0}, total = 0;
    reach = held(reach, MOST_BLUR + 1);
    for (int32_t k = -reach; k <= reach; k++) {
        int32_t x = at.x + k * (step.x > 0), y = at.y + k * (step.y > 0);
        Vec3 offset = sub(texel3(positions, x, y), point);
        float rise = square(dot(offset, normal)) / maxf(length2(offset), TINY);
        float weight = maxf(1 - 4 * rise, 0) * maxf(4 * dot(texel3(normals, x, y), normal) - 3, 0);
        weight = k == 0 ? 1 : weight * (k == reach || k == -reach ? 0.5f : 1);
        for (int c = 0; c < channels; c++)
            sums[c] += weight * texel_at(picture, x, y, 0)[c];
        total += weight;
    }
    for (int c = 0; c < channels; c++)
        out[c] = sums[c] / total;
}

#define BLUR(X)                                                                                    \
    X(MAP, Vec3, positions)                                                                        \
    X(MAP, Vec3, normals)                                                                          \
    X(VALUE, Vec2, step)                                                                           \
    X(VALUE, int32_t, reach)

#define BLUR_SHARES(X)                                                                             \
    BLUR(X) X(MAP, float, picture)                                                                 \
    X(OUT, float, blurred)
SHADER(blur_shares, BLUR_SHARES) {
    blur(&in->picture, &in->positions, &in->normals, at, in->step, in->reach, 1,
         &in->blurred[at.index]);
}

#define BLUR_COLORS(X)                                                                             \
    BLUR(X) X(MAP, Vec3, picture)                                                                  \
    X(OUT, Vec3, blurred)
SHADER(blur_colors, BLUR_COLORS) {
    float rgb[3];
    blur(&in->picture, &in->positions, &in->normals, at, in->step, in->reach, 3, rgb);
    in->blurred[at.index] = vec3(rgb[0], rgb[1], rgb[2]);
}
