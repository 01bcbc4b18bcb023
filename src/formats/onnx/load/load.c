/* A ModelProto into a graph: its imports, its functions and its main graph. */
#include "formats/onnx/load/load.h"

#include "graph/edit.h"

/* What a graph built from nothing starts as: IR version 10, an empty graph, and opset 21. */
#define NEW_MODEL "\10\12\22\5graft\72\7\22\5graph\102\4\12\0\20\25"

graft_status graft_onnx_report_damage(graft_onnx_loader *loader, graft_error *err) {
    bool irregular = false;
    graft_status status =
        graft_message_check(&graft_onnx__model_proto__descriptor, loader->onnx->model, 0, &irregular, err);
    graft_error_prepend(err, "the ONNX model is truncated or damaged");
    return status == GRAFT_OK ? GRAFT_ERR_INVALID : status;
}

graft_status graft_onnx_check(graft_onnx_loader *loader, const ProtobufCMessageDescriptor *type,
                              graft_string bytes, unsigned depth, graft_error *err) {
    if (graft_message_check(type, bytes, depth, loader->irregular, err) != GRAFT_OK)
        return graft_onnx_report_damage(loader, err);
    return *loader->irregular ? graft_start_again(loader->irregular, err) : GRAFT_OK;
}

graft_status graft_onnx_intern_op(graft_onnx_loader *loader, graft_onnx_op op, graft_arena *scratch,
                                  uint32_t *symbol, graft_error *err) {
    graft_graph *graph = loader->graph;
    graft_onnx *onnx = loader->onnx;
    op.domain = graft_onnx_plain_domain(op.domain);
    graft_string name = graft_onnx_op_name(&op, scratch);
    GRAFT_NEED(name.data && graft_symbol_intern(&graph->arena, &graph->ops, name, symbol));
    if (*symbol == onnx->ops.count) {
        graft_onnx_look_up(onnx, name, &op);
        GRAFT_NEED(GRAFT_PUSH(&graph->arena, &onnx->ops, op));
    }
    const graft_onnx_op *known = &onnx->ops.items[*symbol];
    if (graft_string_equal(known->domain, op.domain) && graft_string_equal(known->type, op.type))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                      "ops of the domains \"%.*s\" and \"%.*s\" would both be named \"%.*s\"",
                      GRAFT_FMT(known->domain), GRAFT_FMT(op.domain), GRAFT_FMT(name));
}

/* Of the model's imports the last counts. Those of functions only fill the gaps. */
static bool read_imports(graft_onnx_loader *loader, graft_string message, uint32_t number) {
    graft_onnx *onnx = loader->onnx;
    graft_arena *arena = &loader->graph->arena;
    GRAFT_EACH_BYTES (opset, message, number) {
        uint32_t symbol;
        if (!graft_symbol_intern(arena, &onnx->domains,
                                 graft_onnx_plain_domain(graft_last_bytes(opset, ONNX_OPSET_DOMAIN)),
                                 &symbol) ||
            (symbol == onnx->versions.count && !GRAFT_PUSH(arena, &onnx->versions, 0)))
            return false;
        if (number == ONNX_MODEL_OPSET || !onnx->versions.items[symbol])
            onnx->versions.items[symbol] = (int64_t)graft_last_number(opset, ONNX_OPSET_VERSION);
    }
    return true;
}

static graft_onnx_op op_of_function(graft_string proto) {
    return (graft_onnx_op){graft_onnx_plain_domain(graft_last_bytes(proto, ONNX_FUNCTION_DOMAIN)),
                           graft_last_bytes(proto, ONNX_FUNCTION_NAME),
                           graft_last_bytes(proto, ONNX_FUNCTION_OVERLOAD)};
}

static bool note_header(graft_onnx_loader *loader, uint32_t function) {
    graft_onnx_strings *headers = &loader->onnx->headers;
    const char *start = NULL, *end = NULL;
    graft_cursor cursor = graft_cursor_over(graft_region_at(loader->graph, function)->source);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag >> 3 == ONNX_FUNCTION_OPSET || field.tag >> 3 == ONNX_FUNCTION_ATTR) {
            start = start ? start : field.start;
            end = cursor.at;
        }
    }
    while (headers->count <= function)
        if (!GRAFT_PUSH(&loader->graph->arena, headers, (graft_string){0}))
            return false;
    headers->items[function] = (graft_string){start, start ? (size_t)(end - start) : 0};
    return true;
}

/* Of two functions with one name, ONNX Runtime runs the last. */
static graft_status declare_function(graft_onnx_loader *loader, graft_string proto, graft_error *err) {
    graft_graph *graph = loader->graph;
    graft_onnx_op op = op_of_function(proto);
    if (!op.type.size)
        return graft_fail(err, GRAFT_ERR_INVALID, "a function of the domain \"%.*s\" has no name",
                          GRAFT_FMT(op.domain));
    graft_string name = graft_onnx_op_name(&op, &graph->arena);
    GRAFT_NEED(name.data && read_imports(loader, proto, ONNX_FUNCTION_OPSET));
    GRAFT_EACH_BYTES (attr, proto, ONNX_FUNCTION_ATTR)
        loader->holds_all |= graft_onnx_holds_graphs(attr);
    uint32_t earlier = graft_find_function(graph, name).raw;
    if (earlier)
        graft_region_at(graph, earlier)->source = proto;
    GRAFT_NEED(earlier || graft_new_region(graph, (graft_region){name, proto, .kind = GRAFT_REGION_FUNCTION,
                                                                 .state = GRAFT_REGION_LIVE}));
    GRAFT_NEED(note_header(loader, graft_find_function(graph, name).raw));
    return GRAFT_OK;
}

