/* Lights as a game has them: points and directions. python/caustica/realtime/_lamps.py makes them.
 */
#pragma once

#include "math/warp.h"
#include "shading/fresnel.h"

typedef struct {
    Vec3 position, direction; /* of travel */
    Vec3 color;               /* W/m^2 if it is parallel, or else W/sr */
    float is_parallel;
    float even, facing; /* its shares that go all round, and by the cosine to `direction` */
    float cap, core;    /* 1 - cos(half angle): where a spot ends, and where it starts to fade */
    float radius;       /* of a beam; 0 for the sun */
    float size;         /* the radius of its source; in radians if it is parallel */
} Lamp;

typedef struct {
    Vec3 toward;    /* unit */
    float distance; /* FAR for the sun */
    float strength; /* times the lamp's colour, the irradiance on a plane that faces it */
    float spread;   /* the angular radius of its source */
} Arrival;

KERNEL Arrival arrival_from(const Lamp *lamp, Vec3 point) {
    Vec3 offset = sub(point, lamp->position);
    if (lamp->is_parallel > 0) {
        float along = dot(offset, lamp->direction);
        bool is_lit =
            lamp->radius == 0 ||
            (along > 0 && length2(advance(offset, lamp->direction, -along)) < square(lamp->radius));
        return (Arrival){negate(lamp->direction), lamp->radius == 0 ? FAR : along, is_lit,
                         lamp->size};
    }
    float distance = maxf(length(offset), 1e-12f);
    Vec3 travel = scale(offset, 1 / distance);
    float cap = one_minus_cos_between(travel, lamp->direction);
    float t = clampf((lamp->cap - cap) / maxf(lamp->cap - lamp->core, TINY), 0, 1);
    float share = (lamp->even + lamp->facing * maxf(1 - cap, 0)) * t * t * (3 - 2 * t);
    return (Arrival){negate(travel), distance, share / square(maxf(distance, lamp->size)),
                     minf(lamp->size / distance, 1)};
}

/* The share that a mirror direction gets: Fresnel's if there is an index, and else Schlick's, as
 * far as `grazing` says. */
KERNEL Vec3 reflectance_of(Vec3 specular, float grazing, float ior, float cosine) {
    cosine = clampf(cosine, 0, 1);
    if (ior > 0)
        return scale(vec3(1, 1, 1), fresnel(cosine, ior));
    float rise = grazing * square(square(1 - cosine)) * (1 - cosine);
    return advance(specular, sub(vec3(1, 1, 1), specular), rise);
}
