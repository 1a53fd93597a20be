/* Kernels that run integrators/contrasts.h and integrators/variance.h. Unless noted, a kernel has
 * one thread per pixel. */
#include "backends/cuda/launch_params.cuh"
#include "integrators/variance.h"

KERNEL bool has_pixel(int32_t width, int32_t height) {
    return thread_index() < (int64_t)width * height;
}

GLOBAL_KERNEL add_contrasts(const Contrasts *contrasts, const Vec3 *blocks, Statistics statistics) {
    if (has_pixel(statistics.width, statistics.height))
        add_pixel_contrasts(contrasts, blocks, statistics, thread_index());
}

/* One thread for each of the `count` TileSums. */
GLOBAL_KERNEL add_tile_contrasts(const Contrasts *contrasts, const Vec3 *blocks,
                                 Statistics statistics, int32_t tile_size, TileSums *tiles,
                                 int32_t count) {
    if (thread_index() < count)
        add_tile_contrast(contrasts, blocks, statistics, tile_size, tiles, thread_index());
}

GLOBAL_KERNEL describe_surroundings(Statistics statistics, const float *rgb, double samples) {
    if (has_pixel(statistics.width, statistics.height))
        describe_surroundings_of(statistics, rgb, samples, thread_index());
}

GLOBAL_KERNEL pool_variances(Statistics statistics, double samples, float *errors) {
    int32_t x = (int32_t)(thread_index() % statistics.width);
    int32_t y = (int32_t)(thread_index() / statistics.width);
    if (has_pixel(statistics.width, statistics.height))
        pool_variance(statistics, samples, x, y, 1, errors);
}

GLOBAL_KERNEL add_kernel_biases(KernelBias bias, float *errors) {
    if (has_pixel(bias.width, bias.height))
        add_kernel_bias(bias, thread_index(), errors);
}
