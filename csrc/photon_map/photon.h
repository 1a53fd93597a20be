/* Photons, the merge kernel, and the MIS weights between merging and path tracing.
 *
 * A caustic path runs from a light over one or more specular or glossy vertices to a merge vertex:
 * the first diffuse one or, if there is none, the camera's first glossy one. Three techniques can
 * sample it: BSDF sampling that hits the light, next-event estimation, and merging with a photon.
 * As in Georgiev et al. 2012, a merge counts as a sampling technique whose pdf includes the
 * probability that a photon lands within the kernel, and the power heuristic combines the three.
 *
 * Unlike there, no pdfs are accumulated along the path. The vertices between its two ends are about
 * equally likely in either direction, so they enter only by the adjoint factors of specular lobes.
 * That changes the weights a little, but they still sum to 1. */
#pragma once

#include "math/warp.h"
#include "scene/tables.h"

typedef struct {
    Spectrum power;  /* W; in a medium W m, as it stands for a length of its ray */
    Spectrum albedo; /* of the surface under it, if `has_albedo` */
    Vec3 position;
    Vec3 wi;     /* back along its path */
    Vec3 normal; /* geometric, on the side of wi */

    union { /* a job stores photons either in maps or on a sensor, never both */
        /* In a map: the other techniques' pdfs, summed in quadrature, over a merge's at eta = 1. */
        float other_pdfs;
        /* On a sensor: metres since its last vertex that was not specular; 0 if it had none. */
        float rough_distance;
    };

    uint16_t depth;         /* segments from the light: see store_photon */
    uint16_t bin;           /* of the hero wavelength */
    bool is_dispersed : 1;  /* as in Path */
    bool has_scattered : 1; /* in a medium */
    bool has_albedo : 1;
    uint16_t path; /* its slot in the wavefront that traced it */
} Photon;

/* Merging is biased and costs more, so it takes over only where its pdf is this factor higher. */
#define MERGE_PENALTY 16

/* A factor on its pdf in a medium, where a camera ray merges along its whole length
 * and a light path stores several photons. */
#define VOLUME_MERGE_GAIN 64

#define MIN_MERGE_PDF 1e-12f /* 1/sr; keeps eta finite */

/* The merge vertex's part of a merge's pdf: the kernel's area, as in the eta of Georgiev et al.,
 * over the pdf with which the camera path would scatter there instead. The whole pdf is
 * (light paths per unit of EmissionSample.measure) * eta * (the pdf of the last scattering). */
KERNEL float merge_eta(float radius, float projected_pdf) {
    return PI * radius * radius / (MERGE_PENALTY * maxf(projected_pdf, MIN_MERGE_PDF));
}

KERNEL float volume_merge_eta(float radius, float phase_pdf) {
    return VOLUME_MERGE_GAIN * merge_eta(radius, phase_pdf);
}

/* The spot of a narrow light may be far smaller than a merge kernel, and next-event estimation
 * would then seldom find it. So its photons are stored at their first vertex too, and take over as
 * the kernel outgrows the spot. These two take the place of the techniques' pdfs there, in m^2.
 * They are equal when the kernel's radius is the spot's diameter. */
KERNEL float direct_merge_eta(float radius) { return radius * radius; }

KERNEL float narrow_light_pdf(const Light *light, float distance) {
    return direct_merge_eta(2 * (light->radius + light->narrow_half_angle * distance));
}

#define MAX_PDF_RATIO 1e18f /* so that its square is finite */

/* The MIS weight of the technique with pdf `own` among three, by the power heuristic with exponent
 * 2 (Veach 1997). The pdfs themselves may be too large or small to square in float32. */
KERNEL float power_heuristic(float own, float second, float third) {
    float inverse = 1 / maxf(own, TINY);
    return 1 / (1 + square(minf(second * inverse, MAX_PDF_RATIO)) +
                square(minf(third * inverse, MAX_PDF_RATIO)));
}

/* Floors that keep a weight finite at grazing angles: on the cosine of a light path's arrival to
 * the geometric normal, and on ScatteringSample.adjoint where it scales a pdf. */
#define MIN_PHOTON_COSINE 1e-6f
#define MIN_ADJOINT_FACTOR 1e-6f

/* The density estimation kernel at a surface vertex. It is defined on the tangent plane, onto which
 * photons are projected from a viewpoint above the vertex. A ray from the viewpoint to a photon
 * then tells whether that is behind a wall, and rays to random points of the kernel tell how much
 * of it the surface covers (after Qin et al. 2015). So light does not leak, and edges do not
 * darken. */
typedef struct {
    Vec3 position, normal;
    float radius;    /* m */
    float height;    /* of the viewpoint, in m */
    float two_sided; /* 1 if photons on the far side count too; else 0 */
} MergeKernel;

KERNEL Vec3 kernel_viewpoint(MergeKernel kernel) {
    return advance(kernel.position, kernel.normal, kernel.height);
}

/* A point is on another surface if the cosine between the normals is less (37 degrees), */
#define MIN_MERGE_COSINE 0.8f

/* or if it is further from the tangent plane than this fraction of the viewpoint's height. That
 * also bounds the projection's magnification. */
#define KERNEL_SLAB_FRACTION 0.5f

/* Whether a point with this normal is on the piece of surface that the kernel covers. */
KERNEL bool is_in_kernel(MergeKernel kernel, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, kernel.position);
    float cosine = dot(normal, kernel.normal);
    return (length2(offset) < square(kernel.radius)) &
           (fabsf(dot(offset, kernel.normal)) < KERNEL_SLAB_FRACTION * kernel.height) &
           (maxf(cosine, -kernel.two_sided * cosine) > MIN_MERGE_COSINE);
}

/* The Epanechnikov kernel at the projection of such a point, times the projection's Jacobian. It is
 * per m^2 of the surface. */
KERNEL float kernel_weight(MergeKernel kernel, Vec3 position, Vec3 normal) {
    Vec3 offset = sub(position, kernel.position);
    float z = dot(offset, kernel.normal), zoom = kernel.height / (kernel.height - z);
    float r2 = (length2(offset) - z * z) * square(zoom * (1 / kernel.radius));
    float tilt = fabsf(dot(normal, kernel.normal) - dot(normal, offset) * (1 / kernel.height));
    return maxf(1 - r2, 0) * zoom * zoom * zoom * tilt * (2 / PI / square(kernel.radius));
}

/* A point of a disk, with the Epanechnikov kernel as its pdf. */
KERNEL Vec3 sample_epanechnikov(Vec3 center, Vec3 normal, float radius, Vec2 u) {
    Vec2 azimuth = cos_sin_turns(u.y);
    float r = radius * sqrtf(1 - sqrtf(u.x));
    return add(center, transform(coordinate_frame(normal), vec3(r * azimuth.x, r * azimuth.y, 0)));
}

KERNEL Vec3 sample_kernel(MergeKernel kernel, Vec2 u) {
    return sample_epanechnikov(kernel.position, kernel.normal, kernel.radius, u);
}
