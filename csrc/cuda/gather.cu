/* The gathers that camera paths have put off. Less than half of a warp's paths come to one in any
 * round, but here every thread has one. */
#include "cuda/dealer.cuh"
#include "stages/gather.h"

/* A thread takes all of one path's, the last first, and adds them to its row of `samples`. */
PATH_KERNEL gather_all(Team *ledger, int32_t *taken, int32_t end, const Part *__restrict__ parts,
                       const Mapping *__restrict__ maps, Backlog backlog, float *samples,
                       int32_t layers) {
    BEGIN_WAVE(ledger);
    int32_t part = 0, next = 0;
    auto exists = [&](int32_t path) INLINED { return backlog.last[path] > 0; };
    auto start = [&](int32_t path) INLINED {
        part = part_of(parts, part, path), next = backlog.last[path];
        wave.channels = channels_of(&scene, samples, layers, path);
        lists.path_lights[0] = {};
        return true;
    };
    auto advance = [&](bool is_busy) INLINED {
        Queue *queue = &wave.queues[0];
        if (is_busy) {
            const PutOff *gather = &backlog.gathers[next - 1];
            Path *path = &(wave.paths[0] = gather->path);
            path->view.light = lists.path_lights;
            lists.path_lights[0].radiance[LAYER_DIRECT] = flat(gather->light_so_far);
            job.map = &maps[parts[part].map].map, job.has_spots = maps[parts[part].map].has_spots;
            wave.depth = gather->depth, next = gather->earlier;
            Lobe lobe = {gather->kind, gather->alpha, gather->eta, NULL, gather->table};
            push_vertex(&wave, 0, lobe, &path->surface);
            search_photons((LobeKind)(lobe.kind & LOBE_MASK), &wave);
        }
        regroup();
        check_finds(&wave, queue);
        return is_busy && next > 0;
    };
    auto finish = [&](int32_t) INLINED {
        const Vec3 *xyz = lists.path_lights[0].gathered;
        Vec3 *row = (Vec3 *)wave.channels - layers, all = add(add(xyz[0], xyz[1]), xyz[2]);
        bool is_valid = isfinite(dot(all, vec3(1, 1, 1)));
        wave.counts.invalid += !is_valid;
        for (int32_t layer = 0; is_valid && layer < layers; layer++)
            row[layer] = add(row[layer], layers == 1 ? all : xyz[layer]);
    };
    trace_all(&wave, taken, end, exists, start, advance, finish);
}
