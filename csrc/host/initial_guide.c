/* Each sample picks an importon as its goal, and a point of a specular object that might pass light
 * on to it. Training corrects the result, so the constants here need only give every likely kind of
 * path some samples. A "spread" is the unit of length: the importons' rms distance from their
 * centre. */
#include "host/initial_guide.h"

#include <stdlib.h>

/* An infinite sea, medium or field has no bounds to aim within. The target radius is then the
 * larger of these, so that little light comes from beyond it. */
#define INFINITE_RADIUS 4096     /* spreads */
#define INFINITE_BOUNDS_FACTOR 8 /* times the radius of the finite bounds */

#define SENSOR_PADDING 3 /* spreads added to the target radius, to take in the whole sensor */

/* A sun's plane is widened by 1 / cos(its half angle). This floor keeps that finite. */
#define MIN_SUN_COSINE 0.01f

/* Objects and sensors are sampled beyond each side by this fraction of their width, so that their
 * outlines are well covered. */
#define OUTLINE_MARGIN 0.075f
#define OUTLINE_SCALE (1 + 2 * OUTLINE_MARGIN)

/* Uniform samples of an object that is over this many spreads across would miss the view. So with
 * this probability it is sampled near the goal, or, half of the time, the goal's mirror image. */
#define HUGE_OBJECT 32
#define NEAR_GOAL_PROBABILITY 0.6f

#define MIN_OFFSET 0.25f /* of such a sample from the goal, in spreads: well within the view */

/* The same for an infinite field, whose largest offset is this fraction of its bounds' diagonal. */
#define INFINITE_FIELD_OFFSET 0.25f

/* How far waves may deflect light, in units of a spread plus the goal's depth or height. */
#define WAVE_OFFSET 16

/* The probability of aiming by way of two targets, as for a mirror that lights a lens. */
#define TWO_TARGET_PROBABILITY 0.4f

/* A sensor also receives direct and diffuse light. These are the probabilities of aiming at it, and
 * at it or its surroundings. The rest goes by way of targets. */
#define ON_SENSOR_PROBABILITY 0.25f
#define NEAR_SENSOR_PROBABILITY 0.75f

/* Its surroundings are sampled log-uniformly, from inside its edge to past the farthest target. */
#define SURROUNDINGS_MIN 0.5f /* of the sum of its half widths */
#define SURROUNDINGS_RANGE 4  /* the ratio of the distances, over target radius / that sum */

#define EVEN_ODDS 0.5f /* between two strategies, where nothing favours either */
#define WHOLE_SPHERE 2 /* as a cone's 1 - cos(half angle) */

/* The sampler's dimensions. */
enum {
    GUIDE_DIM_LIGHT,
    GUIDE_DIM_TARGET, /* which object, and the strategy for a sensor */
    GUIDE_DIM_POINT,
    GUIDE_DIM_DISTANCE,
    GUIDE_DIM_EMISSION,
    GUIDE_DIM_UNAIMED,
    GUIDE_DIM_STRATEGY, /* for an object, and which of its faces */
    GUIDE_DIM_WATER,
    GUIDE_DIM_GOAL, /* which importon, and how many targets */
};

/* The importons' centre, clamped to lie a spread inside `bounds`. */
static Vec3 clamped_view_center(const VisualImportance *importance, Bounds bounds) {
    Vec3 middle = bounds_center(bounds), inset = scale(vec3(1, 1, 1), importance->spread);
    if (importance->count == 0)
        return middle;
    return min3(max3(importance->center, min3(add(bounds.low, inset), middle)),
                max3(sub(bounds.high, inset), middle));
}

/* For targets within `radius` of `focus`. */
static EmissionTarget emission_target(const Scene *scene, const Light *light, Vec3 focus,
                                      float radius) {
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
        float cosine =
            light->kind == LIGHT_SUN ? maxf(1 - light->one_minus_cos, MIN_SUN_COSINE) : 1;
        return (EmissionTarget){focus, (1 + TARGET_MARGIN) * radius / cosine};
    }
    }
    __builtin_unreachable();
}

static bool is_infinite_field(const Scene *scene, const Object *object) {
    return is_field(object) && scene->fields[object->field].is_infinite;
}

