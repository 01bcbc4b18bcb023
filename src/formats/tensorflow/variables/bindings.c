/* Which tensor of the checkpoint each variable gets. Names do not tell: a saver may use any. But the model
 * has the op that restores it, so this follows that op's assignments, into the functions that it calls. The
 * model's init op runs afterwards, and is followed too, since it may overwrite what was restored. */
#include "analysis/live_nodes.h"
#include "formats/tensorflow/variables/variables.h"
#include "graph/declared.h"

/* Real savers nest two or three calls, and call each function once. */
enum { MOST_DEPTH = 32, MOST_VISITS_PER_NODE = 64 };

/* One call that is being followed. NULL stands for the main region. */
typedef struct frame {
    const struct frame *caller;
    uint32_t call, first_input, depth;
} frame;

typedef struct binder {
    graft_tf_variables *variables;
    const graft_graph *graph;
    graft_arena *scratch;
    bool restores;
    uint64_t steps_left;
    graft_tuples constants; /* Those that have been decoded: one holds the names of many variables. */
    GRAFT_VEC(graft_tensor) values;
} binder;

static graft_status take_step(binder *b, uint32_t depth, graft_error *err) {
    return b->steps_left-- && depth <= MOST_DEPTH
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_LIMIT,
                            "the ops that restore the model make too many calls to follow");
}

/* Moves *port, and *in with it, to where its value comes from. */
static graft_status trace(binder *b, graft_port *port, const frame **in, graft_error *err) {
    for (;;) {
        const graft_node *node = graft_node_at(b->graph, port->node.raw);
        GRAFT_TRY(take_step(b, 0, err));
        if (node->position == GRAFT_AT_ARGUMENTS && *in) {
            *port =
                graft_node_input(b->graph, graft_node_id_of((*in)->call), (*in)->first_input + port->index);
            *in = (*in)->caller;
        } else if (node->traits & GRAFT_TRAIT_IDENTITY) {
            *port = graft_node_input(b->graph, port->node, port->index);
        } else if (node->traits & (GRAFT_TRAIT_SWITCH | GRAFT_TRAIT_ENTER) ||
                   graft_string_is(graft_op_of(b->graph, node), "RefIdentity")) {
            *port = graft_node_input(b->graph, port->node, 0);
        } else {
            return GRAFT_OK;
        }
    }
}

/* One element of the constant that is this input of a restore op. `data` is NULL if there is none. */
static graft_status string_at(binder *b, graft_port restored, uint32_t slot, const frame *in,
                              graft_string *text, graft_error *err) {
    graft_port list = graft_node_input(b->graph, restored.node, slot);
    *text = (graft_string){0};
    GRAFT_TRY(trace(b, &list, &in, err));
    if (!(graft_node_traits(b->graph, list.node) & GRAFT_TRAIT_CONSTANT))
        return GRAFT_OK;
    uint32_t number = graft_tuple_intern(b->scratch, &b->constants, (graft_tuple){list.node.raw});
    GRAFT_NEED(number && GRAFT_RESERVE(b->scratch, &b->values, 1));
    graft_tensor *value = &b->values.items[number - 1];
    if (number > b->values.count) {
        GRAFT_TRY(graft_port_constant(b->graph, list, b->scratch, value, err));
        b->values.count++;
    }
    if (value->type != GRAFT_TYPE_STRING || restored.index >= graft_shape_elements(value->shape))
        return GRAFT_OK;
    *text = value->string_count ? value->strings[GRAFT_MIN(restored.index, value->string_count - 1)]
                                : GRAFT_S("");
    GRAFT_NEED(graft_string_keep(b->variables->arena, text));
    return GRAFT_OK;
}

static bool is_assignment(const graft_graph *graph, uint32_t node) {
    graft_string op = graft_node_op(graph, graft_node_id_of(node));
    return graft_string_is(op, "Assign") || graft_string_is(op, "AssignVariableOp");
}

