/* A graph as a GraphDef: the message itself, and the library's functions. */
#include "formats/tensorflow/graphdef/save.h"

/* Picks stems that no node or argument of the function starts with. */
static bool choose_stems(graft_tf_writer *writer) {
    const graft_graph *graph = writer->graph;
    size_t underscores = 0;
    writer->input_stem = GRAFT_S("graft_input_");
    writer->output_stem = GRAFT_S("graft_output_");
    graft_node_id arguments = graft_region_arguments(graph, (graft_region_id){writer->region});
    /* Results have no names in the graph, so those of an engine follow its arguments. */
    if (graph->port_names.count && graft_node_output_count(graph, arguments) &&
        graft_string_is(graft_info_of(graph, graft_output_of(arguments, 0))->name,
                        GRAFT_TF_ENGINE_INPUT "0")) {
        writer->output_stem = GRAFT_S(GRAFT_TF_ENGINE_OUTPUT);
        return true;
    }
    for (uint32_t index = 0; graph->port_names.count && index < graft_node_output_count(graph, arguments);
         index++)
        underscores =
            GRAFT_MAX(underscores,
                      graft_tf_reserved_rank(graft_info_of(graph, graft_output_of(arguments, index))->name));
    if (writer->tf->has_reserved_names)
        GRAFT_EACH_NODE (node, graph, writer->region)
            underscores =
                GRAFT_MAX(underscores, graft_tf_reserved_rank(graft_name_of(graft_node_at(graph, node))));
    if (!underscores)
        return true;
    graft_arena *scratch = writer->emitter->scratch;
    char *run = graft_arena_alloc(scratch, underscores, 1);
    if (!run)
        return false;
    memset(run, '_', underscores);
    writer->input_stem = graft_string_format(scratch, "graft%.*s_input_", (int)underscores, run);
    writer->output_stem = graft_string_format(scratch, "graft%.*s_output_", (int)underscores, run);
    return writer->input_stem.data && writer->output_stem.data;
}

static graft_tf_reference output_name(const graft_tf_writer *writer, uint32_t index) {
    return graft_tf_numbered(writer->output_stem, (graft_string){0}, index);
}

/* The size of a reference as a field; all that hold one have numbers of one byte. */
static size_t field_size(graft_tf_reference text) {
    return graft_field_size(1, graft_tf_reference_size(text));
}

/* A large function's results come from all over it. */
GRAFT_INLINE void prefetch_results(const graft_graph *graph, const graft_node *results, uint32_t slot) {
    enum { AHEAD = 8 };
    const graft_edge *edges = graft_edges_of(graph, results);
    if (slot + 2 * AHEAD < results->input_count) {
        GRAFT_PREFETCH(&graft_node_at(graph, edges[slot + 2 * AHEAD].from)->first_port);
        GRAFT_PREFETCH(&graft_node_at(graph, edges[slot + 2 * AHEAD].from)->name);
        GRAFT_PREFETCH(graft_port_record_of(graph, graft_edge_source(&edges[slot + AHEAD])));
        GRAFT_PREFETCH(graft_node_at(graph, edges[slot + AHEAD].from)->name);
    }
}

GRAFT_INLINE graft_status emit_arguments(const graft_tf_writer *writer, bool outputs, graft_error *err) {
    const graft_graph *graph = writer->graph;
    const graft_node *results = graft_rim_of(writer->graph, writer->region, GRAFT_AT_RESULTS);
    uint32_t arguments = graft_node_in_place(graph, writer->region, GRAFT_AT_ARGUMENTS);
    for (uint32_t index = 0;
         index < (outputs ? results->input_count : graft_node_at(graph, arguments)->port_count); index++) {
        graft_port port = outputs ? graft_edge_source(&graft_edges_of(graph, results)[index])
                                  : graft_port_at(arguments, index);
        if (outputs)
            prefetch_results(graph, results, index);
        uint32_t type =
            graft_tf_data_type(graft_port_record_of(graph, port)->type & ~(graft_type)GRAFT_TYPE_REF);
        if (!type)
            return graft_blame_region(graph, writer->region,
                                      graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                                                 "%s %u has no type that TensorFlow knows",
                                                 outputs ? "output" : "input", index),
                                      err);
        graft_tf_reference name;
        if (outputs)
            name = output_name(writer, index);
        else
            GRAFT_TRY(graft_tf_spell(writer, arguments, index, &name, err));
        graft_output *out = graft_emit_sized(writer->emitter, outputs ? TF_OP_OUTPUT : TF_OP_INPUT,
                                             field_size(name) + 1 + graft_varint_size(type));
        if (out) {
            graft_tf_write_reference(out, TF_ARG_NAME, name);
            graft_write_varint_field(out, TF_ARG_TYPE, type);
        }
    }
    return GRAFT_OK;
}

