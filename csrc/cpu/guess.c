#include "cpu/guess.h"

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
    return lower(upper(importance->center, lower(add(targets.low, inset), middle)),
                 upper(sub(targets.high, inset), middle));
}

static Aim aim_light(const Scene *scene, const Light *light, Vec3 focus, float reach) {
    if (light->kind == LIGHT_BEAM)
        return (Aim){light->position, light->radius};
    if (light->kind == LIGHT_POINT)
        return (Aim){light->position, 1};
    if (light->object == NONE) {
        float slant = light->kind == LIGHT_SUN ? maxf(1 - light->cap, 0.01f) : 1;
        return (Aim){focus, (1 + AIM_MARGIN) * reach / slant};
    }
    Bounds own = scene->objects[light->object].bounds;
    Vec3 center = bounds_center(own);
    return (Aim){center, maxf(length(sub(focus, center)), length(bounds_size(own)))};
}

static bool is_endless_field(const Scene *scene, const Object *object) {
    return is_field(object) && scene->fields[object->mesh].is_endless;
}

bool find_targets(Targets *t, Job *job, const Survey *survey, const Importance *importance) {
    const Scene *scene = job->scene;
    *t = (Targets){job, survey, .spread = maxf(importance->spread, TINY),
                   .objects = malloc(sizeof(int32_t) * ((size_t)scene->count.objects + 1))};
    job->guide.aims = malloc(sizeof(Aim) * (size_t)scene->count.lights);
    if (!t->objects || !job->guide.aims)
        return false;
    Bounds bounds = no_bounds();
    bool is_endless = false;
    for (int32_t i = 0; i < scene->count.objects; i++) {
        const Object *object = &scene->objects[i];
        if (scene->materials[object->material].specular) {
            is_endless |= is_endless_field(scene, object);
            t->objects[t->count++] = i;
            bounds = enclose(bounds, object->bounds.low, object->bounds.high);
        }
    }
    if (t->count == 0 || has_sensor(job)) /* any object may light a sensor */
        bounds = scene->extent;
    bool is_open = importance->count > 0 && (has_sensor(job) || is_endless ||
                                             (scene->is_bottomless && scene->count.waters > 0));
    Vec3 focus = is_open ? importance->center : find_focus(importance, bounds);
    t->reach = length(upper(sub(focus, bounds.low), sub(bounds.high, focus)));
    if (is_open)
        t->reach = scene->is_bottomless || is_endless
                       ? maxf(8 * t->reach, ENDLESS_REACH * importance->spread)
                       : t->reach + 3 * importance->spread;
    for (int32_t i = 0; i < scene->count.lights; i++)
        job->guide.aims[i] = aim_light(scene, &scene->lights[i], focus, t->reach);
    return true;
}

/* In a box a little larger than the object, so that its outline is well covered. */
static Vec3 point_near(const Object *object, Vec2 u, float w) {
    Vec3 p = scale(
        vec3(2 * u.x - 1, 2 * u.y - 1, is_flat((ShapeKind)object->shape) ? 0 : 2 * w - 1), 1.15f);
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
    return advance(center, in_cone(u, 2), 0.25f * t->spread * powf(size / t->spread, w * w));
}

/* Of `point` in the plane of one of the object's faces. */
static Vec3 mirror_image(const Scene *scene, const Object *object, Vec3 point, float u) {
    RawSurface face;
    if (is_mesh(object)) {
        face = mesh_surface(scene, object, one_of(scene->meshes[object->mesh].face_count, u),
                            vec2(0, 0));
    } else {
        Vec3 chances = part_chances(object);
        int32_t part = u < chances.x ? 0 : u < chances.x + chances.y ? 1 : 2;
        face = shape_surface(scene, object, part, rounded(to_local(object, point)));
    }
    Vec3 normal = normalize_any(face.normal);
    return advance(point, normal, -2 * dot(sub(point, face.position), normal));
}

/* Where light is aimed if water is to pass it on to `goal`: between that and the surface, or at its
 * reflection. Waves move both by more, the farther the goal is from the surface. */
