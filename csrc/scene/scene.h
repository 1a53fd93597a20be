/* Copying, validating and summarising a scene's tables. */
#pragma once

#include "base/status.h"
#include "scene/tables.h"

/* Copies the tables of `view` that are not those of `base`, which may be all zero and must outlive
 * the copy. Whatever the status, free it with scene_free. */
Status scene_copy(const Scene *view, const Scene *base, Scene *scene);
void scene_free(Scene *scene, const Scene *base);

/* What is wrong with the tables, or NULL. */
const char *scene_problem(const Scene *scene, bool is_new_geometry);

/* Fills in the members that are derived from the tables, which must be valid. */
void scene_prepare(Scene *scene);
