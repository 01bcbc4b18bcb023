/* Reading a graph's structure. */
#include "module.h"

bool py_node_argument(py_call *call, PyObject *args, graft_node_id *node) {
    PyObject *token = PyTuple_GetItem(args, 0);
    return token && py_to_node(call, token, node);
}

bool py_region_argument(py_call *call, PyObject *args, graft_region_id *region) {
    PyObject *token = PyTuple_GetItem(args, 0);
    return token && py_to_region(call, token, region);
}

bool py_port_argument(py_call *call, PyObject *args, graft_port *port) {
    PyObject *token = PyTuple_GetItem(args, 0);
    return token && py_to_port(call, token, port);
}

PyObject *py_from_nodes(const py_call *call, const graft_node_id *nodes, size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        py_append(&list, py_from_node(call, nodes[i]));
    return list;
}

static bool is_rim(const graft_graph *graph, graft_node_id node) {
    graft_region_id region = graft_node_region(graph, node);
    return node.raw == graft_region_arguments(graph, region).raw ||
           node.raw == graft_region_results(graph, region).raw ||
           node.raw == graft_region_captures(graph, region).raw;
}

/* ---- Regions ---- */

static PyObject *regions(py_call *call, PyObject *args) {
    PyObject *list = PyList_New(0);
    (void)args;
    for (graft_region_id at = graft_main_region(); list && at.raw; at = graft_region_next(call->graph, at))
        py_append(&list, py_from_region(call, at));
    return list;
}

static PyObject *region_facts(py_call *call, PyObject *args) {
    static const char *const kinds[] = {"", "main", "function", "body"};
    const graft_graph *graph = call->graph;
    graft_region_id region;
    if (!py_region_argument(call, args, &region))
        return NULL;
    return Py_BuildValue("(sNN)", kinds[graft_region_kind_of(graph, region)],
                         py_from_string(graft_region_name(graph, region)),
                         py_from_node(call, graft_region_owner(graph, region)));
}

/* Those whose traits, under `mask`, are `wanted`. */
static PyObject *region_nodes(py_call *call, PyObject *args) {
    PyObject *token;
    graft_region_id region;
    uint32_t mask, wanted;
    if (!PyArg_ParseTuple(args, "OII", &token, &mask, &wanted) || !py_to_region(call, token, &region))
        return NULL;
    PyObject *list = PyList_New(0);
    for (graft_node_id node = graft_first_node(call->graph, region); list && node.raw;
         node = graft_next_node(call->graph, node))
        if ((graft_node_traits(call->graph, node) & mask) == wanted)
            py_append(&list, py_from_node(call, node));
    return list;
}

