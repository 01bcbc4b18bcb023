/* Freezing: choose the outputs, cut the graph down to them, replace handles by values, and inline. Only then
 * is the checkpoint read, since inlining shows that some variables were passed but never used. */
#include "graft/freeze.h"

#include "formats/tensorflow/freeze/freeze.h"
#include "graft/inline.h"
#include "graft/submodel.h"

#define DEFAULT_SIGNATURE "serving_default"

typedef GRAFT_VEC(graft_string) names;

static bool is_signature(const graft_model_entry *entry) {
    return !strcmp(entry->role, "signature") && entry->output_count;
}

static graft_status choose_signature(const graft_graph *graph, const char *key, graft_model_entry *chosen,
                                     graft_error *err) {
    const graft_model_outline outline = graph->model->outline;
    size_t count = 0;
    for (size_t i = 0; i < outline.entry_count; i++) {
        if (!is_signature(&outline.entries[i]))
            continue;
        count++;
        *chosen = outline.entries[i];
        if (graft_string_is(chosen->name, key ? key : DEFAULT_SIGNATURE))
            return GRAFT_OK;
    }
    if (count == 1 && !key)
        return GRAFT_OK;
    if (!count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "the model has no signature, so the outputs must be named");
    graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no signature \"%s\"; choose one of",
               key ? key : DEFAULT_SIGNATURE);
    for (size_t i = 0, listed = 0; i < outline.entry_count; i++)
        if (is_signature(&outline.entries[i]))
            graft_error_append(err, "%s \"%.*s\"", listed++ ? "," : "", GRAFT_FMT(outline.entries[i].name));
    return GRAFT_ERR_ARGUMENT;
}

static bool use_unless_given(const graft_model_name *tensors, size_t tensor_count, graft_arena *scratch,
                             const graft_string **given, size_t *given_count) {
    graft_string *list;
    if (*given_count)
        return true;
    if (!(*given = GRAFT_ALLOC(scratch, list, tensor_count)))
        return false;
    for (; *given_count < tensor_count; ++*given_count)
        list[*given_count] = tensors[*given_count].name;
    return true;
}

/* Extracting would drop an input that is not used, and take the default from one that has it. So the inputs
 * that are placeholders are kept as if they were outputs, and only a cut makes it worth naming any. */
static graft_status cut_down(graft_freezer *f, const graft_signature *ends, bool cuts, graft_error *err) {
    names inputs = {0}, outputs = {0};
    bool has_cut = false;
    for (size_t i = 0; i < ends->output_count; i++)
        GRAFT_NEED(GRAFT_PUSH(f->scratch, &outputs, ends->outputs[i]));
    for (size_t i = 0; i < ends->input_count; i++) {
        const graft_node *node =
            graft_node_at(f->graph, graft_tf_named_node(f->graph, GRAFT_MAIN, ends->inputs[i]));
        bool stays = !cuts || node->traits & GRAFT_TRAIT_INPUT;
        has_cut |= !stays;
        GRAFT_NEED((!stays || GRAFT_PUSH(f->scratch, &outputs, ends->inputs[i])) &&
                   ((stays && node->input_count) || GRAFT_PUSH(f->scratch, &inputs, ends->inputs[i])));
    }
    graft_extract_options options = {sizeof options, inputs.items, has_cut ? inputs.count : 0, outputs.items,
                                     outputs.count};
    return graft_extract(f->graph, &options, err);
}

static graft_status refuse_handles(const graft_graph *graph, const graft_signature *ends, graft_error *err) {
    for (size_t i = 0; i < ends->output_count; i++) {
        graft_port port;
        if (graft_find_port(graph, graft_main_region(), ends->outputs[i], &port, NULL) == GRAFT_OK &&
            graft_port_type(graph, port) == GRAFT_TYPE_RESOURCE)
            return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_UNSUPPORTED,
                                 "it is an output, but gives a handle and not a value");
    }
    return GRAFT_OK;
}

