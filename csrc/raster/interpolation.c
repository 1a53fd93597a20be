/* Interpolation of vertex attributes from the visibility buffer. */
#include "raster/rasteriser.h"

#define MIN_UV_AREA 1e-20f  /* twice a triangle's area in uv, below which it has no tangents */
#define MAX_BARYCENTRIC 1e3 /* extrapolation beyond this falls back to the centroid */
/* To the geometric normal; below it a shading normal is unusable. */
#define MIN_NORMAL_COSINE 0.01f

typedef struct {
    DrawList list;
    Attributes out;
} Interpolation;

/* World-space data that consecutive pixels of one triangle share. */
typedef struct {
    int32_t draw, face;
    ProjectedTriangle projected;
    Vec3d vertices[3];
    Vec3 normal, normals[3], along_u, along_v;
    Vec2 uvs[3];
} TriangleSetup;

/* By the inverse transpose, which preserves the front side under mirroring. */
static Vec3 transform_normal(const Affine *m, Vec3d n) {
    Affine cofactors = {
        unfused_cross(m->y, m->z), unfused_cross(m->z, m->x), unfused_cross(m->x, m->y), {0, 0, 0}};
    Vec3d transformed = transform_vector(&cofactors, n);
    if (!(dot_d(transformed, transformed) > 0))
        return vec3(0, 0, 0);
    return scale(to_float(normalize_d(transformed)), determinant(m) < 0 ? -1 : 1);
}

static void set_up_tangents(TriangleSetup *f) {
    Vec3 edge1 = to_float(advance_d(f->vertices[1], f->vertices[0], -1));
    Vec3 edge2 = to_float(advance_d(f->vertices[2], f->vertices[0], -1));
    Vec2 d1 = vec2(f->uvs[1].x - f->uvs[0].x, f->uvs[1].y - f->uvs[0].y);
    Vec2 d2 = vec2(f->uvs[2].x - f->uvs[0].x, f->uvs[2].y - f->uvs[0].y);
    float area = d1.x * d2.y - d1.y * d2.x, inverse_area = fabsf(area) > MIN_UV_AREA ? 1 / area : 0;
    f->along_u = scale(advance(scale(edge1, d2.y), edge2, -d1.y), inverse_area);
    f->along_v = scale(advance(scale(edge2, d1.x), edge1, -d2.x), inverse_area);
}

static void load_triangle(const DrawList *list, TriangleSetup *f) {
    const DrawCall *draw = &list->draws[f->draw];
    Face face = draw->faces[f->face];
    project_vertices(draw, face, &f->projected);
    set_up_edges(draw, list->is_parallel, &f->projected);
    Vec3d local[3];
    for (int k = 0; k < 3; k++) {
        local[k] = to_double(draw->vertices[face.vertex[k]]);
        f->vertices[k] = transform_point(&draw->to_world, local[k]);
        f->uvs[k] = draw->uvs ? draw->uvs[face.vertex[k]] : vec2(0, 0);
        f->normals[k] = draw->normals ? transform_normal(&draw->to_world,
                                                         to_double(draw->normals[face.vertex[k]]))
                                      : vec3(0, 0, 0);
    }
    Vec3d normal =
        unfused_cross(advance_d(local[1], local[0], -1), advance_d(local[2], local[0], -1));
    f->normal = scale(transform_normal(&draw->to_world, normal), f->projected.is_front ? 1 : -1);
    set_up_tangents(f);
}

static void interpolate_pixel(const TriangleSetup *f, Vec3d pixel, const Attributes *out,
                              int64_t i) {
    const Vec3d *edges = f->projected.edges;
    Vec3d w = {dot_d(edges[0], pixel), dot_d(edges[1], pixel), dot_d(edges[2], pixel)};
    double sum = w.x + w.y + w.z;
    /* With MSAA, the pixel's centre may lie beyond the horizon of the triangle's plane. */
    if (!(fabs(w.y) + fabs(w.z) < MAX_BARYCENTRIC * sum))
        w = (Vec3d){1, 1, 1}, sum = 3;
    w = advance_d((Vec3d){0, 0, 0}, w, 1 / sum);
    Affine vertices = {f->vertices[0], f->vertices[1], f->vertices[2], {0, 0, 0}};
    Vec3 b = to_float(w);
    Vec3 normal = normalize(transform((Axes){f->normals[0], f->normals[1], f->normals[2]}, b));
    float cosine = dot(normal, f->normal);
    out->position[i] = to_float(transform_vector(&vertices, w));
    out->true_normal[i] = f->normal;
    out->normal[i] = fabsf(cosine) > MIN_NORMAL_COSINE ? scale(normal, sign(cosine)) : f->normal;
    /* In float64, since a calm sea is two triangles that are kilometres wide. */
    out->uv[i] = vec2((float)dot_d(w, (Vec3d){f->uvs[0].x, f->uvs[1].x, f->uvs[2].x}),
                      (float)dot_d(w, (Vec3d){f->uvs[0].y, f->uvs[1].y, f->uvs[2].y}));
    out->along_u[i] = f->along_u, out->along_v[i] = f->along_v;
    out->weights[i] = vec2(b.y, b.z), out->is_front[i] = f->projected.is_front;
}

static bool is_valid_triangle(const DrawList *list, int32_t draw, int32_t face) {
    return draw >= 0 && draw < list->draw_count && face >= 0 &&
           face < list->draws[draw].face_count &&
           has_valid_indices(&list->draws[draw], list->draws[draw].faces[face]);
}

static void interpolate_row(void *context, int64_t row, int thread) {
    (void)thread;
    const Interpolation *job = context;
    TriangleSetup setup = {.draw = NONE};
    for (int32_t column = 0; column < job->list.width; column++) {
        int64_t i = row * job->list.width + column;
        int32_t draw = job->out.draw[i], face = job->out.face[i];
        if (!is_valid_triangle(&job->list, draw, face))
            continue;
        if (draw != setup.draw || face != setup.face) {
            setup.draw = draw, setup.face = face;
            load_triangle(&job->list, &setup);
        }
        interpolate_pixel(&setup, (Vec3d){column + 0.5, (double)row + 0.5, 1}, &job->out, i);
    }
}

Status interpolate_attributes(DrawList list, Attributes attributes, ThreadTeam *team) {
    Interpolation job = {list, attributes};
    return team_run(team, list.height, interpolate_row, &job);
}