static PyObject *region_order(py_call *call, PyObject *args) {
    graft_region_id region;
    const graft_node_id *nodes;
    size_t count;
    if (!py_region_argument(call, args, &region) ||
        !py_check(call, graft_region_order(call->graph, region, GRAFT_REVERSE_POST_ORDER, NULL, 0,
                                           &call->storage, &nodes, &count, &call->error)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        if (!(graft_node_traits(call->graph, nodes[i]) & GRAFT_TRAIT_IMPLICIT))
            py_append(&list, py_from_node(call, nodes[i]));
    return list;
}

/* The tensors of a SavedModel's or a MetaGraph's signatures, some perhaps twice. */
static PyObject *signature_ends(py_call *call, bool wants_outputs) {
    graft_model_outline outline = graft_model_outline_of(call->graph);
    PyObject *list = PyList_New(0);
    graft_port port;
    for (size_t i = 0; i < outline.entry_count; i++) {
        const graft_model_entry *entry = &outline.entries[i];
        const graft_model_name *names = wants_outputs ? entry->outputs : entry->inputs;
        size_t count = wants_outputs ? entry->output_count : entry->input_count;
        for (size_t at = 0; list && at < count && !strcmp(entry->role, "signature"); at++)
            if (graft_find_port(call->graph, graft_main_region(), names[at].name, &port, NULL) == GRAFT_OK)
                py_append(&list, py_from_port(call, port));
    }
    return list;
}

static bool is_unread(const graft_graph *graph, graft_node_id node) {
    size_t unread = 0, count = graft_node_output_count(graph, node);
    while (unread < count && !graft_first_reader(graph, graft_output_of(node, (uint32_t)unread)).node.raw)
        unread++;
    return count && unread == count && !graft_first_waiter(graph, node).node.raw;
}

/* A region's inputs or outputs. A GraphDef declares none, so its placeholders and sinks stand for them. */
static PyObject *region_ends(py_call *call, PyObject *args) {
    const graft_graph *graph = call->graph;
    PyObject *token;
    graft_region_id region;
    int wants_outputs;
    if (!PyArg_ParseTuple(args, "Op", &token, &wants_outputs) || !py_to_region(call, token, &region))
        return NULL;
    bool is_main = region.raw == graft_main_region().raw;
    PyObject *list = is_main ? signature_ends(call, wants_outputs) : PyList_New(0);
    graft_node_id rim = (wants_outputs ? graft_region_results : graft_region_arguments)(graph, region);
    size_t count = (wants_outputs ? graft_node_input_count : graft_node_output_count)(graph, rim);
    for (uint32_t i = 0; list && i < count; i++)
        py_append(&list, py_from_port(call, wants_outputs ? graft_node_input(graph, rim, i)
                                                          : graft_output_of(rim, i)));
    if (!list || PyList_Size(list) || !is_main ||
        !(graft_graph_dialect(graph)->flags & GRAFT_DIALECT_NAMES_NODES))
        return list;
    for (graft_node_id node = graft_first_node(graph, region); list && node.raw;
         node = graft_next_node(graph, node))
        if (wants_outputs ? is_unread(graph, node) : graft_node_traits(graph, node) & GRAFT_TRAIT_INPUT)
            for (uint32_t index = 0; list && index < graft_node_output_count(graph, node); index++)
                py_append(&list, py_from_port(call, graft_output_of(node, index)));
    return list;
}

static bool region_and_name(py_call *call, PyObject *args, graft_region_id *region, graft_string *name) {
    PyObject *token, *text;
    return PyArg_ParseTuple(args, "OO", &token, &text) && py_to_region(call, token, region) &&
           py_to_string(call, text, name);
}

static PyObject *find_node(py_call *call, PyObject *args) {
    graft_region_id region;
    graft_string name;
    if (!region_and_name(call, args, &region, &name))
        return NULL;
    graft_node_id node = graft_find_node(call->graph, region, name);
    /* A node with no name goes by that of its output, as it does in reports. */
    graft_port port;
    if (!node.raw && graft_find_port(call->graph, region, name, &port, NULL) == GRAFT_OK &&
        graft_string_equal(graft_node_label(call->graph, port.node), name) && !is_rim(call->graph, port.node))
        node = port.node;
    return py_from_node(call, node);
}

static PyObject *find_port(py_call *call, PyObject *args) {
    graft_region_id region;
    graft_string name;
    graft_port port;
    if (!region_and_name(call, args, &region, &name) ||
        !py_check(call, graft_find_port(call->graph, region, name, &port, &call->error)))
        return NULL;
    return py_from_port(call, port);
}

/* ---- Nodes ---- */

static PyObject *node_text(py_call *call, PyObject *args,
                           graft_string (*get)(const graft_graph *, graft_node_id)) {
    graft_node_id node;
    return py_node_argument(call, args, &node) ? py_from_string(get(call->graph, node)) : NULL;
}

static PyObject *node_op(py_call *call, PyObject *args) {
    return node_text(call, args, graft_node_op);
}

static PyObject *node_name(py_call *call, PyObject *args) {
    return node_text(call, args, graft_node_label);
}

static PyObject *node_device(py_call *call, PyObject *args) {
    return node_text(call, args, graft_node_device);
}

static PyObject *node_facts(py_call *call, PyObject *args) {
    graft_node_id node;
    if (!py_node_argument(call, args, &node))
        return NULL;
    return Py_BuildValue("(NIn)", py_from_region(call, graft_node_region(call->graph, node)),
                         graft_node_traits(call->graph, node),
                         (Py_ssize_t)graft_node_output_count(call->graph, node));
}

static PyObject *node_opset(py_call *call, PyObject *args) {
    graft_node_id node;
    if (!py_node_argument(call, args, &node))
        return NULL;
    return PyLong_FromLongLong(graft_node_opset(call->graph, node).version);
}

/* Without the values that its bodies capture, as graft_node_set_inputs takes them. */
static PyObject *node_inputs(py_call *call, PyObject *args) {
    graft_node_id node;
    if (!py_node_argument(call, args, &node))
        return NULL;
    size_t count = graft_node_input_count(call->graph, node) - graft_node_capture_count(call->graph, node);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        py_append(&list, py_from_port(call, graft_node_input(call->graph, node, i)));
    return list;
}

static PyObject *node_controls(py_call *call, PyObject *args) {
    graft_node_id node;
    PyObject *list = py_node_argument(call, args, &node) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < graft_node_control_count(call->graph, node); i++) {
        graft_node_id source = graft_node_control(call->graph, node, i).node;
        if (!is_rim(call->graph, source))
            py_append(&list, py_from_node(call, source));
    }
    return list;
}

static PyObject *node_bodies(py_call *call, PyObject *args) {
    graft_node_id node;
    PyObject *list = py_node_argument(call, args, &node) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < graft_node_body_count(call->graph, node); i++)
        py_append(&list, py_from_region(call, graft_node_body(call->graph, node, i)));
    return list;
}

