/* A portal's picture, where it has fewer pixels than the view. */
#include "realtime/shader.h"

#define PORTAL_TEXTURE(X)                                                                          \
    X(EACH, Vec2, place)                                                                           \
    X(MAP, Vec3, picture)                                                                          \
    X(OUT, Vec3, color)
SHADER(portal_texture, PORTAL_TEXTURE) {
    in->color[at.index] = sample3(&in->picture, in->place[at.index].x, in->place[at.index].y);
}
