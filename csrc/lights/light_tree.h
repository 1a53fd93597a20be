/* A light BVH (Conty Estevez and Kulla 2018). Each node holds the LightBounds of its children, and
 * a descent chooses among them by an estimate of their light at a point, or along a ray.
 * Some choices follow global probabilities instead, which cover for estimates that are wrong. */
#pragma once

#include "base/lanes.h"
#include "lights/light_types.h"
#include "shading/distance_pdf.h"

/* Children of a node. Among 10 to 1,000 lights, 16 give 17% less variance than 8 in 7% more time.
 * 32 gain no more than they cost. */
#define LIGHT_TREE_WIDTH 16
#define CHILDREN_PER_VECTOR (WAVEFRONT_SIZE > 1 ? 8 : 1)

/* An estimate is kept within these, so that a node's sum is finite and above zero. */
#define MIN_ESTIMATE 1e-35f
#define MAX_ESTIMATE 1e35f

/* The weight of a bound in the estimate of a cosine. 0.03 and 0.4 add 7% and 4% to the variance. */
#define COSINE_BOUND_SHARE 0.15f

typedef float ChildFloats[LIGHT_TREE_WIDTH];

typedef struct {
    ChildFloats x, y, z, radius, axis_x, axis_y, axis_z, cosine, sine, sharpness;
    ChildFloats power, spread, size2, is_local;
    ChildFloats global; /* the part of its probability that does not depend on the receiver */
    int32_t child[LIGHT_TREE_WIDTH]; /* a node, or ~light */
    int32_t first[LIGHT_TREE_WIDTH]; /* the rank of its first light */
    int32_t count;
} LightNode;

typedef struct {
    LightNode *nodes; /* the root is the first */
    int32_t *ranks;   /* each light's place among the leaves, from the left */
    int32_t node_count;
    float local_share; /* of the choices in a node, that follow the estimates */
} LightTree;

/* The rank past the last light of child k, given that of its parent. */
KERNEL int32_t child_end(const LightNode *node, int32_t k, int32_t end) {
    return k + 1 < node->count ? node->first[k + 1] : end;
}

/* What is lit: the point `origin`, or a ray from there through a medium. */
typedef struct {
    bool is_ray; /* a constant, which leaves the other case's code out */
    MediumSegment segment;
    float sigma_t;  /* 1/m */
    bool is_opaque; /* a surface that only light from the side of `normal` can reach */
    Vec3 normal;
} Receiver;

KERNEL Receiver point_receiver(Vec3 p, bool is_opaque, Vec3 normal) {
    Receiver r = {false, {p, p, 0, 0, flat(0), flat(0)}, 0, is_opaque, normal};
    return r;
}

typedef struct {
    int32_t index;
    float probability;
    float unoriented_probability; /* what that would be if the receiver had no normal */
} LightChoice;

/* Roughly, the irradiance at p from child k. It is zero only where none of its light can arrive. */
KERNEL float estimate_irradiance(const LightNode *n, int32_t k, Vec3 p) {
    Vec3 offset = sub(p, vec3(n->x[k], n->y[k], n->z[k]));
    Vec3 axis = vec3(n->axis_x[k], n->axis_y[k], n->axis_z[k]);
    float along = dot(offset, axis), across = length(advance(offset, axis, -along));
    float distance2 = length2(offset), distance = sqrtf(distance2);
    /* The signed distance from the cone. Unlike an angle's cosine, it resolves a thin beam. */
    float beside = across * n->cosine[k] - along * n->sine[k];
    bool is_apex_nearest = along * n->cosine[k] + across * n->sine[k] < 0;
    float outside = selectf(is_apex_nearest, copysignf(distance, beside), beside);
    float ramp = minf(n->sharpness[k] * (n->radius[k] - outside) / (distance + TINY), 1);
    return maxf(ramp, 0) * n->power[k] / (n->spread[k] * distance2 + n->size2[k]);
}

