/* The result of a call into the core, which never aborts. */
#pragma once

typedef enum {
    STATUS_OK,
    STATUS_NO_MEMORY,
    STATUS_CANCELLED,
    STATUS_TOO_DEEP,           /* a point lies inside more than MAX_NESTING solids */
    STATUS_TOO_MANY_REGISTERS, /* a tape needs more than MAX_REGISTERS */
    STATUS_UNDEFINED,          /* an SDF evaluated to NaN */
    STATUS_BAD_RAY,            /* a non-finite origin or direction, or a zero direction */
    STATUS_EMBREE_FAILED,
} Status;
