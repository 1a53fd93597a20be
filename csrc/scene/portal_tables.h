/* Portals, and the routes through them. */
#pragma once

#include "math/vector.h"

/* p becomes to + zoom * turn (p - from). */
typedef struct {
    Axes rotation;
    Vec3 from, to;
    float scale_factor;
} Similarity;

/* A door takes rays and light alike. A window takes rays to its outlet, and absorbs light; only
 * light meets the outlet, which copies it to the window. */
typedef enum { PORTAL_DOOR, PORTAL_WINDOW, PORTAL_OUTLET } PortalKind;

typedef struct {
    Similarity mapping; /* from its middle to that of its exit */
    Vec3 normal;
    float clearance; /* a ray this far past the exit is clear of it, and of what it lies on */
    int32_t kind, is_two_sided;
} Portal;

typedef struct {
    Vec3 center, normal; /* `onward` is its normal, in the direction of the route */
    float radius;
} PortalDisk;

/* Portals that a straight ray may go through in turn. They are listed by length, and all that are
 * as long as the last are there. */
typedef struct {
    Similarity mapping;        /* through them all */
    PortalDisk entrance, exit; /* the first and the last, as they are seen from the far end */
    int32_t portal;            /* the first */
    float side;                /* 1 if it enters that from the front, or -1 */
    int32_t tail;              /* an earlier route, or NONE */
    int32_t is_truncated;      /* of the last route: whether there are longer ones */
} Route;
