/* Embree alone, for ceiling.py: one mesh, and rays that are already in its widest packets. */
#include "backends/cpu/embree.h"

static RTCScene scene;

/* Returns the width of a packet. The arrays must outlive the scene, with 16 bytes to spare. */
int build(const float *vertices, size_t vertex_count, const unsigned *faces, size_t face_count) {
    RTCDevice device = rtcNewDevice(NULL);
    RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, vertices, 0, 12,
                               vertex_count);
    rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, faces, 0, 12,
                               face_count);
    rtcCommitGeometry(mesh);
    scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    rtcAttachGeometry(scene, mesh);
    rtcCommitScene(scene);
    return rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED) ? 16 : 8;
}

/* `rays` is [packets][7][width]: origins, directions and lengths. Returns how many hit. */
long cast(const float *rays, long packets, int width, bool coherent, bool are_shadows) {
    _Alignas(64) int valid[16] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    struct RTCRayHit16 packet = {0};
    HitQuery query = hit_query(coherent);
    ShadowQuery shadow = shadow_query(coherent);
    long hits = 0;
    for (; packets > 0; packets--, rays += 7 * width) {
        for (int i = 0; i < width; i++) {
            for (int axis = 0; axis < 3; axis++) {
                floats_of(&packet, width, ORG_X + axis)[i] = rays[axis * width + i];
                floats_of(&packet, width, DIR_X + axis)[i] = rays[(3 + axis) * width + i];
            }
            floats_of(&packet, width, TFAR)[i] = rays[6 * width + i];
            ids_of(&packet, width, MASK)[i] = ids_of(&packet, width, GEOM_ID)[i] = -1;
        }
        if (are_shadows && width == 16)
            TRACE(rtcOccluded16, valid, scene, &packet.ray, &shadow);
        else if (are_shadows)
            TRACE(rtcOccluded8, valid, scene, (struct RTCRay8 *)&packet, &shadow);
        else if (width == 16)
            TRACE(rtcIntersect16, valid, scene, &packet, &query);
        else
            TRACE(rtcIntersect8, valid, scene, (struct RTCRayHit8 *)&packet, &query);
        for (int i = 0; i < width; i++)
            hits += floats_of(&packet, width, TFAR)[i] < rays[6 * width + i];
    }
    return hits;
}
