/* The module's entry point. */
#include "module.h"

#include <stdlib.h>

PyObject *py_handle_type, *py_span_type;

static PyObject *dispatch(PyObject *function, PyObject *args) {
    return py_run(PyCapsule_GetPointer(function, NULL), args);
}

static bool add_functions(PyObject *module, const py_function *functions) {
    for (const py_function *function = functions; function->name; function++) {
        /* Python never unloads an extension, so this is never freed. */
        PyMethodDef *definition = malloc(sizeof *definition);
        if (!definition)
            return PyErr_NoMemory();
        *definition = (PyMethodDef){function->name, dispatch, METH_VARARGS};
        PyObject *capsule = PyCapsule_New((void *)function, NULL, NULL);
        PyObject *object = capsule ? PyCFunction_NewEx(definition, capsule, NULL) : NULL;
        int result = PyModule_AddObjectRef(module, function->name, object);
        Py_XDECREF(object);
        Py_XDECREF(capsule);
        if (result < 0)
            return false; /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    return true;
}

static bool fill(PyObject *module) {
    static const py_function *const lists[] = {py_model_functions,
                                               py_walk_functions,
                                               py_edit_functions,
                                               py_value_functions,
                                               py_transaction_functions,
                                               py_job_functions,
                                               NULL};
    for (size_t i = 0; lists[i]; i++)
        if (!add_functions(module, lists[i]))
            return false;
    return (py_handle_type || (py_handle_type = PyType_FromSpec(&py_handle_spec))) &&
           (py_span_type || (py_span_type = PyType_FromSpec(&py_span_spec))) &&
           PyModule_AddObjectRef(module, "Handle", py_handle_type) == 0 &&
           PyModule_AddStringConstant(module, "VERSION", GRAFT_VERSION) == 0 &&
           PyModule_AddIntMacro(module, GRAFT_TRAIT_CONSTANT) == 0 &&
           PyModule_AddIntMacro(module, GRAFT_TRAIT_STATEFUL) == 0 &&
           PyModule_AddIntMacro(module, GRAFT_TRAIT_IMPLICIT) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "graft._core", "What graft is built on.", -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
