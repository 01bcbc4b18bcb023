/* Where inference starts: the shapes that the file and the caller state, and the names of their sizes. */
#include "analysis/shapes/shapes.h"

bool graft_is_model_input(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    return node->region == GRAFT_MAIN &&
           (node->position == GRAFT_AT_ARGUMENTS || node->traits & GRAFT_TRAIT_INPUT);
}

bool graft_is_unknown_size(graft_string name) {
    return !name.size || name.data[0] == '?' || graft_string_is(name, "*") || graft_string_is(name, "None") ||
           graft_string_is(name, "-1");
}

/* The newest statement of either kind about a name. */
static const graft_size_statement *statement_on(const graft_graph *graph, graft_string name, bool is_range) {
    const graft_size_statement *statement = graph->sizes;
    while (statement && (statement->port.node.raw || !statement->value.size != is_range ||
                         !graft_string_equal(statement->name, name)))
        statement = statement->earlier;
    return statement;
}

static graft_expr read_size(graft_eval *e, graft_string text, bool adds_names, uint32_t depth);

static graft_expr size_named(graft_eval *e, graft_string name, bool adds_names, uint32_t depth) {
    graft_shapes *shapes = e->shapes;
    const graft_size_statement *value = statement_on(e->graph, name, false),
                               *range = statement_on(e->graph, name, true);
    if (value)
        return depth < GRAFT_MAX_EXPR_DEPTH ? read_size(e, value->value, true, depth + 1) : GRAFT_UNKNOWN;
    uint32_t symbol = graft_symbol_find(&e->pool->names, name);
    if (symbol || !adds_names)
        return symbol && symbol <= shapes->named_sizes.count ? shapes->named_sizes.items[symbol - 1]
                                                             : GRAFT_UNKNOWN;
    graft_expr size = graft_named_symbol(
        e->pool, name, range ? (graft_bounds){range->low, range->high} : (graft_bounds){0, INT64_MAX});
    e->pool->out_of_memory |= !GRAFT_PUSH(&shapes->arena, &shapes->named_sizes, size);
    return size;
}

typedef struct size_reader {
    graft_eval *e;
    bool adds_names;
    uint32_t depth;
} size_reader;

static graft_expr resolve(graft_expr_reader *reader, graft_string name) {
    const size_reader *r = reader->user;
    graft_expr size = size_named(r->e, name, r->adds_names, r->depth);
    reader->failed |= !size;
    return size;
}

static graft_expr read_size(graft_eval *e, graft_string text, bool adds_names, uint32_t depth) {
    graft_expr_reader reader = {e->pool, text, resolve, &(size_reader){e, adds_names, depth}};
    graft_expr size = graft_read_expr(&reader);
    return graft_string_trim(reader.rest).size ? GRAFT_UNKNOWN : size;
}

graft_expr graft_stated_size(graft_eval *e, graft_string name) {
    bool is_input = e->shapes->reading != GRAFT_READING_OTHER;
    if (graft_is_unknown_size(name))
        return GRAFT_UNKNOWN;
    if (graft_is_identifier(name) || graft_symbol_find(&e->pool->names, name) ||
        statement_on(e->graph, name, false))
        return size_named(e, name, is_input, 0);
    if (e->shapes->reading == GRAFT_READING_NAMES)
        return GRAFT_UNKNOWN;
    /* "past+sequence" is a sum only if those are sizes of inputs too; "batch-size" is a name. */
    graft_expr size = read_size(e, name, false, 0);
    return size && graft_bounds_of(e->pool, size).high >= 0 ? size : size_named(e, name, is_input, 0);
}

const graft_fact *graft_stated_fact(graft_eval *e, graft_port port, bool is_input) {
    const graft_graph *graph = e->graph;
    const graft_shape_format *format = graft_shape_format_of(graph);
    if (format && format->stated) {
        bool lists_names = e->shapes->reading == GRAFT_READING_NAMES;
        e->shapes->reading = lists_names ? GRAFT_READING_NAMES
                             : is_input  ? GRAFT_READING_INPUT
                                         : GRAFT_READING_OTHER;
        return format->stated(e, port);
    }
    graft_tensor tensor = {.shape.rank = -1};
    if (e->shapes->status == GRAFT_OK) /* After a failure, the dialect is asked nothing more. */
        graft_shapes_note_status(e->shapes,
                                 graft_port_shape(graph, port, e->scratch, &tensor.shape, e->shapes->error));
    return graft_fact_of_tensor(e, &tensor, 0);
}

const graft_fact *graft_fact_from_caller(graft_eval *e, graft_port port) {
    uint32_t index = graft_tuple_find(&e->shapes->stated_ports, (graft_tuple){port.node.raw, port.index});
    const graft_size_statement *statement = index ? e->shapes->statements.items[index - 1] : NULL;
    if (!statement)
        return NULL;
    graft_new_fact out = graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, statement->rank);
    for (int32_t axis = 0; axis < out.fact->rank; axis++) {
        graft_string text = statement->sizes[axis];
        if (!graft_is_unknown_size(text))
            out.dims[axis] = graft_symbol_find(&e->pool->names, text) ? size_named(e, text, true, 0)
                                                                      : read_size(e, text, true, 0);
    }
    return out.fact;
}

