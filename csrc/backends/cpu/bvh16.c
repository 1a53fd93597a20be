#include "backends/cpu/bvh16.h"

#include "backends/cpu/accelerator.h"
#include "backends/cpu/embree.h"
#include "base/memory.h"

typedef struct {
    const Scene *scene;
    ThreadTeam *team;
} Planting;

static void set_planes(Branch *branch, unsigned k, Bounds b) {
    float planes[6] = {b.low.x, b.high.x, b.low.y, b.high.y, b.low.z, b.high.z};
    for (int row = 0; row < 6; row++)
        branch->planes[row][k] = planes[row];
}

static void *new_branch(RTCThreadLocalAllocator allocator, unsigned count, void *planting) {
    (void)planting;
    Branch *branch = rtcThreadLocalAlloc(allocator, sizeof(Branch), _Alignof(Branch));
    for (unsigned k = count; branch && k < TREE_WIDTH; k++)
        set_planes(branch, k, empty_bounds()), branch->child[k] = NULL;
    return branch;
}

static void set_children(void *node, void **children, unsigned count, void *planting) {
    (void)planting;
    for (unsigned k = 0; node && k < count; k++)
        ((Branch *)node)->child[k] = children[k];
}

static void set_boxes(void *node, const struct RTCBounds **boxes, unsigned count, void *planting) {
    (void)planting;
    for (unsigned k = 0; node && k < count; k++) {
        set_planes(node, k, padded_embree_bounds(boxes[k]));
    }
}

static void *new_twig(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *faces,
                      size_t count, void *planting) {
    if (((Planting *)planting)->team->status != STATUS_OK)
        return NULL; /* Embree's builder cannot be stopped, but it can be hurried */
    const Scene *scene = ((const Planting *)planting)->scene;
    Twig *twig = rtcThreadLocalAlloc(allocator, sizeof(Twig), _Alignof(Twig));
    for (size_t k = 0; twig && k < TREE_WIDTH; k++) {
        const struct RTCBuildPrimitive *face = &faces[k < count ? k : 0];
        Axes c = corners_of(scene, scene->objects[face->geomID].mesh, (int32_t)face->primID);
        float rows[9] = {c.x.x, c.x.y, c.x.z, c.y.x, c.y.y, c.y.z, c.z.x, c.z.y, c.z.z};
        for (int row = 0; row < 9; row++)
            twig->corners[row][k] = rows[row];
        twig->ids[k].object = (int32_t)face->geomID, twig->ids[k].part = (int32_t)face->primID;
    }
    return twig ? (char *)twig + 1 : NULL;
}

static bool keep_growing(void *planting, double done) {
    (void)done;
    return !team_stopped(((Planting *)planting)->team);
}

/* Also measures them. */
static void list_faces(Accelerator *accel, struct RTCBuildPrimitive *faces, size_t count) {
    double widths = 0;
    Bounds all = empty_bounds();
    for (unsigned i = 0; i < (unsigned)accel->scene->count.objects; i++) {
        for (unsigned part = 0, parts = (unsigned)faces_held(accel, (int32_t)i, false);
             part < parts; part++) {
            Bounds b =
                face_bounds(corners_of(accel->scene, accel->scene->objects[i].mesh, (int32_t)part));
            *faces++ = build_primitive(b, i, part);
            all = bounds_union(all, b.low, b.high), widths += max_component(bounds_size(b));
        }
    }
    accel->tree.bounds = padded_bounds(all.low, all.high);
    accel->tree.grain = (float)(widths / (double)count);
}

Status tree_build(Accelerator *accel, size_t face_count, RTCDevice device, ThreadTeam *team) {
    Tree *tree = &accel->tree;
    Planting planting = {accel->scene, team};
    struct RTCBuildArguments build = rtcDefaultBuildArguments();
    build.primitiveCount = build.primitiveArrayCapacity = face_count;
    build.primitives = allocate_table(sizeof(struct RTCBuildPrimitive) * face_count);
    if (!build.primitives)
        return STATUS_NO_MEMORY;
    list_faces(accel, build.primitives, face_count);
    build.bvh = tree->storage = rtcNewBVH(device);
    build.maxBranchingFactor = build.sahBlockSize = TREE_WIDTH;
    build.minLeafSize = build.maxLeafSize = TREE_WIDTH;
    build.maxDepth = TREE_DEPTH - 2;
    build.createNode = new_branch, build.createLeaf = new_twig;
    build.setNodeChildren = set_children, build.setNodeBounds = set_boxes;
    build.buildProgress = keep_growing, build.userPtr = &planting;
    tree->root = build.bvh ? rtcBuildBVH(&build) : NULL;
    free(build.primitives);
    return STATUS_OK;
}

void tree_free(Tree *tree) {
    if (tree->storage)
        rtcReleaseBVH(tree->storage);
}
