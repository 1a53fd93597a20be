/* What the stages leave to each device: finding surfaces, and keeping photons and counts. */
#pragma once

#include "scene/status.h"
#include "stages/worth.h"

/* Whether to give up; and stopping all, for the first reason given. */
bool team_stopped(Team *team);
void team_fail(Team *team, Status reason);

/* The first comes with its surface. The others only make t negative; the last leaves out water. */
typedef enum { FIRST_HIT, ANY_HIT, ANY_SOLID } Wanted;

/* As find_hits does. */
STAGE void cast(Casting casting, Rays *rays, Wanted wanted);

/* Shortens the rays that meet a face or an exact shape, and gives them its object and part. If
 * `any`, such a ray only gets a negative t. */
STAGE void meet_surfaces(Casting casting, Rays *rays, bool any);

/* The same for fields, which also give their raw surfaces and count their steps. */
STAGE void meet_fields(Casting casting, Rays *rays, bool any);

/* Takes each lane's LightSample, as sample_alone does. */
STAGE void sample_chosen_lights(Wave *wave, const Queue *queue);

/* Between two stages, at a place that all the paths come to. */
KERNEL void regroup(void);

/* Now or later: searches the photons for a queue of camera paths, and checks and adds the finds. */
STAGE void gather_photons(Wave *wave, LobeKind kind);

/* Room for one more; or NULL. */
KERNEL Photon *new_photon(Wave *wave, PhotonList *list);

/* Sums the picked leaves for a vertex of `kind`. The witness is needed only if u is below the
 * checking_chance. */
KERNEL Haul haul_in(LobeKind kind, const Search *search, const Picks *picks, float u);

/* Counts one ray of a camera path that has gone through so many portals. */
KERNEL void count_portal_depth(Wave *wave, int32_t depth);