/* Whether the node stands for state that outlasts a run. */
static bool holds_state(const graft_graph *graph, uint32_t id) {
    static const char for_one_run[][20] = {"Stack", "TemporaryVariable", "Anonymous", "Dummy"};
    const graft_node *node = graft_node_at(graph, id);
    bool holds = (node->traits & (GRAFT_TRAIT_STATEFUL | GRAFT_TRAIT_CALL)) == GRAFT_TRAIT_STATEFUL &&
                 !node->input_count && graft_is_handle(graft_port_type(graph, graft_port_at(id, 0)));
    for (size_t i = 0; holds && i < GRAFT_COUNT(for_one_run); i++)
        holds = !graft_starts_with(graft_op_of(graph, node), graft_str(for_one_run[i]));
    /* This table takes its empty key as an input. */
    return holds || graft_starts_with(graft_op_of(graph, node), GRAFT_S("MutableDenseHashTable"));
}

static graft_status refuse_state(const graft_graph *graph, graft_error *err) {
    GRAFT_EACH_REGION (region, graph)
        GRAFT_EACH_NODE (id, graph, region)
            if (holds_state(graph, id))
                return GRAFT_FAIL_AT(
                    graph, id, GRAFT_ERR_UNSUPPORTED,
                    "it is %s, whose contents a GraphDef cannot hold, so outputs that need it "
                    "cannot be frozen",
                    strstr(graft_node_op(graph, graft_node_id_of(id)).data, "Table")
                        ? "a lookup table"
                        : "state other than a variable");
    return GRAFT_OK;
}

static graft_status forget_unused(graft_freezer *f, graft_error *err) {
    const graft_graph *graph = f->graph;
    bool *is_used; /* By extra. */
    uint32_t count = 0;
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, is_used, graph->extras.count));
    GRAFT_EACH_REGION (region, graph)
        GRAFT_EACH_NODE (id, graph, region)
            is_used[graft_node_at(graph, id)->extra] = true;
    for (uint32_t i = 0; i < f->frozen.count; i++)
        if (is_used[f->frozen.items[i].extra])
            f->frozen.items[count++] = f->frozen.items[i];
    f->frozen.count = count;
    for (uint32_t i = 0; f->dropped_update.status && i < count; i++)
        if (graft_is_keras_seed(f->frozen.items[i].name))
            return graft_fail(err, f->dropped_update.status, "%s", f->dropped_update.message);
    return GRAFT_OK;
}

/* Without data, it only checks and measures them, and gives *bytes their least size. */
static graft_status read_values(graft_freezer *f, bool with_data, uint64_t *bytes, graft_error *err) {
    *bytes = 0;
    for (uint32_t i = 0; i < f->frozen.count; i++) {
        const graft_frozen_variable *variable = &f->frozen.items[i];
        graft_tensor *value = variable->value;
        GRAFT_TRY(graft_check_progress(&f->graph->cancel, "variables read", with_data ? i : 0,
                                       f->frozen.count, err));
        graft_status status =
            graft_tf_read_bound(&f->variables, variable->binding, with_data, &f->graph->arena, value, err);
        if (status != GRAFT_OK) {
            graft_error_prepend(err, "variable \"%.*s\"", GRAFT_FMT(variable->name));
            return status;
        }
        uint64_t size =
            (uint64_t)graft_shape_elements(value->shape) * ((graft_type_bits(value->type) + 7) / 8);
        *bytes += GRAFT_MIN(size, UINT64_MAX - *bytes);
        for (size_t j = 0; j < value->string_count; j++)
            *bytes += value->strings[j].size;
    }
    return GRAFT_OK;
}

