/* The tables of portals, and of the routes by which shadow rays pass through them. */
#pragma once

#include "math/vector.h"

/* A similarity transform: p maps to `to` + scale_factor * rotation (p - from). */
typedef struct {
    Axes rotation;
    Vec3 from, to;
    float scale_factor;
} Similarity;

/* A door teleports camera paths and light paths alike. A window teleports camera paths to its
 * outlet, and absorbs light paths. An outlet is visible only to light paths, which it copies to the
 * window. */
typedef enum { PORTAL_DOOR, PORTAL_WINDOW, PORTAL_OUTLET } PortalKind;

typedef struct {
    Similarity mapping; /* from its centre to the centre of its exit */
    Vec3 normal;
    float clearance; /* metres past the exit that clear it and any surface that it lies on */
    int32_t kind;    /* a PortalKind */
    int32_t is_two_sided;
} Portal;

/* A disk that bounds a portal. */
typedef struct {
    Vec3 center, normal; /* the normal points along the route */
    float radius;
} PortalDisk;

/* A sequence of portals that a straight ray may pass through. Routes are sorted by length, and the
 * table is complete up to the length of its last route. */
typedef struct {
    Similarity mapping;        /* the composition of their mappings */
    PortalDisk entrance, exit; /* the first and last portals, in the space at the far end */
    int32_t portal;            /* the first */
    float side;                /* 1 if the first is entered from the front, else -1 */
    int32_t tail;         /* the route through the remaining portals (an earlier row), or NONE */
    int32_t is_truncated; /* in the last row: whether longer routes were left out */
} Route;
