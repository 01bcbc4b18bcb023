/* A graph into a ModelProto: its IR version, its imports and its functions. */
#include "formats/onnx/save.h"

static void emit_import(graft_onnx_saver *s, uint32_t number, uint32_t region, graft_string domain) {
    graft_open_field field = graft_emit_open(s->emitter, number);
    graft_emit_bytes(s->emitter, ONNX_OPSET_DOMAIN, domain);
    graft_emit_number(s->emitter, ONNX_OPSET_VERSION, (uint64_t)graft_onnx_version(s->onnx, region, domain));
    graft_emit_close(s->emitter, field);
}

/* The symbol of an import's domain among those in use; UINT32_MAX if it is not in use. */
static uint32_t imported_domain(const graft_onnx_saver *s, graft_string opset) {
    graft_string domain = graft_onnx_plain_domain(graft_last_bytes(opset, ONNX_OPSET_DOMAIN));
    uint32_t symbol = graft_symbol_find(&s->domains, domain);
    return (symbol || !domain.size) && symbol < s->last_user.count ? symbol : UINT32_MAX;
}

/* A function declares the attributes that its nodes refer to. */
static graft_status emit_attr_names(graft_onnx_saver *s, uint32_t region, graft_error *err) {
    graft_string source = graft_region_at(s->graph, region)->source;
    graft_onnx_attrs references = {0};
    GRAFT_TRY(graft_onnx_references(s->graph, region, s->scratch, &references, err));
    for (uint32_t i = 0; i < references.count; i++) {
        graft_string name = references.items[i].name, declared;
        bool known = graft_onnx_find_attr(source, ONNX_FUNCTION_ATTR, name).size != 0;
        for (graft_cursor cursor = graft_cursor_over(source);
             !known && graft_next_bytes(&cursor, ONNX_FUNCTION_ATTR_NAME, &declared);)
            known = graft_string_equal(declared, name);
        if (!known)
            graft_emit_bytes(s->emitter, ONNX_FUNCTION_ATTR_NAME, name);
    }
    return GRAFT_OK;
}

/* `imported` is by domain, and says which function last imported it. */
static graft_status emit_function(graft_onnx_saver *s, uint32_t region, uint32_t first_use,
                                  uint32_t *imported, graft_error *err) {
    const graft_region *function = graft_region_at(s->graph, region);
    graft_onnx_op op = graft_onnx_op_named(s->onnx, function->name);
    graft_open_field field = graft_emit_open(s->emitter, ONNX_MODEL_FUNCTION);
    graft_emit_bytes(s->emitter, ONNX_FUNCTION_NAME, op.type);
    GRAFT_TRY(graft_onnx_emit_function_body(s, region, err));
    if (s->regions[region] & ONNX_REFERS)
        GRAFT_TRY(emit_attr_names(s, region, err));
    for (uint32_t i = 0; function->source.data && i < s->onnx->other_fields.items[region].count; i++) {
        graft_string record = s->onnx->other_fields.items[region].items[i];
        graft_field other = graft_first_field(record);
        uint32_t number = graft_bytes_field_number(&other);
        if (number == ONNX_FUNCTION_OPSET && imported_domain(s, other.bytes) != UINT32_MAX)
            imported[imported_domain(s, other.bytes)] = region;
        if (number != ONNX_FUNCTION_NAME && number != ONNX_FUNCTION_OUTPUT)
            graft_emit_raw(s->emitter, record);
    }
    for (uint32_t i = first_use; i < s->uses.count && s->uses.items[i].function == region; i++)
        if (imported[s->uses.items[i].domain] != region)
            emit_import(s, ONNX_FUNCTION_OPSET, region,
                        graft_symbol_text(&s->domains, s->uses.items[i].domain));
    if (!function->source.data) {
        graft_emit_bytes(s->emitter, ONNX_FUNCTION_DOMAIN, op.domain);
        if (op.overload.size)
            graft_emit_bytes(s->emitter, ONNX_FUNCTION_OVERLOAD, op.overload);
    }
    graft_emit_close(s->emitter, field);
    return GRAFT_OK;
}

static graft_status emit_functions(graft_onnx_saver *s, uint32_t *imported, graft_error *err) {
    uint32_t use = 0;
    GRAFT_EACH_REGION (region, s->graph) {
        if (graft_region_at(s->graph, region)->kind != GRAFT_REGION_FUNCTION)
            continue;
        while (use < s->uses.count && s->uses.items[use].function < region)
            use++;
        if (s->regions[region] & ONNX_REWRITE)
            GRAFT_TRY(emit_function(s, region, use, imported, err));
        else
            graft_emit_bytes(s->emitter, ONNX_MODEL_FUNCTION, graft_region_at(s->graph, region)->source);
    }
    return GRAFT_OK;
}

