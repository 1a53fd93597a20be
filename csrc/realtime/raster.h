/* A tile-binned z-buffer rasteriser.
 *
 * Coverage comes from edge functions of the corners in homogeneous film coordinates, in float64
 * (Olano and Greer 1997). They are also the perspective-correct weights of the corners, and two
 * triangles that share an edge get exactly opposite values, so each pixel goes to just one. */
#pragma once

#include "base/thread_team.h"
#include "scene/tables.h"

typedef struct {
    Vec3d x, y, z, origin; /* columns */
} Affine;

/* One model in one place. Its faces' indices are not yet checked. */
typedef struct {
    const Vec3 *vertices, *normals; /* the second may be NULL */
    const Vec2 *uvs;                /* or NULL */
    const Face *faces;
    int32_t vertex_count, face_count;
    Affine to_world, to_film; /* the second to (x z, y z, z), or (x, y, z) if parallel */
} Draw;

typedef struct {
    const Draw *draws;
    int32_t draw_count, width, height;
    int is_parallel;
} DrawList;

typedef enum { CULL_NOTHING, CULL_BACKS, CULL_FRONTS } Culling;

typedef struct {
    double x, y;    /* the sample's place within its pixel */
    double near;    /* the least z */
    double clip[4]; /* keeps the side where clip . (film coordinates, 1) is not negative */
    int culling;
    int counts_hidden; /* writes no z, and counts what lies beyond it: backs up, and fronts down */
} RasterOptions;

/* [height][width] each. A fragment passes if its depth is above `floor` and below `z`. */
typedef struct {
    const float *floor; /* or NULL */
    float *z;
    int32_t *draw, *face;
    int32_t *count; /* of those that have passed */
} RasterTarget;

typedef struct {
    int64_t triangles, fragments; /* that reach a tile; and that cover a sample */
} RasterCounts;

Status rasterise(DrawList list, RasterOptions options, RasterTarget target, RasterCounts *counts,
                 ThreadTeam *team);

/* What a pixel's triangle has at the pixel's centre. Normals face the viewer. */
typedef struct {
    const int32_t *draw, *face; /* anything out of range is nothing */
    Vec3 *position, *normal, *true_normal, *along_u, *along_v;
    Vec2 *uv, *weights; /* the second are of the second and third corners */
    int32_t *is_front;
} Attributes;

Status interpolate_attributes(DrawList list, Attributes attributes, ThreadTeam *team);

KERNEL Vec3d affine_turn(const Affine *m, Vec3d v) {
    return advance_d(advance_d(advance_d((Vec3d){0, 0, 0}, m->x, v.x), m->y, v.y), m->z, v.z);
}

KERNEL Vec3d affine_move(const Affine *m, Vec3d p) {
    return advance_d(affine_turn(m, p), m->origin, 1);
}

KERNEL Vec3d precise_cross(Vec3d a, Vec3d b) {
    /* Apart, so that no compiler fuses one product of a pair and rounds the other. */
    Vec3d plus = {a.y * b.z, a.z * b.x, a.x * b.y}, minus = {a.z * b.y, a.x * b.z, a.y * b.x};
    return (Vec3d){plus.x - minus.x, plus.y - minus.y, plus.z - minus.z};
}

KERNEL double determinant(const Affine *m) { return dot_d(precise_cross(m->x, m->y), m->z); }

KERNEL bool is_whole(const Draw *draw, Face face) {
    uint32_t count = (uint32_t)draw->vertex_count;
    return (uint32_t)face.vertex[0] < count && (uint32_t)face.vertex[1] < count &&
           (uint32_t)face.vertex[2] < count;
}

typedef struct {
    Vec3d corners[3]; /* on the film */
    Vec3d edges[3];   /* times (x, y, 1): each corner's weight, to be divided by their sum */
    bool is_front, is_edge_on;
} Outline;

KERNEL void place_corners(const Draw *draw, Face face, Outline *o) {
    for (int k = 0; k < 3; k++)
        o->corners[k] = affine_move(&draw->to_film, to_double(draw->vertices[face.vertex[k]]));
}

KERNEL void find_edges(const Draw *draw, bool is_parallel, Outline *o) {
    Vec3d p[3];
    for (int k = 0; k < 3; k++)
        p[k] = (Vec3d){o->corners[k].x, o->corners[k].y, is_parallel ? 1 : o->corners[k].z};
    for (int k = 0; k < 3; k++)
        o->edges[k] = precise_cross(p[(k + 1) % 3], p[(k + 2) % 3]);
    double turn = dot_d(o->edges[0], p[0]);
    for (int k = 0; turn < 0 && k < 3; k++)
        o->edges[k] = (Vec3d){-o->edges[k].x, -o->edges[k].y, -o->edges[k].z};
    o->is_front = (turn < 0) == (determinant(&draw->to_film) > 0);
    o->is_edge_on = !(fabs(turn) > 0);
}
