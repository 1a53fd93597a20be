/* From a heap of photons to a map for each pass, with the same splits as on a CPU: each span is
 * halved across its widest axis. The kernels are in the order in which they run. */
#include "backends/cuda/collectives.cuh"
#include "backends/cuda/launch_params.cuh"
#include "photon_map/packing.h"

/* A thread takes this many at once, so that their loads overlap. */
#define RUN 4

/* A block for each part. */
WIDE_KERNEL count_photons(const PassRange *parts, PhotonBuffer buffer, PassMap *maps) {
    int32_t end = parts[blockIdx.x].end, so_far = 0;
    for (int32_t tile = parts[blockIdx.x].first; tile < end; tile += RUN * WIDE_THREADS) {
        int32_t first = tile + RUN * threadIdx.x, counts[RUN], sum = 0;
        for (int k = 0; k < RUN; k++)
            sum += counts[k] = first + k < end ? buffer.counts[first + k] : 0;
        Sums<int32_t> sums = block_sums(sum);
        for (int32_t k = 0, before = so_far + sums.before; k < RUN && first + k < end;
             before += counts[k++])
            buffer.counts[first + k] = before;
        so_far += sums.total;
    }
    if (threadIdx.x == 0)
        maps[blockIdx.x].count = so_far;
}

/* One thread. */
extern "C" __global__ void lay_out_maps(PassMap *maps, int32_t count, char *room) {
    int32_t first = 0;
    for (PassMap *m = maps; m < maps + count; first += m++->count) {
        int32_t leaves = (int32_t)groups_of(PHOTONS_PER_LEAF, m->count);
        m->first = first, m->map.leaves = (PhotonLeaf *)room,
        m->map.level[0] = (PhotonNode *)(m->map.leaves + leaves);
        lay_out_levels(&m->map, leaves);
        room += m->count / PHOTONS_PER_LEAF * MAP_BYTES_PER_LEAF + MAP_BYTES_PER_PASS;
    }
}

/* A thread for each photon. */
extern "C" __global__ void list_points(PhotonBuffer buffer, const PassMap *maps,
                                       SortPoint *points) {
    if (thread_number() >= *buffer.size)
        return;
    PhotonTag tag = buffer.tags[thread_number()];
    Vec3 p = buffer.photons[thread_number()].position;
    points[maps[tag.part].first + buffer.counts[tag.path] + tag.turn] = {{p.x, p.y, p.z},
                                                                         (uint32_t)thread_number()};
}

KERNEL Vec3 position_of(SortPoint p) { return vec3(p.at[0], p.at[1], p.at[2]); }

KERNEL Bounds bounds_of(SortPoint p, bool is_there) {
    return is_there ? Bounds{position_of(p), position_of(p)} : empty_bounds();
}

KERNEL float along(int axis, Vec3 p) { return axis == 0 ? p.x : axis == 1 ? p.y : p.z; }

#define DIGIT_BITS 10 /* a bin for each thread */
#define DIGITS 3

/* Sorts as the coordinate does. */
KERNEL uint32_t key_of(SortPoint p, int axis) {
    uint32_t bits = bits_of(along(axis, position_of(p)));
    return (bits >> 31 ? ~bits : bits | 1U << 31) >> (32 - DIGITS * DIGIT_BITS);
}

/* A key, with how many are below it and how many equal it. */
struct Pivot {
    uint32_t key;
    int32_t below, equal;
};

/* The key of this rank, a digit at a time. */
KERNEL Pivot find_pivot(const SortPoint *points, int32_t count, int axis, int32_t rank) {
    __shared__ int32_t bins[WIDE_THREADS];
    __shared__ Pivot found;
    Pivot pivot = {0, 0, 0};
    for (int shift = (DIGITS - 1) * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        bins[threadIdx.x] = 0;
        __syncthreads();
        for (int32_t first = threadIdx.x; first < count; first += RUN * WIDE_THREADS) {
            uint32_t keys[RUN];
            for (int k = 0; k < RUN; k++)
                keys[k] = key_of(points[mini(first + k * WIDE_THREADS, count - 1)], axis) >> shift;
            for (int k = 0; k < RUN; k++)
                if (first + k * WIDE_THREADS < count && keys[k] >> DIGIT_BITS == pivot.key)
                    atomicAdd(&bins[keys[k] % WIDE_THREADS], 1);
        }
        __syncthreads();
        int32_t equal = bins[threadIdx.x], below = pivot.below + block_sums(equal).before;
        if (below <= rank && rank < below + equal)
            found = {pivot.key << DIGIT_BITS | threadIdx.x, below, equal};
        __syncthreads();
        pivot = found;
    }
    return pivot;
}

