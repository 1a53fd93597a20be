/* Parallel batch queries: ray casts, and SDF values and bounds. */
#pragma once

#include "backends/cpu/accelerator.h"
#include "host/entry_points.h"

/* The closest hit of each ray, following portals. Returns STATUS_BAD_RAY if a component is not
 * finite or a direction is zero. */
Status query_hits(const Accelerator *accel, const EntryPoints *entry_points, Query query,
                  ThreadTeam *team);

/* EntryPoints.sample_field for any number of points. It writes `width` floats for each. */
Status query_field(const Accelerator *accel, const EntryPoints *entry_points, const Vec3 *points,
                   int64_t count, float *rows, int width, ThreadTeam *team);

/* Interval bounds (low, high) on the scene's first SDF over each box. */
Status query_ranges(const Scene *scene, const Bounds *boxes, int64_t count, Vec2 *ranges,
                    ThreadTeam *team);
