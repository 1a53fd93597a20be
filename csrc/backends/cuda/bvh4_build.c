#include "backends/cuda/bvh4_build.h"

#include <stdlib.h>

#include "backends/cpu/embree.h"
#include "geometry/sdf/field.h"

#define MAX_FOREST_PIECES (INT32_MAX / MAX_PIECES)

/* A node as the builder's threads leave it. */
typedef struct Sprout {
    bool is_leaf;
    unsigned count;
} Sprout;

typedef struct {
    Sprout sprout;
    const Sprout *child[FORK_WIDTH];
    Bounds box[FORK_WIDTH];
} ForkSprout;

typedef struct {
    Sprout sprout;
    int32_t object[MAX_PIECES], part[MAX_PIECES];
} LeafSprout;

typedef struct {
    Bvh4Build *build;
    const Scene *scene;
    ThreadTeam *team;
    _Atomic int64_t nodes;           /* in all the trees so far */
    struct RTCBuildPrimitive *seeds; /* of the next tree */
    size_t seed_count;
    int32_t mesh; /* that it is of; or NONE, if the seeds are of objects */
} Planter;

static void *new_fork(RTCThreadLocalAllocator allocator, unsigned count, void *planter) {
    ForkSprout *fork = rtcThreadLocalAlloc(allocator, sizeof *fork, _Alignof(ForkSprout));
    if (fork)
        fork->sprout = (Sprout){false, count};
    ((Planter *)planter)->nodes++;
    return fork;
}

static void set_children(void *fork, void **children, unsigned count, void *planter) {
    (void)planter;
    for (unsigned k = 0; fork && k < count; k++)
        ((ForkSprout *)fork)->child[k] = children[k];
}

static void set_boxes(void *fork, const struct RTCBounds **boxes, unsigned count, void *planter) {
    (void)planter;
    for (unsigned k = 0; fork && k < count; k++)
        ((ForkSprout *)fork)->box[k] = padded_embree_bounds(boxes[k]);
}

static void *new_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *seeds,
                      size_t count, void *planter) {
    (void)planter;
    LeafSprout *leaf = rtcThreadLocalAlloc(allocator, sizeof *leaf, _Alignof(LeafSprout));
    if (leaf)
        leaf->sprout = (Sprout){true, (unsigned)count};
    for (size_t k = 0; leaf && k < count; k++)
        leaf->object[k] = (int32_t)seeds[k].geomID, leaf->part[k] = (int32_t)seeds[k].primID;
    return leaf;
}

static Bounds object_bounds(const Scene *scene, const Object *object) {
    return is_field(object) ? field_bounds(&scene->fields[object->field], object) : object->bounds;
}

static Bvh4Primitive piece_of(const Planter *p, int32_t index, int32_t part) {
    if (p->mesh != NONE)
        return (Bvh4Primitive){corners_of(p->scene, p->mesh, part), NONE, part};
    const Object *object = &p->scene->objects[index];
    if (part != NONE)
        return (Bvh4Primitive){corners_of(p->scene, object->mesh, part), index, part};
    Bounds b = object_bounds(p->scene, object);
    return (Bvh4Primitive){{b.low, b.high, vec3(0, 0, 0)}, index, NONE};
}

/* Copies a node to the tables, depth first. */
// NOLINTNEXTLINE(misc-no-recursion): to FOREST_DEPTH at most
static int32_t transplant(const Planter *p, const Sprout *sprout) {
    Bvh4Build *n = p->build;
    if (sprout->is_leaf) {
        const LeafSprout *leaf = (const LeafSprout *)sprout;
        int64_t first = n->primitive_count;
        for (unsigned k = 0; k < sprout->count; k++)
            n->primitives[n->primitive_count++] = piece_of(p, leaf->object[k], leaf->part[k]);
        return ~(int32_t)(first * MAX_PIECES + sprout->count - 1);
    }
    const ForkSprout *from = (const ForkSprout *)sprout;
    int32_t index = (int32_t)n->node_count++;
    Bvh4Node fork = {0};
    for (unsigned k = 0; k < FORK_WIDTH; k++) {
        Bounds b = k < sprout->count ? from->box[k] : empty_bounds();
        float planes[6] = {b.low.x, b.high.x, b.low.y, b.high.y, b.low.z, b.high.z};
        for (int row = 0; row < 6; row++)
            fork.planes[row][k] = planes[row];
        fork.child[k] = k < sprout->count ? transplant(p, from->child[k]) : NO_TREE;
    }
    n->nodes[index] = fork;
    return index;
}

static bool make_room(Planter *p) {
    Bvh4Node *nodes = realloc(p->build->nodes, sizeof(Bvh4Node) * ((size_t)p->nodes + 1));
    if (nodes)
        p->build->nodes = nodes;
    else
        team_fail(p->team, STATUS_NO_MEMORY);
    return nodes != NULL;
}

/* Makes a tree of the seeds, and returns its root. */
static int32_t grow(Planter *p, int32_t mesh, unsigned leaf_size) {
    struct RTCBuildArguments build = rtcDefaultBuildArguments();
    build.primitives = p->seeds;
    build.primitiveCount = build.primitiveArrayCapacity = p->seed_count;
    p->mesh = mesh, p->seed_count = 0;
    if (build.primitiveCount == 0 || team_stopped(p->team))
        return NO_TREE;
    build.bvh = rtcNewBVH(embree_device());
    build.maxBranchingFactor = FORK_WIDTH, build.maxDepth = FOREST_DEPTH - 2;
    build.minLeafSize = 1, build.maxLeafSize = leaf_size;
    build.createNode = new_fork, build.createLeaf = new_leaf;
    build.setNodeChildren = set_children, build.setNodeBounds = set_boxes, build.userPtr = p;
    const Sprout *root = build.bvh ? rtcBuildBVH(&build) : NULL;
    team_fail(p->team, embree_status(p->team));
    int32_t node = root && !team_stopped(p->team) && make_room(p) ? transplant(p, root) : NO_TREE;
    if (build.bvh)
        rtcReleaseBVH(build.bvh);
    return node;
}

