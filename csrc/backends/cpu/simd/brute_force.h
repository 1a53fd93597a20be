/* Rays against a scene's few loose faces. A block of rays projects each corner once. */
#pragma once

#include "backends/cpu/accelerator.h"
#include "geometry/triangle.h"

#define FACE_BLOCK 32

typedef struct {
    _Alignas(64) float x[FACE_BLOCK];
    float y[FACE_BLOCK];
} SeenCorner;

typedef struct {
    SeenCorner corners[3 * MAX_LOOSE_FACES];
    float origin[3][FACE_BLOCK], axes[9][FACE_BLOCK];
    float t[FACE_BLOCK], weights[3][FACE_BLOCK];
    int32_t face[FACE_BLOCK];
} FaceLanes;

KERNEL Vec3 face_vector(const float (*rows)[FACE_BLOCK], int32_t i) {
    return vec3(rows[0][i], rows[1][i], rows[2][i]);
}

KERNEL void set_face_vector(float (*rows)[FACE_BLOCK], int32_t i, Vec3 v) {
    rows[0][i] = v.x, rows[1][i] = v.y, rows[2][i] = v.z;
}

KERNEL void frame_lane(const RayBatch *rays, int32_t first, FaceLanes *l, int32_t i) {
    Vec3 direction = get3(&rays->direction, first + i);
    Axes frame = coordinate_frame(direction);
    set_face_vector(l->origin, i, get3(&rays->origin, first + i));
    set_face_vector(l->axes, i, frame.x);
    set_face_vector(l->axes + 3, i, frame.y);
    set_face_vector(l->axes + 6, i, direction);
    set_face_vector(l->weights, i, vec3(1, 0, 0));
    l->t[i] = rays->t[first + i], l->face[i] = NONE;
}

KERNEL void corner_lane(Vec3 corner, const FaceLanes *l, SeenCorner *out, int32_t i) {
    Vec2 seen = seen_along(face_vector(l->axes, i), face_vector(l->axes + 3, i),
                           sub(corner, face_vector(l->origin, i)));
    out->x[i] = seen.x, out->y[i] = seen.y;
}

KERNEL Vec2 seen_corner(const FaceLanes *l, int32_t corner, int32_t i) {
    return vec2(l->corners[corner].x[i], l->corners[corner].y[i]);
}

KERNEL void triangle_lane(bool any, const LooseFace *face, int32_t index, FaceLanes *l, int32_t i) {
    Vec3 w = corner_weights(seen_corner(l, face->corner[0], i), seen_corner(l, face->corner[1], i),
                            seen_corner(l, face->corner[2], i));
    float t =
        to_plane(face->point, face->normal, face_vector(l->origin, i), face_vector(l->axes + 6, i));
    bool nearer = is_within(w) & (t > 0) & (t < l->t[i]);
    l->face[i] = selecti(nearer, index, l->face[i]);
    if (any)
        return;
    l->t[i] = selectf(nearer, t, l->t[i]);
    set_face_vector(l->weights, i, select3(nearer, w, face_vector(l->weights, i)));
}

KERNEL void keep_face_lane(const LooseFaces *loose, const FaceLanes *l, RayBatch *rays,
                           int32_t first, int32_t i) {
    Vec3 w = face_vector(l->weights, i);
    float rate = 1 / (w.x + w.y + w.z);
    bool is_hit = l->face[i] != NONE;
    int32_t face = maxi(l->face[i], 0), n = first + i;
    rays->t[n] = l->t[i];
    rays->object[n] = selecti(is_hit, loose->object[face], rays->object[n]);
    rays->part[n] = selecti(is_hit, loose->part[face], rays->part[n]);
    rays->u[n] = selectf(is_hit, w.y * rate, rays->u[n]);
    rays->v[n] = selectf(is_hit, w.z * rate, rays->v[n]);
}

/* If `any`, a ray that hits gets only some object that it hit. */
KERNEL void test_faces(bool any, const LooseFaces *loose, RayBatch *rays) {
    FaceLanes l;
    for (int32_t first = 0; first < rays->count; first += FACE_BLOCK) {
        EACH_LANE (i, 0, FACE_BLOCK)
            frame_lane(rays, first, &l, i);
        for (int32_t n = 0; n < loose->corner_count; n++) {
            Vec3 corner = loose->corners[n];
            EACH_LANE (i, 0, FACE_BLOCK)
                corner_lane(corner, &l, &l.corners[n], i);
        }
        for (int32_t n = 0; n < loose->count; n++) {
            LooseFace face = loose->faces[n];
            EACH_LANE (i, 0, FACE_BLOCK)
                triangle_lane(any, &face, n, &l, i);
        }
        int32_t count = mini(FACE_BLOCK, rays->count - first);
        EACH_LANE (i, 0, count)
            keep_face_lane(loose, &l, rays, first, i);
    }
}

static void test_loose_faces(const LooseFaces *loose, RayBatch *rays, bool any) {
    if (any)
        test_faces(true, loose, rays);
    else
        test_faces(false, loose, rays);
}
