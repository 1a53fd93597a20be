/* Lights. */
#pragma once

#include "scene/material_tables.h"

typedef enum {
    LIGHT_POINT, /* spots too */
    LIGHT_BEAM,
    LIGHT_SPHERE, /* a round emitter of one colour */
    LIGHT_FLAT,   /* a rectangle or disk */
    LIGHT_MESH,   /* a mesh of one colour */
    LIGHT_SHAPE,  /* any other emitter */
    LIGHT_SUN,
    LIGHT_ENVIRONMENT,
    LIGHT_COUNT
} LightKind;

typedef struct {
    int32_t kind;
    int32_t object; /* the emitter, or NONE */
    Vec3 position;  /* of a point or a beam */
    Vec3 direction; /* of travel; for an environment, where its centre column lies */
    float radius;   /* of a beam */
    float one_minus_cos,
        core;       /* 1 - cos(half angle): where a spot or the sun ends; where a spot fades */
    float strength; /* W/sr for a point, W/m^2 for a beam or the sun, otherwise W/(m^2 sr) */
    Color color;
    int32_t emission; /* row: the spectrum that `color` filters */
    int32_t cdf;      /* an environment's rows, then each row's texels; NONE if it is not sampled */
    float share;      /* a guess at its part in the picture, before anything is traced */
    float width;      /* if it is narrow, a beam's radius or a spot's half angle; else 0 */
    float irradiance_scale; /* roughly, its irradiance; times distance^2 if it spreads. In any one
                               unit */
} Light;
