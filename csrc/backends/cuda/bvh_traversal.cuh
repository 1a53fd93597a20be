/* Single-ray traversal of the 4-wide BVHs, and the GPU's intersect_surfaces. */
#pragma once

#include "backends/cuda/launch_params.cuh"
#include "geometry/bvh_common.h"
#include "geometry/sdf/field.h"
#include "wavefront/backend.h"

/* Non-negative floats sort like their bits. A child's sort key is its entry distance, with its slot
 * in these low bits. */
#define CHILD_BITS (BVH4_WIDTH - 1)
#define MISS_KEY INT32_MAX

/* The distances to a row of planes, as float bits in signed integers, where negative distances sort
 * below all others. */
KERNEL int4 plane_distances(const Bvh4Node *node, int32_t row, float inv_d, float offset) {
    float4 at = __ldg((const float4 *)node->planes[row]);
    return {
        __float_as_int(mul_add(at.x, inv_d, offset)), __float_as_int(mul_add(at.y, inv_d, offset)),
        __float_as_int(mul_add(at.z, inv_d, offset)), __float_as_int(mul_add(at.w, inv_d, offset))};
}

KERNEL void compare_swap(int32_t &a, int32_t &b) {
    int32_t smaller = mini(a, b);
    b = maxi(a, b), a = smaller;
}

/* The slab test of all four children: their keys in ascending order, with MISS_KEY for a miss. */
KERNEL int4 sorted_child_keys(const Bvh4Node *node, const RaySlab *slabs, float t_max) {
    int32_t limit = __float_as_int(t_max);
    int4 in = {0, 0, 0, 0}, out = {limit, limit, limit, limit};
    IN_PARALLEL
    for (int axis = 0; axis < 3; axis++) {
        RaySlab s = slabs[axis];
        int4 a = plane_distances(node, s.near_row, s.inv_d, s.near),
             b = plane_distances(node, s.near_row ^ 1, s.inv_d, s.far);
        in = {maxi(in.x, a.x), maxi(in.y, a.y), maxi(in.z, a.z), maxi(in.w, a.w)};
        out = {mini(out.x, b.x), mini(out.y, b.y), mini(out.z, b.z), mini(out.w, b.w)};
    }
    int4 keys = {in.x <= out.x ? in.x & ~CHILD_BITS : MISS_KEY,
                 in.y <= out.y ? (in.y & ~CHILD_BITS) | 1 : MISS_KEY,
                 in.z <= out.z ? (in.z & ~CHILD_BITS) | 2 : MISS_KEY,
                 in.w <= out.w ? in.w | 3 : MISS_KEY};
    compare_swap(keys.x, keys.y), compare_swap(keys.z, keys.w);
    compare_swap(keys.x, keys.z), compare_swap(keys.y, keys.w);
    compare_swap(keys.y, keys.z);
    return keys;
}

KERNEL int32_t child_of_key(int4 children, int32_t key) {
    return key & 2 ? (key & 1 ? children.w : children.z) : key & 1 ? children.y : children.x;
}

KERNEL Bvh4Primitive load_primitive(int32_t index) {
    const float4 *words = (const float4 *)&params.gpu_accel.primitives[index];
    float4 a = __ldg(words), b = __ldg(words + 1), c = __ldg(words + 2);
    return {.vertices = {{a.x, a.y, a.z}, {a.w, b.x, b.y}, {b.z, b.w, c.x}},
            .object = __float_as_int(c.y),
            .part = __float_as_int(c.z)};
}

/* Calls visit(primitive) for each leaf whose box the ray enters before t_max, nearer children
 * first. The visitor may reduce t_max, or end the traversal by making it negative. */
template <class Visit>
KERNEL void traverse(int32_t node, Vec3 origin, Vec3 direction, const float &t_max, Visit visit) {
    if (!(t_max > 0 && dot(abs3(origin), vec3(1, 1, 1)) + length2(direction) < FAR))
        return; /* a NaN would enter the inverted boxes of unused children */
    float error_bound = BVH_PADDING * max_component(abs3(origin));
    RaySlab slabs[3] = {ray_slab(0, origin.x, direction.x, error_bound),
                        ray_slab(1, origin.y, direction.y, error_bound),
                        ray_slab(2, origin.z, direction.z, error_bound)};
    int2 stack[(BVH4_WIDTH - 1) * BVH4_MAX_DEPTH]; /* (node reference, key) */
    int32_t count = 0;
    auto pop = [&] {
        while (count > 0) {
            int2 last = stack[--count];
            if ((last.y & ~CHILD_BITS) <= __float_as_int(t_max))
                return last.x;
        }
        return BVH4_EMPTY;
    };
    while (node != BVH4_EMPTY) {
        while (node >= 0) {
            const Bvh4Node *interior = &params.gpu_accel.nodes[node];
            int4 children = __ldg((const int4 *)interior->child),
                 keys = sorted_child_keys(interior, slabs, t_max);
            if (keys.w != MISS_KEY)
                stack[count++] = {child_of_key(children, keys.w), keys.w};
            if (keys.z != MISS_KEY)
                stack[count++] = {child_of_key(children, keys.z), keys.z};
            if (keys.y != MISS_KEY)
                stack[count++] = {child_of_key(children, keys.y), keys.y};
            node = keys.x != MISS_KEY ? child_of_key(children, keys.x) : pop();
        }
        if (node == BVH4_EMPTY)
            return;
        int32_t first = (uint32_t)~node / BVH4_MAX_LEAF_SIZE,
                last = first + (uint32_t)~node % BVH4_MAX_LEAF_SIZE;
        NOT_UNROLLED
        for (int32_t primitive = first; primitive <= last; primitive++)
            visit(load_primitive(primitive));
        node = t_max < 0 ? BVH4_EMPTY : pop();
    }
}

