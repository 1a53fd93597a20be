/* The first hits of the caller's own rays, beyond any portals; and a field at the caller's points.
 */
#pragma once

#include "cpu/stages.h"

/* STATUS_BAD_RAY if a number is not finite, or a direction is zero. */
Status query_hits(const Bvh *bvh, const Stages *stages, Query query, Team *team);

/* As Stages.sample_field, for any number of points. */
Status query_field(const Bvh *bvh, const Stages *stages, const Vec3 *points, int64_t count,
                   float *rows, int width, Team *team);

/* Bounds on the scene's first field within each box. */
Status query_ranges(const Scene *scene, const Bounds *boxes, int64_t count, Vec2 *ranges,
                    Team *team);
