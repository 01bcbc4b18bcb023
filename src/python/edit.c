/* Changing a graph. The frame around each function undoes it if it raises. */
#include "module.h"

/* ---- Nodes ---- */

/* Reads where a node is to go, and then its description. */
static bool read_spec(py_call *call, PyObject *args, py_converter to_place, void *place,
                      graft_node_spec *spec) {
    PyObject *token, *op, *name, *device, *inputs, *controls, *attrs;
    Py_ssize_t output_count;
    if (!PyArg_ParseTuple(args, "OOOOOOOn", &token, &op, &name, &device, &inputs, &controls, &attrs,
                          &output_count) ||
        !to_place(call, token, place) || !py_to_string(call, op, &spec->op) ||
        (name != Py_None && !py_to_string(call, name, &spec->name)) ||
        !py_to_string(call, device, &spec->device) ||
        !(spec->inputs = py_to_array(call, inputs, py_to_port, sizeof(graft_port), &spec->input_count)) ||
        !(spec->controls =
              py_to_array(call, controls, py_to_node, sizeof(graft_node_id), &spec->control_count)) ||
        !(spec->attrs = py_to_array(call, attrs, py_to_attr, sizeof(graft_attr), &spec->attr_count)))
        return false;
    if (output_count < 0)
        return py_raise("ArgumentError", "outputs: the number cannot be negative");
    spec->output_count = (size_t)output_count;
    return true;
}

/* Such as "Relu_12". Options and reports go by names, so a node has one even if its maker does not care. */
static bool make_up_name(py_call *call, graft_region_id region, graft_node_spec *spec) {
    size_t room = spec->op.size + sizeof "_4294967295";
    char *text = py_allocate(call, room, 1);
    graft_port port;
    if (!text)
        return false;
    uint32_t number = graft_node_id_limit(call->graph);
    do {
        snprintf(text, room, "%s_%u", spec->op.data + strspn(spec->op.data, "_"), number++);
        spec->name = graft_str(text);
    } while (graft_find_node(call->graph, region, spec->name).raw ||
             graft_find_port(call->graph, region, spec->name, &port, NULL) == GRAFT_OK);
    return true;
}

/* The name may be None, to have one made up. */
static PyObject *add_node(py_call *call, PyObject *args) {
    graft_node_spec spec = GRAFT_NODE_SPEC_INIT;
    graft_region_id region;
    graft_node_id node;
    return read_spec(call, args, py_to_region, &region, &spec) &&
                   (spec.name.data || make_up_name(call, region, &spec)) &&
                   py_check(call, graft_node_add(call->graph, region, &spec, &node, &call->error))
               ? py_from_node(call, node)
               : NULL;
}

static PyObject *replace_node(py_call *call, PyObject *args) {
    graft_node_spec spec = GRAFT_NODE_SPEC_INIT;
    graft_node_id node;
    return read_spec(call, args, py_to_node, &node, &spec)
               ? py_finish(call, graft_node_replace(call->graph, node, &spec, &call->error))
               : NULL;
}

static PyObject *add_constant(py_call *call, PyObject *args) {
    PyObject *token, *text, *value;
    graft_region_id region;
    graft_string name;
    graft_tensor tensor = {0};
    graft_port port;
    if (!PyArg_ParseTuple(args, "OOO", &token, &text, &value) || !py_to_region(call, token, &region) ||
        !py_to_string(call, text, &name) || !py_to_tensor(call, value, &tensor) ||
        !py_check(call, graft_constant_add(call->graph, region, name, &tensor, &port, &call->error)))
        return NULL;
    return py_from_port(call, port);
}

static PyObject *remove_nodes(py_call *call, PyObject *args) {
    size_t count;
    const graft_node_id *nodes = py_to_array(call, args, py_to_node, sizeof *nodes, &count);
    return nodes ? py_finish(call, graft_nodes_remove(call->graph, nodes, count, &call->error)) : NULL;
}

/* Reads the two arguments that most edits have. */
static bool read_pair(py_call *call, PyObject *args, py_converter to_first, void *first,
                      py_converter to_second, void *second) {
    PyObject *a, *b;
    return PyArg_ParseTuple(args, "OO", &a, &b) && to_first(call, a, first) && to_second(call, b, second);
}

static PyObject *set_text(py_call *call, PyObject *args,
                          graft_status (*set)(graft_graph *, graft_node_id, graft_string, graft_error *)) {
    graft_node_id node;
    graft_string text;
    return read_pair(call, args, py_to_node, &node, py_to_string, &text)
               ? py_finish(call, set(call->graph, node, text, &call->error))
               : NULL;
}

static PyObject *set_name(py_call *call, PyObject *args) {
    return set_text(call, args, graft_node_rename);
}

