#include "host/importance.h"

#include <stdlib.h>

#include "photon_map/build.h"

typedef struct {
    Vec3 center;
    double mass;   /* the sum of its importons' variance_weight, which weighs the means */
    double width2; /* their mean square distance from the centre, merge radius included, in m^2 */
    double radius; /* their mean merge radius, in m */
    double weight; /* the sum of their throughputs */
} Cluster;

/* A merge's variance is proportional to its squared throughput, over its kernel's area. */
static double variance_weight(const Importon *p) { return pow((double)p->weight / p->radius, 2); }

static Cluster make_cluster(const Importon *importons, const SortPoint *points, int32_t count) {
    Cluster c = {0};
    Vec3d sum = {0, 0, 0};
    for (int32_t i = 0; i < count; i++) {
        const Importon *p = &importons[points[i].index];
        c.mass += variance_weight(p);
        c.weight += p->weight;
        sum = advance_d(sum, to_double(p->position), variance_weight(p));
    }
    if (!(c.mass > 0 && c.mass < INFINITY))
        return (Cluster){0};
    c.center = to_float(advance_d((Vec3d){0, 0, 0}, sum, 1 / c.mass));
    for (int32_t i = 0; i < count; i++) {
        const Importon *p = &importons[points[i].index];
        c.width2 +=
            variance_weight(p) / c.mass * (length2(sub(p->position, c.center)) + square(p->radius));
        c.radius += variance_weight(p) / c.mass * p->radius;
    }
    return c;
}

bool importance_fit(VisualImportance *importance, const Importon *importons, int32_t count) {
    count = mini(count, MAX_CLUSTERS * PHOTONS_PER_LEAF);
    SortPoint *points = malloc(sizeof(SortPoint) * ((size_t)count + 1));
    if (!points)
        return false;
    for (int32_t i = 0; i < count; i++) {
        Vec3 p = importons[i].position;
        points[i] = (SortPoint){{p.x, p.y, p.z}, (uint32_t)i};
    }
    sort_into_leaves(points, count);
    Cluster all = make_cluster(importons, points, count);
    importance->center = all.center;
    importance->spread = (float)sqrt(all.width2);
    importance->count = 0;
    for (int32_t first = 0; first < count && all.mass > 0; first += PHOTONS_PER_LEAF) {
        Cluster c = make_cluster(importons, points + first, mini(PHOTONS_PER_LEAF, count - first));
        if (c.mass == 0)
            continue;
        int32_t k = importance->count++;
        importance->x[k] = c.center.x, importance->y[k] = c.center.y, importance->z[k] = c.center.z;
        importance->sharpness[k] = (float)(0.5 / c.width2);
        importance->value[k] = (float)(c.mass / all.mass * all.width2 / c.width2);
        importance->radius[k] = (float)c.radius;
        /* A Lambertian BSDF of 1 / pi, over the kernel's integral on a plane, pi * width2. */
        importance->response[k] = (float)(c.weight / (PI * PI * c.width2));
    }
    free(points);
    return true;
}

/* A cluster's kernel is (1 + sharpness * distance^2)^-3. The guide follows the square root of the
 * importance, which then still has a finite integral over an infinite plane. */
LocalImportance importance_at(const VisualImportance *importance, Vec3 point) {
    float value = 0, radius = 0, response = 0, x = point.x, y = point.y, z = point.z;
#pragma omp simd reduction(+ : value, radius, response)
    for (int32_t k = 0; k < importance->count; k++) {
        float distance2 = square(importance->x[k] - x) + square(importance->y[k] - y) +
                          square(importance->z[k] - z);
        float falloff = 1 / (1 + distance2 * importance->sharpness[k]);
        float term = importance->value[k] * falloff * falloff * falloff;
        value += term;
        radius += term * importance->radius[k];
        response += importance->response[k] * falloff * falloff * falloff;
    }
    return (LocalImportance){value, value > 0 ? radius / value : 0, response};
}
