/* The frame around each call from Python: the graph's lock, its transaction, the GIL, Ctrl-C and errors. */
#include "module.h"

#include <math.h>
#include <time.h>

/* Looking for signals takes the GIL, which a busy thread gives up only after 5 ms. */
enum { POLL_MICROSECONDS = 100000 };

PyObject *py_call_errors(const char *name, const char *message) {
    PyObject *errors = PyImport_ImportModule("graft._errors");
    PyObject *result =
        errors ? PyObject_CallMethod(errors, name, "(N)", py_from_string(graft_str(message))) : NULL;
    Py_XDECREF(errors);
    return result;
}

PyObject *py_raise(const char *class_name, const char *message) {
    PyObject *error = py_call_errors(class_name, message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

static const char *class_of(graft_status status) {
    switch (status) {
    case GRAFT_ERR_ARGUMENT: return "ArgumentError";
    case GRAFT_ERR_INVALID:
    case GRAFT_ERR_CYCLE: return "InvalidError";
    case GRAFT_ERR_NOT_FOUND: return "NotFoundError";
    case GRAFT_ERR_UNSUPPORTED: return "UnsupportedError";
    case GRAFT_ERR_LIMIT: return "LimitError";
    case GRAFT_ERR_IO: return "os_error";
    default: return "Error";
    }
}

bool py_check(py_call *call, graft_status status) {
    if (call->has_raised || status == GRAFT_OK)
        return !call->has_raised;
    if (status == GRAFT_ERR_NO_MEMORY)
        PyErr_NoMemory();
    else
        py_raise(class_of(status), call->error.message);
    return false;
}

PyObject *py_finish(py_call *call, graft_status status) {
    return py_check(call, status) ? Py_NewRef(Py_None) : NULL;
}

static double now(void) {
    struct timespec time = {0};
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

void py_release_gil(py_call *call) {
    call->allows = PY_NO_GRAPH;
    call->last_poll = now();
    call->thread = PyEval_SaveThread();
}

void py_take_gil(py_call *call) {
    PyEval_RestoreThread(call->thread);
    call->thread = NULL;
    call->allows = PY_READ;
}

bool py_enter_python(py_call *call, py_access allows) {
    if (call->has_raised)
        return false;
    py_take_gil(call);
    call->allows = allows;
    return true;
}

graft_status py_leave_python(py_call *call, graft_error *err) {
    double last_poll = call->last_poll;
    call->has_raised = PyErr_Occurred() != NULL;
    py_release_gil(call);
    call->last_poll = last_poll;
    return call->has_raised ? graft_fail(err, GRAFT_ERR_CANCELLED, "cancelled") : GRAFT_OK;
}

static bool is_cancelled(void *user) {
    py_call *call = user;
    /* The graph may be halfway through an edit, so a signal's handler may not even read it. */
    if (call->thread && fabs(now() - call->last_poll) > POLL_MICROSECONDS &&
        py_enter_python(call, PY_NO_GRAPH)) {
        PyErr_CheckSignals();
        py_leave_python(call, NULL);
        call->last_poll = now();
    }
    return call->has_raised;
}

graft_cancel py_cancel_of(py_call *call) {
    return call ? (graft_cancel){is_cancelled, call} : (graft_cancel){0};
}

static bool lock(py_handle *handle) {
    unsigned long thread = PyThread_get_thread_ident();
    bool has_it = (handle->holds && handle->thread == thread) || PyThread_acquire_lock(handle->lock, 0);
    while (!has_it) {
        PyThreadState *state = PyEval_SaveThread();
        has_it = PyThread_acquire_lock_timed(handle->lock, POLL_MICROSECONDS, 0) == PY_LOCK_ACQUIRED;
        PyEval_RestoreThread(state);
        if (!has_it && PyErr_CheckSignals() < 0)
            return false;
    }
    handle->thread = thread;
    handle->holds++;
    return true;
}

void py_unlock(py_handle *handle) {
    if (!--handle->holds)
        PyThread_release_lock(handle->lock);
}

static bool may_begin(py_handle *handle, py_access access) {
    const py_call *outer = handle->call;
    if (handle->is_closed)
        return py_raise("StaleError", "the graph is closed");
    if (outer && outer->allows == PY_NO_GRAPH)
        return py_raise("BusyError", "the graph is in the middle of a call");
    if (outer && outer->allows == PY_READ && access != PY_READ)
        return py_raise("BusyError", "a callback may only read the graph, unless it is a pass");
    if (handle->holds - handle->transaction_count > PY_MOST_NESTED) {
        PyErr_SetString(PyExc_RecursionError, "calls on one graph are nested too deeply");
        return false;
    }
    return py_reserve_cuts(handle);
}

static PyObject *run_in_transaction(py_call *call, const py_function *function, PyObject *args) {
    graft_transaction transaction = graft_graph_begin(call->graph);
    PyObject *result = function->run(call, args);
    bool keeps = result && function->access == PY_EDIT;
    graft_graph_end(call->graph, transaction, keeps ? GRAFT_OK : GRAFT_ERR_CANCELLED);
    if (!keeps)
        py_expire_tokens(call->handle, call->node_limit);
    return result;
}

static PyObject *run_on_graph(py_call *call, py_handle *handle, const py_function *function, PyObject *args) {
    call->handle = handle;
    call->graph = handle->graph;
    call->outer = handle->call;
    call->node_limit = graft_node_id_limit(call->graph);
    call->transaction_count = handle->transaction_count;
    handle->call = call;
    handle->pins++;
    graft_graph_set_cancel(call->graph, py_cancel_of(call));
    PyObject *result =
        function->access >= PY_EDIT ? run_in_transaction(call, function, args) : function->run(call, args);
    graft_graph_set_cancel(call->graph, py_cancel_of(call->outer));
    graft_arena_release(&call->storage);
    handle->call = call->outer;
    py_unpin(handle);
    return result;
}

PyObject *py_run(const py_function *function, PyObject *args) {
    py_call call = {.allows = PY_READ};
    PyObject *result = NULL;
    graft_arena_init(&call.storage, NULL);
    if (function->access == PY_NO_GRAPH) {
        result = function->run(&call, args);
        graft_arena_release(&call.storage);
        return result;
    }
    py_handle *handle = PyTuple_Size(args) ? (py_handle *)PyTuple_GetItem(args, 0) : NULL;
    if (!handle || Py_TYPE(&handle->ob_base) != (PyTypeObject *)py_handle_type)
        return PyErr_Format(PyExc_TypeError, "%s() takes a graph's handle first", function->name);
    PyObject *rest = PyTuple_GetSlice(args, 1, PY_SSIZE_T_MAX);
    if (rest && lock(handle)) {
        if (may_begin(handle, function->access))
            result = run_on_graph(&call, handle, function, rest);
        py_unlock(handle);
    }
    Py_XDECREF(rest);
    return result;
}
