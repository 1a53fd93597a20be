/* Building a field's cells. */
#pragma once

#include "base/thread_team.h"
#include "geometry/sdf/octree.h"
#include "geometry/sdf/pruning.h"

/* Whatever the status, free them with octree_free. */
Status octree_build(FieldOctree *cells, const Scene *scene, const Field *field, ThreadTeam *team);
void octree_free(FieldOctree *cells);
