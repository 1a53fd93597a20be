/* A cube map's chain of levels: filtering it, and looking it up. */
#include "math/elementary.h"
#include "realtime/shader.h"

#define LOBE_SAMPLES 128
#define GOLDEN_TURN 0.381966011f

/* A column of the atlas: six faces, whose outermost texels lie on the cube's edges. */
typedef struct {
    float left, side, roughness;
} Level;

/* `uv` is from 0 to 1. */
KERNEL Vec3 on_face(const Map *atlas, Level level, float face, Vec2 uv) {
    return sample3(atlas, level.left + 0.5f + uv.x * (level.side - 1),
                   face * level.side + 0.5f + uv.y * (level.side - 1));
}

/* Between the two levels about this roughness. */
static Vec3 look_up(const Map *atlas, const Level *levels, int32_t count, Vec3 d, float roughness) {
    if (count < 1)
        return vec3(0, 0, 0);
    Vec3 a = abs3(d);
    int axis = a.x >= a.y && a.x >= a.z ? 0 : a.y >= a.z ? 1 : 2;
    Vec3 turned = axis == 0 ? d : axis == 1 ? vec3(d.y, d.z, d.x) : vec3(d.z, d.x, d.y);
    float face = (float)(2 * axis + (turned.x < 0)), rate = 0.5f / maxf(fabsf(turned.x), TINY);
    Vec2 uv = vec2(0.5f + turned.y * rate, 0.5f + turned.z * rate);
    int32_t k = 0;
    while (k + 1 < count && levels[k + 1].roughness <= roughness)
        k++;
    Vec3 sharper = on_face(atlas, levels[k], face, uv);
    if (k + 1 == count || !(roughness > levels[k].roughness))
        return sharper;
    float span = maxf(levels[k + 1].roughness - levels[k].roughness, TINY);
    return mix3(sharper, on_face(atlas, levels[k + 1], face, uv),
                (roughness - levels[k].roughness) / span);
}

/* A GGX lobe seen head on (Karis 2013). Each sample reads the mipmap that is as wide as its own
 * share of the lobe (Krivanek and Colbert 2008), so that small bright things leave no speckles. */
#define CUBE_FILTER(X)                                                                             \
    X(EACH, Vec3, direction)                                                                       \
    X(VALUE, float, roughness)                                                                     \
    X(MAP, Vec3, atlas)                                                                            \
    X(TABLE, Level, levels)                                                                        \
    X(OUT, Vec3, radiance)
SHADER(cube_filter, CUBE_FILTER) {
    Axes frame = coordinate_frame(in->direction[at.index]);
    Vec3 sum = {0};
    float total = 0, a2 = square(in->roughness);
    for (int k = 0; k < LOBE_SAMPLES; k++) {
        float u = ((float)k + 0.5f) / LOBE_SAMPLES, turns = (float)k * GOLDEN_TURN;
        float spread = mix(1, a2, u), cosine = 2 * (1 - u) / spread - 1;
        if (!(cosine > 0))
            break;
        Vec2 around = cos_sin_turns(turns - floorf(turns));
        float sine = safe_sqrt(1 - cosine * cosine);
        Vec3 d = transform(frame, vec3(sine * around.x, sine * around.y, cosine));
        float width = 2 * in->roughness / (spread * sqrtf(LOBE_SAMPLES));
        sum =
            advance(sum, look_up(&in->atlas, in->levels.rows, in->levels.count, d, width), cosine);
        total += cosine;
    }
    in->radiance[at.index] = scale(sum, 1 / maxf(total, TINY));
}

#define CUBE_REFLECTION(X)                                                                         \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, roughness)                                                                      \
    X(VALUE, float, blur)                                                                          \
    X(MAP, Vec3, atlas)                                                                            \
    X(TABLE, Level, levels)                                                                        \
    X(OUT, Vec3, radiance)
SHADER(cube_reflection, CUBE_REFLECTION) {
    int64_t i = at.index;
    if (length2(in->reflected[i]) > 0)
        in->radiance[i] = look_up(&in->atlas, in->levels.rows, in->levels.count, in->reflected[i],
                                  sqrtf(square(in->roughness[i]) + square(in->blur)));
}
