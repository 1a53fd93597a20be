/* _core.shade: binds NumPy arrays to a shader's declared arguments (see raster/shader.h), and runs
 * it. */
#include "binding/binding.h"
#include "raster/shader.h"

#define MAX_TEXTURE_SIDE (1 << 24) /* texels; float32 coordinates are exact up to this */

typedef struct {
    const Shader *shader;
    int height, width;
    char *arguments;
    PyObject *references, *outputs; /* lists that keep the input and output arrays alive */
} Binding;

/* Appends a new reference, or NULL after an error, and releases it. */
static bool append_owned(PyObject *list, PyObject *object) {
    bool appended = object && PyList_Append(list, object) == 0;
    Py_XDECREF(object);
    return appended;
}

static bool make_output(Binding *b, const Argument *a) {
    npy_intp shape[3] = {b->height, b->width, (npy_intp)(a->size / 4)};
    PyObject *array =
        PyArray_ZEROS(a->size > 4 ? 3 : 2, shape, a->is_integer ? NPY_INT32 : NPY_FLOAT32, 0);
    if (!append_owned(b->outputs, array))
        return false;
    void *data = PyArray_DATA((PyArrayObject *)array);
    memcpy(b->arguments + a->offset, (const void *)&data, sizeof data);
    return true;
}

/* The array's shape must be ([layers,] height, width[, channels]). */
static bool as_texture(PyArrayObject *array, npy_intp channels, TextureMap *map) {
    int axes = PyArray_NDIM(array) - (channels > 1);
    const npy_intp *shape = PyArray_DIMS(array);
    if (axes < 2 || axes > 3 || (channels > 1 && shape[axes] != channels) ||
        PyArray_SIZE(array) == 0)
        return false;
    for (int axis = 0; axis < axes; axis++)
        if (shape[axis] > MAX_TEXTURE_SIDE)
            return false;
    *map = (TextureMap){PyArray_DATA(array), (int32_t)shape[axes - 1], (int32_t)shape[axes - 2],
                        axes == 3 ? (int32_t)shape[0] : 1, (int32_t)channels};
    return true;
}

/* Writes an input into the argument struct. Returns false if its shape does not fit. */
static bool store_input(Binding *b, const Argument *a, PyArrayObject *array) {
    char *slot = b->arguments + a->offset;
    const void *data = PyArray_DATA(array);
    npy_intp words = (npy_intp)(a->size / 4), size = PyArray_SIZE(array);
    TextureMap map;
    switch (a->kind) {
    case ARGUMENT_VALUE:
        return size == words && memcpy(slot, data, a->size);
    case ARGUMENT_EACH:
        return size == words * b->height * b->width &&
               memcpy(slot, (const void *)&data, sizeof data);
    case ARGUMENT_TABLE:
        return size % words == 0 && size <= INT32_MAX &&
               memcpy(slot, &(AnyTable){data, (int32_t)(size / words)}, sizeof(AnyTable));
    case ARGUMENT_MAP:
        return as_texture(array, words, &map) && memcpy(slot, &map, sizeof map);
    case ARGUMENT_OUT:
        break;
    }
    return false;
}

static bool bind_argument(Binding *b, const Argument *a, PyObject *inputs) {
    if (a->kind == ARGUMENT_OUT)
        return make_output(b, a);
    PyObject *given = PyMapping_GetItemString(inputs, a->name);
    if (!given)
        return false;
    int type = a->is_integer && a->kind != ARGUMENT_MAP ? NPY_INT32 : NPY_FLOAT32;
    PyObject *array = PyArray_FROM_OTF(given, type, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    Py_DECREF(given);
    if (!append_owned(b->references, array))
        return false;
    return store_input(b, a, (PyArrayObject *)array) ||
           PyErr_Format(PyExc_ValueError, "%s has the wrong shape for %s of %d by %d", a->name,
                        b->shader->name, b->height, b->width);
}

PyObject *shade(PyObject *module, PyObject *args) {
    (void)module;
    const char *name;
    PyObject *inputs, *progress;
    Binding b = {0};
    int threads;
    if (!PyArg_ParseTuple(args, "s(ii)OO&O", &name, &b.height, &b.width, &inputs, as_threads,
                          &threads, &progress))
        return NULL;
    b.shader = find_shader(name);
    if (!b.shader || b.height < 0 || b.width < 0)
        return PyErr_Format(PyExc_ValueError, "there is no shader %s of that size", name);
    b.arguments = PyMem_Calloc(1, b.shader->size), b.references = PyList_New(0),
    b.outputs = PyList_New(0);
    bool done = (b.arguments || PyErr_NoMemory()) && b.references && b.outputs;
    for (const Argument *a = b.shader->arguments; done && a->name; a++)
        done = bind_argument(&b, a, inputs);
    if (done) {
        Call call;
        begin_call(&call, threads, progress);
        done = end_call(&call, run_shader(b.shader, b.arguments, b.height, b.width, &call.team));
    }
    PyMem_Free(b.arguments);
    Py_XDECREF(b.references);
    if (!done)
        Py_CLEAR(b.outputs);
    return b.outputs;
}
