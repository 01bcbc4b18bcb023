/* NodeDefs from the graph. This is the hot path of saving. */
#include "analysis/shapes/shapes.h"
#include "formats/tensorflow/graphdef/save.h"

static graft_string infix_of(const GraftTf__OpDef__ArgDef *output, graft_arena *storage) {
    graft_string name = graft_pb_string(output->name);
    char *text = graft_arena_alloc(storage, name.size + 2, 1);
    if (text) {
        text[0] = text[name.size + 1] = ':';
        if (name.size)
            memcpy(text + 1, name.data, name.size);
    }
    return (graft_string){text, name.size + 2};
}

bool graft_tf_find_infixes(graft_tf_writer *writer, graft_arena *scratch) {
    graft_string *infixes;
    if (!(writer->infixes = GRAFT_ZEROED(scratch, infixes, writer->graph->ops.strings.count + 1)))
        return false;
    for (uint32_t op = 0; op < writer->tf->ops.count; op++) {
        const GraftTf__OpDef *def = writer->tf->ops.items[op].def;
        if (def && def->n_output_arg == 1 && !(infixes[op] = infix_of(def->output_arg[0], scratch)).data)
            return false;
    }
    return true;
}

graft_status graft_tf_spell_output(const graft_tf_writer *writer, uint32_t from, uint32_t index,
                                   graft_tf_reference *text, graft_error *err) {
    const graft_node *node = graft_node_at(writer->graph, from);
    const GraftTf__OpDef *def = graft_tf_def_of(writer->tf, node);
    if (!def || !def->n_output_arg) {
        *text = (graft_tf_reference){graft_name_of(node),
                                     graft_info_of(writer->graph, graft_port_at(from, index))->source};
        return text->infix.size
                   ? GRAFT_OK
                   : graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                                "a function cannot name an output of \"%.*s\", whose op is unknown",
                                GRAFT_FMT(text->name));
    }
    graft_arena scratch;
    graft_arena_init(&scratch, writer->graph->arena.allocator);
    graft_status status = GRAFT_OK;
    size_t output = 0;
    for (; status == GRAFT_OK && output + 1 < def->n_output_arg; output++) {
        const GraftTf__OpDef__ArgDef *arg = def->output_arg[output];
        graft_tf_run run = {true, 1};
        if (arg->number_attr.len || arg->type_list_attr.len)
            status = graft_tf_run_of(writer->tf, node, arg, &scratch, &run, err);
        if (index < run.count || !run.known)
            break;
        index -= (uint32_t)run.count;
    }
    graft_arena_release(&scratch);
    GRAFT_TRY(status);
    *text = graft_tf_numbered(graft_name_of(node),
                              infix_of(def->output_arg[output], writer->emitter->scratch), index);
    GRAFT_NEED(text->infix.data);
    return GRAFT_OK;
}

/* Adds to *size, or with `out` writes. It is inlined so that each pass gets its own loop. */
GRAFT_INLINE graft_status put_inputs(const graft_tf_writer *writer, const graft_node *node, graft_output *out,
                                     size_t *size, graft_error *err) {
    for (const graft_edge *edge = graft_edges_of(writer->graph, node), *end = edge + graft_edge_count(node);
         edge < end; edge++) {
        graft_tf_reference text;
        GRAFT_TRY(graft_tf_spell(writer, edge->from, edge->port, &text, err));
        text.caret = edge->port & GRAFT_CONTROL_BIT;
        if (out)
            graft_tf_write_reference(out, TF_NODE_INPUT, text);
        else
            *size += graft_field_size(TF_NODE_INPUT, graft_tf_reference_size(text));
    }
    return GRAFT_OK;
}

static graft_status emit_inputs(const graft_tf_writer *writer, const graft_node *node, graft_error *err) {
    graft_emitter *emitter = writer->emitter;
    return emitter->out ? put_inputs(writer, node, emitter->out, NULL, err)
                        : put_inputs(writer, node, NULL, &emitter->size, err);
}

/* Attributes that are written in place of the node's own. One with an empty list is left out. */
typedef struct repairs {
    graft_attr attrs[2];
    uint32_t count;
} repairs;

static bool is_repaired(const repairs *list, graft_string name) {
    for (uint32_t i = 0; i < list->count; i++)
        if (graft_string_equal(list->attrs[i].name, name))
            return true;
    return false;
}

/* TensorFlow refuses a graph in which `_class` names a node that is not there, so those entries go. */
static graft_status repair_colocation(const graft_tf_writer *writer, const graft_node *node,
                                      graft_arena *scratch, repairs *list, graft_error *err) {
    graft_attr all;
    graft_string *names;
    GRAFT_TRY(graft_own_attr(writer->graph, node, GRAFT_S("_class"), scratch, &all, err));
    GRAFT_NEED(GRAFT_ALLOC(scratch, names, all.count));
    size_t count = 0;
    for (size_t i = 0; all.kind == GRAFT_ATTR_STRING && i < all.count; i++)
        if (!graft_starts_with(all.as.strings[i], GRAFT_S("loc:@")) ||
            graft_lookup_node(writer->graph, GRAFT_MAIN,
                              graft_string_from(all.as.strings[i], strlen("loc:@"))))
            names[count++] = all.as.strings[i];
    if (all.kind == GRAFT_ATTR_STRING && count < all.count)
        list->attrs[list->count++] = graft_attr_list_of("_class", GRAFT_ATTR_STRING, names, count);
    return GRAFT_OK;
}

