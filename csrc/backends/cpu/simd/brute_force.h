/* Brute-force intersection of the smallest meshes, in SIMD across rays. Each shared vertex is
 * projected once for a block of rays. */
#pragma once

#include "backends/cpu/accelerator.h"
#include "geometry/triangle.h"

/* Rays per block: few enough that all their projected vertices stay in the L1 cache. */
#define TRIANGLE_TEST_RAYS 32

typedef struct {
    _Alignas(64) float x[TRIANGLE_TEST_RAYS];
    float y[TRIANGLE_TEST_RAYS];
} ProjectedVertex;

typedef struct {
    ProjectedVertex vertices[3 * MAX_BRUTE_FORCE_TRIANGLES];
    float origin[3][TRIANGLE_TEST_RAYS], frame[9][TRIANGLE_TEST_RAYS];
    float t[TRIANGLE_TEST_RAYS], weights[3][TRIANGLE_TEST_RAYS];
    int32_t triangle[TRIANGLE_TEST_RAYS]; /* of the closest hit so far, or NONE */
} TriangleTestBlock;

KERNEL Vec3 block_vector(const float (*rows)[TRIANGLE_TEST_RAYS], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_block_vector(float (*rows)[TRIANGLE_TEST_RAYS], int32_t i, Vec3 v) {
    rows[0][i] = v.x, rows[1][i] = v.y, rows[2][i] = v.z;
}

KERNEL void load_ray_lane(const RayBatch *rays, int32_t first, TriangleTestBlock *block,
                          int32_t i) {
    Vec3 direction = get3(&rays->direction, first + i);
    Axes frame = coordinate_frame(direction);
    set_block_vector(block->origin, i, get3(&rays->origin, first + i));
    set_block_vector(block->frame, i, frame.x);
    set_block_vector(block->frame + 3, i, frame.y);
    set_block_vector(block->frame + 6, i, direction);
    set_block_vector(block->weights, i, vec3(1, 0, 0));
    block->t[i] = rays->t[first + i], block->triangle[i] = NONE;
}

KERNEL void project_vertex_lane(Vec3 vertex, const TriangleTestBlock *block, ProjectedVertex *out,
                                int32_t i) {
    Vec2 projected =
        project_along_ray(block_vector(block->frame, i), block_vector(block->frame + 3, i),
                          sub(vertex, block_vector(block->origin, i)));
    out->x[i] = projected.x, out->y[i] = projected.y;
}

KERNEL Vec2 projected_vertex(const TriangleTestBlock *block, int32_t vertex, int32_t i) {
    return vec2(block->vertices[vertex].x[i], block->vertices[vertex].y[i]);
}

KERNEL void test_triangle_lane(bool any, const BruteForceTriangle *triangle, int32_t index,
                               TriangleTestBlock *block, int32_t i) {
    Vec3 w = edge_functions(projected_vertex(block, triangle->vertex[0], i),
                            projected_vertex(block, triangle->vertex[1], i),
                            projected_vertex(block, triangle->vertex[2], i));
    float t = intersect_plane(triangle->point, triangle->normal, block_vector(block->origin, i),
                              block_vector(block->frame + 6, i));
    bool nearer = is_inside_edges(w) & (t > 0) & (t < block->t[i]);
    block->triangle[i] = selecti(nearer, index, block->triangle[i]);
    if (any)
        return;
    block->t[i] = selectf(nearer, t, block->t[i]);
    set_block_vector(block->weights, i, select3(nearer, w, block_vector(block->weights, i)));
}

KERNEL void store_triangle_hit_lane(const BruteForceTriangles *list, const TriangleTestBlock *block,
                                    RayBatch *rays, int32_t first, int32_t i) {
    Vec3 w = block_vector(block->weights, i);
    float inv_sum = 1 / (w.x + w.y + w.z);
    bool is_hit = block->triangle[i] != NONE;
    int32_t triangle = maxi(block->triangle[i], 0), n = first + i;
    rays->t[n] = block->t[i];
    rays->object[n] = selecti(is_hit, list->object[triangle], rays->object[n]);
    rays->part[n] = selecti(is_hit, list->part[triangle], rays->part[n]);
    rays->u[n] = selectf(is_hit, w.y * inv_sum, rays->u[n]);
    rays->v[n] = selectf(is_hit, w.z * inv_sum, rays->v[n]);
}

/* If `any`, a ray that hits gets only a valid object: not the closest, and without its t. */
KERNEL void test_triangles(bool any, const BruteForceTriangles *list, RayBatch *rays) {
    TriangleTestBlock block;
    for (int32_t first = 0; first < rays->count; first += TRIANGLE_TEST_RAYS) {
        EACH_LANE (i, 0, TRIANGLE_TEST_RAYS)
            load_ray_lane(rays, first, &block, i);
        for (int32_t n = 0; n < list->vertex_count; n++) {
            Vec3 vertex = list->vertices[n];
            EACH_LANE (i, 0, TRIANGLE_TEST_RAYS)
                project_vertex_lane(vertex, &block, &block.vertices[n], i);
        }
        for (int32_t n = 0; n < list->count; n++) {
            BruteForceTriangle triangle = list->triangles[n];
            EACH_LANE (i, 0, TRIANGLE_TEST_RAYS)
                test_triangle_lane(any, &triangle, n, &block, i);
        }
        int32_t count = mini(TRIANGLE_TEST_RAYS, rays->count - first);
        EACH_LANE (i, 0, count)
            store_triangle_hit_lane(list, &block, rays, first, i);
    }
}

static void intersect_small_meshes(const BruteForceTriangles *list, RayBatch *rays, bool any) {
    if (any)
        test_triangles(true, list, rays);
    else
        test_triangles(false, list, rays);
}
