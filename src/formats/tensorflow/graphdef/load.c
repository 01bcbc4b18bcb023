/* A GraphDef into a graph. */
#include "formats/tensorflow/graphdef/load.h"

#include "formats/protobuf/schema.h"
#include "graph/edit.h"

/* The version that TensorFlow 2.19 writes. A graph built from nothing follows its rules. */
enum { CURRENT_PRODUCER = 2129 };

static graft_status read_other_field(graft_tf_loader *loader, const graft_field *field, uint32_t *seen,
                                     graft_error *err) {
    graft_tf *tf = loader->tf;
    uint32_t bit =
        graft_schema_field(&graft_tf__graph_def__descriptor, field->tag) ? 1u << (field->tag >> 3) : 0;
    if (*seen & bit)
        return graft_start_again(loader->irregular, err);
    *seen |= bit;
    if (field->tag == GRAFT_BYTES_TAG(TF_GRAPH_LIBRARY)) {
        tf->library = field->bytes;
        return GRAFT_OK;
    }
    if (field->tag == GRAFT_BYTES_TAG(TF_GRAPH_VERSIONS))
        tf->producer = (int32_t)graft_last_number(field->bytes, 1);
    if (field->tag == GRAFT_BYTES_TAG(TF_GRAPH_DEBUG_INFO))
        GRAFT_NEED(tf->debug_info = graft_tf_read_debug_info(field->bytes, &tf->graph->arena));
    else
        GRAFT_NEED(GRAFT_PUSH(&tf->graph->arena, &tf->other_fields, graft_field_record(field)));
    return graft_tf_check(loader, &graft_tf__graph_def__descriptor, graft_field_record(field), 0, err);
}

static graft_status report_damage(graft_tf_loader *loader, graft_cursor rest, graft_error *err) {
    uint64_t tag, size;
    graft_field name;
    graft_status status =
        graft_tf_check(loader, &graft_tf__graph_def__descriptor, loader->tf->message, 0, err);
    if (graft_read_varint(&rest, &tag) && tag == GRAFT_BYTES_TAG(TF_GRAPH_NODE) &&
        graft_read_varint(&rest, &size) && graft_next_field(&rest, &name) &&
        name.tag == GRAFT_BYTES_TAG(TF_NODE_NAME))
        graft_error_prepend(err, "node \"%.*s\"", GRAFT_FMT(name.bytes));
    graft_error_prepend(err, "the GraphDef is truncated or damaged");
    return status;
}

static graft_status load_main(graft_tf_loader *loader, graft_arena *scratch, graft_error *err) {
    graft_tf *tf = loader->tf;
    graft_cursor cursor = graft_cursor_over(tf->message);
    uint32_t seen = 0;
    GRAFT_NEED(graft_tf_begin_region(loader, GRAFT_MAIN, tf->message.size, scratch));
    for (graft_field field; graft_next_field_inline(&cursor, &field);)
        GRAFT_TRY(field.tag == GRAFT_BYTES_TAG(TF_GRAPH_NODE) ? graft_tf_read_node(loader, field.bytes, err)
                                                              : read_other_field(loader, &field, &seen, err));
    if (cursor.at != cursor.end)
        return report_damage(loader, cursor, err);
    /* An ONNX model or a SavedModel starts with a version, and all of it may pass for unknown fields. */
    if (loader->draft.nodes.count == GRAFT_AT_FIRST &&
        graft_last_field(tf->message, GRAFT_VARINT_TAG(TF_GRAPH_NODE)).tag)
        return graft_fail(err, GRAFT_ERR_INVALID, "not a GraphDef: it has a number where nodes belong");
    tf->library = tf->library.data ? tf->library : GRAFT_S("");
    GRAFT_TRY(graft_draft_index(&loader->draft, err));
    GRAFT_TRY(graft_draft_resolve(&loader->draft, loader->options->allow_incomplete, err));
    return graft_tf_end_region(loader, err);
}

/* An unknown op's outputs get their types from the ops that read them, which can then join segments. If it
 * takes a ref it may well hand that on, so its outputs count as refs. */
static graft_status infer_input_types(graft_tf *tf, const graft_node *node, graft_arena *scratch,
                                      graft_error *err) {
    graft_graph *graph = tf->graph;
    const GraftTf__OpDef *def = graft_tf_def_of(tf, node);
    graft_node_facts inputs = {0};
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port source = graft_edge_source(&graft_edges_of(graph, node)[slot]);
        graft_port_record *port = graft_port_record_of(graph, source);
        for (uint32_t index = 0; !def && port->type & GRAFT_TYPE_REF && index < node->port_count; index++)
            graph->ports.items[node->first_port + index].type |= GRAFT_TYPE_REF;
        if (!def || port->type || !(graft_node_at(graph, source.node.raw)->traits & GRAFT_TRAIT_UNKNOWN))
            continue;
        if (!inputs.output_types)
            GRAFT_TRY(graft_tf_types_of(tf, node, def->input_arg, def->n_input_arg, scratch, &inputs, err));
        port->type = slot < inputs.output_count ? inputs.output_types[slot] : GRAFT_TYPE_UNKNOWN;
    }
    return GRAFT_OK;
}

static graft_status load_all(graft_tf_loader *loader, graft_arena *scratch, graft_error *err) {
    graft_tf *tf = loader->tf;
    graft_graph *graph = tf->graph;
    GRAFT_TRY(graft_tf_add_op_list(tf, loader->options->op_list, err));
    GRAFT_TRY(load_main(loader, scratch, err));
    GRAFT_TRY(graft_tf_read_signatures(loader, err));
    tf->loaded_regions = graph->regions.count;
    for (uint32_t region = GRAFT_MAIN + 1; region < tf->loaded_regions; region++) {
        graft_arena_release(scratch);
        GRAFT_TRY(graft_tf_load_function(loader, region, scratch, err));
    }
    graft_tf_freeze_gradients(tf);
    /* TensorFlow differentiates bodies for this op itself, and has no gradient for a call. */
    for (uint32_t region = GRAFT_MAIN + 1;
         graft_symbol_find(&graph->ops, GRAFT_S("SymbolicGradient")) && region < tf->loaded_regions; region++)
        graft_region_at(graph, region)->state |= GRAFT_REGION_FROZEN;
    for (uint32_t node = 1; loader->has_unknown_ops && node < graph->nodes.count; node++) {
        graft_arena_release(scratch);
        if (!graft_is_rim(graft_node_at(graph, node)))
            GRAFT_TRY(graft_blame_node(graph, node,
                                       infer_input_types(tf, graft_node_at(graph, node), scratch, err), err));
    }
    return GRAFT_OK;
}

graft_status graft_tf_load(graft_graph *graph, graft_string message, unsigned depth,
                           const graft_load_options *options, bool *irregular, graft_error *err) {
    graft_tf *tf;
    GRAFT_NEED(GRAFT_ALLOC(&graph->arena, tf, 1));
    *tf = (graft_tf){graph, message, .find_op = options->find_op, .user = options->user,
                     .producer = message.size ? 0 : CURRENT_PRODUCER};
    graph->dialect_state = tf;
    graph->codec = &graft_tf_codec;
    graft_tf_loader loader = {tf, options, irregular, depth};
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = load_all(&loader, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}
