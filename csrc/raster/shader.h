/* A shader is a loop over pixels, or any other 2D grid, that Python runs by name. It lists its
 * arguments once, and the binding converts and checks them from that list:
 *
 *     #define FADE(X) X(EACH, float, z) X(VALUE, float, rate) X(OUT, float, fade)
 *     SHADER(fade, FADE) { in->fade[at.index] = exp_neg(in->rate * in->z[at.index]); }
 *
 * An argument's type is int32_t, or consists only of floats. Its kind is one of:
 *
 *     VALUE  a uniform
 *     EACH   an array with an element for each invocation
 *     OUT    the same, zero-initialised and returned
 *     TABLE  an array of any length, with members `rows` and `count`
 *     MAP    a texture of any size, read through raster/texture_map.h
 *
 * The shader must bounds-check every index that comes from Python. */
#pragma once

#include "base/thread_team.h"
#include "raster/texture_map.h"

typedef enum {
    ARGUMENT_VALUE,
    ARGUMENT_EACH,
    ARGUMENT_OUT,
    ARGUMENT_TABLE,
    ARGUMENT_MAP
} ArgumentKind;

typedef struct {
    const char *name;
    ArgumentKind kind;
    bool is_integer;
    size_t size, offset; /* size of its type; offset in the shader's argument struct */
} Argument;

typedef struct {
    const void *rows;
    int32_t count;
} AnyTable;

typedef struct {
    int32_t x, y;
    int64_t index; /* y * width + x */
} Invocation;

typedef struct Shader {
    const char *name;
    const Argument *arguments; /* terminated by one whose name is NULL */
    size_t size;
    void (*run)(const void *arguments, Invocation first, int32_t count); /* along a row */
    struct Shader *next;
} Shader;

void add_shader(Shader *shader);
const Shader *find_shader(const char *name); /* or NULL */
Status run_shader(const Shader *shader, const void *arguments, int32_t height, int32_t width,
                  ThreadTeam *team);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MEMBER_VALUE(Type) Type
#define MEMBER_EACH(Type) const Type *
#define MEMBER_OUT(Type) Type *
#define MEMBER_TABLE(Type)                                                                         \
    struct {                                                                                       \
        const Type *rows;                                                                          \
        int32_t count;                                                                             \
    }
#define MEMBER_MAP(Type) TextureMap
#define AS_MEMBER(kind, Type, name) MEMBER_##kind(Type) name;
#define AS_ARGUMENT(kind, Type, name)                                                              \
    {#name, ARGUMENT_##kind, _Generic((Type *)0, int32_t *: true, default: false), sizeof(Type),   \
     offsetof(Arguments, name)},

/* Defines and registers a shader. The block that follows is its body, with the parameters `in` (the
 * arguments) and `at`. If helper functions need the arguments' type, use SHADER_ARGUMENTS and
 * SHADER_BODY separately. */
#define SHADER(name, LIST)                                                                         \
    SHADER_ARGUMENTS(name##_arguments, LIST);                                                      \
    SHADER_BODY(name, name##_arguments, LIST)

#define SHADER_ARGUMENTS(Name, LIST)                                                               \
    typedef struct {                                                                               \
        LIST(AS_MEMBER)                                                                            \
    } Name

#define SHADER_BODY(name, Name, LIST)                                                              \
    static inline void shade_##name(const Name *in, Invocation at);                                \
    static void run_##name(const void *arguments, Invocation at, int32_t count) {                  \
        const Name in = *(const Name *)arguments;                                                  \
        for (; count > 0; count--, at.x++, at.index++)                                             \
            shade_##name(&in, at);                                                                 \
    }                                                                                              \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        typedef Name Arguments;                                                                    \
        static const Argument arguments[] = {LIST(AS_ARGUMENT){0}};                                \
        static Shader shader = {#name, arguments, sizeof(Name), run_##name, NULL};                 \
        add_shader(&shader);                                                                       \
    }                                                                                              \
    static inline void shade_##name(const Name *in, Invocation at)
// NOLINTEND(bugprone-macro-parentheses)
