/* From each pixel's triangle to its position, normals and texture coordinates. */
#include "realtime/raster.h"

typedef struct {
    DrawList list;
    Attributes out;
} Interpolation;

/* What a run of pixels on one triangle shares; in the world. */
typedef struct {
    int32_t draw, face;
    Outline outline;
    Vec3d corners[3];
    Vec3 normal, normals[3], along_u, along_v;
    Vec2 uvs[3];
} Facet;

/* By the inverse transpose, so the front stays the front in a mirror. */
static Vec3 turned_normal(const Affine *m, Vec3d n) {
    Affine cofactors = {
        precise_cross(m->y, m->z), precise_cross(m->z, m->x), precise_cross(m->x, m->y), {0, 0, 0}};
    Vec3d turned = affine_turn(&cofactors, n);
    if (!(dot_d(turned, turned) > 0))
        return vec3(0, 0, 0);
    return scale(to_float(normalize_d(turned)), determinant(m) < 0 ? -1 : 1);
}

static void find_tangents(Facet *f) {
    Vec3 edge1 = to_float(advance_d(f->corners[1], f->corners[0], -1));
    Vec3 edge2 = to_float(advance_d(f->corners[2], f->corners[0], -1));
    Vec2 d1 = vec2(f->uvs[1].x - f->uvs[0].x, f->uvs[1].y - f->uvs[0].y);
    Vec2 d2 = vec2(f->uvs[2].x - f->uvs[0].x, f->uvs[2].y - f->uvs[0].y);
    float area = d1.x * d2.y - d1.y * d2.x, rate = fabsf(area) > 1e-20f ? 1 / area : 0;
    f->along_u = scale(advance(scale(edge1, d2.y), edge2, -d1.y), rate);
    f->along_v = scale(advance(scale(edge2, d1.x), edge1, -d2.x), rate);
}

static void load_facet(const DrawList *list, Facet *f) {
    const Draw *draw = &list->draws[f->draw];
    Face face = draw->faces[f->face];
    place_corners(draw, face, &f->outline);
    find_edges(draw, list->is_parallel, &f->outline);
    Vec3d own[3];
    for (int k = 0; k < 3; k++) {
        own[k] = to_double(draw->vertices[face.vertex[k]]);
        f->corners[k] = affine_move(&draw->to_world, own[k]);
        f->uvs[k] = draw->uvs ? draw->uvs[face.vertex[k]] : vec2(0, 0);
        f->normals[k] =
            draw->normals ? turned_normal(&draw->to_world, to_double(draw->normals[face.vertex[k]]))
                          : vec3(0, 0, 0);
    }
    Vec3d normal = precise_cross(advance_d(own[1], own[0], -1), advance_d(own[2], own[0], -1));
    f->normal = scale(turned_normal(&draw->to_world, normal), f->outline.is_front ? 1 : -1);
    find_tangents(f);
}

static void interpolate_pixel(const Facet *f, Vec3d place, const Attributes *out, int64_t i) {
    const Vec3d *edges = f->outline.edges;
    Vec3d w = {dot_d(edges[0], place), dot_d(edges[1], place), dot_d(edges[2], place)};
    double sum = w.x + w.y + w.z;
    /* Where only a sample is covered, the centre may be past the triangle's horizon. */
    if (!(fabs(w.y) + fabs(w.z) < 1e3 * sum))
        w = (Vec3d){1, 1, 1}, sum = 3;
    w = advance_d((Vec3d){0, 0, 0}, w, 1 / sum);
    Affine corners = {f->corners[0], f->corners[1], f->corners[2], {0, 0, 0}};
    Vec3 b = to_float(w);
    Vec3 normal = normalize(transform((Axes){f->normals[0], f->normals[1], f->normals[2]}, b));
    float agreement = dot(normal, f->normal);
    out->position[i] = to_float(affine_turn(&corners, w));
    out->true_normal[i] = f->normal;
    out->normal[i] = fabsf(agreement) > 0.01f ? scale(normal, sign(agreement)) : f->normal;
    /* A calm sea is two triangles, kilometres wide. */
    out->uv[i] = vec2((float)dot_d(w, (Vec3d){f->uvs[0].x, f->uvs[1].x, f->uvs[2].x}),
                      (float)dot_d(w, (Vec3d){f->uvs[0].y, f->uvs[1].y, f->uvs[2].y}));
    out->along_u[i] = f->along_u, out->along_v[i] = f->along_v;
    out->weights[i] = vec2(b.y, b.z), out->is_front[i] = f->outline.is_front;
}

static bool exists(const DrawList *list, int32_t draw, int32_t face) {
    return draw >= 0 && draw < list->draw_count && face >= 0 &&
           face < list->draws[draw].face_count &&
           is_whole(&list->draws[draw], list->draws[draw].faces[face]);
}

static void interpolate_row(void *context, int64_t row, int thread) {
    (void)thread;
    const Interpolation *job = context;
    Facet facet = {.draw = NONE};
    for (int32_t column = 0; column < job->list.width; column++) {
        int64_t i = row * job->list.width + column;
        int32_t draw = job->out.draw[i], face = job->out.face[i];
        if (!exists(&job->list, draw, face))
            continue;
        if (draw != facet.draw || face != facet.face) {
            facet.draw = draw, facet.face = face;
            load_facet(&job->list, &facet);
        }
        interpolate_pixel(&facet, (Vec3d){column + 0.5, (double)row + 0.5, 1}, &job->out, i);
    }
}

Status interpolate_attributes(DrawList list, Attributes attributes, ThreadTeam *team) {
    Interpolation job = {list, attributes};
    return team_run(team, list.height, interpolate_row, &job);
}
