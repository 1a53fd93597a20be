/* Visual importance: how much variance a photon stored at a point would add to the image.
 *
 * It is a mixture of heavy-tailed kernels, one for each cluster of the pilot pass's importons. The
 * tails lead the guide's training toward a small view in a very large scene. */
#pragma once

#include "wavefront/wavefront.h"

#define MAX_CLUSTERS 512 /* bounds the cost of an evaluation */

typedef struct {
    /* The clusters, as a structure of arrays. */
    float x[MAX_CLUSTERS], y[MAX_CLUSTERS], z[MAX_CLUSTERS];
    float sharpness[MAX_CLUSTERS]; /* 1 / (2 * mean square width), in 1/m^2 */
    /* The LocalImportance at each one's centre. */
    float value[MAX_CLUSTERS], radius[MAX_CLUSTERS], response[MAX_CLUSTERS];
    int32_t count;

    Vec3 center;  /* of all importons, weighted by their variance */
    float spread; /* their rms distance from it, in m */
} VisualImportance;

/* Returns false if memory ran out. */
bool importance_fit(VisualImportance *importance, const Importon *importons, int32_t count);

typedef struct {
    float value;    /* relative variance, for a photon of unit power */
    float radius;   /* the mean merge radius there, in m */
    float response; /* the radiance that 1 W adds, summed over the pilot paths */
} LocalImportance;

LocalImportance importance_at(const VisualImportance *importance, Vec3 point);
