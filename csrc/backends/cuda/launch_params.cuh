/* The launch's scene and job, in constant memory.
 *
 * Kernels are compiled for what a scene has: each WITH_ macro is 0 or 1. Clearing the scene's own
 * flags by them lets the compiler drop the stages that would never run. */
#pragma once

#include "backends/cuda/arguments.h"
#include "base/status.h"

__constant__ LaunchParams params;

KERNEL Scene this_scene() {
    Scene s = params.scene;
    s.glass_count *= WITH_GLASS, s.count.waters *= WITH_WATER,
        s.count.fields *= FIELD_REGISTERS > 0;
    s.count.portals *= WITH_PORTALS, s.count.routes *= WITH_PORTALS;
    s.max_route_depth = WITH_PORTALS ? s.max_route_depth : INT32_MAX;
    s.has_null_glass &= WITH_GLASS, s.is_infinite &= FIELD_REGISTERS > 0;
    s.has_media &= WITH_GLASS || WITH_SCATTERING,
        s.has_infinite_medium &= WITH_WATER || WITH_SCATTERING;
    s.scatters &= WITH_SCATTERING, s.has_foam &= WITH_FOAM;
    return s;
}

#define WIDE_KERNEL extern "C" __global__ __launch_bounds__(WIDE_THREADS) void

/* For a lambda that uses the wave, which a call would force into memory. */
#define INLINED __attribute__((always_inline))

struct ThreadTeam : LaunchStatus {};

__device__ __forceinline__ bool team_stopped(ThreadTeam *team) {
    return *(volatile int32_t *)&team->status != STATUS_OK;
}

__device__ __forceinline__ void team_fail(ThreadTeam *team, Status reason) {
    atomicCAS(&team->status, STATUS_OK, reason);
}

KERNEL int64_t thread_number() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }

/* Each camera path has a row of `samples`: XYZ for 1 or LAYER_COUNT layers, and then these. */
KERNEL float *channels_of(const Scene *scene, float *samples, int32_t layers, int32_t path) {
    return samples + path * (3LL * layers + scene->channels) + 3 * layers;
}
