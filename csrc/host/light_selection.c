#include "host/light_selection.h"

#include <stdlib.h>

#include "lights/emission.h"

/* The initial probabilities' weight in the learned ones, for lights that the pilot pass missed. */
#define INITIAL_FRACTION 0.2

/* With fewer shadow rays than this, a light's visibility is too uncertain to use. */
#define MIN_SHADOW_RAYS 8

/* Turns the weights in cdf[1...count] into a cdf. */
static void weights_to_cdf(float *cdf, int32_t count) {
    double total = 0, sum = 0;
    for (int32_t i = 1; i <= count; i++)
        total += cdf[i];
    for (int32_t i = 1; i <= count; i++) {
        sum += cdf[i];
        cdf[i] = (float)(sum / total);
    }
}

static void set_group_probabilities(LightSelection *selection) {
    for (int32_t i = 0; i < selection->count; i++) {
        int32_t first = i - i % LIGHT_GROUP_SIZE;
        float group = selection->cdf[mini(first + LIGHT_GROUP_SIZE, selection->count)] -
                      selection->cdf[first];
        selection->groups[i / LIGHT_GROUP_SIZE].probability[i % LIGHT_GROUP_SIZE] =
            (selection->cdf[i + 1] - selection->cdf[i]) / maxf(group, TINY);
    }
}

static void set_light_bounds(LightGroup *g, int32_t k, const Scene *scene, const Light *light) {
    LightBounds b = light_bounds(scene, light);
    g->x[k] = b.center.x, g->y[k] = b.center.y, g->z[k] = b.center.z;
    g->axis_x[k] = b.axis.x, g->axis_y[k] = b.axis.y, g->axis_z[k] = b.axis.z;
    g->cos_cone[k] = b.cos_cone, g->beam_radius2[k] = b.beam_radius2;
    g->falloff[k] = b.falloff, g->size2[k] = b.size2;
    g->irradiance_scale[k] = is_sampled(light) ? light->irradiance_scale : 0;
}

/* An equal mixture of the lights' selection weights and a uniform distribution. */
bool light_selection_init(LightSelection *selection, const Scene *scene) {
    double total = 0;
    *selection = (LightSelection){.count = scene->count.lights};
    for (int32_t i = 0; i < selection->count; i++) {
        selection->sampled += is_sampled(&scene->lights[i]);
        total += is_sampled(&scene->lights[i]) ? scene->lights[i].selection_weight : 0;
    }
    if (selection->sampled == 0)
        return true;
    size_t count = (size_t)selection->count;
    selection->cdf = calloc(count + 1, sizeof(float));
    selection->initial_cdf = calloc(count + 1, sizeof(float));
    selection->groups = calloc(count / LIGHT_GROUP_SIZE + 1, sizeof(LightGroup));
    if (!selection->cdf || !selection->initial_cdf || !selection->groups) {
        light_selection_free(selection);
        return false;
    }
    for (int32_t i = 0; i < selection->count; i++) {
        const Light *light = &scene->lights[i];
        selection->initial_cdf[i + 1] =
            is_sampled(light) ? (float)(light->selection_weight / total + 1.0 / selection->sampled)
                              : 0;
        set_light_bounds(&selection->groups[i / LIGHT_GROUP_SIZE], i % LIGHT_GROUP_SIZE, scene,
                         light);
    }
    weights_to_cdf(selection->initial_cdf, selection->count);
    memcpy(selection->cdf, selection->initial_cdf, sizeof(float) * (count + 1));
    set_group_probabilities(selection);
    return true;
}

/* The variance is least when a light's probability is proportional to the square root of its second
 * moment. Its irradiance estimate is scaled by its visibility, so that an enclosed light is seldom
 * selected, however bright. */
void light_selection_learn(LightSelection *selection, const LightStatistics *statistics) {
    double total = 0;
    for (int32_t i = 0; i < selection->count; i++)
        total += sqrt(statistics[i].moment);
    if (!(total > 0 && total < INFINITY))
        return;
    for (int32_t i = 0; i < selection->count; i++) {
        double initial = selection->initial_cdf[i + 1] - selection->initial_cdf[i];
        selection->cdf[i + 1] =
            (float)(INITIAL_FRACTION * initial +
                    (1 - INITIAL_FRACTION) * sqrt(statistics[i].moment) / total);
        if (statistics[i].tried >= MIN_SHADOW_RAYS)
            selection->groups[i / LIGHT_GROUP_SIZE].irradiance_scale[i % LIGHT_GROUP_SIZE] *=
                (float)statistics[i].unoccluded / (float)statistics[i].tried;
    }
    weights_to_cdf(selection->cdf, selection->count);
    set_group_probabilities(selection);
}

void light_selection_free(LightSelection *selection) {
    free(selection->cdf);
    free(selection->initial_cdf);
    free(selection->groups);
    *selection = (LightSelection){0};
}
