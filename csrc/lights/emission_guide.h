/* The emission guide: a pdf over every light's primary sample space (lights/emission_target.h),
 * constant on the cells of a quadtree and nowhere zero. Cells are listed in Morton order, light by
 * light. host/guide_training.c fits it.
 *
 * Each cell emits the first few points of a sequence of its own. When the guide changes a little,
 * as between the frames of a sweep, a few paths come or go and the rest stay as they were. */
#pragma once

#include "lights/emission.h"

#define GUIDE_LEVELS 22 /* a quarter of a millimetre in a kilometre */
#define MAX_LIGHTS (1 << (64 - 2 * GUIDE_LEVELS))

typedef struct {
    uint64_t key; /* guide_key of its first corner */
    double cdf;   /* the probability of all earlier cells, and of the emitter samples */
    Vec2 corner;
    float width;
    float density;        /* probability for each unit of area */
    float min_reflection; /* as in Bsdf, at a path's first vertex */
} GuideCell;

typedef struct {
    EmissionTarget *targets; /* one for each light */
    GuideCell *cells;
    int32_t cell_count;

    /* Some light paths are aimed straight at the camera instead, from area lights that this
     * selects. Their share is cells[0].cdf. It is NULL if there are none. */
    float *emitter_cdf;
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

KERNEL int32_t light_of_key(uint64_t key) { return (int32_t)(key >> 2 * GUIDE_LEVELS); }
KERNEL int32_t light_of(const GuideCell *cell) { return light_of_key(cell->key); }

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

/* A pass of about `photons` light paths numbers them from 0 to this: first the emitter samples, and
 * then each cell's in turn. A cell has one number to spare, as it rounds its count at random. */
KERNEL int32_t light_path_count(const EmissionGuide *guide, int32_t photons) {
    return photons > 0 ? photons + guide->cell_count : 0;
}

KERNEL int32_t first_path_of(const EmissionGuide *guide, int32_t photons, int32_t cell) {
    return cell + (int32_t)(photons * guide->cells[cell].cdf);
}

/* The cell that has this path number; or the first, for an emitter sample. */
KERNEL int32_t cell_of_path(const EmissionGuide *guide, int32_t photons, int32_t number) {
    int32_t cell = 0;
    NOT_UNROLLED
    for (int32_t count = guide->cell_count; count > 1; count -= count / 2)
        cell += first_path_of(guide, photons, cell + count / 2) <= number ? count / 2 : 0;
    return cell;
}

/* How many of the pass's emitter samples are expected on one light. */
KERNEL float emitter_samples(const EmissionGuide *guide, int32_t photons, int32_t light) {
    if (!guide->emitter_cdf)
        return 0;
    return (float)first_path_of(guide, photons, 0) *
           (guide->emitter_cdf[light + 1] - guide->emitter_cdf[light]);
}
