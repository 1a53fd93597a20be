/* Lobes on a surface whose shading normal may differ from its true one.
 *
 * A direction can then be above one of the two planes and below the other. Dropping it loses
 * energy, so a camera path folds it instead: the view across the shading plane, the scattered ray
 * across the true one. Photons undo both folds, which is the exact adjoint and includes Veach's
 * (1997) correction. So a white furnace stays white, and photons agree with camera paths. */
#pragma once

#include "shading/bsdf.h"
#include "shading/medium.h"

typedef struct {
    Vec3 normal;  /* the true one, on the side that the path came from */
    Vec3 shading; /* within 90 degrees of it */
    Vec3 wo;      /* back along the path */
} Interaction;

/* w, or its image in `plane`, so as to be on the side of `plane` that it is of `guide`. */
KERNEL Vec3 fold(Vec3 w, Vec3 plane, Vec3 guide) {
    return select3(dot(w, plane) * dot(w, guide) < 0, mirror(w, plane), w);
}

typedef struct {
    Vec3 direction;
    float cosine; /* to `guide`, summed over the directions that fold onto w */
} Unfolded;

/* One of the (at most two) directions that fold onto w, drawn by its cosine. */
KERNEL Unfolded unfold(Vec3 w, Vec3 plane, Vec3 guide, float u) {
    Vec3 image = mirror(w, plane);
    float side = sign(dot(w, plane));
    float own = maxf(side * dot(w, guide), 0), other = maxf(side * dot(image, guide), 0);
    Unfolded r = {select3(u * (own + other) < other, image, w), own + other};
    return r;
}

KERNEL Vec3 above_horizon(Vec3 local) { return vec3(local.x, local.y, maxf(local.z, 1e-7f)); }

/* Where the camera path came from, in the shading frame. */
KERNEL Vec3 view_in(Axes frame, Interaction at) {
    Vec3 local = transform_transposed(frame, at.wo);
    return above_horizon(vec3(local.x, local.y, fabsf(local.z)));
}

/* The lobe's response to light from `to_light`. Times `cosine`, its value and pdf are per solid
 * angle. */
typedef struct {
    BsdfEval bsdf;
    float cosine;
} ScatteringEval;

KERNEL ScatteringEval eval_scattering(Bsdf bsdf, Interaction at, Vec3 to_light, float u) {
    if (bsdf.kind == PHASE_FUNCTION) {
        float p = phase(bsdf.alpha, one_minus_cos_between(negate(to_light), at.wo));
        ScatteringEval r = {{p, p, 1, 0}, 1};
        return r;
    }
    Axes frame = coordinate_frame(at.shading);
    Unfolded light = unfold(to_light, at.normal, at.shading, u);
    ScatteringEval r = {
        bsdf_eval(bsdf, view_in(frame, at), transform_transposed(frame, light.direction)),
        light.cosine};
    r.bsdf.value *= selectf(dot(to_light, at.normal) < 0, 1 / square(bsdf.eta), 1);
    return r;
}

typedef struct {
    Vec3 direction;
    float weight;
    float pdf;              /* per solid angle, with which a camera path takes this turn; or 1 */
    float projected_pdf;    /* the same per projected solid angle */
    float cosine, multiple; /* as in BsdfEval */
    float adjoint; /* a photon's weight for this turn over a camera path's, from shading normals */
} ScatteringSample;

/* From the two unfolded cosines; the light's to the true normal; and the view's to the shading one.
 */
KERNEL float adjoint_factor(float light_unfolded, float view_unfolded, float light, float view) {
    return light_unfolded * view_unfolded / maxf(fabsf(light * view), 1e-9f);
}

KERNEL ScatteringSample bounce_in_medium(float g, Vec3 wo, Vec2 u) {
    float one_minus_cos = phase_one_minus_cos(g, u.x), p = phase(g, one_minus_cos);
    Vec3 direction =
        transform(coordinate_frame(negate(wo)), sample_cone(vec2(1, u.y), one_minus_cos));
    ScatteringSample b = {normalize(direction), 1, p, p, 1, 0, 1};
    return b;
}

KERNEL ScatteringSample sample_scattering(Bsdf bsdf, Interaction at, BsdfRandom u) {
    if (bsdf.kind == PHASE_FUNCTION)
        return bounce_in_medium(bsdf.alpha, at.wo, u.direction);
    Axes frame = coordinate_frame(at.shading);
    Vec3 view = view_in(frame, at);
    BsdfSample s = bsdf_sample(bsdf, view, u);
    Vec3 direction = normalize(fold(transform(frame, s.to), at.normal, at.shading));
    float cosine = unfold(direction, at.normal, at.shading, 0).cosine;
    ScatteringSample b = {
        direction,
        s.weight * selectf(s.to.z < 0, 1 / square(bsdf.eta), 1),
        is_specular(bsdf.kind) ? 1 : s.at.pdf * cosine,
        s.at.pdf,
        s.at.cosine,
        s.at.multiple,
        adjoint_factor(cosine, unfold(transform(frame, view), at.shading, at.normal, 0).cosine,
                       dot(direction, at.normal), view.z)};
    return b;
}

KERNEL ScatteringSample sample_adjoint_scattering(Bsdf bsdf, Interaction at, BsdfRandom u,
                                                  Vec2 folds) {
    if (bsdf.kind == PHASE_FUNCTION)
        return bounce_in_medium(bsdf.alpha, at.wo, u.direction);
    Axes frame = coordinate_frame(at.shading);
    Unfolded in = unfold(at.wo, at.normal, at.shading, folds.x);
    BsdfSample s = bsdf_sample(bsdf, above_horizon(transform_transposed(frame, in.direction)), u);
    Unfolded out = unfold(transform(frame, s.to), at.shading, at.normal, folds.y);
    float adjoint = adjoint_factor(in.cosine, out.cosine, dot(at.wo, at.normal), s.to.z);
    float reverse_pdf = s.at.pdf * selectf(s.to.z < 0, 1 / square(bsdf.eta), 1);
    ScatteringSample b = {normalize(out.direction),
                          s.weight * adjoint,
                          is_specular(bsdf.kind) ? 1 : reverse_pdf * in.cosine,
                          reverse_pdf,
                          s.at.cosine,
                          s.at.multiple,
                          adjoint};
    return b;
}

/* The chance that a path goes on after vertex number `depth`. `strength` is its throughput without
 * the eta^2 that it will get back. Light trapped by total reflection never weakens, so very long
 * paths are thinned as well, slowly enough that their weight grows only as a power of the depth.
 * That starts late unless many `companions` are still going: a rare long path costs little, and
 * would come out as a firefly. */
KERNEL float survival_probability(float strength, int32_t depth, int32_t companions) {
    bool cheap = (float)depth * (float)(companions + 16) < 65536;
    return minf(strength * selectf(depth < 2, 64, selectf(depth < 4, 4, 2)),
                selectf(cheap, 1, 1 - 2 / (float)depth));
}
