/* Traces a ray batch through Embree, in packets of n = 4, 8 or 16 rays. */
#include "backends/cpu/accelerator.h"
#include "backends/cpu/embree.h"

typedef struct {
    _Alignas(64) int valid[16];
    union {
        struct RTCRayHit4 of4;
        struct RTCRayHit8 of8;
        struct RTCRayHit16 of16;
    };
} Packet;

KERNEL void set_field(Packet *packet, int n, PacketField field, const float *values) {
    memcpy(floats_of(&packet->of16, n, field), values, sizeof(float) * (size_t)n);
}

KERNEL void set_all_bits(Packet *packet, int n, PacketField field) {
    memset(ids_of(&packet->of16, n, field), 0xff, sizeof(int32_t) * (size_t)n);
}

KERNEL void init_packet(Packet *packet, int n) {
    memset(packet, 0, sizeof *packet);
    set_all_bits(packet, n, MASK);
}

KERNEL void fill_packet(Packet *packet, int n, const RayBatch *rays, int32_t first) {
    set_field(packet, n, ORG_X, rays->origin.x + first);
    set_field(packet, n, ORG_Y, rays->origin.y + first);
    set_field(packet, n, ORG_Z, rays->origin.z + first);
    set_field(packet, n, DIR_X, rays->direction.x + first);
    set_field(packet, n, DIR_Y, rays->direction.y + first);
    set_field(packet, n, DIR_Z, rays->direction.z + first);
    set_field(packet, n, TFAR, rays->t + first);
    EACH_LANE (i, 0, n)
        packet->valid[i] = -((first + i < rays->count) & (rays->t[first + i] >= 0));
}

KERNEL void read_hit(void *packet, int n, int i, RayBatch *rays, int32_t lane) {
    int32_t geometry = ids_of(packet, n, GEOM_ID)[i], part = ids_of(packet, n, PRIM_ID)[i];
    int32_t instance = ids_of(packet, n, INST_ID)[i];
    rays->t[lane] = floats_of(packet, n, TFAR)[i];
    rays->object[lane] = selecti(geometry == NONE, rays->object[lane],
                                 selecti(instance == NONE, geometry, instance));
    rays->part[lane] = selecti(geometry == NONE, rays->part[lane], part);
    rays->u[lane] = selectf(geometry == NONE, rays->u[lane], floats_of(packet, n, HIT_U)[i]);
    rays->v[lane] = selectf(geometry == NONE, rays->v[lane], floats_of(packet, n, HIT_V)[i]);
}

KERNEL void intersect_packets(RTCScene scene, RayBatch *rays, bool coherent, int n) {
    HitQuery query = hit_query(coherent);
    Packet packet;
    init_packet(&packet, n);
    for (int32_t first = 0; first < rays->count; first += n) {
        fill_packet(&packet, n, rays, first);
        set_all_bits(&packet, n, GEOM_ID);
        set_all_bits(&packet, n, INST_ID);
        if (n == 16)
            TRACE(rtcIntersect16, packet.valid, scene, &packet.of16, &query);
        else if (n == 8)
            TRACE(rtcIntersect8, packet.valid, scene, &packet.of8, &query);
        else
            TRACE(rtcIntersect4, packet.valid, scene, &packet.of4, &query);
        EACH_LANE (i, 0, n)
            read_hit(&packet.of16, n, i, rays, first + i);
    }
}

KERNEL void occlude_packets(RTCScene scene, RayBatch *rays, bool coherent, int n) {
    ShadowQuery query = shadow_query(coherent);
    Packet packet;
    init_packet(&packet, n);
    for (int32_t first = 0; first < rays->count; first += n) {
        fill_packet(&packet, n, rays, first);
        if (n == 16)
            TRACE(rtcOccluded16, packet.valid, scene, &packet.of16.ray, &query);
        else if (n == 8)
            TRACE(rtcOccluded8, packet.valid, scene, &packet.of8.ray, &query);
        else
            TRACE(rtcOccluded4, packet.valid, scene, &packet.of4.ray, &query);
        memcpy(rays->t + first, floats_of(&packet.of16, n, TFAR), sizeof(float) * (size_t)n);
    }
}

void embree_intersect(const Accelerator *accel, RayBatch *rays, bool coherent) {
    if (accel->packet_width == 16)
        intersect_packets(accel->embree_scene, rays, coherent, 16);
    else if (accel->packet_width == 8)
        intersect_packets(accel->embree_scene, rays, coherent, 8);
    else if (accel->embree_scene)
        intersect_packets(accel->embree_scene, rays, coherent, 4);
}

void embree_occluded(const Accelerator *accel, RayBatch *rays, bool coherent) {
    if (accel->packet_width == 16)
        occlude_packets(accel->embree_scene, rays, coherent, 16);
    else if (accel->packet_width == 8)
        occlude_packets(accel->embree_scene, rays, coherent, 8);
    else if (accel->embree_scene)
        occlude_packets(accel->embree_scene, rays, coherent, 4);
}
