/* A scene as flat tables linked by index. Kernels read these and nothing else; scene_prepare has
 * checked every index. Lengths are in metres, about an origin near the objects. */
#pragma once

#include "kernel/lobe.h"
#include "kernel/spectrum.h"
#include "scene/fields.h"

#define NONE (-1)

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
    SHAPE_FIELD,    /* its `mesh` is a row of the fields */
    SHAPE_WATER,    /* its `mesh` is a row of the waters */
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
    Vec3 slack; /* bounds the rounding error of a point on the surface, by axis */
    Bounds bounds;
    int32_t shape, mesh, material;
    int32_t light;       /* or NONE */
    int32_t rank;        /* where glass overlaps, the highest fills the overlap */
    int32_t is_vast;     /* an exact shape whose slack leaves out its own size */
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

/* The RGB spectrum of `rgb` times a row; or a texture, if there is one. */
typedef struct {
    Vec3 rgb;
    int32_t row, texture;
} Color;

typedef struct {
    Vec2 repeat;
    int32_t first_texel, width, height; /* row 0 on top; NONE makes a checker */
    Color even, odd;                    /* the checker's; neither is a texture */
} Texture;

typedef enum {
    MATERIAL_DIFFUSE,
    MATERIAL_MIRROR,
    MATERIAL_METAL,
    MATERIAL_PLASTIC,
    MATERIAL_GLASS,
    MATERIAL_EMITTER,
    MATERIAL_COUNT
} MaterialKind;

#define VACUUM 0 /* the first material: the glass that fills all other space */

typedef struct {
    int32_t kind;
    Color color;                    /* albedo or reflectance; for glass, absorption in 1/m */
    float alpha;                    /* GGX roughness; 0 is smooth */
    int32_t ior, ior_high;          /* rows: the index at each bin's two edges; equal if flat */
    int32_t extinction;             /* row: a metal's k */
    int32_t first_loss, loss_count; /* one table for each index that it may meet */
    int32_t normal_map;             /* a texture, or NONE */
    int32_t specular;               /* whether photons are aimed at it */
    Color scattering;               /* of a glass, in 1/m */
    float anisotropy;               /* Henyey and Greenstein's g */
    float top;                      /* it absorbs and scatters only below this height */
    int32_t foam;                   /* the material that may cover it, or NONE */
} Material;

typedef enum {
    LIGHT_POINT, /* spots too */
    LIGHT_BEAM,
    LIGHT_SPHERE,  /* a round emitter of one colour */
    LIGHT_PANEL,   /* a rectangle or disk */
    LIGHT_MESH,    /* a mesh of one colour */
    LIGHT_SURFACE, /* any other emitter */
    LIGHT_SUN,
    LIGHT_ENVIRONMENT,
    LIGHT_COUNT
} LightKind;

typedef struct {
    int32_t kind;
    int32_t object;  /* the emitter, or NONE */
    Vec3 position;   /* of a point or a beam */
    Vec3 direction;  /* of travel; for an environment, where its centre column lies */
    float radius;    /* of a beam */
    float cap, core; /* 1 - cos(half angle): where a spot or the sun ends; where a spot fades */
    float strength;  /* W/sr for a point, W/m^2 for a beam or the sun, otherwise W/(m^2 sr) */
    Color color;
    int32_t emission; /* row: the spectrum that `color` filters */
    int32_t cdf;      /* an environment's rows, then each row's texels; NONE if it is not sampled */
    float share;      /* a guess at its part in the picture, before anything is traced */
    float width;      /* if it is narrow, a beam's radius or a spot's half angle; else 0 */
    float glare;      /* roughly, its irradiance; times distance^2 if it spreads. In any one unit */
} Light;

/* A water surface at one moment is the sum of its trains, rings and grids. Phases are in turns. */

/* z = amplitude cos(k . p + phase), where the water has moved from p by -sway sin(the same). */
typedef struct {
    _Alignas(16) Vec2 k; /* turns per metre */
    float amplitude, phase;
    Vec2 sway;
} Train;

/* z = amplitude exp(-((r - radius) / width)^2) cos(k r + phase) / sqrt(r), where r is the distance
 * from a point `blunt` above the centre. */
typedef struct {
    Vec2 center;
    float k, phase, amplitude, radius, width, blunt;
} Ring;

/* Bounds on a height, and on its first and second derivatives in any direction. */
typedef struct {
    float height, slope, curvature;
} Limits;

/* A periodic cubic B-spline. Its rows + 3 by columns + 3 coefficients repeat the first three. */
typedef struct {
    Vec2 rate, phase; /* of its period along x and y */
    int32_t columns, rows;
    int32_t first, first_strain; /* in `heights`; the second is for foam, or NONE */
    Limits limits;
} Grid;