graft_expr graft_unnamed_size(graft_eval *e, graft_port input, int32_t axis) {
    graft_symbol_key key = {0, input.node.raw, (uint32_t)axis, input.index, {0, INT64_MAX}};
    return graft_symbol(e->pool, key, GRAFT_FROM_UNNAMED_INPUT);
}

static void place_symbol(graft_shapes *shapes, graft_expr size, graft_port input, int32_t axis) {
    graft_expr_record *record = graft_record_of(&shapes->pool, size);
    if (record->is_placed)
        return;
    record->is_placed = true;
    shapes->pool.out_of_memory |= !GRAFT_PUSH(&shapes->arena, &shapes->input_symbols,
                                              (graft_input_symbol){size, input, (uint32_t)axis});
}

void graft_place_symbols(graft_shapes *shapes, graft_port input, const graft_fact *fact) {
    for (int32_t axis = 0; axis < fact->rank; axis++) {
        graft_expr size = fact->dims[axis];
        if (graft_expr_is(&shapes->pool, size, GRAFT_EXPR_SYMBOL))
            place_symbol(shapes, size, input, axis);
        else
            for (uint32_t i = 0; !(size & 1) && i < shapes->named_sizes.count; i++)
                if (graft_expr_is(&shapes->pool, shapes->named_sizes.items[i], GRAFT_EXPR_SYMBOL) &&
                    graft_depends_on(&shapes->pool, size, shapes->named_sizes.items[i]))
                    place_symbol(shapes, shapes->named_sizes.items[i], input, axis);
    }
}

static void read_statements(graft_shapes *shapes) {
    for (const graft_size_statement *statement = shapes->graph->sizes; statement;
         statement = statement->earlier) {
        shapes->file_is_stale |= statement->outdates_file;
        if (!statement->port.node.raw)
            continue;
        uint32_t index = graft_tuple_intern(&shapes->arena, &shapes->stated_ports,
                                            (graft_tuple){statement->port.node.raw, statement->port.index});
        shapes->pool.out_of_memory |= !index || (index > shapes->statements.count &&
                                                 !GRAFT_PUSH(&shapes->arena, &shapes->statements, statement));
        if (shapes->pool.out_of_memory)
            return;
        shapes->marks.items[statement->port.node.raw] |= GRAFT_SHAPE_STATED;
    }
}

static void read_names(graft_shapes *shapes, uint32_t node) {
    graft_eval e;
    if (!graft_begin_eval(shapes, node, &e))
        return;
    for (uint32_t index = 0; index < e.output_count; index++)
        if (!graft_fact_from_caller(&e, graft_port_at(node, index)))
            graft_stated_fact(&e, graft_port_at(node, index), true);
}

void graft_read_inputs(graft_shapes *shapes) {
    read_statements(shapes);
    shapes->reading = GRAFT_READING_NAMES;
    read_names(shapes, graft_node_in_place(shapes->graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS));
    shapes->reading = GRAFT_READING_OTHER;
}

static bool disagree(const graft_exprs *pool, const graft_fact *stated, const graft_fact *inferred) {
    if (stated->rank < 0 || inferred->rank < 0)
        return false;
    for (int32_t axis = 0; axis < GRAFT_MIN(stated->rank, inferred->rank); axis++)
        if (graft_is_number(pool, stated->dims[axis]) && stated->dims[axis] != inferred->dims[axis] &&
            !(graft_origins_of(pool, inferred->dims[axis]) & GRAFT_FROM_DATA))
            return true;
    return stated->rank != inferred->rank;
}

bool graft_may_trust_stated(graft_eval *e) {
    graft_shapes *shapes = e->shapes;
    /* One stale shape discredits them all. Each node is looked at once, by a cursor over the table. */
    for (; shapes->checked_nodes < e->graph->nodes.count && !shapes->file_is_stale; shapes->checked_nodes++) {
        const graft_node *node = graft_node_at(e->graph, shapes->checked_nodes);
        if (node->region != GRAFT_MAIN || graft_is_rim(node) ||
            node->traits & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_INPUT))
            continue;
        if (node->port_count && !shapes->facts.items[node->first_port])
            break;
        for (uint32_t index = 0; index < node->port_count; index++) {
            graft_port port = graft_port_at(shapes->checked_nodes, index);
            shapes->file_is_stale |=
                disagree(e->pool, graft_stated_fact(e, port, false), graft_fact_of(shapes, port));
        }
    }
    for (uint32_t slot = 0; slot < e->input_count && !shapes->file_is_stale; slot++) {
        graft_port port = graft_node_input(e->graph, graft_node_id_of(e->node), slot);
        if (port.node.raw && !graft_is_model_input(e->graph, port.node.raw) &&
            disagree(e->pool, graft_stated_fact(e, port, false), e->inputs[slot]))
            return false;
    }
    /* What a function states may have been true of one call only. */
    return !shapes->file_is_stale && !e->calls;
}
