/* The first hits of the caller's own rays, beyond any portals; and a field at the caller's points.
 */
#pragma once

#include "backends/cpu/accelerator.h"
#include "host/entry_points.h"

/* STATUS_BAD_RAY if a number is not finite, or a direction is zero. */
Status query_hits(const Accelerator *accel, const EntryPoints *entry_points, Query query,
                  ThreadTeam *team);

/* As Stages.sample_field, for any number of points. */
Status query_field(const Accelerator *accel, const EntryPoints *entry_points, const Vec3 *points,
                   int64_t count, float *rows, int width, ThreadTeam *team);

/* Bounds on the scene's first field within each box. */
Status query_ranges(const Scene *scene, const Bounds *boxes, int64_t count, Vec2 *ranges,
                    ThreadTeam *team);
