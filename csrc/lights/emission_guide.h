/* The emission guide: a pdf over every light's primary sample space (lights/emission_target.h),
 * constant on the cells of a quadtree and nowhere zero. Cells are listed in Morton order, light by
 * light. host/guide_training.c fits it. */
#pragma once

#include "lights/emission.h"

#define GUIDE_LEVELS 22 /* a quarter of a millimetre in a kilometre */
#define MAX_LIGHTS (1 << (64 - 2 * GUIDE_LEVELS))

typedef struct {
    uint64_t key; /* guide_key of its first corner */
    double cdf;   /* the probability of all earlier cells */
    Vec2 corner;
    float width;
    float density; /* probability for each unit of area */
} GuideCell;

typedef struct {
    EmissionTarget *targets; /* one for each light */
    GuideCell *cells;
    int32_t cell_count;
} EmissionGuide;

/* Puts a zero before each bit. */
KERNEL uint64_t spread_bits(uint64_t x) {
    x = (x | x << 16) & 0x0000ffff0000ffffU;
    x = (x | x << 8) & 0x00ff00ff00ff00ffU;
    x = (x | x << 4) & 0x0f0f0f0f0f0f0f0fU;
    x = (x | x << 2) & 0x3333333333333333U;
    return (x | x << 1) & 0x5555555555555555U;
}

/* The light's index, followed by the point's Morton code. */
KERNEL uint64_t guide_key(int32_t light, Vec2 primary) {
    double half = 1 << (GUIDE_LEVELS - 1);
    uint64_t x = (uint64_t)((1.0 + clampf(primary.x, -1, BELOW_ONE)) * half);
    uint64_t y = (uint64_t)((1.0 + clampf(primary.y, -1, BELOW_ONE)) * half);
    return (uint64_t)light << 2 * GUIDE_LEVELS | spread_bits(y) << 1 | spread_bits(x);
}

KERNEL int32_t light_of(const GuideCell *cell) { return (int32_t)(cell->key >> 2 * GUIDE_LEVELS); }

KERNEL float guide_density(const EmissionGuide *guide, int32_t light, Vec2 primary) {
    if (!(fabsf(primary.x) <= 1 && fabsf(primary.y) <= 1))
        return 0;
    uint64_t key = guide_key(light, primary);
    const GuideCell *cell = guide->cells;
    NOT_UNROLLED
    for (int32_t count = guide->cell_count; count > 1; count -= count / 2)
        cell += cell[count / 2].key <= key ? count / 2 : 0;
    return cell->density;
}

KERNEL const GuideCell *sample_guide_cell(const EmissionGuide *guide, double u) {
    const GuideCell *cell = guide->cells;
    NOT_UNROLLED
    for (int32_t count = guide->cell_count; count > 1; count -= count / 2)
        cell += cell[count / 2].cdf <= u ? count / 2 : 0;
    return cell;
}
