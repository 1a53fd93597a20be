/* From samples to pictures, and from hits to a sensor's watts. No sum depends on the order in which
 * threads run. Unless it says otherwise, a kernel has a thread for each pixel. */
#include "backends/cuda/collectives.cuh"
#include "backends/cuda/launch_params.cuh"
#include "integrators/pixel_order.h"
#include "integrators/variance.h"

#define FILM_KERNEL extern "C" __global__ void

KERNEL float finite_float(double value) {
    return (float)fmin(fmax(value, -0x1.fffffep127), 0x1.fffffep127);
}

/* A thread for each camera path, from number `first`. Adds its gathers to its row, the last first.
 */
FILM_KERNEL add_gathers(int32_t first, int32_t end, GatherQueue gather_queue, float *samples,
                        int32_t layers) {
    int64_t path = first + thread_number();
    if (path >= end)
        return;
    float *channels = channels_of(&params.scene, samples, layers, (int32_t)path);
    for (int32_t next = gather_queue.last[path]; next > 0;) {
        const GatherResult *found = &gather_queue.slots[next - 1].result;
        Vec3 *sum = (Vec3 *)channels - layers + (layers == 1 ? 0 : found->layer);
        *sum = add(*sum, found->xyz), next = found->previous;
        if (params.scene.channels > 0)
            add_responses(&params.scene, found->bin, found->light, channels);
    }
}

/* Calls add(row) for the part's samples of one pixel, in order: all of them, or this thread's. */
template <int CREW, class Add>
KERNEL void each_sample(const PassRange *part, int64_t place, int64_t pixel, Add add) {
    Pass pass = part->pass;
    for (uint32_t n = threadIdx.x % CREW; n < pass.sample_count; n += CREW)
        if (takes_sample(&pass, params.job.seed, pass.first_sample + n, pixel))
            add(part->first + place * pass.sample_count + n);
}

/* CREW threads share each pixel: one, or a whole block. */
template <int CREW> KERNEL void add_to_pixel(FilmArguments s) {
    const Camera *camera = &params.job.camera;
    int64_t pixels = (int64_t)camera->width * camera->height, place = thread_number() / CREW;
    if (place >= pixels)
        return;
    int64_t pixel = pixel_at(camera, place), width = 3 * s.layers + params.scene.channels;
    const PassRange *end = s.ranges + s.range_count;
    auto total = [](double own) { return CREW > 1 ? block_sums(own).total : own; };
    bool writes = threadIdx.x % CREW == 0;
    for (int32_t layer = 0; layer < s.layers; layer++) {
        Vec3d all = writes ? s.xyz[pixel * s.layers + layer] : Vec3d{}, block = {};
        for (const PassRange *part = s.ranges; part < end; part++) {
            each_sample<CREW>(part, place, pixel, [&](int64_t row) {
                block = advance_d(block,
                                  to_double(((const Vec3 *)(s.samples + row * width))[layer]), 1);
            });
            if (part + 1 < end && part[1].block == part->block)
                continue;
            block = {total(block.x), total(block.y), total(block.z)};
            if (writes && part->block != NONE) {
                Vec3 *share = &s.blocks[part->block * pixels + pixel];
                *share = to_float(advance_d(to_double(*share), block, s.weight));
            }
            all = advance_d(all, block, 1), block = {};
        }
        if (writes)
            s.xyz[pixel * s.layers + layer] = all;
    }
    for (int32_t c = 0; c < params.scene.channels; c++) {
        double sum = 0;
        for (const PassRange *part = s.ranges; part < end; part++)
            each_sample<CREW>(part, place, pixel, [&](int64_t row) {
                float light = s.samples[row * width + 3 * s.layers + c];
                sum += isfinite(light) ? light : 0;
            });
        if (sum = total(sum); writes)
            s.channels[pixel * params.scene.channels + c] += sum;
    }
}

FILM_KERNEL add_samples(FilmArguments sheet) { add_to_pixel<1>(sheet); }

/* A block for each pixel, where there are few. */
WIDE_KERNEL add_many_samples(FilmArguments sheet) { add_to_pixel<WIDE_THREADS>(sheet); }

#define SIDE (VARIANCE_TILE + 2 * HALO)

/* A block of VARIANCE_TILE * VARIANCE_TILE threads for each tile. Adds to `variance`, as the CPU's
 * add_variance does. */
FILM_KERNEL add_variance(SampleBlocks blocks, double total, double *variance) {
    __shared__ double patch[MEASURES][SIDE][SIDE], across[MEASURES][SIDE][VARIANCE_TILE];
    int32_t columns = (blocks.width + VARIANCE_TILE - 1) / VARIANCE_TILE;
    int32_t left = blockIdx.x % columns * VARIANCE_TILE, top = blockIdx.x / columns * VARIANCE_TILE;
    int32_t x = threadIdx.x % VARIANCE_TILE, y = threadIdx.x / VARIANCE_TILE;
    for (int channel = 0; channel < 3; channel++) {
        for (int32_t n = threadIdx.x; n < SIDE * SIDE; n += VARIANCE_TILE * VARIANCE_TILE) {
            int32_t column = left + n % SIDE - HALO, row = top + n / SIDE - HALO;
            double own[MEASURES] = {}, *out[MEASURES] = {own, own + 1, own + 2};
            if (column >= 0 && column < blocks.width && row >= 0 && row < blocks.height)
                measure_row(&blocks, total, channel, (int64_t)row * blocks.width + column, 1, out);
            for (int m = 0; m < MEASURES; m++)
                patch[m][n / SIDE][n % SIDE] = own[m];
        }
        __syncthreads();
        for (int m = 0; m < MEASURES; m++)
            for (int32_t row = y; row < SIDE; row += VARIANCE_TILE)
                across[m][row][x] = tent(&patch[m][row][HALO + x], 1);
        __syncthreads();
        double pooled[MEASURES];
        for (int m = 0; m < MEASURES; m++)
            pooled[m] = tent(&across[m][HALO + y][x], VARIANCE_TILE);
        if (left + x < blocks.width && top + y < blocks.height)
            variance[3 * ((int64_t)(top + y) * blocks.width + left + x) + channel] +=
                variance_of(patch[SQUARES][HALO + y][HALO + x], pooled, blocks.count, total);
        __syncthreads();
    }
}

struct Matrix {
    Vec3d rows[3];
};

/* The sum of `count` layers from number `first`, times the matrix. */
FILM_KERNEL develop(const Vec3d *xyz, int64_t pixels, int32_t layers, int32_t first, int32_t count,
                    Matrix m, Vec3 *image) {
    if (thread_number() >= pixels)
        return;
    Vec3d sum = {};
    for (int32_t layer = first; layer < first + count; layer++)
        sum = advance_d(sum, xyz[thread_number() * layers + layer], 1);
    image[thread_number()] =
        vec3(finite_float(dot_d(m.rows[0], sum)), finite_float(dot_d(m.rows[1], sum)),
             finite_float(dot_d(m.rows[2], sum)));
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
FILM_KERNEL add_hits(PhotonBuffer hits, bool knows_most, uint32_t *most, uint64_t *sums) {
    if (thread_number() >= *hits.size)
        return;
    const Scene *scene = &params.scene;
    Photon p = hits.photons[thread_number()];
    int64_t first = sensor_cell(&params.job.sensor, p.position) * scene->channels;
    for (int32_t c = 0; c < scene->channels; c++) {
        float watts = 0;
        EACH_WAVELENGTH (h)
            watts += p.power.at[h] * (responses_at(scene, p.bin, h)[c] / WAVELENGTHS);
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
