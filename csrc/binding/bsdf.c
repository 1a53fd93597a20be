/* A lobe's kernels over rows, for making loss tables and for testing. */
#include "binding/binding.h"

typedef struct {
    Bsdf bsdf;
    const Vec3 *from;
    const void *other;
    npy_intp count;
} Rows;

/* Reads ((kind, alpha, eta, table), from, other), and makes room for the results. */
static PyObject *read_rows(PyObject *args, const char *other_type, const char *result_type,
                           Rows *rows) {
    PyObject *table, *from, *other;
    int kind;
    npy_intp other_count = 0;
    if (!PyArg_ParseTuple(args, "(iffO)OO", &kind, &rows->bsdf.alpha, &rows->bsdf.eta, &table,
                          &from, &other))
        return NULL;
    rows->bsdf.kind = (ScatterKind)kind;
    rows->bsdf.energy_tables = row_of(table, "EnergyTable");
    rows->from = rows->bsdf.energy_tables ? rows_of(from, "Vec3", &rows->count) : NULL;
    rows->other = rows->from ? rows_of(other, other_type, &other_count) : NULL;
    if (!rows->other)
        return NULL;
    if (kind < 0 || kind >= SCATTER_KINDS || rows->count != other_count)
        return PyErr_Format(PyExc_ValueError, "no such lobe, or the rows differ in number");
    return new_rows(result_type, rows->count);
}

PyObject *sample_lobe_rows(PyObject *module, PyObject *args) {
    (void)module;
    Rows rows = {0};
    PyObject *result = read_rows(args, "BsdfRandom", "BsdfSample", &rows);
    for (npy_intp i = 0; result && i < rows.count; i++) {
        BsdfRandom u = ((const BsdfRandom *)rows.other)[i];
        u.again.x = clampf(u.again.x, 0, 1); /* it becomes an index */
        ((BsdfSample *)PyArray_DATA((PyArrayObject *)result))[i] =
            bsdf_sample(rows.bsdf, rows.from[i], u);
    }
    return result;
}

PyObject *lobe_value_rows(PyObject *module, PyObject *args) {
    (void)module;
    Rows rows = {0};
    PyObject *result = read_rows(args, "Vec3", "BsdfEval", &rows);
    for (npy_intp i = 0; result && i < rows.count; i++)
        ((BsdfEval *)PyArray_DATA((PyArrayObject *)result))[i] =
            bsdf_eval(rows.bsdf, rows.from[i], ((const Vec3 *)rows.other)[i]);
    return result;
}
