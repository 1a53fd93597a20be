#include "host/importance.h"

#include <stdlib.h>

#include "photon_map/build.h"

typedef struct {
    Vec3 center;
    double mass, width2, radius, weight;
} Cluster;

/* A gather's variance goes with its weight squared, over its area. */
static double mass_of(const Importon *p) { return pow((double)p->weight / p->radius, 2); }

static Cluster cluster_of(const Importon *importons, const SortPoint *points, int32_t count) {
    Cluster c = {0};
    Vec3d sum = {0, 0, 0};
    for (int32_t i = 0; i < count; i++) {
        const Importon *p = &importons[points[i].index];
        c.mass += mass_of(p);
        c.weight += p->weight;
        sum = advance_d(sum, to_double(p->position), mass_of(p));
    }
    if (!(c.mass > 0 && c.mass < INFINITY))
        return (Cluster){0};
    c.center = to_float(advance_d((Vec3d){0, 0, 0}, sum, 1 / c.mass));
    for (int32_t i = 0; i < count; i++) {
        const Importon *p = &importons[points[i].index];
        c.width2 += mass_of(p) / c.mass * (length2(sub(p->position, c.center)) + square(p->radius));
        c.radius += mass_of(p) / c.mass * p->radius;
    }
    return c;
}

bool importance_fit(Importance *field, const Importon *importons, int32_t count) {
    count = mini(count, MAX_CLUSTERS * PHOTONS_PER_LEAF);
    SortPoint *points = malloc(sizeof(SortPoint) * ((size_t)count + 1));
    if (!points)
        return false;
    for (int32_t i = 0; i < count; i++) {
        Vec3 p = importons[i].position;
        points[i] = (SortPoint){{p.x, p.y, p.z}, (uint32_t)i};
    }
    sort_into_leaves(points, count);
    Cluster all = cluster_of(importons, points, count);
    field->center = all.center;
    field->spread = (float)sqrt(all.width2);
    field->count = 0;
    for (int32_t first = 0; first < count && all.mass > 0; first += PHOTONS_PER_LEAF) {
        Cluster c = cluster_of(importons, points + first, mini(PHOTONS_PER_LEAF, count - first));
        if (c.mass == 0)
            continue;
        int32_t k = field->count++;
        field->x[k] = c.center.x, field->y[k] = c.center.y, field->z[k] = c.center.z;
        field->sharpness[k] = (float)(0.5 / c.width2);
        field->peak[k] = (float)(c.mass / all.mass * all.width2 / c.width2);
        field->radius[k] = (float)c.radius;
        field->gain[k] = (float)(c.weight / (PI * PI * c.width2));
    }
    free(points);
    return true;
}

/* Each cluster falls off as the sixth power of distance. The guide follows the root of the field,
 * which still has a finite integral over an endless floor. */
LocalImportance importance_at(const Importance *f, Vec3 point) {
    float value = 0, radius = 0, gain = 0, x = point.x, y = point.y, z = point.z;
#pragma omp simd reduction(+ : value, radius, gain)
    for (int32_t k = 0; k < f->count; k++) {
        float distance2 = square(f->x[k] - x) + square(f->y[k] - y) + square(f->z[k] - z);
        float near = 1 / (1 + distance2 * f->sharpness[k]), part = f->peak[k] * near * near * near;
        value += part;
        radius += part * f->radius[k];
        gain += f->gain[k] * near * near * near;
    }
    return (LocalImportance){value, value > 0 ? radius / value : 0, gain};
}
