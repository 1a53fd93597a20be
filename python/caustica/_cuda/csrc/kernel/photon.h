/* Photons, their density estimate, and the weights that share each path among the techniques.
 *
 * A caustic path runs from a light over one or more specular or glossy surfaces to a vertex that
 * gathers: the first diffuse one, or, where there is none, the camera's first rough one. Three
 * techniques can make it: a scattered ray that hits the light, a light sample at the last vertex,
 * and a photon. Each gets a score in proportion to its density, and the power heuristic weighs them
 * (Georgiev et al. 2012). Vertices between the two ends are about as likely in either direction,
 * and count only by the adjoint factor of a smooth lobe. That changes the scores a little, but not
 * the sum of the weights. */
#pragma once

#include "scene/tables.h"

/* Photons are biased and cost more, so they take over only where they are this much denser. */
#define PHOTON_HANDICAP 16

typedef struct {
    Spectrum power;  /* W */
    Spectrum albedo; /* where it lies, if that is matt; else negative */
    Vec3 position;
    Vec3 toward;  /* back along its path */
    Vec3 normal;  /* the true one, on that side */
    float rivals; /* the other techniques' score over the photon's, for a catchment of 1 */
    uint16_t depth, bin;
    bool dispersed, has_scattered;
    uint16_t path; /* in the wave that traced it */
} Photon;

/* A photon's score is (photons per unit of Emitted.measure) * catchment * (the pdf of the last
 * scattering). `projected_pdf` is that of the camera's turn at the gathering vertex. */
KERNEL float catchment(float radius, float projected_pdf) {
    return PI * radius * radius / (PHOTON_HANDICAP * maxf(projected_pdf, 1e-12f));
}

/* In a volume, a ray gathers along its whole length, and a photon leaves many points. */
KERNEL float mist_catchment(float radius, float phase) { return 64 * catchment(radius, phase); }

/* A narrow light's spot may be far smaller than a gather, and light samples would then miss it. So
 * its photons are kept where they first land, and take over from light samples as the gather
 * outgrows the spot. This is the light sample's score, to set against spot_catchment. */
KERNEL float spot_catchment(float radius) { return radius * radius; }

KERNEL float spot_score(const Light *light, float distance) {
    return spot_catchment(2 * light->width * (light->kind == LIGHT_BEAM ? 1 : distance));
}

/* The power heuristic, for scores that may differ by more than float32 can square. */
KERNEL float weigh(float own, float second, float third) {
    float unit = 1 / maxf(own, TINY);
    return 1 / (1 + square(minf(second * unit, 1e18f)) + square(minf(third * unit, 1e18f)));
}

/* A gather looks down on the surface from an eye above the vertex, and weighs what it sees by
 * where that falls on the tangent plane. Then a ray from the eye tells whether a photon lies
 * behind a wall, and rays to random points tell how much of the kernel the surface covers (after
 * Qin et al. 2015). So light does not leak, and edges do not darken. */
typedef struct {
    Vec3 position, normal;
    float radius;
    float height;    /* of the eye */
    float two_sided; /* 1 or 0 */
} Gather;

KERNEL Vec3 gather_eye(Gather g) { return advance(g.position, g.normal, g.height); }

/* Whether a point with this normal lies on the gather's stretch of surface. */
KERNEL bool belongs(Gather g, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, g.position);
    float agreement = dot(normal, g.normal);
    return (length2(offset) < square(g.radius)) & (fabsf(dot(offset, g.normal)) < 0.5f * g.height) &
           (maxf(agreement, -g.two_sided * agreement) > 0.8f);
}

/* Epanechnikov's kernel on the tangent plane, per m^2 of the surface at a point that belongs. */
KERNEL float kernel_at(Gather g, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, g.position);
    float rise = dot(offset, g.normal), zoom = g.height / (g.height - rise);
    float off_axis = (length2(offset) - rise * rise) * square(zoom * (1 / g.radius));
    float tilt = fabsf(dot(normal, g.normal) - dot(normal, offset) * (1 / g.height));
    return maxf(1 - off_axis, 0) * zoom * zoom * zoom * tilt * (2 / PI / square(g.radius));
}

/* A point of the tangent plane, drawn from that kernel. */
KERNEL Vec3 kernel_point(Gather g, Vec2 u) {
    Vec2 around = on_circle(u.y);
    float r = g.radius * sqrtf(1 - sqrtf(u.x));
    return add(g.position, combine(frame_about(g.normal), vec3(r * around.x, r * around.y, 0)));
}
