/* A graph's lifetime, and the transactions that Python code holds open. */
#include "module.h"

static void destroy_graph(py_handle *handle) {
    graft_shapes_destroy(handle->shapes);
    graft_weight_cache_destroy(handle->weights);
    graft_graph_destroy(handle->graph);
    handle->weights = NULL;
    handle->shapes = NULL;
    handle->graph = NULL;
    Py_CLEAR(handle->source);
}

void py_unpin(py_handle *handle) {
    if (!--handle->pins && handle->is_closed)
        destroy_graph(handle);
}

static void deallocate(PyObject *object) {
    py_handle *handle = (py_handle *)object;
    destroy_graph(handle);
    if (handle->holds)
        PyThread_release_lock(handle->lock);
    if (handle->lock)
        PyThread_free_lock(handle->lock);
    PyMem_Free(handle->cuts);
    PyObject_Free(object);
    Py_DECREF(py_handle_type);
}

PyType_Spec py_handle_spec = {"graft._core.Handle", sizeof(py_handle), 0, PY_SEALED_TYPE,
                              (PyType_Slot[]){PY_SLOT(Py_tp_dealloc, deallocate), {0}}};

PyObject *py_handle_new(graft_graph *graph, PyObject *source) {
    py_handle *handle = (py_handle *)PyType_GenericAlloc((PyTypeObject *)py_handle_type, 0);
    if (!handle) {
        graft_graph_destroy(graph);
        return NULL;
    }
    graft_graph_set_cancel(graph, py_cancel_of(NULL));
    handle->graph = graph;
    handle->source = Py_XNewRef(source);
    if ((handle->lock = PyThread_allocate_lock()))
        return &handle->ob_base;
    Py_DECREF(&handle->ob_base);
    return PyErr_NoMemory();
}

void py_end_transactions(py_handle *handle, size_t remaining, bool keeps) {
    while (handle->transaction_count > remaining) {
        const py_transaction *open = &handle->transactions[--handle->transaction_count];
        graft_graph_end(handle->graph, open->transaction, keeps ? GRAFT_OK : GRAFT_ERR_CANCELLED);
        if (!keeps)
            py_expire_tokens(handle, open->node_limit);
        py_unlock(handle);
    }
}

/* A transaction holds the lock, or else its rollback could undo another thread's edits. */
static PyObject *begin(py_call *call, PyObject *args) {
    py_handle *handle = call->handle;
    (void)args;
    if (handle->transaction_count == PY_MOST_NESTED)
        return py_raise("LimitError", "transactions are nested more than 64 deep");
    PyObject *serial = PyLong_FromUnsignedLongLong(++handle->last_serial);
    if (serial) {
        handle->transactions[handle->transaction_count++] =
            (py_transaction){graft_graph_begin(call->graph), call->node_limit, handle->last_serial};
        handle->holds++;
    }
    return serial;
}

static PyObject *end(py_call *call, PyObject *args) {
    unsigned long long serial;
    int keeps;
    if (!PyArg_ParseTuple(args, "Kp", &serial, &keeps))
        return NULL;
    for (size_t i = 0; i < call->handle->transaction_count; i++) {
        if (call->handle->transactions[i].serial != serial)
            continue;
        if (call->outer && i < call->outer->transaction_count)
            return py_raise("BusyError", "a pass cannot end a transaction that began outside it");
        py_end_transactions(call->handle, i, keeps);
        return Py_NewRef(Py_True);
    }
    return Py_NewRef(Py_False);
}

static PyObject *close_graph(py_call *call, PyObject *args) {
    (void)args;
    if (call->outer)
        return py_raise("BusyError", "a pass cannot close its graph");
    py_end_transactions(call->handle, 0, true);
    call->handle->is_closed = true;
    return Py_NewRef(Py_None);
}

static PyObject *is_closed(py_call *call, PyObject *args) {
    py_handle *handle;
    (void)call;
    return PyArg_ParseTuple(args, "O!", py_handle_type, &handle) ? PyBool_FromLong(handle->is_closed) : NULL;
}

const py_function py_transaction_functions[] = {
    {"begin", PY_CONTROL, begin},
    {"end", PY_CONTROL, end},
    {"close", PY_CONTROL, close_graph},
    {"is_closed", PY_NO_GRAPH, is_closed},
    {0},
};
