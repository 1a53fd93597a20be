/* One ray through the trees of the forest. */
#pragma once

#include "backends/cuda/launch_params.cuh"
#include "geometry/bvh_common.h"
#include "geometry/sdf/field.h"
#include "geometry/triangle.h"
#include "wavefront/backend.h"

/* Distances are not negative, so their bits sort as they do. A child's key is its distance, with
 * its place in the last bits. */
#define PLACE_BITS (FORK_WIDTH - 1)
#define NO_KEY INT32_MAX

/* Along one axis, a plane is rate * its place + near or far along the ray. */
struct Slab {
    float rate, near, far;
    int32_t entry; /* the row of the planes that it enters by */
};

KERNEL Slab slab_of(int axis, float origin, float direction, float error_bound) {
    float rate = 1 / copysignf(maxf(fabsf(direction), 1e-18f), direction);
    return {rate, -origin * rate - error_bound * fabsf(rate),
            -origin * rate + error_bound * fabsf(rate), 2 * axis + (rate < 0)};
}

/* As integers, which sort negative distances below the rest. */
KERNEL int4 to_planes(const Bvh4Node *fork, int32_t row, float rate, float offset) {
    float4 at = __ldg((const float4 *)fork->planes[row]);
    return {
        __float_as_int(mul_add(at.x, rate, offset)), __float_as_int(mul_add(at.y, rate, offset)),
        __float_as_int(mul_add(at.z, rate, offset)), __float_as_int(mul_add(at.w, rate, offset))};
}

KERNEL void order(int32_t &a, int32_t &b) {
    int32_t least = mini(a, b);
    b = maxi(a, b), a = least;
}

/* The nearest first. */
KERNEL int4 keys_of(const Bvh4Node *fork, const Slab *slabs, float reach) {
    int32_t limit = __float_as_int(reach);
    int4 in = {0, 0, 0, 0}, out = {limit, limit, limit, limit};
    IN_PARALLEL
    for (int axis = 0; axis < 3; axis++) {
        Slab s = slabs[axis];
        int4 a = to_planes(fork, s.entry, s.rate, s.near),
             b = to_planes(fork, s.entry ^ 1, s.rate, s.far);
        in = {maxi(in.x, a.x), maxi(in.y, a.y), maxi(in.z, a.z), maxi(in.w, a.w)};
        out = {mini(out.x, b.x), mini(out.y, b.y), mini(out.z, b.z), mini(out.w, b.w)};
    }
    int4 keys = {in.x <= out.x ? in.x & ~PLACE_BITS : NO_KEY,
                 in.y <= out.y ? (in.y & ~PLACE_BITS) | 1 : NO_KEY,
                 in.z <= out.z ? (in.z & ~PLACE_BITS) | 2 : NO_KEY,
                 in.w <= out.w ? in.w | 3 : NO_KEY};
    order(keys.x, keys.y), order(keys.z, keys.w), order(keys.x, keys.z), order(keys.y, keys.w);
    order(keys.y, keys.z);
    return keys;
}

KERNEL int32_t child_by(int4 children, int32_t key) {
    return key & 2 ? (key & 1 ? children.w : children.z) : key & 1 ? children.y : children.x;
}

KERNEL Bvh4Primitive load_piece(int32_t index) {
    const float4 *words = (const float4 *)&params.gpu_accel.primitives[index];
    float4 a = __ldg(words), b = __ldg(words + 1), c = __ldg(words + 2);
    return {{{a.x, a.y, a.z}, {a.w, b.x, b.y}, {b.z, b.w, c.x}},
            __float_as_int(c.y),
            __float_as_int(c.z)};
}

/* Calls visit(piece) for those whose boxes the ray meets within `reach`, the nearer first. That may
 * shorten the reach, or end the climb by making it negative. */
template <class Visit>
KERNEL void traverse(int32_t node, Vec3 origin, Vec3 direction, const float &reach, Visit visit) {
    if (!(reach > 0 && dot(abs3(origin), vec3(1, 1, 1)) + length2(direction) < FAR))
        return; /* a NaN would enter spare boxes */
    float error_bound = BVH_PADDING * max_component(abs3(origin));
    Slab slabs[3] = {slab_of(0, origin.x, direction.x, error_bound),
                     slab_of(1, origin.y, direction.y, error_bound),
                     slab_of(2, origin.z, direction.z, error_bound)};
    int2 waiting[(FORK_WIDTH - 1) * FOREST_DEPTH]; /* nodes, with their keys */
    int32_t count = 0;
    auto next = [&] {
        while (count > 0) {
            int2 last = waiting[--count];
            if ((last.y & ~PLACE_BITS) <= __float_as_int(reach))
                return last.x;
        }
        return NO_TREE;
    };
    while (node != NO_TREE) {
        while (node >= 0) {
            const Bvh4Node *fork = &params.gpu_accel.nodes[node];
            int4 children = __ldg((const int4 *)fork->child), keys = keys_of(fork, slabs, reach);
            if (keys.w != NO_KEY)
                waiting[count++] = {child_by(children, keys.w), keys.w};
            if (keys.z != NO_KEY)
                waiting[count++] = {child_by(children, keys.z), keys.z};
            if (keys.y != NO_KEY)
                waiting[count++] = {child_by(children, keys.y), keys.y};
            node = keys.x != NO_KEY ? child_by(children, keys.x) : next();
        }
        if (node == NO_TREE)
            return;
        int32_t first = (uint32_t)~node / MAX_PIECES, last = first + (uint32_t)~node % MAX_PIECES;
        NOT_UNROLLED
        for (int32_t piece = first; piece <= last; piece++)
            visit(load_piece(piece));
        node = reach < 0 ? NO_TREE : next();
    }
}

