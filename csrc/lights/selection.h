/* Light selection: which light a vertex samples for next-event estimation.
 *
 * Each light has a global probability, which the pilot pass learns (host/light_selection.c). That
 * selects a group of lights. Within the group the choice mostly follows an estimate of each light's
 * irradiance at the vertex, so that a spot, a beam or a near light is found where it matters. */
#pragma once

#include "base/lanes.h"
#include "lights/light.h"

#define LIGHT_GROUP_SIZE 32 /* bounds the cost of a selection */

/* Within a group, the fraction of choices made by the global probabilities. It keeps every light's
 * probability above zero where the estimate of its irradiance is wrong. */
#define GLOBAL_SELECTION_SHARE 0.2f

/* The LightBounds of a group, as a structure of arrays. */
typedef struct {
    float x[LIGHT_GROUP_SIZE], y[LIGHT_GROUP_SIZE], z[LIGHT_GROUP_SIZE];
    float axis_x[LIGHT_GROUP_SIZE], axis_y[LIGHT_GROUP_SIZE], axis_z[LIGHT_GROUP_SIZE];
    float cos_cone[LIGHT_GROUP_SIZE], beam_radius2[LIGHT_GROUP_SIZE];
    float size2[LIGHT_GROUP_SIZE], falloff[LIGHT_GROUP_SIZE];
    float irradiance_scale[LIGHT_GROUP_SIZE];
    float probability[LIGHT_GROUP_SIZE]; /* global, given the group */
} LightGroup;

typedef struct {
    int32_t count, sampled; /* all lights, and those for which is_sampled holds */
    float *cdf;             /* of the global probabilities; NULL if no light is sampled */
    float *initial_cdf;     /* the same, before learning */
    LightGroup *groups;
} LightSelection;

/* What the pilot pass records of one light. */
typedef struct {
    double moment;             /* the sum of its squared contributions */
    int32_t tried, unoccluded; /* shadow rays */
} LightStatistics;

/* The probability of selecting `light` at p, for MIS weights. p is the vertex next to the light, as
 * the light sees it through any portals. Every technique must use this one, whatever its own
 * selection was, so that the weights sum to 1. Its cost grows as the log of the lights' count. */
KERNEL float light_probability(const LightSelection *lights, int32_t light, Vec3 p) {
    (void)p;
    return lights->cdf ? lights->cdf[light + 1] - lights->cdf[light] : 0;
}

#define MAX_ESTIMATE 1e35f /* so that a group's sum is finite */

KERNEL float estimate_irradiance(const LightGroup *g, Vec3 p, int32_t k) {
    Vec3 offset = sub(p, vec3(g->x[k], g->y[k], g->z[k]));
    Vec3 axis = vec3(g->axis_x[k], g->axis_y[k], g->axis_z[k]);
    float along = dot(offset, axis), distance2 = length2(offset);
    bool is_lit = (along * fabsf(along) >= g->cos_cone[k] * fabsf(g->cos_cone[k]) * distance2) &
                  (length2(advance(offset, axis, -along)) < g->beam_radius2[k]);
    float irradiance = g->irradiance_scale[k] / (g->falloff[k] * distance2 + g->size2[k]);
    return selectf(is_lit, minf(irradiance, MAX_ESTIMATE), 0);
}

/* Returns the first light of the group. */
KERNEL int32_t select_group(const LightSelection *lights, float u) {
    if (lights->count <= LIGHT_GROUP_SIZE)
        return 0;
    return sample_discrete(lights->cdf, lights->count, u).index / LIGHT_GROUP_SIZE *
           LIGHT_GROUP_SIZE;
}

/* `estimates` are of each light's contribution, and u is the number that selected the group. */
KERNEL DiscreteSample select_in_group(const LightSelection *lights, int32_t first,
                                      const float *estimates, float u) {
    int32_t count = mini(LIGHT_GROUP_SIZE, lights->count - first);
    float group_probability = lights->cdf[first + count] - lights->cdf[first], total = 0;
    const LightGroup *group = &lights->groups[first / LIGHT_GROUP_SIZE];
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++)
        total += estimates[k];
    float local = total > TINY ? (1 - GLOBAL_SELECTION_SHARE) / total : 0;
    float global = total > TINY ? GLOBAL_SELECTION_SHARE : 1;

    DiscreteSample c = {0, 0, (u - lights->cdf[first]) / group_probability};
    NOT_UNROLLED
    for (int32_t k = 0; k < count; k++) {
        float probability = local * estimates[k] + global * group->probability[k];
        bool is_reached = (c.remapped >= 0) & (probability > 0);
        c.index = selecti(is_reached, first + k, c.index);
        c.probability = selectf(is_reached, probability * group_probability, c.probability);
        c.remapped -= probability;
    }
    return c;
}

KERNEL DiscreteSample select_light(const LightSelection *lights, Vec3 p, float u) {
    int32_t first = select_group(lights, u);
    const LightGroup *group = &lights->groups[first / LIGHT_GROUP_SIZE];
    float estimates[LIGHT_GROUP_SIZE];
    const int32_t width = WAVEFRONT_SIZE > 1 ? 8 : 1; /* one SIMD vector at a time */
    NOT_UNROLLED
    for (int32_t block = 0; block < mini(LIGHT_GROUP_SIZE, lights->count - first); block += width) {
        EACH_LANE (k, block, block + width)
            estimates[k] = estimate_irradiance(group, p, k);
    }
    return select_in_group(lights, first, estimates, u);
}
