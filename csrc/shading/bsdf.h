/* The scattering lobes that materials are made of, without their colour.
 *
 * Directions are in the shading frame and point away from the surface; the known one, `from`, has
 * z > 0. Values and densities are per projected solid angle and describe the flow of power, so
 * the 1 / eta^2 that radiance gains on refraction is left to the camera path. */
#pragma once

#include "math/warp.h"
#include "scene/tables.h"
#include "shading/fresnel.h"

typedef enum {
    BSDF_LAMBERT,
    BSDF_PLASTIC_BASE, /* the diffuse base of a plastic */
    BSDF_MIRROR,
    BSDF_ROUGH_MIRROR, /* GGX reflection */
    BSDF_DIELECTRIC,
    BSDF_ROUGH_DIELECTRIC, /* GGX reflection and refraction */
    PHASE_FUNCTION, /* a point in a volume, with its anisotropy as alpha; see shading/medium.h */
    SCATTER_KINDS
} ScatterKind;

/* clang-format off */
#define EACH_LOBE(DO, ...)                                                                         \
    DO(BSDF_LAMBERT, __VA_ARGS__) DO(BSDF_PLASTIC_BASE, __VA_ARGS__) DO(BSDF_MIRROR, __VA_ARGS__)     \
    DO(BSDF_ROUGH_MIRROR, __VA_ARGS__) DO(BSDF_DIELECTRIC, __VA_ARGS__) DO(BSDF_ROUGH_DIELECTRIC, __VA_ARGS__)         \
    DO(PHASE_FUNCTION, __VA_ARGS__)
/* clang-format on */

KERNEL bool is_diffuse(ScatterKind kind) {
    return kind == BSDF_LAMBERT || kind == BSDF_PLASTIC_BASE || kind == PHASE_FUNCTION;
}
KERNEL bool is_specular(ScatterKind kind) { return kind == BSDF_MIRROR || kind == BSDF_DIELECTRIC; }
KERNEL bool is_transmissive(ScatterKind kind) {
    return kind == BSDF_DIELECTRIC || kind == BSDF_ROUGH_DIELECTRIC;
}

/* The energy that single scattering loses is sent out again, over both sides, in proportion to
 * what each direction itself loses (Kulla and Conty 2017). That is reciprocal, and lets every
 * sample keep a weight near 1. Side 0 is the thinner medium and side 1 the denser. */
/* Where its fields start, in floats. One base pointer for all lanes lets a loop gather. */
enum { LOSS_SPREAD = 1, LOSS_VALUES = 3, LOSS_QUANTILES = LOSS_VALUES + 2 * ENERGY_TABLE_NODES };

typedef struct {
    ScatterKind kind;
    float alpha, eta;
    const float *energy_tables; /* all tables */
    int32_t table;              /* where this lobe's starts */
    float min_reflection; /* a floor on the chance that smooth glass reflects; weights make up for
                              it */
} Bsdf;

/* For lobes that are not diffuse, the value is also the density of sampling. */
typedef struct {
    float value;
    float pdf;
    float cosine;   /* on the facet, for a tint by Fresnel's equations */
    float multiple; /* the share of the value that has scattered more than once */
} BsdfEval;

typedef struct {
    Vec2 direction;
    float fresnel, loss; /* decide whether it refracts, and whether it scatters again */
    Vec2 again;
} BsdfRandom;

typedef struct {
    Vec3 to;
    float weight; /* value / pdf; 0 ends the path */
    float kept;   /* the chance that this facet's ray left after one scattering */
    BsdfEval at;  /* the value and density of a smooth lobe are 1 */
} BsdfSample;

KERNEL float loss_at(Bsdf bsdf, bool side, float cosine) {
    float x = sqrtf(minf(fabsf(cosine), 1)) * (ENERGY_TABLE_NODES - 1);
    int32_t node = mini((int32_t)x, ENERGY_TABLE_NODES - 2);
    int32_t at = bsdf.table + LOSS_VALUES + selecti(side, ENERGY_TABLE_NODES, 0) + node;
    return mix(bsdf.energy_tables[at], bsdf.energy_tables[at + 1], x - (float)node);
}

KERNEL bool starts_dense(Bsdf bsdf) {
    return (bsdf.kind == BSDF_ROUGH_DIELECTRIC) & (bsdf.eta < 1);
}

KERNEL float spread_at(Bsdf bsdf, Vec3 to) {
    bool side = (bsdf.kind == BSDF_ROUGH_DIELECTRIC) & (starts_dense(bsdf) != (to.z < 0));
    return loss_at(bsdf, side, to.z) *
           bsdf.energy_tables[bsdf.table + LOSS_SPREAD + selecti(side, 1, 0)];
}