/* Roughly, its integral along a ray, times the transmittance back to the ray's start. */
KERNEL float estimate_in_scattering(const LightNode *n, int32_t k, MediumSegment s, float sigma_t) {
    Vec3 center = vec3(n->x[k], n->y[k], n->z[k]);
    Vec3 axis = vec3(n->axis_x[k], n->axis_y[k], n->axis_z[k]);
    float spread = n->spread[k], radius = n->radius[k];
    DistancePdf all = with_equiangular(exponential_pdf(s, sigma_t), s, center,
                                       sqrtf(n->size2[k] / maxf(spread, TINY)));
    DistancePdf lit = clipped_to_cone(all, s, advance(center, axis, -radius), axis, radius,
                                      n->sine[k] / maxf(n->cosine[k], MIN_CLIPPED_CONE_COSINE));
    bool is_clipped = n->cosine[k] > MIN_CLIPPED_CONE_COSINE;
    lit.low = selectf(is_clipped, lit.low, all.low);
    lit.high = selectf(is_clipped, lit.high, all.high);

    float distance2 = length2(sub(advance(s.origin, s.direction, lit.low), center));
    float at_start = 1 / (spread * distance2 + n->size2[k]);
    float unattenuated =
        selectf(spread > 0, subtended_angle(lit) / maxf(spread * lit.passing_distance, TINY),
                at_start * (lit.high - lit.low));
    /* In a dense medium, the light scatters near the ray's start or where it passes the lights. */
    float to_closest = maxf(clampf(lit.closest, lit.low, lit.high) - lit.low, 0);
    float attenuated =
        at_start / sigma_t + selectf(spread > 0, unattenuated * exp_neg(sigma_t * to_closest), 0);
    float integral = minf(attenuated, unattenuated) * exp_neg(maxf(sigma_t * lit.low, 0));
    return selectf(lit.high > lit.low, n->power[k] * integral, 0);
}

/* Roughly, the cosine of child k's light on an opaque surface. Most of it is that of its centre,
 * which is the mean for lights above the horizon. The rest is zero only if none is. */
KERNEL float estimate_cosine(const LightNode *n, int32_t k, Vec3 p, Vec3 normal) {
    Vec3 offset = sub(vec3(n->x[k], n->y[k], n->z[k]), p);
    float height = dot(offset, normal), distance = sqrtf(length2(offset)) + TINY;
    return minf(mix(maxf(height, 0), maxf(height + n->radius[k], 0), COSINE_BOUND_SHARE) / distance,
                1);
}

KERNEL void estimate_child(const LightNode *n, int32_t k, const Receiver *r, float *unoriented,
                           float *oriented) {
    Vec3 p = r->segment.origin;
    float estimate = r->is_ray ? estimate_in_scattering(n, k, r->segment, r->sigma_t)
                               : estimate_irradiance(n, k, p);
    unoriented[k] = clampf(estimate, MIN_ESTIMATE, MAX_ESTIMATE); /* a NaN becomes the least */
    float cosine =
        selectf(r->is_opaque & (n->is_local[k] > 0), estimate_cosine(n, k, p, r->normal), 1);
    oriented[k] = maxf(unoriented[k] * cosine, MIN_ESTIMATE);
}

/* Descends from node `root` to `light`, or if that is NONE to one chosen by u. */
KERNEL LightChoice descend_light_tree(const LightTree *tree, int32_t root, const Receiver *receiver,
                                      int32_t light, float u) {
    int32_t rank = light == NONE ? NONE : tree->ranks[light], next = root;
    LightChoice c = {NONE, 1, 1};
    do {
        const LightNode *node = &tree->nodes[next];
        ChildFloats unoriented, estimates;
        NOT_UNROLLED
        for (int32_t first = 0; first < node->count; first += CHILDREN_PER_VECTOR) {
            EACH_LANE (k, first, first + CHILDREN_PER_VECTOR)
                estimate_child(node, k, receiver, unoriented, estimates);
        }
        float total = 0, unoriented_total = 0, before = 0, sum = 0;
        NOT_UNROLLED
        for (int32_t k = 0; k < node->count; k++)
            total += estimates[k], unoriented_total += unoriented[k];
        float factor = tree->local_share / total;
        int32_t k = 0;
        NOT_UNROLLED
        for (int32_t j = 1; j < node->count; j++) {
            sum += mul_add(estimates[j - 1], factor, node->global[j - 1]);
            bool is_reached = light == NONE ? sum <= u : node->first[j] <= rank;
            k += is_reached;
            before = selectf(is_reached, sum, before);
        }
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every node has a child
        float probability = mul_add(estimates[k], factor, node->global[k]);
        u = minf((u - before) / probability, BELOW_ONE);
        c.probability *= probability;
        c.unoriented_probability *=
            mul_add(unoriented[k], tree->local_share / unoriented_total, node->global[k]);
        next = node->child[k];
    } while (next > 0);
    c.index = ~next;
    return c;
}
