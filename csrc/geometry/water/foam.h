/* Procedural foam coverage, which grows on steep crests and near objects. It is an appearance
 * model, not a simulation, but light paths and camera paths see the same foam. */
#pragma once

#include "geometry/water/height_field.h"
#include "math/sampler.h"

/* The fraction of rays that pass through even solid foam. */
#define FOAM_TRANSPARENCY 0.12f

/* In lattice cells. The noise repeats, so that lattice indices stay in range anywhere. */
#define FOAM_NOISE_PERIOD 4096

/* A crest goes from no foam at Water.foam_strain to solid foam at 1 + this times that strain. */
#define FOAM_STRAIN_RAMP 0.4f

KERNEL float lattice_value(uint32_t x, uint32_t y) {
    return unit_float(hash(x * GOLDEN_RATIO_32 ^ hash(y)));
}

/* Value noise in (0, 1) on the unit lattice, with smoothstep interpolation. */
KERNEL float value_noise(float x, float y) {
    x = fract(x * (1.f / FOAM_NOISE_PERIOD)) * FOAM_NOISE_PERIOD;
    y = fract(y * (1.f / FOAM_NOISE_PERIOD)) * FOAM_NOISE_PERIOD;
    uint32_t column = (uint32_t)x, row = (uint32_t)y, right = (column + 1) % FOAM_NOISE_PERIOD,
             up = (row + 1) % FOAM_NOISE_PERIOD;
    float s = x - (float)column, t = y - (float)row;
    s = s * s * (3 - 2 * s), t = t * t * (3 - 2 * t);
    return mix(mix(lattice_value(column, row), lattice_value(right, row), s),
               mix(lattice_value(column, up), lattice_value(right, up), s), t);
}

/* The foam density in [0, 1] above which p is covered. Three octaves of turbulence put thin foam on
 * a net of filaments, and low-frequency noise breaks that into patches. Each octave is rotated,
 * shifted and scaled by 2.14. The coefficients only set the look. */
KERNEL float foam_threshold(const Water *w, Vec2 p) {
    float x = p.x * w->foam_frequency, y = p.y * w->foam_frequency, filaments = 0;
    float patches = value_noise(0.3f * x + 0.5f, 0.3f * y + 0.5f);
    for (int octave = 0; octave < 3; octave++) {
        float next_x = 1.7f * x - 1.3f * y + 7.3f;
        filaments += fabsf(value_noise(x, y) - 0.5f) * (octave == 0 ? 1.1f : 0.6f);
        y = 1.3f * x + 1.7f * y + 3.1f, x = next_x;
    }
    return clampf(filaments + 0.6f * patches - 0.2f, 0, 1);
}

/* Whether crest foam covers p. `strain` is that of the sinusoids; the grids' is added here. */
KERNEL bool is_breaking(const Scene *scene, const Water *w, Vec2 p, float strain, float threshold) {
    for (int32_t i = 0; i < w->grid_count; i++) {
        const HeightGrid *grid = &scene->grids[w->first_grid + i];
        if (grid->first_strain != NONE)
            strain += grid_at(grid, scene->heights + grid->first_strain, p).height;
    }
    return strain > w->foam_strain * (1 + FOAM_STRAIN_RAMP * threshold);
}

/* Contact foam covers a point if any of this many short probe rays from it hits an object. The last
 * points straight down, and the others are spread evenly in azimuth. */
#define FOAM_PROBES 5
#define FOAM_SIDE_PROBES (FOAM_PROBES - 1)

/* The side probes dip about 8 degrees, to reach shallow shores too: cosine and sine. */
#define FOAM_PROBE_COS 0.99f
#define FOAM_PROBE_SIN 0.141067f

KERNEL float foam_probe_length(const Water *w, float threshold) {
    return w->foam_distance * square(1 - threshold);
}

/* u in [0, 1) rotates the side probes. */
KERNEL Vec3 foam_probe_direction(int32_t index, float u) {
    Vec2 azimuth = cos_sin_turns(((float)(index % FOAM_SIDE_PROBES) + u) / FOAM_SIDE_PROBES);
    return index == FOAM_SIDE_PROBES
               ? vec3(0, 0, -1)
               : vec3(FOAM_PROBE_COS * azimuth.x, FOAM_PROBE_COS * azimuth.y, -FOAM_PROBE_SIN);
}