/* `ray` is a frame about its unit direction. If `any`, a face only makes t negative. */
KERNEL Hit meet_face(Bvh4Primitive face, Vec3 origin, Axes ray, Hit hit, bool any) {
    TriangleHit at = hit_triangle(face.corners, origin, ray);
    if (!(at.t < hit.t))
        return hit;
    float rate = 1 / (at.weights.x + at.weights.y + at.weights.z);
    return {any ? -1 : at.t, face.object, face.part,
            vec2(at.weights.y * rate, at.weights.z * rate)};
}

KERNEL Hit intersect_triangle_bvh(int32_t root, Vec3 origin, Vec3 direction, Hit hit, bool any) {
    Axes ray = coordinate_frame(direction);
    traverse(root, origin, direction, hit.t,
             [&](Bvh4Primitive face) { hit = meet_face(face, origin, ray, hit, any); });
    return hit;
}

KERNEL Hit meet_loose_faces(Vec3 origin, Vec3 direction, Hit hit, bool any) {
    const GpuAccelerator *gpu_accel = &params.gpu_accel;
    Vec3 rates = safe_inverse3(direction), sizes = abs3(rates), start = negate(mul3(origin, rates));
    float error_bound = BVH_PADDING * max_component(abs3(origin));
    uint32_t pairs = 0;
    UNROLLED_TWICE
    for (int32_t n = 0; 2 * n < gpu_accel->loose_faces; n++) {
        PairBox box = gpu_accel->pairs[n];
        Vec3 middle = add(mul3(box.center, rates), start);
        Vec3 span = mul3(add(box.half, vec3(error_bound, error_bound, error_bound)), sizes);
        Vec3 in = sub(middle, span), out = add(middle, span);
        bool meets = fmaxf(fmaxf(in.x, in.y), fmaxf(in.z, 0)) <=
                     fminf(fminf(out.x, out.y), fminf(out.z, hit.t));
        pairs |= (uint32_t)meets << n;
    }
    Axes ray = coordinate_frame(direction);
    for (; pairs != 0 && hit.t > 0; pairs &= pairs - 1) {
        int32_t first = 2 * __builtin_ctz(pairs);
        NOT_UNROLLED
        for (int32_t face = first; face < mini(first + 2, gpu_accel->loose_faces); face++)
            hit = meet_face(load_piece(face), origin, ray, hit, any);
    }
    return hit;
}

KERNEL Hit meet_object(const Scene *scene, int32_t index, Vec3 origin, Vec3 direction, Hit hit,
                       bool any) {
    const Object *object = &scene->objects[index];
    if (!WITH_INSTANCES || (WITH_SHAPES && !is_mesh(object))) {
        ShapeHit at = shape_intersect(object->shape, object, origin, direction);
        return at.t < hit.t ? Hit{any ? -1 : at.t, index, at.part, hit.uv} : hit;
    }
    float scale_factor = 1;
    if (object->shape == SHAPE_INSTANCE) {
        Vec3 heading = transform_transposed(object->inverse, direction);
        origin = to_float(to_local(object, origin)), direction = normalize_robust(heading);
        scale_factor = dot(heading, direction);
    }
    Hit at = intersect_triangle_bvh(params.gpu_accel.mesh_roots[object->mesh], origin, direction,
                                    {minf(hit.t * scale_factor, FAR), NONE, NONE, hit.uv}, any);
    return at.part != NONE ? Hit{at.t / scale_factor, index, at.part, at.uv} : hit;
}

STAGE void intersect_surfaces(CastContext context, RayBatch *rays, bool any) {
    Vec3 origin = get3(&rays->origin, 0), direction = get3(&rays->direction, 0);
    Hit hit = {rays->t[0], NONE, 0, vec2(0, 0)};
    if (params.gpu_accel.loose_faces > 0)
        hit = meet_loose_faces(origin, direction, hit, any);
    else if (params.gpu_accel.faces != NO_TREE)
        hit = intersect_triangle_bvh(params.gpu_accel.faces, origin, direction, hit, any);
    int trees = WITH_PORTALS && context.is_light && !any ? 2 : params.gpu_accel.objects != NO_TREE;
    NOT_UNROLLED
    for (int tree = 0; (WITH_SHAPES || WITH_INSTANCES) && tree < trees; tree++)
        traverse(tree == 0 ? params.gpu_accel.objects : params.gpu_accel.outlets, origin, direction,
                 hit.t, [&](Bvh4Primitive piece) {
                     hit = meet_object(context.scene, piece.object, origin, direction, hit, any);
                 });
    rays->t[0] = hit.t, rays->object[0] = hit.object, rays->part[0] = hit.part;
    rays->u[0] = hit.uv.x, rays->v[0] = hit.uv.y;
}
