/* _core.rasterise and _core.interpolate. The first argument of both is a draw list: a tuple of
 * models, each a tuple of vertices, faces, normals and uvs; their matrices; and the film's height,
 * width and whether it is orthographic. */
#include "binding/binding.h"
#include "raster/rasteriser.h"

#define MAX_FILM_SIDE (1 << 16) /* pixels; keeps tile indices within int32_t */

/* An optional per-vertex array. None gives NULL. */
static bool per_vertex(PyObject *array, const char *type, npy_intp count, const void **rows) {
    npy_intp found = count;
    *rows = array == Py_None ? NULL : rows_of(array, type, &found);
    return (array == Py_None || *rows) &&
           (found == count || PyErr_Format(PyExc_ValueError, "a model's arrays differ in length"));
}

static bool read_model(PyObject *model, DrawCall *draw) {
    PyObject *vertices, *faces, *normals, *uvs;
    npy_intp vertex_count = 0, face_count = 0;
    if (!PyTuple_Check(model))
        return PyErr_Format(PyExc_TypeError, "a model must be a tuple");
    if (!PyArg_ParseTuple(model, "OOOO", &vertices, &faces, &normals, &uvs))
        return false;
    draw->vertices = rows_of(vertices, "Vec3", &vertex_count);
    draw->faces = draw->vertices ? rows_of(faces, "Face", &face_count) : NULL;
    if (!draw->faces || !per_vertex(normals, "Vec3", vertex_count, (const void **)&draw->normals) ||
        !per_vertex(uvs, "Vec2", vertex_count, (const void **)&draw->uvs))
        return false;
    draw->vertex_count = (int32_t)vertex_count, draw->face_count = (int32_t)face_count;
    return (vertex_count <= INT32_MAX && face_count <= INT32_MAX) ||
           PyErr_Format(PyExc_ValueError, "a model is too large");
}

/* The caller must PyMem_Free list->draws, even on failure. */
static bool read_draws(PyObject *description, DrawList *list) {
    PyObject *models, *matrices;
    npy_intp columns = 0;
    *list = (DrawList){0};
    if (!PyArg_ParseTuple(description, "O!Oiip", &PyTuple_Type, &models, &matrices, &list->height,
                          &list->width, &list->is_parallel))
        return false;
    Py_ssize_t count = PyTuple_GET_SIZE(models);
    const Affine *affines = rows_of(matrices, "Vec3d", &columns);
    if (!affines)
        return false;
    if (columns != 8 * count || count > INT32_MAX || mini(list->width, list->height) < 1 ||
        maxi(list->width, list->height) > MAX_FILM_SIDE)
        return PyErr_Format(PyExc_ValueError, "the draws do not fit their matrices and film");
    DrawCall *draws = PyMem_Calloc((size_t)count + 1, sizeof(DrawCall));
    list->draws = draws, list->draw_count = (int32_t)count;
    if (!draws)
        return PyErr_NoMemory();
    for (Py_ssize_t n = 0; n < count; n++) {
        draws[n].to_world = affines[2 * n], draws[n].to_film = affines[2 * n + 1];
        if (!read_model(PyTuple_GET_ITEM(models, n), &draws[n]))
            return false;
    }
    return true;
}

/* A writable array with a row for each pixel. Returns NULL if it is not, or an error is already
 * set. */
static void *film_rows(const DrawList *list, PyObject *array, const char *type) {
    npy_intp count = 0;
    void *rows = PyErr_Occurred() ? NULL : writable_rows(array, type, &count);
    if (rows && count != (npy_intp)list->width * list->height)
        return PyErr_Format(PyExc_ValueError, "an array does not fit the film");
    return rows;
}

PyObject *rasterise_draws(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *description, *floor, *z, *draw, *face, *count, *progress, *result = NULL;
    RasterOptions o;
    DrawList list;
    int threads;
    if (!PyArg_ParseTuple(args, "O!(dd)d(dddd)ipOOOOOO&O", &PyTuple_Type, &description, &o.x, &o.y,
                          &o.near, &o.clip[0], &o.clip[1], &o.clip[2], &o.clip[3], &o.culling,
                          &o.z_fail, &floor, &z, &draw, &face, &count, as_threads, &threads,
                          &progress))
        return NULL;
    read_draws(description, &list);
    RasterTarget target = {.floor = floor == Py_None ? NULL : film_rows(&list, floor, "float")};
    target.z = film_rows(&list, z, "float"), target.count = film_rows(&list, count, "int32_t");
    target.draw = film_rows(&list, draw, "int32_t"),
    target.face = film_rows(&list, face, "int32_t");
    if (!PyErr_Occurred()) {
        Call call;
        RasterCounts counts = {0};
        begin_call(&call, threads, progress);
        if (end_call(&call, rasterise(list, o, target, &counts, &call.team)))
            result = Py_BuildValue("LL", (long long)counts.triangles, (long long)counts.fragments);
    }
    PyMem_Free((void *)list.draws);
    return result;
}

PyObject *interpolate_draws(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *description, *a[10], *progress, *result = NULL;
    DrawList list;
    int threads;
    if (!PyArg_ParseTuple(args, "O!OO(OOOOOOOO)O&O", &PyTuple_Type, &description, &a[0], &a[1],
                          &a[2], &a[3], &a[4], &a[5], &a[6], &a[7], &a[8], &a[9], as_threads,
                          &threads, &progress))
        return NULL;
    read_draws(description, &list);
    static const char *const types[10] = {"int32_t", "int32_t", "Vec3", "Vec3", "Vec3",
                                          "Vec3",    "Vec3",    "Vec2", "Vec2", "int32_t"};
    void *rows[10];
    for (int n = 0; n < 10; n++)
        rows[n] = film_rows(&list, a[n], types[n]);
    if (!PyErr_Occurred()) {
        Call call;
        Attributes attributes = {rows[0], rows[1], rows[2], rows[3], rows[4],
                                 rows[5], rows[6], rows[7], rows[8], rows[9]};
        begin_call(&call, threads, progress);
        if (end_call(&call, interpolate_attributes(list, attributes, &call.team)))
            result = Py_NewRef(Py_None);
    }
    PyMem_Free((void *)list.draws);
    return result;
}