/* A block for each span, along x, of each map, along y. */
WIDE_KERNEL split_spans(const PassMap *maps, int32_t span, const SortPoint *from, SortPoint *to) {
    int32_t start = blockIdx.x * span, count = mini(span, maps[blockIdx.y].count - start);
    if (count <= 0)
        return;
    from += maps[blockIdx.y].first + start, to += maps[blockIdx.y].first + start;
    if (count <= span / 2) {
        for (int32_t i = threadIdx.x; i < count; i += WIDE_THREADS)
            to[i] = from[i];
        return;
    }
    int axis = widest_of(warp_bounds(bounds_of(from[(int64_t)lane_number() * count / WARP], true)));
    Pivot pivot = find_pivot(from, count, axis, span / 2);
    int3 next = {0, pivot.below, pivot.below + pivot.equal};
    for (int32_t tile = 0; tile < count; tile += RUN * WIDE_THREADS) {
        SortPoint points[RUN];
        int sides[RUN];
        uint64_t tally = 0; /* 16 bits for each side, and for what is past the end */
        for (int k = 0; k < RUN; k++) {
            int32_t i = tile + k * WIDE_THREADS + threadIdx.x;
            uint32_t key = key_of(points[k] = from[mini(i, count - 1)], axis);
            sides[k] = i >= count ? 3 : (key >= pivot.key) + (key > pivot.key);
            tally += 1ULL << 16 * sides[k];
        }
        Sums<uint64_t> sums = block_sums(tally);
        for (int k = 0; k < RUN; sums.before += 1ULL << 16 * sides[k++])
            if (sides[k] < 3)
                to[(sides[k] == 0   ? next.x
                    : sides[k] == 1 ? next.y
                                    : next.z) +
                   (uint16_t)(sums.before >> 16 * sides[k])] = points[k];
        next.x += (uint16_t)sums.total, next.y += (uint16_t)(sums.total >> 16),
            next.z += (uint16_t)(sums.total >> 32);
    }
}

/* The same within a block, by each point's rank. Returns the point that is now this thread's. */
KERNEL SortPoint sort_span(SortPoint p, bool is_there, int32_t span) {
    __shared__ SortPoint points[PACKING_THREADS];
    __shared__ uint4 keys[PACKING_THREADS / 4];
    __shared__ Bounds by_warp[PACKING_THREADS / WARP];
    Bounds b = warp_bounds(bounds_of(p, is_there));
    int32_t first = threadIdx.x & -span, rank = 0;
    if (lane_number() == 0)
        by_warp[threadIdx.x / WARP] = b;
    __syncthreads();
    for (int32_t warp = first / WARP; warp < (first + span) / WARP; warp++)
        b = bounds_union(b, by_warp[warp].low, by_warp[warp].high);
    int axis = widest_of(b);
    float share = along(axis, sub(position_of(p), b.low)) / along(axis, bounds_size(b));
    uint32_t key =
        (uint32_t)(selectf(is_there, clampf(share, 0, 1), 1.5f) * 0x1p22f) * PACKING_THREADS +
        threadIdx.x;
    ((uint32_t *)keys)[threadIdx.x] = key;
    __syncthreads();
    for (int32_t n = first / 4; n < (first + span) / 4; n++) {
        uint4 four = keys[n];
        rank += (four.x < key) + (four.y < key) + (four.z < key) + (four.w < key);
    }
    points[first + rank] = p;
    __syncthreads();
    return points[threadIdx.x];
}

/* A thread for each point, along x, of each map, along y. */
extern "C" __global__ __launch_bounds__(PACKING_THREADS) void pack_leaves(const PassMap *maps,
                                                                          const PassRange *parts,
                                                                          bool is_volume,
                                                                          const SortPoint *points,
                                                                          PhotonBuffer buffer) {
    const PassMap *m = &maps[blockIdx.y];
    int32_t i = (int32_t)thread_number(), count = m->count;
    if (i - (int32_t)threadIdx.x >= count)
        return;
    SortPoint p = points[m->first + mini(i, count - 1)];
    for (int32_t span = PACKING_THREADS; span > PHOTONS_PER_LEAF; span /= 2)
        p = sort_span(p, i < count, span);
    Photon photon = i < count ? buffer.photons[p.index] : no_photon();
    Bounds bounds = warp_bounds(bounds_of(p, i < count), PHOTONS_PER_LEAF);
    float power = warp_sum(mean(photon.power), PHOTONS_PER_LEAF);
    if (i / PHOTONS_PER_LEAF < m->map.leaf_count)
        put_photon(&m->map.leaves[i / PHOTONS_PER_LEAF], i % PHOTONS_PER_LEAF, &photon);
    if (i % PHOTONS_PER_LEAF == 0 && i < count)
        finish_leaf(&m->map, i / PHOTONS_PER_LEAF, bounds, power,
                    is_volume ? volume_blur(&params.job.camera, &parts[blockIdx.y].pass) : 0,
                    count);
}

/* A block for each map. */
WIDE_KERNEL stack_levels(PassMap *maps) {
    __shared__ BouncedLight trials[HOT_SPOT_TRIALS];
    const PhotonMap *map = &maps[blockIdx.x].map;
    const GatherPoints *gather_points = &params.job.gather_points;
    int64_t count = map->leaf_count;
    for (int32_t level = 0; level < map->level_count; level++, count = groups_of(FANOUT, count)) {
        for (int64_t group = threadIdx.x; group < groups_of(FANOUT, count); group += WIDE_THREADS)
            stack_boxes(map, level, count, group);
        __syncthreads();
    }
    if (map->leaf_count == 0 || gather_points->count == 0)
        return;
    if (threadIdx.x < HOT_SPOT_TRIALS)
        trials[threadIdx.x] = hot_spot_trial(map, gather_points, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0)
        maps[blockIdx.x].has_hot_spots = detects_hot_spots(trials, gather_points);
}
