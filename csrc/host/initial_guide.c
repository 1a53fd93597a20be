#include "host/initial_guide.h"

#include <stdlib.h>

/* An endless sea, fog or field is aimed at out to this many times the spread of the importons. */
#define ENDLESS_REACH 4096

/* An object this many times that spread is also aimed at near them and their image in it. */
#define VAST 32

/* The middle of what the camera sees, kept within the targets. */
static Vec3 find_focus(const Importance *importance, Bounds targets) {
    Vec3 middle = bounds_center(targets), inset = scale(vec3(1, 1, 1), importance->spread);
    if (importance->count == 0)
        return middle;
    return min3(max3(importance->center, min3(add(targets.low, inset), middle)),
                max3(sub(targets.high, inset), middle));
}

static EmissionTarget aim_light(const Scene *scene, const Light *light, Vec3 focus, float reach) {
    switch (emission_of(light->kind)) {
    case EMISSION_POINT:
        return (EmissionTarget){light->position, 1};
    case EMISSION_BEAM:
        return (EmissionTarget){light->position, light->radius};
    case EMISSION_AREA: {
        Bounds own = scene->objects[light->object].bounds;
        Vec3 center = bounds_center(own);
        return (EmissionTarget){center, maxf(length(sub(focus, center)), length(bounds_size(own)))};
    }
    case EMISSION_DISTANT: {
        float slant = light->kind == LIGHT_SUN ? maxf(1 - light->one_minus_cos, 0.01f) : 1;
        return (EmissionTarget){focus, (1 + AIM_MARGIN) * reach / slant};
    }
    }
    __builtin_unreachable();
}

static bool is_endless_field(const Scene *scene, const Object *object) {
    return is_field(object) && scene->fields[object->field].is_infinite;
}

bool find_targets(Targets *t, Job *job, const PilotRecord *pilot, const Importance *importance) {
    const Scene *scene = job->scene;
    *t = (Targets){job, pilot, .spread = maxf(importance->spread, TINY),
                   .objects = malloc(sizeof(int32_t) * ((size_t)scene->count.objects + 1))};
    job->guide.targets = malloc(sizeof(EmissionTarget) * (size_t)scene->count.lights);
    if (!t->objects || !job->guide.targets)
        return false;
    Bounds bounds = empty_bounds();
    bool is_infinite = false;
    for (int32_t i = 0; i < scene->count.objects; i++) {
        const Object *object = &scene->objects[i];
        if (scene->materials[object->material].is_photon_target) {
            is_infinite |= is_endless_field(scene, object);
            t->objects[t->count++] = i;
            bounds = bounds_union(bounds, object->bounds.low, object->bounds.high);
        }
    }
    if (t->count == 0 || has_sensor(job)) /* any object may light a sensor */
        bounds = scene->extent;
    bool is_open =
        importance->count > 0 &&
        (has_sensor(job) || is_infinite || (scene->has_infinite_medium && scene->count.waters > 0));
    Vec3 focus = is_open ? importance->center : find_focus(importance, bounds);
    t->reach = length(max3(sub(focus, bounds.low), sub(bounds.high, focus)));
    if (is_open)
        t->reach = scene->has_infinite_medium || is_infinite
                       ? maxf(8 * t->reach, ENDLESS_REACH * importance->spread)
                       : t->reach + 3 * importance->spread;
    for (int32_t i = 0; i < scene->count.lights; i++)
        job->guide.targets[i] = aim_light(scene, &scene->lights[i], focus, t->reach);
    return true;
}

/* In a box a little larger than the object, so that its outline is well covered. */
static Vec3 point_near(const Object *object, Vec2 u, float w) {
    Vec3 p = scale(vec3(2 * u.x - 1, 2 * u.y - 1, is_flat(object->shape) ? 0 : 2 * w - 1), 1.15f);
    if (!is_mesh(object))
        return to_world(object, p);
    Vec3 half = scale(bounds_size(object->bounds), 0.5f);
    return add(bounds_center(object->bounds), vec3(half.x * p.x, half.y * p.y, half.z * p.z));
}

static int32_t one_of(int32_t count, float u) {
    return mini((int32_t)(u * (float)count), count - 1);
}

/* At any scale from a quarter of the importons' spread up to `size`; mostly at the small ones. */
static Vec3 point_around(const Targets *t, Vec3 center, float size, Vec2 u, float w) {
    return advance(center, sample_cone(u, 2), 0.25f * t->spread * powf(size / t->spread, w * w));
}

/* Of `point` in the plane of one of the object's faces. */
static Vec3 mirror_image(const Scene *scene, const Object *object, Vec3 point, float u) {
    RawSurfacePoint face;
    if (is_mesh(object)) {
        face = mesh_surface(scene, object, one_of(scene->meshes[object->mesh].face_count, u),
                            vec2(0, 0));
    } else {
        Vec3 probabilities = part_probabilities(object);
        int32_t part = u < probabilities.x ? 0 : u < probabilities.x + probabilities.y ? 1 : 2;
        face = shape_surface(scene, object, part, to_float(to_local(object, point)));
    }
    Vec3 normal = normalize_robust(face.normal);
    return advance(point, normal, -2 * dot(sub(point, face.position), normal));
}