/* TensorFlow trusts `_output_shapes` where it infers less, and refuses the graph where it infers otherwise.
 */
static graft_status repair_shapes(const graft_tf_writer *writer, const graft_node *node, graft_arena *scratch,
                                  repairs *list, graft_error *err) {
    graft_attr old;
    graft_shape *shapes;
    GRAFT_TRY(graft_own_attr(writer->graph, node, GRAFT_S("_output_shapes"), scratch, &old, err));
    if (old.kind != GRAFT_ATTR_SHAPE || !old.count)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(scratch, shapes, old.count));
    uint32_t id = (uint32_t)(node - writer->graph->nodes.items);
    for (uint32_t i = 0; i < old.count; i++) {
        shapes[i] = old.as.shapes[i];
        if (i < node->port_count)
            GRAFT_TRY(graft_static_shape(writer->shapes, graft_port_at(id, i), scratch, &shapes[i], err));
    }
    graft_attr inferred = graft_attr_list_of("_output_shapes", GRAFT_ATTR_SHAPE, shapes, old.count);
    if (!graft_attr_equal(&old, &inferred))
        list->attrs[list->count++] = inferred;
    return GRAFT_OK;
}

static uint32_t count_parts(graft_string full_type) {
    enum { TYPE_ARGUMENT = 2 };
    uint32_t count = 0;
    GRAFT_EACH_BYTES (part, full_type, TYPE_ARGUMENT)
        count++;
    return count;
}

/* Field by field. */
static graft_status emit_fields(const graft_tf_writer *writer, const graft_node *node,
                                const repairs *repaired, graft_error *err) {
    const graft_graph *graph = writer->graph;
    graft_emitter *emitter = writer->emitter;
    const graft_node_extra *extra = graft_extra_of(graph, node);
    if (extra->body_count)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a GraphDef cannot hold a nested body");
    graft_emit_bytes(emitter, TF_NODE_NAME, graft_name_of(node));
    graft_emit_bytes(emitter, TF_NODE_OP, graft_op_of(graph, node));
    GRAFT_TRY(emit_inputs(writer, node, err));
    if (node->device)
        graft_emit_bytes(emitter, TF_NODE_DEVICE, graft_symbol_text(&graph->devices, node->device));
    for (const graft_attr *attr = extra->attrs; extra->attr_count && attr < extra->attrs + extra->attr_count;
         attr++)
        if (graft_attr_is_set(attr) && !is_repaired(repaired, attr->name))
            GRAFT_TRY(graft_tf_emit_attr(emitter, TF_NODE_ATTR, attr, err));
    for (uint32_t i = 0; i < repaired->count; i++)
        if (repaired->attrs[i].count)
            GRAFT_TRY(graft_tf_emit_attr(emitter, TF_NODE_ATTR, &repaired->attrs[i], err));
    graft_cursor cursor = graft_cursor_over(graft_source_of(node));
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        /* A full type lists the outputs, so it goes when they change. */
        if (number == TF_NODE_FULL_TYPE && node->state & GRAFT_EDITED_PORTS &&
            count_parts(field.bytes) != node->port_count)
            continue;
        graft_string key =
            number == TF_NODE_ATTR ? graft_last_bytes(field.bytes, TF_ENTRY_KEY) : (graft_string){0};
        if ((!number || number > TF_NODE_DEVICE) &&
            !(key.size && (graft_edited_attr(graph, node, key) || is_repaired(repaired, key))))
            graft_emit_raw(emitter, graft_field_record(&field));
    }
    return GRAFT_OK;
}

static graft_status emit_edited_node(const graft_tf_writer *writer, uint32_t number, const graft_node *node,
                                     const repairs *repaired, graft_error *err) {
    graft_open_field record = graft_emit_open(writer->emitter, number);
    GRAFT_TRY(emit_fields(writer, node, repaired, err));
    graft_emit_close(writer->emitter, record);
    return GRAFT_OK;
}

/* New inputs between the original bytes before and after them. */
GRAFT_INLINE graft_status splice_inputs(const graft_tf_writer *writer, uint32_t number,
                                        const graft_node *node, graft_output *out, graft_error *err) {
    graft_string head = {node->source,
                         graft_field_size(TF_NODE_NAME, node->name_size) +
                             graft_field_size(TF_NODE_OP, graft_op_of(writer->graph, node).size)};
    graft_string tail = {node->source + node->source_mark, node->source_size - node->source_mark};
    size_t size = head.size + tail.size;
    if (out) {
        graft_write_header(out, number, graft_recall_size(writer->emitter));
        graft_output_bytes(out, head);
    }
    GRAFT_TRY(put_inputs(writer, node, out, &size, err));
    if (out)
        graft_output_bytes(out, tail);
    else
        graft_note_field(writer->emitter, number, size);
    return GRAFT_OK;
}

