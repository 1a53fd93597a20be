/* caustica._core. python/caustica/_core.pyi describes it. */
#define CAUSTICA_MODULE
#include "backends/cuda/arguments.h"
#include "binding/binding.h"

/* clang-format off */
#define C(name) {#name, name}
#define SHAPE_CONSTANT(name) {#name, name},
#define OPERATION_CONSTANT(name, operands, constants) C(name),
static const struct {
    const char *name;
    long value;
} constants[] = {
    C(NONE), C(BINS), C(WAVELENGTHS), C(ENERGY_TABLE_NODES), C(MAX_THREADS), C(MAX_LIGHTS),
    C(MAX_PHOTONS_PER_PASS), C(ROW_ONE), C(FIXED_ROWS),
    EACH_SHAPE(SHAPE_CONSTANT)
    C(MATERIAL_DIFFUSE), C(MATERIAL_MIRROR), C(MATERIAL_METAL), C(MATERIAL_PLASTIC),
    C(MATERIAL_GLASS), C(MATERIAL_EMITTER),
    C(LIGHT_POINT), C(LIGHT_BEAM), C(LIGHT_SPHERE), C(LIGHT_FLAT), C(LIGHT_MESH), C(LIGHT_SHAPE), C(LIGHT_SUN),
    C(LIGHT_ENVIRONMENT),
    C(BSDF_LAMBERT), C(BSDF_MIRROR), C(BSDF_ROUGH_MIRROR), C(BSDF_DIELECTRIC), C(BSDF_ROUGH_DIELECTRIC),
    C(FATE_ESCAPED), C(FATE_ABSORBED), C(FATE_TRAPPED),
    C(PORTAL_DOOR), C(PORTAL_WINDOW), C(PORTAL_OUTLET),
    C(MARCHER_SEGMENT), C(MARCHER_SPHERE), C(MARCHER_RELAXED), C(MARCHER_FIXED),
    C(IS_PIECEWISE_CONSTANT), C(KEEPS_PAINT), C(FIXED_REGISTERS),
    C(STATUS_CANCELLED), C(PHOTONS_PER_LEAF), C(MAP_BYTES_PER_LEAF), C(MAP_BYTES_PER_PASS),
    C(WIDE_THREADS), C(PACKING_THREADS), C(NOISE_TILE), C(LATER_UNIT),
    EACH_OPERATION(OPERATION_CONSTANT)
};
/* clang-format on */

static int add_constants(PyObject *module) {
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return -1;
    return PyModule_AddStringConstant(module, "EMBREE_VERSION", embree_version());
}

static PyObject *instruction_sets(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *names = PyList_New(0);
    for (const EntryPoints *const *usable = usable_entry_points(); names && *usable; usable++) {
        PyObject *name = PyUnicode_FromString((*usable)->name);
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *raise_status(PyObject *module, PyObject *args) {
    (void)module;
    int status;
    return PyArg_ParseTuple(args, "i", &status) && check_status((Status)status) ? Py_NewRef(Py_None)
                                                                                : NULL;
}

static PyMethodDef functions[] = {
    {"finalizer", finalizer, METH_O, "Makes a __del__ method pass on a Ctrl-C."},
    {"check_status", raise_status, METH_VARARGS, "Raises the error that a status stands for."},
    {"instruction_sets", instruction_sets, METH_NOARGS, "Those that run here, fastest first."},
    {"bsdf_sample", sample_lobe_rows, METH_VARARGS, "A sample of a lobe for each direction."},
    {"bsdf_eval", lobe_value_rows, METH_VARARGS, "A lobe's value for each pair of directions."},
    {"shade", shade, METH_VARARGS, "Runs a shader over a grid, and returns its outputs."},
    {"rasterise", rasterise_draws, METH_VARARGS, "Draws triangles into a z-buffer."},
    {"interpolate", interpolate_draws, METH_VARARGS, "Interpolates vertex attributes."},
    {0},
};

static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                 .m_name = "caustica._core",
                                 .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void) {
    if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0)
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddType(module, &SceneType) < 0 ||
                   PyModule_AddType(module, &RenderType) < 0 || add_constants(module) < 0 ||
                   add_layouts(module) < 0 || add_ufuncs(module) < 0 || add_develop(module) < 0))
        Py_CLEAR(module);
    return module;
}
