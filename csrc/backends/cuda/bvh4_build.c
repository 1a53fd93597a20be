#include "backends/cuda/bvh4_build.h"

#include <stdlib.h>

#include "backends/cpu/embree.h"
#include "geometry/sdf/field.h"

_Static_assert(sizeof(Bvh4Primitive) == 48, "load_primitive reads three aligned float4s");

/* The most that a leaf reference can encode. */
#define BVH4_MAX_PRIMITIVES (INT32_MAX / BVH4_MAX_LEAF_SIZE)

/* The header of a temporary node, as Embree's threads create it. flatten copies these to the
 * tables. */
typedef struct BuildNode {
    bool is_leaf;
    unsigned count;
} BuildNode;

typedef struct {
    BuildNode header;
    const BuildNode *child[BVH4_WIDTH];
    Bounds box[BVH4_WIDTH];
} BuildInterior;

typedef struct {
    BuildNode header;
    int32_t object[BVH4_MAX_LEAF_SIZE], part[BVH4_MAX_LEAF_SIZE];
} BuildLeaf;

typedef struct {
    Bvh4Build *build;
    const Scene *scene;
    ThreadTeam *team;
    _Atomic int64_t node_count;      /* in all the BVHs so far */
    struct RTCBuildPrimitive *input; /* the primitives of the next BVH */
    size_t input_count;
    int32_t mesh; /* the shared mesh that they belong to; NONE if they carry object indices */
} Bvh4Builder;

static void *create_node(RTCThreadLocalAllocator allocator, unsigned count, void *builder) {
    BuildInterior *node = rtcThreadLocalAlloc(allocator, sizeof *node, _Alignof(BuildInterior));
    if (node)
        node->header = (BuildNode){false, count};
    ((Bvh4Builder *)builder)->node_count++;
    return node;
}

static void set_children(void *node, void **children, unsigned count, void *builder) {
    (void)builder;
    for (unsigned k = 0; node && k < count; k++)
        ((BuildInterior *)node)->child[k] = children[k];
}

static void set_child_bounds(void *node, const struct RTCBounds **boxes, unsigned count,
                             void *builder) {
    (void)builder;
    for (unsigned k = 0; node && k < count; k++)
        ((BuildInterior *)node)->box[k] = padded_embree_bounds(boxes[k]);
}

static void *create_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *input,
                         size_t count, void *builder) {
    (void)builder;
    BuildLeaf *leaf = rtcThreadLocalAlloc(allocator, sizeof *leaf, _Alignof(BuildLeaf));
    if (leaf)
        leaf->header = (BuildNode){true, (unsigned)count};
    for (size_t k = 0; leaf && k < count; k++)
        leaf->object[k] = (int32_t)input[k].geomID, leaf->part[k] = (int32_t)input[k].primID;
    return leaf;
}

static Bounds object_bounds(const Scene *scene, const Object *object) {
    return is_field(object) ? field_bounds(&scene->fields[object->field], object) : object->bounds;
}

static Bvh4Primitive make_primitive(const Bvh4Builder *builder, int32_t index, int32_t part) {
    if (builder->mesh != NONE)
        return (Bvh4Primitive){.vertices = triangle_vertices(builder->scene, builder->mesh, part),
                               .object = NONE,
                               .part = part};
    const Object *object = &builder->scene->objects[index];
    if (part != NONE)
        return (Bvh4Primitive){.vertices = triangle_vertices(builder->scene, object->mesh, part),
                               .object = index,
                               .part = part};
    return (Bvh4Primitive){
        .bounds = object_bounds(builder->scene, object), .object = index, .part = NONE};
}

/* Appends a subtree to the tables in depth-first order, and returns its node reference. */
// NOLINTNEXTLINE(misc-no-recursion): to BVH4_MAX_DEPTH at most
static int32_t flatten(const Bvh4Builder *builder, const BuildNode *header) {
    Bvh4Build *build = builder->build;
    if (header->is_leaf) {
        const BuildLeaf *leaf = (const BuildLeaf *)header;
        int64_t first = build->primitive_count;
        for (unsigned k = 0; k < header->count; k++)
            build->primitives[build->primitive_count++] =
                make_primitive(builder, leaf->object[k], leaf->part[k]);
        return ~(int32_t)(first * BVH4_MAX_LEAF_SIZE + header->count - 1);
    }
    const BuildInterior *from = (const BuildInterior *)header;
    int32_t index = (int32_t)build->node_count++;
    Bvh4Node node = {0};
    for (unsigned k = 0; k < BVH4_WIDTH; k++) {
        Bounds b = k < header->count ? from->box[k] : empty_bounds();
        float planes[BVH_PLANES] = {b.low.x, b.high.x, b.low.y, b.high.y, b.low.z, b.high.z};
        for (int row = 0; row < BVH_PLANES; row++)
            node.planes[row][k] = planes[row];
        node.child[k] = k < header->count ? flatten(builder, from->child[k]) : BVH4_EMPTY;
    }
    build->nodes[index] = node;
    return index;
}

