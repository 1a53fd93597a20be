#include "backends/cpu/bvh16.h"

#include "backends/cpu/accelerator.h"
#include "backends/cpu/embree.h"
#include "base/memory.h"

typedef struct {
    const Scene *scene;
    ThreadTeam *team;
} Bvh16Builder;

static void set_planes(Bvh16Node *node, unsigned k, Bounds b) {
    float planes[BVH_PLANES] = {b.low.x, b.high.x, b.low.y, b.high.y, b.low.z, b.high.z};
    for (int row = 0; row < BVH_PLANES; row++)
        node->planes[row][k] = planes[row];
}

static void *create_node(RTCThreadLocalAllocator allocator, unsigned count, void *builder) {
    (void)builder;
    Bvh16Node *node = rtcThreadLocalAlloc(allocator, sizeof(Bvh16Node), _Alignof(Bvh16Node));
    for (unsigned k = count; node && k < BVH16_WIDTH; k++)
        set_planes(node, k, empty_bounds()), node->child[k] = NULL;
    return node;
}

static void set_children(void *node, void **children, unsigned count, void *builder) {
    (void)builder;
    for (unsigned k = 0; node && k < count; k++)
        ((Bvh16Node *)node)->child[k] = children[k];
}

static void set_child_bounds(void *node, const struct RTCBounds **boxes, unsigned count,
                             void *builder) {
    (void)builder;
    for (unsigned k = 0; node && k < count; k++)
        set_planes(node, k, padded_embree_bounds(boxes[k]));
}

static void *create_leaf(RTCThreadLocalAllocator allocator,
                         const struct RTCBuildPrimitive *primitives, size_t count, void *builder) {
    if (((Bvh16Builder *)builder)->team->status != STATUS_OK)
        return NULL; /* the build cannot be aborted, but it can skip this work */
    const Scene *scene = ((const Bvh16Builder *)builder)->scene;
    Bvh16Leaf *leaf = rtcThreadLocalAlloc(allocator, sizeof(Bvh16Leaf), _Alignof(Bvh16Leaf));
    for (size_t k = 0; leaf && k < BVH16_WIDTH; k++) {
        const struct RTCBuildPrimitive *primitive = &primitives[k < count ? k : 0];
        TriangleVertices v = triangle_vertices(scene, scene->objects[primitive->geomID].mesh,
                                               (int32_t)primitive->primID);
        float rows[9] = {v.p0.x, v.p0.y, v.p0.z, v.p1.x, v.p1.y, v.p1.z, v.p2.x, v.p2.y, v.p2.z};
        for (int row = 0; row < 9; row++)
            leaf->vertices[row][k] = rows[row];
        leaf->ids[k].object = (int32_t)primitive->geomID,
        leaf->ids[k].part = (int32_t)primitive->primID;
    }
    return leaf ? (char *)leaf + 1 : NULL;
}

static bool poll_build(void *builder, double done) {
    (void)done;
    return !team_stopped(((Bvh16Builder *)builder)->team);
}

/* Fills in the builder's input, and sets the BVH's bounds and mean triangle size. */
static void list_primitives(Accelerator *accel, struct RTCBuildPrimitive *primitives,
                            size_t count) {
    double size_sum = 0;
    Bounds all = empty_bounds();
    for (unsigned i = 0; i < (unsigned)accel->scene->count.objects; i++) {
        for (unsigned part = 0, parts = (unsigned)triangles_held(accel, (int32_t)i, false);
             part < parts; part++) {
            Bounds b = triangle_bounds(
                triangle_vertices(accel->scene, accel->scene->objects[i].mesh, (int32_t)part));
            *primitives++ = build_primitive(b, i, part);
            all = bounds_union(all, b.low, b.high), size_sum += max_component(bounds_size(b));
        }
    }
    accel->bvh.bounds = padded_bounds(all.low, all.high);
    accel->bvh.mean_triangle_size = (float)(size_sum / (double)count);
}

Status bvh16_build(Accelerator *accel, size_t triangle_count, RTCDevice device, ThreadTeam *team) {
    Bvh16 *bvh = &accel->bvh;
    Bvh16Builder builder = {accel->scene, team};
    struct RTCBuildArguments build = rtcDefaultBuildArguments();
    build.primitiveCount = build.primitiveArrayCapacity = triangle_count;
    build.primitives = allocate_table(sizeof(struct RTCBuildPrimitive) * triangle_count);
    if (!build.primitives)
        return STATUS_NO_MEMORY;
    list_primitives(accel, build.primitives, triangle_count);
    build.bvh = bvh->storage = rtcNewBVH(device);
    build.maxBranchingFactor = build.sahBlockSize = BVH16_WIDTH;
    build.minLeafSize = build.maxLeafSize = BVH16_WIDTH;
    build.maxDepth = BVH16_MAX_DEPTH - 2;
    build.createNode = create_node, build.createLeaf = create_leaf;
    build.setNodeChildren = set_children, build.setNodeBounds = set_child_bounds;
    build.buildProgress = poll_build, build.userPtr = &builder;
    bvh->root = build.bvh ? rtcBuildBVH(&build) : NULL;
    free(build.primitives);
    return STATUS_OK;
}

void bvh16_free(Bvh16 *bvh) {
    if (bvh->storage)
        rtcReleaseBVH(bvh->storage);
}
