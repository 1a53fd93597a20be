#include "host/light_selection.h"

#include "lights/emission.h"

#include <stdlib.h>

/* What is left to the first guess, for the lights whose work the survey missed. */
#define GUESS_SHARE 0.2

/* Turns the weights in cdf[1...count] into a cdf. */
static void accumulate(float *cdf, int32_t count) {
    double total = 0, sum = 0;
    for (int32_t i = 1; i <= count; i++)
        total += cdf[i];
    for (int32_t i = 1; i <= count; i++) {
        sum += cdf[i];
        cdf[i] = (float)(sum / total);
    }
}

static void share_within_groups(LightSelection *choice) {
    for (int32_t i = 0; i < choice->count; i++) {
        int32_t first = i - i % LIGHT_GROUP_SIZE;
        float group =
            choice->cdf[mini(first + LIGHT_GROUP_SIZE, choice->count)] - choice->cdf[first];
        choice->groups[i / LIGHT_GROUP_SIZE].probability[i % LIGHT_GROUP_SIZE] =
            (choice->cdf[i + 1] - choice->cdf[i]) / maxf(group, TINY);
    }
}

static void describe(LightGroup *g, int32_t k, const Scene *scene, const Light *light) {
    LightBounds b = light_bounds(scene, light);
    g->x[k] = b.center.x, g->y[k] = b.center.y, g->z[k] = b.center.z;
    g->axis_x[k] = b.axis.x, g->axis_y[k] = b.axis.y, g->axis_z[k] = b.axis.z;
    g->cos_cone[k] = b.cos_cone, g->beam_radius2[k] = b.beam_radius2;
    g->falloff[k] = b.falloff, g->size2[k] = b.size2;
    g->irradiance_scale[k] = is_sampled(light) ? light->irradiance_scale : 0;
}

/* Half by each light's own guess, and half evenly. */
bool light_selection_init(LightSelection *choice, const Scene *scene) {
    double total = 0;
    *choice = (LightSelection){.count = scene->count.lights};
    for (int32_t i = 0; i < choice->count; i++) {
        choice->sampled += is_sampled(&scene->lights[i]);
        total += is_sampled(&scene->lights[i]) ? scene->lights[i].selection_weight : 0;
    }
    if (choice->sampled == 0)
        return true;
    size_t count = (size_t)choice->count;
    choice->cdf = calloc(count + 1, sizeof(float));
    choice->initial_cdf = calloc(count + 1, sizeof(float));
    choice->groups = calloc(count / LIGHT_GROUP_SIZE + 1, sizeof(LightGroup));
    if (!choice->cdf || !choice->initial_cdf || !choice->groups) {
        light_selection_free(choice);
        return false;
    }
    for (int32_t i = 0; i < choice->count; i++) {
        const Light *light = &scene->lights[i];
        choice->initial_cdf[i + 1] =
            is_sampled(light) ? (float)(light->selection_weight / total + 1.0 / choice->sampled)
                              : 0;
        describe(&choice->groups[i / LIGHT_GROUP_SIZE], i % LIGHT_GROUP_SIZE, scene, light);
    }
    accumulate(choice->initial_cdf, choice->count);
    memcpy(choice->cdf, choice->initial_cdf, sizeof(float) * (count + 1));
    share_within_groups(choice);
    return true;
}

/* The variance is least when a light's chance follows the root of its second moment. A light that
 * was often tried and never seen is shut away, however bright. */
void light_selection_learn(LightSelection *choice, const LightStatistics *notes) {
    double total = 0;
    for (int32_t i = 0; i < choice->count; i++)
        total += sqrt(notes[i].moment);
    if (!(total > 0 && total < INFINITY))
        return;
    for (int32_t i = 0; i < choice->count; i++) {
        double guess = choice->initial_cdf[i + 1] - choice->initial_cdf[i];
        choice->cdf[i + 1] =
            (float)(GUESS_SHARE * guess + (1 - GUESS_SHARE) * sqrt(notes[i].moment) / total);
        if (notes[i].tried >= 8)
            choice->groups[i / LIGHT_GROUP_SIZE].irradiance_scale[i % LIGHT_GROUP_SIZE] *=
                (float)notes[i].unoccluded / (float)notes[i].tried;
    }
    accumulate(choice->cdf, choice->count);
    share_within_groups(choice);
}

void light_selection_free(LightSelection *choice) {
    free(choice->cdf);
    free(choice->initial_cdf);
    free(choice->groups);
    *choice = (LightSelection){0};
}