/* Writes the node, and sets *done, only if it needs repairs. */
static graft_status emit_if_repaired(const graft_tf_writer *writer, uint32_t number, const graft_node *node,
                                     bool *done, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, writer->graph->arena.allocator);
    repairs list = {0};
    graft_status status =
        node->traits & GRAFT_TF_COLOCATED ? repair_colocation(writer, node, &scratch, &list, err) : GRAFT_OK;
    if (status == GRAFT_OK && writer->shapes)
        status = repair_shapes(writer, node, &scratch, &list, err);
    if ((*done = status == GRAFT_OK && list.count))
        status = emit_edited_node(writer, number, node, &list, err);
    graft_arena_release(&scratch);
    return status;
}

GRAFT_INLINE graft_status emit_node(const graft_tf_writer *writer, uint32_t number, const graft_node *node,
                                    graft_output *out, graft_error *err) {
    static const repairs none = {0};
    bool in_function = writer->region != GRAFT_MAIN;
    if (!in_function && (node->traits & GRAFT_TF_COLOCATED || writer->shapes)) {
        bool done;
        GRAFT_TRY(emit_if_repaired(writer, number, node, &done, err));
        if (done)
            return GRAFT_OK;
    }
    if (!node->source_size || node->state & GRAFT_EDITED_FIELDS)
        return emit_edited_node(writer, number, node, &none, err);
    /* A body's references depend on its producers' ops too, so an edited body spells them all again. */
    if (!(node->state & GRAFT_EDITED_INPUTS) &&
        (!graft_edge_count(node) || (!in_function && !(node->state & GRAFT_TF_FROM_FUNCTION)))) {
        graft_emit_bytes(writer->emitter, number, graft_source_of(node));
        return GRAFT_OK;
    }
    return node->source_mark ? splice_inputs(writer, number, node, out, err)
                             : emit_edited_node(writer, number, node, &none, err);
}

/* Records lie all over the file. A node leads to its edges, those to their producers and those to their
 * names, so each is asked for a step before the next. */
GRAFT_INLINE void prefetch_ahead(const graft_graph *graph, const uint32_t *upcoming, bool writing) {
    enum { STEP = GRAFT_TF_LOOK_AHEAD / 4 };
    GRAFT_PREFETCH_LINES(graft_node_at(graph, upcoming[4 * STEP]), 0, 2);
    const graft_node *later = graft_node_at(graph, upcoming[3 * STEP]);
    GRAFT_PREFETCH(graft_edges_of(graph, later));
    GRAFT_PREFETCH(later->extra ? (const void *)graft_extra_of(graph, later)
                                : graph->ports.items + later->first_port);
    later = graft_node_at(graph, upcoming[2 * STEP]);
    if (later->extra)
        GRAFT_PREFETCH_LINES(graft_extra_of(graph, later)->attrs, 0, 7);
    else if (writing)
        GRAFT_PREFETCH_LINES(later->source, 0, 5);
    if (later->input_count) {
        const graft_edge *edges = graft_edges_of(graph, later);
        GRAFT_PREFETCH_LINES(graft_node_at(graph, edges[0].from), 0, 2);
        GRAFT_PREFETCH_LINES(graft_node_at(graph, edges[later->input_count - 1].from), 0, 2);
    }
    later = graft_node_at(graph, upcoming[STEP]);
    if (writing && later->input_count) {
        const graft_edge *edges = graft_edges_of(graph, later);
        GRAFT_PREFETCH_LINES(graft_node_at(graph, edges[0].from)->name, 0, 2);
        GRAFT_PREFETCH_LINES(graft_node_at(graph, edges[later->input_count - 1].from)->name, 0, 2);
    }
}

GRAFT_INLINE graft_status emit_nodes(graft_tf_writer *writer, uint32_t number, graft_output *out,
                                     graft_error *err) {
    const graft_tf_writer own = *writer;
    const uint32_t *upcoming = own.upcoming;
    for (const graft_node *node; (node = graft_node_at(own.graph, *upcoming))->region == own.region;
         upcoming++) {
        prefetch_ahead(own.graph, upcoming, out);
        graft_status status =
            node->traits & GRAFT_TRAIT_IMPLICIT ? GRAFT_OK : emit_node(writer, number, node, out, err);
        if (status != GRAFT_OK)
            return graft_blame_node(own.graph, *upcoming, status, err);
    }
    writer->upcoming = upcoming;
    return GRAFT_OK;
}

graft_status graft_tf_emit_nodes(graft_tf_writer *writer, uint32_t number, graft_error *err) {
    graft_output *out = writer->emitter->out;
    return out ? emit_nodes(writer, number, out, err) : emit_nodes(writer, number, NULL, err);
}
