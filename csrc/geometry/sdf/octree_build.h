/* Builds a field's octree top down, by interval arithmetic and tape pruning. */
#pragma once

#include "base/thread_team.h"
#include "geometry/sdf/octree.h"
#include "geometry/sdf/pruning.h"

/* Call octree_free afterwards, whatever the status. */
Status octree_build(FieldOctree *octree, const Scene *scene, const Field *field, ThreadTeam *team);
void octree_free(FieldOctree *octree);
