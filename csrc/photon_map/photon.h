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

#include "math/warp.h"
#include "scene/tables.h"

/* Photons are biased and cost more, so they take over only where they are this much denser. */
#define MERGE_PENALTY 16

typedef struct {
    Spectrum power;  /* W */
    Spectrum albedo; /* of the surface under it, if `has_albedo` */
    Vec3 position;
    Vec3 wi;              /* back along its path */
    Vec3 normal;          /* the true one, on that side */
    union {               /* a job stores photons either in maps or on a sensor, never both */
        float other_pdfs; /* in a map: the other techniques' pdfs over the photon's, for an eta of 1
                           */
        float
            rough_distance; /* on a sensor: metres since its last rough vertex; 0 if it had none */
    };
    uint16_t depth, bin;
    bool is_dispersed : 1, has_scattered : 1, has_albedo : 1;
    uint16_t path; /* in the wave that traced it */
} Photon;

/* A photon's score is (photons per unit of Emitted.measure) * catchment * (the pdf of the last
 * scattering). `projected_pdf` is that of the camera's turn at the gathering vertex. */
KERNEL float merge_eta(float radius, float projected_pdf) {
    return PI * radius * radius / (MERGE_PENALTY * maxf(projected_pdf, 1e-12f));
}

/* In a volume, a ray gathers along its whole length, and a photon leaves many points. */
KERNEL float volume_merge_eta(float radius, float phase) { return 64 * merge_eta(radius, phase); }

/* A narrow light's spot may be far smaller than a gather, and light samples would then miss it. So
 * its photons are kept where they first land, and take over from light samples as the gather
 * outgrows the spot. This is the light sample's score, to set against direct_merge_eta. */
KERNEL float direct_merge_eta(float radius) { return radius * radius; }

KERNEL float narrow_light_pdf(const Light *light, float distance) {
    return direct_merge_eta(2 * (light->radius + light->narrow_half_angle * distance));
}

/* The power heuristic, for scores that may differ by more than float32 can square. */
KERNEL float power_heuristic(float own, float second, float third) {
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
} MergeKernel;

KERNEL Vec3 kernel_viewpoint(MergeKernel g) { return advance(g.position, g.normal, g.height); }

/* Whether a point with this normal lies on the gather's stretch of surface. */
KERNEL bool is_in_kernel(MergeKernel g, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, g.position);
    float agreement = dot(normal, g.normal);
    return (length2(offset) < square(g.radius)) & (fabsf(dot(offset, g.normal)) < 0.5f * g.height) &
           (maxf(agreement, -g.two_sided * agreement) > 0.8f);
}

/* Epanechnikov's kernel on the tangent plane, per m^2 of the surface at a point that belongs. */
KERNEL float kernel_weight(MergeKernel g, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, g.position);
    float rise = dot(offset, g.normal), scale_factor = g.height / (g.height - rise);
    float off_axis = (length2(offset) - rise * rise) * square(scale_factor * (1 / g.radius));
    float tilt = fabsf(dot(normal, g.normal) - dot(normal, offset) * (1 / g.height));
    return maxf(1 - off_axis, 0) * scale_factor * scale_factor * scale_factor * tilt *
           (2 / PI / square(g.radius));
}

/* A point of the tangent plane, drawn from that kernel. */
KERNEL Vec3 sample_kernel(MergeKernel g, Vec2 u) {
    Vec2 around = cos_sin_turns(u.y);
    float r = g.radius * sqrtf(1 - sqrtf(u.x));
    return add(g.position,
               transform(coordinate_frame(g.normal), vec3(r * around.x, r * around.y, 0)));
}
