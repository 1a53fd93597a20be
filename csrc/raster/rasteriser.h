/* A tile-binned z-buffer rasteriser.
 *
 * Coverage uses edge functions in homogeneous film coordinates, in float64 (Olano and Greer 1997).
 * Normalised, these are also the perspective-correct barycentric coordinates. Two triangles that
 * share an edge get exactly opposite values on it, so rasterisation is watertight. */
#pragma once

#include "base/thread_team.h"
#include "scene/tables.h"

typedef struct {
    Vec3d x, y, z, origin; /* columns */
} Affine;

/* A model and its transforms. Vertex indices are unchecked: see has_valid_indices. */
typedef struct {
    const Vec3 *vertices, *normals; /* normals may be NULL */
    const Vec2 *uvs;                /* or NULL */
    const Face *faces;
    int32_t vertex_count, face_count;
    Affine to_world, to_film; /* film space is (x z, y z, z), or (x, y, z) if parallel */
} DrawCall;

typedef struct {
    const DrawCall *draws;
    int32_t draw_count, width, height;
    int is_parallel;
} DrawList;

typedef enum { CULL_NOTHING, CULL_BACKS, CULL_FRONTS } CullMode;

typedef struct {
    double x, y;    /* sample position within a pixel */
    double near;    /* depth of the near plane */
    double clip[4]; /* keeps dot(clip, (film coordinates, 1)) >= 0 */
    int culling;    /* a CullMode */
    int z_fail;     /* stencil mode: at or beyond z, back faces add 1 to `count` and front faces
                       subtract 1 */
} RasterOptions;

/* Arrays of [height][width]. A fragment passes the depth test if floor < depth < z. */
typedef struct {
    const float *floor; /* or NULL */
    float *z;
    int32_t *draw, *face;
    int32_t *count; /* fragments that passed */
} RasterTarget;

typedef struct {
    int64_t triangles, fragments; /* triangles left after clipping and culling; fragments covered */
} RasterCounts;

Status rasterise(DrawList list, RasterOptions options, RasterTarget target, RasterCounts *counts,
                 ThreadTeam *team);

/* The attributes of each pixel's triangle at the pixel's centre. Normals face the viewer. */
typedef struct {
    const int32_t *draw, *face; /* inputs; pixels with an index out of range are skipped */
    Vec3 *position, *normal, *true_normal, *along_u, *along_v;
    Vec2 *uv, *weights; /* weights: barycentrics of the second and third vertices */
    int32_t *is_front;
} Attributes;

Status interpolate_attributes(DrawList list, Attributes attributes, ThreadTeam *team);

KERNEL Vec3d transform_vector(const Affine *m, Vec3d v) {
    return advance_d(advance_d(advance_d((Vec3d){0, 0, 0}, m->x, v.x), m->y, v.y), m->z, v.z);
}

KERNEL Vec3d transform_point(const Affine *m, Vec3d p) {
    return advance_d(transform_vector(m, p), m->origin, 1);
}

KERNEL Vec3d unfused_cross(Vec3d a, Vec3d b) {
    /* Separate statements prevent FMA contraction, which would break antisymmetry. */
    Vec3d plus = {a.y * b.z, a.z * b.x, a.x * b.y}, minus = {a.z * b.y, a.x * b.z, a.y * b.x};
    return (Vec3d){plus.x - minus.x, plus.y - minus.y, plus.z - minus.z};
}

KERNEL double determinant(const Affine *m) { return dot_d(unfused_cross(m->x, m->y), m->z); }

KERNEL bool has_valid_indices(const DrawCall *draw, Face face) {
    uint32_t count = (uint32_t)draw->vertex_count;
    return (uint32_t)face.vertex[0] < count && (uint32_t)face.vertex[1] < count &&
           (uint32_t)face.vertex[2] < count;
}

typedef struct {
    Vec3d vertices[3]; /* in film space */
    Vec3d edges[3];    /* dotted with (x, y, 1), the unnormalised barycentric coordinates */
    bool is_front, is_degenerate;
} ProjectedTriangle;

KERNEL void project_vertices(const DrawCall *draw, Face face, ProjectedTriangle *o) {
    for (int k = 0; k < 3; k++)
        o->vertices[k] = transform_point(&draw->to_film, to_double(draw->vertices[face.vertex[k]]));
}

KERNEL void set_up_edges(const DrawCall *draw, bool is_parallel, ProjectedTriangle *o) {
    Vec3d p[3];
    for (int k = 0; k < 3; k++)
        p[k] = (Vec3d){o->vertices[k].x, o->vertices[k].y, is_parallel ? 1 : o->vertices[k].z};
    for (int k = 0; k < 3; k++)
        o->edges[k] = unfused_cross(p[(k + 1) % 3], p[(k + 2) % 3]);
    double orientation = dot_d(o->edges[0], p[0]);
    for (int k = 0; orientation < 0 && k < 3; k++)
        o->edges[k] = (Vec3d){-o->edges[k].x, -o->edges[k].y, -o->edges[k].z};
    o->is_front = (orientation < 0) == (determinant(&draw->to_film) > 0);
    o->is_degenerate = !(fabs(orientation) > 0);
}
