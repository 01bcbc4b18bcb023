/* Op definitions, and what they say about a node. */
#include "formats/protobuf/text/text.h"
#include "formats/tensorflow/graphdef/graphdef.h"
#include "formats/tensorflow/graphdef/op_table.h"

graft_status graft_tf_add_op(graft_tf *tf, graft_string def, graft_error *err) {
    graft_arena *arena = &tf->graph->arena;
    uint32_t symbol;
    GRAFT_NEED(GRAFT_RESERVE(arena, &tf->added_defs, 1) &&
               graft_symbol_intern(arena, &tf->added_names, graft_last_bytes(def, TF_OP_NAME), &symbol));
    if (!symbol)
        return graft_fail(err, GRAFT_ERR_INVALID, "a signature has no name");
    tf->added_defs.count = tf->added_names.strings.count;
    tf->added_defs.items[symbol - 1] = def;
    return GRAFT_OK;
}

static graft_status add_op_list(graft_tf *tf, graft_string list, graft_error *err) {
    const ProtobufCMessageDescriptor *type = &graft_tf__op_list__descriptor;
    bool irregular = false;
    if (list.data[0] != GRAFT_BYTES_TAG(1) || graft_string_is(graft_text_first_field(list), "op"))
        GRAFT_TRY(graft_text_to_binary(type, list, &tf->graph->arena, &list, err));
    else
        GRAFT_NEED(graft_string_keep(&tf->graph->arena, &list));
    GRAFT_TRY(graft_message_check(type, list, 0, &irregular, err));
    GRAFT_EACH_BYTES (def, list, 1)
        GRAFT_TRY(graft_tf_add_op(tf, def, err));
    return GRAFT_OK;
}

graft_status graft_tf_add_op_list(graft_tf *tf, graft_string list, graft_error *err) {
    graft_status status = list.size ? add_op_list(tf, list, err) : GRAFT_OK;
    if (status != GRAFT_OK)
        graft_error_prepend(err, "op list");
    return status;
}

static graft_status decode_def(const graft_tf *tf, graft_string name, graft_arena *storage,
                               const GraftTf__OpDef **def, graft_error *err) {
    uint32_t added = graft_symbol_find(&tf->added_names, name);
    graft_string bytes = added         ? tf->added_defs.items[added - 1]
                         : tf->find_op ? tf->find_op(tf->user, name)
                                       : (graft_string){0};
    GRAFT_NEED(bytes.size || graft_tf_builtin_op(name, storage, &bytes));
    *def = NULL;
    return bytes.size ? graft_message_decode(&graft_tf__op_def__descriptor, bytes, storage, def, err)
                      : GRAFT_OK;
}

static uint32_t traits_of_def(const GraftTf__OpDef *def) {
    uint32_t traits =
        (def->is_stateful ? GRAFT_TRAIT_STATEFUL : 0) | (def->is_commutative ? GRAFT_TRAIT_COMMUTATIVE : 0);
    /* An op that takes a ref changes it or reads its state, though few of them are declared stateful. */
    for (size_t i = 0; i < def->n_input_arg; i++)
        traits |= def->input_arg[i]->is_ref ? GRAFT_TRAIT_STATEFUL : 0;
    for (size_t i = 0; i < def->n_attr; i++) {
        graft_string type = graft_pb_string(def->attr[i]->type);
        traits |= graft_string_is(type, "func") || graft_string_is(type, "list(func)") ? GRAFT_TRAIT_CALL : 0;
    }
    return traits;
}

/* Looks an op up once and remembers it. */
static graft_status load_op(graft_tf *tf, uint32_t symbol, const graft_tf_op **loaded, graft_error *err) {
    graft_graph *graph = tf->graph;
    while (tf->ops.count <= symbol)
        GRAFT_NEED(GRAFT_PUSH(&graph->arena, &tf->ops, (graft_tf_op){0}));
    graft_tf_op *op = &tf->ops.items[symbol];
    *loaded = op;
    if (op->looked_up)
        return GRAFT_OK;
    graft_string name = graft_symbol_text(&graph->ops, symbol);
    GRAFT_TRY(decode_def(tf, name, &graph->arena, &op->def, err));
    if (!op->def)
        op->traits = GRAFT_TRAIT_UNKNOWN | GRAFT_TRAIT_CALL; /* Its attributes may name functions. */
    else if (graft_find_function(graph, name).raw)
        op->traits = traits_of_def(op->def) | GRAFT_TRAIT_CALL;
    else
        op->traits = traits_of_def(op->def) | graft_tf_traits_by_name(name);
    tf->has_stateful_ops |= (op->traits & GRAFT_TRAIT_STATEFUL) != 0;
    op->looked_up = true;
    return GRAFT_OK;
}

static graft_status decode_default(const GraftTf__OpDef__AttrDef *declared, graft_arena *storage,
                                   graft_attr *attr, graft_error *err) {
    graft_string bytes;
    GRAFT_TRY(graft_message_encode(declared->default_value, storage, &bytes, err));
    return graft_tf_decode_attr(bytes, storage, attr, err);
}

static graft_status read_default(const GraftTf__OpDef *def, graft_string name, graft_arena *storage,
                                 graft_attr *attr, graft_error *err) {
    for (size_t i = 0; def && i < def->n_attr; i++)
        if (def->attr[i]->default_value && graft_string_equal(graft_pb_string(def->attr[i]->name), name))
            return decode_default(def->attr[i], storage, attr, err);
    return GRAFT_OK;
}

