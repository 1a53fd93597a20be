/* Exact shapes in their own space: where a ray meets them, and their points, normals and areas. */
#pragma once

#include "math/warp.h"
#include "scene/tables.h"

/* Every shape has up to three parts. A box's are the faces across x, y and z; a cylinder's are its
 * side and, as part 2, its caps; a lens's are its rim, and its faces toward -z and +z. */
typedef struct {
    float t; /* FAR on a miss */
    int32_t part;
} ShapeHit;

KERNEL ShapeHit shape_hit(float t, int32_t part) {
    ShapeHit hit = {t, part};
    return hit;
}

/* The stretch of a ray that is inside a solid; empty if enter > leave. */
typedef struct {
    ShapeHit enter, leave;
} Span;

KERNEL Span slab_span(double o, float d, int32_t part) {
    float rate = 1 / copysignf(maxf(fabsf(d), 1e-25f), d);
    float a = (float)(-1 - o) * rate, b = (float)(1 - o) * rate;
    Span s = {shape_hit(minf(a, b), part), shape_hit(maxf(a, b), part)};
    return s;
}

/* The far root comes from the closest approach, which stays exact from afar (Haines et al. 2019);
 * the near one from their product, which stays exact just off the surface. */
KERNEL Span ball_span(Vec3d origin, Vec3 d) {
    Vec3 o = to_float(origin);
    float rate = 1 / maxf(length2(d), 1e-37f), closest = -dot(o, d) * rate;
    float outside = (float)(dot_d(origin, origin) - 1);
    float depth = selectf(outside < 1, closest * closest - outside * rate,
                          (1 - length2(advance(o, d, closest))) * rate);
    float far = closest + copysignf(safe_sqrt(minf(depth, 1e36f)), closest),
          near = outside * rate / far;
    Span s = {shape_hit(selectf(depth > 0, minf(near, far), FAR), 0),
              shape_hit(selectf(depth > 0, maxf(near, far), -FAR), 0)};
    return s;
}

KERNEL ShapeHit pick_hit(bool first, ShapeHit a, ShapeHit b) {
    return shape_hit(selectf(first, a.t, b.t), selecti(first, a.part, b.part));
}

KERNEL Span overlap(Span a, Span b) {
    Span s = {pick_hit(a.enter.t > b.enter.t, a.enter, b.enter),
              pick_hit(a.leave.t < b.leave.t, a.leave, b.leave)};
    return s;
}

KERNEL ShapeHit first_hit(Span s, bool enter_counts, bool leave_counts) {
    bool crosses = s.enter.t <= s.leave.t;
    ShapeHit leave = pick_hit(crosses & leave_counts & (s.leave.t > 0), s.leave, shape_hit(FAR, 0));
    return pick_hit(crosses & enter_counts & (s.enter.t > 0), s.enter, leave);
}

/* In float64, or a ground of a kilometre would be uneven by a tenth of a millimetre. */
KERNEL Vec3d to_local(const Object *object, Vec3 point) {
    Vec3d p = advance_d(to_double(point), to_double(object->origin), -1);
    Vec3d local = {dot_d(to_double(object->inverse.x), p), dot_d(to_double(object->inverse.y), p),
                   dot_d(to_double(object->inverse.z), p)};
    return local;
}

KERNEL float conic_value(Conic c, Vec3 p) {
    float s = p.z - c.vertex;
    return c.a * (p.x * p.x + p.y * p.y) + s * (c.b * s - 2);
}

/* Half the gradient of that, which points toward -z on the sheet that a lens uses. */
KERNEL Vec3 conic_gradient(Conic c, Vec3 p) {
    return vec3(c.a * p.x, c.a * p.y, c.b * (p.z - c.vertex) - 1);
}

/* The face's z at the rim. */
KERNEL float conic_rim(Conic c) { return c.vertex + c.a / (1 + safe_sqrt(1 - c.a * c.b)); }

