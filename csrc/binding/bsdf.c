/* The BSDF interface over rows, for integrating energy tables and for tests. */
#include "binding/binding.h"

typedef struct {
    Bsdf bsdf;
    const Vec3 *wo;
    const void *other;
    npy_intp count;
} Rows;

/* Reads ((kind, roughness, eta, table), wo, other), and makes room for the results. */
static PyObject *read_rows(PyObject *args, const char *other_type, const char *result_type,
                           Rows *rows) {
    PyObject *table, *wo, *other;
    int kind;
    npy_intp other_count = 0;
    if (!PyArg_ParseTuple(args, "(iffO)OO", &kind, &rows->bsdf.roughness, &rows->bsdf.eta, &table,
                          &wo, &other))
        return NULL;
    rows->bsdf.kind = (ScatterKind)kind;
    rows->bsdf.energy_tables = row_of(table, "EnergyTable");
    rows->wo = rows->bsdf.energy_tables ? rows_of(wo, "Vec3", &rows->count) : NULL;
    rows->other = rows->wo ? rows_of(other, other_type, &other_count) : NULL;
    if (!rows->other)
        return NULL;
    if (kind < 0 || kind >= BSDF_COUNT || rows->count != other_count)
        return PyErr_Format(PyExc_ValueError, "no such BSDF, or the rows differ in number");
    return new_rows(result_type, rows->count);
}

PyObject *bsdf_sample_rows(PyObject *module, PyObject *args) {
    (void)module;
    Rows rows = {0};
    PyObject *result = read_rows(args, "BsdfRandom", "BsdfSample", &rows);
    for (npy_intp i = 0; result && i < rows.count; i++) {
        BsdfRandom u = ((const BsdfRandom *)rows.other)[i];
        u.multiple.x = clampf(u.multiple.x, 0, 1); /* it becomes an index */
        ((BsdfSample *)PyArray_DATA((PyArrayObject *)result))[i] =
            bsdf_sample(rows.bsdf, rows.wo[i], u);
    }
    return result;
}

PyObject *bsdf_eval_rows(PyObject *module, PyObject *args) {
    (void)module;
    Rows rows = {0};
    PyObject *result = read_rows(args, "Vec3", "BsdfEval", &rows);
    for (npy_intp i = 0; result && i < rows.count; i++)
        ((BsdfEval *)PyArray_DATA((PyArrayObject *)result))[i] =
            bsdf_eval(rows.bsdf, rows.wo[i], ((const Vec3 *)rows.other)[i]);
    return result;
}