/* The stored signature, if the function still has those arguments and that many results. */
static graft_string kept_signature(const graft_tf_writer *writer) {
    graft_string signature =
        graft_last_bytes(graft_region_at(writer->graph, writer->region)->source, TF_FUNCTION_SIGNATURE);
    uint32_t outputs = 0;
    GRAFT_EACH_BYTES (output, signature, TF_OP_OUTPUT)
        outputs++;
    bool same =
        outputs == graft_rim_of(writer->graph, writer->region, GRAFT_AT_RESULTS)->input_count &&
        !(graft_rim_of(writer->graph, writer->region, GRAFT_AT_ARGUMENTS)->state & GRAFT_EDITED_PORTS);
    return same ? signature : (graft_string){0};
}

static bool is_stateful(const graft_tf_writer *writer) {
    GRAFT_EACH_NODE (node, writer->graph, writer->region)
        if (graft_node_at(writer->graph, node)->traits & GRAFT_TRAIT_STATEFUL)
            return true;
    return false;
}

static graft_status emit_signature(const graft_tf_writer *writer, graft_string kept, graft_error *err) {
    graft_emitter *emitter = writer->emitter;
    const graft_node *results = graft_rim_of(writer->graph, writer->region, GRAFT_AT_RESULTS);
    graft_open_field signature = graft_emit_open(emitter, TF_FUNCTION_SIGNATURE);
    graft_emit_bytes(emitter, TF_OP_NAME, graft_region_at(writer->graph, writer->region)->name);
    graft_cursor cursor = graft_cursor_over(kept);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag != GRAFT_BYTES_TAG(TF_OP_CONTROL_OUTPUT) && field.tag != GRAFT_BYTES_TAG(TF_OP_NAME))
            graft_emit_raw(emitter, graft_field_record(&field));
    if (!kept.size) {
        GRAFT_TRY(emit_arguments(writer, false, err));
        GRAFT_TRY(emit_arguments(writer, true, err));
        if (writer->tf->has_stateful_ops && is_stateful(writer))
            graft_emit_number(emitter, TF_OP_IS_STATEFUL, 1);
    }
    for (uint32_t slot = results->input_count; slot < graft_edge_count(results); slot++) {
        const graft_edge *edge = &graft_edges_of(writer->graph, results)[slot];
        graft_tf_reference name;
        GRAFT_TRY(graft_tf_spell(writer, edge->from, edge->port, &name, err));
        if (emitter->out)
            graft_tf_write_reference(emitter->out, TF_OP_CONTROL_OUTPUT, name);
        else
            emitter->size += graft_field_size(TF_OP_CONTROL_OUTPUT, graft_tf_reference_size(name));
    }
    graft_emit_close(emitter, signature);
    return GRAFT_OK;
}

static graft_string next_output_name(graft_cursor *signature) {
    graft_string output = {0};
    graft_next_bytes(signature, TF_OP_OUTPUT, &output);
    return graft_last_bytes(output, TF_ARG_NAME);
}