static bool reserve_nodes(Bvh4Builder *builder) {
    Bvh4Node *nodes =
        realloc(builder->build->nodes, sizeof(Bvh4Node) * ((size_t)builder->node_count + 1));
    if (nodes)
        builder->build->nodes = nodes;
    else
        team_fail(builder->team, STATUS_NO_MEMORY);
    return nodes != NULL;
}

/* Builds a BVH over the input, which it consumes, and returns the root reference. */
static int32_t build_bvh(Bvh4Builder *builder, int32_t mesh, unsigned leaf_size) {
    struct RTCBuildArguments args = rtcDefaultBuildArguments();
    args.primitives = builder->input;
    args.primitiveCount = args.primitiveArrayCapacity = builder->input_count;
    builder->mesh = mesh, builder->input_count = 0;
    if (args.primitiveCount == 0 || team_stopped(builder->team))
        return BVH4_EMPTY;
    args.bvh = rtcNewBVH(embree_device());
    args.maxBranchingFactor = BVH4_WIDTH, args.maxDepth = BVH4_MAX_DEPTH - 2;
    args.minLeafSize = 1, args.maxLeafSize = leaf_size;
    args.createNode = create_node, args.createLeaf = create_leaf;
    args.setNodeChildren = set_children, args.setNodeBounds = set_child_bounds;
    args.userPtr = builder;
    const BuildNode *root = args.bvh ? rtcBuildBVH(&args) : NULL;
    team_fail(builder->team, embree_status(builder->team));
    int32_t ref = root && !team_stopped(builder->team) && reserve_nodes(builder)
                      ? flatten(builder, root)
                      : BVH4_EMPTY;
    if (args.bvh)
        rtcReleaseBVH(args.bvh);
    return ref;
}

static void add_triangles(Bvh4Builder *builder, int32_t mesh, int32_t object) {
    for (int32_t part = 0; part < builder->scene->meshes[mesh].face_count; part++)
        builder->input[builder->input_count++] =
            build_primitive(triangle_bounds(triangle_vertices(builder->scene, mesh, part)),
                            (unsigned)object, (unsigned)part);
}

/* Consumes the input as the brute-force triangles. */
static void store_brute_force_triangles(Bvh4Builder *builder) {
    Bvh4Build *build = builder->build;
    Bounds pair = empty_bounds();
    builder->mesh = NONE;
    for (size_t i = 0; i < builder->input_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): count_primitives has counted them
        build->primitives[i] = make_primitive(builder, (int32_t)builder->input[i].geomID,
                                              (int32_t)builder->input[i].primID);
        Bounds bounds = triangle_bounds(build->primitives[i].vertices);
        pair = bounds_union(i % 2 ? pair : bounds, bounds.low, bounds.high);
        Bounds box = padded_bounds(pair.low, pair.high);
        build->gpu_accel.pairs[i / 2] =
            (TrianglePairBox){bounds_center(box), scale(bounds_size(box), 0.5f)};
    }
    build->primitive_count = build->gpu_accel.brute_force_triangles = (int32_t)builder->input_count;
    builder->input_count = 0;
}

/* The top-level BVH that holds an object. */
typedef enum { IN_TRIANGLES, IN_OBJECTS, IN_OUTLETS, IN_FIELDS, IN_NO_BVH } TopLevel;

static TopLevel top_level_of(const Scene *scene, const Object *object) {
    switch (object->shape) {
    case SHAPE_WATER:
        return IN_NO_BVH;
    case SHAPE_FIELD:
        return IN_FIELDS;
    case SHAPE_MESH:
        return is_outlet(scene, object) ? IN_OUTLETS : IN_TRIANGLES;
    case SHAPE_INSTANCE:
        EACH_ANALYTIC_SHAPE(SHAPE_CASE)
        return is_outlet(scene, object) ? IN_OUTLETS : IN_OBJECTS;
    }
    __builtin_unreachable();
}