/* ---- Ports ---- */

/* For a value that a body captures, the port outside. Any other port stands for itself. */
static graft_port outermost(const graft_graph *graph, graft_port port) {
    for (;;) {
        graft_region_id body = graft_node_region(graph, port.node);
        if (!port.node.raw || port.node.raw != graft_region_captures(graph, body).raw)
            return port;
        graft_node_id owner = graft_region_owner(graph, body);
        size_t first = graft_node_input_count(graph, owner) - graft_node_capture_count(graph, owner);
        port = graft_node_input(graph, owner, first + port.index);
    }
}

static PyObject *port_name(py_call *call, PyObject *args) {
    graft_port port;
    if (!py_port_argument(call, args, &port))
        return NULL;
    graft_string label = graft_port_label(call->graph, outermost(call->graph, port), &call->storage);
    return label.data ? py_from_string(label) : PyErr_NoMemory();
}

static PyObject *port_node(py_call *call, PyObject *args) {
    graft_port port;
    if (!py_port_argument(call, args, &port))
        return NULL;
    graft_node_id node = outermost(call->graph, port).node;
    return py_from_node(call, is_rim(call->graph, node) ? (graft_node_id){0} : node);
}

static PyObject *port_readers(py_call *call, PyObject *args) {
    graft_port port;
    if (!py_port_argument(call, args, &port))
        return NULL;
    PyObject *list = PyList_New(0);
    for (graft_reader reader = graft_first_reader(call->graph, port); list && reader.node.raw;
         reader = graft_next_reader(call->graph, reader))
        if (!is_rim(call->graph, reader.node))
            py_append(&list, py_from_node(call, reader.node));
    return list;
}

const py_function py_walk_functions[] = {
    {"regions", PY_READ, regions},
    {"region_facts", PY_READ, region_facts},
    {"region_nodes", PY_READ, region_nodes},
    {"region_order", PY_READ, region_order},
    {"region_ends", PY_READ, region_ends},
    {"find_node", PY_READ, find_node},
    {"find_port", PY_READ, find_port},
    {"node_op", PY_READ, node_op},
    {"node_name", PY_READ, node_name},
    {"node_device", PY_READ, node_device},
    {"node_facts", PY_READ, node_facts},
    {"node_opset", PY_READ, node_opset},
    {"node_inputs", PY_READ, node_inputs},
    {"node_controls", PY_READ, node_controls},
    {"node_bodies", PY_READ, node_bodies},
    {"port_name", PY_READ, port_name},
    {"port_node", PY_READ, port_node},
    {"port_readers", PY_READ, port_readers},
    {0},
};
