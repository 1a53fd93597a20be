/* What every stage reads and none writes: the scene, the camera, the pass and its photon maps. */
#pragma once

#include "cameras/camera.h"
#include "cameras/sensor.h"
#include "lights/emission_guide.h"
#include "lights/selection.h"
#include "photon_map/hot_spots.h"

typedef struct Accelerator Accelerator; /* each back end has its own */

/* Some samples of every pixel, and the photons that they merge with. Both take their hero
 * wavelengths from one narrow band, so that a photon's wavelengths can stand for a camera path's.
 */
typedef struct {
    uint32_t first_sample, sample_count;
    uint32_t share, shares;     /* of those samples, it takes part number `share` of `shares` */
    float band_low, band_width; /* in [0, 1], over all bins */
    uint32_t number;            /* seeds the light paths */
    int32_t photons;            /* how many light paths */
    /* The merge radius is `radius` + `spread` * (metres from the camera), plus `blur` * (metres
     * from the first diffuse vertex). */
    float radius, spread, blur;
} Pass;

typedef struct {
    const Scene *scene;
    const Accelerator *accel;
    Camera camera;
    uint32_t seed;
    int32_t max_depth; /* segments in a path */
    Pass pass;
    LightSelection lights;
    EmissionGuide guide;
    float min_reflection;              /* as in Bsdf, for light paths */
    bool without_caustics;             /* light paths are not focused */
    const PhotonMap *map, *volume_map; /* on surfaces, and in media; NULL if empty */
    GatherPoints gather_points;
    bool has_hot_spots;   /* in `map`, which turns vertex connection on */
    EmissionTarget focus; /* where photons in media are most wanted */
    Sensor sensor;        /* light paths are bound for it, unless its width is 0 */
} Job;

KERNEL bool has_sensor(const Job *job) { return job->sensor.width > 0; }

/* Without caustics, only photons may bring light through glass, since camera paths would focus it.
 * An environment is the exception: its photons cover only its bright parts. */
KERNEL bool is_photons_only(const Job *job, const Light *light) {
    return job->without_caustics && light->kind != LIGHT_ENVIRONMENT;
}

/* The least radius of a photon in a medium, over the photons' spacing, is this times the pass's
 * blur. It fills the gaps between photons near the camera, where a pixel's footprint is tiny. */
#define VOLUME_BLUR 4

/* An irradiance meter's rays are blurred enough already. */
KERNEL float volume_blur(const Camera *camera, const Pass *pass) {
    return is_irradiance_meter(camera) ? 0 : VOLUME_BLUR * pass->blur;
}
