/* A detector's spectral channels. */
#pragma once

#include "scene/tables.h"

/* The response of each of the scene's channels to one of a path's wavelengths. */
KERNEL const float *responses_at(const Scene *scene, int32_t bin, int wavelength) {
    return scene->responses +
           (int64_t)((bin + wavelength * (BINS / WAVELENGTHS)) % BINS) * scene->channels;
}

/* Adds light at the wavelengths of `bin` to each of the scene's channels. */
KERNEL void add_responses(const Scene *scene, int32_t bin, Spectrum light, float *sums) {
    for (int h = 0; h < WAVELENGTHS; h++) {
        const float *row = responses_at(scene, bin, h);
        NOT_UNROLLED
        for (int32_t c = 0; light.at[h] != 0 && c < scene->channels; c++)
            sums[c] += light.at[h] * row[c] * (1.f / WAVELENGTHS);
    }
}
