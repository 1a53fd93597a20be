#include "host/training_round.h"

#include <stdlib.h>

#include "integrators/mis.h"

#define LIGHT_PATHS_PER_CAMERA_PATH 4 /* in a round: a camera path meets many photons */
#define MIN_CAMERA_PATHS 64
#define USES_PER_PATH 8 /* bounds the list of them */

/* Light counts half toward the guide if its rival_value is this times the picture's mean. Otherwise
 * light paths could crowd onto a patch that camera paths render well, and take it from them. */
#define HARD_RIVAL_VALUE 8

#define PILOT_SAMPLE_BITS                                                                          \
    16 /* each number has this many of the sample indices that no pass takes */

/* On one thread, so that the record's sums and lists have a fixed order. */
CameraSums trace_pilot_paths(Render *render, ThreadTeam *team, PilotRecord *record, uint32_t number,
                             int32_t count) {
    const Job *job = &render->job;
    CameraSums sums = {0};
    for (int32_t batch = 0; batch < wavefront_count(count); batch++) {
        Wavefront *wavefront = render_batch(render, team, 0, batch, count);
        if (!wavefront)
            break;
        for (int32_t i = 0; i < wavefront->count; i++) {
            uint32_t index = (number << PILOT_SAMPLE_BITS) + (uint32_t)(batch * WAVEFRONT_SIZE + i);
            Vec2 u = sample_2d(make_sampler(job->seed, index), 0);
            wavefront->pixel[i] = pixel_of(&job->camera, vec2(u.x * (float)job->camera.width,
                                                              u.y * (float)job->camera.height));
            wavefront->sample[i] = ~index;
        }
        wavefront->pilot = record;
        render->entry_points->trace_camera_paths(wavefront);
        wavefront->pilot = NULL;
        for (int32_t i = 0; i < wavefront->count; i++) {
            const Path *path = &wavefront->paths[i];
            double radiance =
                radiance_so_far(path) + mean(path->camera.radiance->traced[LAYER_CAUSTIC]);
            radiance = isfinite(radiance) ? radiance / count : 0;
            sums.radiance += radiance;
            sums.scattered += path->camera.has_rough_vertex || job->scene->scatters ? radiance : 0;
        }
    }
    return sums;
}

Status trace_round(TrainingRound *round, Render *render, ThreadTeam *team, uint32_t number) {
    training_round_free(round);
    render->job.pass.number = ~number; /* a seed that no pass uses */
    round->count = (int32_t)light_wavefront_count(&render->job) * WAVEFRONT_SIZE;
    round->emissions = malloc(sizeof(EmissionRecord) * (size_t)round->count);
    round->credits = calloc((size_t)round->count, sizeof(double));
    round->patch_values = calloc((size_t)round->count, sizeof(float));
    return round->emissions && round->credits && round->patch_values ? run_light_paths(render, team, round->emissions)
                                              : STATUS_NO_MEMORY;
}

/* Some of the picture's mean radiance, and the light path that brought it. */
typedef struct {
    TechniqueSums *technique;
    int32_t path;
    double radiance, rival_value;
    bool has_bounced;
} Share;

static void add_to_sums(TechniqueSums *sums, Share share) {
    sums->radiance += share.radiance, sums->rival_moment += share.radiance * share.rival_value;
    sums->squares += share.radiance * share.radiance;
}

static void credit(TrainingRound *round, Share share, double mean_radiance) {
    if (!(share.radiance > 0 && share.radiance < INFINITY))
        return;
    float patch_value = round->patch_values[share.path];
    if (share.has_bounced && patch_value > 0)
        share.rival_value = fmin(share.rival_value, patch_value);
    add_to_sums(share.technique, share);
    if (share.has_bounced)
        add_to_sums(&round->bounces, share);
    double hardness =
        share.rival_value / (share.rival_value + HARD_RIVAL_VALUE * mean_radiance + TINY);
    *(share.technique == &round->emitter_samples ? &round->emitter_credit
                                                 : &round->credits[share.path]) +=
        share.radiance * hardness;
}

static void credit_splats(TrainingRound *round, const Render *render, double mean_radiance) {
    const Job *job = &render->job;
    double samples = (double)job->pass.spp * job->camera.width * job->camera.height;
    for (int32_t batch = 0; batch < round->count / WAVEFRONT_SIZE; batch++) {
        const SplatList *list = &render->splat_lists[batch];
        for (const Splat *s = list->splats; s < list->splats + list->count; s++)
            credit(round,
                   (Share){s->is_emission ? &round->emitter_samples : &round->splats,
                           batch * WAVEFRONT_SIZE + s->path, mean(s->radiance) / samples,
                           s->rival_value, s->has_bounced},
                   mean_radiance);
    }
}

