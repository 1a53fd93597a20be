/* Which light a vertex samples.
 *
 * Over the whole picture each light has a chance, guessed and then learnt by the survey. That draws
 * a group of lights. Within the group the choice mostly follows a rough estimate of each light's
 * irradiance at the vertex, so that a spot, a beam or a near lamp is found where it matters. */
#pragma once

#include "lights/light.h"

#define LIGHT_GROUP_SIZE 32

typedef struct {
    float x[LIGHT_GROUP_SIZE], y[LIGHT_GROUP_SIZE], z[LIGHT_GROUP_SIZE];
    float axis_x[LIGHT_GROUP_SIZE], axis_y[LIGHT_GROUP_SIZE], axis_z[LIGHT_GROUP_SIZE];
    float cosine[LIGHT_GROUP_SIZE]; /* of a spot's half angle; below -1 for any other light */
    float width2[LIGHT_GROUP_SIZE]; /* a beam's radius squared; otherwise infinite */
    float size2[LIGHT_GROUP_SIZE];  /* within this of the light, its irradiance stops growing */
    float inverse_square[LIGHT_GROUP_SIZE]; /* 1 if its irradiance falls with distance squared, or 0
                                             */
    float irradiance_scale[LIGHT_GROUP_SIZE];
    float probability[LIGHT_GROUP_SIZE]; /* over the whole picture, within the group */
} LightGroup;

typedef struct {
    int32_t count, sampled;
    float *cdf;         /* over the whole picture; NULL if no light is sampled */
    float *initial_cdf; /* the same, before learning */
    LightGroup *groups;
} LightSelection;

/* What the survey notes of one light. */
typedef struct {
    double moment; /* the sum of its contribution squared */
    int32_t tried, unoccluded;
} LightStatistics;

KERNEL float estimate_irradiance(const LightGroup *g, Vec3 p, int32_t k) {
    Vec3 offset = sub(p, vec3(g->x[k], g->y[k], g->z[k])),
         axis = vec3(g->axis_x[k], g->axis_y[k], g->axis_z[k]);
    float along = dot(offset, axis), distance2 = length2(offset);
    bool lit = (along * fabsf(along) >= g->cosine[k] * fabsf(g->cosine[k]) * distance2) &
               (length2(advance(offset, axis, -along)) < g->width2[k]);
    return selectf(
        lit, minf(g->irradiance_scale[k] / (g->inverse_square[k] * distance2 + g->size2[k]), 1e35f),
        0);
}
