/* The library's callbacks, answered by Python. */
#include "module.h"

/* Each gives None for yes, or else a reason, which may be empty. */
typedef struct hook_set {
    py_call *call;
    PyObject *supports, *accepts;
    char reason[256];
} hook_set;

/* Takes the answer, and leaves Python. */
static bool finish_hook(hook_set *hooks, PyObject *answer, const char **reason) {
    py_call *call = hooks->call;
    bool agrees = answer == Py_None;
    const char *text = answer && !agrees ? PyBytes_AsString(answer) : NULL;
    if (text && *text) {
        snprintf(hooks->reason, sizeof hooks->reason, "%s", text);
        *reason = hooks->reason;
    }
    Py_XDECREF(answer);
    /* What the call has made so far may be a trial, which it undoes without telling. */
    if (graft_node_id_limit(call->graph) > call->node_limit)
        py_expire_tokens(call->handle, call->node_limit);
    py_leave_python(call, NULL);
    return agrees;
}

static bool ask_supports(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    hook_set *hooks = user;
    (void)graph;
    return py_enter_python(hooks->call, PY_READ) &&
           finish_hook(hooks, PyObject_CallFunction(hooks->supports, "(N)", py_from_node(hooks->call, node)),
                       reason);
}

static bool ask_accepts(void *user, const graft_graph *graph, const graft_segment *segment,
                        const char **reason) {
    hook_set *hooks = user;
    (void)graph;
    if (!py_enter_python(hooks->call, PY_READ))
        return false;
    PyObject *nodes = py_from_nodes(hooks->call, segment->nodes, segment->node_count);
    return finish_hook(hooks, PyObject_CallFunction(hooks->accepts, "(N)", nodes), reason);
}

static graft_status check(void *user, graft_error *err) {
    return py_check_callbacks(((hook_set *)user)->call, err);
}

bool py_set_hooks(py_call *call, PyObject *supports, PyObject *accepts, graft_backend *backend) {
    hook_set *hooks = py_allocate(call, 1, sizeof *hooks);
    if (!hooks)
        return false;
    *hooks = (hook_set){call, supports, accepts};
    backend->supports = supports == Py_None ? NULL : ask_supports;
    backend->accepts = accepts == Py_None ? NULL : ask_accepts;
    backend->check = check;
    backend->user = hooks;
    return true;
}

typedef struct python_pass {
    py_call *call;
    PyObject *function; /* It takes the text of each option, or None. */
    const graft_string *options;
    size_t option_count;
} python_pass;

static graft_status run_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    const python_pass *pass = graft_pass_user(context);
    py_call *call = pass->call;
    (void)graph;
    if (!py_enter_python(call, PY_EDIT))
        return py_check_callbacks(call, err);
    PyObject *values = PyList_New(0);
    for (size_t i = 0; values && i < pass->option_count; i++) {
        const char *text = graft_pass_option(context, pass->options[i].data);
        py_append(&values, text ? py_from_string(graft_str(text)) : Py_NewRef(Py_None));
    }
    Py_XDECREF(PyObject_CallFunction(pass->function, "(N)", values));
    py_end_transactions(call->handle, call->transaction_count, true); /* Any that it left open. */
    return py_leave_python(call, err);
}

static bool to_pass(py_call *call, PyObject *item, void *out) {
    graft_pass *pass = out;
    python_pass *own = py_allocate(call, 1, sizeof *own);
    PyObject *name, *options, *option_list;
    graft_string text;
    if (!own || !PyArg_ParseTuple(item, "UOOO", &name, &options, &option_list, &own->function) ||
        !py_to_string(call, name, &text))
        return false;
    own->call = call;
    *pass = (graft_pass){text.data, "", .run = run_pass, .user = own};
    return (own->options = py_to_strings(call, options, &own->option_count)) &&
           py_to_text(call, option_list, &pass->options);
}

graft_pass *py_to_passes(py_call *call, PyObject *tuple, size_t *count) {
    return py_to_array(call, tuple, to_pass, sizeof(graft_pass), count);
}
