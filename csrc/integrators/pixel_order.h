/* The order of a picture's pixels, and which of their samples a pass takes. */
#pragma once

#include "wavefront/wavefront.h"

#define BAND 16 /* rows */

/* Pixels are taken column by column through bands of rows, so that a wave covers a compact patch
 * and its paths meet the same triangles and photons. */
KERNEL int64_t pixel_at(const Camera *camera, int64_t place) {
    uint32_t width = (uint32_t)camera->width, top = (uint32_t)place / width / BAND * BAND;
    uint32_t rows = (uint32_t)mini(BAND, camera->height - (int32_t)top);
    uint32_t within = (uint32_t)place - top * width;
    return (int64_t)(top + within % rows) * width + within / rows;
}

/* From a random start, in strides that spread any run of a pixel's samples over the shares. */
KERNEL uint32_t share_of(uint32_t seed, uint32_t sample, int64_t pixel, uint32_t shares) {
    uint32_t turn = sample % shares;
    return (hash_pair(hash_pair(seed, sample - turn), (uint32_t)pixel) % shares + turn * 7) %
           shares;
}

KERNEL bool takes_sample(const Pass *pass, uint32_t seed, uint32_t sample, int64_t pixel) {
    return pass->shares == 1 || share_of(seed, sample, pixel, pass->shares) == pass->share;
}
