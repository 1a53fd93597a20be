/* What one photon of the map is worth to a gather, on a surface or along a ray in a volume. */
#pragma once

#include "stages/wave.h"

/* A ball; or all the balls along a ray, whose radius grows and whose light fades. */
typedef struct {
    Vec3 origin;
    float radius;
    Vec3 direction, inverse; /* the second is 1 over each component of the first */
    float length, growth, fade;
} Reach;

typedef struct {
    const Scene *scene;
    const PhotonMap *map;
    const Path *path;
    float max_depth; /* of a photon */
    bool dispersed;
    float arrival; /* see links.h */

    /* At a vertex. */
    Gather gather;
    Lobe lobe;
    Incidence at;
    float fold; /* a random number */

    /* Along a stretch. */
    Reach reach;
    float start; /* of the reach, along the stretch */
    float anisotropy, least_cap;
    float radius, growth, least_radius; /* the camera path's own, which the weights are set by */
    Spectrum color, extinction;
} Search;

/* The last two are for its colour: as in LobeValue; or first, its place along the stretch. */
typedef struct {
    bool counts;
    float weight, first, second;
} Worth;

KERNEL Worth worth_on_surface(LobeKind kind, const Search *s, const Leaf *leaf, int32_t k) {
    Vec3 position = column(leaf->position, k), normal = column(leaf->normal, k),
         toward = column(leaf->toward, k);
    Lobe lobe = {kind, s->lobe.alpha, s->lobe.eta, s->lobe.losses, s->lobe.table, 0};
    Response r = respond(lobe, s->at, toward, s->fold);
    float pdf = is_diffuse(kind) ? 1 / PI : r.lobe.pdf; /* wherever the value is not 0 */
    float weight = kernel_at(s->gather, position, normal) * r.lobe.value * r.cosine /
                   maxf(dot(toward, normal), 1e-6f) *
                   weigh(pick(leaf->depth[k] > 1, catchment(s->gather.radius, pdf),
                              spot_catchment(s->gather.radius)),
                         leaf->rivals[k], 0) *
                   maxf(leaf->hero_share[k], pick(s->dispersed, 0, 1));
    bool counts =
        belongs(s->gather, position, normal) & (leaf->depth[k] <= s->max_depth) & (weight > 0);
    Worth worth = {counts, weight, r.lobe.cosine, r.lobe.multiple};
    return worth;
}

/* Where a ray passes a photon; and the squares of how far off that is, and of how far it reaches.
 */
typedef struct {
    float t, miss2, radius2;
} Passing;

KERNEL Passing passing(const Reach *ray, Vec3 position, float least_radius) {
    Vec3 offset = sub(position, ray->origin);
    float t = dot(offset, ray->direction);
    Passing p = {t, length2(advance(offset, ray->direction, -t)),
                 square(maxf(ray->radius + ray->growth * t, least_radius))};
    return p;
}

KERNEL bool is_passed(const Reach *ray, Passing p) {
    return (p.miss2 < p.radius2) & (p.t >= 0) & (p.t < ray->length);
}

KERNEL Worth worth_in_volume(const Search *s, const Leaf *leaf, int32_t k) {
    Passing p = passing(&s->reach, column(leaf->position, k), leaf->radius);
    float cap = cap_between(column(leaf->toward, k), s->reach.direction),
          turn = phase(s->anisotropy, cap);
    float narrow = maxf(s->radius + s->growth * p.t, s->least_radius);
    bool is_direct = leaf->depth[k] == 1;
    float rate = 1 / p.radius2;
    float weight = (1 - p.miss2 * rate) * (2 / PI) * rate * turn *
                   weigh(pick(is_direct, spot_catchment(narrow), mist_catchment(narrow, turn)),
                         leaf->rivals[k], 0) *
                   maxf(leaf->hero_share[k], pick(s->dispersed, 0, 1));
    bool counts = is_passed(&s->reach, p) & (leaf->depth[k] <= s->max_depth) &
                  (is_direct | (cap >= maxf(s->least_cap, leaf->least_cap[k]))) & (weight > 0);
    Worth worth = {counts, weight, s->start + p.t, 0};
    return worth;
}

KERNEL Worth worth_of(LobeKind kind, const Search *s, const Leaf *leaf, int32_t k) {
    return kind == LOBE_MEDIUM ? worth_in_volume(s, leaf, k) : worth_on_surface(kind, s, leaf, k);
}

/* How many leaves pick number n stands for, less the share that links take. */
KERNEL float copies_of(const Search *s, const Picks *picks, int32_t n) {
    const Leaf *leaf = &s->map->leaves[picks->leaf[n]];
    return picks->copies[n] * (s->arrival < FAR ? weigh(s->arrival, leaf->crowding, 0) : 1);
}

/* What a photon's power is multiplied by on its way to the camera, apart from its weight. */
KERNEL Spectrum photon_color(LobeKind kind, const Search *s, int32_t photon, Worth worth) {
    const Path *path = s->path;
    if (kind == LOBE_MEDIUM)
        return product(s->color, transmittance(s->extinction, worth.first));
    Spectrum color = kind == LOBE_GLOSSY
                         ? tint(s->scene, &path->paint, kind, path->bin, worth.first, worth.second)
                         : path->paint.color;
    if (is_diffuse(kind) && path->view.has_gathered) {
        /* A wide gather spans other colours than the path's own. */
        Spectrum albedo = leaf_of(s->map, photon)->albedo[place_of(photon)];
        color = albedo.at[0] >= 0 ? times(albedo, path->paint.odds) : color;
    }
    return product(path->throughput, color);
}

/* All that a gather catches. One photon, drawn by its part in the total, stands witness for them
 * all: a ray to it tells whether they are behind a wall, and it gives them their layer and their
 * spectrum. */
typedef struct {
    Spectrum x, y, z;
    Spectrum light; /* the witness's */
    float total;
    int32_t witness; /* its leaf times LEAF, plus its place there */
} Haul;

/* Returns the radiance that the photon brings to the camera. */
KERNEL Spectrum count_photon(LobeKind kind, const Search *s, int32_t photon, Worth worth,
                             Haul *haul) {
    const Leaf *leaf = leaf_of(s->map, photon);
    const SpectrumRow *rows = s->scene->spectra;
    int32_t k = place_of(photon), bin = leaf->bin[k];
    Spectrum light =
        product(photon_color(kind, s, photon, worth), times(leaf->power[k], worth.weight));
    haul->x = plus(haul->x, product(light, rows[ROW_X].bin[bin]));
    haul->y = plus(haul->y, product(light, rows[ROW_Y].bin[bin]));
    haul->z = plus(haul->z, product(light, rows[ROW_Z].bin[bin]));
    haul->total += mean(light);
    return light;
}

KERNEL float light_so_far(const Path *path) {
    const Spectrum *layers = path->view.light->radiance;
    return mean(plus(layers[LAYER_DIRECT], layers[LAYER_INDIRECT]));
}

/* Roulette: light that is faint beside what the path already has is seldom worth its rays. */
KERNEL float checking_chance(const Path *path, float light) {
    return minf(light / maxf(0.125f * light_so_far(path), TINY), 1);
}