/* The radiance of a white surface under the photons about this one. A merge finds it with that value,
 * however it was focused there. */
static float patch_value(const PhotonMap *map, int32_t photon) {
    int32_t leaf = photon / PHOTONS_PER_LEAF;
    return map->level[0][leaf / FANOUT].power[leaf % FANOUT] * (float)map->leaf_count *
           map->leaves[leaf].area_pdf / PI;
}

static void set_patch_values(TrainingRound *round, const Render *render) {
    int32_t count = 0;
    for (int32_t batch = 0; batch < round->count / WAVEFRONT_SIZE; batch++)
        count += render->lists[batch].count;
    for (int32_t i = 0; i < count; i++) {
        ListedPhoton listed = listed_photon(&render->map, render->lists, i);
        float *value = &round->patch_values[listed.list * WAVEFRONT_SIZE + listed.photon->path];
        if (!listed.photon->has_bounced)
            *value = maxf(*value, patch_value(&render->map.map, i));
    }
}

static Share share_of_use(TrainingRound *round, const Render *render, PhotonUse use,
                          int32_t paths) {
    ListedPhoton listed = use.technique == TECHNIQUE_BEAMS
                              ? listed_photon(&render->volume_map, render->volume_lists, use.photon)
                              : listed_photon(&render->map, render->lists, use.photon);
    const Photon *p = listed.photon;
    Share share = {&round->merges, listed.list * WAVEFRONT_SIZE + p->path,
                   (double)use.radiance / paths, rival_value(p->power, p->mis), p->has_bounced};
    if (use.technique == TECHNIQUE_BEAMS) /* its power is in W m, over about the view's depth */
        share.rival_value /= render->job.view.radius;
    if (use.technique == TECHNIQUE_CONNECTION) {
        share.technique = &round->connections, share.has_bounced = false;
        share.rival_value = fmin(share.rival_value, patch_value(&render->map.map, use.photon));
    }
    return share;
}

static double max_rival_value(const PhotonList *lists, int32_t count) {
    float largest = 0;
    for (const PhotonList *list = lists; list < lists + count; list++)
        for (const Photon *p = list->photons; p < list->photons + list->count; p++)
            largest = maxf(largest, p->is_caustic ? rival_value(p->power, p->mis) : 0);
    return largest;
}

/* Costs are counted and not timed, so that the same seed gives the same bytes. These are of storing and
 * sorting a photon, and of a lookup that finds some. */
#define RAYS_PER_PHOTON 2.0
#define RAYS_PER_LOOKUP 4.0

static double ray_count(const Render *render) {
    Counts counts = render_counts(render);
    return (double)(counts.rays + counts.shadow_rays);
}

Status run_training_round(TrainingRound *round, Render *render, ThreadTeam *team, uint32_t number) {
    const Job *job = &render->job;
    int32_t paths = maxi(job->pass.photons / LIGHT_PATHS_PER_CAMERA_PATH, MIN_CAMERA_PATHS);
    double rays = ray_count(render);
    Status status = trace_round(round, render, team, number);
    if (status == STATUS_OK)
        status = build_photon_maps(render, team);
    if (status != STATUS_OK)
        return status;
    PilotRecord record = {.uses = malloc(sizeof(PhotonUse) * USES_PER_PATH * (size_t)paths),
                          .use_capacity = USES_PER_PATH * paths};
    if (!record.uses)
        return STATUS_NO_MEMORY;
    double photons = (double)PHOTONS_PER_LEAF * (render->map.map.leaf_count + render->volume_map.map.leaf_count);
    round->light_cost = (ray_count(render) - rays + RAYS_PER_PHOTON * photons) / job->pass.photons;
    rays = ray_count(render);
    if (has_camera_paths(&job->pass))
        round->camera = trace_pilot_paths(render, team, &record, number, paths);
    round->camera_cost = (ray_count(render) - rays + RAYS_PER_LOOKUP * record.use_count) / paths;
    double mean_radiance = round->camera.scattered; /* of what camera paths find by themselves */
    set_patch_values(round, render);
    credit_splats(round, render, mean_radiance);
    for (int32_t i = 0; i < record.use_count; i++)
        credit(round, share_of_use(round, render, record.uses[i], paths), mean_radiance);
    double gathered = round->merges.radiance + round->connections.radiance;
    round->camera.radiance += gathered, round->camera.scattered += gathered;
    round->max_rival_value = max_rival_value(render->lists, round->count / WAVEFRONT_SIZE);
    free(record.uses);
    return (Status)team->status;
}

void training_round_free(TrainingRound *round) {
    free(round->emissions);
    free(round->credits);
    free(round->patch_values);
    *round = (TrainingRound){0};
}