/* The parts of a lens overlap by this much, so that no ray slips between them. */
#define LENS_OVERLAP 0x1p-20f

KERNEL float on_face(Conic c, Vec3 o, Vec3 d, float t) {
    Vec3 p = advance(o, d, t);
    bool within =
        (p.x * p.x + p.y * p.y <= 1 + 2 * LENS_OVERLAP) & (conic_gradient(c, p).z <= LENS_OVERLAP);
    return selectf(within & (t > 0), t, FAR);
}

KERNEL float hit_face(Conic c, Vec3 o, Vec3 d) {
    float a = c.a * (d.x * d.x + d.y * d.y) + c.b * d.z * d.z, b = dot(conic_gradient(c, o), d);
    float value = conic_value(c, o), depth = b * b - a * value;
    float q = -b - copysignf(safe_sqrt(depth), b);
    return selectf(depth >= 0, minf(on_face(c, o, d, q / a), on_face(c, o, d, value / q)), FAR);
}

KERNEL float on_rim(const Conic *faces, Vec3 o, Vec3 d, float t) {
    float z = o.z + t * d.z;
    bool within =
        (z >= conic_rim(faces[0]) - LENS_OVERLAP) & (z <= conic_rim(faces[1]) + LENS_OVERLAP);
    return selectf(within & (t > 0), t, FAR);
}

/* The faces are solved from just outside the lens, where their terms are small. */
KERNEL ShapeHit hit_lens(const Conic *faces, Vec3d origin, Vec3 d) {
    Vec3d across = {origin.x, origin.y, 0};
    Span side = ball_span(across, vec3(d.x, d.y, 0));
    float skipped =
        0.99f * maxf(overlap(side, slab_span(origin.z / 1.01, d.z / 1.01f, 0)).enter.t, 0);
    Vec3 o = to_float(origin),
         near = to_float(advance_d(origin, to_double(d), minf(skipped, 1e12f)));
    ShapeHit rim =
        shape_hit(minf(on_rim(faces, o, d, side.enter.t), on_rim(faces, o, d, side.leave.t)), 0);
    ShapeHit low = shape_hit(hit_face(faces[0], near, d) + skipped, 1);
    ShapeHit high = shape_hit(hit_face(faces[1], near, d) + skipped, 2);
    ShapeHit face = pick_hit(low.t < high.t, low, high);
    return pick_hit(rim.t < face.t, rim, shape_hit(minf(face.t, FAR), face.part));
}

KERNEL ShapeHit hit_shape(ShapeKind kind, const Object *object, Vec3 origin, Vec3 direction) {
    Vec3d o = to_local(object, origin), across = {o.x, o.y, 0};
    Vec3 d = transform_transposed(object->inverse, direction);
    if (kind == SHAPE_SPHERE)
        return first_hit(ball_span(o, d), true, true);
    if (kind == SHAPE_LENS)
        return hit_lens(object->faces, o, d);
    if (kind == SHAPE_BOX) {
        Span sides = overlap(slab_span(o.x, d.x, 0), slab_span(o.y, d.y, 1));
        return first_hit(overlap(sides, slab_span(o.z, d.z, 2)), true, true);
    }
    if (kind == SHAPE_CYLINDER || kind == SHAPE_TUBE) {
        Span s = overlap(ball_span(across, vec3(d.x, d.y, 0)), slab_span(o.z, d.z, 2));
        bool capped = kind == SHAPE_CYLINDER;
        return first_hit(s, capped | (s.enter.part == 0), capped | (s.leave.part == 0));
    }
    float t = -(float)o.z / d.z; /* a NaN fails every test */
    float x = (float)o.x + t * d.x, y = (float)o.y + t * d.y;
    bool within = kind == SHAPE_DISK ? x * x + y * y <= 1 : (fabsf(x) <= 1) & (fabsf(y) <= 1);
    return shape_hit(selectf(within & (t > 0), t, FAR), 2);
}

