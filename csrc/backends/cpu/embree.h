/* One interface to Embree 3 and 4, and helpers for its ray packets and its BVH builder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/thread_team.h"
#include "geometry/bvh_common.h"

#if CAUSTICA_EMBREE == 3
#include <embree3/rtcore.h>

typedef struct RTCIntersectContext HitQuery;
typedef struct RTCIntersectContext ShadowQuery;

static inline HitQuery hit_query(bool coherent) {
    HitQuery query;
    rtcInitIntersectContext(&query);
    query.flags =
        coherent ? RTC_INTERSECT_CONTEXT_FLAG_COHERENT : RTC_INTERSECT_CONTEXT_FLAG_INCOHERENT;
    return query;
}

static inline ShadowQuery shadow_query(bool coherent) { return hit_query(coherent); }

#define TRACE(function, valid, scene, packet, query) function(valid, scene, query, packet)
#define TRACE_ONE(scene, ray, query) rtcIntersect1(scene, query, ray)

#else
#include <embree4/rtcore.h>

typedef struct RTCIntersectArguments HitQuery;
typedef struct RTCOccludedArguments ShadowQuery;

static inline HitQuery hit_query(bool coherent) {
    HitQuery query;
    rtcInitIntersectArguments(&query);
    query.flags = coherent ? RTC_RAY_QUERY_FLAG_COHERENT : RTC_RAY_QUERY_FLAG_INCOHERENT;
    return query;
}

static inline ShadowQuery shadow_query(bool coherent) {
    ShadowQuery query;
    rtcInitOccludedArguments(&query);
    query.flags = coherent ? RTC_RAY_QUERY_FLAG_COHERENT : RTC_RAY_QUERY_FLAG_INCOHERENT;
    return query;
}

#define TRACE(function, valid, scene, packet, query) function(valid, scene, packet, query)
#define TRACE_ONE(scene, ray, query) rtcIntersect1(scene, ray, query)
#endif

/* A packet of n rays and hits is a structure of arrays, with n words for each of these fields.
 * Embree's own accessors are C++ only. */
typedef enum {
    ORG_X,
    ORG_Y,
    ORG_Z,
    TNEAR,
    DIR_X,
    DIR_Y,
    DIR_Z,
    TIME,
    TFAR,
    MASK,
    ID,
    FLAGS,
    NG_X,
    NG_Y,
    NG_Z,
    HIT_U,
    HIT_V,
    PRIM_ID,
    GEOM_ID,
    INST_ID
} PacketField;

_Static_assert(offsetof(struct RTCRayHit8, ray.tfar) == sizeof(float) * 8 * TFAR &&
                   offsetof(struct RTCRayHit8, hit.instID) == sizeof(float) * 8 * INST_ID,
               "Embree's packets have another layout");

static inline float *floats_of(void *packet, int n, PacketField field) {
    return (float *)packet + (ptrdiff_t)field * n;
}

static inline int32_t *ids_of(void *packet, int n, PacketField field) {
    return (int32_t *)packet + (ptrdiff_t)field * n;
}

static inline Vec3 vector_of(void *packet, int n, PacketField x, int i) {
    const float *first = floats_of(packet, n, x) + i;
    return vec3(first[0], first[n], first[n + n]);
}

static inline struct RTCBounds embree_bounds(Bounds b) {
    return (struct RTCBounds){b.low.x, b.low.y, b.low.z, 0, b.high.x, b.high.y, b.high.z, 0};
}

static inline Bounds padded_embree_bounds(const struct RTCBounds *b) {
    return padded_bounds(vec3(b->lower_x, b->lower_y, b->lower_z),
                         vec3(b->upper_x, b->upper_y, b->upper_z));
}

static inline struct RTCBuildPrimitive build_primitive(Bounds b, unsigned object, unsigned part) {
    return (struct RTCBuildPrimitive){b.low.x,  b.low.y,  b.low.z,  object,
                                      b.high.x, b.high.y, b.high.z, part};
}

/* The process-wide Embree device, created on first use; NULL if that failed. */
RTCDevice embree_device(void);

/* The team's status if it has stopped; otherwise that of this thread's calls to Embree. */
Status embree_status(const ThreadTeam *team);
