/* Objects, their shapes and their meshes. */
#pragma once

#include "math/vector.h"

/* Exact shapes span [-1, 1] in their own space. Flat ones lie in z = 0 and face +z; a cylinder's
 * axis is z, and a tube is a cylinder without caps. */
typedef enum {
    SHAPE_SPHERE,
    SHAPE_BOX,
    SHAPE_CYLINDER,
    SHAPE_TUBE,
    SHAPE_RECTANGLE,
    SHAPE_DISK,
    SHAPE_LENS,     /* a cylinder between two conic faces */
    SHAPE_FIELD,    /* a signed distance field */
    SHAPE_WATER,    /* a height field over a box */
    SHAPE_MESH,     /* its vertices are in world space */
    SHAPE_INSTANCE, /* a shared mesh, placed by the object's transform */
    SHAPE_COUNT
} ShapeKind;

/* A face of a lens, in its own space: a r^2 - 2 s + b s^2 = 0, where s = z - vertex. */
typedef struct {
    float vertex, a, b;
} Conic;

typedef struct {
    Axes axes;    /* world = origin + combine(axes, local) */
    Axes inverse; /* local = project(inverse, world - origin) */
    Vec3 origin;
    Vec3 error_bound; /* bounds the rounding error of a point on the surface, by axis */
    Bounds bounds;
    ShapeKind shape;
    int32_t mesh, field, water; /* its row in that table, or NONE */
    int32_t material;
    int32_t light;       /* or NONE */
    int32_t priority;    /* where glass overlaps, the highest fills the overlap */
    int32_t is_huge;     /* an exact shape whose slack leaves out its own size */
    Conic faces[2];      /* of a lens: toward -z and +z */
    int32_t first_paint; /* of a field: in `paints`, the material of each of its paints */
    int32_t portal;      /* or NONE */
} Object;

typedef struct {
    int32_t vertex[3]; /* counted from the mesh's first; anticlockwise from the front */
} Face;

typedef struct {
    int32_t first_vertex, vertex_count, first_face, face_count;
    int32_t first_normal, first_uv; /* one for each vertex, or NONE */
    int32_t cdf;                    /* of the faces by area, or NONE */
    float area;
} Mesh;
