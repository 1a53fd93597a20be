/* Morphological anti-aliasing (Reshetov 2009). A separation line between contrasting pixels, with
 * the crossing edges at its ends, forms an L, a Z or a U. The true edge is taken to run from the
 * middle of each crossing edge to the middle of the line or, in an L, to its other end. */
#include "raster/shader.h"

#define MAX_REACH 4096 /* pixels; bounds the search for any argument */

#define MLAA(X)                                                                                    \
    X(MAP, Vec3, color)                                                                            \
    X(VALUE, float, threshold)                                                                     \
    X(VALUE, int32_t, reach)                                                                       \
    X(OUT, Vec3, blended)

SHADER_ARGUMENTS(MlaaArguments, MLAA);

/* One of a pixel's four sides, as the offset to that neighbour. */
typedef struct {
    int32_t x, y;
} Side;

/* Two pixels that face each other across a separation line. */
typedef struct {
    Vec3 near_side, far_side;
} Pair;

typedef struct {
    float distance; /* in whole pixels beyond this one */
    int step;       /* 1 if the crossing edge is on this pixel's side, -1 if on the other, or 0 */
} LineEnd;

KERNEL float contrast(Vec3 a, Vec3 b) {
    return max_component(abs3(sub(a, b))) / maxf(max_component(max3(abs3(a), abs3(b))), TINY);
}

KERNEL Pair pair_at(const TextureMap *m, Invocation at, Side side, int32_t along) {
    int32_t x = at.x + along * side.y, y = at.y + along * side.x;
    return (Pair){texel3(m, x, y), texel3(m, x + side.x, y + side.y)};
}

static int crossing_edge(Pair last, Pair next, float threshold) {
    bool turns_in = contrast(last.near_side, next.near_side) > threshold;
    bool turns_out = contrast(last.far_side, next.far_side) > threshold;
    if (!(turns_in && turns_out))
        return turns_in - turns_out;
    float inward = contrast(last.far_side, next.near_side),
          outward = contrast(last.near_side, next.far_side);
    return (inward < outward) - (inward > outward);
}

/* Lookups are clamped, so a line that reaches the image's border continues. */
static LineEnd find_line_end(const MlaaArguments *in, Invocation at, Side side, int32_t sense) {
    int32_t reach = clamp_index(in->reach, MAX_REACH);
    Pair last = pair_at(&in->color, at, side, 0);
    for (int32_t n = 0; n < reach; n++) {
        Pair next = pair_at(&in->color, at, side, sense * (n + 1));
        if (!(contrast(next.near_side, next.far_side) > in->threshold) ||
            contrast(last.near_side, next.far_side) + contrast(last.far_side, next.near_side) <
                contrast(last.near_side, next.near_side) + contrast(last.far_side, next.far_side))
            return (LineEnd){(float)n, crossing_edge(last, next, in->threshold)};
        last = next;
    }
    return (LineEnd){(float)reach, 0};
}

/* The area of the pixel that is under the triangle which starts at `near`. */
static float covered_area(LineEnd near, LineEnd far) {
    float base = (near.distance + 1 + far.distance) * (far.step ? 0.5f : 1);
    float from = minf(near.distance, base), to = minf(near.distance + 1, base);
    return near.step > 0 ? 0.5f * (to - from) * (1 - (from + to) / (2 * base)) : 0;
}

/* A diagonal edge is found along both axes. The one with the larger area is used. */
SHADER_BODY(mlaa, MlaaArguments, MLAA) {
    float max_area = 0;
    Vec3 near_side = texel3(&in->color, at.x, at.y);
    in->blended[at.index] = near_side;
    for (int32_t axis = 0; axis < 2; axis++) {
        Vec3 blended = near_side;
        float total = 0;
        for (int32_t sense = -1; sense <= 1; sense += 2) {
            Side side = {sense * axis, sense * (1 - axis)};
            Vec3 far_side = texel3(&in->color, at.x + side.x, at.y + side.y);
            if (!(contrast(near_side, far_side) > in->threshold))
                continue;
            LineEnd first = find_line_end(in, at, side, -1),
                    second = find_line_end(in, at, side, 1);
            float area = covered_area(first, second) + covered_area(second, first);
            blended = advance(blended, sub(far_side, near_side), area), total += area;
        }
        if (total > max_area)
            max_area = total, in->blended[at.index] = blended;
    }
}
