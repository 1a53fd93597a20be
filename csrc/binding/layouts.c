/* Python fills the core's structs as rows of structured arrays. Their dtypes are made here from the
 * structs themselves, so the two sides cannot drift apart. */
#include "backends/cpu/query.h"
#include "backends/cuda/arguments.h"
#include "binding/binding.h"
#include "host/variance.h"

#include <stddef.h>

typedef struct {
    const char *name, *type; /* a NumPy format, or an earlier layout */
    size_t offset, size;
} Member;

typedef struct {
    const char *name;
    size_t size;
    Member fields[24];
} Layout;

/* clang-format off */
#define F(T, member, type) {#member, type, offsetof(T, member), sizeof(((T *)0)->member)}
#define INT(T, member) F(T, member, "i4")
#define UINT(T, member) F(T, member, "u4")
#define FLOAT(T, member) F(T, member, "f4")
#define VEC2(T, member) F(T, member, "(2,)f4")
#define DOUBLE(T, member) F(T, member, "f8")
#define VEC3(T, member) F(T, member, "(3,)f4")
#define PRECISE(T, member) F(T, member, "(3,)f8")
#define LONG(T, member) F(T, member, "i8")
#define ADDRESS(T, member) {#member, "u8", offsetof(T, member), sizeof(void *)}
#define LAYOUT(T, ...) {#T, sizeof(T), {__VA_ARGS__}}
#define PLAIN(T, type) {#T, sizeof(T), {{NULL, type, 0, sizeof(T)}}}
#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

