/* A graph into a ModelProto: its IR version, its imports and its functions. */
#include "formats/onnx/save/save.h"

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
    GRAFT_EACH_BYTES (opset, s->onnx->head, ONNX_MODEL_OPSET) {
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
    /* Training needs the whole graph, and has weights for all of it. */
    bool is_whole = !(graft_region_at(s->graph, GRAFT_MAIN)->state & GRAFT_REGION_CUT);
    graft_cursor cursor = graft_cursor_over(s->onnx->head);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == ONNX_MODEL_GRAPH) {
            GRAFT_TRY(graft_onnx_emit_graph(s, number, GRAFT_MAIN, err));
            emit_imports(s, imported);
        } else if (field.tag != GRAFT_VARINT_TAG(ONNX_MODEL_IR) && number != ONNX_MODEL_OPSET &&
                   number != ONNX_MODEL_FUNCTION && (number != ONNX_MODEL_TRAINING || is_whole)) {
            graft_emit_raw(s->emitter, graft_field_record(&field));
        }
    }
    return emit_functions(s, imported, err);
}

/* The version that brought the newest of the element types in use. */
static int64_t version_for_types(uint64_t types) {
    static const struct {
        uint8_t first_code, version;
    } additions[] = {{GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16, 4},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT8E4M3FN, 9},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__UINT4, 10},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT4E2M1, 11},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT8E8M0, 12},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__UINT2, 13},
                     {GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT6E2M3, 14}};
    _Static_assert(GRAFT_TYPE_COUNT <= 64, "one bit for each type");
    uint32_t newest = 0;
    int64_t version = 0;
    for (graft_type type = 1; type < GRAFT_TYPE_COUNT; type++)
        if (types >> type & 1)
            newest = GRAFT_MAX(newest, graft_onnx_code_of(type));
    for (size_t i = 0; i < GRAFT_COUNT(additions) && additions[i].first_code <= newest; i++)
        version = additions[i].version;
    return version;
}

static graft_status fit_version_to_function(graft_onnx_saver *s, uint32_t id, graft_error *err) {
    const graft_region *function = graft_region_at(s->graph, id);
    if (s->ir_version >= ONNX_IR_OVERLOADS || !(s->regions[id] & ONNX_REWRITE))
        return GRAFT_OK;
    /* A function's value_info came with overloads. */
    bool is_newer = memchr(function->name.data, ':', function->name.size) != NULL;
    if (!is_newer)
        GRAFT_TRY(graft_onnx_describes_values(s, id, &is_newer, err));
    s->ir_version = GRAFT_MAX(s->ir_version, is_newer ? ONNX_IR_OVERLOADS : ONNX_IR_FUNCTIONS);
    return GRAFT_OK;
}

static graft_status choose_ir_version(graft_onnx_saver *s, graft_error *err) {
    size_t count = 0, added = 0;
    s->ir_version = GRAFT_MAX(s->onnx->ir_version, version_for_types(s->types));
    GRAFT_EACH_REGION (id, s->graph) {
        const graft_region *region = graft_region_at(s->graph, id);
        if (region->kind != GRAFT_REGION_FUNCTION)
            continue;
        count++;
        added += !region->source.data;
        GRAFT_TRY(fit_version_to_function(s, id, err));
    }
    /* Initializers leave the lists of inputs. */
    if (s->onnx->ir_version < ONNX_IR_UNLISTED_INITIALIZERS && s->ir_version > s->onnx->ir_version)
        GRAFT_EACH_REGION (id, s->graph)
            s->regions[id] |= ONNX_REWRITE;
    if (count <= ONNX_MAX_FUNCTIONS || !added)
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_LIMIT,
                      "the model would have %zu functions, and ONNX allows %d; a larger minimum size makes "
                      "fewer segments",
                      count, ONNX_MAX_FUNCTIONS);
}

static graft_status save(graft_onnx_saver *s, graft_error *err) {
    const graft_graph *graph = s->graph;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, s->regions, graph->regions.count) &&
               GRAFT_ZEROED(s->scratch, s->domain_of, graph->ops.strings.count + 1));
    GRAFT_EACH_REGION (region, graph)
        if (!graft_region_at(graph, region)->owner)
            GRAFT_TRY(graft_onnx_prepare(s, region, err));
    GRAFT_TRY(choose_ir_version(s, err));
    if (s->nests_calls && !s->emitter->out)
        GRAFT_TRY(graft_onnx_check_calls(graph, true, s->scratch, err));
    return emit_model(s, err);
}

graft_status graft_onnx_emit_with_files(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_onnx_with_files *model = subject;
    const graft_graph *graph = model->graph;
    graft_onnx_saver saver = {graph, graph->dialect_state, emitter, emitter->scratch,
                              .context_files = model->context_files};
    if (graft_regions_are_edited(graph, GRAFT_MAIN, saver.onnx->other_fields.count)) {
        graft_status status = save(&saver, err);
        graft_shapes_destroy(saver.shapes);
        return status;
    }
    graft_emit_raw(emitter, saver.onnx->model);
    return GRAFT_OK;
}

graft_status graft_onnx_emit(graft_emitter *emitter, const void *subject, graft_error *err) {
    return graft_onnx_emit_with_files(emitter, &(graft_onnx_with_files){subject}, err);
}
