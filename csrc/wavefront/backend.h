/* What the stages leave to each device: finding surfaces, and keeping photons and counts. */
#pragma once

#include "base/status.h"
#include "wavefront/wavefront.h"

/* Whether to give up; and stopping all, for the first reason given. */
bool team_stopped(ThreadTeam *team);
void team_fail(ThreadTeam *team, Status reason);

/* The first comes with its surface. The others only make t negative; the last leaves out water. */
typedef enum { FIRST_HIT, ANY_HIT, ANY_SOLID } HitKind;

/* As find_hits does. */
STAGE void cast(CastContext context, RayBatch *rays, HitKind wanted);

/* Shortens the rays that meet a face or an exact shape, and gives them its object and part. If
 * `any`, such a ray only gets a negative t. */
STAGE void intersect_surfaces(CastContext context, RayBatch *rays, bool any);

/* The same for fields, which also give their raw surfaces and count their steps. */
STAGE void intersect_fields(CastContext context, RayBatch *rays, bool any);

/* Takes each lane's LightSample, as sample_lane_light does. */
STAGE void sample_chosen_lights(Wavefront *wavefront, const Queue *queue);

/* Between two stages, at a place that all the paths come to. */
KERNEL void stage_barrier(void);

/* Now or later: searches the photons for a queue of camera paths, and checks and adds the finds. */
STAGE void gather_photons(Wavefront *wavefront, ScatterKind kind);

/* Room for one more; or NULL. */
KERNEL Photon *new_photon(Wavefront *wavefront, PhotonList *list);

/* Counts one ray of a camera path that has gone through so many portals. */
KERNEL void count_portal_depth(Wavefront *wavefront, int32_t depth);
