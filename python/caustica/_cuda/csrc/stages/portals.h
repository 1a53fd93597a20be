/* Paths through portals. kernel/portal.h has the geometry, and relay.h the light samples. */
#pragma once

#include "stages/locate.h"

/* Whether its latest stretch is through more portals than light samples follow. Photons then take
 * their place, as they do behind a mirror. */
KERNEL bool is_past_routes(const Scene *scene, const Path *path) {
    return path->portals > scene->route_depth;
}

/* How much larger the path's present place is than where it started. */
KERNEL float zoom_of(const Wave *wave, int32_t slot) {
    return wave->job->scene->count.portals > 0 ? wave->journeys[slot].zoom : 1;
}

KERNEL void lose(Wave *wave, Path *path) {
    path->object = NONE, path->is_lost = true, path->throughput = flat(0);
    wave->counts.lost++;
}

KERNEL void amplify(Path *path, Journey *journey, float gain) {
    path->throughput = times(path->throughput, gain);
    path->strength /= gain;
    journey->gain *= gain;
}

/* Light at an outlet both goes on and comes out of the window. A photon does one of the two, and
 * the more often it has been copied the likelier it is to be again, or an endless corridor would
 * double its power at every turn. */
KERNEL bool is_copied(Wave *wave, int32_t slot, int32_t crossed) {
    Path *path = &wave->paths[slot];
    Journey *journey = &wave->journeys[slot];
    float stays = 1 / (float)(journey->copies + 2);
    bool copied =
        draw(retry(path->sampler, (uint32_t)crossed), dimension(wave->depth, FOR_PORTAL)) >= stays;
    amplify(path, journey, 1 / (copied ? 1 - stays : stays));
    journey->copies += copied;
    return copied;
}

/* Lengths and areas that the path remembers, in the units of the far side. */
KERNEL void rescale(Wave *wave, Path *path, Journey *journey, float zoom) {
    path->travelled *= zoom;
    journey->zoom *= zoom;
    if (wave->carries_light) {
        amplify(path, journey, zoom * zoom);
        path->photon.rivals *= zoom * zoom;
        path->photon.strayed *= zoom;
        return;
    }
    ViewState *view = &path->view;
    view->footprint *= zoom, view->haze *= zoom, view->widest_haze *= zoom;
    view->catchment *= zoom * zoom;
}

/* Sends a path on from the far side, where `relocate` must then find its medium. False if it is
 * lost instead. */
STAGE bool go_through(Wave *wave, int32_t slot, const Portal *portal, Vec3 point) {
    Path *path = &wave->paths[slot];
    Journey *journey = &wave->journeys[slot];
    Emergence e = emerge(portal, point, path->direction);
    rescale(wave, path, journey, portal->leap.zoom);
    journey->depth++;
    bool is_circling = goes_round(&journey->mark, e, ++path->portals, portal->clearance);
    if ((is_circling && !wave->job->scene->scatters && portal->kind != PORTAL_OUTLET) ||
        path->portals > MAX_PORTALS || !(journey->zoom > 1e-9f && journey->zoom < 1e9f)) {
        lose(wave, path);
        return false;
    }
    path->from = leap_point(&portal->leap, path->from);
    path->direction = e.direction;
    path->travelled += e.step;
    wave->moved[wave->moved_count++] = wave->rays.count;
    push_ray(&wave->rays, slot, e.origin, e.direction, FAR);
    return true;
}
