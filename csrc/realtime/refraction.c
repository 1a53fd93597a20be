/* Refraction as a lookup into the picture behind glass and water. */
#include "realtime/medium.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

KERNEL Vec2 center_of(Item at) { return vec2((float)at.x + 0.5f, (float)at.y + 0.5f); }

/* In metres along a pixel's ray, from one depth to another. */
KERNEL float span(const Viewpoint *v, Vec3 toward, float near, float far) {
    return clampf((far - near) / maxf(fabsf(dot(v->to_film.z, toward)), TINY), 0, ENDLESS);
}

/* See Passage, in python/caustica/realtime/_passage.py. */
#define PASSAGE(X)                                                                                 \
    X(EACH, int32_t, medium)                                                                       \
    X(EACH, int32_t, is_front)                                                                     \
    X(EACH, float, z)                                                                              \
    X(EACH, float, opaque_z)                                                                       \
    X(EACH, float, back_z)                                                                         \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(TABLE, Medium, media)                                                                        \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, float, gap)                                                                             \
    X(OUT, float, chord)                                                                           \
    X(OUT, Vec3, facing)                                                                           \
    X(OUT, Vec2, places)
SHADER(passage, PASSAGE) {
    int64_t i = at.index;
    in->places[i] = center_of(at);
    if (in->medium[i] < 1 || in->medium[i] >= in->media.count)
        return;
    const Medium *m = &in->media.rows[in->medium[i]];
    Vec3 toward = in->toward[i], normal = in->true_normal[i];
    in->gap[i] = span(&in->viewpoint, toward, in->z[i], in->opaque_z[i]);
    if (m->is_water > 0) {
        in->chord[i] = in->is_front[i] ? distance_out(m, in->position[i], negate(toward)) : ENDLESS;
        in->facing[i] = normal.z == 0 ? normal : vec3(0, 0, sign(normal.z));
    } else {
        in->chord[i] = span(&in->viewpoint, toward, in->z[i], in->back_z[i]);
        in->facing[i] = toward;
    }
}

/* The pixels from where one ray from a point ends to where another does. Offsets level off with
 * distance, so the rays go at most ten times as far as the point is from the viewer. */
KERNEL Vec2 parting(const Viewpoint *v, Vec3 point, Vec3 first, Vec3 second, float distance) {
    distance = minf(distance, 10 * film_place(v, point).z);
    Vec3 a = film_place(v, advance(point, first, distance));
    Vec3 b = film_place(v, advance(point, second, distance));
    return a.z > 0 && b.z > 0 ? vec2(b.x - a.x, b.y - a.y) : vec2(0, 0);
}

/* Snell's law for small angles, on the normal's tilt from `facing`. */
#define TILT_OFFSETS(X)                                                                            \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, facing)                                                                          \
    X(EACH, float, ior)                                                                            \
    X(EACH, float, distance)                                                                       \
    X(VALUE, float, strength)                                                                      \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec2, offsets)
SHADER(tilt_offsets, TILT_OFFSETS) {
    int64_t i = at.index;
    if (!(in->ior[i] > 0))
        return;
    Vec3 tilt = advance(in->normal[i], in->facing[i], -dot(in->normal[i], in->facing[i]));
    Vec3 straight = negate(in->toward[i]);
    Vec3 bent = advance(straight, tilt, in->strength * (1 / in->ior[i] - 1));
    in->offsets[i] = parting(&in->viewpoint, in->position[i], straight, bent, in->distance[i]);
}

/* The refracted ray, as long as takes it as deep beyond the surface as a straight unit one goes. */
KERNEL Vec3 refracted_step(Vec3 toward, Vec3 normal, float ior) {
    float cosine = fabsf(dot(toward, normal));
    return scale(refract(toward, normal, ior), cosine / maxf(refracted_cosine(cosine, ior), 0.1f));
}

/* What changes if the medium's index is `ratio` times as high. */
#define FRINGE_OFFSETS(X)                                                                          \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, int32_t, is_front)                                                                     \
    X(EACH, float, ior)                                                                            \
    X(EACH, float, ratio)                                                                          \
    X(EACH, float, distance)                                                                       \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec2, offsets)