static const Layout layouts[] = {
    PLAIN(float, "f4"),
    PLAIN(double, "f8"),
    PLAIN(int32_t, "i4"),
    PLAIN(Bounds, "(2,3)f4"),
    PLAIN(Vec2, "(2,)f4"),
    PLAIN(Vec3, "(3,)f4"),
    PLAIN(Vec3d, "(3,)f8"),
    PLAIN(Face, "(3,)i4"),
    PLAIN(SpectrumRow, "(" NUMBER(BINS) "," NUMBER(WAVELENGTHS) ")f4"),
    LAYOUT(Color, VEC3(Color, rgb), INT(Color, row), INT(Color, texture)),
    LAYOUT(Object, F(Object, axes, "(3,3)f4"), F(Object, inverse, "(3,3)f4"), VEC3(Object, origin),
           VEC3(Object, error_bound), F(Object, bounds, "(2,3)f4"), INT(Object, shape), INT(Object, mesh), INT(Object, field), INT(Object, water),
          
           INT(Object, material), INT(Object, light), INT(Object, priority), INT(Object, is_huge),
           F(Object, faces, "(2,3)f4"), INT(Object, first_paint), INT(Object, portal)),
    LAYOUT(Instruction, F(Instruction, numbers, "(" NUMBER(CONSTANT_COUNT) ",)f4"),
           INT(Instruction, paint), INT(Instruction, operation), INT(Instruction, flags),
           F(Instruction, operands, "(3,)i4")),
    LAYOUT(Spline, INT(Spline, first), F(Spline, size, "(3,)i4"), INT(Spline, is_periodic),
           FLOAT(Spline, slope), FLOAT(Spline, curvature)),
    LAYOUT(Field, INT(Field, first_instruction), INT(Field, instruction_count),
           INT(Field, paint_count), VEC3(Field, half), F(Field, bounds, "Bounds"),
           INT(Field, is_infinite), FLOAT(Field, octree_half_size), INT(Field, proxy), FLOAT(Field, tolerance),
           INT(Field, marcher), INT(Field, max_steps), FLOAT(Field, lipschitz),
           FLOAT(Field, relaxation), FLOAT(Field, fixed_step)),
    LAYOUT(Similarity, F(Similarity, rotation, "(3,3)f4"), VEC3(Similarity, from), VEC3(Similarity, to), FLOAT(Similarity, scale_factor)),
    LAYOUT(Portal, F(Portal, mapping, "Similarity"), VEC3(Portal, normal), FLOAT(Portal, clearance),
           INT(Portal, kind), INT(Portal, is_two_sided)),
    LAYOUT(PortalDisk, VEC3(PortalDisk, center), VEC3(PortalDisk, normal), FLOAT(PortalDisk, radius)),
    LAYOUT(Route, F(Route, mapping, "Similarity"), F(Route, entrance, "PortalDisk"), F(Route, exit, "PortalDisk"),
           INT(Route, portal), FLOAT(Route, side), INT(Route, tail), INT(Route, is_truncated)),
    LAYOUT(Vertex, VEC3(Vertex, position), INT(Vertex, is_exit)),
    LAYOUT(Mesh, INT(Mesh, first_vertex), INT(Mesh, vertex_count), INT(Mesh, first_face),
           INT(Mesh, face_count), INT(Mesh, first_normal), INT(Mesh, first_uv), INT(Mesh, cdf),
           FLOAT(Mesh, area)),
    LAYOUT(Texture, F(Texture, repeat, "(2,)f4"), INT(Texture, first_texel), INT(Texture, width),
           INT(Texture, height), F(Texture, even, "Color"), F(Texture, odd, "Color")),
    LAYOUT(Phase, INT(Phase, kind), FLOAT(Phase, anisotropy)),
    LAYOUT(Medium, F(Medium, absorption, "Color"), F(Medium, scattering, "Color"),
           F(Medium, phase, "Phase"), FLOAT(Medium, top)),
    LAYOUT(Material, INT(Material, kind), INT(Material, bsdf), F(Material, color, "Color"),
           FLOAT(Material, roughness), INT(Material, ior), INT(Material, ior_high),
           INT(Material, extinction), INT(Material, first_energy_table),
           INT(Material, energy_table_count), INT(Material, normal_map),
           INT(Material, is_photon_target), INT(Material, foam), F(Material, medium, "Medium")),
    LAYOUT(Sinusoid, VEC2(Sinusoid, k), VEC2(Sinusoid, displacement), FLOAT(Sinusoid, amplitude), FLOAT(Sinusoid, phase)),
    LAYOUT(Ripple, VEC2(Ripple, center), FLOAT(Ripple, k), FLOAT(Ripple, phase), FLOAT(Ripple, amplitude),
           FLOAT(Ripple, radius), FLOAT(Ripple, width), FLOAT(Ripple, core_radius)),
    LAYOUT(HeightGrid, VEC2(HeightGrid, frequency), VEC2(HeightGrid, phase), INT(HeightGrid, columns), INT(HeightGrid, rows),
           INT(HeightGrid, first), INT(HeightGrid, first_strain), VEC3(HeightGrid, bounds)),
    LAYOUT(Water, F(Water, box, "(2,3)f4"), FLOAT(Water, level), FLOAT(Water, error_bound),
           VEC3(Water, analytic), VEC3(Water, total), INT(Water, object), INT(Water, is_gerstner),
           INT(Water, first_sinusoid), INT(Water, sinusoid_count), INT(Water, first_ripple),
           INT(Water, ripple_count), INT(Water, first_grid), INT(Water, grid_count),
           FLOAT(Water, foam_distance), FLOAT(Water, foam_strain), FLOAT(Water, foam_frequency)),
    LAYOUT(EnergyTable, FLOAT(EnergyTable, eta), VEC2(EnergyTable, normalization),
           F(EnergyTable, loss, "(2," NUMBER(ENERGY_TABLE_NODES) ")f4"),
           F(EnergyTable, quantile, "(2," NUMBER(ENERGY_TABLE_NODES) ")f4"),
           F(EnergyTable, base_scale, "(" NUMBER(ENERGY_TABLE_NODES) ",)f4"),
           F(EnergyTable, coat_probability, "(" NUMBER(ENERGY_TABLE_NODES) ",)f4")),
    PLAIN(BsdfRandom, "(6,)f4"),
    LAYOUT(BsdfEval, FLOAT(BsdfEval, value), FLOAT(BsdfEval, pdf), FLOAT(BsdfEval, reverse_pdf)),
    LAYOUT(BsdfSample, VEC3(BsdfSample, wi), FLOAT(BsdfSample, weight),
           FLOAT(BsdfSample, max_weight), FLOAT(BsdfSample, unmasked),
           F(BsdfSample, eval, "BsdfEval")),
    LAYOUT(Light, INT(Light, kind), INT(Light, object), INT(Light, is_delta),
           VEC3(Light, position), VEC3(Light, direction), VEC2(Light, map_center),
           FLOAT(Light, radius), FLOAT(Light, one_minus_cos), FLOAT(Light, inner_one_minus_cos),
           FLOAT(Light, narrow_half_angle), FLOAT(Light, strength), F(Light, color, "Color"),
           INT(Light, emission), INT(Light, cdf), FLOAT(Light, selection_weight),
           FLOAT(Light, irradiance_scale)),
    LAYOUT(RayStart, VEC3(RayStart, origin), VEC3(RayStart, direction)),
    LAYOUT(ImportanceSample, VEC2(ImportanceSample, film), VEC3(ImportanceSample, direction),
           FLOAT(ImportanceSample, distance), FLOAT(ImportanceSample, weight)),
    LAYOUT(Camera, PRECISE(Camera, origin), PRECISE(Camera, origin_dx), PRECISE(Camera, origin_dy),
           PRECISE(Camera, direction), PRECISE(Camera, direction_dx), PRECISE(Camera, direction_dy),
           PRECISE(Camera, lens_x), PRECISE(Camera, lens_y), INT(Camera, width),
           INT(Camera, height), INT(Camera, kind),
           PRECISE(Camera, tangent_x), PRECISE(Camera, tangent_y),
           INT(Camera, only_specular_indirect)),
    LAYOUT(Sensor, VEC3(Sensor, center), F(Sensor, axes, "(3,3)f4"), VEC2(Sensor, half),
           INT(Sensor, width), INT(Sensor, height)),
    LAYOUT(TracedRay, PRECISE(TracedRay, position), PRECISE(TracedRay, direction), INT(TracedRay, bin),
           FLOAT(TracedRay, bin_offset), DOUBLE(TracedRay, length), DOUBLE(TracedRay, optical_length),
           DOUBLE(TracedRay, water_length), VEC3(TracedRay, normal), FLOAT(TracedRay, throughput),
           INT(TracedRay, object), INT(TracedRay, fate), INT(TracedRay, count), INT(TracedRay, events),
           VEC3(TracedRay, apparent_position), VEC3(TracedRay, apparent_direction)),
    LAYOUT(Particle, INT(Particle, light), INT(Particle, bin), FLOAT(Particle, bin_offset),
           FLOAT(Particle, power), VEC3(Particle, position), VEC3(Particle, direction),
           INT(Particle, object), INT(Particle, fate), FLOAT(Particle, gain)),
    LAYOUT(Pass, UINT(Pass, first_sample), UINT(Pass, sample_count), UINT(Pass, share),
           UINT(Pass, shares), FLOAT(Pass, band_low), FLOAT(Pass, band_width), UINT(Pass, number),
           INT(Pass, photons), FLOAT(Pass, radius), FLOAT(Pass, spread), FLOAT(Pass, blur)),
    LAYOUT(QueryHit, PRECISE(QueryHit, position), DOUBLE(QueryHit, t), VEC3(QueryHit, normal),
           VEC3(QueryHit, shading), VEC3(QueryHit, rgb), INT(QueryHit, row), INT(QueryHit, object),
           FLOAT(QueryHit, foam), INT(QueryHit, material), INT(QueryHit, steps),
           INT(QueryHit, portals), INT(QueryHit, is_lost)),
    LAYOUT(LightSample, VEC3(LightSample, direction), FLOAT(LightSample, distance),
           FLOAT(LightSample, pdf), FLOAT(LightSample, falloff)),

    /* For the kernels on a GPU. */
    PLAIN(Photon, "V80"),
    PLAIN(SortPoint, "V16"),
    PLAIN(PhotonTag, "(3,)i4"),
    LAYOUT(Counts, LONG(Counts, rays), LONG(Counts, shadow_rays), LONG(Counts, invalid),
           LONG(Counts, steps), LONG(Counts, unfinished), LONG(Counts, lost),
           F(Counts, by_depth, "(" NUMBER(PORTAL_DEPTHS) ",)i8")),
    LAYOUT(LaunchStatus, INT(LaunchStatus, status), F(LaunchStatus, counts, "Counts")),
    LAYOUT(PassRange, F(PassRange, pass, "Pass"), INT(PassRange, first), INT(PassRange, end), INT(PassRange, map),
           INT(PassRange, block)),
    LAYOUT(PhotonBuffer, ADDRESS(PhotonBuffer, photons), ADDRESS(PhotonBuffer, tags), ADDRESS(PhotonBuffer, counts),
           ADDRESS(PhotonBuffer, size), LONG(PhotonBuffer, capacity)),
    LAYOUT(GatherSlot, INT(GatherSlot, result.previous)),
    LAYOUT(GatherQueue, ADDRESS(GatherQueue, slots), ADDRESS(GatherQueue, last),
           ADDRESS(GatherQueue, counter), INT(GatherQueue, capacity)),
    LAYOUT(FilmArguments, ADDRESS(FilmArguments, ranges), INT(FilmArguments, range_count), ADDRESS(FilmArguments, samples),
           INT(FilmArguments, layers), ADDRESS(FilmArguments, xyz), ADDRESS(FilmArguments, channels), ADDRESS(FilmArguments, blocks),
           DOUBLE(FilmArguments, weight)),
    LAYOUT(PassMap, INT(PassMap, count)),
    LAYOUT(SampleBlocks, ADDRESS(SampleBlocks, shares), INT(SampleBlocks, count),
           INT(SampleBlocks, width), INT(SampleBlocks, height), ADDRESS(SampleBlocks, samples),
           ADDRESS(SampleBlocks, to_rgb)),
    LAYOUT(Vectors, ADDRESS(Vectors, first), F(Vectors, strides, "(2,)i8"),
           F(Vectors, is_double, "?")),
    LAYOUT(Query, F(Query, origins, "Vectors"), F(Query, directions, "Vectors"),
           PRECISE(Query, shift), ADDRESS(Query, ids), LONG(Query, count), ADDRESS(Query, hits),
           INT(Query, wants_foam)),
    LAYOUT(TraceTask, ADDRESS(TraceTask, rays), LONG(TraceTask, count), ADDRESS(TraceTask, events),
           INT(TraceTask, event_count), INT(TraceTask, max_vertices), F(TraceTask, through_mirrors, "?"),
           ADDRESS(TraceTask, vertices), INT(TraceTask, room)),
    LAYOUT(ParticleTask, ADDRESS(ParticleTask, particles), LONG(ParticleTask, count), F(ParticleTask, region, "(4,)f4")),
};
/* clang-format on */

