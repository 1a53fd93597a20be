/* From one turn of a path to the next: through media, portals, and surfaces that bend nothing.
 * Camera paths and photons all travel this way. */
#pragma once

#include "stages/foam.h"
#include "stages/portals.h"

/* Sets a path going, outside all glass. */
KERNEL Path *start_path_at(Wave *wave, int32_t slot, Sampler sampler, int32_t bin, float within) {
    Path *path = &wave->paths[slot];
    path->throughput = flat(1);
    path->sampler = sampler;
    path->bin = bin & (BINS - 1);
    path->within = within;
    path->strength = 1;
    path->medium = VACUUM;
    path->dispersed = path->is_lost = false;
    if (wave->job->scene->count.portals > 0)
        wave->journeys[slot] = MAKE(Journey, .zoom = 1, .gain = 1);
    wave->interiors[slot].count = 0;
    return path;
}

/* `hero` is in [0, 1), across the pass's band. */
KERNEL Path *start_path(Wave *wave, int32_t slot, Sampler sampler, float hero) {
    const Pass *pass = &wave->job->pass;
    float place = minf(pass->band_low + hero * pass->band_width, BELOW_ONE) * BINS;
    return start_path_at(wave, slot, sampler, (int32_t)place, place - floorf(place));
}

KERNEL void send(Wave *wave, int32_t slot, Vec3 origin, Vec3 direction, float travelled) {
    Path *path = &wave->paths[slot];
    path->from = origin;
    path->direction = direction;
    path->travelled = travelled;
    path->portals = 0;
    push_ray(&wave->rays, slot, origin, direction, FAR);
}

/* For photons that have just been sent, the first `local` of them from lights that are not distant.
 * Among endless fields, the rest are dropped unless their light can be seen: see head_start. */
STAGE void start_photons(Wave *wave, int32_t local) {
    const Scene *scene = wave->job->scene;
    Rays *rays = &wave->rays, *probes = &wave->probes;
    locate(wave, local);
    if (!scene->is_endless)
        return;
    probes->count = 0;
    for (int32_t i = local; i < rays->count; i++)
        push_ray(probes, rays->owner[i], get3(&rays->origin, i), negate(get3(&rays->direction, i)),
                 FAR);
    cast_shadows(wave, probes);
    rays->count = local;
    for (int32_t i = 0; i < probes->count; i++) {
        Path *path = &wave->paths[probes->owner[i]];
        path->is_lost = probes->t[i] < 0;
        path->throughput = attenuate(scene, VACUUM, path->bin, path->from, negate(path->direction),
                                     FAR, path->throughput);
        if (!path->is_lost)
            push_ray(rays, probes->owner[i], path->from, path->direction, FAR);
    }
}

/* What a medium does to a path. */
typedef enum {
    FADING,     /* dims it, by absorption and scattering alike */
    SCATTERING, /* turns it at random points, and dims it by absorption */
    COLLIDING,  /* stops it at random points, to be turned or absorbed there */
    MEASURING,  /* dims it, but not on its way out of the scene; and it passes foam by, and stops at
                   portals */
} Passage;

KERNEL Stretch stretch_of(const Wave *wave, int32_t i) {
    const Rays *rays = &wave->rays;
    const Path *path = &wave->paths[rays->owner[i]];
    return stretch_in(wave->job->scene, path->medium, path->bin, get3(&rays->origin, i),
                      get3(&rays->direction, i), rays->t[i]);
}

/* Whether the path stops in its medium, short of the hit of ray i. */
KERNEL bool cross_medium(Wave *wave, Path *path, int32_t i, Passage passage, int32_t crossed) {
    const Material *medium = &wave->job->scene->materials[path->medium];
    if (!(absorbs(medium) || scatters(medium)) || (passage == MEASURING && path->object == NONE))
        return false;
    Stretch s = stretch_of(wave, i);
    Spectrum albedo = flat(1);
    if (passage == COLLIDING) {
        albedo = flat(s.scattering.at[0] / maxf(s.extinction.at[0], TINY));
        s.scattering = s.extinction;
    } else if (passage != SCATTERING || !scatters(medium)) {
        path->throughput = product(path->throughput, transmittance(s.extinction, s.length));
        return false;
    }
    Flight f =
        fly(s, path->throughput,
            draw_pair(retry(path->sampler, (uint32_t)crossed), dimension(wave->depth, FOR_FLIGHT)));
    path->throughput = product(path->throughput, f.weight);
    if (!f.scattered)
        return false;
    Vec3 back = negate(path->direction);
    path->object = IN_MEDIUM;
    path->material = path->medium;
    path->paint.color = albedo;
    path->travelled += s.start + f.t;
    path->surface = MAKE(Surface, advance(s.origin, s.direction, f.t), back, back, vec2(0, 0), 0);
    return true;
}

/* Whether the path on ray i has gone on, from the portal that it hit or past it. */
STAGE bool meet_portal(Wave *wave, int32_t i, Surface s, int32_t crossed) {
    const Scene *scene = wave->job->scene;
    int32_t slot = wave->rays.owner[i];
    Path *path = &wave->paths[slot];
    const Portal *portal = portal_for(scene, path->object, path->direction, wave->carries_light);
    if (scene->portals[scene->objects[path->object].portal].kind == PORTAL_OUTLET &&
        !(portal && is_copied(wave, slot, crossed))) {
        pass_through(&wave->rays, i, s, FAR);
        return true;
    }
    return portal && go_through(wave, slot, portal, s.position);
}

