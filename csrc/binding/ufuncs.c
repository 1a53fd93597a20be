/* The renderer's own kernels as ufuncs. They take and give float64, and compute in float32. */
#include "binding/binding.h"

#define MAX_OPERANDS 4
#define MAX_NUMBERS 16

typedef struct {
    const char *name, *signature;
    int inputs, outputs;
    int width[MAX_OPERANDS]; /* of each operand: its vector's length, or 0 for a number */
    void (*apply)(const double *in, double *out);
} Kernel;

static Vec2 vec2_at(const double *p) { return vec2((float)p[0], (float)p[1]); }
static Vec3 vec3_at(const double *p) { return vec3((float)p[0], (float)p[1], (float)p[2]); }

static void put3(double *p, Vec3 v) { p[0] = v.x, p[1] = v.y, p[2] = v.z; }
static void put2(double *p, Vec2 v) { p[0] = v.x, p[1] = v.y; }

static void apply_fresnel(const double *in, double *out) {
    out[0] = fresnel((float)in[0], (float)in[1]);
}

static void apply_conductor(const double *in, double *out) {
    out[0] = fresnel_conductor((float)in[0], (float)in[1], (float)in[2]);
}

static void apply_refract(const double *in, double *out) {
    Vec3 toward = vec3_at(in), normal = vec3_at(in + 3);
    float eta = (float)in[6];
    bool passes = fresnel(dot(toward, normal), eta) < 1;
    put3(out, passes ? refract(toward, normal, eta) : vec3(NAN, NAN, NAN));
}

static uint32_t bits_at(const double *p) { return *p >= 0 && *p <= UINT32_MAX ? (uint32_t)*p : 0; }

static void apply_draw(const double *in, double *out) {
    put2(out, sample_2d(make_sampler(bits_at(in), bits_at(in + 1)), bits_at(in + 2)));
}

static void apply_disk(const double *in, double *out) { put2(out, sample_disk(vec2_at(in))); }
static void apply_cone(const double *in, double *out) {
    put3(out, sample_cone(vec2_at(in), (float)in[2]));
}
static void apply_to_sphere(const double *in, double *out) {
    put3(out, square_to_sphere(vec2_at(in)));
}
static void apply_to_square(const double *in, double *out) {
    put2(out, sphere_to_square(vec3_at(in)));
}

static void apply_kernel_point(const double *in, double *out) {
    put3(out, sample_kernel((MergeKernel){vec3(0, 0, 0), vec3(0, 0, 1), 1, 1, 0}, vec2_at(in)));
}

static void apply_phase_cap(const double *in, double *out) {
    *out = phase_sample((Phase){PHASE_HENYEY_GREENSTEIN, (float)in[0]}, (float)in[1]);
}

static void apply_window(const double *in, double *out) {
    DistancePdf w = {(float)in[0], (float)in[1], (float)in[2], (float)in[3], (float)in[4]};
    PdfDistanceSample s = sample_distance_pdf(w, (float)in[5]);
    put2(out, vec2(s.t, s.pdf));
}

static const Kernel kernels[] = {
    {"fresnel", NULL, 2, 1, {0}, apply_fresnel},
    {"fresnel_conductor", NULL, 3, 1, {0}, apply_conductor},
    {"refract", "(3),(3),()->(3)", 3, 1, {3, 3, 0, 3}, apply_refract},
    {"sample_2d", "(),(),()->(2)", 3, 1, {0, 0, 0, 2}, apply_draw},
    {"sample_disk", "(2)->(2)", 1, 1, {2, 2}, apply_disk},
    {"sample_cone", "(2),()->(3)", 2, 1, {2, 0, 3}, apply_cone},
    {"square_to_sphere", "(2)->(3)", 1, 1, {2, 3}, apply_to_sphere},
    {"sphere_to_square", "(3)->(2)", 1, 1, {3, 2}, apply_to_square},
    {"sample_kernel", "(2)->(3)", 1, 1, {2, 3}, apply_kernel_point},
    {"sample_henyey_greenstein", NULL, 2, 1, {0}, apply_phase_cap},
    {"sample_distance_pdf", "(5),()->(2)", 2, 1, {5, 0, 2}, apply_window},
};

#define KERNEL_COUNT (sizeof kernels / sizeof *kernels)

/* Each operand's step is followed, for those that are vectors, by the step within it. */
static void loop(char **args, const npy_intp *dimensions, const npy_intp *steps, void *data) {
    const Kernel *kernel = data;
    int operands = kernel->inputs + kernel->outputs, count = 0, inputs = 0;
    char *at[MAX_NUMBERS];
    npy_intp step[MAX_NUMBERS];
    const npy_intp *inner = steps + operands;
    for (int operand = 0; operand < operands; operand++) {
        npy_intp within = kernel->width[operand] ? *inner++ : 0;
        for (int k = 0; k < maxi(kernel->width[operand], 1); k++, count++)
            at[count] = args[operand] + k * within, step[count] = steps[operand];
        inputs = operand < kernel->inputs ? count : inputs;
    }
    fenv_t found; /* kernels compute both sides of a choice, which must not raise warnings */
    feholdexcept(&found);
    for (npy_intp i = 0; i < dimensions[0]; i++) {
        double numbers[MAX_NUMBERS] = {0};
        for (int k = 0; k < inputs; k++)
            numbers[k] = *(double *)(at[k] + i * step[k]);
        kernel->apply(numbers, numbers + inputs);
        for (int k = inputs; k < count; k++)
            *(double *)(at[k] + i * step[k]) = numbers[k];
    }
    fesetenv(&found);
}

int add_ufuncs(PyObject *module) {
    static PyUFuncGenericFunction loops[] = {loop};
    static char types[MAX_OPERANDS];
    static void *data[KERNEL_COUNT];
    memset(types, NPY_DOUBLE, sizeof types);
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        const Kernel *k = data[i] = (void *)&kernels[i];
        PyObject *ufunc =
            PyUFunc_FromFuncAndDataAndSignature(loops, &data[i], types, 1, k->inputs, k->outputs,
                                                PyUFunc_None, k->name, NULL, 0, k->signature);
        int result = PyModule_AddObjectRef(module, k->name, ufunc);
        Py_XDECREF(ufunc);
        if (result < 0)
            return -1;
    }
    return 0;
}
