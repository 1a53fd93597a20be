/* The distorted lookup into a mirrored camera's render target. */
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define MAX_HALVINGS 4 /* of a distortion that leads off the mirror, before it is dropped */
/* Of a bilinear footprint, for a lookup to count as on the mirror. */
#define MIN_MIRROR_COVERAGE 0.99f

/* `texture` has premultiplied alpha, which is 0 where it shows the sky. */
#define PLANAR_REFLECTION(X)                                                                       \
    X(EACH, int32_t, is_mirror)                                                                    \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, float, z)                                                                              \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, Vec3, fallback)                                                                        \
    X(EACH, Vec3, sky)                                                                             \
    X(VALUE, Vec4, plane)                                                                          \
    X(VALUE, Vec3, tint)                                                                           \
    X(VALUE, float, distortion)                                                                    \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, Vec4, texture)                                                                          \
    X(MAP, float, on_mirror)                                                                       \
    X(OUT, Vec3, radiance)
SHADER(planar_reflection, PLANAR_REFLECTION) {
    int64_t i = at.index;
    in->radiance[i] = in->fallback[i];
    if (!in->is_mirror[i])
        return;
    /* The mirrored camera projects a point's mirror image to where the camera projects the point.
     */
    Vec3 normal = vec3(in->plane.x, in->plane.y, in->plane.z);
    Vec3 image =
        advance(in->position[i], normal, -2 * (dot(normal, in->position[i]) + in->plane.w));
    Vec3 film = project_to_film(&in->viewpoint, image);
    float distance = in->distortion * in->z[i];
    for (int k = 0; k < MAX_HALVINGS; k++) {
        Vec3 distorted =
            project_to_film(&in->viewpoint, advance(image, in->reflected[i], distance));
        if (distorted.z > 0 &&
            sample1(&in->on_mirror, distorted.x, distorted.y) > MIN_MIRROR_COVERAGE) {
            film = distorted;
            break;
        }
        distance *= 0.5f;
    }
    if (!(film.z > 0))
        return;
    float texel[4];
    filter_bilinear(&in->texture, film.x, film.y, 0, false, 4, texel);
    Vec3 color = advance(vec3(texel[0], texel[1], texel[2]), in->sky[i], 1 - texel[3]);
    in->radiance[i] = mul3(color, in->tint);
}
