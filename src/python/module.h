/* What the files of graft._core share. The package in graft/ wraps it, but nothing that Python code passes
 * may crash it. It keeps to the stable ABI of Python 3.10. */
#ifndef GRAFT_PYTHON_MODULE_H
#define GRAFT_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "frontend/frontend.h"

/* In the headers of Python 3.12 these take no reference, though older Pythons count those to constants too.
 */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE

/* What a function does with its graph, and so what it asks of any call that it runs inside. */
typedef enum py_access {
    PY_NO_GRAPH, /* It takes no handle. As what a call allows: nothing. */
    PY_READ,
    PY_CONTROL, /* It begins or ends a transaction, or closes the graph. */
    PY_EDIT     /* It runs in a transaction, which is undone if it raises. */
} py_access;

/* Node ids from `limit` up may have been given out again since `generation`. */
typedef struct py_cut {
    uint32_t limit, generation;
} py_cut;

typedef struct py_transaction {
    graft_transaction transaction;
    uint32_t node_limit;
    unsigned long long serial;
} py_transaction;

enum { PY_MOST_NESTED = 64 }; /* Of calls on one graph, and of its transactions. */

/* graft._core.Handle. It refers to no object that could refer back, so it is never part of a cycle. */
typedef struct py_handle {
    PyObject ob_base;
    graft_graph *graph;
    PyObject *source;     /* The bytes that the graph borrows, if any. */
    graft_shapes *shapes; /* NULL until asked for, as is the next. */
    graft_weight_cache *weights;
    bool is_closed;
    size_t pins; /* Spans and calls that need the graph's memory, even once it is closed. */
    PyThread_type_lock lock;
    unsigned long thread; /* Which has the lock, if `holds` is not 0. */
    size_t holds;         /* One for each running call and each open transaction. */
    struct py_call *call; /* The innermost that is running. */
    py_transaction transactions[PY_MOST_NESTED];
    size_t transaction_count;
    unsigned long long last_serial;
    py_cut *cuts; /* Both fields ascend. */
    size_t cut_count, cut_capacity;
} py_handle;

/* One call from Python. */
typedef struct py_call {
    py_handle *handle; /* NULL with PY_NO_GRAPH, as `graph` is. */
    graft_graph *graph;
    graft_arena storage; /* Released when the call ends. */
    graft_error error;
    bool has_raised; /* A callback or a signal handler has; the exception is still set. */

    struct py_call *outer;
    py_access access;
    graft_transaction transaction; /* With PY_EDIT. */
    py_access allows;              /* To Python code that runs meanwhile. */
    uint32_t node_limit;
    size_t transaction_count; /* Those that were open when it began. */
    PyThreadState *thread;    /* Set while the GIL is released. */
    double last_poll;
} py_call;

/* A function of the module. Unless it is PY_NO_GRAPH, Python passes a handle first, which `args` lacks. */
typedef struct py_function {
    const char *name;
    py_access access;
    PyObject *(*run)(py_call *call, PyObject *args);
} py_function;

/* Each list ends with zeros. */
extern const py_function py_model_functions[], py_walk_functions[], py_edit_functions[],
    py_transaction_functions[], py_value_functions[], py_job_functions[];

/* ---- call.c ---- */

/* Runs the function, between the next two if it takes a graph. */
PyObject *py_run(const py_function *function, PyObject *args);
/* Waits until no other thread uses the handle's graph. */
bool py_begin_call(py_call *call, PyObject *handle, py_access access);
void py_end_call(py_call *call, bool keeps_edits);
/* Between these two, the thread may use Python only through py_enter_python. */
void py_release_gil(py_call *call);
void py_take_gil(py_call *call);
/* Whether all went well. If not, an exception is set: a callback's own, or one made from call->error. */
bool py_check(py_call *call, graft_status status);
/* The same, giving None or NULL. */
PyObject *py_finish(py_call *call, graft_status status);
PyObject *py_new_error(graft_status status, const char *message);
/* Raises the class of this name in graft._errors, and gives NULL. */
PyObject *py_raise(const char *class_name, const char *message);
/* True once a callback or a signal handler has raised. A handle's graph has it already. */
graft_cancel py_cancel_of(py_call *call);
/* Brackets the Python part of a callback, with the GIL released. False: an earlier one has raised, so do
 * nothing. Leaving notes any exception, and gives the status that the callback should return. */
bool py_enter_python(py_call *call, py_access allows);
graft_status py_leave_python(py_call *call, graft_error *err);
/* Fails if a callback has raised. */
graft_status py_check_callbacks(const py_call *call, graft_error *err);
/* Ends one of `holds`. */
void py_unlock(py_handle *handle);

