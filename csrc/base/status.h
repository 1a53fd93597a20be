/* How a call into the core ended. The core never aborts. */
#pragma once

typedef enum {
    STATUS_OK,
    STATUS_NO_MEMORY,
    STATUS_CANCELLED,
    STATUS_TOO_DEEP,           /* a point lies inside more than MAX_NESTING solids */
    STATUS_TOO_MANY_REGISTERS, /* a tape needs more than MAX_REGISTERS */
    STATUS_UNDEFINED,          /* a formula gave NaN */
    STATUS_BAD_RAY,
    STATUS_EMBREE_FAILED,
} Status;