/* A facet normal as seen from `from`, by spherical caps (Dupuy and Benyoub 2023). */
KERNEL Vec3 ggx_visible_normal(Vec3 from, float alpha, Vec2 u) {
    Vec3 stretched = normalize(vec3(from.x * alpha, from.y * alpha, from.z));
    Vec3 h = add(sample_cone(u, 1 + stretched.z), stretched);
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
KERNEL BsdfEval bsdf_eval(Bsdf bsdf, Vec3 from, Vec3 to) {
    bool crosses = to.z < 0;
    if (is_diffuse(bsdf.kind)) {
        float pdf = selectf(crosses, 0, 1 / PI);
        float gain =
            bsdf.kind == BSDF_PLASTIC_BASE ? loss_at(bsdf, 0, from.z) * loss_at(bsdf, 0, to.z) : 1;
        BsdfEval v = {pdf * gain, pdf, 1, 0};
        return v;
    }
    Vec3 h = normalize(advance(from, to, selectf(crosses, bsdf.eta, 1)));
    h = scale(h, sign(h.z));
    float a2 = square(bsdf.alpha), from_h = dot(from, h), to_h = dot(to, h), share = 0.25f;
    float facets = 1 / maxf(PI * a2 * square((h.x * h.x + h.y * h.y) / a2 + h.z * h.z), TINY);
    if (bsdf.kind == BSDF_ROUGH_DIELECTRIC) {
        float reflected = fresnel(fabsf(from_h), bsdf.eta);
        float jacobian = square(bsdf.eta) / maxf(square(from_h + bsdf.eta * to_h), 1e-12f);
        share = selectf(crosses, (reflected - 1) * from_h * to_h * jacobian, 0.25f * reflected);
    }
    float once = selectf((from_h > 0) & (to_h * to.z > 0), 2 * facets * share, 0) /
                 shadowing(from, to, bsdf.alpha);
    float again = loss_at(bsdf, starts_dense(bsdf), from.z) * spread_at(bsdf, to) * (1 / PI);
    float value = selectf(crosses & (bsdf.kind == BSDF_ROUGH_MIRROR), 0, once + again);
    BsdfEval v = {value, value, clampf(from_h, 0, 1), again / maxf(once + again, TINY)};
    return v;
}

/* The direction of light that has scattered more than once. The weight makes up for the quantiles
 * being a table. */
KERNEL BsdfSample scatter_again(Bsdf bsdf, Vec2 u) {
    float x = u.x * (2 * ENERGY_TABLE_NODES - 1);
    int32_t node = mini((int32_t)x, 2 * ENERGY_TABLE_NODES - 2),
            at = bsdf.table + LOSS_QUANTILES + node;
    float low = bsdf.energy_tables[at], high = bsdf.energy_tables[at + 1],
          y = mix(low, high, x - (float)node);
    Vec2 around = cos_sin_turns(u.y);
    float sine = safe_sqrt(1 - fabsf(y)), z = maxf(sqrtf(fabsf(y)), 1e-6f);
    Vec3 to = vec3(sine * around.x, sine * around.y, selectf((y < 0) != starts_dense(bsdf), -z, z));
    BsdfSample s = {
        to, spread_at(bsdf, to) * (high - low) * (2 * ENERGY_TABLE_NODES - 1), 0, {0, 0, 0, 0}};
    return s;
}

KERNEL BsdfSample bsdf_sample(Bsdf bsdf, Vec3 from, BsdfRandom u) {
    if (is_diffuse(bsdf.kind)) {
        Vec3 to = sample_cosine_hemisphere(u.direction);
        BsdfEval at = bsdf_eval(bsdf, from, to);
        BsdfSample s = {to, at.value * PI, 1, at};
        return s;
    }
    Vec3 h =
        is_specular(bsdf.kind) ? vec3(0, 0, 1) : ggx_visible_normal(from, bsdf.alpha, u.direction);
    float cosine = clampf(dot(from, h), 0, 1);
    float reflected = is_transmissive(bsdf.kind) ? fresnel(cosine, bsdf.eta) : 1;
    float probability =
        bsdf.kind == BSDF_DIELECTRIC ? maxf(reflected, bsdf.min_reflection) : reflected;
    bool crosses = is_transmissive(bsdf.kind) & (u.fresnel >= probability);
    Vec3 to = select3(crosses, refract(from, h, bsdf.eta), reflect(from, h));
    float weight = selectf(crosses, 1 - reflected, reflected) /
                   maxf(selectf(crosses, 1 - probability, probability), TINY);
    BsdfSample s = {to, weight, 1, {1, 1, cosine, 0}};
    if (is_specular(bsdf.kind))
        return s;
    float unshadowed =
        fabsf(to.z) * (from.z + roughened(from, bsdf.alpha)) / shadowing(from, to, bsdf.alpha);
    s.kept = selectf(crosses == (to.z < 0), unshadowed, 0);
    BsdfSample again = scatter_again(bsdf, u.again);
    s.to = select3(u.loss < s.kept, to, again.to);
    s.weight = selectf(u.loss < s.kept, 1, again.weight);
    s.at = bsdf_eval(bsdf, from, s.to);
    return s;
}