/* Where light is aimed if water is to pass it on to `goal`: between that and the surface, or at its
 * reflection. Waves move both by more, the farther the goal is from the surface. */
static Vec3 point_by_water(const Targets *t, const Water *water, Vec3 goal, Sampler sampler) {
    Vec2 way = sample_2d(sampler, 7);
    float w = sample_1d(sampler, 3), rise = goal.z - water->level;
    goal.z -= rise * (rise > 0 && way.x < 0.5f ? 2 : w);
    if (way.y < 0.5f)
        return goal;
    return point_around(t, goal, 16 * (t->spread + fabsf(rise)), sample_2d(sampler, 2),
                        2 * way.y - 1);
}

/* Where light is aimed if some specular object is to pass it on to `goal`. Most are small enough to
 * be aimed at all over. */
static Vec3 point_by_way_of_target(const Targets *t, Vec3 goal, Sampler sampler) {
    const Scene *scene = t->job->scene;
    Vec2 u = sample_2d(sampler, 2), which = sample_2d(sampler, 1), way = sample_2d(sampler, 6);
    const Object *object = &scene->objects[t->objects[one_of(t->count, which.x)]];
    float w = sample_1d(sampler, 3), size = length(bounds_size(object->bounds));
    if (t->pilot->importon_count == 0)
        return point_near(object, u, w);
    if (is_water(object) && (scene->has_infinite_medium || way.x < 0.5f))
        return point_by_water(t, &scene->waters[object->water], goal, sampler);
    if (!is_water(object) && size > VAST * t->spread && way.x < 0.6f) {
        bool reflects = way.x < 0.3f && !is_field(object);
        return point_around(t, reflects ? mirror_image(scene, object, goal, way.y) : goal, size, u,
                            w);
    }
    if (is_endless_field(scene, object))
        return advance(goal, sample_cone(u, 2), 0.25f * w * w * size);
    return point_near(object, u, w);
}

/* For light to reach an importon by way of one target, or at times of two. A sensor is also aimed
 * at itself, and all round at every scale. */
static Vec3 guess_point(const Targets *t, Sampler sampler, Vec3 otherwise) {
    const PilotRecord *pilot = t->pilot;
    Vec2 u = sample_2d(sampler, 2), which = sample_2d(sampler, 1), route = sample_2d(sampler, 8);
    if (has_sensor(t->job) && (which.y < 0.75f || t->count == 0)) {
        const Sensor *sensor = &t->job->sensor;
        float size = sensor->half.x + sensor->half.y;
        if (which.y < 0.25f)
            return sensor_point(sensor, vec2(1.15f * u.x - 0.075f, 1.15f * u.y - 0.075f));
        return advance(sensor->center, sample_cone(u, 2),
                       0.5f * size * powf(maxf(4 * t->reach / size, 1), sample_1d(sampler, 3)));
    }
    if (t->count == 0)
        return otherwise;
    Vec3 goal = pilot->importon_count > 0
                    ? pilot->importons[one_of(pilot->importon_count, route.x)].position
                    : otherwise;
    if (t->count > 1 && route.y < 0.4f)
        goal = point_by_way_of_target(t, goal, reseed(sampler, 1));
    return point_by_way_of_target(t, goal, sampler);
}

/* Toward a target; or anywhere in a spot or a beam that is narrow or does not reach it. */
uint64_t sample_initial_guide(const Targets *t, Sampler sampler) {
    const Scene *scene = t->job->scene;
    int32_t index =
        sample_discrete(t->job->lights.initial_cdf, scene->count.lights, sample_1d(sampler, 0))
            .index;
    const Light *light = &scene->lights[index];
    EmissionTarget target = t->job->guide.targets[index];
    Vec3 point = guess_point(t, sampler, target.center);
    bool anywhere = is_narrow(light) && (t->count == 0 || sample_1d(sampler, 5) < 0.5f);
    Vec2 u = sample_2d(sampler, 4), square;
    EmissionOrigin source = sample_emission_origin(scene, light, u);
    if (is_collimated(light)) {
        square = primary_sample_of(light, target, point, source.direction).primary;
        if (anywhere || (light->kind == LIGHT_BEAM && hypotf(square.x, square.y) > 1))
            square = sample_disk(u);
    } else {
        Vec3 travel = normalize_robust(sub(point, source.point));
        if (anywhere || (light->kind == LIGHT_POINT && spot_falloff(light, travel) == 0))
            travel =
                transform(coordinate_frame(light->direction), sample_cone(u, light->one_minus_cos));
        square = primary_sample_of(light, target, source.point, travel).primary;
    }
    return guide_key(index, square);
}
