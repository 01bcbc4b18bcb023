/* The frame around each call from Python: the graph's lock, its transaction, the GIL, Ctrl-C and errors. */
#include "module.h"

#include <math.h>
#include <time.h>

/* Looking for signals takes the GIL, which a busy thread gives up only after 5 ms. */
enum { POLL_MICROSECONDS = 100000 };

static PyObject *new_error(const char *name, const char *message) {
    PyObject *errors = PyImport_ImportModule("graft._errors");
    PyObject *result =
        errors ? PyObject_CallMethod(errors, name, "(N)", py_from_string(graft_str(message))) : NULL;
    Py_XDECREF(errors);
    return result;
}

static PyObject *set_error(PyObject *error) {
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *py_raise(const char *class_name, const char *message) {
    return set_error(new_error(class_name, message));
}

static const char *class_of(graft_status status) {
    switch (status) {
    case GRAFT_ERR_ARGUMENT: return "ArgumentError";
    case GRAFT_ERR_INVALID:
    case GRAFT_ERR_CYCLE: return "InvalidError";
    case GRAFT_ERR_NOT_FOUND: return "NotFoundError";
    case GRAFT_ERR_UNSUPPORTED: return "UnsupportedError";
    case GRAFT_ERR_LIMIT: return "LimitError";
    case GRAFT_ERR_IO: return "file_error";
    default: return "Error";
    }
}

PyObject *py_new_error(graft_status status, const char *message) {
    return new_error(class_of(status), message);
}

bool py_check(py_call *call, graft_status status) {
    if (call->has_raised || status == GRAFT_OK)
        return !call->has_raised;
    if (status == GRAFT_ERR_NO_MEMORY)
        PyErr_NoMemory();
    else
        set_error(py_new_error(status, call->error.message));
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
    return py_check_callbacks(call, err);
}

graft_status py_check_callbacks(const py_call *call, graft_error *err) {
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

bool py_begin_call(py_call *call, PyObject *object, py_access access) {
    py_handle *handle = (py_handle *)object;
    if (Py_TYPE(object) != (PyTypeObject *)py_handle_type)
        return PyErr_Format(PyExc_TypeError, "expected a graph's handle");
    if (!lock(handle))
        return false;
    if (!may_begin(handle, access)) {
        py_unlock(handle);
        return false;
    }
    *call = (py_call){handle,
                      handle->graph,
                      .outer = handle->call,
                      .access = access,
                      .allows = PY_READ,
                      .node_limit = graft_node_id_limit(handle->graph),
                      .transaction_count = handle->transaction_count};
    graft_arena_init(&call->storage, NULL);
    handle->call = call;
    handle->pins++;
    graft_graph_set_cancel(call->graph, py_cancel_of(call));
    if (access == PY_EDIT)
        call->transaction = graft_graph_begin(call->graph);
    return true;
}

void py_end_call(py_call *call, bool keeps_edits) {
    py_handle *handle = call->handle;
    if (call->access == PY_EDIT)
        graft_graph_end(call->graph, call->transaction, keeps_edits ? GRAFT_OK : GRAFT_ERR_CANCELLED);
    if (call->access == PY_EDIT && !keeps_edits)
        py_expire_tokens(handle, call->node_limit);
    graft_graph_set_cancel(call->graph, py_cancel_of(call->outer));
    graft_arena_release(&call->storage);
    handle->call = call->outer;
    py_unpin(handle);
    py_unlock(handle);
}

PyObject *py_run(const py_function *function, PyObject *args) {
    py_call call = {0};
    PyObject *result = NULL;
    if (function->access == PY_NO_GRAPH) {
        graft_arena_init(&call.storage, NULL);
        result = function->run(&call, args);
        graft_arena_release(&call.storage);
        return result;
    }
    PyObject *handle = PyTuple_GetItem(args, 0);
    PyObject *rest = handle ? PyTuple_GetSlice(args, 1, PY_SSIZE_T_MAX) : NULL;
    if (rest && py_begin_call(&call, handle, function->access)) {
        result = function->run(&call, rest);
        py_end_call(&call, result != NULL);
    }
    Py_XDECREF(rest);
    return result;
}