typedef struct {
    Bounds box; /* the water fills it up to the surface; FAR where it has no end */
    float level;
    float slack;        /* the least rounding error of a height */
    Limits smooth, all; /* of the trains and rings; and with the grids */
    int32_t object, sways;
    int32_t first_train, train_count, first_ring, ring_count;
    int32_t first_grid, grid_count;           /* the tallest first */
    float foam_reach, foam_strain, foam_rate; /* see kernel/foam.h */
} Water;

/* p becomes to + zoom * turn (p - from). */
typedef struct {
    Axes turn;
    Vec3 from, to;
    float zoom;
} Leap;

/* A door takes rays and light alike. A window takes rays to its outlet, and absorbs light; only
 * light meets the outlet, which copies it to the window. */
typedef enum { PORTAL_DOOR, PORTAL_WINDOW, PORTAL_OUTLET } PortalKind;

typedef struct {
    Leap leap; /* from its middle to that of its exit */
    Vec3 normal;
    float clearance; /* a ray this far past the exit is clear of it, and of what it lies on */
    int32_t kind, is_two_sided;
} Portal;

typedef struct {
    Vec3 center, onward; /* `onward` is its normal, in the direction of the route */
    float radius;
} Doorway;

/* Portals that a straight ray may go through in turn. They are listed by length, and all that are
 * as long as the last are there. */
typedef struct {
    Leap leap;              /* through them all */
    Doorway entrance, exit; /* the first and the last, as they are seen from the far end */
    int32_t portal;         /* the first */
    float side;             /* 1 if it enters that from the front, or -1 */
    int32_t rest;           /* an earlier route, or NONE */
    int32_t is_cut_short;   /* of the last route: whether there are longer ones */
} Route;

/* TABLE(row type, name) for every table. */
#define SCENE_TABLES(TABLE) GEOMETRY_TABLES(TABLE) OTHER_TABLES(TABLE)

/* Scenes that differ in materials, lights, wavelengths or time share these, and their hierarchy. */
#define GEOMETRY_TABLES(TABLE)                                                                     \
    TABLE(Mesh, meshes)                                                                            \
    TABLE(Face, faces)                                                                             \
    TABLE(Vec3, vertices)                                                                          \
    TABLE(Vec3, normals)                                                                           \
    TABLE(Vec2, uvs)                                                                               \
    TABLE(Field, fields)                                                                           \
    TABLE(Instruction, instructions)                                                               \
    TABLE(Spline, splines)                                                                         \
    TABLE(float, samples)                                                                          \
    TABLE(Portal, portals)                                                                         \
    TABLE(Route, routes)

#define OTHER_TABLES(TABLE)                                                                        \
    TABLE(Object, objects)                                                                         \
    TABLE(int32_t, paints)                                                                         \
    TABLE(Material, materials)                                                                     \
    TABLE(LossTable, losses)                                                                       \
    TABLE(Texture, textures)                                                                       \
    TABLE(Vec3, texels)                                                                            \
    TABLE(Light, lights)                                                                           \
    TABLE(float, cdfs)                                                                             \
    TABLE(SpectrumRow, spectra)                                                                    \
    TABLE(float, responses) /* [BINS][channels], like ROW_X for whatever else is measured */       \
    TABLE(Water, waters)                                                                           \
    TABLE(Train, trains)                                                                           \
    TABLE(Ring, rings)                                                                             \
    TABLE(Grid, grids)                                                                             \
    TABLE(float, heights)

#define DECLARE_ROWS(Row, name) const Row *name;
#define DECLARE_COUNT(Row, name) int32_t name;

typedef struct {
    SCENE_TABLES(DECLARE_ROWS)
    struct {
        SCENE_TABLES(DECLARE_COUNT)
    } count;

    /* Worked out by scene_prepare. */
    Bounds extent; /* of the objects, with a sea cut down to the others */
    Bounds bounds; /* outside these, nothing happens to a ray */
    Bounds glass_bounds;
    Bounds lamps; /* of the near lights, and the specular objects other than water */
    int32_t channels;
    int32_t glass_count;
    int32_t first_distant; /* suns and environments come last among the lights */
    int32_t route_depth;   /* light samples go through up to this many portals */
    bool has_clear_glass;  /* of index 1 */
    bool is_bottomless;    /* a sea or a fog lets in no light from below */
    bool is_endless;       /* whether any field is */
    bool can_hit_light;    /* whether any light has a size, for a ray to find */
    bool has_media;        /* whether anything absorbs or scatters */
    bool scatters, has_foam;
} Scene;