static PyObject *dtypes; /* by the name of the C type */

static PyObject *as_dtype(PyObject *description, size_t size) {
    PyArray_Descr *dtype = NULL;
    if (description && PyArray_DescrConverter(description, &dtype) &&
        (size_t)PyDataType_ELSIZE(dtype) != size) {
        PyErr_Format(PyExc_SystemError, "%R does not match its C type", description);
        Py_CLEAR(dtype);
    }
    Py_XDECREF(description);
    return (PyObject *)dtype;
}

static PyObject *field_dtype(const Member *field) {
    PyObject *earlier = PyDict_GetItemString(dtypes, field->type);
    return as_dtype(earlier ? Py_NewRef(earlier) : PyUnicode_FromString(field->type), field->size);
}

static int append_to(PyObject *description, const char *key, PyObject *item) {
    int result = item ? PyList_Append(PyDict_GetItemString(description, key), item) : -1;
    Py_XDECREF(item);
    return result;
}

static PyObject *layout_dtype(const Layout *layout) {
    if (!layout->fields[0].name)
        return field_dtype(&layout->fields[0]);
    PyObject *description = Py_BuildValue("{s[]s[]s[]snsO}", "names", "formats", "offsets",
                                          "itemsize", (Py_ssize_t)layout->size, "aligned", Py_True);
    for (const Member *field = layout->fields; description && field->name; field++)
        if (append_to(description, "names", PyUnicode_FromString(field->name)) < 0 ||
            append_to(description, "formats", field_dtype(field)) < 0 ||
            append_to(description, "offsets", PyLong_FromSize_t(field->offset)) < 0)
            Py_CLEAR(description);
    return as_dtype(description, layout->size);
}

