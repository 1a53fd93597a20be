/* Screen-space ambient and directional occlusion, and their bilateral blur. */
#include "math/warp.h"
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define TILE 4 /* pixels along each side of the kernel's interleaving pattern */
#define MAX_STEPS 256
#define MAX_BLUR 32 /* pixels */
/* Least sine of an occluder above the tangent plane, against self-occlusion. */
#define ANGLE_BIAS 0.02f
/* A tap's weight is 0 from a squared sine off the plane, or 1 - cos between normals, of 1/4. */
#define BLUR_SHARPNESS 4

/* Rotates a kernel direction from +z to the shading normal, and folds it above the geometric
 * surface. */
KERNEL Vec3 orient_sample(Axes frame, Vec3 true_normal, Vec4 local) {
    Vec3 d = transform(frame, vec3(local.x, local.y, local.z));
    return advance(d, true_normal, -2 * minf(dot(d, true_normal), 0));
}

#define ORIENT_SAMPLES(X)                                                                          \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec4, local)                                                                           \
    X(OUT, Vec3, direction)
SHADER(orient_samples, ORIENT_SAMPLES) {
    int64_t i = at.index;
    in->direction[i] =
        orient_sample(coordinate_frame(in->normal[i]), in->true_normal[i], in->local[i]);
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
    X(OUT, float, visibility)

/* The state of one pixel's search. `film` is its point in homogeneous film coordinates. */
typedef struct {
    const Viewpoint *viewpoint;
    const TextureMap *depths, *positions;
    const Vec4 *kernel;
    int32_t count, steps;
    float radius;
    Vec3 point, true_normal, film;
    Axes frame;
} OcclusionSearch;

#define SEARCH_AT(in, at)                                                                          \
    {&(in)->viewpoint,                                                                             \
     &(in)->depths,                                                                                \
     &(in)->positions,                                                                             \
     (in)->kernel.rows +                                                                           \
         (int64_t)((at).y % TILE * TILE + (at).x % TILE) * ((in)->kernel.count / (TILE * TILE)),   \
     (in)->kernel.count / (TILE * TILE),                                                           \
     mini((in)->steps, MAX_STEPS),                                                                 \
     (in)->radius,                                                                                 \
     (in)->position[(at).index],                                                                   \
     (in)->true_normal[(at).index],                                                                \
     transform_transposed((in)->viewpoint.to_film,                                                 \
                          sub((in)->position[(at).index], (in)->viewpoint.origin)),                \
     coordinate_frame((in)->normal[(at).index])}

typedef struct {
    float weight; /* of its occlusion, from 0 to 1 */
    int32_t x, y;
} Occluder;

/* Marches the depth buffer along a direction. The range check gives an occluder full weight within
 * the radius and none from twice that, so that the foreground does not darken the background. */
KERNEL Occluder find_occluder(const OcclusionSearch *s, Vec3 direction, float jitter) {
    Vec3 stride =
        scale(transform_transposed(s->viewpoint->to_film, direction), s->radius / (float)s->steps);
    Occluder best = {0};
    for (int32_t step = 0; step < s->steps && best.weight < 1; step++) {
        Vec3 p = advance(s->film, stride, (float)step + 1 - 0.5f * jitter);
        float inverse_w = s->viewpoint->is_parallel > 0 ? 1 : 1 / p.z;
        if (!(p.z > 0 && is_in_texture(s->depths, p.x * inverse_w, p.y * inverse_w)))
            break;
        int32_t x = (int32_t)(p.x * inverse_w), y = (int32_t)(p.y * inverse_w);
        if (!(texel1(s->depths, x, y) < p.z))
            continue;
        Vec3 offset = sub(texel3(s->positions, x, y), s->point);
        float distance = length(offset), weight = minf(2 - distance / s->radius, 1);
        if (weight > best.weight && dot(offset, s->true_normal) > ANGLE_BIAS * distance)
            best = (Occluder){weight, x, y};
    }
    return best;
}

SHADER(ssao, SEARCH) {
    in->visibility[at.index] = 1;
    if (in->object[at.index] < 0)
        return;
    OcclusionSearch s = SEARCH_AT(in, at);
    float blocked = 0;
    for (const Vec4 *local = s.kernel; local < s.kernel + s.count; local++)
        blocked +=
            find_occluder(&s, orient_sample(s.frame, s.true_normal, *local), local->w).weight;
    in->visibility[at.index] = 1 - blocked / (float)maxi(s.count, 1);
}

/* The direction of each texel of an equal-area octahedral map. */
#define SPHERE_DIRECTIONS(X)                                                                       \
    X(VALUE, float, side)                                                                          \
    X(OUT, Vec3, direction)
SHADER(sphere_directions, SPHERE_DIRECTIONS) {
    in->direction[at.index] = square_to_sphere(
        vec2((2 * (float)at.x + 1) / in->side - 1, (2 * (float)at.y + 1) / in->side - 1));
}

KERNEL Vec3 sky_along(const TextureMap *sky, Vec3 direction) {
    if (sky->width == 1)
        return texel3(sky, 0, 0);
    Vec2 p = sphere_to_square(direction);
    return texel3(sky, floor_to_int(0.5f * (p.x + 1) * (float)sky->width),
                  floor_to_int(0.5f * (p.y + 1) * (float)sky->height));
}

KERNEL float ratio_or(float part, float all, float otherwise) {
    return all > 0 ? part / all : otherwise;
}

/* sky_irradiance, bounced: irradiance from the environment, and from occluders that face the point.
 * sky_fraction: sky_irradiance over its unoccluded value. */
#define SSDO(X)                                                                                    \
    SEARCH(X)                                                                                      \
    X(MAP, Vec3, sky)                                                                              \
    X(MAP, Vec3, normals)                                                                          \
    X(MAP, Vec3, exitance)                                                                         \
    X(OUT, Vec3, sky_irradiance)                                                                   \
    X(OUT, Vec3, sky_fraction)                                                                     \
    X(OUT, Vec3, bounced)
SHADER(ssdo, SSDO) {
    int64_t i = at.index;
    in->visibility[i] = 1;
    if (in->object[i] < 0)
        return;
    OcclusionSearch s = SEARCH_AT(in, at);
    Vec3 all = {0}, unoccluded = {0}, bounced = {0};
    float blocked = 0, inverse_count = 1 / (float)maxi(s.count, 1);
    for (const Vec4 *local = s.kernel; local < s.kernel + s.count; local++) {
        Vec3 direction = orient_sample(s.frame, s.true_normal, *local);
        Vec3 sky = sky_along(&in->sky, direction);
        Occluder b = find_occluder(&s, direction, local->w);
        all = add(all, sky), unoccluded = advance(unoccluded, sky, 1 - b.weight),
        blocked += b.weight;
        if (b.weight > 0 &&
            dot(texel3(&in->normals, b.x, b.y), sub(s.point, texel3(s.positions, b.x, b.y))) > 0)
            bounced = advance(bounced, texel3(&in->exitance, b.x, b.y), b.weight);
    }
    float visibility = in->visibility[i] = 1 - blocked * inverse_count;
    in->sky_irradiance[i] = scale(unoccluded, PI * inverse_count),
    in->bounced[i] = scale(bounced, inverse_count);
    in->sky_fraction[i] =
        vec3(ratio_or(unoccluded.x, all.x, visibility), ratio_or(unoccluded.y, all.y, visibility),
             ratio_or(unoccluded.z, all.z, visibility));
}

/* One pass of a separable bilateral box filter. The end taps have half weight, so that a radius of
 * 2 spans exactly one tile. Weights fall with distance from the centre's tangent plane, and with
 * the angle between normals. */
KERNEL void blur(const TextureMap *image, const TextureMap *positions, const TextureMap *normals,
                 Invocation at, Vec2 step, int32_t radius, int channels, float *out) {
    Vec3 point = texel3(positions, at.x, at.y), normal = texel3(normals, at.x, at.y);
    float sums[3] = {0}, total = 0;
    radius = clamp_index(radius, MAX_BLUR + 1);
    for (int32_t k = -radius; k <= radius; k++) {
        int32_t x = at.x + k * (step.x > 0), y = at.y + k * (step.y > 0);
        Vec3 offset = sub(texel3(positions, x, y), point);
        float sine2 = square(dot(offset, normal)) / maxf(length2(offset), TINY);
        float weight =
            maxf(1 - BLUR_SHARPNESS * sine2, 0) *
            maxf(BLUR_SHARPNESS * dot(texel3(normals, x, y), normal) - (BLUR_SHARPNESS - 1), 0);
        weight = k == 0 ? 1 : weight * (k == radius || k == -radius ? 0.5f : 1);
        for (int c = 0; c < channels; c++)
            sums[c] += weight * texel_at(image, x, y, 0)[c];
        total += weight;
    }
    for (int c = 0; c < channels; c++)
        out[c] = sums[c] / total;
}

#define BLUR(X)                                                                                    \
    X(MAP, Vec3, positions)                                                                        \
    X(MAP, Vec3, normals)                                                                          \
    X(VALUE, Vec2, step)                                                                           \
    X(VALUE, int32_t, radius)

#define BLUR_SCALARS(X)                                                                            \
    BLUR(X) X(MAP, float, image)                                                                   \
    X(OUT, float, blurred)
SHADER(blur_scalars, BLUR_SCALARS) {
    blur(&in->image, &in->positions, &in->normals, at, in->step, in->radius, 1,
         &in->blurred[at.index]);
}

#define BLUR_COLORS(X)                                                                             \
    BLUR(X) X(MAP, Vec3, image)                                                                    \
    X(OUT, Vec3, blurred)
SHADER(blur_colors, BLUR_COLORS) {
    float rgb[3];
    blur(&in->image, &in->positions, &in->normals, at, in->step, in->radius, 3, rgb);
    in->blurred[at.index] = vec3(rgb[0], rgb[1], rgb[2]);
}