static graft_status read_checkpoint(graft_freezer *f, bool any_size, graft_frozen *frozen, graft_error *err) {
    struct graft_model *model = f->graph->model;
    if (!f->frozen.count && !f->variables.path)
        return GRAFT_OK;
    graft_status status = graft_tf_open_checkpoint(&f->variables, err);
    if (status == GRAFT_ERR_NOT_FOUND)
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT,
            "the outputs need the variable \"%.*s\", but the model has no checkpoint, so one must be named",
            GRAFT_FMT(f->frozen.items[0].name));
    GRAFT_TRY(status);
    GRAFT_TRY(read_values(f, false, &frozen->bytes, err));
    if (!any_size && frozen->bytes > GRAFT_MAX_MESSAGE_SIZE)
        return graft_fail(
            err, GRAFT_ERR_LIMIT,
            "its variables take %llu MiB, and a GraphDef can hold only 2 GiB; split the model into "
            "stages, or freeze a part of it",
            (unsigned long long)(frozen->bytes >> 20));
    /* The frozen model has the weights, so it must not be open to more users than they were. */
    graft_rights rights = model->rights;
    f->variables.checkpoint->rights = &rights;
    GRAFT_TRY(read_values(f, true, &frozen->bytes, err));
    graft_string prefix = graft_str(f->variables.checkpoint->prefix);
    GRAFT_NEED(graft_string_keep(&f->graph->arena, &prefix) &&
               (!rights.acl.size || graft_string_keep(&f->graph->arena, &rights.acl)));
    rights.mode &= 0666;
    model->rights = rights;
    frozen->checkpoint = prefix.data;
    frozen->variable_count = f->frozen.count;
    return GRAFT_OK;
}

static graft_status freeze(graft_freezer *f, const graft_freeze_options *options, graft_frozen *frozen,
                           graft_error *err) {
    graft_graph *graph = f->graph;
    const graft_model_entry *signature = &frozen->signature;
    graft_signature ends = {sizeof ends, options->inputs, options->input_count, options->outputs,
                            options->output_count};
    if (options->signature || !ends.output_count)
        GRAFT_TRY(choose_signature(graph, options->signature, &frozen->signature, err));
    GRAFT_NEED(use_unless_given(signature->inputs, signature->input_count, f->scratch, &ends.inputs,
                                &ends.input_count) &&
               use_unless_given(signature->outputs, signature->output_count, f->scratch, &ends.outputs,
                                &ends.output_count));
    GRAFT_TRY(refuse_handles(graph, &ends, err));
    GRAFT_TRY(graft_tf_bind_variables(&f->variables, err));
    GRAFT_NEED(graft_model_unwrap(graph) == GRAFT_OK);
    GRAFT_TRY(cut_down(f, &ends, true, err));
    GRAFT_TRY(graft_replace_handles(f, err));
    GRAFT_TRY(graft_loosen_calls(f, err));
    GRAFT_TRY(
        graft_inline(graph, &(graft_inline_options){sizeof(graft_inline_options), true, true}, NULL, err));
    GRAFT_TRY(cut_down(f, &ends, false, err));
    GRAFT_TRY(refuse_state(graph, err));
    GRAFT_TRY(graft_region_sort(graph, graft_main_region(), NULL, 0, err));
    GRAFT_NEED(graft_write_declared(graph, NULL));
    GRAFT_TRY(graft_graph_declare(graph, &ends, err));
    GRAFT_TRY(forget_unused(f, err));
    return read_checkpoint(f, options->any_size, frozen, err);
}

graft_status graft_freeze(graft_graph *graph, const graft_freeze_options *options, graft_frozen *out_frozen,
                          graft_error *err) {
    graft_freeze_options own;
    graft_frozen frozen = {0};
    GRAFT_REQUIRE(graph);
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    GRAFT_REQUIRE_ITEMS(own.inputs, own.input_count);
    GRAFT_REQUIRE_ITEMS(own.outputs, own.output_count);
    if (graph->codec != &graft_tf_codec)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "only TensorFlow's models have variables to freeze");
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_freezer f = {graph, &scratch, {graph, &scratch, own.checkpoint}};
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = graft_graph_end(graph, transaction, freeze(&f, &own, &frozen, err));
    graft_arena_release(&scratch);
    if (out_frozen)
        *out_frozen = status == GRAFT_OK ? frozen : (graft_frozen){0};
    return status;
}