int add_layouts(PyObject *module) {
    dtypes = PyDict_New();
    for (size_t i = 0; dtypes && i < sizeof layouts / sizeof *layouts; i++) {
        PyObject *dtype = layout_dtype(&layouts[i]);
        if (!dtype || PyDict_SetItemString(dtypes, layouts[i].name, dtype) < 0)
            Py_CLEAR(dtypes);
        Py_XDECREF(dtype);
    }
    PyObject *view = dtypes ? PyDictProxy_New(dtypes) : NULL;
    int result = PyModule_AddObjectRef(module, "dtypes", view);
    Py_XDECREF(view);
    return result;
}

void *rows_of(PyObject *object, const char *type, npy_intp *count) {
    PyArray_Descr *dtype = (PyArray_Descr *)PyDict_GetItemString(dtypes, type);
    PyArray_Descr *base = PyDataType_HASSUBARRAY(dtype) ? PyDataType_SUBARRAY(dtype)->base : dtype;
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object) || !PyArray_ISCARRAY_RO(array) ||
        !PyArray_EquivTypes(PyArray_DESCR(array), base) ||
        PyArray_NBYTES(array) % PyDataType_ELSIZE(dtype) != 0) {
        PyErr_Format(PyExc_TypeError, "expected a contiguous array of %s", type);
        return NULL;
    }
    *count = PyArray_NBYTES(array) / PyDataType_ELSIZE(dtype);
    return PyArray_DATA(array);
}

void *row_of(PyObject *object, const char *type) {
    npy_intp count = 0;
    void *row = rows_of(object, type, &count);
    return row && count != 1 ? PyErr_Format(PyExc_ValueError, "expected one %s", type) : row;
}

void *writable_rows(PyObject *object, const char *type, npy_intp *count) {
    void *rows = rows_of(object, type, count);
    return rows && PyArray_FailUnlessWriteable((PyArrayObject *)object, type) == 0 ? rows : NULL;
}

PyObject *new_rows(const char *type, npy_intp count) {
    return PyArray_Zeros(1, &count, (PyArray_Descr *)Py_NewRef(PyDict_GetItemString(dtypes, type)),
                         0);
}