static Vec3 point_by_water(const Targets *t, const Water *water, Vec3 goal, Sampler sampler) {
    Vec2 way = draw_pair(sampler, 7);
    float w = draw(sampler, 3), rise = goal.z - water->level;
    goal.z -= rise * (rise > 0 && way.x < 0.5f ? 2 : w);
    if (way.y < 0.5f)
        return goal;
    return point_around(t, goal, 16 * (t->spread + fabsf(rise)), draw_pair(sampler, 2),
                        2 * way.y - 1);
}

/* Where light is aimed if some specular object is to pass it on to `goal`. Most are small enough to
 * be aimed at all over. */
static Vec3 point_by_way_of_target(const Targets *t, Vec3 goal, Sampler sampler) {
    const Scene *scene = t->job->scene;
    Vec2 u = draw_pair(sampler, 2), which = draw_pair(sampler, 1), way = draw_pair(sampler, 6);
    const Object *object = &scene->objects[t->objects[one_of(t->count, which.x)]];
    float w = draw(sampler, 3), size = length(bounds_size(object->bounds));
    if (t->survey->importon_count == 0)
        return point_near(object, u, w);
    if (is_water(object) && (scene->is_bottomless || way.x < 0.5f))
        return point_by_water(t, &scene->waters[object->mesh], goal, sampler);
    if (!is_water(object) && size > VAST * t->spread && way.x < 0.6f) {
        bool reflects = way.x < 0.3f && !is_field(object);
        return point_around(t, reflects ? mirror_image(scene, object, goal, way.y) : goal, size, u,
                            w);
    }
    if (is_endless_field(scene, object))
        return advance(goal, in_cone(u, 2), 0.25f * w * w * size);
    return point_near(object, u, w);
}

/* For light to reach an importon by way of one target, or at times of two. A sensor is also aimed
 * at itself, and all round at every scale. */
static Vec3 guess_point(const Targets *t, Sampler sampler, Vec3 otherwise) {
    const Survey *survey = t->survey;
    Vec2 u = draw_pair(sampler, 2), which = draw_pair(sampler, 1), route = draw_pair(sampler, 8);
    if (has_sensor(t->job) && (which.y < 0.75f || t->count == 0)) {
        const Sensor *sensor = &t->job->sensor;
        float size = sensor->half.x + sensor->half.y;
        if (which.y < 0.25f)
            return sensor_point(sensor, vec2(1.15f * u.x - 0.075f, 1.15f * u.y - 0.075f));
        return advance(sensor->center, in_cone(u, 2),
                       0.5f * size * powf(maxf(4 * t->reach / size, 1), draw(sampler, 3)));
    }
    if (t->count == 0)
        return otherwise;
    Vec3 goal = survey->importon_count > 0
                    ? survey->importons[one_of(survey->importon_count, route.x)].position
                    : otherwise;
    if (t->count > 1 && route.y < 0.4f)
        goal = point_by_way_of_target(t, goal, retry(sampler, 1));
    return point_by_way_of_target(t, goal, sampler);
}

/* Toward a target; or anywhere in a spot or a beam that is narrow or does not reach it. */
uint64_t guess_key(const Targets *t, Sampler sampler) {
    const Scene *scene = t->job->scene;
    int32_t index = choose(t->job->lights.guess, scene->count.lights, draw(sampler, 0)).index;
    const Light *light = &scene->lights[index];
    Aim aim = t->job->guide.aims[index];
    Vec3 point = guess_point(t, sampler, aim.center);
    bool anywhere = light->width > 0 && (t->count == 0 || draw(sampler, 5) < 0.5f);
    Vec2 u = draw_pair(sampler, 4), square;
    Source source = sample_source(scene, light, u);
    if (aims_at_plane(light)) {
        square = aim_of(light, aim, point, source.travel).square;
        if (anywhere || (light->kind == LIGHT_BEAM && hypotf(square.x, square.y) > 1))
            square = in_disk(u);
    } else {
        Vec3 travel = normalize_any(sub(point, source.point));
        if (anywhere || (light->kind == LIGHT_POINT && spot_falloff(light, travel) == 0))
            travel = combine(frame_about(light->direction), in_cone(u, light->cap));
        square = aim_of(light, aim, source.point, travel).square;
    }
    return guide_key(index, square);
}