/* The main graph is checked as it is read; all else is checked here. */
static graft_status read_model_fields(graft_onnx_loader *loader, graft_error *err) {
    const ProtobufCMessageDescriptor *type = &graft_onnx__model_proto__descriptor;
    graft_onnx *onnx = loader->onnx;
    graft_string *main_graph = &graft_region_at(loader->graph, GRAFT_MAIN)->source;
    graft_cursor cursor = graft_cursor_over(onnx->model);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        graft_string record = graft_field_record(&field);
        if (field.tag != GRAFT_BYTES_TAG(ONNX_MODEL_FUNCTION))
            onnx->head =
                (graft_string){onnx->model.data, (size_t)(record.data - onnx->model.data) + record.size};
        if (field.tag == GRAFT_BYTES_TAG(ONNX_MODEL_GRAPH)) {
            if (main_graph->data)
                return graft_start_again(loader->irregular, err);
            *main_graph = field.bytes;
            continue;
        }
        GRAFT_TRY(graft_onnx_check(loader, type, record, 0, err));
        if (field.tag == GRAFT_VARINT_TAG(ONNX_MODEL_IR))
            onnx->ir_version = (int64_t)field.number;
        if (field.tag == GRAFT_BYTES_TAG(ONNX_MODEL_TRAINING)) {
            loader->holds_all = true;
            GRAFT_TRY(graft_onnx_find_data(type, record, &loader->graph->arena, &onnx->external, err));
        }
    }
    if (cursor.at != cursor.end)
        return graft_onnx_report_damage(loader, err);
    if (!main_graph->data)
        return graft_fail(err, GRAFT_ERR_INVALID, "the ONNX model has no graph; it may be truncated");
    if (onnx->ir_version < ONNX_IR_OPSETS)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                          "the model has IR version %lld; the oldest supported is %d",
                          (long long)onnx->ir_version, ONNX_IR_OPSETS);
    return GRAFT_OK;
}

/* An incomplete model may lack its data. The fault is kept for those who ask. */
static graft_status check_data(graft_onnx_loader *loader, graft_arena *scratch, graft_error *err) {
    graft_graph *graph = loader->graph;
    bool is_lenient = loader->options->allow_incomplete;
    graft_error fault;
    graft_status status = graft_onnx_check_data(&loader->onnx->external, graph->model->path, scratch,
                                                is_lenient ? &fault : err);
    if (status == GRAFT_OK || !is_lenient)
        return status;
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY && graft_note_fault(graph, "%s", fault.message));
    return GRAFT_OK;
}

/* Training also changes initializers, so none is constant. What refers to values may call any function. */
static void hold_all(graft_graph *graph) {
    GRAFT_EACH_REGION (region, graph)
        if (graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION)
            graft_region_at(graph, region)->state |= GRAFT_REGION_ENTRY;
    for (graft_node *node = graph->nodes.items + 1; node < graph->nodes.items + graph->nodes.count; node++)
        if (!graft_is_rim(node))
            node->traits = (node->traits & ~(uint32_t)GRAFT_TRAIT_CONSTANT) | GRAFT_TRAIT_HELD;
}

static graft_status load_model(graft_onnx_loader *loader, graft_arena *scratch, graft_error *err) {
    graft_graph *graph = loader->graph;
    graft_onnx *onnx = loader->onnx;
    GRAFT_TRY(read_model_fields(loader, err));
    GRAFT_NEED(GRAFT_PUSH(&graph->arena, &onnx->versions, 0) &&
               GRAFT_PUSH(&graph->arena, &onnx->ops, (graft_onnx_op){0}) &&
               read_imports(loader, onnx->model, ONNX_MODEL_OPSET));
    if (graph->file.size && !onnx->versions.items[0] && onnx->versions.count == 1)
        return graft_fail(err, GRAFT_ERR_INVALID, "the ONNX model imports no opset; it may be truncated");
    GRAFT_EACH_BYTES (proto, onnx->model, ONNX_MODEL_FUNCTION)
        GRAFT_TRY(declare_function(loader, proto, err));
    uint32_t end = graph->regions.count, symbol;
    for (uint32_t region = GRAFT_MAIN + 1; region < end; region++)
        GRAFT_TRY(graft_onnx_intern_op(loader, op_of_function(graft_region_at(graph, region)->source),
                                       scratch, &symbol, err));
    for (uint32_t region = GRAFT_MAIN; region < end; region++)
        GRAFT_TRY(graft_onnx_load_region(loader, region, err));
    if (loader->holds_all || graft_symbol_find(&graph->ops, GRAFT_S("ai.onnx.preview.training.Gradient")))
        hold_all(graph);
    if (end > GRAFT_MAIN + 1)
        GRAFT_TRY(graft_onnx_check_calls(graph, false, scratch, err));
    GRAFT_TRY(check_data(loader, scratch, err));
    GRAFT_TRY(graft_onnx_infer_types(graph, scratch, err));
    return loader->traits & ONNX_TRAIT_FOREIGN ? graft_onnx_keep_unknown_ops_in_sight(graph, scratch, err)
                                               : GRAFT_OK;
}

graft_status graft_onnx_load(graft_graph *graph, const graft_load_options *options, bool *irregular,
                             graft_error *err) {
    graft_onnx *onnx;
    GRAFT_NEED(GRAFT_ALLOC(&graph->arena, onnx, 1));
    *onnx = (graft_onnx){graph, graph->file.size ? graph->file : GRAFT_S(NEW_MODEL)};
    graph->dialect_state = onnx;
    graph->codec = &graft_onnx_codec;
    graft_onnx_loader loader = {graph, onnx, options, irregular};
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = load_model(&loader, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}
