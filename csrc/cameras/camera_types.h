/* The camera interface. Each model in cameras/models defines
 *
 *     RayStart         <prefix>_generate_ray(const Camera *, Bounds, double x, double y, Vec2 u);
 *     ImportanceSample <prefix>_sample_importance(const Camera *, Vec3 point, Vec2 u);
 *
 * The second is the adjoint of the first. Film positions are in pixels from the top left corner. */
#pragma once

#include "base/kinds.h"
#include "geometry/ray_start.h"
#include "math/warp.h"

/* CAMERA(enumerator, prefix of its functions, ...) */
#define EACH_CAMERA(CAMERA, ...)                                                                   \
    CAMERA(CAMERA_PROJECTIVE, projective_camera, __VA_ARGS__)                                      \
    CAMERA(CAMERA_IRRADIANCE_METER, irradiance_meter, __VA_ARGS__)

typedef enum { EACH_CAMERA(ENUMERATOR, ) } CameraKind;

typedef struct {
    /* Both are linear in the film position. That covers skewed and off-centre pinholes, whose
     * origin is fixed, and orthographic views, whose direction is. */
    Vec3d origin, origin_dx, origin_dy;
    Vec3d direction, direction_dx, direction_dy; /* reaches the plane in focus */
    Vec3d lens_x, lens_y;                        /* the radii of a thin lens's aperture */
    Vec3d tangent_x, tangent_y; /* of an irradiance meter, whose normal is `direction`; all unit */
    int32_t width, height;
    CameraKind kind;
    /* A pixel is `pixel_size` + `pixel_angle` * distance metres wide, near enough for MIS weights.
     * For an irradiance meter, `pixel_size` is the square root of a cell's area. */
    float pixel_size, pixel_angle;
} Camera;

/* A connection from a point in the scene to the camera, for light tracing. Light that leaves the
 * point along `direction` with intensity I, in W/sr, adds I * weight to the radiance of the pixel
 * at `film`, unless it is occluded. */
typedef struct {
    Vec2 film;
    Vec3 direction;
    float distance;
    float weight; /* importance over pdf, in 1/m^2; 0 if the camera does not see the point */
} ImportanceSample;

KERNEL Vec3d film_origin(const Camera *c, double x, double y) {
    return advance_d(advance_d(c->origin, c->origin_dx, x), c->origin_dy, y);
}
