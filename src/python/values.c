/* Attributes, shapes and weights. */
#include "module.h"

static const char *const kinds[] = {"none",  "int",    "bool",     "float",     "string", "type",
                                    "shape", "tensor", "function", "reference", "opaque"};

/* ---- To Python ---- */

static PyObject *from_shape(graft_shape shape) {
    PyObject *list = shape.rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int64_t i = 0; list && i < shape.rank; i++)
        py_append(&list, shape.dims[i] < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(shape.dims[i]));
    return list;
}

/* The data is None if it is in another file. */
static PyObject *from_tensor(const graft_tensor *tensor, py_span *span) {
    PyObject *data = tensor->location.size               ? Py_NewRef(Py_None)
                     : tensor->type == GRAFT_TYPE_STRING ? PyList_New(0)
                     : span                              ? py_span_over(span, tensor->data)
                                                         : py_from_bytes(tensor->data);
    for (size_t i = 0; data && PyList_Check(data) && i < tensor->string_count; i++)
        py_append(&data, py_from_bytes(tensor->strings[i]));
    PyObject *shape = data ? from_shape(tensor->shape) : NULL;
    return Py_BuildValue("(sNN)", graft_type_name(tensor->type), shape, data);
}

static PyObject *from_item(const graft_attr *attr, size_t i, py_span *span) {
    switch (attr->kind) {
    case GRAFT_ATTR_INT: return PyLong_FromLongLong(attr->as.ints[i]);
    case GRAFT_ATTR_BOOL: return PyBool_FromLong(attr->as.ints[i] != 0);
    case GRAFT_ATTR_FLOAT: return PyFloat_FromDouble(attr->as.floats[i]);
    case GRAFT_ATTR_TYPE: return PyUnicode_FromString(graft_type_name(attr->as.types[i]));
    case GRAFT_ATTR_SHAPE: return from_shape(attr->as.shapes[i]);
    case GRAFT_ATTR_TENSOR: return from_tensor(&attr->as.tensors[i], attr->is_list ? NULL : span);
    default: return py_from_string(attr->as.strings[i]);
    }
}

/* As (kind, is_list, items, encoded). */
static PyObject *from_attr(const graft_attr *attr, py_span *span) {
    bool has_items = attr->kind != GRAFT_ATTR_NONE && attr->kind != GRAFT_ATTR_OPAQUE;
    PyObject *items = PyList_New(0);
    for (size_t i = 0; has_items && items && i < attr->count; i++)
        py_append(&items, from_item(attr, i, span));
    bool holds_more = attr->kind == GRAFT_ATTR_OPAQUE || attr->kind == GRAFT_ATTR_FUNCTION;
    return Py_BuildValue("(sNNN)", kinds[attr->kind], PyBool_FromLong(attr->is_list), items,
                         items ? py_from_bytes(holds_more ? attr->encoded : graft_str(NULL)) : NULL);
}

