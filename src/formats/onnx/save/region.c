/* A region into a GraphProto, or into the like fields of a FunctionProto. */
#include "base/sort.h"
#include "formats/onnx/save/save.h"
#include "graph/walk.h"

typedef struct region_writer {
    graft_onnx_saver *saver;
    const graft_graph *graph;
    graft_emitter *emitter;
    uint32_t region;
    graft_onnx_strings other_fields;
    graft_arena scratch;
} region_writer;

static uint32_t rim_of(const region_writer *w, uint32_t position) {
    return graft_node_in_place(w->graph, w->region, position);
}

static graft_status correct_shape(region_writer *w, graft_port port, graft_string *description,
                                  graft_error *err) {
    return w->saver->regions[w->region] & ONNX_MENDS_SHAPES
               ? graft_onnx_mend_description(w->saver, port, &w->scratch, description, err)
               : graft_onnx_renew_description(w->saver, port, &w->scratch, description, err);
}

static void emit_shape(graft_emitter *emitter, graft_shape shape) {
    graft_open_field dims = graft_emit_open(emitter, ONNX_TYPE_SHAPE);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        graft_open_field dim = graft_emit_open(emitter, ONNX_SHAPE_DIM);
        if (shape.dims[axis] >= 0)
            graft_emit_number(emitter, ONNX_DIM_VALUE, (uint64_t)shape.dims[axis]);
        graft_emit_close(emitter, dim);
    }
    graft_emit_close(emitter, dims);
}

/* Whether a description says all that is known of the port's type. */
static bool describes(const graft_graph *graph, graft_string source, graft_port port) {
    graft_type type = graft_port_record_of(graph, port)->type;
    return !graft_onnx_code_of(type) ||
           graft_onnx_read_type(graft_last_bytes(source, ONNX_VALUE_TYPE)) == type;
}

/* The file's own description if that still holds, or else the element type and any shape that is known. */
static graft_status emit_value_info(region_writer *w, uint32_t number, graft_port port, graft_string name,
                                    bool with_shape, graft_error *err) {
    port = graft_follow_captures(w->graph, port);
    graft_string source = graft_info_of(w->graph, port)->source;
    if (!with_shape) {
        graft_string plain = graft_onnx_describe_type(graft_onnx_port_type(w->graph, port), &w->scratch);
        GRAFT_NEED(plain.data);
        source = plain.size ? plain : source;
    } else {
        GRAFT_TRY(correct_shape(w, port, &source, err));
    }
    if (describes(w->graph, source, port)) {
        graft_onnx_emit_renamed(w->emitter, number, source, ONNX_VALUE_NAME, name);
        return GRAFT_OK;
    }
    graft_shape shape;
    GRAFT_TRY(graft_port_shape(w->graph, port, &w->scratch, &shape, err));
    graft_open_field value = graft_emit_open(w->emitter, number);
    graft_emit_bytes(w->emitter, ONNX_VALUE_NAME, name);
    graft_open_field type = graft_emit_open(w->emitter, ONNX_VALUE_TYPE);
    graft_open_field tensor = graft_emit_open(w->emitter, ONNX_TYPE_TENSOR);
    graft_emit_number(w->emitter, ONNX_TYPE_ELEMENT, graft_onnx_code_of(graft_port_type(w->graph, port)));
    if (shape.rank >= 0)
        emit_shape(w->emitter, shape);
    graft_emit_close(w->emitter, tensor);
    graft_emit_close(w->emitter, type);
    graft_emit_close(w->emitter, value);
    return GRAFT_OK;
}

static bool drops_shapes(const region_writer *w) {
    return w->saver->regions[w->region] & ONNX_DROPS_SHAPES;
}

static graft_status emit_value(region_writer *w, uint32_t number, graft_port port, graft_error *err) {
    bool with_shape = !drops_shapes(w) || (port.node.raw == rim_of(w, GRAFT_AT_ARGUMENTS) &&
                                           graft_onnx_shape_is_read(w->saver, w->region, false, port.index));
    return emit_value_info(w, number, port, graft_onnx_value_name(w->saver, port), with_shape, err);
}

static graft_port result_at(const region_writer *w, uint32_t slot) {
    return graft_edge_source(
        &graft_edges_of(w->graph, graft_node_at(w->graph, rim_of(w, GRAFT_AT_RESULTS)))[slot]);
}

