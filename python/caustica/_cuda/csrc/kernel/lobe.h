/* The scattering lobes that materials are made of, without their colour.
 *
 * Directions are in the shading frame and point away from the surface; the known one, `from`, has
 * z > 0. Values and densities are per projected solid angle and describe the flow of power, so
 * the 1 / eta^2 that radiance gains on refraction is left to the camera path. */
#pragma once

#include "kernel/fresnel.h"
#include "kernel/warp.h"

typedef enum {
    LOBE_DIFFUSE,
    LOBE_UNDERCOAT, /* the diffuse base of a plastic */
    LOBE_MIRROR,
    LOBE_GLOSSY, /* GGX reflection */
    LOBE_GLASS,
    LOBE_FROSTED, /* GGX reflection and refraction */
    LOBE_MEDIUM,  /* a point in a volume, with its anisotropy as alpha; see kernel/volume.h */
    LOBE_COUNT
} LobeKind;

/* clang-format off */
#define EACH_LOBE(DO, ...)                                                                         \
    DO(LOBE_DIFFUSE, __VA_ARGS__) DO(LOBE_UNDERCOAT, __VA_ARGS__) DO(LOBE_MIRROR, __VA_ARGS__)     \
    DO(LOBE_GLOSSY, __VA_ARGS__) DO(LOBE_GLASS, __VA_ARGS__) DO(LOBE_FROSTED, __VA_ARGS__)         \
    DO(LOBE_MEDIUM, __VA_ARGS__)
/* clang-format on */

KERNEL bool is_diffuse(LobeKind kind) {
    return kind == LOBE_DIFFUSE || kind == LOBE_UNDERCOAT || kind == LOBE_MEDIUM;
}
KERNEL bool is_smooth(LobeKind kind) { return kind == LOBE_MIRROR || kind == LOBE_GLASS; }
KERNEL bool refracts(LobeKind kind) { return kind == LOBE_GLASS || kind == LOBE_FROSTED; }

/* The energy that single scattering loses is sent out again, over both sides, in proportion to
 * what each direction itself loses (Kulla and Conty 2017). That is reciprocal, and lets every
 * sample keep a weight near 1. Side 0 is the thinner medium and side 1 the denser. */
#define LOSS_NODES 48

typedef struct {
    float eta;                      /* denser over thinner index */
    float spread[2];                /* times a loss, the density of that direction over cos^2 */
    float loss[2][LOSS_NODES];      /* even in the root of the cosine */
    float quantile[2 * LOSS_NODES]; /* of that density; cos^2 is negative on the denser side */
} LossTable;

/* Where its fields start, in floats. One base pointer for all lanes lets a loop gather. */
enum { LOSS_SPREAD = 1, LOSS_VALUES = 3, LOSS_QUANTILES = LOSS_VALUES + 2 * LOSS_NODES };

typedef struct {
    LobeKind kind;
    float alpha, eta;
    const float *losses;   /* all tables */
    int32_t table;         /* where this lobe's starts */
    float least_reflected; /* a floor on the chance that smooth glass reflects; weights make up for
                              it */
} Lobe;

/* For lobes that are not diffuse, the value is also the density of sampling. */
typedef struct {
    float value;
    float pdf;
    float cosine;   /* on the facet, for a tint by Fresnel's equations */
    float multiple; /* the share of the value that has scattered more than once */
} LobeValue;

typedef struct {
    Vec2 direction;
    float fresnel, loss; /* decide whether it refracts, and whether it scatters again */
    Vec2 again;
} LobeNumbers;

typedef struct {
    Vec3 to;
    float weight; /* value / pdf; 0 ends the path */
    float kept;   /* the chance that this facet's ray left after one scattering */
    LobeValue at; /* the value and density of a smooth lobe are 1 */
} LobeSample;

KERNEL float loss_at(Lobe lobe, bool side, float cosine) {
    float x = sqrtf(minf(fabsf(cosine), 1)) * (LOSS_NODES - 1);
    int32_t node = mini((int32_t)x, LOSS_NODES - 2);
    int32_t at = lobe.table + LOSS_VALUES + picki(side, LOSS_NODES, 0) + node;
    return mix(lobe.losses[at], lobe.losses[at + 1], x - (float)node);
}

KERNEL bool starts_dense(Lobe lobe) { return (lobe.kind == LOBE_FROSTED) & (lobe.eta < 1); }

KERNEL float spread_at(Lobe lobe, Vec3 to) {
    bool side = (lobe.kind == LOBE_FROSTED) & (starts_dense(lobe) != (to.z < 0));
    return loss_at(lobe, side, to.z) * lobe.losses[lobe.table + LOSS_SPREAD + picki(side, 1, 0)];
}

/* A facet normal as seen from `from`, by spherical caps (Dupuy and Benyoub 2023). */
KERNEL Vec3 ggx_visible_normal(Vec3 from, float alpha, Vec2 u) {
    Vec3 stretched = normalize(vec3(from.x * alpha, from.y * alpha, from.z));
    Vec3 h = add(in_cone(u, 1 + stretched.z), stretched);
    return normalize(vec3(h.x * alpha, h.y * alpha, maxf(h.z, 0)));
}

