/* After a rollback, the library gives the same ids to new nodes. So Python holds a token, which has the id in
 * its low half and the id's generation in its high half. A region has the generation of its arguments. */
#include "module.h"

bool py_reserve_cuts(py_handle *handle) {
    /* Until the next call begins, limits only fall, so each expiry takes the place of the one before. */
    if (handle->cut_count < handle->cut_capacity)
        return true;
    size_t capacity = 2 * handle->cut_capacity + 4;
    py_cut *cuts = PyMem_Realloc(handle->cuts, capacity * sizeof *cuts);
    if (!cuts)
        return PyErr_NoMemory();
    handle->cuts = cuts;
    handle->cut_capacity = capacity;
    return true;
}

void py_expire_tokens(py_handle *handle, uint32_t limit) {
    uint32_t generation = handle->cut_count ? handle->cuts[handle->cut_count - 1].generation + 1 : 1;
    while (handle->cut_count && handle->cuts[handle->cut_count - 1].limit >= limit)
        handle->cut_count--;
    handle->cuts[handle->cut_count++] = (py_cut){limit, generation};
}

static uint64_t token_of(const py_call *call, uint32_t id, graft_node_id node) {
    size_t low = 0, high = call->handle->cut_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (call->handle->cuts[middle].limit <= node.raw)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint64_t)(low ? call->handle->cuts[low - 1].generation : 0) << 32 | id;
}

PyObject *py_from_node(const py_call *call, graft_node_id node) {
    return node.raw ? PyLong_FromUnsignedLongLong(token_of(call, node.raw, node)) : Py_NewRef(Py_None);
}

PyObject *py_from_region(const py_call *call, graft_region_id region) {
    graft_node_id arguments = graft_region_arguments(call->graph, region);
    return region.raw ? PyLong_FromUnsignedLongLong(token_of(call, region.raw, arguments))
                      : Py_NewRef(Py_None);
}

PyObject *py_from_port(const py_call *call, graft_port port) {
    return port.node.raw ? Py_BuildValue("(NI)", py_from_node(call, port.node), port.index)
                         : Py_NewRef(Py_None);
}

bool py_to_node(py_call *call, PyObject *token, void *out) {
    graft_node_id *node = out;
    uint64_t number = PyLong_AsUnsignedLongLong(token);
    node->raw = (uint32_t)number;
    return !PyErr_Occurred() &&
           ((graft_node_exists(call->graph, *node) && token_of(call, node->raw, *node) == number) ||
            py_raise("StaleError", "the node is no longer in the graph"));
}

bool py_to_region(py_call *call, PyObject *token, void *out) {
    graft_region_id *region = out;
    uint64_t number = PyLong_AsUnsignedLongLong(token);
    region->raw = (uint32_t)number;
    graft_node_id arguments = graft_region_arguments(call->graph, *region);
    return !PyErr_Occurred() && ((arguments.raw && token_of(call, region->raw, arguments) == number) ||
                                 py_raise("StaleError", "the region is no longer in the graph"));
}

bool py_to_port(py_call *call, PyObject *token, void *out) {
    graft_port *port = out;
    PyObject *node;
    *port = (graft_port){0};
    return token == Py_None ||
           (PyArg_ParseTuple(token, "OI", &node, &port->index) && py_to_node(call, node, &port->node) &&
            (port->index < graft_node_output_count(call->graph, port->node) ||
             py_raise("StaleError", "the node no longer has this output")));
}
