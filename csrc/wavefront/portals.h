/* Paths through portals. geometry/portal.h has the geometry, and relay.h the light samples. */
#pragma once

#include "wavefront/volume_stacks.h"

/* Whether its latest stretch is through more portals than light samples follow. Photons then take
 * their place, as they do behind a mirror. */
KERNEL bool is_beyond_routes(const Scene *scene, const Path *path) {
    return path->portals > scene->max_route_depth;
}

/* How much larger the path's present place is than where it started. */
KERNEL float portal_scale(const Wavefront *wavefront, int32_t slot) {
    return wavefront->job->scene->count.portals > 0 ? wavefront->portal_states[slot].scale_factor
                                                    : 1;
}

KERNEL void lose(Wavefront *wavefront, Path *path) {
    path->object = NONE, path->is_lost = true, path->throughput = flat(0);
    wavefront->counts.lost++;
}

KERNEL void amplify(Path *path, PortalState *state, float gain) {
    path->throughput = times(path->throughput, gain);
    path->roulette_scale /= gain;
    state->gain *= gain;
}

/* Light at an outlet both goes on and comes out of the window. A photon does one of the two, and
 * the more often it has been copied the likelier it is to be again, or an endless corridor would
 * double its power at every turn. */
KERNEL bool is_copied(Wavefront *wavefront, int32_t slot, int32_t crossed) {
    Path *path = &wavefront->paths[slot];
    PortalState *state = &wavefront->portal_states[slot];
    float stays = 1 / (float)(state->copies + 2);
    bool copied = sample_1d(reseed(path->sampler, (uint32_t)crossed),
                            dimension(wavefront->depth, DIM_PORTAL)) >= stays;
    amplify(path, state, 1 / (copied ? 1 - stays : stays));
    state->copies += copied;
    return copied;
}

/* Lengths and areas that the path remembers, in the units of the far side. */
KERNEL void rescale(Wavefront *wavefront, Path *path, PortalState *state, float scale_factor) {
    path->travelled *= scale_factor;
    state->scale_factor *= scale_factor;
    if (wavefront->is_light_path) {
        amplify(path, state, scale_factor * scale_factor);
        path->photon.other_pdfs *= scale_factor * scale_factor;
        path->photon.strayed *= scale_factor;
        return;
    }
    CameraPathState *view = &path->camera;
    view->footprint *= scale_factor, view->blur_radius *= scale_factor,
        view->max_blur_radius *= scale_factor;
    view->merge_eta *= scale_factor * scale_factor;
}

/* Sends a path on from the far side, where `relocate` must then find its medium. False if it is
 * lost instead. */
STAGE bool pass_portal(Wavefront *wavefront, int32_t slot, const Portal *portal, Vec3 point) {
    Path *path = &wavefront->paths[slot];
    PortalState *state = &wavefront->portal_states[slot];
    PortalExit e = exit_portal(portal, point, path->direction);
    rescale(wavefront, path, state, portal->mapping.scale_factor);
    state->depth++;
    bool is_circling = detects_cycle(&state->checkpoint, e, ++path->portals, portal->clearance);
    if ((is_circling && !wavefront->job->scene->scatters && portal->kind != PORTAL_OUTLET) ||
        path->portals > MAX_PORTALS ||
        !(state->scale_factor > 1e-9f && state->scale_factor < 1e9f)) {
        lose(wavefront, path);
        return false;
    }
    path->from = map_point(&portal->mapping, path->from);
    path->direction = e.direction;
    path->travelled += e.step;
    wavefront->moved[wavefront->moved_count++] = wavefront->rays.count;
    push_ray(&wavefront->rays, slot, e.origin, e.direction, FAR);
    return true;
}
