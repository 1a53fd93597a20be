/* Foam: a lace that closes up on steep crests, and as the water nears something. It is a look, not
 * a simulation, but photons and camera paths see the same one. */
#pragma once

#include "geometry/water/height_field.h"
#include "math/sampler.h"

/* Even thick foam lets this much through. */
#define FOAM_TRANSPARENCY 0.12f

KERNEL float lattice_value(uint32_t x, uint32_t y) {
    return unit_float(hash(x * 0x9e3779b9U ^ hash(y)));
}

/* Smooth, in (0, 1), with features a unit across. */
KERNEL float value_noise(float x, float y) {
    x = fract(x * 0x1p-12f) * 0x1p12f, y = fract(y * 0x1p-12f) * 0x1p12f;
    uint32_t column = (uint32_t)x, row = (uint32_t)y, right = (column + 1) & 0xfff,
             up = (row + 1) & 0xfff;
    float s = x - (float)column, t = y - (float)row;
    s = s * s * (3 - 2 * s), t = t * t * (3 - 2 * t);
    return mix(mix(lattice_value(column, row), lattice_value(right, row), s),
               mix(lattice_value(column, up), lattice_value(right, up), s), t);
}

/* How much foam there must be, from 0 to 1, to cover p. Thin foam keeps to a net of threads. */
KERNEL float foam_threshold(const Water *w, Vec2 p) {
    float x = p.x * w->foam_frequency, y = p.y * w->foam_frequency, threads = 0;
    float patches = value_noise(0.3f * x + 0.5f, 0.3f * y + 0.5f);
    for (int octave = 0; octave < 3; octave++) {
        float turned = 1.7f * x - 1.3f * y + 7.3f;
        threads += fabsf(value_noise(x, y) - 0.5f) * (octave == 0 ? 1.1f : 0.6f);
        y = 1.3f * x + 1.7f * y + 3.1f, x = turned;
    }
    return clampf(threads + 0.6f * patches - 0.2f, 0, 1);
}

/* `strain` is that of the trains. Foam starts at the water's foam_strain, and is solid at 1.4 times
 * it. */
KERNEL bool is_breaking(const Scene *scene, const Water *w, Vec2 p, float strain, float threshold) {
    for (int32_t i = 0; i < w->grid_count; i++) {
        const HeightGrid *grid = &scene->grids[w->first_grid + i];
        if (grid->first_strain != NONE)
            strain += grid_at(grid, scene->heights + grid->first_strain, p).height;
    }
    return strain > w->foam_strain * (1 + 0.4f * threshold);
}

/* Foam covers a point if one of these short rays from it meets an object. */
#define FOAM_PROBES 5

KERNEL float foam_probe_length(const Water *w, float threshold) {
    return w->foam_distance * square(1 - threshold);
}

KERNEL Vec3 foam_probe_direction(int32_t index, float u) {
    Vec2 around = cos_sin_turns(((float)(index % 4) + u) / 4);
    return index == 4 ? vec3(0, 0, -1) : vec3(0.99f * around.x, 0.99f * around.y, -0.141067f);
}
