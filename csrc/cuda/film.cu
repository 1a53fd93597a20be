/* From samples to pictures, and from hits to a sensor's watts. No sum depends on the order in which
 * threads run. Unless it says otherwise, a kernel has a thread for each pixel. */
#include "cuda/setting.cuh"
#include "stages/noise.h"
#include "stages/samples.h"

#define FILM_KERNEL extern "C" __global__ void

KERNEL float finite_float(double value) {
    return (float)fmin(fmax(value, -0x1.fffffep127), 0x1.fffffep127);
}

/* Calls add(row) for the part's samples of one pixel, in order. */
template <class Add>
KERNEL void each_sample(const Part *part, int64_t place, int64_t pixel, Add add) {
    Pass pass = part->pass;
    for (uint32_t n = 0; n < pass.sample_count; n++)
        if (takes_sample(&pass, setting.job.seed, pass.first_sample + n, pixel))
            add(part->first + place * pass.sample_count + n);
}

/* `samples` are as trace_view leaves them, and the rest as in the CPU's Film. */
FILM_KERNEL add_samples(const Part *__restrict__ parts, int32_t count,
                        const float *__restrict__ samples, int32_t layers, Precise *xyz,
                        double *channels, Vec3 *blocks, double weight) {
    const Camera *camera = &setting.job.camera;
    int64_t pixels = (int64_t)camera->width * camera->height, place = thread_number();
    if (place >= pixels)
        return;
    int64_t pixel = pixel_at(camera, place), width = 3 * layers + setting.scene.channels;
    for (int32_t layer = 0; layer < layers; layer++) {
        Precise all = xyz[pixel * layers + layer], block = {};
        for (const Part *part = parts; part < parts + count; part++) {
            each_sample(part, place, pixel, [&](int64_t row) {
                block = shift(block, precise(((const Vec3 *)(samples + row * width))[layer]), 1);
            });
            if (part + 1 < parts + count && part[1].block == part->block)
                continue;
            if (part->block != NONE) {
                Vec3 *share = &blocks[part->block * pixels + pixel];
                *share = rounded(shift(precise(*share), block, weight));
            }
            all = shift(all, block, 1), block = {};
        }
        xyz[pixel * layers + layer] = all;
    }
    for (int32_t c = 0; c < setting.scene.channels; c++) {
        double sum = 0;
        for (const Part *part = parts; part < parts + count; part++)
            each_sample(part, place, pixel, [&](int64_t row) {
                float light = samples[row * width + 3 * layers + c];
                sum += isfinite(light) ? light : 0;
            });
        channels[pixel * setting.scene.channels + c] += sum;
    }
}

#define SIDE (NOISE_TILE + 2 * HALO)

/* A block of NOISE_TILE * NOISE_TILE threads for each tile. Adds to `variance`, as the CPU's
 * add_variance does. */
FILM_KERNEL add_variance(SampleBlocks blocks, double total, double *variance) {
    __shared__ double patch[MEASURES][SIDE][SIDE], across[MEASURES][SIDE][NOISE_TILE];
    int32_t columns = (blocks.width + NOISE_TILE - 1) / NOISE_TILE;
    int32_t left = blockIdx.x % columns * NOISE_TILE, top = blockIdx.x / columns * NOISE_TILE;
    int32_t x = threadIdx.x % NOISE_TILE, y = threadIdx.x / NOISE_TILE;
    for (int channel = 0; channel < 3; channel++) {
        for (int32_t n = threadIdx.x; n < SIDE * SIDE; n += NOISE_TILE * NOISE_TILE) {
            int32_t column = left + n % SIDE - HALO, row = top + n / SIDE - HALO;
            double own[MEASURES] = {}, *out[MEASURES] = {own, own + 1, own + 2};
            if (column >= 0 && column < blocks.width && row >= 0 && row < blocks.height)
                measure_row(&blocks, total, channel, (int64_t)row * blocks.width + column, 1, out);
            for (int m = 0; m < MEASURES; m++)
                patch[m][n / SIDE][n % SIDE] = own[m];
        }
        __syncthreads();
        for (int m = 0; m < MEASURES; m++)
            for (int32_t row = y; row < SIDE; row += NOISE_TILE)
                across[m][row][x] = tent(&patch[m][row][HALO + x], 1);
        __syncthreads();
        double pooled[MEASURES];
        for (int m = 0; m < MEASURES; m++)
            pooled[m] = tent(&across[m][HALO + y][x], NOISE_TILE);
        if (left + x < blocks.width && top + y < blocks.height)
            variance[3 * ((int64_t)(top + y) * blocks.width + left + x) + channel] +=
                variance_of(patch[SQUARES][HALO + y][HALO + x], pooled, blocks.count, total);
        __syncthreads();
    }
}

struct Matrix {
    Precise rows[3];
};

/* The sum of `count` layers from number `first`, times the matrix. */
FILM_KERNEL develop(const Precise *xyz, int64_t pixels, int32_t layers, int32_t first,
                    int32_t count, Matrix m, Vec3 *image) {
    if (thread_number() >= pixels)
        return;
    Precise sum = {};
    for (int32_t layer = first; layer < first + count; layer++)
        sum = shift(sum, xyz[thread_number() * layers + layer], 1);
    image[thread_number()] =
        vec3(finite_float(precise_dot(m.rows[0], sum)), finite_float(precise_dot(m.rows[1], sum)),
             finite_float(precise_dot(m.rows[2], sum)));
}

/* A thread for each sum; of variances, if `takes_root`. */
FILM_KERNEL average(const double *sums, int64_t count, double samples, bool takes_root,
                    float *image) {
    int64_t i = thread_number();
    if (i < count)
        image[i] = finite_float((takes_root ? sqrt(sums[i]) : sums[i]) / samples);
}

/* A sensor's sums are whole numbers, in units of this share of the most that one photon adds. So
 * they take 2^26 photons. */
#define WATT_UNIT 0x1p-36

/* A thread for each photon in the heap. It runs twice: to find each sum's `most`, and then to add.
 */
FILM_KERNEL add_hits(Heap hits, bool knows_most, uint32_t *most, uint64_t *sums) {
    if (thread_number() >= *hits.size)
        return;
    const Scene *scene = &setting.scene;
    Photon p = hits.photons[thread_number()];
    int64_t first = sensor_cell(&setting.job.sensor, p.position) * scene->channels;
    for (int32_t c = 0; c < scene->channels; c++) {
        float watts = 0;
        EACH_HUE (h)
            watts += p.power.at[h] * (responses_at(scene, p.bin, h)[c] / HUES);
        if (watts == 0 || !isfinite(watts))
            continue;
        if (knows_most)
            atomicAdd(&sums[first + c],
                      (uint64_t)llrint(watts / (WATT_UNIT * __int_as_float(most[first + c]))));
        else if (bits_of(fabsf(watts)) > *(volatile uint32_t *)&most[first + c])
            atomicMax(&most[first + c], bits_of(fabsf(watts)));
    }
}

/* A thread for each sum. */
FILM_KERNEL add_watts(const float *most, const int64_t *sums, int64_t count, double *watts) {
    int64_t i = thread_number();
    if (i < count)
        watts[i] += (double)sums[i] * WATT_UNIT * most[i];
}
