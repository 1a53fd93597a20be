/* Reading an EnergyTable (scene/material_tables.h) as floats, from a Bsdf. */
#pragma once

#ifndef __CUDACC__
#include <assert.h>
#endif

#include "shading/bsdf_types.h"

/* Where its members start. */
enum {
    TABLE_NORMALIZATION = 1,
    TABLE_LOSS = TABLE_NORMALIZATION + 2,
    TABLE_QUANTILE = TABLE_LOSS + 2 * ENERGY_TABLE_NODES,
    TABLE_BASE_SCALE = TABLE_QUANTILE + 2 * ENERGY_TABLE_NODES,
    TABLE_COAT_PROBABILITY = TABLE_BASE_SCALE + ENERGY_TABLE_NODES,
    TABLE_FLOATS = TABLE_COAT_PROBABILITY + ENERGY_TABLE_NODES,
};
static_assert(sizeof(EnergyTable) == TABLE_FLOATS * sizeof(float), "EnergyTable has changed");

KERNEL const float *all_energy_tables(const Scene *scene) {
    return (const float *)scene->energy_tables;
}

/* Where in all_energy_tables the material's table for the nearest relative index starts. */
KERNEL int32_t find_energy_table(const Scene *scene, const Material *m, float eta) {
    const EnergyTable *tables = scene->energy_tables + m->first_energy_table;
    float ratio = maxf(eta, 1 / eta);
    int32_t best = 0;
    NOT_UNROLLED
    for (int32_t i = 1; i < m->energy_table_count; i++)
        best = fabsf(tables[i].eta - ratio) < fabsf(tables[best].eta - ratio) ? i : best;
    return (m->first_energy_table + best) * TABLE_FLOATS;
}

/* Interpolates the nodes that start at `member`. */
KERNEL float table_at(Bsdf bsdf, int32_t member, float cos_theta) {
    float x = sqrtf(minf(fabsf(cos_theta), 1)) * (ENERGY_TABLE_NODES - 1);
    int32_t node = mini((int32_t)x, ENERGY_TABLE_NODES - 2), at = bsdf.table + member + node;
    return mix(bsdf.energy_tables[at], bsdf.energy_tables[at + 1], x - (float)node);
}
