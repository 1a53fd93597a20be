/* The light interface. For next-event estimation, each kind in EACH_LIGHT defines
 *
 *     LightSample <prefix>_sample_direct(LightQuery q, Vec2 u);
 *
 * and has a case in pdf_direct. For light paths, each kind in EACH_EMISSION defines
 *
 *     EmissionOrigin <prefix>_sample_origin(scene, light, u);
 *     float          <prefix>_origin_pdf(point, inverse_pdf, cosine, from);
 *     EmissionSample <prefix>_sample_emission(scene, light, region, origin, u);
 *     EmissionSample <prefix>_emit_toward(scene, light, target, origin, primary);
 *     LightBounds    <prefix>_bounds(scene, light);
 *
 * lights/light.h and lights/emission.h dispatch to them, and say what each is for. */
#pragma once

#include "geometry/ray_start.h"
#include "geometry/surface.h"

typedef struct {
    const Scene *scene; /* NULL in SIMD loops, for kinds that do not read it */
    const Light *light;
    const Object *emitter; /* an area light's */
    Vec3 from;             /* the shading point */
    float offset_epsilon;  /* its rounding error */
} LightQuery;

/* The estimate of the arriving light is emitted_spectrum(uv) * falloff / pdf. */
typedef struct {
    Vec3 direction; /* toward the light */
    float distance;
    float shadow_length;  /* of the shadow ray, which stops short of the light's own surface */
    float pdf;            /* per solid angle; distance^2 for a point, and 1 for parallel light */
    float falloff;        /* 0 where no light arrives */
    float projected_area; /* inverse_area_pdf times the cosine at an area light; else 1 */
    Vec2 uv;
} LightSample;

/* The first half of a light path's start: a point on a local light, or a distant one's direction.
 */
typedef struct {
    Vec3 point, direction;
    SurfacePoint surface; /* of an area light; its uv also serves an environment */
    float inverse_pdf;    /* m^2 for an area light, sr for a distant one, otherwise 1 */
    float falloff;
} EmissionOrigin;

/* The ray's power is emitted_spectrum(uv) * falloff * measure. */
typedef struct {
    RayStart ray;
    float falloff;
    float measure; /* cosine over pdf: an etendue, or its one finite factor for a delta light */
} EmissionSample;

/* Where a light or a cluster of them can shine, and roughly how brightly, for light selection. Its
 * rays start within a ball and point within a cone. At a distance d, its power is spread over an
 * area of pi (spread d^2 + size2). */
typedef struct {
    Vec3 center, axis;
    float radius;
    float half_angle; /* of the cone, in rad; pi or more for all directions */
    float ramp;       /* the angle within the cone's edge over which it fades, as a sine does */
    float power;      /* over pi, in the unit of Light.irradiance_scale times m^2 */
    float spread, size2;
    bool is_distant;
} LightBounds;

/* A cone's solid angle over pi. A third of its ramp is left out, which makes a cosine's exact. */
KERNEL float cone_spread(float half_angle, float ramp) {
    return half_angle < PI ? 4 * square(sinf(0.5f * (half_angle - minf(ramp, half_angle) / 3))) : 4;
}

/* Without cancellation, for unit vectors. */
KERNEL float angle_between(Vec3 a, Vec3 b) {
    return 2 * atan2f(length(sub(a, b)), length(add(a, b)));
}

/* `epsilon` is the sum of the rounding errors at both ends, and `cosine` is at the light. */
KERNEL float shadow_ray_length(float distance, float epsilon, float cosine) {
    const float relative_error = 0x1p-19f; /* of a hit's distance */
    return maxf(distance * (1 - relative_error) - epsilon / maxf(cosine, 1e-9f), 0.5f * distance);
}

KERNEL LightSample distant_sample(Vec3 direction, float pdf, float falloff, Vec2 uv) {
    LightSample s = {direction, FAR, FAR, pdf, falloff, 1, uv};
    return s;
}

/* That of a light with one position and one axis. */
KERNEL EmissionOrigin fixed_origin(const Light *light) {
    EmissionOrigin o;
    memset(&o, 0, sizeof o);
    o.point = light->position, o.direction = light->direction, o.inverse_pdf = 1, o.falloff = 1;
    return o;
}