/* Leaves *saved empty unless the node assigns a tensor of the checkpoint, just as it is. */
static graft_status find_assigned(binder *b, uint32_t node, const frame *in, graft_saved_name *saved,
                                  graft_error *err) {
    graft_port value = graft_node_input(b->graph, graft_node_id_of(node), 1);
    if (!b->restores || !is_assignment(b->graph, node))
        return GRAFT_OK;
    GRAFT_TRY(trace(b, &value, &in, err));
    graft_string op = graft_node_op(b->graph, value.node);
    bool has_slices = graft_string_is(op, "RestoreV2") || graft_string_is(op, "RestoreSlice");
    if (has_slices)
        GRAFT_TRY(string_at(b, value, 2, in, &saved->slice, err));
    return saved->slice.data || graft_string_is(op, "Restore") ? string_at(b, value, 1, in, &saved->key, err)
                                                               : GRAFT_OK;
}

/* Nodes with one shared name are one variable to a session. TF2 models are also loaded without a session,
 * and then each node is its own, so a node's own binding comes first. */
static graft_status names_of(const graft_graph *graph, uint32_t variable, graft_arena *storage,
                             graft_string names[2], graft_error *err) {
    graft_string container, shared;
    GRAFT_TRY(graft_tf_string_attr(graph, variable, "container", storage, &container, err));
    GRAFT_TRY(graft_tf_string_attr(graph, variable, "shared_name", storage, &shared, err));
    names[0] = graft_string_format(storage, "%u", variable);
    names[1] =
        graft_string_format(storage, "%.*s %.*s", GRAFT_FMT(container),
                            GRAFT_FMT(shared.size ? shared : graft_name_of(graft_node_at(graph, variable))));
    GRAFT_NEED(names[0].data && names[1].data);
    return GRAFT_OK;
}

/* Some init ops run the variables' initializers again. NULL unless the node is the plainest of those. */
static const graft_node *constant_assigned(const binder *b, uint32_t id, uint32_t variable) {
    const graft_graph *graph = b->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_port value = graft_node_input(graph, graft_node_id_of(id), 1);
    const graft_node *constant = graft_node_at(graph, value.node.raw);
    bool is_plain = !b->restores && is_assignment(graph, id) && node->region == GRAFT_MAIN &&
                    !node->control_count &&
                    graft_node_input(graph, graft_node_id_of(id), 0).node.raw == variable &&
                    constant->traits & GRAFT_TRAIT_CONSTANT && !constant->control_count &&
                    !graft_is_declared_input(graph, value);
    return is_plain ? constant : NULL;
}

static graft_status note_change(binder *b, uint32_t variable, uint32_t node, const frame *in,
                                graft_error *err) {
    graft_tf_variables *all = b->variables;
    graft_saved_name saved = {0};
    graft_string names[2];
    const graft_node *initial = constant_assigned(b, node, variable);
    GRAFT_NEED(!initial || (initial = graft_arena_copy(all->arena, initial, 1, sizeof *initial)));
    GRAFT_TRY(find_assigned(b, node, in, &saved, err));
    GRAFT_TRY(names_of(b->graph, variable, b->scratch, names, err));
    for (uint32_t i = 0, symbol; i < GRAFT_COUNT(names); i++) {
        GRAFT_NEED(
            graft_symbol_intern(all->arena, &all->names, names[i], &symbol) &&
            (symbol <= all->bindings.count || GRAFT_PUSH(all->arena, &all->bindings, (graft_tf_binding){0})));
        graft_tf_binding *binding = &all->bindings.items[symbol - 1];
        graft_string setter = graft_name_of(graft_node_at(b->graph, node));
        if (saved.key.size) {
            binding->saved = saved;
        } else if (binding->setter.data != setter.data) {
            /* Which of two assignments comes last is not known. */
            binding->initial = binding->setter.size ? NULL : initial;
            binding->setter = setter;
            binding->is_asset =
                is_assignment(b->graph, node) &&
                graft_is_declared_input(b->graph, graft_node_input(b->graph, graft_node_id_of(node), 1));
        }
    }
    return GRAFT_OK;
}