/* The closer of `hit` and the triangle's hit. `ray` is an orthonormal frame whose z axis is the
 * ray's direction. If `any`, a hit gets t = -1. */
KERNEL Hit intersect_primitive(Bvh4Primitive triangle, Vec3 origin, Axes ray, Hit hit, bool any) {
    TriangleHit at = intersect_triangle(triangle.vertices, origin, ray);
    if (!(at.t < hit.t))
        return hit;
    float inv_sum = 1 / (at.weights.x + at.weights.y + at.weights.z);
    return {any ? -1 : at.t, triangle.object, triangle.part,
            vec2(at.weights.y * inv_sum, at.weights.z * inv_sum)};
}

KERNEL Hit intersect_triangle_bvh(int32_t root, Vec3 origin, Vec3 direction, Hit hit, bool any) {
    Axes ray = coordinate_frame(direction);
    traverse(root, origin, direction, hit.t, [&](Bvh4Primitive triangle) {
        hit = intersect_primitive(triangle, origin, ray, hit, any);
    });
    return hit;
}

/* Tests every pair's box, then the triangles of the boxes that were hit. */
KERNEL Hit intersect_brute_force(Vec3 origin, Vec3 direction, Hit hit, bool any) {
    const GpuAccelerator *gpu_accel = &params.gpu_accel;
    Vec3 inv_d = safe_inverse3(direction), abs_inv_d = abs3(inv_d),
         start = negate(mul3(origin, inv_d));
    float error_bound = BVH_PADDING * max_component(abs3(origin));
    uint32_t pairs = 0;
    UNROLLED_TWICE
    for (int32_t n = 0; 2 * n < gpu_accel->brute_force_triangles; n++) {
        TrianglePairBox box = gpu_accel->pairs[n];
        Vec3 middle = add(mul3(box.center, inv_d), start);
        Vec3 half_span =
            mul3(add(box.half, vec3(error_bound, error_bound, error_bound)), abs_inv_d);
        Vec3 in = sub(middle, half_span), out = add(middle, half_span);
        bool hits = fmaxf(fmaxf(in.x, in.y), fmaxf(in.z, 0)) <=
                    fminf(fminf(out.x, out.y), fminf(out.z, hit.t));
        pairs |= (uint32_t)hits << n;
    }
    Axes ray = coordinate_frame(direction);
    for (; pairs != 0 && hit.t > 0; pairs &= pairs - 1) {
        int32_t first = 2 * __builtin_ctz(pairs);
        NOT_UNROLLED
        for (int32_t triangle = first; triangle < mini(first + 2, gpu_accel->brute_force_triangles);
             triangle++)
            hit = intersect_primitive(load_primitive(triangle), origin, ray, hit, any);
    }
    return hit;
}

/* The closer of `hit` and the hit on an analytic shape, an instance, or a mesh that is an
 * outlet. */
KERNEL Hit intersect_object(const Scene *scene, int32_t index, Vec3 origin, Vec3 direction, Hit hit,
                            bool any) {
    const Object *object = &scene->objects[index];
    if (!WITH_INSTANCES || (WITH_SHAPES && !is_mesh(object))) {
        ShapeHit at = shape_intersect(object->shape, object, origin, direction);
        return at.t < hit.t ? Hit{any ? -1 : at.t, index, at.part, hit.uv} : hit;
    }
    float scale_factor = 1;
    if (is_instance(object)) {
        Vec3 local_direction = transform_transposed(object->inverse, direction);
        origin = to_float(to_local(object, origin)), direction = normalize_robust(local_direction);
        scale_factor = dot(local_direction, direction);
    }
    Hit at = intersect_triangle_bvh(params.gpu_accel.mesh_roots[object->mesh], origin, direction,
                                    {minf(hit.t * scale_factor, FAR), NONE, NONE, hit.uv}, any);
    return at.part != NONE ? Hit{at.t / scale_factor, index, at.part, at.uv} : hit;
}

STAGE void intersect_surfaces(CastContext context, RayBatch *rays, bool any) {
    Vec3 origin = get3(&rays->origin, 0), direction = get3(&rays->direction, 0);
    Hit hit = {rays->t[0], NONE, 0, vec2(0, 0)};
    if (params.gpu_accel.brute_force_triangles > 0)
        hit = intersect_brute_force(origin, direction, hit, any);
    else if (params.gpu_accel.triangles != BVH4_EMPTY)
        hit = intersect_triangle_bvh(params.gpu_accel.triangles, origin, direction, hit, any);
    /* The objects, then for light paths the outlets. One loop keeps one copy of the traversal. */
    int bvh_count =
        WITH_PORTALS && context.is_light && !any ? 2 : params.gpu_accel.objects != BVH4_EMPTY;
    NOT_UNROLLED
    for (int bvh = 0; (WITH_SHAPES || WITH_INSTANCES) && bvh < bvh_count; bvh++)
        traverse(bvh == 0 ? params.gpu_accel.objects : params.gpu_accel.outlets, origin, direction,
                 hit.t, [&](Bvh4Primitive primitive) {
                     hit = intersect_object(context.scene, primitive.object, origin, direction, hit,
                                            any);
                 });
    rays->t[0] = hit.t, rays->object[0] = hit.object, rays->part[0] = hit.part;
    rays->u[0] = hit.uv.x, rays->v[0] = hit.uv.y;
}
