/* Deferred shading: lamps on a G-buffer, the sky, and the sum of it all. */
#include "realtime/lamp.h"
#include "realtime/screen_tiles.h"
#include "realtime/shader.h"
#include "realtime/viewpoint.h"

/* GGX with Smith's height-correlated shadowing, times the light's cosine. */
KERNEL float gloss(float alpha, Vec3 normal, Vec3 half, float to_eye, float to_light) {
    float a2 = alpha * alpha, cosine = dot(normal, half);
    float facets = a2 / (PI * square(length2(cross(normal, half)) + a2 * cosine * cosine));
    float shadowing = to_light * sqrtf(mix(a2, 1, to_eye * to_eye)) +
                      to_eye * sqrtf(mix(a2, 1, to_light * to_light));
    return 0.5f * facets * to_light / maxf(shadowing, TINY);
}

/* A highlight is no sharper than its lamp is wide, nor than this, or it would fall between pixels.
 */
#define LEAST_ALPHA 0.004f

#define LIGHT(X)                                                                                   \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, position)                                                                        \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, specular)                                                                        \
    X(EACH, float, grazing)                                                                        \
    X(EACH, float, roughness)                                                                      \
    X(EACH, float, ior)                                                                            \
    X(TABLE, Lamp, lamps)                                                                          \
    X(OUT, Vec3, irradiance)                                                                       \
    X(OUT, Vec3, highlights)

/* A point of a surface, and the light that it has had so far. */
typedef struct {
    Vec3 position, normal, toward, specular;
    float grazing, roughness, ior;
    Vec3 irradiance, highlights;
} Lit;

#define UNLIT(in, i)                                                                               \
    {(in)->position[i],  (in)->normal[i], (in)->toward[i], (in)->specular[i], (in)->grazing[i],    \
     (in)->roughness[i], (in)->ior[i],    {0, 0, 0},       {0, 0, 0}}

KERNEL void add_lamp(Lit *p, const Lamp *lamp, float fade) {
    Arrival light = arrival_from(lamp, p->position);
    float cosine = dot(p->normal, light.toward), strength = fade * light.strength;
    if (!(cosine > 0 && strength > 0))
        return;
    p->irradiance = advance(p->irradiance, lamp->color, strength * cosine);
    if (!(p->ior > 0 || max_component(p->specular) > 0))
        return;
    Vec3 half = normalize(add(p->toward, light.toward));
    float alpha = maxf(maxf(p->roughness, 0.5f * light.spread), LEAST_ALPHA);
    Vec3 share = reflectance_of(p->specular, p->grazing, p->ior, dot(half, p->toward));
    float to_eye = maxf(dot(p->normal, p->toward), 1e-3f);
    p->highlights = advance(p->highlights, mul3(lamp->color, share),
                            strength * gloss(alpha, p->normal, half, to_eye, cosine));
}

SHADER(light, LIGHT) {
    if (in->object[at.index] < 0)
        return;
    Lit p = UNLIT(in, at.index);
    for (int32_t n = 0; n < in->lamps.count; n++)
        add_lamp(&p, &in->lamps.rows[n], 1);
    in->irradiance[at.index] = p.irradiance, in->highlights[at.index] = p.highlights;
}

/* Only the lamps that the pixel's tile lists. Each fades by 1 - (distance / range)^4, which nowhere
 * takes more than the lamp would give at its range. */
#define TILED_LIGHT(X)                                                                             \
    LIGHT(X) X(TABLE, float, ranges)                                                               \
    TILE_LISTS(X)
SHADER(tiled_light, TILED_LIGHT) {
    if (in->object[at.index] < 0)
        return;
    Lit p = UNLIT(in, at.index);
    TileList list = TILE_LIST(in, at);
    for (int32_t k = list.first; k < list.end; k++) {
        int32_t n = in->tile_items.rows[k];
        if (n < 0 || n >= mini(in->lamps.count, in->ranges.count))
            continue;
        const Lamp *lamp = &in->lamps.rows[n];
        float gone = length2(sub(p.position, lamp->position)) / square(in->ranges.rows[n]);
        if (gone < 1)
            add_lamp(&p, lamp, 1 - square(gone));
    }
    in->irradiance[at.index] = p.irradiance, in->highlights[at.index] = p.highlights;
}

