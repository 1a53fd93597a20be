/* The camera interface over rows, for tests. */
#include "binding/binding.h"

const Camera *camera_of(PyObject *row) {
    const Camera *camera = row_of(row, "Camera");
    if (camera && ((uint32_t)camera->kind >= CAMERA_COUNT || camera->width < 1 ||
                   camera->height < 1 || (int64_t)camera->width * camera->height > INT32_MAX)) {
        PyErr_Format(PyExc_ValueError, "the camera's kind or its image's size is out of range");
        return NULL;
    }
    return camera;
}

typedef struct {
    const Camera *camera;
    const void *given; /* film positions, or points in the scene */
    const Vec2 *u;
    npy_intp count;
} CameraRows;

/* Parses (camera, given, u), and allocates the results. */
static PyObject *parse_rows(PyObject *args, const char *given_type, const char *result_type,
                            CameraRows *rows) {
    PyObject *camera, *given, *u;
    npy_intp count = 0;
    if (!PyArg_ParseTuple(args, "OOO", &camera, &given, &u))
        return NULL;
    rows->camera = camera_of(camera);
    rows->given = rows->camera ? rows_of(given, given_type, &rows->count) : NULL;
    rows->u = rows->given ? rows_of(u, "Vec2", &count) : NULL;
    if (rows->u && count != rows->count)
        return PyErr_Format(PyExc_ValueError, "the rows differ in number");
    return rows->u ? new_rows(result_type, count) : NULL;
}

PyObject *generate_ray_rows(PyObject *module, PyObject *args) {
    (void)module;
    CameraRows rows = {0};
    PyObject *result = parse_rows(args, "Vec2", "RayStart", &rows);
    Bounds everywhere = {vec3(-FAR, -FAR, -FAR), vec3(FAR, FAR, FAR)};
    for (npy_intp i = 0; result && i < rows.count; i++) {
        Vec2 film = ((const Vec2 *)rows.given)[i];
        ((RayStart *)PyArray_DATA((PyArrayObject *)result))[i] =
            generate_ray(rows.camera->kind, rows.camera, everywhere, film.x, film.y, rows.u[i]);
    }
    return result;
}

PyObject *sample_importance_rows(PyObject *module, PyObject *args) {
    (void)module;
    CameraRows rows = {0};
    PyObject *result = parse_rows(args, "Vec3", "ImportanceSample", &rows);
    for (npy_intp i = 0; result && i < rows.count; i++)
        ((ImportanceSample *)PyArray_DATA((PyArrayObject *)result))[i] =
            sample_importance(rows.camera, ((const Vec3 *)rows.given)[i], rows.u[i]);
    return result;
}
