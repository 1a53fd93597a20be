#include "photon_map/build.h"

#include "base/memory.h"
#include "photon_map/packing.h"

/* A photon's index holds its list and its place in it. */
#define PLACE_BITS 19
#define MAX_LISTS (1 << (32 - PLACE_BITS))

/* The points that one thread sorts and packs on its own. */
#define BLOCK (PHOTONS_PER_LEAF * FANOUT * FANOUT)

bool photon_list_grow(PhotonList *list) {
    int32_t capacity = maxi(2 * list->capacity, 256);
    Photon *photons = capacity <= 1 << PLACE_BITS
                          ? realloc(list->photons, sizeof(Photon) * (size_t)capacity)
                          : NULL;
    if (photons) {
        list->photons = photons;
        list->capacity = capacity;
    }
    return photons != NULL;
}

/* Judged from a spread of the points. */
static int widest_axis(const SortPoint *points, int64_t count) {
    Bounds b = empty_bounds();
    for (int64_t i = 0, step = count / 32 + 1; i < count; i += step) {
        Vec3 p = vec3(points[i].at[0], points[i].at[1], points[i].at[2]);
        b = bounds_union(b, p, p);
    }
    return widest_of(b);
}

/* Moves the points below `limit` to the front and counts them, with no branch to mispredict. */
static int64_t partition(SortPoint *points, int64_t count, int axis, float limit) {
    int64_t below = 0;
    for (int64_t i = 0; i < count; i++) {
        SortPoint p = points[i];
        bool moves = points[i].at[axis] < limit;
        points[i] = points[below];
        points[below] = p;
        below += moves;
    }
    return below;
}

#define PIVOT_SAMPLES 64

/* The median of three. Among many points it is a sample's, just past `front` toward the middle, so
 * that little is left to do. */
static float pivot_for(const SortPoint *points, int64_t count, int64_t front, int axis) {
    if (count < 32LL * PIVOT_SAMPLES) {
        float a = points[count / 6].at[axis], b = points[count / 2].at[axis];
        return maxf(minf(a, b), minf(maxf(a, b), points[count * 5 / 6].at[axis]));
    }
    float samples[PIVOT_SAMPLES], pivot = -FAR;
    for (int64_t i = 0; i < PIVOT_SAMPLES; i++)
        samples[i] = points[(2 * i + 1) * count / (2LL * PIVOT_SAMPLES)].at[axis];
    int64_t rank = front * PIVOT_SAMPLES / count;
    rank += rank < PIVOT_SAMPLES / 4 ? 3 : rank > 3 * PIVOT_SAMPLES / 4 ? -3 : 0;
    for (int i = 0; i < PIVOT_SAMPLES; i++) {
        int32_t below = 0;
        for (int k = 0; k < PIVOT_SAMPLES; k++)
            below += samples[k] < samples[i];
        pivot = selectf(below <= rank, maxf(samples[i], pivot), pivot);
    }
    return pivot;
}

/* Quickselect: the `front` lowest points along the widest axis go to the front. */
static void split(SortPoint *points, int64_t count, int64_t front) {
    int axis = widest_axis(points, count);
    while (front > 0 && front < count) {
        float pivot = pivot_for(points, count, front, axis);
        int64_t below = partition(points, count, axis, pivot);
        if (below == 0) { /* the pivot is the lowest, and its equals may fall on either side */
            below = partition(points, count, axis, pivot + fabsf(pivot) * 0x1p-22f + TINY);
            if (below == 0 || below >= front)
                return;
        }
        if (below > front) {
            count = below;
        } else {
            points += below;
            count -= below;
            front -= below;
        }
    }
}

