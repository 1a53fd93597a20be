/* The initial emission guide: a heuristic distribution of light paths, before any is traced. */
#pragma once

#include "host/importance.h"

/* How much wider than the targets a distant light's plane is, as a fraction of their radius. It
 * leaves room for waves to grow while a guide is reused. */
#define TARGET_MARGIN 0.01f

/* What photons are aimed at. */
typedef struct {
    const Job *job;
    const PilotRecord *pilot;
    float spread; /* of the importons, in m */
    float radius; /* of a sphere about the view that holds all targets, in m */
    int32_t count;
    int32_t *objects; /* those whose material is a photon target; the caller frees it */
} GuideTargets;

/* Lists the targets, and sets each light's EmissionTarget. Returns false if memory ran out. */
bool find_targets(GuideTargets *targets, Job *job, const PilotRecord *pilot,
                  const VisualImportance *importance);

/* Samples a light and a point of its primary sample space, and returns their guide_key. */
uint64_t sample_initial_guide(const GuideTargets *targets, Sampler sampler);
