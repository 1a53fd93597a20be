/* Looking up a mirrored camera's picture. */
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

#define HALVINGS 4 /* of a distortion that leads off the mirror, before it is given up */

/* The picture is premultiplied by an alpha, which is 0 where the sky shows. */
#define PLANAR_REFLECTION(X)                                                                       \
    X(EACH, int32_t, is_mirror)                                                                    \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, float, z)                                                                              \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, Vec3, given)                                                                           \
    X(EACH, Vec3, sky)                                                                             \
    X(VALUE, Vec4, plane)                                                                          \
    X(VALUE, Vec3, tint)                                                                           \
    X(VALUE, float, distortion)                                                                    \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, Vec4, picture)                                                                          \
    X(MAP, float, on_mirror)                                                                       \
    X(OUT, Vec3, radiance)
SHADER(planar_reflection, PLANAR_REFLECTION) {
    int64_t i = at.index;
    in->radiance[i] = in->given[i];
    if (!in->is_mirror[i])
        return;
    /* The mirrored camera sees a point's image where the camera sees the point. */
    Vec3 normal = vec3(in->plane.x, in->plane.y, in->plane.z);
    Vec3 image =
        advance(in->position[i], normal, -2 * (dot(normal, in->position[i]) + in->plane.w));
    Vec3 place = film_place(&in->viewpoint, image);
    float reach = in->distortion * in->z[i];
    for (int k = 0; k < HALVINGS; k++) {
        Vec3 bent = film_place(&in->viewpoint, advance(image, in->reflected[i], reach));
        if (bent.z > 0 && sample1(&in->on_mirror, bent.x, bent.y) > 0.99f) {
            place = bent;
            break;
        }
        reach *= 0.5f;
    }
    if (!(place.z > 0))
        return;
    float texel[4];
    filter_map(&in->picture, place.x, place.y, 0, false, 4, texel);
    Vec3 color = advance(vec3(texel[0], texel[1], texel[2]), in->sky[i], 1 - texel[3]);
    in->radiance[i] = mul3(color, in->tint);
}