/* `ret` and `control_ret`. A control result is named after its node. */
static graft_status emit_results(const graft_tf_writer *writer, graft_string kept, graft_error *err) {
    const graft_node *results = graft_rim_of(writer->graph, writer->region, GRAFT_AT_RESULTS);
    graft_cursor outputs = graft_cursor_over(kept);
    for (uint32_t slot = 0; slot < graft_edge_count(results); slot++) {
        const graft_edge *edge = &graft_edges_of(writer->graph, results)[slot];
        bool control = slot >= results->input_count;
        graft_tf_reference value;
        prefetch_results(writer->graph, results, slot);
        GRAFT_TRY(graft_tf_spell(writer, edge->from, edge->port, &value, err));
        graft_tf_reference key = control     ? value
                                 : kept.size ? (graft_tf_reference){next_output_name(&outputs)}
                                             : output_name(writer, slot);
        graft_output *out =
            graft_emit_sized(writer->emitter, control ? TF_FUNCTION_CONTROL_RET : TF_FUNCTION_RET,
                             field_size(key) + field_size(value));
        if (out) {
            graft_tf_write_reference(out, TF_ENTRY_KEY, key);
            graft_tf_write_reference(out, TF_ENTRY_VALUE, value);
        }
    }
    return GRAFT_OK;
}

static bool keeps_its_bytes(const graft_region *function) {
    return function->source.size && !(function->state & GRAFT_REGION_EDITED);
}

static graft_status emit_function(graft_tf_writer *writer, graft_error *err) {
    const graft_region *region = graft_region_at(writer->graph, writer->region);
    graft_emitter *emitter = writer->emitter;
    if (keeps_its_bytes(region)) {
        graft_emit_bytes(emitter, TF_LIBRARY_FUNCTION, region->source);
        return GRAFT_OK;
    }
    if (region->state & GRAFT_REGION_OPAQUE)
        return graft_blame_region(
            writer->graph, writer->region,
            graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a generic function cannot be edited"), err);
    graft_string kept = kept_signature(writer);
    graft_open_field function = graft_emit_open(emitter, TF_LIBRARY_FUNCTION);
    GRAFT_NEED(choose_stems(writer));
    GRAFT_TRY(emit_signature(writer, kept, err));
    GRAFT_TRY(graft_tf_emit_nodes(writer, TF_FUNCTION_NODE, err));
    GRAFT_TRY(emit_results(writer, kept, err));
    graft_cursor cursor = graft_cursor_over(region->source);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == TF_FUNCTION_SIGNATURE || number == TF_FUNCTION_NODE || number == TF_FUNCTION_RET ||
            number == TF_FUNCTION_CONTROL_RET)
            continue;
        /* What the other fields say about arguments by their index goes when those change. */
        bool by_index = number != TF_FUNCTION_ATTR ||
                        graft_string_is(graft_last_bytes(field.bytes, TF_ENTRY_KEY), "_input_shapes");
        if (kept.size || !by_index)
            graft_emit_raw(emitter, graft_field_record(&field));
    }
    graft_emit_close(emitter, function);
    return GRAFT_OK;
}

/* A region leads to its order, that to its rim and that to its ports and edges. */
GRAFT_INLINE void prefetch_functions(const graft_graph *graph, uint32_t region) {
    if (region + 6 >= graph->regions.count)
        return;
    GRAFT_PREFETCH(graft_region_at(graph, region + 6)->order.items);
    GRAFT_PREFETCH_LINES(graft_rim_of(graph, region + 4, GRAFT_AT_ARGUMENTS), 0, 3);
    const uint32_t *rim = graft_region_at(graph, region + 2)->order.items;
    GRAFT_PREFETCH_LINES(graph->ports.items + graft_node_at(graph, rim[GRAFT_AT_ARGUMENTS])->first_port, 0,
                         2);
    GRAFT_PREFETCH_LINES(graft_edges_of(graph, graft_node_at(graph, rim[GRAFT_AT_RESULTS])), 0, 4);
}

