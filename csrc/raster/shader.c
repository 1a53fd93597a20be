/* The registry of shaders, and their parallel dispatch. */
#include "raster/shader.h"

#define SPAN 256 /* invocations in one task, which amortises its scheduling */

static Shader *shaders; /* a linked list, filled by constructors before the module is imported */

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
} Dispatch;

static void shade_span(void *context, int64_t item, int thread) {
    (void)thread;
    const Dispatch *s = context;
    int32_t y = (int32_t)(item / s->spans), x = (int32_t)(item % s->spans) * SPAN;
    s->shader->run(s->arguments, (Invocation){x, y, (int64_t)y * s->width + x},
                   mini(SPAN, s->width - x));
}

Status run_shader(const Shader *shader, const void *arguments, int32_t height, int32_t width,
                  ThreadTeam *team) {
    Dispatch dispatch = {shader, arguments, width, ((int64_t)width + SPAN - 1) / SPAN};
    return team_run(team, dispatch.spans * height, shade_span, &dispatch);
}
