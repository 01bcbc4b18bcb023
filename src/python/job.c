/* Runs the command's jobs on a graph that Python holds. */
#include "module.h"

#include <stdlib.h>

typedef struct host_state {
    py_call *call;
    PyObject *lay_out;
    /* Python hears of these once the job is over. Each message is its kind, a line and a null character. */
    front_buffer messages, dump;
} host_state;

static void tell(front_job *job, front_message kind, const char *line) {
    static const char letters[] = {
        [FRONT_WARNING] = 'W', [FRONT_NOTE] = 'N', [FRONT_DETAIL] = 'D', [FRONT_FAULT] = 'F'};
    front_buffer *messages = &((host_state *)job->user)->messages;
    front_put_format(messages, "%c%s", letters[kind], line);
    front_put_letter(messages, '\0');
}

static graft_status lay_out(front_job *job, graft_string dot, graft_string *svg) {
    const host_state *state = job->user;
    if (!py_enter_python(state->call, PY_READ))
        return py_check_callbacks(state->call, &job->error);
    PyObject *picture = PyObject_CallFunction(state->lay_out, "(N)", py_from_bytes(dot));
    if (picture)
        py_to_string(state->call, picture, svg);
    Py_XDECREF(picture);
    return py_leave_python(state->call, &job->error);
}

/* ---- From Python ---- */

static bool to_setting(py_call *call, PyObject *item, void *out) {
    front_setting *setting = out;
    PyObject *name, *value;
    return PyArg_ParseTuple(item, "UU", &name, &value) && py_to_text(call, name, &setting->name) &&
           py_to_text(call, value, &setting->value);
}

static bool to_file(py_call *call, PyObject *item, void *out) {
    front_file *file = out;
    PyObject *name, *contents;
    return PyArg_ParseTuple(item, "UO", &name, &contents) && py_to_text(call, name, &file->name) &&
           py_to_string(call, contents, &file->bytes);
}

static bool to_backend(py_call *call, PyObject *item, void *out) {
    front_own_backend *backend = out;
    PyObject *name, *base, *keys, *supports, *accepts;
    return PyArg_ParseTuple(item, "UOOOO", &name, &base, &keys, &supports, &accepts) &&
           py_to_text(call, name, &backend->name) && py_to_text(call, base, &backend->base) &&
           py_to_string(call, keys, &backend->keys) && py_set_hooks(call, supports, accepts, &backend->hooks);
}

static graft_status add_setting(front_job *job, front_setting setting) {
    const graft_option *option;
    for (size_t i = 0; (option = front_option_at(job->command, i)); i++)
        if (!strcmp(option->name, setting.name))
            return front_add_setting(job, option, setting.value);
    return front_misuse(job, "%s has no option --%s", job->command->name, setting.name);
}

static bool choose_command(py_call *call, front_job *job, const char *name, PyObject *tuple) {
    size_t count;
    const front_setting *settings = py_to_array(call, tuple, to_setting, sizeof *settings, &count);
    if (!settings)
        return false;
    graft_status status = front_find_command(job, name);
    for (size_t i = 0; status == GRAFT_OK && i < count; i++)
        status = add_setting(job, settings[i]);
    call->error = job->error;
    return py_check(call, status);
}

/* *other is the second operand's handle, or None. */
static bool describe_job(py_call *call, PyObject *args, front_job *job, PyObject **other) {
    PyObject *first_name, *second_name, *settings, *files, *backends, *passes;
    const char *command;
    int edits;
    if (!PyArg_ParseTuple(args, "spOOOOOOOO", &command, &edits, &first_name, &second_name, other, &settings,
                          &files, &backends, &passes, &((host_state *)job->user)->lay_out) ||
        !py_to_text(call, first_name, &job->operands[0]) ||
        !py_to_text(call, second_name, &job->operands[1]) || !choose_command(call, job, command, settings))
        return false;
    job->borrows = call->graph != NULL;
    job->graphs[0] = job->graphs[1] = call->graph;
    job->edits = edits;
    job->gives_data = true;
    if (job->command->reads_no_model == job->borrows ||
        (job->borrows && !job->operands[job->command->operand_count - 1]) ||
        (job->borrows && !job->operands[0]))
        return py_raise("ArgumentError", "the operands do not suit the command");
    return (job->files = py_to_array(call, files, to_file, sizeof *job->files, &job->file_count)) &&
           (job->backends =
                py_to_array(call, backends, to_backend, sizeof *job->backends, &job->backend_count)) &&
           (job->passes = py_to_passes(call, passes, &job->pass_count));
}

/* ---- Running ---- */

static PyObject *from_buffer(front_buffer buffer) {
    return buffer.failed ? PyErr_NoMemory() : py_from_string((graft_string){buffer.text, buffer.size});
}

/* Gives (error, text, JSON, messages, dump). The job's own failure is a value, since the rest explains it. */
static PyObject *run(py_call *call, front_job *job) {
    const host_state *state = job->user;
    py_release_gil(call);
    graft_status status = front_run(job);
    py_take_gil(call);
    if (call->has_raised || status == GRAFT_ERR_NO_MEMORY)
        return py_finish(call, status);
    if (job->borrows && (status != GRAFT_OK || !job->edits))
        py_expire_tokens(call->handle, call->node_limit);
    PyObject *error = status == GRAFT_OK || job->has_verdict ? Py_NewRef(Py_None)
                                                             : py_new_error(status, job->error.message);
    const front_buffer buffers[] = {job->text, job->json, state->messages, state->dump};
    PyObject *outcome = Py_BuildValue("[N]", error);
    for (size_t i = 0; outcome && i < sizeof buffers / sizeof buffers[0]; i++)
        py_append(&outcome, from_buffer(buffers[i]));
    return outcome;
}

/* The second graph is in a call of its own meanwhile, so that nothing else can use it. */
static PyObject *run_with(py_call *call, front_job *job, PyObject *other) {
    py_call second;
    if (!py_begin_call(&second, other, PY_EDIT))
        return NULL;
    second.allows = PY_NO_GRAPH;
    job->graphs[1] = second.graph;
    PyObject *outcome = run(call, job);
    py_end_call(&second, false);
    return outcome;
}

static PyObject *run_job(py_call *call, PyObject *args) {
    host_state state = {call};
    const front_host host = {.cancel = py_cancel_of(call),
                             .dump = front_buffer_sink(&state.dump),
                             .tell = tell,
                             .lay_out = lay_out};
    front_job job;
    PyObject *other, *outcome = NULL;
    front_job_init(&job, &host, &state);
    if (describe_job(call, args, &job, &other))
        outcome = other == Py_None || !job.borrows || other == &call->handle->ob_base
                      ? run(call, &job)
                      : run_with(call, &job, other);
    front_job_release(&job);
    free(state.messages.text);
    free(state.dump.text);
    return outcome;
}

/* Gives (command, option, whether it is a flag) for each option. */
static PyObject *list_options(py_call *call, PyObject *args) {
    const front_command *command;
    const graft_option *option;
    PyObject *list = PyList_New(0);
    (void)call, (void)args;
    for (size_t i = 0; (command = front_command_at(i)); i++)
        for (size_t at = 0; list && (option = front_option_at(command, at)); at++)
            py_append(&list,
                      Py_BuildValue("(ssN)", command->name, option->name, PyBool_FromLong(!option->value)));
    return list;
}

const py_function py_job_functions[] = {
    {"run_job", PY_EDIT, run_job},
    {"run_job_without_graph", PY_NO_GRAPH, run_job},
    {"options", PY_NO_GRAPH, list_options},
    {0},
};
