/* A render: a survey of the scene through one camera, then any number of passes. */
#pragma once

#include "host/entry_points.h"
#include "host/importance.h"

#define MAX_PHOTONS_PER_PASS (1 << 22)

typedef struct {
    double pilot, photons, photon_map, camera;
} Seconds;

struct Render {
    Job job;
    const EntryPoints *entry_points;
    int threads;
    Wavefront *wavefronts[MAX_THREADS]; /* each made by the thread that first needs it */
    PhotonList *lists, *volume_lists;   /* one for each wave of photons */
    int64_t list_count;
    PhotonStore map, volume_map;
    int64_t photons_stored;
    Importance importance; /* what the guide was fitted to */
    float aimed_reach;     /* as in Targets */
    Seconds seconds;
    Scene scene; /* the job's, with room for its sensor */
};

typedef struct {
    double *xyz; /* sums over samples: [height][width][layers][3], with 1 or LAYER_COUNT layers */
    int32_t layers;
    double *channels; /* [height][width][the scene's channels] */

    /* For host/variance.h: [block_count][height][width][3], and there may be none. The pass's
     * samples are shared among them in order, as evenly as can be, and added times `weight`. */
    float *blocks;
    int32_t block_count;
    double weight;
} Film;

/* Adds the pass's samples to the film. It has no photons unless the survey made a guide. */
Status render_pass(Render *render, Pass pass, Film film, ThreadTeam *team);

Counts render_counts(const Render *render);
void render_free(Render *render);

/* For the survey. The wave is NULL, and the team stopped, if memory ran out. */
Wavefront *render_wavefront(Render *render, ThreadTeam *team, int thread);
bool render_reserve_lists(Render *render, int64_t count);
