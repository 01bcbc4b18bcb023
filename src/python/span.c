/* Lends Python the bytes of a weight, with no copy. */
#include "module.h"

/* The buffer protocol joined the stable ABI in 3.11. This is Py_buffer as it was fixed then. 3.10 has the
 * same layout and takes the same slot, so one binary serves both as long as it calls no PyBuffer_ function.
 */
typedef struct buffer {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    const char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} buffer;

enum { SLOT_GET_BUFFER = 1, ASKS_TO_WRITE = 0x1, ASKS_FORMAT = 0x4, ASKS_SHAPE = 0x8, ASKS_STRIDES = 0x10 };

static int get_buffer(PyObject *object, buffer *view, int flags) {
    graft_string bytes = ((py_span *)object)->bytes;
    if (flags & ASKS_TO_WRITE) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "a weight is read-only");
        return -1;
    }
    *view = (buffer){.buf = (void *)(bytes.size ? bytes.data : ""),
                     .obj = Py_NewRef(object),
                     .len = (Py_ssize_t)bytes.size,
                     .itemsize = 1,
                     .readonly = 1,
                     .ndim = 1,
                     .format = flags & ASKS_FORMAT ? "B" : NULL,
                     .shape = flags & ASKS_SHAPE ? &view->len : NULL,
                     .strides = flags & ASKS_STRIDES ? &view->itemsize : NULL};
    return 0;
}

static void deallocate(PyObject *object) {
    py_span *span = (py_span *)object;
    graft_arena_release(&span->storage);
    py_unpin(span->handle);
    Py_DECREF(&span->handle->ob_base);
    PyObject_Free(object);
    Py_DECREF(py_span_type);
}

PyType_Spec py_span_spec = {
    "graft._core.Span", sizeof(py_span), 0, PY_SEALED_TYPE,
    (PyType_Slot[]){PY_SLOT(Py_tp_dealloc, deallocate), PY_SLOT(SLOT_GET_BUFFER, get_buffer), {0}}};

py_span *py_span_new(py_handle *handle) {
    py_span *span = (py_span *)PyType_GenericAlloc((PyTypeObject *)py_span_type, 0);
    if (span) {
        span->handle = (py_handle *)Py_NewRef(&handle->ob_base);
        handle->pins++;
        graft_arena_init(&span->storage, NULL);
    }
    return span;
}

PyObject *py_span_over(py_span *span, graft_string bytes) {
    span->bytes = bytes;
    return PyMemoryView_FromObject(&span->ob_base);
}
