/* Lat-long maps of distant radiance. Row 0 is +z, and the map is not mirrored seen from inside. */
#pragma once

#include "math/warp.h"
#include "scene/texture.h"

/* Map coordinates in [0, 1]^2 from the top left, for a ray that leaves along d. */
KERNEL Vec2 environment_uv(const Light *light, Vec3 d) {
    Vec3 c = light->direction;
    return vec2(
        clampf(0.5f - atan2_turns(d.x * c.x + d.y * c.y, d.y * c.x - d.x * c.y), 0, BELOW_ONE),
        clampf(2 * atan2_turns(d.z, sqrtf(d.x * d.x + d.y * d.y)), 0, BELOW_ONE));
}

KERNEL Vec3 environment_rgb(const Scene *scene, const Light *light, Vec2 uv) {
    const Texture *t = &scene->textures[light->color.texture];
    return filter_texels(scene, t, uv.x * (float)t->width, uv.y * (float)t->height, true);
}

/* Where a row's cdf starts, from the start of the light's. */
KERNEL int32_t row_start(const Texture *t, int32_t row) {
    return t->height + 1 + row * (t->width + 1);
}

KERNEL float texel_pdf(const Texture *t, float probability, float sine) {
    return probability * (float)t->width * (float)t->height / (2 * PI * PI * maxf(sine, 1e-6f));
}

/* Per solid angle. */
KERNEL float environment_pdf(const Scene *scene, const Light *light, Vec3 d, Vec2 uv) {
    if (light->cdf == NONE)
        return 0;
    const Texture *t = &scene->textures[light->color.texture];
    int32_t row = mini((int32_t)(uv.y * (float)t->height), t->height - 1);
    int32_t column = mini((int32_t)(uv.x * (float)t->width), t->width - 1);
    const float *rows = scene->cdfs + light->cdf, *columns = rows + row_start(t, row);
    float probability = (rows[row + 1] - rows[row]) * (columns[column + 1] - columns[column]);
    return texel_pdf(t, probability, sqrtf(d.x * d.x + d.y * d.y));
}

typedef struct {
    Vec3 direction; /* toward the sky */
    Vec2 uv;
    float pdf;
} EnvironmentSample;

KERNEL EnvironmentSample sky_sample(const Light *light, const Texture *t, DiscreteSample row,
                                    DiscreteSample column) {
    Vec2 uv = vec2(((float)column.index + column.remapped) / (float)t->width,
                   ((float)row.index + row.remapped) / (float)t->height);
    Vec2 polar = cos_sin_turns(0.5f * uv.y), around = cos_sin_turns(uv.x);
    float x = -around.x * polar.y, y = around.y * polar.y;
    Vec3 c = light->direction;
    EnvironmentSample s = {vec3(x * c.x - y * c.y, x * c.y + y * c.x, polar.x), uv,
                           texel_pdf(t, row.probability * column.probability, polar.y)};
    return s;
}

/* The light must have its cdf. */
KERNEL EnvironmentSample sample_environment(const Scene *scene, const Light *light, Vec2 u) {
    const Texture *t = &scene->textures[light->color.texture];
    const float *rows = scene->cdfs + light->cdf;
    DiscreteSample row = sample_discrete(rows, t->height, u.x);
    return sky_sample(light, t, row,
                      sample_discrete(rows + row_start(t, row.index), t->width, u.y));
}
