/* Morphological anti-aliasing (Reshetov 2009). A line between unlike pixels, with the steps at its
 * ends, is an L, a Z or a U. The true edge is taken to run from the middle of each step to the
 * middle of the line; or in an L, to its other end. */
#include "realtime/shader.h"

#define MLAA(X)                                                                                    \
    X(MAP, Vec3, color)                                                                            \
    X(VALUE, float, threshold)                                                                     \
    X(VALUE, int32_t, reach)                                                                       \
    X(OUT, Vec3, blended)

SHADER_ARGUMENTS(Smoothing, MLAA);

/* One of a pixel's four sides: the step to the neighbour there. */
typedef struct {
    int32_t x, y;
} Side;

/* A pixel on the line's near side, and its neighbour across it. */
typedef struct {
    Vec3 own, other;
} Pair;

typedef struct {
    float distance; /* whole pixels beyond this one */
    int step;       /* 1 if the edge turns to this pixel's side, −1 if away, or 0 */
} End;

KERNEL float contrast(Vec3 a, Vec3 b) {
    return max_component(abs3(sub(a, b))) / maxf(max_component(max3(abs3(a), abs3(b))), TINY);
}

KERNEL Pair pair_at(const Map *m, Item at, Side side, int32_t along) {
    int32_t x = at.x + along * side.y, y = at.y + along * side.x;
    return (Pair){texel3(m, x, y), texel3(m, x + side.x, y + side.y)};
}

static int step_between(Pair last, Pair next, float threshold) {
    bool turns_in = contrast(last.own, next.own) > threshold;
    bool turns_out = contrast(last.other, next.other) > threshold;
    if (!(turns_in && turns_out))
        return turns_in - turns_out;
    float inward = contrast(last.other, next.own), outward = contrast(last.own, next.other);
    return (inward < outward) - (inward > outward);
}

/* A line that leaves the picture goes on, as the map's edge does. */
static End end_of(const Smoothing *in, Item at, Side side, int32_t way) {
    int32_t reach = held(in->reach, 4096);
    Pair last = pair_at(&in->color, at, side, 0);
    for (int32_t n = 0; n < reach; n++) {
        Pair next = pair_at(&in->color, at, side, way * (n + 1));
        if (!(contrast(next.own, next.other) > in->threshold) ||
            contrast(last.own, next.other) + contrast(last.other, next.own) <
                contrast(last.own, next.own) + contrast(last.other, next.other))
            return (End){(float)n, step_between(last, next, in->threshold)};
        last = next;
    }
    return (End){(float)reach, 0};
}

/* The share of the pixel that lies under the triangle that starts at `near`. */
static float area_from(End near, End far) {
    float base = (near.distance + 1 + far.distance) * (far.step ? 0.5f : 1);
    float from = minf(near.distance, base), to = minf(near.distance + 1, base);
    return near.step > 0 ? 0.5f * (to - from) * (1 - (from + to) / (2 * base)) : 0;
}

/* A slanted edge is found along both axes; the one that sees more of it decides. */
SHADER_BODY(mlaa, Smoothing, MLAA) {
    float most = 0;
    Vec3 own = texel3(&in->color, at.x, at.y);
    in->blended[at.index] = own;
    for (int32_t axis = 0; axis < 2; axis++) {
        Vec3 blended = own;
        float total = 0;
        for (int32_t way = -1; way <= 1; way += 2) {
            Side side = {way * axis, way * (1 - axis)};
            Vec3 other = texel3(&in->color, at.x + side.x, at.y + side.y);
            if (!(contrast(own, other) > in->threshold))
                continue;
            End first = end_of(in, at, side, -1), second = end_of(in, at, side, 1);
            float area = area_from(first, second) + area_from(second, first);
            blended = advance(blended, sub(other, own), area), total += area;
        }
        if (total > most)
            most = total, in->blended[at.index] = blended;
    }
}
