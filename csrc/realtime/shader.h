/* A shader is a loop over pixels, or over any other grid of items, that Python runs by name. It
 * lists its arguments once, and the binding converts and checks them by that list:
 *
 *     #define FADE(X) X(EACH, float, z) X(VALUE, float, rate) X(OUT, float, share)
 *     SHADER(fade, FADE) { in->share[at.index] = decay(in->rate * in->z[at.index]); }
 *
 * A type is int32_t, or else made of floats. It comes as:
 *
 *     VALUE  one
 *     EACH   one for each item
 *     OUT    the same, made zero and returned
 *     TABLE  any number: `rows` and `count`
 *     MAP    a texture of any size, to be read through realtime/map.h
 *
 * An index that comes from Python must be held to its table by the shader. */
#pragma once

#include "base/thread_team.h"
#include "realtime/map.h"

typedef enum { ARGUMENT_VALUE, ARGUMENT_EACH, ARGUMENT_OUT, ARGUMENT_TABLE, ARGUMENT_MAP } Passing;

typedef struct {
    const char *name;
    Passing passing;
    bool is_integer;
    size_t size, offset; /* of its type; and of itself among the shader's arguments */
} Argument;

typedef struct {
    const void *rows;
    int32_t count;
} AnyTable;

typedef struct {
    int32_t x, y;
    int64_t index; /* y * width + x */
} Item;

typedef struct Shader {
    const char *name;
    const Argument *arguments; /* ends with one that has no name */
    size_t size;
    void (*run)(const void *arguments, Item first, int32_t count); /* along a row */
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
#define MEMBER_MAP(Type) Map
#define AS_MEMBER(passing, Type, name) MEMBER_##passing(Type) name;
#define AS_ARGUMENT(passing, Type, name)                                                           \
    {#name, ARGUMENT_##passing, _Generic((Type *)0, int32_t *: true, default: false),              \
     sizeof(Type), offsetof(Arguments, name)},

/* The block that follows is its body, which has `in` and `at`. To declare `in` for other functions,
 * use SHADER_ARGUMENTS and SHADER_BODY apart. */
#define SHADER(name, LIST)                                                                         \
    SHADER_ARGUMENTS(name##_arguments, LIST);                                                      \
    SHADER_BODY(name, name##_arguments, LIST)

#define SHADER_ARGUMENTS(Name, LIST)                                                               \
    typedef struct {                                                                               \
        LIST(AS_MEMBER)                                                                            \
    } Name

#define SHADER_BODY(name, Name, LIST)                                                              \
    static inline void shade_##name(const Name *in, Item at);                                      \
    static void run_##name(const void *arguments, Item at, int32_t count) {                        \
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
    static inline void shade_##name(const Name *in, Item at)
// NOLINTEND(bugprone-macro-parentheses)