static uint32_t result_count(const region_writer *w) {
    return graft_node_at(w->graph, rim_of(w, GRAFT_AT_RESULTS))->input_count;
}

static graft_string copy_name(const region_writer *w, uint32_t slot) {
    return graft_onnx_made_name(w->saver,
                                (graft_onnx_name_key){rim_of(w, GRAFT_AT_RESULTS), slot, .is_copy = true});
}

static graft_string result_name(const region_writer *w, uint32_t slot) {
    graft_string copy = copy_name(w, slot);
    return copy.size ? copy : graft_onnx_value_name(w->saver, result_at(w, slot));
}

static graft_status emit_nodes(region_writer *w, uint32_t number, graft_error *err) {
    graft_u32_vec order = graft_region_at(w->graph, w->region)->order;
    if (w->saver->regions[w->region] & ONNX_UNSORTED)
        GRAFT_TRY(graft_order_region(w->graph, w->region, NULL, 0, &w->scratch, &order, err));
    uint32_t skipped = number == ONNX_FUNCTION_NODE ? GRAFT_TRAIT_ABSENT : GRAFT_TRAIT_IMPLICIT;
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(w->graph, order.items[i]);
        if (!graft_is_rim(node) && !(node->traits & skipped))
            GRAFT_TRY(graft_onnx_emit_node(w->saver, number, order.items[i], err));
    }
    for (uint32_t slot = 0; slot < result_count(w); slot++) {
        if (!result_at(w, slot).node.raw)
            return graft_blame_region(w->graph, w->region,
                                      graft_fail(err, GRAFT_ERR_INVALID, "output %u is not connected", slot),
                                      err);
        if (!copy_name(w, slot).size)
            continue;
        graft_open_field copy = graft_emit_open(w->emitter, number);
        graft_emit_bytes(w->emitter, ONNX_NODE_INPUT, graft_onnx_value_name(w->saver, result_at(w, slot)));
        graft_emit_bytes(w->emitter, ONNX_NODE_OUTPUT, copy_name(w, slot));
        graft_emit_bytes(w->emitter, ONNX_NODE_OP, GRAFT_S("Identity"));
        graft_emit_close(w->emitter, copy);
    }
    return GRAFT_OK;
}

/* Whether an initializer is also one of the graph's inputs. */
static bool is_listed(const region_writer *w, const graft_node *node) {
    if (!graft_onnx_is_initializer(node))
        return false;
    /* Inputs of a body go by position, so none can be added. */
    if (w->saver->ir_version < ONNX_IR_UNLISTED_INITIALIZERS)
        return w->region == GRAFT_MAIN || node->source_mark;
    return (node->traits & GRAFT_TRAIT_INPUT) != 0;
}

static bool is_output(const region_writer *w, graft_port port) {
    GRAFT_EACH_READER (edge, w->graph, port)
        if (w->graph->edges.items[edge].to == rim_of(w, GRAFT_AT_RESULTS))
            return true;
    return false;
}

/* For the values that the file described and that are no input or output of the graph. */
static graft_status emit_inner_values(region_writer *w, uint32_t number, graft_error *err) {
    if (!graft_onnx_may_describe(w->saver, w->region))
        return GRAFT_OK;
    GRAFT_EACH_NODE (id, w->graph, w->region) {
        const graft_node *node = graft_node_at(w->graph, id);
        for (uint32_t index = 0; index < node->port_count; index++) {
            graft_port port = graft_port_at(id, index);
            bool needed;
            GRAFT_TRY(graft_onnx_needs_description(w->saver, port, &needed, err));
            if (needed &&
                (number == ONNX_FUNCTION_VALUE_INFO || (!is_listed(w, node) && !is_output(w, port))))
                GRAFT_TRY(emit_value(w, number, port, err));
        }
    }
    return GRAFT_OK;
}

