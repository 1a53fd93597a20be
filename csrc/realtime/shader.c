#include "realtime/shader.h"

#define SPAN 256 /* items that a thread takes at once */

static Shader *shaders; /* listed before the module is imported */

void add_shader(Shader *shader) { shader->next = shaders, shaders = shader; }

const Shader *find_shader(const char *name) {
    const Shader *shader = shaders;
    while (shader && strcmp(shader->name, name) != 0)
        shader = shader->next;
    return shader;
}

typedef struct {
    const Shader *shader;
    const void *arguments;
    int32_t width;
    int64_t spans; /* in a row */
} Shading;

static void shade_span(void *context, int64_t item, int thread) {
    (void)thread;
    const Shading *s = context;
    int32_t y = (int32_t)(item / s->spans), x = (int32_t)(item % s->spans) * SPAN;
    s->shader->run(s->arguments, (Item){x, y, (int64_t)y * s->width + x}, mini(SPAN, s->width - x));
}

Status run_shader(const Shader *shader, const void *arguments, int32_t height, int32_t width,
                  ThreadTeam *team) {
    Shading shading = {shader, arguments, width, ((int64_t)width + SPAN - 1) / SPAN};
    return team_run(team, shading.spans * height, shade_span, &shading);
}