bool find_targets(GuideTargets *t, Job *job, const PilotRecord *pilot,
                  const VisualImportance *importance) {
    const Scene *scene = job->scene;
    *t = (GuideTargets){job, pilot, .spread = maxf(importance->spread, TINY),
                        .objects = malloc(sizeof(int32_t) * ((size_t)scene->count.objects + 1))};
    job->guide.targets = malloc(sizeof(EmissionTarget) * (size_t)scene->count.lights);
    if (!t->objects || !job->guide.targets)
        return false;
    Bounds bounds = empty_bounds();
    bool has_infinite_field = false;
    for (int32_t i = 0; i < scene->count.objects; i++) {
        const Object *object = &scene->objects[i];
        if (scene->materials[object->material].is_photon_target) {
            has_infinite_field |= is_infinite_field(scene, object);
            t->objects[t->count++] = i;
            bounds = bounds_union(bounds, object->bounds.low, object->bounds.high);
        }
    }
    if (t->count == 0 || has_sensor(job)) /* any object may light a sensor */
        bounds = scene->extent;
    bool has_infinite_sea = scene->has_infinite_medium && scene->count.waters > 0;
    bool centers_on_view =
        importance->count > 0 && (has_sensor(job) || has_infinite_field || has_infinite_sea);
    Vec3 focus = centers_on_view ? importance->center : clamped_view_center(importance, bounds);
    t->radius = length(max3(sub(focus, bounds.low), sub(bounds.high, focus)));
    if (centers_on_view && (scene->has_infinite_medium || has_infinite_field))
        t->radius = maxf(INFINITE_BOUNDS_FACTOR * t->radius, INFINITE_RADIUS * importance->spread);
    else if (centers_on_view)
        t->radius += SENSOR_PADDING * importance->spread;
    for (int32_t i = 0; i < scene->count.lights; i++)
        job->guide.targets[i] = emission_target(scene, &scene->lights[i], focus, t->radius);
    return true;
}

static int32_t sample_index(int32_t count, float u) {
    return mini((int32_t)(u * (float)count), count - 1);
}

/* Uniform in the object's box, with a margin. */
static Vec3 sample_object_box(const Object *object, Vec2 u, float w) {
    Vec3 p = scale(vec3(2 * u.x - 1, 2 * u.y - 1, is_flat(object->shape) ? 0 : 2 * w - 1),
                   OUTLINE_SCALE);
    if (!is_mesh(object))
        return to_world(object, p);
    Vec3 half = scale(bounds_size(object->bounds), 0.5f);
    return add(bounds_center(object->bounds), mul3(half, p));
}

/* At a distance from `center` of MIN_OFFSET times anything from a spread to `size`, favouring the
 * short ones. */
static Vec3 sample_around(const GuideTargets *t, Vec3 center, float size, Vec2 u, float w) {
    return advance(center, sample_cone(u, WHOLE_SPHERE),
                   MIN_OFFSET * t->spread * powf(size / t->spread, w * w));
}

/* The reflection of `point` in the plane of a random face of the object. */
static Vec3 sample_mirror_image(const Scene *scene, const Object *object, Vec3 point, float u) {
    RawSurfacePoint face;
    if (is_mesh(object)) {
        face = mesh_surface(scene, object, sample_index(scene->meshes[object->mesh].face_count, u),
                            vec2(0, 0));
    } else {
        Vec3 probabilities = part_probabilities(object);
        int32_t part = u < probabilities.x ? 0 : u < probabilities.x + probabilities.y ? 1 : 2;
        face = shape_surface(scene, object, part, to_float(to_local(object, point)));
    }
    Vec3 normal = normalize_robust(face.normal);
    return advance(point, normal, -2 * dot(sub(point, face.position), normal));
}

/* A point to aim at for water to pass light on to `goal`: between it and the surface, for
 * refraction, or at its mirror image. Waves displace both by more, the farther the goal is from the
 * surface. */
static Vec3 sample_via_water(const GuideTargets *t, const Water *water, Vec3 goal,
                             Sampler sampler) {
    Vec2 strategy = sample_2d(sampler, GUIDE_DIM_WATER);
    float w = sample_1d(sampler, GUIDE_DIM_DISTANCE), height = goal.z - water->level;
    bool reflects = height > 0 && strategy.x < EVEN_ODDS;
    goal.z -= height * (reflects ? 2 : w);
    if (strategy.y < EVEN_ODDS)
        return goal;
    return sample_around(t, goal, WAVE_OFFSET * (t->spread + fabsf(height)),
                         sample_2d(sampler, GUIDE_DIM_POINT),
                         (strategy.y - EVEN_ODDS) / (1 - EVEN_ODDS));
}

/* A point to aim at for a random target to pass light on to `goal`. Most targets are small enough
 * to sample uniformly. */
