/* Building the Forest with Embree, on the CPU. */
#pragma once

#include "cpu/team.h"
#include "cuda/forest.h"

/* The forest's tables are those here. */
typedef struct Nursery {
    Forest forest;
    Fork *forks;
    Piece *pieces;
    int32_t *mesh_roots;
    Cells *cells; /* room for them */
    int64_t fork_count, piece_count;
} Nursery;

/* Whatever the status, free it with nursery_free. */
Status plant_forest(Nursery *nursery, const Scene *scene, Team *team);
void nursery_free(Nursery *nursery);