/* ---- handle.c ---- */

/* Python code can neither make, subclass nor patch such a type. */
#define PY_SEALED_TYPE (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE)
/* ISO C has no direct cast from a function to void *. */
#define PY_SLOT(id, function)                                                                                \
    { id, (void *)(uintptr_t)(function) } /* NOLINT(performance-no-int-to-ptr) */

extern PyType_Spec py_handle_spec;
extern PyObject *py_handle_type;

/* Takes the graph, even if it fails. `source` may be NULL. */
PyObject *py_handle_new(graft_graph *graph, PyObject *source);
void py_unpin(py_handle *handle);
/* Ends the innermost of Python's transactions, until `remaining` are left. */
void py_end_transactions(py_handle *handle, size_t remaining, bool keeps);

/* ---- span.c ---- */

/* A read-only buffer over bytes of a graph or of its own storage. It pins the graph. */
typedef struct py_span {
    PyObject ob_base;
    py_handle *handle;
    graft_string bytes;
    graft_arena storage;
} py_span;

extern PyType_Spec py_span_spec;
extern PyObject *py_span_type;

py_span *py_span_new(py_handle *handle);
/* Sets its bytes, and gives a memoryview of them. */
PyObject *py_span_over(py_span *span, graft_string bytes);

/* ---- tokens.c: how Python names nodes, regions and ports ---- */

/* A node or a region is an int, and a port a pair. Zero ids are None. */
PyObject *py_from_node(const py_call *call, graft_node_id node);
PyObject *py_from_region(const py_call *call, graft_region_id region);
PyObject *py_from_port(const py_call *call, graft_port port);
/* These raise if it is no longer in the graph. Only a port may be None. */
bool py_to_node(py_call *call, PyObject *token, void *node);
bool py_to_region(py_call *call, PyObject *token, void *region);
bool py_to_port(py_call *call, PyObject *token, void *port);
/* Makes room for as many expiries as can follow before the next call, since they must not fail. */
bool py_reserve_cuts(py_handle *handle);
/* After a rollback: the tokens of the nodes from `limit` up, and of their regions, go stale. */
void py_expire_tokens(py_handle *handle, uint32_t limit);

/* ---- convert.c ---- */

/* Bytes that are not UTF-8 become surrogates, as in file names, and so survive the way back. */
PyObject *py_from_string(graft_string text);
PyObject *py_from_bytes(graft_string bytes);
/* It lasts as long as the bytes object. */
graft_string py_view_of(PyObject *bytes);
/* A graft_string from str or bytes, in the call's storage, and terminated. */
bool py_to_string(py_call *call, PyObject *object, void *text);
/* The same where a null character would cut the text short. None gives NULL. */
bool py_to_text(py_call *call, PyObject *object, const char **text);
/* Converts each item of a tuple into an array in the call's storage. NULL after a failure. */
typedef bool (*py_converter)(py_call *call, PyObject *item, void *out);
void *py_to_array(py_call *call, PyObject *tuple, py_converter convert, size_t item_size, size_t *count);
graft_string *py_to_strings(py_call *call, PyObject *tuple, size_t *count);
/* Zeroed, in the call's storage. Raises MemoryError. */
void *py_allocate(py_call *call, size_t count, size_t item_size);
/* Takes the item, which may be NULL after a failure. Then, or if it fails itself, *list becomes NULL. */
void py_append(PyObject **list, PyObject *item);

/* ---- walk.c ---- */

/* Each reads a function's first argument. */
bool py_node_argument(py_call *call, PyObject *args, graft_node_id *node);
bool py_region_argument(py_call *call, PyObject *args, graft_region_id *region);
bool py_port_argument(py_call *call, PyObject *args, graft_port *port);
PyObject *py_from_nodes(const py_call *call, const graft_node_id *nodes, size_t count);

/* ---- values.c ---- */

/* A graft_type from its name, a graft_tensor from (type, shape, data), and a graft_attr from (name, kind,
 * is_list, items, encoded). */
bool py_to_type(py_call *call, PyObject *item, void *out);
bool py_to_tensor(py_call *call, PyObject *item, void *out);
bool py_to_attr(py_call *call, PyObject *item, void *out);

/* ---- callbacks.c: these are called with the GIL, and what they fill in is used without it ---- */

/* Either may be None. They are borrowed for the call. */
bool py_set_hooks(py_call *call, PyObject *supports, PyObject *accepts, graft_backend *backend);
/* Makes passes of a tuple of (name, options, options joined by commas, function), which is borrowed for the
 * call. NULL after a failure. */
graft_pass *py_to_passes(py_call *call, PyObject *tuple, size_t *count);

#endif