static int64_t span_of(int64_t count) {
    int64_t span = PHOTONS_PER_LEAF;
    while (span < count)
        span *= 2;
    return span;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

void sort_into_leaves(SortPoint *points, int64_t count) {
    for (int64_t span = span_of(count); span > PHOTONS_PER_LEAF; span /= 2)
        for (int64_t first = 0; first < count; first += span)
            split(points + first, smaller(span, count - first), span / 2);
}

typedef struct {
    PhotonStore *store;
    const PhotonList *lists;
    int64_t count, span;
    float blur;
} Build;

static void list_points(void *context, int64_t item, int thread) {
    (void)thread;
    const Build *build = context;
    const PhotonList *list = &build->lists[item];
    for (int32_t i = 0; i < list->count; i++) {
        Vec3 p = list->photons[i].position;
        build->store->points[list->first + i] =
            (SortPoint){{p.x, p.y, p.z}, (uint32_t)item << PLACE_BITS | (uint32_t)i};
    }
}

static void split_span(void *context, int64_t item, int thread) {
    (void)thread;
    const Build *build = context;
    int64_t first = item * build->span;
    split(build->store->points + first, smaller(build->span, build->count - first),
          build->span / 2);
}

static void pack_leaf(const Build *build, int64_t index) {
    const Photon padding = no_photon();
    const PhotonMap *map = &build->store->map;
    Bounds bounds = empty_bounds();
    float power = 0;
    for (int k = 0; k < PHOTONS_PER_LEAF; k++) {
        const Photon *p = &padding;
        if (index * PHOTONS_PER_LEAF + k < build->count) {
            uint32_t at = build->store->points[index * PHOTONS_PER_LEAF + k].index;
            p = &build->lists[at >> PLACE_BITS].photons[at & ((1U << PLACE_BITS) - 1)];
            bounds = bounds_union(bounds, p->position, p->position);
        }
        put_photon(&map->leaves[index], k, p);
        power += mean(p->power);
    }
    finish_leaf(map, index, bounds, power, build->blur, build->count);
}

static void finish_block(void *context, int64_t item, int thread) {
    (void)thread;
    const Build *build = context;
    int64_t first = item * BLOCK, count = smaller(BLOCK, build->count - first);
    sort_into_leaves(build->store->points + first, count);
    for (int64_t leaf = 0; leaf < groups_of(PHOTONS_PER_LEAF, count); leaf++)
        pack_leaf(build, first / PHOTONS_PER_LEAF + leaf);
}

static void stack_levels(PhotonMap *map, int64_t count) {
    lay_out_levels(map, (int32_t)count);
    for (int32_t level = 0; level < map->level_count; level++, count = groups_of(FANOUT, count))
        for (int64_t group = 0; group < groups_of(FANOUT, count); group++)
            stack_boxes(map, level, count, group);
}

static bool reserve(PhotonStore *store, int64_t leaves) {
    PhotonMap *map = &store->map;
    if (leaves <= store->capacity)
        return true;
    photon_map_free(store);
    size_t room = (size_t)(leaves + leaves / 8);
    map->leaves = allocate_table(sizeof(PhotonLeaf) * room);
    map->level[0] = allocate_table(sizeof(PhotonNode) * (room / (FANOUT - 1) + MAX_LEVELS));
    store->points = allocate_table(sizeof(SortPoint) * PHOTONS_PER_LEAF * room);
    store->capacity = map->leaves && map->level[0] && store->points ? (int64_t)room : 0;
    return store->capacity > 0;
}

Status photon_map_build(PhotonStore *store, PhotonList *lists, int64_t list_count, float blur,
                        ThreadTeam *team) {
    Build build = {store, lists, 0, 0, blur};
    store->map.leaf_count = 0;
    for (int64_t i = 0; i < list_count; i++) {
        lists[i].first = build.count;
        build.count += lists[i].count;
    }
    if (build.count == 0)
        return STATUS_OK;
    if (list_count > MAX_LISTS || !reserve(store, groups_of(PHOTONS_PER_LEAF, build.count)))
        return STATUS_NO_MEMORY;
    team_run(team, list_count, list_points, &build);
    for (build.span = span_of(build.count); build.span > BLOCK; build.span /= 2)
        team_run(team, groups_of(build.span, build.count), split_span, &build);
    Status status = team_run(team, groups_of(BLOCK, build.count), finish_block, &build);
    if (status == STATUS_OK)
        stack_levels(&store->map, groups_of(PHOTONS_PER_LEAF, build.count));
    return status;
}

void photon_map_free(PhotonStore *store) {
    free(store->map.leaves);
    free(store->map.level[0]);
    free(store->points);
    *store = (PhotonStore){0};
}