static PyObject *set_op(py_call *call, PyObject *args) {
    return set_text(call, args, graft_node_set_op);
}

static PyObject *set_device(py_call *call, PyObject *args) {
    return set_text(call, args, graft_node_set_device);
}

static PyObject *remove_attr(py_call *call, PyObject *args) {
    return set_text(call, args, graft_node_remove_attr);
}

static PyObject *set_attr(py_call *call, PyObject *args) {
    graft_node_id node;
    graft_attr attr;
    return read_pair(call, args, py_to_node, &node, py_to_attr, &attr)
               ? py_finish(call, graft_node_set_attr(call->graph, node, &attr, &call->error))
               : NULL;
}

static PyObject *set_inputs(py_call *call, PyObject *args) {
    PyObject *token, *tuple;
    graft_node_id node;
    const graft_port *inputs;
    size_t count;
    if (!PyArg_ParseTuple(args, "OO", &token, &tuple) || !py_to_node(call, token, &node) ||
        !(inputs = py_to_array(call, tuple, py_to_port, sizeof *inputs, &count)))
        return NULL;
    return py_finish(call, graft_node_set_inputs(call->graph, node, inputs, count, &call->error));
}

static PyObject *relate(py_call *call, PyObject *args,
                        graft_status (*edit)(graft_graph *, graft_node_id, graft_node_id, graft_error *)) {
    graft_node_id node, other;
    return read_pair(call, args, py_to_node, &node, py_to_node, &other)
               ? py_finish(call, edit(call->graph, node, other, &call->error))
               : NULL;
}

static PyObject *add_control(py_call *call, PyObject *args) {
    return relate(call, args, graft_node_add_control);
}

static PyObject *remove_control(py_call *call, PyObject *args) {
    return relate(call, args, graft_node_remove_control);
}

/* ONNX fetches an output by its tensor's name, so a nameless tensor that has taken an output's place gets it.
 */
static graft_status keep_output_name(graft_graph *graph, graft_port old, graft_port heir, graft_error *err) {
    graft_string name = graft_port_name(graph, old);
    graft_node_id results = graft_region_results(graph, graft_node_region(graph, old.node));
    if (!name.size || graft_port_name(graph, heir).size)
        return GRAFT_OK;
    for (graft_reader each = graft_first_reader(graph, heir); each.node.raw;
         each = graft_next_reader(graph, each))
        if (each.node.raw == results.raw) {
            graft_status status = graft_port_rename(graph, old, graft_str(""), err);
            return status == GRAFT_OK ? graft_port_rename(graph, heir, name, err) : status;
        }
    return GRAFT_OK;
}

static graft_status hand_over(graft_graph *graph, graft_node_id node, graft_node_id heir, graft_error *err) {
    graft_status status = graft_node_replace_uses(graph, node, heir, err);
    for (uint32_t i = 0; status == GRAFT_OK && i < graft_node_output_count(graph, node); i++)
        status = keep_output_name(graph, graft_output_of(node, i), graft_output_of(heir, i), err);
    return status;
}

static PyObject *replace_node_uses(py_call *call, PyObject *args) {
    return relate(call, args, hand_over);
}

/* ---- Ports ---- */

static PyObject *replace_port_uses(py_call *call, PyObject *args) {
    graft_port port, other;
    return read_pair(call, args, py_to_port, &port, py_to_port, &other) &&
                   py_check(call, graft_port_replace_uses(call->graph, port, other, &call->error))
               ? py_finish(call, keep_output_name(call->graph, port, other, &call->error))
               : NULL;
}

static PyObject *set_port_text(py_call *call, PyObject *args,
                               graft_status (*set)(graft_graph *, graft_port, graft_string, graft_error *)) {
    graft_port port;
    graft_string text;
    return read_pair(call, args, py_to_port, &port, py_to_string, &text)
               ? py_finish(call, set(call->graph, port, text, &call->error))
               : NULL;
}

static PyObject *set_port_name(py_call *call, PyObject *args) {
    return set_port_text(call, args, graft_port_rename);
}

static PyObject *set_port_shape(py_call *call, PyObject *args) {
    return set_port_text(call, args, graft_port_set_shape);
}

static PyObject *set_port_type(py_call *call, PyObject *args) {
    graft_port port;
    graft_type type;
    return read_pair(call, args, py_to_port, &port, py_to_type, &type)
               ? py_finish(call, graft_port_set_type(call->graph, port, type, &call->error))
               : NULL;
}

/* ---- Regions ---- */

/* A function, or with an owner, a body. */
static PyObject *add_region(py_call *call, PyObject *args) {
    PyObject *token, *text;
    graft_node_id owner = {0};
    graft_string name;
    graft_region_id region;
    if (!PyArg_ParseTuple(args, "OO", &token, &text) ||
        (token != Py_None && !py_to_node(call, token, &owner)) || !py_to_string(call, text, &name))
        return NULL;
    graft_status status = owner.raw ? graft_body_add(call->graph, owner, name, &region, &call->error)
                                    : graft_function_add(call->graph, name, &region, &call->error);
    return py_check(call, status) ? py_from_region(call, region) : NULL;
}