static PyObject *attr_names(py_call *call, PyObject *args) {
    graft_node_id node;
    const graft_attr *attrs;
    size_t count;
    if (!py_node_argument(call, args, &node) ||
        !py_check(call, graft_node_attrs(call->graph, node, &call->storage, &attrs, &count, &call->error)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        py_append(&list, py_from_string(attrs[i].name));
    return list;
}

static PyObject *attr_value(py_call *call, PyObject *args) {
    PyObject *token, *text, *result = NULL;
    graft_node_id node;
    graft_string name;
    graft_attr attr;
    if (!PyArg_ParseTuple(args, "OO", &token, &text) || !py_to_node(call, token, &node) ||
        !py_to_string(call, text, &name))
        return NULL;
    py_span *span = py_span_new(call->handle);
    if (span && py_check(call, graft_node_attr(call->graph, node, name, &span->storage, &attr, &call->error)))
        result = from_attr(&attr, span);
    Py_XDECREF((PyObject *)span);
    return result;
}

static bool infer(py_call *call, graft_port port, graft_inferred *inferred) {
    py_handle *handle = call->handle;
    bool is_first = !handle->shapes; /* Later questions cost only what edits have touched. */
    if (is_first && !py_check(call, graft_shapes_create(call->graph, &handle->shapes, &call->error)))
        return false;
    if (is_first)
        py_release_gil(call);
    graft_status status = graft_shapes_of(handle->shapes, port, &call->storage, inferred, &call->error);
    if (is_first)
        py_take_gil(call);
    return py_check(call, status);
}

static PyObject *port_type(py_call *call, PyObject *args) {
    graft_port port;
    if (!py_port_argument(call, args, &port))
        return NULL;
    graft_inferred inferred = {graft_port_type(call->graph, port)};
    if (!inferred.type && !infer(call, port, &inferred))
        return NULL;
    return inferred.type ? PyUnicode_FromString(graft_type_name(inferred.type)) : Py_NewRef(Py_None);
}

static PyObject *port_shape(py_call *call, PyObject *args) {
    graft_port port;
    graft_inferred inferred;
    if (!py_port_argument(call, args, &port) || !infer(call, port, &inferred))
        return NULL;
    PyObject *list = inferred.shape.rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int64_t i = 0; list && i < inferred.shape.rank; i++) {
        const graft_size *size = &inferred.sizes[i];
        py_append(&list, size->kind == GRAFT_SIZE_STATIC     ? PyLong_FromLongLong(size->min)
                         : size->kind == GRAFT_SIZE_SYMBOLIC ? py_from_string(size->text)
                                                             : Py_NewRef(Py_None));
    }
    return list;
}

/* With no span, it only tells whether there is one. */
static PyObject *read_weight(py_call *call, graft_port port, py_span *span) {
    py_handle *handle = call->handle;
    graft_weight weight;
    graft_tensor tensor;
    if (!handle->weights &&
        !py_check(call, graft_weight_cache_create(call->graph, &handle->weights, &call->error)))
        return NULL;
    graft_weight_options options = {sizeof options, .without_data = !span, .cache = handle->weights};
    py_release_gil(call);
    graft_status status = graft_port_weight(call->graph, port, &options,
                                            span ? &span->storage : &call->storage, &weight, &call->error);
    py_take_gil(call);
    if (!span && !call->has_raised &&
        (status == GRAFT_OK || status == GRAFT_ERR_NOT_FOUND || status == GRAFT_ERR_UNSUPPORTED))
        return PyBool_FromLong(status != GRAFT_ERR_NOT_FOUND);
    if (status == GRAFT_ERR_UNSUPPORTED && !call->has_raised &&
        graft_port_constant(call->graph, port, &call->storage, &tensor, NULL) == GRAFT_OK &&
        tensor.type == GRAFT_TYPE_STRING)
        return from_tensor(&tensor, NULL);
    return py_check(call, status) ? from_tensor(&(graft_tensor){weight.type, weight.shape, weight.data}, span)
                                  : NULL;
}

static PyObject *port_is_weight(py_call *call, PyObject *args) {
    graft_port port;
    return py_port_argument(call, args, &port) ? read_weight(call, port, NULL) : NULL;
}

static PyObject *port_weight(py_call *call, PyObject *args) {
    graft_port port;
    py_span *span = py_port_argument(call, args, &port) ? py_span_new(call->handle) : NULL;
    PyObject *result = span ? read_weight(call, port, span) : NULL;
    Py_XDECREF((PyObject *)span);
    return result;
}

/* ---- From Python ---- */

static bool to_int(py_call *call, PyObject *item, void *out) {
    (void)call;
    *(int64_t *)out = PyLong_AsLongLong(item);
    return !PyErr_Occurred();
}

static bool to_float(py_call *call, PyObject *item, void *out) {
    (void)call;
    *(float *)out = (float)PyFloat_AsDouble(item);
    return !PyErr_Occurred();
}

bool py_to_type(py_call *call, PyObject *item, void *out) {
    graft_string name;
    if (!py_to_string(call, item, &name))
        return false;
    *(graft_type *)out = graft_type_from_name(name);
    return *(graft_type *)out || py_check(call, graft_fail(&call->error, GRAFT_ERR_ARGUMENT,
                                                           "there is no type \"%.*s\"", GRAFT_FMT(name)));
}

static bool to_shape(py_call *call, PyObject *item, void *out) {
    graft_shape *shape = out;
    size_t rank = 0;
    if (item != Py_None && !(shape->dims = py_to_array(call, item, to_int, sizeof(int64_t), &rank)))
        return false;
    shape->rank = item == Py_None ? -1 : (int64_t)rank;
    for (size_t i = 0; i < rank; i++)
        if (shape->dims[i] < -1)
            return py_raise("ArgumentError", "a size cannot be negative");
    return true;
}

bool py_to_tensor(py_call *call, PyObject *item, void *out) {
    graft_tensor *tensor = out;
    PyObject *type, *shape, *data;
    if (!PyArg_ParseTuple(item, "OOO", &type, &shape, &data) || !py_to_type(call, type, &tensor->type) ||
        !to_shape(call, shape, &tensor->shape))
        return false;
    if (PyBytes_Check(data))
        tensor->data = py_view_of(data);
    else if (!(tensor->strings = py_to_strings(call, data, &tensor->string_count)))
        return false;
    int64_t count = graft_shape_elements(tensor->shape), bits = graft_type_bits(tensor->type);
    bool fits = tensor->type == GRAFT_TYPE_STRING
                    ? count == (int64_t)tensor->string_count && !tensor->data.size
                    : count >= 0 && count < INT64_MAX >> 8 && bits && !tensor->strings &&
                          (count * bits + 7) / 8 == (int64_t)tensor->data.size;
    return fits || py_raise("ArgumentError", "the tensor's data does not fit its type and shape");
}

bool py_to_attr(py_call *call, PyObject *item, void *out) {
    static const struct {
        py_converter convert;
        size_t size;
    } items_of[] = {{to_int, sizeof(int64_t)},
                    {to_int, sizeof(int64_t)},
                    {to_int, sizeof(int64_t)},
                    {to_float, sizeof(float)},
                    {py_to_string, sizeof(graft_string)},
                    {py_to_type, sizeof(graft_type)},
                    {to_shape, sizeof(graft_shape)},
                    {py_to_tensor, sizeof(graft_tensor)},
                    {py_to_string, sizeof(graft_string)},
                    {py_to_string, sizeof(graft_string)},
                    {to_int, sizeof(int64_t)}};
    graft_attr *attr = out;
    PyObject *name, *items, *encoded;
    const char *kind_name;
    int is_list;
    size_t kind = 0;
    if (!PyArg_ParseTuple(item, "OspOS", &name, &kind_name, &is_list, &items, &encoded))
        return false;
    while (kind < GRAFT_ATTR_OPAQUE && strcmp(kinds[kind], kind_name) != 0)
        kind++;
    *attr = (graft_attr){.kind = (graft_attr_kind)kind, .is_list = is_list};
    if (PyBytes_Size(encoded))
        attr->encoded = py_view_of(encoded);
    return py_to_string(call, name, &attr->name) &&
           (attr->as.items =
                py_to_array(call, items, items_of[kind].convert, items_of[kind].size, &attr->count));
}

static PyObject *type_bits(py_call *call, PyObject *args) {
    PyObject *name;
    graft_type type;
    return PyArg_ParseTuple(args, "O", &name) && py_to_type(call, name, &type)
               ? PyLong_FromUnsignedLong(graft_type_bits(type))
               : NULL;
}

const py_function py_value_functions[] = {
    {"attr_names", PY_READ, attr_names},   {"attr_value", PY_READ, attr_value},
    {"port_type", PY_READ, port_type},     {"port_shape", PY_READ, port_shape},
    {"port_weight", PY_READ, port_weight}, {"port_is_weight", PY_READ, port_is_weight},
    {"type_bits", PY_NO_GRAPH, type_bits}, {0},
};