static graft_status follow_node(binder *b, uint32_t id, const frame *in, graft_error *err) {
    const graft_graph *graph = b->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_passing passing = graft_tf_handle_passing(graph, id);
    frame call = {in, id, passing.first_input, in ? in->depth + 1 : 1};
    graft_calls calls = {0};
    GRAFT_TRY(take_step(b, call.depth, err));
    if (passing.is_known)
        GRAFT_TRY(graft_calls_of(graph, id, b->scratch, &calls, err));
    for (uint32_t i = 0; i < calls.count; i++)
        if (calls.items[i].region)
            GRAFT_EACH_NODE (inner, graph, calls.items[i].region)
                GRAFT_TRY(follow_node(b, inner, &call, err));
    for (uint32_t slot = 0; !calls.count && slot < node->input_count; slot++) {
        graft_port handle = graft_node_input(graph, graft_node_id_of(id), slot);
        graft_tf_use use = GRAFT_TF_TAKES_VALUE;
        const frame *origin = in;
        if (graft_is_handle(graft_port_type(graph, handle)))
            GRAFT_TRY(graft_tf_use_of(graph, id, slot, &use, err));
        if (use != GRAFT_TF_CHANGES)
            continue;
        GRAFT_TRY(trace(b, &handle, &origin, err));
        if (graft_tf_is_variable(graph, handle.node.raw))
            GRAFT_TRY(note_change(b, handle.node.raw, id, in, err));
    }
    return GRAFT_OK;
}

static graft_status follow_op(binder *b, graft_string name, graft_error *err) {
    uint32_t root = graft_tf_named_node(b->graph, GRAFT_MAIN, name);
    graft_live_nodes live;
    if (!root)
        return GRAFT_OK;
    b->variables->has_saver |= b->restores;
    b->steps_left = (uint64_t)MOST_VISITS_PER_NODE * (b->graph->nodes.count + b->graph->edges.count);
    GRAFT_NEED(graft_live_nodes_init(&live, b->graph, b->scratch) && graft_mark_live(&live, root));
    GRAFT_EACH_NODE (node, b->graph, GRAFT_MAIN)
        if (live.marks[node] & GRAFT_LIVE)
            GRAFT_TRY(follow_node(b, node, NULL, err));
    return GRAFT_OK;
}

static graft_status follow_loading(binder *b, graft_error *err) {
    const struct graft_model *model = b->graph->model;
    const graft_tf_wrapper *wrapper = model->wrapper;
    graft_string saver = wrapper ? graft_last_bytes(wrapper->meta_graph, TF_META_SAVER) : (graft_string){0};
    graft_string restore = graft_last_bytes(saver, TF_SAVER_RESTORE);
    /* A bare GraphDef does not name its saver, but may have one under the usual name. */
    b->variables->has_saver = restore.size;
    GRAFT_TRY(follow_op(b, restore.size ? restore : GRAFT_S("save/restore_all"), err));
    b->restores = false;
    for (size_t i = 0; i < model->outline.entry_count; i++) {
        const graft_model_entry *entry = &model->outline.entries[i];
        for (size_t j = 0; !strcmp(entry->role, "init") && j < entry->output_count; j++)
            GRAFT_TRY(follow_op(b, entry->outputs[j].name, err));
    }
    return GRAFT_OK;
}

graft_status graft_tf_bind_variables(graft_tf_variables *variables, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, variables->arena->allocator);
    graft_status status = follow_loading(&(binder){variables, variables->graph, &scratch, true}, err);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_tf_binding_of(graft_tf_variables *variables, uint32_t variable, graft_tf_binding *binding,
                                 graft_error *err) {
    graft_string names[2];
    GRAFT_TRY(names_of(variables->graph, variable, variables->arena, names, err));
    uint32_t own = graft_symbol_find(&variables->names, names[0]),
             shared = graft_symbol_find(&variables->names, names[1]);
    *binding = shared ? variables->bindings.items[shared - 1] : (graft_tf_binding){0};
    if (own && variables->bindings.items[own - 1].saved.key.size)
        binding->saved = variables->bindings.items[own - 1].saved;
    /* This is the key that a new saver would use. */
    if (!variables->has_saver)
        binding->saved.key = graft_name_of(graft_node_at(variables->graph, variable));
    /* tf.saved_model.save of a Keras 3 model makes a saver that restores only copies of its variables. */
    return binding->saved.key.size || binding->setter.size
               ? GRAFT_OK
               : graft_tf_binding_of_captured(variables, variable, binding, err);
}
