/* The order in which a picture's pixels are traced, and which of their samples a pass takes. */
#pragma once

#include "wavefront/wavefront.h"

#define STRIP_ROWS 16 /* so that a wavefront of one sample a pixel covers 32 by 16 pixels */

/* The row-major index of the pixel that comes at `position` in the order. Pixels are taken column
 * by column through strips of rows, so that a wavefront covers a compact patch, and its paths meet
 * the same triangles and photons. */
KERNEL int64_t pixel_at(const Camera *camera, int64_t position) {
    uint32_t width = (uint32_t)camera->width;
    uint32_t top = (uint32_t)position / width / STRIP_ROWS * STRIP_ROWS;
    uint32_t rows = (uint32_t)mini(STRIP_ROWS, camera->height - (int32_t)top);
    uint32_t offset = (uint32_t)position - top * width;
    return (int64_t)(top + offset % rows) * width + offset / rows;
}

/* In shares. It spreads any run of a pixel's samples over the shares, and so over the spectrum. */
#define SHARE_STRIDE 7

/* Which of `shares` passes takes a sample (see Pass). Each group of that many samples steps through
 * the shares from its own random start. */
KERNEL uint32_t share_of(uint32_t seed, uint32_t sample, int64_t pixel, uint32_t shares) {
    uint32_t step = sample % shares;
    uint32_t start = hash_pair(hash_pair(seed, sample - step), (uint32_t)pixel) % shares;
    return (start + step * SHARE_STRIDE) % shares;
}

KERNEL bool takes_sample(const Pass *pass, uint32_t seed, uint32_t sample, int64_t pixel) {
    return has_camera_paths(pass) &&
           (pass->shares == 1 || share_of(seed, sample, pixel, pass->shares) == pass->share);
}
