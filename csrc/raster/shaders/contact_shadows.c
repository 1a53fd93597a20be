/* Contact shadows: a short march toward a light through the depth buffer. */
#include "raster/punctual_light.h"
#include "raster/shader.h"
#include "raster/viewpoint.h"

#define MAX_STEPS 1024
#define DEFAULT_REACH (1.f / 12) /* of the image's height, so it follows the scene's scale */
#define DEFAULT_THICKNESS 0.5f   /* of the reach */
#define FADE 0.25f               /* of the reach, over which the shadow fades out to hide its end */
#define MIN_CASTER_HEIGHT 0.25f  /* pixel footprints above the receiver's plane, against acne */

/* A `reach` or `thickness` of 0 selects the default. */
#define CONTACT_SHADOWS(X)                                                                         \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, float, z)                                                                              \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(MAP, float, depths)                                                                          \
    X(MAP, Vec3, positions)                                                                        \
    X(VALUE, PunctualLight, light)                                                                 \
    X(VALUE, float, reach)                                                                         \
    X(VALUE, int32_t, steps)                                                                       \
    X(VALUE, float, thickness)                                                                     \
    X(OUT, float, visibility)
SHADER(contact_shadows, CONTACT_SHADOWS) {
    const Viewpoint *v = &in->viewpoint;
    Vec3 point = in->position[at.index], normal = in->true_normal[at.index];
    IncidentLight incident = incident_light(&in->light, point);
    in->visibility[at.index] = 1;
    if (!(incident.attenuation > 0 && dot(in->normal[at.index], incident.toward) > 0))
        return;
    float pixel = pixel_width(v, in->z[at.index]);
    float reach = in->reach > 0 ? in->reach : DEFAULT_REACH * v->height * pixel;
    float thickness = in->thickness > 0 ? in->thickness : DEFAULT_THICKNESS * reach;
    int32_t steps = mini(in->steps, MAX_STEPS);
    for (int32_t step = 0; step < steps; step++) {
        float t = ((float)step + 0.5f) / (float)steps;
        Vec3 p = project_to_film(v, advance(point, incident.toward, t * reach));
        if (t * reach >= incident.distance || !is_on_film(v, p))
            return;
        int32_t x = floor_to_int(p.x), y = floor_to_int(p.y);
        float behind = p.z - texel1(&in->depths, x, y);
        if (behind > 0 && behind < thickness &&
            dot(sub(texel3(&in->positions, x, y), point), normal) > MIN_CASTER_HEIGHT * pixel) {
            in->visibility[at.index] = maxf(1 - (1 - t) / FADE, 0);
            return;
        }
    }
}