SHADER(fringe_offsets, FRINGE_OFFSETS) {
    int64_t i = at.index;
    float ior = in->ior[i], other = in->is_front[i] ? ior * in->ratio[i] : ior / in->ratio[i];
    if (!(ior > 0) || other == ior)
        return;
    Vec3 toward = in->toward[i], normal = in->normal[i];
    in->offsets[i] = parting(&in->viewpoint, in->position[i], refracted_step(toward, normal, ior),
                             refracted_step(toward, normal, other), in->distance[i]);
}

/* Places off the picture are mirrored back onto it. */
KERNEL float folded(float place, int32_t size) {
    float side = (float)size;
    return clampf(side - fabsf(side - fabsf(place)), 0.5f, side - 0.5f);
}

/* A bilinear lookup. If it `masks`, texels count only if they are covered by the same object or lie
 * beyond the plane that is `facing`; and with none, `fallback` stays and `gap` is negative. */
#define LOOK_BEHIND(X)                                                                             \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, facing)                                                                          \
    X(EACH, Vec2, places)                                                                          \
    X(EACH, Vec3, fallback)                                                                        \
    X(MAP, Vec3, picture)                                                                          \
    X(MAP, float, depths)                                                                          \
    X(MAP, float, objects)                                                                         \
    X(VALUE, int32_t, masks)                                                                       \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, float, gap)
SHADER(look_behind, LOOK_BEHIND) {
    int64_t i = at.index;
    in->color[i] = in->fallback[i], in->gap[i] = -1;
    if (in->object[i] < 0)
        return;
    float x = folded(in->places[i].x, in->picture.width) - 0.5f;
    float y = folded(in->places[i].y, in->picture.height) - 0.5f, total = 0, gap = 0;
    Vec3 color = {0};
    for (int k = 0; k < 4; k++) {
        int32_t column = whole(x) + k % 2, row = whole(y) + k / 2;
        float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
        float z = minf(texel1(&in->depths, column, row), ENDLESS);
        Vec3 seen = film_point(&in->viewpoint, (float)column + 0.5f, (float)row + 0.5f, z);
        Vec3 way = sub(seen, in->position[i]);
        if (in->masks && texel1(&in->objects, column, row) != (float)in->object[i] &&
            !(z > 0 && dot(way, in->facing[i]) < 0))
            continue;
        color = advance(color, texel3(&in->picture, column, row), weight);
        gap += weight * length(way), total += weight;
    }
    if (total > 1e-4f)
        in->color[i] = scale(color, 1 / total), in->gap[i] = gap / total;
}

/* Bilinear, among the coarse samples that are on the same object and face much the same way.
 * `columns` and `rows` give each pixel's place among them. `total` is 0 if there is none. */
#define UPSAMPLE_REFRACTION(X)                                                                     \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, normal)                                                                          \
    X(MAP, Vec3, picture)                                                                          \
    X(MAP, float, objects)                                                                         \
    X(MAP, Vec3, normals)                                                                          \
    X(MAP, float, columns)                                                                         \
    X(MAP, float, rows)                                                                            \
    X(OUT, Vec3, color)                                                                            \
    X(OUT, float, total)
SHADER(upsample_refraction, UPSAMPLE_REFRACTION) {
    int64_t i = at.index;
    if (in->object[i] < 0)
        return;
    float x = texel1(&in->columns, at.x, 0), y = texel1(&in->rows, at.y, 0), total = 0;
    Vec3 color = {0};
    for (int k = 0; k < 4; k++) {
        int32_t column = whole(x) + k % 2, row = whole(y) + k / 2;
        if (texel1(&in->objects, column, row) != (float)in->object[i] ||
            dot(texel3(&in->normals, column, row), in->normal[i]) < 0.8f)
            continue;
        float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
        color = advance(color, texel3(&in->picture, column, row), weight), total += weight;
    }
    if (total > 1e-4f)
        in->color[i] = scale(color, 1 / total), in->total[i] = total;
}