static PyObject *remove_function(py_call *call, PyObject *args) {
    graft_region_id region;
    return py_region_argument(call, args, &region)
               ? py_finish(call, graft_function_remove(call->graph, region, &call->error))
               : NULL;
}

static PyObject *add_argument(py_call *call, PyObject *args) {
    PyObject *token, *text, *type_name;
    graft_region_id region;
    graft_string name;
    graft_type type = GRAFT_TYPE_UNKNOWN;
    graft_port port;
    if (!PyArg_ParseTuple(args, "OOO", &token, &text, &type_name) || !py_to_region(call, token, &region) ||
        !py_to_string(call, text, &name) || (type_name != Py_None && !py_to_type(call, type_name, &type)) ||
        !py_check(call, graft_region_add_argument(call->graph, region, name, type, &port, &call->error)))
        return NULL;
    return py_from_port(call, port);
}

static PyObject *add_result(py_call *call, PyObject *args) {
    graft_region_id region;
    graft_port port;
    return read_pair(call, args, py_to_region, &region, py_to_port, &port)
               ? py_finish(call, graft_region_add_result(call->graph, region, port, &call->error))
               : NULL;
}

static PyObject *capture(py_call *call, PyObject *args) {
    graft_region_id body;
    graft_port outer, port;
    return read_pair(call, args, py_to_region, &body, py_to_port, &outer) &&
                   py_check(call, graft_body_capture(call->graph, body, outer, &port, &call->error))
               ? py_from_port(call, port)
               : NULL;
}

/* ---- Text ---- */

static PyObject *parse(py_call *call, PyObject *args) {
    PyObject *object;
    graft_string text;
    if (!PyArg_ParseTuple(args, "O", &object) || !py_to_string(call, object, &text))
        return NULL;
    py_release_gil(call);
    graft_status status = graft_graph_parse(call->graph, text, &call->error);
    py_take_gil(call);
    return py_finish(call, status);
}

/* Gives each rule's name, with how often it fired. */
static PyObject *apply_rules(py_call *call, const graft_rules *rules) {
    size_t count = graft_rules_count(rules);
    graft_rewrite_options options = {sizeof options, .counts = py_allocate(call, count, sizeof(size_t))};
    if (!options.counts)
        return NULL;
    py_release_gil(call);
    graft_status status = graft_rewrite(call->graph, rules, &options, &call->error);
    py_take_gil(call);
    PyObject *list = py_check(call, status) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < count; i++)
        py_append(&list, Py_BuildValue("(Nn)", py_from_string(graft_rule_name(rules, i)),
                                       (Py_ssize_t)options.counts[i]));
    return list;
}

static PyObject *rewrite(py_call *call, PyObject *args) {
    PyObject *object;
    graft_string text;
    graft_rules *rules;
    if (!PyArg_ParseTuple(args, "O", &object) || !py_to_string(call, object, &text) ||
        !py_check(call, graft_rules_parse(text, NULL, &rules, &call->error)))
        return NULL;
    PyObject *counts = apply_rules(call, rules);
    graft_rules_destroy(rules);
    return counts;
}

const py_function py_edit_functions[] = {
    {"add_node", PY_EDIT, add_node},
    {"replace_node", PY_EDIT, replace_node},
    {"add_constant", PY_EDIT, add_constant},
    {"remove_nodes", PY_EDIT, remove_nodes},
    {"set_name", PY_EDIT, set_name},
    {"set_op", PY_EDIT, set_op},
    {"set_device", PY_EDIT, set_device},
    {"set_attr", PY_EDIT, set_attr},
    {"remove_attr", PY_EDIT, remove_attr},
    {"set_inputs", PY_EDIT, set_inputs},
    {"add_control", PY_EDIT, add_control},
    {"remove_control", PY_EDIT, remove_control},
    {"replace_node_uses", PY_EDIT, replace_node_uses},
    {"replace_port_uses", PY_EDIT, replace_port_uses},
    {"set_port_name", PY_EDIT, set_port_name},
    {"set_port_shape", PY_EDIT, set_port_shape},
    {"set_port_type", PY_EDIT, set_port_type},
    {"add_region", PY_EDIT, add_region},
    {"remove_function", PY_EDIT, remove_function},
    {"add_argument", PY_EDIT, add_argument},
    {"add_result", PY_EDIT, add_result},
    {"capture", PY_EDIT, capture},
    {"parse", PY_EDIT, parse},
    {"rewrite", PY_EDIT, rewrite},
    {0},
};
