/* Which light a vertex samples.
 *
 * Over the whole picture each light has a chance, guessed and then learnt by the survey. That draws
 * a group of lights. Within the group the choice mostly follows a rough estimate of each light's
 * irradiance at the vertex, so that a spot, a beam or a near lamp is found where it matters. */
#pragma once

#include "kernel/light.h"

#define GROUP 32

typedef struct {
    float x[GROUP], y[GROUP], z[GROUP];
    float axis_x[GROUP], axis_y[GROUP], axis_z[GROUP];
    float cosine[GROUP];  /* of a spot's half angle; below -1 for any other light */
    float width2[GROUP];  /* a beam's radius squared; otherwise infinite */
    float size2[GROUP];   /* within this of the light, its irradiance stops growing */
    float spreads[GROUP]; /* 1 if its irradiance falls with distance squared, or 0 */
    float glare[GROUP];
    float chance[GROUP]; /* over the whole picture, within the group */
} LightGroup;

typedef struct {
    int32_t count, sampled;
    float *cdf;   /* over the whole picture; NULL if no light is sampled */
    float *guess; /* the same, before learning */
    LightGroup *groups;
} LightChoice;

/* What the survey notes of one light. */
typedef struct {
    double moment; /* the sum of its contribution squared */
    int32_t tried, seen;
} LightNotes;

KERNEL float rough_irradiance(const LightGroup *g, Vec3 p, int32_t k) {
    Vec3 offset = sub(p, vec3(g->x[k], g->y[k], g->z[k])),
         axis = vec3(g->axis_x[k], g->axis_y[k], g->axis_z[k]);
    float along = dot(offset, axis), distance2 = length2(offset);
    bool lit = (along * fabsf(along) >= g->cosine[k] * fabsf(g->cosine[k]) * distance2) &
               (length2(advance(offset, axis, -along)) < g->width2[k]);
    return pick(lit, minf(g->glare[k] / (g->spreads[k] * distance2 + g->size2[k]), 1e35f), 0);
}