static void sow_faces(Planter *p, int32_t mesh, int32_t object) {
    for (int32_t part = 0; part < p->scene->meshes[mesh].face_count; part++)
        p->seeds[p->seed_count++] = build_primitive(face_bounds(corners_of(p->scene, mesh, part)),
                                                    (unsigned)object, (unsigned)part);
}

/* Makes the seeds the forest's loose faces. */
static void leave_loose(Planter *p) {
    Bvh4Build *n = p->build;
    Bounds pair = empty_bounds();
    p->mesh = NONE;
    for (size_t i = 0; i < p->seed_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): count_pieces has counted them
        n->primitives[i] = piece_of(p, (int32_t)p->seeds[i].geomID, (int32_t)p->seeds[i].primID);
        Bounds own = face_bounds(n->primitives[i].corners);
        pair = bounds_union(i % 2 ? pair : own, own.low, own.high);
        Bounds box = padded_bounds(pair.low, pair.high);
        n->gpu_accel.pairs[i / 2] = (PairBox){bounds_center(box), scale(bounds_size(box), 0.5f)};
    }
    n->primitive_count = n->gpu_accel.loose_faces = (int32_t)p->seed_count, p->seed_count = 0;
}

typedef enum { IN_FACES, IN_OBJECTS, IN_OUTLETS, IN_FIELDS, IN_NO_TREE } Home;

static Home home_of(const Scene *scene, const Object *object) {
    if (is_water(object) || is_field(object))
        return is_field(object) ? IN_FIELDS : IN_NO_TREE;
    return is_outlet(scene, object)      ? IN_OUTLETS
           : object->shape == SHAPE_MESH ? IN_FACES
                                         : IN_OBJECTS;
}

static int32_t grow_objects(Planter *p, Home home) {
    for (int32_t i = 0; i < p->scene->count.objects; i++) {
        const Object *object = &p->scene->objects[i];
        if (home_of(p->scene, object) == home && home == IN_FACES)
            sow_faces(p, object->mesh, i);
        else if (home_of(p->scene, object) == home)
            p->seeds[p->seed_count++] =
                build_primitive(object_bounds(p->scene, object), (unsigned)i, (unsigned)NONE);
    }
    if (home == IN_FACES && p->seed_count <= 2LL * MAX_PAIRS)
        leave_loose(p);
    return grow(p, NONE, home == IN_FACES ? MAX_PIECES : 1);
}

/* Makes mesh_roots 1 for the meshes that need trees, and counts the pieces in all trees. */
static int64_t count_pieces(const Scene *scene, int32_t *mesh_roots) {
    int64_t count = 0;
    for (const Object *o = scene->objects; o < scene->objects + scene->count.objects; o++) {
        bool is_in_faces = home_of(scene, o) == IN_FACES;
        count += is_in_faces ? scene->meshes[o->mesh].face_count : 1;
        if (is_mesh(o) && !is_in_faces)
            mesh_roots[o->mesh] = 1;
        if (is_field(o) && scene->fields[o->field].proxy != NONE)
            mesh_roots[scene->fields[o->field].proxy] = 1;
    }
    for (int32_t mesh = 0; mesh < scene->count.meshes; mesh++)
        count += mesh_roots[mesh] ? scene->meshes[mesh].face_count : 0;
    return count;
}

Status bvh4_build(Bvh4Build *n, const Scene *scene, ThreadTeam *team) {
    *n = (Bvh4Build){.mesh_roots = calloc((size_t)scene->count.meshes + 1, sizeof(int32_t)),
                     .cells = calloc((size_t)scene->count.fields + 1, sizeof(FieldOctree))};
    if (!embree_device())
        return STATUS_EMBREE_FAILED;
    int64_t count = n->mesh_roots && n->cells ? count_pieces(scene, n->mesh_roots) + 1 : 0;
    if (count == 0 || count > MAX_FOREST_PIECES)
        return STATUS_NO_MEMORY;
    Planter p = {.build = n, .scene = scene, .team = team};
    p.seeds = aligned_alloc(_Alignof(struct RTCBuildPrimitive), sizeof *p.seeds * (size_t)count);
    n->primitives = malloc(sizeof(Bvh4Primitive) * (size_t)count);
    if (!p.seeds || !n->primitives) {
        free(p.seeds);
        return STATUS_NO_MEMORY;
    }
    n->gpu_accel.faces = grow_objects(&p, IN_FACES);
    for (int32_t mesh = 0; mesh < scene->count.meshes; mesh++) {
        if (n->mesh_roots[mesh])
            sow_faces(&p, mesh, 0);
        n->mesh_roots[mesh] = grow(&p, mesh, MAX_PIECES);
    }
    n->gpu_accel.objects = grow_objects(&p, IN_OBJECTS);
    n->gpu_accel.outlets = grow_objects(&p, IN_OUTLETS);
    n->gpu_accel.fields = grow_objects(&p, IN_FIELDS);
    free(p.seeds);
    return (Status)team->status;
}

void bvh4_build_free(Bvh4Build *build) {
    free(build->nodes);
    free(build->primitives);
    free(build->mesh_roots);
    free(build->cells);
}
