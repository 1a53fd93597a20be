/* How much the noise of a photon at a point would show in the picture: a smooth field over the
 * survey's importons. Its long tails lead the guide to a small view in a vast scene. */
#pragma once

#include "wavefront/wavefront.h"

#define MAX_CLUSTERS 512

typedef struct {
    float x[MAX_CLUSTERS], y[MAX_CLUSTERS], z[MAX_CLUSTERS];
    float sharpness[MAX_CLUSTERS]; /* 1 / (its width squared) */
    float peak[MAX_CLUSTERS], radius[MAX_CLUSTERS], gain[MAX_CLUSTERS];
    int32_t count;
    Vec3 center;  /* of the whole field */
    float spread; /* its rms width */
} Importance;

/* False if memory ran out. */
bool importance_fit(Importance *field, const Importon *importons, int32_t count);

typedef struct {
    float value;  /* relative */
    float radius; /* of the gathers there */
    float gain;   /* the radiance that 1 W adds, summed over the importons' paths */
} LocalImportance;

LocalImportance importance_at(const Importance *field, Vec3 point);