KERNEL bool is_flat(ShapeKind kind) { return kind == SHAPE_RECTANGLE || kind == SHAPE_DISK; }

/* The outward normal at a point near the given part. */
KERNEL Vec3 shape_normal(ShapeKind kind, int32_t part, Vec3 p) {
    if (is_flat(kind))
        return vec3(0, 0, 1);
    if (kind == SHAPE_SPHERE)
        return normalize(p);
    if (part == 2)
        return vec3(0, 0, sign(p.z));
    if (kind == SHAPE_BOX)
        return part == 0 ? vec3(sign(p.x), 0, 0) : vec3(0, sign(p.y), 0);
    return normalize(vec3(p.x, p.y, 0));
}

/* p moved along that normal onto the surface, which rids it of the error in the ray's length. */
KERNEL Vec3 shape_point(ShapeKind kind, Vec3 p, Vec3 normal) {
    return add(advance(p, normal, -dot(p, normal)), scale(normal, is_flat(kind) ? 0 : 1));
}

/* How far p is outside the part of the shape that has this normal, if it is close to it. */
KERNEL float height_over(ShapeKind kind, int32_t part, Vec3d p, Vec3 normal) {
    if (kind == SHAPE_BOX || part == 2)
        return (float)(dot_d(p, to_double(normal)) - (is_flat(kind) ? 0 : 1));
    return 0.5f * (float)(p.x * p.x + p.y * p.y + (kind == SHAPE_SPHERE ? p.z * p.z : 0) - 1);
}

/* Texture coordinates, with the direction in which u grows. v grows 90 degrees anticlockwise from
 * it, seen from outside. */
typedef struct {
    Vec2 uv;
    Vec3 along_u;
} Chart;

KERNEL Chart shape_chart(ShapeKind kind, int32_t part, Vec3 p, Vec3 normal) {
    bool round = kind != SHAPE_BOX && part == 0;
    Vec3 along_u = part == 2 ? vec3(1, 0, 0) : vec3(-normal.y, normal.x, 0);
    Chart c = {vec2(0.5f + 0.5f * dot(p, along_u), 0.5f + 0.5f * dot(p, cross(normal, along_u))),
               along_u};
    if (round)
        c.uv = vec2(0.5f + atan2_turns(p.x, p.y), 0.5f + 0.5f * p.z);
    if (kind == SHAPE_SPHERE)
        c.uv.y = 0.5f + 2 * atan2_turns(sqrtf(p.x * p.x + p.y * p.y), p.z);
    return c;
}

KERNEL Vec3 part_areas(ShapeKind kind) {
    switch (kind) {
    case SHAPE_BOX:
        return vec3(8, 8, 8);
    case SHAPE_CYLINDER:
        return vec3(4 * PI, 0, 2 * PI);
    case SHAPE_RECTANGLE:
        return vec3(0, 0, 4);
    case SHAPE_DISK:
        return vec3(0, 0, PI);
    default:
        return vec3(4 * PI, 0, 0);
    }
}

/* Uniform over one part. */
KERNEL Vec3 on_part(ShapeKind kind, int32_t part, Vec2 u) {
    if (kind == SHAPE_SPHERE)
        return sample_cone(u, 2);
    float side = 0;
    if (!is_flat(kind) && (kind == SHAPE_BOX || part == 2)) {
        side = selectf(u.x < 0.5f, -1, 1);
        u.x = 2 * u.x - selectf(u.x < 0.5f, 0, 1);
    }
    float a = 2 * u.x - 1, b = 2 * u.y - 1;
    if (kind == SHAPE_BOX || kind == SHAPE_RECTANGLE)
        return part == 0 ? vec3(side, a, b) : part == 1 ? vec3(a, side, b) : vec3(a, b, side);
    Vec2 p = part == 2 ? sample_disk(u) : cos_sin_turns(u.y);
    return vec3(p.x, p.y, part == 2 ? side : a);
}
