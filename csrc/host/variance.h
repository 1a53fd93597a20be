/* Runs integrators/contrasts.h and integrators/variance.h over whole images, on threads. */
#pragma once

#include "base/thread_team.h"
#include "host/entry_points.h"
#include "integrators/variance.h"

/* Adds a round to the statistics, and to `tiles` unless that is NULL. */
Status add_contrasts(const Contrasts *contrasts, const Vec3 *blocks, Statistics statistics,
                     int32_t tile_size, TileSums *tiles, ThreadTeam *team);

/* The standard errors of `rgb`, the mean of that many samples. Both are [height][width][3]. */
Status estimate_errors(const EntryPoints *entry_points, Statistics statistics, const float *rgb,
                       double samples, float *errors, ThreadTeam *team);

Status add_kernel_biases(KernelBias bias, float *errors, ThreadTeam *team);
