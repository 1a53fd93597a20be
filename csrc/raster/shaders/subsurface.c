/* One pass of separable subsurface scattering (Jimenez et al. 2015). */
#include "raster/shader.h"
#include "raster/viewpoint.h"

typedef struct {
    float offset; /* in metres */
    Vec3 weight;
} Tap;

/* `label` is the object's id, or negative where nothing scatters. A tap on another object, off
 * screen, or `reach` away in depth is replaced by the centre pixel's irradiance. */
#define SUBSURFACE_BLUR(X)                                                                         \
    X(MAP, float, label)                                                                           \
    X(MAP, float, z)                                                                               \
    X(MAP, Vec3, irradiance)                                                                       \
    X(TABLE, Tap, taps)                                                                            \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, int32_t, is_vertical)                                                                 \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, blurred)
SHADER(subsurface_blur, SUBSURFACE_BLUR) {
    const Viewpoint *v = &in->viewpoint;
    float label = texel1(&in->label, at.x, at.y), z = texel1(&in->z, at.x, at.y);
    Vec3 center = texel3(&in->irradiance, at.x, at.y), sum = center;
    float pixel = length(in->is_vertical ? v->from_film.y : v->from_film.x);
    float pixels_per_metre = 1 / maxf(pixel * (v->is_parallel > 0 ? 1 : z), TINY),
          inverse_reach = 1 / in->reach;
    for (int32_t k = 0; k < in->taps.count && label >= 0; k++) {
        float offset = clampf(in->taps.rows[k].offset * pixels_per_metre, -1e6f, 1e6f);
        for (int32_t first = floor_to_int(offset), step = first; step <= first + 1; step++) {
            int32_t x = at.x + (in->is_vertical ? 0 : step),
                    y = at.y + (in->is_vertical ? step : 0);
            if (!is_in_texture(&in->label, (float)x, (float)y) || texel1(&in->label, x, y) != label)
                continue;
            float depth_weight = maxf(1 - square((texel1(&in->z, x, y) - z) * inverse_reach), 0);
            Vec3 difference =
                mul3(in->taps.rows[k].weight, sub(texel3(&in->irradiance, x, y), center));
            sum = advance(sum, difference, depth_weight * (1 - fabsf(offset - (float)step)));
        }
    }
    in->blurred[at.index] = max3(sum, vec3(0, 0, 0));
}
