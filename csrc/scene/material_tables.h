/* Colours, textures and materials. */
#pragma once

#include "math/vector.h"

/* The RGB spectrum of `rgb` times a row; or a texture, if there is one. */
typedef struct {
    Vec3 rgb;
    int32_t row, texture;
} Color;

typedef struct {
    Vec2 repeat;
    int32_t first_texel, width, height; /* row 0 on top; NONE makes a checker */
    Color even, odd;                    /* the checker's; neither is a texture */
} Texture;

typedef enum {
    MATERIAL_DIFFUSE,
    MATERIAL_MIRROR,
    MATERIAL_METAL,
    MATERIAL_PLASTIC,
    MATERIAL_GLASS,
    MATERIAL_EMITTER,
    MATERIAL_COUNT
} MaterialKind;

#define VACUUM 0 /* the first material: the glass that fills all other space */

typedef struct {
    int32_t kind;
    Color color;           /* albedo or reflectance; for glass, absorption in 1/m */
    float alpha;           /* GGX roughness; 0 is smooth */
    int32_t ior, ior_high; /* rows: the index at each bin's two edges; equal if flat */
    int32_t extinction;    /* row: a metal's k */
    int32_t first_energy_table, energy_table_count; /* one table for each index that it may meet */
    int32_t normal_map;                             /* a texture, or NONE */
    int32_t specular;                               /* whether photons are aimed at it */
    Color scattering;                               /* of a glass, in 1/m */
    float anisotropy;                               /* Henyey and Greenstein's g */
    float top;    /* it absorbs and scatters only below this height */
    int32_t foam; /* the material that may cover it, or NONE */
} Material;

#define ENERGY_TABLE_NODES 48

typedef struct {
    float eta;                         /* denser over thinner index */
    float spread[2];                   /* times a loss, the density of that direction over cos^2 */
    float loss[2][ENERGY_TABLE_NODES]; /* even in the root of the cosine */
    float quantile[2 *
                   ENERGY_TABLE_NODES]; /* of that density; cos^2 is negative on the denser side */
} EnergyTable;
