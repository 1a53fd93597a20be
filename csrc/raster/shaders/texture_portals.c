/* Upsamples a portal's render target. */
#include "raster/shader.h"

#define PORTAL_TEXTURE(X)                                                                          \
    X(EACH, Vec2, coordinates)                                                                     \
    X(MAP, Vec3, texture)                                                                          \
    X(OUT, Vec3, color)
SHADER(portal_texture, PORTAL_TEXTURE) {
    in->color[at.index] =
        sample3(&in->texture, in->coordinates[at.index].x, in->coordinates[at.index].y);
}