static graft_status emit_library(graft_tf_writer *writer, graft_error *err) {
    graft_open_field library = graft_emit_open(writer->emitter, TF_GRAPH_LIBRARY);
    GRAFT_EACH_REGION (region, writer->graph) {
        writer->region = region;
        prefetch_functions(writer->graph, region);
        if (graft_region_at(writer->graph, region)->kind == GRAFT_REGION_FUNCTION)
            GRAFT_TRY(emit_function(writer, err));
    }
    for (uint32_t i = 0; i < writer->tf->library_fields.count; i++) {
        graft_field field = graft_first_field(writer->tf->library_fields.items[i]);
        if (!graft_tf_is_stale_gradient(writer->graph, &field))
            graft_emit_raw(writer->emitter, graft_field_record(&field));
    }
    graft_emit_close(writer->emitter, library);
    return GRAFT_OK;
}

/* Lets the writer look past the end of a region: most are too small to hide the wait for memory. */
static bool list_upcoming(graft_tf_writer *writer, graft_arena *scratch) {
    const graft_graph *graph = writer->graph;
    uint32_t *next;
    if (!(writer->upcoming = GRAFT_ALLOC(scratch, next, graph->nodes.count + GRAFT_TF_LOOK_AHEAD + 1)))
        return false;
    GRAFT_EACH_REGION (id, graph) {
        const graft_region *region = graft_region_at(graph, id);
        GRAFT_PREFETCH(graft_region_at(graph, GRAFT_MIN(id + 8, graph->regions.count - 1))->order.items);
        if (id != GRAFT_MAIN && (region->kind != GRAFT_REGION_FUNCTION || keeps_its_bytes(region)))
            continue;
        for (uint32_t position = GRAFT_AT_FIRST; position < region->order.count; position++) {
            *next = region->order.items[position];
            next += *next != 0;
        }
    }
    memset(next, 0, (GRAFT_TF_LOOK_AHEAD + 1) * sizeof *next);
    return true;
}

static graft_status emit_edited_graph(graft_emitter *emitter, const graft_tf *tf, bool new_library,
                                      graft_arena *scratch, graft_error *err) {
    graft_tf_writer writer = {emitter, tf->graph, tf, .region = GRAFT_MAIN};
    GRAFT_NEED(list_upcoming(&writer, scratch) && graft_tf_find_infixes(&writer, scratch));
    if (graft_is_reshaped(tf->graph))
        GRAFT_TRY(graft_shapes_create(tf->graph, &writer.shapes, err));
    graft_status status = graft_tf_emit_nodes(&writer, TF_GRAPH_NODE, err);
    graft_shapes_destroy(writer.shapes);
    writer.shapes = NULL;
    GRAFT_TRY(status);
    if (new_library)
        GRAFT_TRY(emit_library(&writer, err));
    else if (tf->library.size)
        graft_emit_bytes(emitter, TF_GRAPH_LIBRARY, tf->library);
    for (uint32_t i = 0; i < tf->other_fields.count; i++)
        graft_emit_raw(emitter, tf->other_fields.items[i]);
    if (tf->debug_info) {
        graft_open_field debug_info = graft_emit_open(emitter, TF_GRAPH_DEBUG_INFO);
        graft_tf_emit_debug_info(emitter, tf->graph, tf->debug_info, scratch);
        graft_emit_close(emitter, debug_info);
    }
    if (!tf->message.size) {
        graft_emit_header(emitter, TF_GRAPH_VERSIONS, 1 + graft_varint_size((uint64_t)tf->producer));
        graft_emit_number(emitter, 1, (uint64_t)tf->producer);
    }
    return GRAFT_OK;
}

graft_status graft_tf_emit(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_graph *graph = subject;
    const graft_tf *tf = graft_tf_of(graph);
    bool new_library = graft_regions_are_edited(graph, GRAFT_MAIN + 1, tf->loaded_regions);
    if (tf->message.size && !new_library &&
        !(graft_region_at(graph, GRAFT_MAIN)->state & GRAFT_REGION_EDITED)) {
        graft_emit_raw(emitter, tf->message);
        return GRAFT_OK;
    }
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = emit_edited_graph(emitter, tf, new_library, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}
