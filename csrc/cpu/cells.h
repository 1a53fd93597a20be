/* Building a field's cells. */
#pragma once

#include "cpu/tapes.h"
#include "cpu/team.h"
#include "stages/cells.h"

/* Whatever the status, free them with cells_free. */
Status cells_build(Cells *cells, const Scene *scene, const Field *field, Team *team);
void cells_free(Cells *cells);
