/* Whole graphs: loading, saving and printing them. */
#include "module.h"

/* `source` is the model if `is_path` is false, and None for an empty model. */
static PyObject *load(py_call *call, PyObject *args) {
    PyObject *source, *format, *tags, *op_list;
    int is_path, maps, allows_incomplete;
    const char *path = NULL;
    graft_load_options options = {sizeof options, .cancel = py_cancel_of(call)};
    if (!PyArg_ParseTuple(args, "OppOOSp", &source, &is_path, &maps, &format, &tags, &op_list,
                          &allows_incomplete) ||
        !py_to_text(call, format, &options.format) || !py_to_text(call, tags, &options.tags) ||
        (is_path && !py_to_text(call, source, &path)))
        return NULL;
    bool borrows = !is_path && source != Py_None;
    if (borrows && !PyBytes_CheckExact(source))
        return PyErr_Format(PyExc_TypeError, "expected bytes");
    graft_string bytes = borrows ? py_view_of(source) : graft_str(NULL);
    graft_graph *graph;
    options.op_list = py_view_of(op_list);
    options.allow_incomplete = allows_incomplete;
    options.never_map = !maps; /* If Python code cut a mapped file short, reading it would end the process. */
    py_release_gil(call);
    graft_status status = borrows ? graft_load_buffer(bytes, &options, &graph, &call->error)
                          : !path ? graft_model_create(&options, &graph, &call->error)
                          : maps  ? graft_map_file(path, &options, &graph, &call->error)
                                  : graft_load_file(path, &options, &graph, &call->error);
    py_take_gil(call);
    if (py_check(call, status))
        return py_handle_new(graph, borrows ? source : NULL);
    graft_graph_destroy(graph);
    return NULL;
}

static PyObject *save(py_call *call, PyObject *args) {
    PyObject *name;
    const char *path;
    if (!PyArg_ParseTuple(args, "S", &name) || !py_to_text(call, name, &path))
        return NULL;
    py_release_gil(call);
    graft_status status = graft_save_file(call->graph, path, &call->error);
    py_take_gil(call);
    return py_finish(call, status);
}

/* With no `start`, it only counts. */
typedef struct filling {
    char *start;
    size_t size, capacity;
} filling;

static bool fill(void *user, const void *bytes, size_t size) {
    filling *out = user;
    if (size > out->capacity - out->size)
        return false;
    if (out->start && size)
        memcpy(out->start + out->size, bytes, size);
    out->size += size;
    return true;
}

typedef graft_status (*writer)(const graft_graph *graph, uint32_t flags, graft_sink sink, graft_error *err);

static bool write_into(py_call *call, writer write, uint32_t flags, filling *out) {
    py_release_gil(call);
    graft_status status = write(call->graph, flags, (graft_sink){fill, out}, &call->error);
    py_take_gil(call);
    return py_check(call, status);
}

/* Writes twice. Measuring reads no weights, so it costs less than to grow a buffer and copy that. */
static PyObject *write_bytes(py_call *call, writer write, uint32_t flags) {
    filling out = {.capacity = PY_SSIZE_T_MAX};
    PyObject *bytes =
        write_into(call, write, flags, &out) ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)out.size) : NULL;
    if (bytes && !write_into(call, write, flags, &(filling){PyBytes_AsString(bytes), 0, out.size}))
        Py_CLEAR(bytes);
    return bytes;
}

static graft_status write_message(const graft_graph *graph, uint32_t encoding, graft_sink sink,
                                  graft_error *err) {
    return graft_save(graph, (graft_encoding)encoding, sink, err);
}

static graft_status write_stream(const graft_graph *graph, uint32_t encoding, graft_sink sink,
                                 graft_error *err) {
    return graft_save_stream(graph, (graft_encoding)encoding, sink, err);
}

/* Bytes cannot hold external data. A model that came as bytes goes back with the references to it that it
 * came with, and a SavedModel's message never has its variables. */
static PyObject *to_bytes(py_call *call, PyObject *args) {
    int as_text;
    if (!PyArg_ParseTuple(args, "p", &as_text))
        return NULL;
    bool needs_no_files = call->handle->source || !strcmp(graft_graph_format(call->graph), "savedmodel");
    return write_bytes(call, needs_no_files ? write_message : write_stream,
                       as_text ? GRAFT_TEXT : GRAFT_BINARY);
}

static PyObject *to_notation(py_call *call, PyObject *args) {
    int is_brief;
    if (!PyArg_ParseTuple(args, "p", &is_brief))
        return NULL;
    return write_bytes(call, graft_graph_print, is_brief ? GRAFT_PRINT_BRIEF : 0);
}

static PyObject *format_of(py_call *call, PyObject *args) {
    (void)args;
    return py_from_string(graft_str(graft_graph_format(call->graph)));
}

static PyObject *node_count(py_call *call, PyObject *args) {
    (void)args;
    return PyLong_FromSize_t(graft_graph_count(call->graph).nodes);
}

static PyObject *tags_of(py_call *call, PyObject *args) {
    graft_model_outline outline = graft_model_outline_of(call->graph);
    (void)args;
    return Py_BuildValue("(Nn)",
                         py_from_string(outline.tags ? outline.tags[outline.loaded] : graft_str(NULL)),
                         (Py_ssize_t)outline.meta_graph_count);
}

const py_function py_model_functions[] = {
    {"load", PY_NO_GRAPH, load},     {"save", PY_READ, save},
    {"to_bytes", PY_READ, to_bytes}, {"to_notation", PY_READ, to_notation},
    {"format", PY_READ, format_of},  {"node_count", PY_READ, node_count},
    {"tags", PY_READ, tags_of},      {0},
};
