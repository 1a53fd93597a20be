#include "cpu/photon_map.h"

#include "kernel/volume.h"
#include "scene/memory.h"

/* A photon's index holds its list and its place in it. */
#define PLACE_BITS 19
#define MAX_LISTS (1 << (32 - PLACE_BITS))

/* The points that one thread sorts and packs on its own. */
#define BLOCK (LEAF * FANOUT * FANOUT)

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
static int widest_axis(const Point *points, int64_t count) {
    Bounds b = no_bounds();
    for (int64_t i = 0, step = count / 32 + 1; i < count; i += step) {
        Vec3 p = vec3(points[i].at[0], points[i].at[1], points[i].at[2]);
        b = enclose(b, p, p);
    }
    Vec3 size = bounds_size(b);
    return size.x >= largest(size) ? 0 : size.y >= size.z ? 1 : 2;
}

/* Moves the points below `limit` to the front and counts them, with no branch to mispredict. */
static int64_t partition(Point *points, int64_t count, int axis, float limit) {
    int64_t below = 0;
    for (int64_t i = 0; i < count; i++) {
        Point p = points[i];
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
static float pivot_for(const Point *points, int64_t count, int64_t front, int axis) {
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
        pivot = pick(below <= rank, maxf(samples[i], pivot), pivot);
    }
    return pivot;
}

/* Quickselect: the `front` lowest points along the widest axis go to the front. */
static void split(Point *points, int64_t count, int64_t front) {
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
    int64_t span = LEAF;
    while (span < count)
        span *= 2;
    return span;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t groups_of(int64_t size, int64_t count) { return (count + size - 1) / size; }

void sort_into_leaves(Point *points, int64_t count) {
    for (int64_t span = span_of(count); span > LEAF; span /= 2)
        for (int64_t first = 0; first < count; first += span)
            split(points + first, smaller(span, count - first), span / 2);
}

typedef struct {
    PhotonMap *map;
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
        build->map->points[list->first + i] =
            (Point){{p.x, p.y, p.z}, (uint32_t)item << PLACE_BITS | (uint32_t)i};
    }
}

static void split_span(void *context, int64_t item, int thread) {
    (void)thread;
    const Build *build = context;
    int64_t first = item * build->span;
    split(build->map->points + first, smaller(build->span, build->count - first), build->span / 2);
}

static void set_column(float (*rows)[LEAF], int k, Vec3 v) {
    rows[0][k] = v.x;
    rows[1][k] = v.y;
    rows[2][k] = v.z;
}

/* Each box of a Boxes is set after the one before it. */
static void set_box(Boxes *level, int64_t index, Bounds b, float power) {
    Boxes *boxes = &level[index / FANOUT];
    int k = (int)(index % FANOUT);
    Vec3 center = bounds_center(b);
    set_column(boxes->center, k, center);
    set_column(boxes->half, k,
               upper(upper(sub(b.high, center), sub(center, b.low)), vec3(0, 0, 0)));
    boxes->power[k] = power, boxes->running[k] = power + (k > 0 ? boxes->running[k - 1] : 0);
}

static void pack_leaf(const Build *build, int64_t index) {
    static const Photon padding = {.position = {FAR, FAR, FAR}};
    Leaf *leaf = &build->map->leaves[index];
    Bounds bounds = no_bounds();
    float power = 0;
    for (int k = 0; k < LEAF; k++) {
        const Photon *p = &padding;
        if (index * LEAF + k < build->count) {
            uint32_t at = build->map->points[index * LEAF + k].index;
            p = &build->lists[at >> PLACE_BITS].photons[at & ((1U << PLACE_BITS) - 1)];
            bounds = enclose(bounds, p->position, p->position);
        }
        set_column(leaf->position, k, p->position);
        set_column(leaf->toward, k, p->toward);
        set_column(leaf->normal, k, p->normal);
        leaf->rivals[k] = p->rivals;
        leaf->depth[k] = p->depth;
        leaf->hero_share[k] = p->dispersed ? 1.f / HUES : 1;
        leaf->power[k] = p->power, leaf->albedo[k] = p->albedo;
        leaf->bin[k] = p->bin;
        leaf->least_cap[k] = p->has_scattered ? FORWARD_CAP : 0;
        power += mean(p->power);
    }
    Vec3 size = bounds_size(bounds);
    leaf->radius =
        build->blur > 0 ? build->blur * cbrtf(size.x) * cbrtf(size.y * size.z / LEAF) : 0;
    float area = largest(each_times(size, vec3(size.y, size.z, size.x)));
    leaf->crowding = LEAF / maxf(area * (float)build->count, TINY);
    Vec3 pad = vec3(leaf->radius, leaf->radius, leaf->radius);
    set_box(build->map->level[0], index, (Bounds){sub(bounds.low, pad), add(bounds.high, pad)},
            power);
}

static void finish_block(void *context, int64_t item, int thread) {
    (void)thread;
    const Build *build = context;
    int64_t first = item * BLOCK, count = smaller(BLOCK, build->count - first);
    sort_into_leaves(build->map->points + first, count);
    for (int64_t leaf = 0; leaf < groups_of(LEAF, count); leaf++)
        pack_leaf(build, first / LEAF + leaf);
}

static Bounds bounds_of(const Boxes *b) {
    Bounds all = no_bounds();
    for (int k = 0; k < FANOUT; k++) {
        Vec3 center = column(b->center, k), half = column(b->half, k);
        if (b->power[k] > 0)
            all = enclose(all, sub(center, half), add(center, half));
    }
    return all;
}

static void stack_levels(PhotonMap *map) {
    for (int64_t count = map->leaf_count;; count = groups_of(FANOUT, count)) {
        Boxes *level = map->level[map->level_count++];
        int64_t groups = groups_of(FANOUT, count);
        for (int64_t i = count; i < groups * FANOUT; i++)
            set_box(level, i, no_bounds(), 0);
        if (groups == 1)
            return;
        map->level[map->level_count] = level + groups;
        for (int64_t i = 0; i < groups; i++)
            set_box(level + groups, i, bounds_of(&level[i]), level[i].running[FANOUT - 1]);
    }
}

static bool reserve(PhotonMap *map, int64_t leaves) {
    if (leaves <= map->capacity)
        return true;
    photon_map_free(map);
    size_t room = (size_t)(leaves + leaves / 8);
    map->leaves = allocate_table(sizeof(Leaf) * room);
    map->level[0] = allocate_table(sizeof(Boxes) * (room / (FANOUT - 1) + MAX_LEVELS));
    map->points = allocate_table(sizeof(Point) * LEAF * room);
    map->capacity = map->leaves && map->level[0] && map->points ? (int64_t)room : 0;
    return map->capacity > 0;
}

Status photon_map_build(PhotonMap *map, PhotonList *lists, int64_t list_count, float blur,
                        Team *team) {
    Build build = {map, lists, 0, 0, blur};
    map->leaf_count = map->level_count = 0;
    for (int64_t i = 0; i < list_count; i++) {
        lists[i].first = build.count;
        build.count += lists[i].count;
    }
    if (build.count == 0)
        return STATUS_OK;
    if (list_count > MAX_LISTS || !reserve(map, groups_of(LEAF, build.count)))
        return STATUS_NO_MEMORY;
    team_run(team, list_count, list_points, &build);
    for (build.span = span_of(build.count); build.span > BLOCK; build.span /= 2)
        team_run(team, groups_of(build.span, build.count), split_span, &build);
    Status status = team_run(team, groups_of(BLOCK, build.count), finish_block, &build);
    if (status == STATUS_OK) {
        map->leaf_count = (int32_t)groups_of(LEAF, build.count);
        stack_levels(map);
    }
    return status;
}

void photon_map_free(PhotonMap *map) {
    free(map->leaves);
    free(map->level[0]);
    free(map->points);
    *map = (PhotonMap){0};
}