/* A lat-long map, whose centre column lies along `center`. Nothing comes along a zero direction. */
#define SKY(X)                                                                                     \
    X(EACH, Vec3, direction)                                                                       \
    X(MAP, Vec3, map)                                                                              \
    X(VALUE, Vec2, center)                                                                         \
    X(OUT, Vec3, radiance)
SHADER(sky, SKY) {
    Vec3 d = in->direction[at.index];
    if (length2(d) == 0)
        return;
    if (in->map.width == 1 && in->map.height == 1) {
        in->radiance[at.index] = texel3(&in->map, 0, 0);
        return;
    }
    Vec2 c = in->center;
    float u = 0.5f - atan2_turns(d.x * c.x + d.y * c.y, d.y * c.x - d.x * c.y), rgb[3];
    float y = 2 * atan2_turns(d.z, sqrtf(d.x * d.x + d.y * d.y)) * (float)in->map.height;
    filter_map(&in->map, u * (float)in->map.width, clampf(y, 0.5f, (float)in->map.height - 0.5f), 0,
               true, 3, rgb);
    in->radiance[at.index] = vec3(rgb[0], rgb[1], rgb[2]);
}

#define MIRROR(X)                                                                                  \
    X(EACH, Vec3, normal)                                                                          \
    X(EACH, Vec3, true_normal)                                                                     \
    X(EACH, Vec3, toward)                                                                          \
    X(EACH, Vec3, specular)                                                                        \
    X(EACH, float, grazing)                                                                        \
    X(EACH, float, ior)                                                                            \
    X(OUT, Vec3, direction)                                                                        \
    X(OUT, Vec3, reflectance)
SHADER(mirror, MIRROR) {
    int64_t i = at.index;
    if (!(in->ior[i] > 0 || max_component(in->specular[i]) > 0))
        return;
    Vec3 direction = reflect(in->toward[i], in->normal[i]);
    in->direction[i] =
        dot(direction, in->true_normal[i]) < 0 ? mirror(direction, in->true_normal[i]) : direction;
    in->reflectance[i] = reflectance_of(in->specular[i], in->grazing[i], in->ior[i],
                                        fabsf(dot(in->normal[i], in->toward[i])));
}

/* A surface's own light: all that it does not reflect from afar or let through. What a coat
 * reflects never reaches the base. */
#define OWN_LIGHT(X)                                                                               \
    X(EACH, Vec3, emission)                                                                        \
    X(EACH, Vec3, albedo)                                                                          \
    X(EACH, float, clarity)                                                                        \
    X(EACH, Vec3, irradiance)                                                                      \
    X(EACH, Vec3, highlights)                                                                      \
    X(EACH, Vec3, reflectance)                                                                     \
    X(OUT, Vec3, color)
SHADER(own_light, OWN_LIGHT) {
    int64_t i = at.index;
    Vec3 base = mul3(in->albedo[i], sub(vec3(1, 1, 1), in->reflectance[i]));
    in->color[i] = advance(add(in->emission[i], in->highlights[i]), mul3(base, in->irradiance[i]),
                           (1 - in->clarity[i]) / PI);
}

/* Where there is no object, what was there stays. */
#define COMBINE(X)                                                                                 \
    X(EACH, int32_t, object)                                                                       \
    X(EACH, Vec3, own)                                                                             \
    X(EACH, Vec3, reflectance)                                                                     \
    X(EACH, Vec3, reflected)                                                                       \
    X(EACH, float, clarity)                                                                        \
    X(EACH, Vec3, refracted)                                                                       \
    X(EACH, Vec3, behind)                                                                          \
    X(OUT, Vec3, color)
SHADER(combine, COMBINE) {
    int64_t i = at.index;
    Vec3 color = add(in->own[i], mul3(in->reflectance[i], in->reflected[i]));
    Vec3 through = scale(sub(vec3(1, 1, 1), in->reflectance[i]), in->clarity[i]);
    in->color[i] = in->object[i] < 0 ? in->behind[i] : add(color, mul3(through, in->refracted[i]));
}

/* For a picture: the unit direction of each pixel's ray, and that reversed. */
#define EYE_RAYS(X)                                                                                \
    X(VALUE, Viewpoint, viewpoint)                                                                 \
    X(OUT, Vec3, direction)                                                                        \
    X(OUT, Vec3, toward)
SHADER(eye_rays, EYE_RAYS) {
    in->direction[at.index] = film_ray(&in->viewpoint, (float)at.x + 0.5f, (float)at.y + 0.5f);
    in->toward[at.index] = negate(in->direction[at.index]);
}
