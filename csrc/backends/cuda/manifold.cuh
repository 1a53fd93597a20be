/* The GPU's `follow_chains` and `walk_to_lights`. Each is a real call with a wavefront of its own.
 * Its argument and result are values, so that the caller's wavefront stays in registers. */
#pragma once

#include "backends/cuda/backend.cuh"
#include "integrators/manifold_walk.h"

template <class End> struct Scouted {
    End end;
    int32_t rays;
};

template <class Start, class End, void trace(Wavefront *, const Start *, End *, LaneCount)>
static __device__ __noinline__ Scouted<End> scout_one(ThreadTeam *team, Start start) {
    BEGIN_WAVEFRONT(team);
    Scouted<End> result = {};
    trace(&wavefront, &start, &result.end, 1);
    result.rays = (int32_t)wavefront.counts.rays;
    return result;
}

template <class Start, class End, void trace(Wavefront *, const Start *, End *, LaneCount)>
KERNEL void scout(Wavefront *wavefront, const Start *starts, End *ends, LaneCount count) {
    if (count == 0)
        return;
    Scouted<End> result = scout_one<Start, End, trace>(wavefront->team, starts[0]);
    ends[0] = result.end, wavefront->counts.rays += result.rays;
}

STAGE void follow_chains(Wavefront *wavefront, const ChainStart *starts, ChainEnd *ends,
                         LaneCount count) {
    scout<ChainStart, ChainEnd, trace_chains>(wavefront, starts, ends, count);
}

STAGE void walk_to_lights(Wavefront *wavefront, const WalkStart *starts, WalkEnd *ends,
                          LaneCount count) {
    scout<WalkStart, WalkEnd, trace_walks>(wavefront, starts, ends, count);
}