static Vec3 sample_via_target(const GuideTargets *t, Vec3 goal, Sampler sampler) {
    const Scene *scene = t->job->scene;
    Vec2 u = sample_2d(sampler, GUIDE_DIM_POINT), strategy = sample_2d(sampler, GUIDE_DIM_STRATEGY);
    int32_t target = sample_index(t->count, sample_2d(sampler, GUIDE_DIM_TARGET).x);
    const Object *object = &scene->objects[t->objects[target]];
    float w = sample_1d(sampler, GUIDE_DIM_DISTANCE), size = length(bounds_size(object->bounds));
    if (t->pilot->importon_count == 0)
        return sample_object_box(object, u, w);
    if (is_water(object) && (scene->has_infinite_medium || strategy.x < EVEN_ODDS))
        return sample_via_water(t, &scene->waters[object->water], goal, sampler);
    if (!is_water(object) && size > HUGE_OBJECT * t->spread && strategy.x < NEAR_GOAL_PROBABILITY) {
        bool reflects = strategy.x < EVEN_ODDS * NEAR_GOAL_PROBABILITY && !is_field(object);
        Vec3 center = reflects ? sample_mirror_image(scene, object, goal, strategy.y) : goal;
        return sample_around(t, center, size, u, w);
    }
    if (is_infinite_field(scene, object))
        return advance(goal, sample_cone(u, WHOLE_SPHERE), INFINITE_FIELD_OFFSET * w * w * size);
    return sample_object_box(object, u, w);
}

static Vec3 sample_near_sensor(const GuideTargets *t, Sampler sampler, bool is_on_it) {
    const Sensor *sensor = &t->job->sensor;
    Vec2 u = sample_2d(sampler, GUIDE_DIM_POINT);
    if (is_on_it)
        return sensor_point(sensor, vec2(OUTLINE_SCALE * u.x - OUTLINE_MARGIN,
                                         OUTLINE_SCALE * u.y - OUTLINE_MARGIN));
    float size = sensor->half.x + sensor->half.y;
    float range = maxf(SURROUNDINGS_RANGE * t->radius / size, 1);
    return advance(sensor->center, sample_cone(u, WHOLE_SPHERE),
                   SURROUNDINGS_MIN * size * powf(range, sample_1d(sampler, GUIDE_DIM_DISTANCE)));
}

/* A point for a light path to pass through. `fallback` replaces missing targets or importons. */
static Vec3 sample_aim_point(const GuideTargets *t, Sampler sampler, Vec3 fallback) {
    const PilotRecord *pilot = t->pilot;
    float strategy = sample_2d(sampler, GUIDE_DIM_TARGET).y;
    if (has_sensor(t->job) && (strategy < NEAR_SENSOR_PROBABILITY || t->count == 0))
        return sample_near_sensor(t, sampler, strategy < ON_SENSOR_PROBABILITY);
    if (t->count == 0)
        return fallback;
    Vec2 u = sample_2d(sampler, GUIDE_DIM_GOAL);
    Vec3 goal = pilot->importon_count > 0
                    ? pilot->importons[sample_index(pilot->importon_count, u.x)].position
                    : fallback;
    if (t->count > 1 && u.y < TWO_TARGET_PROBABILITY)
        goal = sample_via_target(t, goal, reseed(sampler, 1));
    return sample_via_target(t, goal, sampler);
}

/* A spot or a beam is sampled over its whole output instead if it cannot reach the point, and at
 * times if it is narrow, since its photons are then stored where they first land. */
uint64_t sample_initial_guide(const GuideTargets *t, Sampler sampler) {
    const Scene *scene = t->job->scene;
    float u_light = sample_1d(sampler, GUIDE_DIM_LIGHT);
    int32_t index = sample_discrete(t->job->lights.initial_cdf, scene->count.lights, u_light).index;
    const Light *light = &scene->lights[index];
    EmissionTarget target = t->job->guide.targets[index];
    Vec3 point = sample_aim_point(t, sampler, target.center);
    bool is_unaimed =
        is_narrow(light) && (t->count == 0 || sample_1d(sampler, GUIDE_DIM_UNAIMED) < EVEN_ODDS);
    Vec2 u = sample_2d(sampler, GUIDE_DIM_EMISSION), primary;
    EmissionOrigin origin = sample_emission_origin(scene, light, u);
    if (is_collimated(light)) {
        primary = primary_sample_of(light, target, point, origin.direction).primary;
        if (is_unaimed || (light->kind == LIGHT_BEAM && hypotf(primary.x, primary.y) > 1))
            primary = sample_disk(u);
    } else {
        Vec3 direction = normalize_robust(sub(point, origin.point));
        if (is_unaimed || (light->kind == LIGHT_POINT && spot_falloff(light, direction) == 0))
            direction =
                transform(coordinate_frame(light->direction), sample_cone(u, light->one_minus_cos));
        primary = primary_sample_of(light, target, origin.point, direction).primary;
    }
    return guide_key(index, primary);
}