static int32_t build_top_level(Bvh4Builder *builder, TopLevel level) {
    for (int32_t i = 0; i < builder->scene->count.objects; i++) {
        const Object *object = &builder->scene->objects[i];
        if (top_level_of(builder->scene, object) == level && level == IN_TRIANGLES)
            add_triangles(builder, object->mesh, i);
        else if (top_level_of(builder->scene, object) == level)
            builder->input[builder->input_count++] =
                build_primitive(object_bounds(builder->scene, object), (unsigned)i, (unsigned)NONE);
    }
    if (level == IN_TRIANGLES && builder->input_count <= 2LL * MAX_TRIANGLE_PAIRS)
        store_brute_force_triangles(builder);
    return build_bvh(builder, NONE, level == IN_TRIANGLES ? BVH4_MAX_LEAF_SIZE : 1);
}

/* Marks the meshes that need a BVH of their own, and bounds the primitive count of all the BVHs. */
static int64_t count_primitives(const Scene *scene, bool *needs_bvh) {
    int64_t count = 0;
    for (const Object *o = scene->objects; o < scene->objects + scene->count.objects; o++) {
        bool is_flattened = top_level_of(scene, o) == IN_TRIANGLES;
        count += is_flattened ? scene->meshes[o->mesh].face_count : 1;
        if (is_mesh(o) && !is_flattened)
            needs_bvh[o->mesh] = true;
        if (is_field(o) && scene->fields[o->field].proxy != NONE)
            needs_bvh[scene->fields[o->field].proxy] = true;
    }
    for (int32_t mesh = 0; mesh < scene->count.meshes; mesh++)
        count += needs_bvh[mesh] ? scene->meshes[mesh].face_count : 0;
    return count;
}

/* `needs_bvh` is zeroed scratch space, with an entry for each of the scene's `meshes`. */
static Status build_all(Bvh4Build *build, const Scene *scene, bool *needs_bvh, int32_t meshes,
                        ThreadTeam *team) {
    size_t count = (size_t)count_primitives(scene, needs_bvh) + 1;
    if (count > BVH4_MAX_PRIMITIVES)
        return STATUS_NO_MEMORY;
    Bvh4Builder builder = {.build = build, .scene = scene, .team = team};
    builder.input =
        aligned_alloc(_Alignof(struct RTCBuildPrimitive), sizeof *builder.input * count);
    build->primitives = malloc(sizeof(Bvh4Primitive) * count);
    if (!builder.input || !build->primitives) {
        free(builder.input);
        return STATUS_NO_MEMORY;
    }
    build->gpu_accel.triangles = build_top_level(&builder, IN_TRIANGLES);
    for (int32_t mesh = 0; mesh < meshes; mesh++) {
        if (needs_bvh[mesh])
            add_triangles(&builder, mesh, 0);
        build->mesh_roots[mesh] = build_bvh(&builder, mesh, BVH4_MAX_LEAF_SIZE);
    }
    build->gpu_accel.objects = build_top_level(&builder, IN_OBJECTS);
    build->gpu_accel.outlets = build_top_level(&builder, IN_OUTLETS);
    build->gpu_accel.fields = build_top_level(&builder, IN_FIELDS);
    free(builder.input);
    return (Status)team->status;
}

Status bvh4_build(Bvh4Build *build, const Scene *scene, ThreadTeam *team) {
    *build = (Bvh4Build){.mesh_roots = calloc((size_t)scene->count.meshes + 1, sizeof(int32_t)),
                         .octrees = calloc((size_t)scene->count.fields + 1, sizeof(FieldOctree))};
    if (!embree_device())
        return STATUS_EMBREE_FAILED;
    int32_t meshes = scene->count.meshes;
    bool *needs_bvh = calloc((size_t)meshes + 1, sizeof(bool));
    Status status = needs_bvh && build->mesh_roots && build->octrees
                        ? build_all(build, scene, needs_bvh, meshes, team)
                        : STATUS_NO_MEMORY;
    free(needs_bvh);
    return status;
}

void bvh4_build_free(Bvh4Build *build) {
    free(build->nodes);
    free(build->primitives);
    free(build->mesh_roots);
    free(build->octrees);
}
