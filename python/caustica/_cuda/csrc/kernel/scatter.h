/* Lobes on a surface whose shading normal may differ from its true one.
 *
 * A direction can then be above one of the two planes and below the other. Dropping it loses
 * energy, so a camera path folds it instead: the view across the shading plane, the scattered ray
 * across the true one. Photons undo both folds, which is the exact adjoint and includes Veach's
 * (1997) correction. So a white furnace stays white, and photons agree with camera paths. */
#pragma once

#include "kernel/volume.h"

typedef struct {
    Vec3 normal;  /* the true one, on the side that the path came from */
    Vec3 shading; /* within 90 degrees of it */
    Vec3 toward;  /* back along the path */
} Incidence;

/* w, or its image in `plane`, so as to be on the side of `plane` that it is of `guide`. */
KERNEL Vec3 fold(Vec3 w, Vec3 plane, Vec3 guide) {
    return pick3(dot(w, plane) * dot(w, guide) < 0, mirror(w, plane), w);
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
    Unfolded r = {pick3(u * (own + other) < other, image, w), own + other};
    return r;
}

KERNEL Vec3 above_horizon(Vec3 local) { return vec3(local.x, local.y, maxf(local.z, 1e-7f)); }

/* Where the camera path came from, in the shading frame. */
KERNEL Vec3 view_in(Axes frame, Incidence at) {
    Vec3 local = project(frame, at.toward);
    return above_horizon(vec3(local.x, local.y, fabsf(local.z)));
}

/* The lobe's response to light from `to_light`. Times `cosine`, its value and pdf are per solid
 * angle. */
typedef struct {
    LobeValue lobe;
    float cosine;
} Response;

KERNEL Response respond(Lobe lobe, Incidence at, Vec3 to_light, float u) {
    if (lobe.kind == LOBE_MEDIUM) {
        float p = phase(lobe.alpha, cap_between(negate(to_light), at.toward));
        Response r = {{p, p, 1, 0}, 1};
        return r;
    }
    Axes frame = frame_about(at.shading);
    Unfolded light = unfold(to_light, at.normal, at.shading, u);
    Response r = {lobe_value(lobe, view_in(frame, at), project(frame, light.direction)),
                  light.cosine};
    r.lobe.value *= pick(dot(to_light, at.normal) < 0, 1 / square(lobe.eta), 1);
    return r;
}

typedef struct {
    Vec3 direction;
    float weight;
    float pdf;              /* per solid angle, with which a camera path takes this turn; or 1 */
    float projected_pdf;    /* the same per projected solid angle */
    float cosine, multiple; /* as in LobeValue */
    float adjoint; /* a photon's weight for this turn over a camera path's, from shading normals */
} Bounce;

/* From the two unfolded cosines; the light's to the true normal; and the view's to the shading one.
 */
KERNEL float adjoint_factor(float light_unfolded, float view_unfolded, float light, float view) {
    return light_unfolded * view_unfolded / maxf(fabsf(light * view), 1e-9f);
}

KERNEL Bounce bounce_in_medium(float g, Vec3 toward, Vec2 u) {
    float cap = phase_cap(g, u.x), p = phase(g, cap);
    Vec3 direction = combine(frame_about(negate(toward)), in_cone(vec2(1, u.y), cap));
    Bounce b = {normalize(direction), 1, p, p, 1, 0, 1};
    return b;
}

KERNEL Bounce bounce_view(Lobe lobe, Incidence at, LobeNumbers u) {
    if (lobe.kind == LOBE_MEDIUM)
        return bounce_in_medium(lobe.alpha, at.toward, u.direction);
    Axes frame = frame_about(at.shading);
    Vec3 view = view_in(frame, at);
    LobeSample s = lobe_sample(lobe, view, u);
    Vec3 direction = normalize(fold(combine(frame, s.to), at.normal, at.shading));
    float cosine = unfold(direction, at.normal, at.shading, 0).cosine;
    Bounce b = {direction,
                s.weight * pick(s.to.z < 0, 1 / square(lobe.eta), 1),
                is_smooth(lobe.kind) ? 1 : s.at.pdf * cosine,
                s.at.pdf,
                s.at.cosine,
                s.at.multiple,
                adjoint_factor(cosine,
                               unfold(combine(frame, view), at.shading, at.normal, 0).cosine,
                               dot(direction, at.normal), view.z)};
    return b;
}

KERNEL Bounce bounce_photon(Lobe lobe, Incidence at, LobeNumbers u, Vec2 folds) {
    if (lobe.kind == LOBE_MEDIUM)
        return bounce_in_medium(lobe.alpha, at.toward, u.direction);
    Axes frame = frame_about(at.shading);
    Unfolded in = unfold(at.toward, at.normal, at.shading, folds.x);
    LobeSample s = lobe_sample(lobe, above_horizon(project(frame, in.direction)), u);
    Unfolded out = unfold(combine(frame, s.to), at.shading, at.normal, folds.y);
    float adjoint = adjoint_factor(in.cosine, out.cosine, dot(at.toward, at.normal), s.to.z);
    float reverse_pdf = s.at.pdf * pick(s.to.z < 0, 1 / square(lobe.eta), 1);
    Bounce b = {normalize(out.direction),
                s.weight * adjoint,
                is_smooth(lobe.kind) ? 1 : reverse_pdf * in.cosine,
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
KERNEL float survival(float strength, int32_t depth, int32_t companions) {
    bool cheap = (float)depth * (float)(companions + 16) < 65536;
    return minf(strength * pick(depth < 2, 64, pick(depth < 4, 4, 2)),
                pick(cheap, 1, 1 - 2 / (float)depth));
}
