/* A rectangular irradiance sensor that counts the light paths crossing it from the front, and
 * disturbs nothing.
 *
 * Specular-indirect light is that whose last vertex is in a medium, or is specular and follows a
 * rough one, as from a pool's floor by way of its surface. Light paths cannot connect to the sensor
 * along those, and seldom hit a small one. So unless its source is narrow, such light is left to an
 * irradiance meter (cameras/models/irradiance_meter.h) with `only_specular_indirect`. */
#pragma once

#include "scene/tables.h"

typedef struct {
    Vec3 center;
    Axes axes; /* unit: right, up and the normal */
    Vec2 half; /* of its size */
    int32_t width, height;
} Sensor;

KERNEL float sensor_area(const Sensor *s) { return 4 * s->half.x * s->half.y; }

/* Coordinates in its plane, within [-1, 1] for a point on it. */
KERNEL Vec2 sensor_uv(const Sensor *s, Vec3 p) {
    Vec3 offset = sub(p, s->center);
    return vec2(dot(offset, s->axes.x) / s->half.x, dot(offset, s->axes.y) / s->half.y);
}

KERNEL int32_t sensor_column(float uv, int32_t cells) {
    return mini((int32_t)(clampf(0.5f + 0.5f * uv, 0, 1) * (float)cells), cells - 1);
}

/* The pixel's index, row by row from the top left. */
KERNEL int64_t sensor_cell(const Sensor *s, Vec3 p) {
    Vec2 uv = sensor_uv(s, p);
    return (int64_t)sensor_column(-uv.y, s->height) * s->width + sensor_column(uv.x, s->width);
}

KERNEL Vec3 sensor_point(const Sensor *s, Vec2 u) {
    return advance(advance(s->center, s->axes.x, (2 * u.x - 1) * s->half.x), s->axes.y,
                   (2 * u.y - 1) * s->half.y);
}

KERNEL float sensor_height(const Sensor *s, Vec3 p) { return dot(sub(p, s->center), s->axes.z); }

/* How far a ray goes before it crosses the sensor's plane from the front; FAR if it never does. */
KERNEL float sensor_distance(const Sensor *s, Vec3 origin, Vec3 direction) {
    float height = sensor_height(s, origin), fall = -dot(direction, s->axes.z);
    return selectf((height > 0) & (fall > 0), minf(height / fall, FAR), FAR);
}

/* The solid-angle pdf of a uniform point on it, seen along `direction` from `distance` away.
 */
KERNEL float sensor_pdf(const Sensor *s, Vec3 direction, float distance) {
    return minf(distance * distance / maxf(-dot(direction, s->axes.z) * sensor_area(s), TINY),
                1e30f);
}

/* The response of each of the scene's channels to one of a path's wavelengths. */
KERNEL const float *responses_at(const Scene *scene, int32_t bin, int wavelength) {
    return scene->responses +
           (int64_t)((bin + wavelength * (BINS / WAVELENGTHS)) % BINS) * scene->channels;
}

/* Adds light at the wavelengths of `bin` to each of the scene's channels. */
KERNEL void add_responses(const Scene *scene, int32_t bin, Spectrum light, float *sums) {
    for (int h = 0; h < WAVELENGTHS; h++) {
        const float *row = responses_at(scene, bin, h);
        NOT_UNROLLED
        for (int32_t c = 0; light.at[h] != 0 && c < scene->channels; c++)
            sums[c] += light.at[h] * row[c] * (1.f / WAVELENGTHS);
    }
}