graft_status graft_tf_default_attrs(void *state, const graft_graph *graph, graft_node_id node,
                                    struct graft_shapes *shapes, graft_arena *storage,
                                    const graft_attr **out_attrs, size_t *out_count, graft_error *err) {
    const GraftTf__OpDef *def = graft_tf_def_of(state, graft_node_at(graph, node.raw));
    graft_attr *attrs;
    (void)shapes;
    GRAFT_NEED(*out_attrs = GRAFT_ALLOC(storage, attrs, def ? def->n_attr : 0));
    *out_count = 0;
    for (size_t i = 0; def && i < def->n_attr; i++) {
        if (!def->attr[i]->default_value)
            continue;
        attrs[*out_count].name = graft_pb_string(def->attr[i]->name);
        GRAFT_TRY(decode_default(def->attr[i], storage, &attrs[(*out_count)++], err));
    }
    return GRAFT_OK;
}

graft_status graft_tf_default_attr(void *state, const graft_graph *graph, graft_string op, graft_string name,
                                   graft_arena *storage, graft_attr *attr, graft_error *err) {
    const graft_tf *tf = state;
    graft_node sample = {.op = graft_symbol_find(&graph->ops, op)};
    const GraftTf__OpDef *def = graft_tf_def_of(tf, &sample);
    if (!def)
        GRAFT_TRY(decode_def(tf, op, storage, &def, err));
    return read_default(def, name, storage, attr, err);
}

/* Leaves `attr` not set if the node has no value of that kind. */
static graft_status read_attr(const graft_tf *tf, const graft_node *node, ProtobufCBinaryData name,
                              graft_attr_kind kind, bool is_list, graft_arena *scratch, graft_attr *attr,
                              graft_error *err) {
    GRAFT_TRY(graft_own_attr(tf->graph, node, graft_pb_string(name), scratch, attr, err));
    if (!graft_attr_is_set(attr))
        GRAFT_TRY(read_default(graft_tf_def_of(tf, node), attr->name, scratch, attr, err));
    if (attr->is_list != is_list || (attr->kind != kind && attr->count))
        *attr = (graft_attr){0};
    return GRAFT_OK;
}

graft_status graft_tf_run_of(const graft_tf *tf, const graft_node *node, const GraftTf__OpDef__ArgDef *arg,
                             graft_arena *scratch, graft_tf_run *run, graft_error *err) {
    graft_attr attr;
    *run = (graft_tf_run){true, 1, NULL, graft_tf_type((uint64_t)arg->type)};
    if (arg->type_list_attr.len) {
        GRAFT_TRY(read_attr(tf, node, arg->type_list_attr, GRAFT_ATTR_TYPE, true, scratch, &attr, err));
        *run = (graft_tf_run){graft_attr_is_set(&attr), attr.count, attr.as.types};
    }
    if (arg->type_attr.len) {
        GRAFT_TRY(read_attr(tf, node, arg->type_attr, GRAFT_ATTR_TYPE, false, scratch, &attr, err));
        run->type = attr.count ? attr.as.types[0] : GRAFT_TYPE_UNKNOWN;
    }
    if (arg->number_attr.len) {
        GRAFT_TRY(read_attr(tf, node, arg->number_attr, GRAFT_ATTR_INT, false, scratch, &attr, err));
        int64_t count = attr.count ? attr.as.ints[0] : 0;
        if (count < 0 || count > GRAFT_MAX_OUTPUTS)
            return graft_fail(err, count < 0 ? GRAFT_ERR_INVALID : GRAFT_ERR_LIMIT,
                              "attribute \"%.*s\" is %lld; it must be from 0 to %d", GRAFT_FMT(attr.name),
                              (long long)count, GRAFT_MAX_OUTPUTS);
        run->known = attr.count != 0;
        run->count = (size_t)count;
    }
    return GRAFT_OK;
}

graft_status graft_tf_types_of(const graft_tf *tf, const graft_node *node,
                               GraftTf__OpDef__ArgDef *const *args, size_t arg_count, graft_arena *scratch,
                               graft_node_facts *facts, graft_error *err) {
    GRAFT_VEC(graft_type) types = {0};
    graft_tf_run run = {.known = true};
    for (size_t i = 0; i < arg_count && run.known; i++) {
        GRAFT_TRY(graft_tf_run_of(tf, node, args[i], scratch, &run, err));
        GRAFT_NEED(GRAFT_RESERVE(scratch, &types, run.count));
        for (size_t index = 0; index < run.count; index++)
            types.items[types.count++] =
                (run.types ? run.types[index] : run.type) | (args[i]->is_ref ? GRAFT_TYPE_REF : 0);
    }
    facts->knows_output_count = run.known;
    facts->output_count = types.count;
    facts->output_types = types.items;
    return GRAFT_OK;
}

graft_status graft_tf_describe(graft_tf *tf, const graft_node *node, graft_arena *scratch,
                               graft_node_facts *facts, graft_error *err) {
    const graft_tf_op *op;
    GRAFT_TRY(load_op(tf, node->op, &op, err));
    *facts = (graft_node_facts){op->traits};
    GRAFT_TRY(graft_tf_add_annotations(tf->graph, node, scratch, &facts->traits, err));
    if (op->traits & GRAFT_TRAIT_ENTER) {
        graft_attr constant;
        GRAFT_TRY(read_attr(tf, node, graft_pb_bytes(GRAFT_S("is_constant")), GRAFT_ATTR_BOOL, false, scratch,
                            &constant, err));
        facts->traits |= constant.count && constant.as.ints[0] ? GRAFT_TRAIT_INVARIANT : 0;
    }
    return op->def
               ? graft_tf_types_of(tf, node, op->def->output_arg, op->def->n_output_arg, scratch, facts, err)
               : GRAFT_OK;
}
