/* Materials onto a G-buffer. */
#include "realtime/shader.h"

/* A checker is a map of two by two that is not filtered. One with no width is no texture. */
#define TEXTURE_WORDS 4 /* its first texel, width and height, and whether it is filtered */

typedef struct {
    Vec3 albedo, specular, emission;
    float grazing, roughness, ior, clarity;
    Vec2 color_repeat, normal_repeat;
} Finish;

#define PAINT(X)                                                                                   \
    X(EACH, int32_t, material)                                                                     \
    X(EACH, Vec2, uv)                                                                              \
    X(EACH, Vec3, shape_normal)                                                                    \
    X(EACH, Vec3, along_u)                                                                         \
    X(EACH, Vec3, along_v)                                                                         \
    X(EACH, int32_t, is_front)                                                                     \
    X(TABLE, Finish, finishes)                                                                     \
    X(TABLE, int32_t, textures)                                                                    \
    X(TABLE, Vec3, texels)                                                                         \
    X(OUT, Vec3, normal)                                                                           \
    X(OUT, Vec3, albedo)                                                                           \
    X(OUT, Vec3, specular)                                                                         \
    X(OUT, Vec3, emission)                                                                         \
    X(OUT, float, grazing)                                                                         \
    X(OUT, float, roughness)                                                                       \
    X(OUT, float, ior)                                                                             \
    X(OUT, float, clarity)
SHADER_ARGUMENTS(Painting, PAINT);

/* Each material has two textures: its colour and its normals. False if it lacks this one. */
static bool read_texture(const Painting *in, int32_t number, Vec2 uv, Vec2 repeat, Vec3 *texel) {
    if ((number + 1LL) * TEXTURE_WORDS > in->textures.count)
        return false;
    const int32_t *t = in->textures.rows + (int64_t)number * TEXTURE_WORDS;
    if (t[0] < 0 || t[1] < 1 || t[2] < 1 || t[0] + (int64_t)t[1] * t[2] > in->texels.count)
        return false;
    Map map = {(const float *)(in->texels.rows + t[0]), t[1], t[2], 1, 3};
    uv = vec2(uv.x * repeat.x, uv.y * repeat.y);
    *texel = t[3] ? tiled3(&map, uv) : texel3(&map, whole(uv.x) & 1, whole(uv.y) & 1);
    return true;
}

static Vec3 mapped_normal(const Painting *in, int64_t i, Vec3 texel) {
    Vec3 z = in->shape_normal[i], u = in->along_u[i];
    Vec3 x = normalize_robust(advance(u, z, -dot(u, z))), y = cross(z, x);
    float side = in->is_front[i] ? 1 : -1;
    Axes frame = {scale(x, side), scale(y, side * sign(dot(y, in->along_v[i]))), z};
    Vec3 normal = normalize(transform(frame, sub(scale(texel, 2), vec3(1, 1, 1))));
    return dot(normal, z) > 0.01f ? normal : z;
}

SHADER_BODY(paint, Painting, PAINT) {
    int64_t i = at.index;
    int32_t material = in->material[i];
    if (material < 0 || material >= in->finishes.count)
        return;
    Finish f = in->finishes.rows[material];
    Vec3 color = vec3(1, 1, 1), bump;
    read_texture(in, 2 * material, in->uv[i], f.color_repeat, &color);
    bool is_bumpy = read_texture(in, 2 * material + 1, in->uv[i], f.normal_repeat, &bump);
    in->normal[i] = is_bumpy ? mapped_normal(in, i, bump) : in->shape_normal[i];
    in->albedo[i] = mul3(f.albedo, color), in->specular[i] = mul3(f.specular, color);
    in->emission[i] = in->is_front[i] ? mul3(f.emission, color) : vec3(0, 0, 0);
    in->grazing[i] = f.grazing, in->roughness[i] = f.roughness, in->clarity[i] = f.clarity;
    in->ior[i] = f.clarity > 0 && !in->is_front[i] ? 1 / f.ior : f.ior;
}