/* The arguments in their order, with each listed initializer back at the place that it had. */
static graft_status emit_inputs(region_writer *w, graft_error *err) {
    GRAFT_VEC(uint64_t) listed = {0};
    if (w->saver->regions[w->region] & ONNX_HAS_INITIALIZERS)
        GRAFT_EACH_NODE (id, w->graph, w->region) {
            const graft_node *node = graft_node_at(w->graph, id);
            GRAFT_NEED(!is_listed(w, node) ||
                       GRAFT_PUSH(&w->scratch, &listed, (uint64_t)(node->source_mark - 1) << 32 | id));
        }
    GRAFT_NEED(GRAFT_RESERVE(&w->scratch, &listed, listed.count + 1));
    graft_sort_keys(listed.items, listed.count, listed.items + listed.count);
    uint32_t arguments = rim_of(w, GRAFT_AT_ARGUMENTS),
             count = graft_node_at(w->graph, arguments)->port_count;
    for (uint32_t argument = 0, next = 0; argument < count || next < listed.count;) {
        bool is_due =
            next < listed.count && (argument == count || listed.items[next] >> 32 <= argument + next);
        graft_port port =
            is_due ? graft_port_at((uint32_t)listed.items[next++], 0) : graft_port_at(arguments, argument++);
        GRAFT_TRY(emit_value(w, ONNX_GRAPH_INPUT, port, err));
    }
    return GRAFT_OK;
}

/* An output that is also an input, or is listed twice, may have a description of its own. */
static graft_status emit_outputs(region_writer *w, graft_error *err) {
    uint32_t at = 0;
    for (uint32_t slot = 0; slot < result_count(w); slot++) {
        graft_field stored = {0};
        while (at < w->other_fields.count && stored.tag != GRAFT_BYTES_TAG(ONNX_GRAPH_OUTPUT))
            stored = graft_first_field(w->other_fields.items[at++]);
        graft_string name = result_name(w, slot);
        bool with_shape = !drops_shapes(w) || graft_onnx_shape_is_read(w->saver, w->region, true, slot);
        bool may_stay_untyped = false;
        if (!graft_last_bytes(stored.bytes, ONNX_VALUE_TYPE).size)
            GRAFT_TRY(graft_onnx_type_follows(w->saver, result_at(w, slot), &may_stay_untyped, err));
        bool is_restated =
            graft_onnx_is_described(w->graph, result_at(w, slot)) &&
            !graft_lies_in_file(w->graph, graft_info_of(w->graph, result_at(w, slot))->source.data);
        if (with_shape && !is_restated && stored.tag == GRAFT_BYTES_TAG(ONNX_GRAPH_OUTPUT))
            GRAFT_TRY(correct_shape(w, result_at(w, slot), &stored.bytes, err));
        if (with_shape && !is_restated && stored.tag == GRAFT_BYTES_TAG(ONNX_GRAPH_OUTPUT) &&
            graft_string_equal(graft_last_bytes(stored.bytes, ONNX_VALUE_NAME), name) &&
            (may_stay_untyped || describes(w->graph, stored.bytes, result_at(w, slot))))
            graft_emit_bytes(w->emitter, ONNX_GRAPH_OUTPUT, stored.bytes);
        else
            GRAFT_TRY(emit_value_info(w, ONNX_GRAPH_OUTPUT, result_at(w, slot), name, with_shape, err));
    }
    return GRAFT_OK;
}

/* It may have moved into a segment. */
static bool has_value(const graft_graph *graph, graft_string name) {
    GRAFT_EACH_REGION (region, graph)
        if (!graft_region_at(graph, region)->owner && graft_lookup_port(graph, region, name).node.raw)
            return true;
    return false;
}

/* A sub-model has only some of the values, and only the initializers that its nodes read. */
static bool is_cut_away(const region_writer *w, graft_string annotation) {
    if (graft_region_at(w->graph, w->region)->state & GRAFT_REGION_CUT &&
        !has_value(w->graph, graft_last_bytes(annotation, ONNX_ANNOTATION_TENSOR)))
        return true;
    GRAFT_EACH_BYTES (entry, annotation, ONNX_ANNOTATION_PARAMETER)
        if (!graft_lookup_port(w->graph, w->region, graft_last_bytes(entry, ONNX_ENTRY_VALUE)).node.raw)
            return true;
    return false;
}

static void emit_other_fields(region_writer *w, uint32_t first, uint32_t last) {
    for (uint32_t i = 0; i < w->other_fields.count; i++) {
        graft_field field = graft_first_field(w->other_fields.items[i]);
        if (field.tag >> 3 < first || field.tag >> 3 > last ||
            field.tag == GRAFT_BYTES_TAG(ONNX_GRAPH_OUTPUT))
            continue;
        if (field.tag != GRAFT_BYTES_TAG(ONNX_GRAPH_ANNOTATION) || w->region != GRAFT_MAIN ||
            !is_cut_away(w, field.bytes))
            graft_emit_raw(w->emitter, w->other_fields.items[i]);
    }
}