/* Smith's G1 is 2 cos / (cos + this). */
KERNEL float roughened(Vec3 w, float alpha) {
    return sqrtf(square(alpha) * (w.x * w.x + w.y * w.y) + maxf(w.z * w.z, 1e-14f));
}

/* 2 cos(from) cos(to) / G2, for Smith's height-correlated shadowing (Heitz 2014). */
KERNEL float shadowing(Vec3 from, Vec3 to, float alpha) {
    return maxf(fabsf(to.z) * roughened(from, alpha) + from.z * roughened(to, alpha), 1e-14f);
}

/* For lobes that are not smooth. GGX follows Walter et al. 2007. */
KERNEL LobeValue lobe_value(Lobe lobe, Vec3 from, Vec3 to) {
    bool crosses = to.z < 0;
    if (is_diffuse(lobe.kind)) {
        float pdf = pick(crosses, 0, 1 / PI);
        float gain =
            lobe.kind == LOBE_UNDERCOAT ? loss_at(lobe, 0, from.z) * loss_at(lobe, 0, to.z) : 1;
        LobeValue v = {pdf * gain, pdf, 1, 0};
        return v;
    }
    Vec3 h = normalize(advance(from, to, pick(crosses, lobe.eta, 1)));
    h = scale(h, sign(h.z));
    float a2 = square(lobe.alpha), from_h = dot(from, h), to_h = dot(to, h), share = 0.25f;
    float facets = 1 / maxf(PI * a2 * square((h.x * h.x + h.y * h.y) / a2 + h.z * h.z), TINY);
    if (lobe.kind == LOBE_FROSTED) {
        float reflected = fresnel(fabsf(from_h), lobe.eta);
        float jacobian = square(lobe.eta) / maxf(square(from_h + lobe.eta * to_h), 1e-12f);
        share = pick(crosses, (reflected - 1) * from_h * to_h * jacobian, 0.25f * reflected);
    }
    float once = pick((from_h > 0) & (to_h * to.z > 0), 2 * facets * share, 0) /
                 shadowing(from, to, lobe.alpha);
    float again = loss_at(lobe, starts_dense(lobe), from.z) * spread_at(lobe, to) * (1 / PI);
    float value = pick(crosses & (lobe.kind == LOBE_GLOSSY), 0, once + again);
    LobeValue v = {value, value, clampf(from_h, 0, 1), again / maxf(once + again, TINY)};
    return v;
}

/* The direction of light that has scattered more than once. The weight makes up for the quantiles
 * being a table. */
KERNEL LobeSample scatter_again(Lobe lobe, Vec2 u) {
    float x = u.x * (2 * LOSS_NODES - 1);
    int32_t node = mini((int32_t)x, 2 * LOSS_NODES - 2), at = lobe.table + LOSS_QUANTILES + node;
    float low = lobe.losses[at], high = lobe.losses[at + 1], y = mix(low, high, x - (float)node);
    Vec2 around = on_circle(u.y);
    float sine = safe_sqrt(1 - fabsf(y)), z = maxf(sqrtf(fabsf(y)), 1e-6f);
    Vec3 to = vec3(sine * around.x, sine * around.y, pick((y < 0) != starts_dense(lobe), -z, z));
    LobeSample s = {to, spread_at(lobe, to) * (high - low) * (2 * LOSS_NODES - 1), 0, {0, 0, 0, 0}};
    return s;
}

KERNEL LobeSample lobe_sample(Lobe lobe, Vec3 from, LobeNumbers u) {
    if (is_diffuse(lobe.kind)) {
        Vec3 to = in_cosine_lobe(u.direction);
        LobeValue at = lobe_value(lobe, from, to);
        LobeSample s = {to, at.value * PI, 1, at};
        return s;
    }
    Vec3 h =
        is_smooth(lobe.kind) ? vec3(0, 0, 1) : ggx_visible_normal(from, lobe.alpha, u.direction);
    float cosine = clampf(dot(from, h), 0, 1);
    float reflected = refracts(lobe.kind) ? fresnel(cosine, lobe.eta) : 1;
    float chance = lobe.kind == LOBE_GLASS ? maxf(reflected, lobe.least_reflected) : reflected;
    bool crosses = refracts(lobe.kind) & (u.fresnel >= chance);
    Vec3 to = pick3(crosses, refract(from, h, lobe.eta), reflect(from, h));
    float weight =
        pick(crosses, 1 - reflected, reflected) / maxf(pick(crosses, 1 - chance, chance), TINY);
    LobeSample s = {to, weight, 1, {1, 1, cosine, 0}};
    if (is_smooth(lobe.kind))
        return s;
    float unshadowed =
        fabsf(to.z) * (from.z + roughened(from, lobe.alpha)) / shadowing(from, to, lobe.alpha);
    s.kept = pick(crosses == (to.z < 0), unshadowed, 0);
    LobeSample again = scatter_again(lobe, u.again);
    s.to = pick3(u.loss < s.kept, to, again.to);
    s.weight = pick(u.loss < s.kept, 1, again.weight);
    s.at = lobe_value(lobe, from, s.to);
    return s;
}