/* Whether the path stops on ray i; if not, the ray goes on. */
KERNEL bool arrive(Wave *wave, Path *path, int32_t i, Passage passage, int32_t crossed) {
    const Scene *scene = wave->job->scene;
    Rays *rays = &wave->rays;
    path->object = rays->object[i];
    if (scene->has_media && cross_medium(wave, path, i, passage, crossed))
        return true;
    if (path->object == NONE) {
        path->is_lost = wave->job->scene->count.fields > 0 && rays->is_lost[i];
        if (path->is_lost || (passage != MEASURING && is_in_water(wave, rays->owner[i])))
            path->throughput = flat(0); /* however clear, the deep sends nothing back */
        return true;
    }
    Surface s = surface_of(rays, i);
    path->part = rays->part[i];
    path->material = material_hit(scene, rays, i);
    path->clearance = rays->t[i];
    path->travelled += rays->t[i];
    path->entering = dot(s.normal, path->direction) < 0;
    if (scene->count.portals > 0 && scene->objects[path->object].portal != NONE) {
        if (passage != MEASURING && meet_portal(wave, i, s, crossed))
            return false;
    } else if (scene->has_foam && path->part == PART_FOAM &&
               scene->materials[path->material].foam != NONE) {
        path->material = scene->materials[path->material].foam;
    } else if (is_glass(scene, path->object)) {
        Interior *interior = &wave->interiors[rays->owner[i]];
        path->interface = interface_at(scene, interior, path->object, path->entering);
        if (is_matched(scene, path->interface)) {
            cross_surface(wave, interior, path->object, path->entering);
            path->medium = path->interface.beyond;
            pass_through(rays, i, s, FAR);
            return false;
        }
    }
    float side = pick(path->entering, 1, -1);
    s.normal = scale(s.normal, side);
    s.shading = scale(s.shading, side);
    path->surface = s;
    return true;
}

/* Foam that lies inside a glass of higher rank is not there. */
STAGE void froth(Wave *wave) {
    Rays *rays = &wave->rays;
    uint32_t bits[WAVE];
    for (int32_t i = 0; i < rays->count; i++) {
        bool hidden =
            wave->interiors[rays->owner[i]].count > 0 && !is_in_water(wave, rays->owner[i]);
        bits[i] = hidden ? 0
                         : draw_bits(wave->paths[rays->owner[i]].sampler,
                                     dimension(wave->depth, FOR_FOAM));
    }
    find_foam(casting_of(wave), rays, bits, &wave->probes);
}

STAGE void count_by_depth(Wave *wave) {
    for (int32_t i = 0; i < wave->rays.count; i++)
        count_portal_depth(wave,
                           mini(wave->journeys[wave->rays.owner[i]].depth, PORTAL_DEPTHS - 1));
}

/* One cast of the rays, on their way to the next points that turn or end their paths. */
typedef struct {
    Passage passage;
    bool is_coherent;
    int32_t crossed; /* surfaces and portals, since the last turn */
} Leg;

STAGE Leg first_leg(Wave *wave, bool is_coherent, Passage passage) {
    wave->arrived_count = 0;
    wave->depth++;
    return MAKE(Leg, passage, is_coherent, 0);
}

/* False if no ray is left. */
STAGE bool cast_leg(Wave *wave, Leg leg) {
    if (!goes_on(wave, &wave->rays, leg.crossed))
        return false;
    Casting casting = casting_of(wave);
    casting.is_coherent = leg.is_coherent, casting.is_light = wave->carries_light;
    casting.mixes_paints = leg.passage != MEASURING;
    cast_counted(wave, casting, &wave->rays);
    if (wave->job->scene->count.portals > 0 && !wave->carries_light && !wave->survey)
        count_by_depth(wave);
    if (wave->job->scene->has_foam && leg.passage != MEASURING)
        froth(wave);
    return true;
}

STAGE Leg end_leg(Wave *wave, Leg leg) {
    Rays *rays = &wave->rays;
    for (int32_t i = 0, count = drain(rays); i < count; i++) {
        int32_t slot = rays->owner[i];
        if (arrive(wave, &wave->paths[slot], i, leg.passage, leg.crossed))
            wave->arrived[wave->arrived_count++] = slot;
    }
    if (wave->job->scene->count.portals > 0 && wave->moved_count > 0)
        relocate(wave);
    return MAKE(Leg, leg.passage, leg.is_coherent, leg.crossed + 1);
}

/* Takes every ray to the next point that turns or ends its path, or out of the scene, and lists the
 * paths in wave->arrived. The loop's body sees wave->rays when they have been cast, while their
 * paths are still as they set out. */
#define EACH_LEG(wave, is_coherent, passage)                                                       \
    for (Leg leg = first_leg(wave, is_coherent, passage); cast_leg(wave, leg);                     \
         leg = end_leg(wave, leg))

STAGE void travel(Wave *wave, Passage passage) {
    EACH_LEG (wave, false, passage)
        continue;
}
