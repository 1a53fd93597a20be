/* _core.shade: runs a shader of csrc/realtime on arrays, by its own list of arguments. */
#include "binding/binding.h"
#include "realtime/shader.h"

typedef struct {
    const Shader *shader;
    int height, width;
    char *arguments;
    PyObject *kept, *outputs; /* lists */
} Binding;

static bool keep(PyObject *list, PyObject *object) {
    bool kept = object && PyList_Append(list, object) == 0;
    Py_XDECREF(object);
    return kept;
}

static bool make_output(Binding *b, const Argument *a) {
    npy_intp shape[3] = {b->height, b->width, (npy_intp)(a->size / 4)};
    PyObject *array =
        PyArray_ZEROS(a->size > 4 ? 3 : 2, shape, a->is_integer ? NPY_INT32 : NPY_FLOAT32, 0);
    if (!keep(b->outputs, array))
        return false;
    void *data = PyArray_DATA((PyArrayObject *)array);
    memcpy(b->arguments + a->offset, (const void *)&data, sizeof data);
    return true;
}

/* Its shape is ([layers,] height, width[, channels]). */
static bool as_map(PyArrayObject *array, npy_intp channels, Map *map) {
    int axes = PyArray_NDIM(array) - (channels > 1);
    const npy_intp *shape = PyArray_DIMS(array);
    if (axes < 2 || axes > 3 || (channels > 1 && shape[axes] != channels) ||
        PyArray_SIZE(array) == 0)
        return false;
    for (int axis = 0; axis < axes; axis++)
        if (shape[axis] > 1 << 24)
            return false;
    *map = (Map){PyArray_DATA(array), (int32_t)shape[axes - 1], (int32_t)shape[axes - 2],
                 axes == 3 ? (int32_t)shape[0] : 1, (int32_t)channels};
    return true;
}

static bool fits(Binding *b, const Argument *a, PyArrayObject *array) {
    char *place = b->arguments + a->offset;
    const void *data = PyArray_DATA(array);
    npy_intp words = (npy_intp)(a->size / 4), size = PyArray_SIZE(array);
    if (a->passing == ARGUMENT_VALUE && size == words) {
        memcpy(place, data, a->size);
    } else if (a->passing == ARGUMENT_EACH && size == words * b->height * b->width) {
        memcpy(place, (const void *)&data, sizeof data);
    } else if (a->passing == ARGUMENT_TABLE && size % words == 0 && size <= INT32_MAX) {
        memcpy(place, &(AnyTable){data, (int32_t)(size / words)}, sizeof(AnyTable));
    } else {
        Map map;
        if (a->passing != ARGUMENT_MAP || !as_map(array, words, &map))
            return false;
        memcpy(place, &map, sizeof map);
    }
    return true;
}

static bool bind_argument(Binding *b, const Argument *a, PyObject *inputs) {
    if (a->passing == ARGUMENT_OUT)
        return make_output(b, a);
    PyObject *given = PyMapping_GetItemString(inputs, a->name);
    if (!given)
        return false;
    int type = a->is_integer && a->passing != ARGUMENT_MAP ? NPY_INT32 : NPY_FLOAT32;
    PyObject *array = PyArray_FROM_OTF(given, type, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    Py_DECREF(given);
    if (!keep(b->kept, array))
        return false;
    return fits(b, a, (PyArrayObject *)array) ||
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
    b.arguments = PyMem_Calloc(1, b.shader->size), b.kept = PyList_New(0),
    b.outputs = PyList_New(0);
    bool done = (b.arguments || PyErr_NoMemory()) && b.kept && b.outputs;
    for (const Argument *a = b.shader->arguments; done && a->name; a++)
        done = bind_argument(&b, a, inputs);
    if (done) {
        Call call;
        begin_call(&call, threads, progress);
        done = end_call(&call, run_shader(b.shader, b.arguments, b.height, b.width, &call.team));
    }
    PyMem_Free(b.arguments);
    Py_XDECREF(b.kept);
    if (!done)
        Py_CLEAR(b.outputs);
    return b.outputs;
}
