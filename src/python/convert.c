/* Strings and arrays, to and from Python. */
#include "module.h"

PyObject *py_from_string(graft_string text) {
    return PyUnicode_DecodeUTF8(text.data ? text.data : "", (Py_ssize_t)text.size, "surrogateescape");
}

PyObject *py_from_bytes(graft_string bytes) {
    return PyBytes_FromStringAndSize(bytes.data ? bytes.data : "", (Py_ssize_t)bytes.size);
}

graft_string py_view_of(PyObject *bytes) {
    return (graft_string){PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
}

void *py_allocate(py_call *call, size_t count, size_t item_size) {
    void *items = graft_arena_alloc(&call->storage, count, item_size);
    return items ? memset(items, 0, count * item_size) : PyErr_NoMemory();
}

bool py_to_string(py_call *call, PyObject *object, void *text) {
    PyObject *bytes = PyBytes_Check(object) ? Py_NewRef(object)
                      : PyUnicode_Check(object)
                          ? PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape")
                          : PyErr_Format(PyExc_TypeError, "expected a str, not %R", object);
    if (!bytes)
        return false;
    graft_string view = py_view_of(bytes);
    char *copy = py_allocate(call, view.size + 1, 1);
    if (copy)
        *(graft_string *)text = (graft_string){memcpy(copy, view.data, view.size), view.size};
    Py_DECREF(bytes);
    return copy;
}

bool py_to_text(py_call *call, PyObject *object, const char **text) {
    graft_string string = {0};
    if (object != Py_None && !py_to_string(call, object, &string))
        return false;
    *text = string.data;
    return graft_str(string.data).size == string.size || py_raise("ArgumentError", "embedded null character");
}

void *py_to_array(py_call *call, PyObject *tuple, py_converter convert, size_t item_size, size_t *count) {
    if (!PyTuple_Check(tuple))
        return PyErr_Format(PyExc_TypeError, "expected a tuple, not %R", tuple);
    *count = (size_t)PyTuple_Size(tuple);
    char *items = py_allocate(call, *count, item_size);
    for (size_t i = 0; items && i < *count; i++)
        if (!convert(call, PyTuple_GetItem(tuple, (Py_ssize_t)i), items + i * item_size))
            return NULL;
    return items;
}

graft_string *py_to_strings(py_call *call, PyObject *tuple, size_t *count) {
    return py_to_array(call, tuple, py_to_string, sizeof(graft_string), count);
}

void py_append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}