static graft_status emit_graph(region_writer *w, graft_error *err) {
    const graft_region *region = graft_region_at(w->graph, w->region);
    GRAFT_TRY(emit_nodes(w, ONNX_GRAPH_NODE, err));
    if (!region->source.data)
        graft_emit_bytes(w->emitter, ONNX_GRAPH_NAME, region->name);
    emit_other_fields(w, ONNX_GRAPH_NODE, ONNX_GRAPH_INITIALIZER);
    if (w->saver->regions[w->region] & ONNX_HAS_INITIALIZERS)
        GRAFT_EACH_NODE (id, w->graph, w->region)
            if (graft_onnx_is_initializer(graft_node_at(w->graph, id)))
                GRAFT_TRY(graft_onnx_emit_initializer(w->saver, id, err));
    emit_other_fields(w, ONNX_GRAPH_INITIALIZER + 1, ONNX_GRAPH_INPUT);
    GRAFT_TRY(emit_inputs(w, err));
    GRAFT_TRY(emit_outputs(w, err));
    GRAFT_TRY(emit_inner_values(w, ONNX_GRAPH_VALUE_INFO, err));
    emit_other_fields(w, ONNX_GRAPH_OUTPUT, UINT32_MAX);
    return GRAFT_OK;
}

static graft_status emit_function_body(region_writer *w, graft_error *err) {
    uint32_t arguments = rim_of(w, GRAFT_AT_ARGUMENTS),
             count = graft_node_at(w->graph, arguments)->port_count;
    for (uint32_t index = 0; index < count; index++)
        graft_emit_bytes(w->emitter, ONNX_FUNCTION_INPUT,
                         graft_onnx_value_name(w->saver, graft_port_at(arguments, index)));
    for (uint32_t slot = 0; slot < result_count(w); slot++)
        graft_emit_bytes(w->emitter, ONNX_FUNCTION_OUTPUT, result_name(w, slot));
    GRAFT_TRY(emit_nodes(w, ONNX_FUNCTION_NODE, err));
    if (w->saver->ir_version < ONNX_IR_OVERLOADS)
        return GRAFT_OK;
    /* A segment's inputs are described where they are made. */
    for (uint32_t index = 0; graft_region_at(w->graph, w->region)->source.data && index < count; index++) {
        graft_port port = graft_port_at(arguments, index);
        if (graft_onnx_is_described(w->graph, port))
            GRAFT_TRY(emit_value(w, ONNX_FUNCTION_VALUE_INFO, port, err));
    }
    return emit_inner_values(w, ONNX_FUNCTION_VALUE_INFO, err);
}

static graft_status write_region(graft_onnx_saver *saver, uint32_t region,
                                 graft_status (*write)(region_writer *w, graft_error *err),
                                 graft_error *err) {
    region_writer w;
    w.saver = saver;
    w.graph = saver->graph;
    w.emitter = saver->emitter;
    w.region = region;
    w.other_fields = region < saver->onnx->other_fields.count ? saver->onnx->other_fields.items[region]
                                                              : (graft_onnx_strings){0};
    graft_arena_init(&w.scratch, saver->scratch->allocator);
    graft_status status = write(&w, err);
    graft_arena_release(&w.scratch);
    return status;
}

graft_status graft_onnx_emit_graph(graft_onnx_saver *saver, uint32_t number, uint32_t region,
                                   graft_error *err) {
    if (!(saver->regions[region] & ONNX_REWRITE)) {
        graft_emit_bytes(saver->emitter, number, graft_region_at(saver->graph, region)->source);
        return GRAFT_OK;
    }
    graft_open_field field = graft_emit_open(saver->emitter, number);
    GRAFT_TRY(write_region(saver, region, emit_graph, err));
    graft_emit_close(saver->emitter, field);
    return GRAFT_OK;
}

graft_status graft_onnx_emit_function_body(graft_onnx_saver *saver, uint32_t region, graft_error *err) {
    return write_region(saver, region, emit_function_body, err);
}
