/* Calls into the core: the GIL, progress, errors, and the arguments that several methods share. */
#include "binding/binding.h"

static bool poll_python(void *context, double done) {
    Call *call = context;
    PyEval_RestoreThread(call->thread);
    PyObject *result =
        PyErr_CheckSignals() < 0 ? NULL : PyObject_CallFunction(call->progress, "d", done);
    bool continues = result != NULL;
    Py_XDECREF(result);
    call->thread = PyEval_SaveThread();
    return continues;
}

void begin_call(Call *call, int threads, PyObject *progress) {
    call->progress = progress;
    team_begin(&call->team, threads, progress == Py_None ? NULL : poll_python, call);
    call->thread = PyEval_SaveThread();
}

bool end_call(Call *call, Status status) {
    team_end(&call->team);
    PyEval_RestoreThread(call->thread);
    return !PyErr_Occurred() && check_status(status);
}

bool check_status(Status status) {
    switch (status) {
    case STATUS_OK:
        return true;
    case STATUS_NO_MEMORY:
        return PyErr_Format(PyExc_MemoryError, "the renderer ran out of memory");
    case STATUS_CANCELLED:
        return PyErr_Format(PyExc_RuntimeError, "the call was cancelled");
    case STATUS_TOO_DEEP:
        return PyErr_Format(PyExc_ValueError, "more than %d glass objects overlap at one point",
                            MAX_NESTING);
    case STATUS_TOO_MANY_REGISTERS:
        return PyErr_Format(PyExc_ValueError,
                            "a field must keep more than %d values at once: its twists and bends "
                            "nest too deep, or its formula reuses too many",
                            MAX_REGISTERS);
    case STATUS_UNDEFINED:
        return PyErr_Format(
            PyExc_ValueError,
            "a field's formula gave NaN, as the root or the logarithm of a negative "
            "number does; guard it with sdf.maximum(..., 0)");
    case STATUS_BAD_RAY:
        return PyErr_Format(PyExc_ValueError, "rays must be finite, and directions not zero");
    case STATUS_EMBREE_FAILED:
        return PyErr_Format(PyExc_RuntimeError, "Embree could not build the scene");
    }
    return PyErr_Format(PyExc_RuntimeError, "unknown status %d", (int)status); /* from Python */
}

static PyObject *finalize(PyObject *function, PyObject *object) {
    PyObject *result = PyObject_CallOneArg(function, object);
    if (result || !PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        return result;
    PyErr_Clear();
    PyErr_SetInterrupt();
    Py_RETURN_NONE;
}

PyObject *finalizer(PyObject *module, PyObject *function) {
    (void)module;
    static PyMethodDef definition = {"finalize", finalize, METH_O, NULL};
    PyObject *bound = PyCFunction_New(&definition, function);
    PyObject *method = bound ? PyInstanceMethod_New(bound) : NULL;
    Py_XDECREF(bound);
    return method;
}

bool begin_render_call(Call *call, RenderObject *self, PyObject *progress) {
    if (self->running)
        return PyErr_Format(PyExc_RuntimeError, "this render is already running");
    self->running = true;
    begin_call(call, self->render.threads, progress);
    return true;
}

bool end_render_call(Call *call, RenderObject *self, Status status) {
    bool done = end_call(call, status);
    self->running = false;
    return done;
}

int as_pass(PyObject *row, void *pass) {
    const Pass *p = row_of(row, "Pass");
    if (!p)
        return 0;
    *(Pass *)pass = *p;
    if (p->sample_count >= 1 && p->share < p->shares && p->band_low >= 0 && p->band_width >= 0 &&
        p->photons >= 0)
        return 1;
    PyErr_SetString(PyExc_ValueError, "the pass is out of range");
    return 0;
}

int as_threads(PyObject *object, void *threads) {
    long count = PyLong_AsLong(object);
    if (count >= 1 && count <= MAX_THREADS) {
        *(int *)threads = (int)count;
        return 1;
    }
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "threads must be from 1 to %d", MAX_THREADS);
    return 0;
}

int as_entry_points(PyObject *name, void *entry_points) {
    const char *text = PyUnicode_AsUTF8(name);
    if (!text)
        return 0;
    for (const EntryPoints *const *usable = usable_entry_points(); *usable; usable++) {
        if (strcmp((*usable)->name, text) == 0) {
            *(const EntryPoints **)entry_points = *usable;
            return 1;
        }
    }
    PyErr_Format(PyExc_ValueError, "this processor cannot run the instruction set %R", name);
    return 0;
}
