/* One pass of a separable blur over a surface, in screen space (Jimenez et al. 2015). */
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

typedef struct {
    float offset; /* in metres */
    Vec3 weight;
} Tap;

/* `label` tells objects apart, and is negative where nothing scatters. A tap that falls on another
 * object, off the picture, or `reach` nearer or farther, gives way to the pixel's own light. */
#define SUBSURFACE_BLUR(X)                                                                         \
    X(MAP, float, label)                                                                           \
    X(MAP, float, z)                                                                               \
    X(MAP, Vec3, light)                                                                            \
    X(TABLE, Tap, taps)                                                                            \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, int32_t, is_down)                                                                     \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, blurred)
SHADER(subsurface_blur, SUBSURFACE_BLUR) {
    const Viewpoint *v = &in->viewpoint;
    float label = texel1(&in->label, at.x, at.y), z = texel1(&in->z, at.x, at.y);
    Vec3 own = texel3(&in->light, at.x, at.y), sum = own;
    float pixel = length(in->is_down ? v->from_film.y : v->from_film.x);
    float rate = 1 / maxf(pixel * (v->is_parallel > 0 ? 1 : z), TINY), fade = 1 / in->reach;
    for (int32_t k = 0; k < in->taps.count && label >= 0; k++) {
        float offset = clampf(in->taps.rows[k].offset * rate, -1e6f, 1e6f);
        for (int32_t before = whole(offset), step = before; step <= before + 1; step++) {
            int32_t x = at.x + (in->is_down ? 0 : step), y = at.y + (in->is_down ? step : 0);
            if (!is_on(&in->label, (float)x, (float)y) || texel1(&in->label, x, y) != label)
                continue;
            float follows = maxf(1 - square((texel1(&in->z, x, y) - z) * fade), 0);
            Vec3 change = mul3(in->taps.rows[k].weight, sub(texel3(&in->light, x, y), own));
            sum = advance(sum, change, follows * (1 - fabsf(offset - (float)step)));
        }
    }
    in->blurred[at.index] = max3(sum, vec3(0, 0, 0));
}
