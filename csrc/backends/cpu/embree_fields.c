/* Embree queries for fields: the next field along a ray, and the span within a proxy mesh. */
#include "backends/cpu/accelerator.h"
#include "backends/cpu/embree.h"
#include "geometry/sdf/field.h"

static void bound_field(const struct RTCBoundsFunctionArguments *args) {
    *args->bounds_o =
        embree_bounds(((const Accelerator *)args->geometryUserPtr)->fields[args->primID].bounds);
}

/* The callback sees only Embree's ray. So the previous FieldEntry is passed in its `tnear` and
 * `id`, and the best one so far in its hit's `u` and `primID`. */
static void intersect_field(const struct RTCIntersectFunctionNArguments *args) {
    int n = (int)args->N;
    void *rays = args->rayhit;
    const Accelerator *accel = args->geometryUserPtr;
    for (int i = 0; i < n; i++) {
        if (!args->valid[i])
            continue;
        FieldEntry after = {floats_of(rays, n, TNEAR)[i], ids_of(rays, n, ID)[i]};
        FieldEntry best = {floats_of(rays, n, HIT_U)[i], ids_of(rays, n, PRIM_ID)[i]};
        best = earlier_field_entry(accel->fields[args->primID].bounds,
                                   accel->fields[args->primID].object, vector_of(rays, n, ORG_X, i),
                                   safe_inverse3(vector_of(rays, n, DIR_X, i)), after, best);
        floats_of(rays, n, HIT_U)[i] = best.t;
        floats_of(rays, n, TFAR)[i] = best.t * (1 + FIELD_TIE_MARGIN);
        ids_of(rays, n, PRIM_ID)[i] = best.object;
    }
}

void bvh_describe_fields(const Accelerator *accel, struct RTCGeometryTy *geometry) {
    rtcSetGeometryUserPrimitiveCount(geometry, (unsigned)accel->field_count);
    rtcSetGeometryUserData(geometry, (void *)accel);
    rtcSetGeometryBoundsFunction(geometry, bound_field, NULL);
    rtcSetGeometryIntersectFunction(geometry, intersect_field);
}

static struct RTCRayHit single_ray(Vec3 o, Vec3 d, float near, float far) {
    return (struct RTCRayHit){.ray = {o.x, o.y, o.z, near, d.x, d.y, d.z, 0, far, ~0U, 0, 0},
                              .hit = {.primID = ~0U, .geomID = ~0U, .instID = {~0U}}};
}

FieldEntry bvh_next_field(const Accelerator *accel, Vec3 origin, Vec3 direction, FieldEntry after,
                          float far) {
    if (!(after.t <= far))
        return (FieldEntry){far, NONE};
    struct RTCRayHit ray = single_ray(origin, direction, after.t, far);
    HitQuery query = hit_query(false);
    ray.ray.id = (unsigned)after.object, ray.hit.u = far;
    TRACE_ONE(accel->field_bvh, &ray, &query);
    return (FieldEntry){ray.hit.u, (int32_t)ray.hit.primID};
}

static float first_crossing(RTCScene proxy, Vec3 origin, Vec3 direction) {
    struct RTCRayHit ray = single_ray(origin, direction, 0, FAR);
    HitQuery query = hit_query(false);
    TRACE_ONE(proxy, &ray, &query);
    return ray.ray.tfar;
}

/* From the line's first crossing to its last, so the mesh may be open, inverted or disconnected. */
Vec2 bvh_proxy_span(const Accelerator *accel, int32_t field, Vec3 origin, Vec3 direction,
                    Vec2 span) {
    RTCScene proxy = accel->proxies[field];
    float margin = proxy_margin(&accel->scene->fields[field]);
    float t_enter =
        span.x + first_crossing(proxy, advance(origin, direction, span.x - margin), direction);
    if (t_enter > 0.5f * FAR)
        return vec2(0, -1);
    float t_exit = span.y - first_crossing(proxy, advance(origin, direction, span.y + margin),
                                           negate(direction));
    return vec2(t_enter - 2 * margin, t_exit + 2 * margin);
}
