/* Scattering in world space: a BSDF under a shading normal, or a phase function.
 *
 * Where the shading normal differs from the geometric one, a direction can be above one of the two
 * planes and below the other. Dropping it would lose energy, so a camera path mirrors ("folds") it
 * instead: wo across the shading plane, and wi across the geometric one. Light paths undo both
 * folds, which is the exact adjoint and includes the correction of Veach (1997, section 5.3). So a
 * white furnace stays white, and light paths agree with camera paths. */
#pragma once

#include "shading/bsdf.h"
#include "shading/phase.h"

typedef struct {
    Vec3 normal;  /* geometric, on the side that the path came from */
    Vec3 shading; /* within 90 degrees of it */
    Vec3 wo;      /* back along the path */
} Interaction;

/* w or its mirror image in `plane`, whichever is on the same side of that as w is of `other`. */
KERNEL Vec3 fold(Vec3 w, Vec3 plane, Vec3 other) {
    return select3(dot(w, plane) * dot(w, other) < 0, mirror(w, plane), w);
}

typedef struct {
    Vec3 direction;
    float cosine; /* to `other`, summed over the directions that fold onto w */
} Unfolded;

/* One of the (at most two) directions that fold onto w, sampled by its cosine. */
KERNEL Unfolded unfold(Vec3 w, Vec3 plane, Vec3 other, float u) {
    Vec3 image = mirror(w, plane);
    float side = sign(dot(w, plane));
    float own = maxf(side * dot(w, other), 0), mirrored = maxf(side * dot(image, other), 0);
    Unfolded r = {select3(u * (own + mirrored) < mirrored, image, w), own + mirrored};
    return r;
}

#define MIN_COS_THETA_O 1e-7f /* BSDFs divide by it */

KERNEL Vec3 above_horizon(Vec3 w) { return vec3(w.x, w.y, maxf(w.z, MIN_COS_THETA_O)); }

/* A camera path's wo in the shading frame, folded. */
KERNEL Vec3 local_wo(Axes frame, Interaction at) {
    Vec3 wo = transform_transposed(frame, at.wo);
    return above_horizon(vec3(wo.x, wo.y, fabsf(wo.z)));
}

/* Radiance is compressed by eta^2 on entering a denser medium. */
KERNEL float radiance_scale(Bsdf bsdf, bool is_transmitted) {
    return selectf(is_transmitted, 1 / square(bsdf_eta(bsdf)), 1);
}

/* Times `cosine`, the value and the pdf are per solid angle. */
typedef struct {
    BsdfEval bsdf;
    float cosine;
} ScatteringEval;

/* For radiance that arrives from wi at a BSDF among `kinds`. u chooses how wi is unfolded. */
KERNEL ScatteringEval eval_surface(uint32_t kinds, Bsdf bsdf, Interaction at, Vec3 wi, float u) {
    Axes frame = coordinate_frame(at.shading);
    Unfolded in = unfold(wi, at.normal, at.shading, u);
    ScatteringEval r = {bsdf_eval_among(kinds, bsdf, local_wo(frame, at),
                                        transform_transposed(frame, in.direction)),
                        in.cosine};
    r.bsdf.value *= radiance_scale(bsdf, dot(wi, at.normal) < 0);
    return r;
}

/* The same for any kind that is not specular. */
KERNEL ScatteringEval eval_scattering(Bsdf bsdf, Interaction at, Vec3 wi, float u) {
    if (!is_in_medium(bsdf.kind))
        return eval_surface(~BSDFS_WITH(LOBE_SPECULAR), bsdf, at, wi, u);
    float p = phase_eval(bsdf.phase, one_minus_cos_between(negate(wi), at.wo));
    ScatteringEval r = {{p, p, p, 1, 0}, 1};
    return r;
}

typedef struct {
    Vec3 direction;
    float weight;
    /* Of a camera path and of a light path that scatter between these two directions, per
     * projected solid angle. If specular, only their ratio has a meaning. */
    float camera_pdf, light_pdf;
    float cos_theta_h, multiple; /* as in BsdfEval */
    float adjoint;    /* a light path's weight over a camera path's, from the shading normal */
    float max_weight; /* as in BsdfSample */
} ScatteringSample;

/* From the two unfolded cosines, the light's to the geometric normal and the viewer's to the
 * shading normal. */
KERNEL float adjoint_factor(float light_unfolded, float viewer_unfolded, float light,
                            float viewer) {
    return light_unfolded * viewer_unfolded / maxf(fabsf(light * viewer), 1e-9f);
}

KERNEL ScatteringSample sample_phase_scattering(Phase phase, Vec3 wo, Vec2 u) {
    float one_minus_cos = phase_sample(phase, u.x), p = phase_eval(phase, one_minus_cos);
    Vec3 wi = transform(coordinate_frame(negate(wo)), sample_cone(vec2(1, u.y), one_minus_cos));
    ScatteringSample s = {normalize(wi), 1, p, p, 1, 0, 1, 1};
    return s;
}

/* For a camera path. */
KERNEL ScatteringSample sample_scattering(Bsdf bsdf, Interaction at, BsdfRandom u) {
    if (is_in_medium(bsdf.kind))
        return sample_phase_scattering(bsdf.phase, at.wo, u.direction);
    Axes frame = coordinate_frame(at.shading);
    Vec3 wo = local_wo(frame, at);
    BsdfSample s = bsdf_sample(bsdf, wo, u);
    Vec3 wi = normalize(fold(transform(frame, s.wi), at.normal, at.shading));
    float cos_i = unfold(wi, at.normal, at.shading, 0).cosine;
    float cos_o = unfold(transform(frame, wo), at.shading, at.normal, 0).cosine;
    ScatteringSample r = {wi,
                          s.weight * radiance_scale(bsdf, s.wi.z < 0),
                          s.eval.pdf,
                          s.eval.reverse_pdf,
                          s.eval.cos_theta_h,
                          s.eval.multiple,
                          adjoint_factor(cos_i, cos_o, dot(wi, at.normal), wo.z),
                          s.max_weight};
    return r;
}

/* For a light path. `unfolding` chooses how the two directions are unfolded. */
KERNEL ScatteringSample sample_adjoint_scattering(Bsdf bsdf, Interaction at, BsdfRandom u,
                                                  Vec2 unfolding) {
    if (is_in_medium(bsdf.kind))
        return sample_phase_scattering(bsdf.phase, at.wo, u.direction);
    Axes frame = coordinate_frame(at.shading);
    Unfolded in = unfold(at.wo, at.normal, at.shading, unfolding.x);
    BsdfSample s = bsdf_sample(bsdf, above_horizon(transform_transposed(frame, in.direction)), u);
    Unfolded out = unfold(transform(frame, s.wi), at.shading, at.normal, unfolding.y);
    float adjoint = adjoint_factor(in.cosine, out.cosine, dot(at.wo, at.normal), s.wi.z);
    ScatteringSample r = {normalize(out.direction),
                          s.weight * adjoint,
                          s.eval.reverse_pdf,
                          s.eval.pdf,
                          s.eval.cos_theta_h,
                          s.eval.multiple,
                          adjoint,
                          s.max_weight};
    return r;
}