/* Keeps the model's own imports, but for graft's domain once no segment is left, and adds what is missing. */
static void emit_imports(graft_onnx_saver *s, uint32_t *imported) {
    GRAFT_EACH_BYTES (opset, s->onnx->model, ONNX_MODEL_OPSET) {
        uint32_t domain = imported_domain(s, opset);
        if (domain != UINT32_MAX)
            imported[domain] = GRAFT_MAIN;
        graft_string spelling = graft_last_bytes(opset, ONNX_OPSET_DOMAIN);
        /* The checker would hold an import that a later one overrides against the functions. */
        if (domain != UINT32_MAX &&
            (int64_t)graft_last_number(opset, ONNX_OPSET_VERSION) !=
                graft_onnx_version(s->onnx, GRAFT_MAIN, graft_onnx_plain_domain(spelling)))
            emit_import(s, ONNX_MODEL_OPSET, GRAFT_MAIN, graft_onnx_plain_domain(spelling));
        else if (domain != UINT32_MAX || !graft_string_is(spelling, GRAFT_ONNX_DOMAIN))
            graft_emit_bytes(s->emitter, ONNX_MODEL_OPSET, opset);
    }
    for (uint32_t domain = 0; domain < s->last_user.count; domain++)
        if (s->last_user.items[domain] && !imported[domain])
            emit_import(s, ONNX_MODEL_OPSET, GRAFT_MAIN, graft_symbol_text(&s->domains, domain));
}

static graft_status emit_model(graft_onnx_saver *s, graft_error *err) {
    uint32_t *imported;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, imported, s->last_user.count));
    graft_emit_number(s->emitter, ONNX_MODEL_IR, (uint64_t)s->ir_version);
    graft_cursor cursor = graft_cursor_over(s->onnx->model);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == ONNX_MODEL_GRAPH) {
            GRAFT_TRY(graft_onnx_emit_graph(s, number, GRAFT_MAIN, err));
            emit_imports(s, imported);
        } else if (field.tag != GRAFT_VARINT_TAG(ONNX_MODEL_IR) && number != ONNX_MODEL_OPSET &&
                   number != ONNX_MODEL_FUNCTION) {
            graft_emit_raw(s->emitter, graft_field_record(&field));
        }
    }
    return emit_functions(s, imported, err);
}

static graft_status choose_ir_version(graft_onnx_saver *s, graft_error *err) {
    size_t count = 0, added = 0;
    s->ir_version = s->onnx->ir_version;
    GRAFT_EACH_REGION (id, s->graph) {
        const graft_region *region = graft_region_at(s->graph, id);
        count += region->kind == GRAFT_REGION_FUNCTION;
        if (region->kind != GRAFT_REGION_FUNCTION || region->source.data)
            continue;
        added++;
        int64_t needed =
            memchr(region->name.data, ':', region->name.size) ? ONNX_IR_OVERLOADS : ONNX_IR_FUNCTIONS;
        s->ir_version = GRAFT_MAX(s->ir_version, needed);
    }
    if (count <= ONNX_MAX_FUNCTIONS || !added)
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_LIMIT,
                      "the model would have %zu functions, and ONNX allows %d; a larger minimum size makes "
                      "fewer segments",
                      count, ONNX_MAX_FUNCTIONS);
}

static graft_status save(graft_onnx_saver *s, graft_error *err) {
    const graft_graph *graph = s->graph;
    GRAFT_TRY(choose_ir_version(s, err));
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, s->regions, graph->regions.count) &&
               GRAFT_ZEROED(s->scratch, s->domain_of, graph->ops.strings.count + 1));
    GRAFT_EACH_REGION (region, graph)
        if (!graft_region_at(graph, region)->owner)
            GRAFT_TRY(graft_onnx_prepare(s, region, err));
    if (s->nests_calls && !s->emitter->out)
        GRAFT_TRY(graft_onnx_check_calls(graph, true, s->scratch, err));
    return emit_model(s, err);
}

graft_status graft_onnx_emit(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_graph *graph = subject;
    graft_onnx_saver saver = {graph, graph->dialect_state, emitter, emitter->scratch};
    if (graft_regions_are_edited(graph, GRAFT_MAIN, saver.onnx->other_fields.count))
        return save(&saver, err);
    graft_emit_raw(emitter, saver.onnx->model);
    return GRAFT_OK;
}
