/* The analysis's answers to callers. */
#include "analysis/shapes/trial.h"
#include "graph/walk.h"

static graft_size_kind kind_of_size(const graft_exprs *pool, graft_expr size) {
    unsigned origins = graft_origins_of(pool, size);
    return graft_is_number(pool, size) ? GRAFT_SIZE_STATIC
           : origins & GRAFT_FROM_DATA ? GRAFT_SIZE_DYNAMIC
           : origins                   ? GRAFT_SIZE_UNNAMED
                                       : GRAFT_SIZE_SYMBOLIC;
}

graft_size_kind graft_kind_of_shape(const graft_exprs *pool, const graft_fact *fact) {
    if (fact->form == GRAFT_CONTAINER)
        return fact->contents->any ? graft_kind_of_shape(pool, fact->contents->any) : GRAFT_SIZE_STATIC;
    graft_size_kind worst = fact->rank < 0 && graft_is_given(fact) ? GRAFT_SIZE_DYNAMIC : GRAFT_SIZE_STATIC;
    for (int32_t axis = 0; axis < fact->rank; axis++)
        worst = GRAFT_MAX(worst, kind_of_size(pool, fact->dims[axis]));
    return worst;
}

/* The port that had the same value before the function that is being compiled was made. */
static graft_port earlier_port(const graft_graph *graph, const graft_earlier_shapes *earlier,
                               graft_port port) {
    graft_node_id call = {graph->compiled_call};
    if (port.node.raw == graft_node_in_place(graph, graph->compiled_function, GRAFT_AT_ARGUMENTS))
        return earlier->inputs ? earlier->inputs[port.index] : graft_node_input(graph, call, port.index);
    if (port.node.raw == call.raw && earlier->outputs)
        return earlier->outputs[port.index];
    if (port.node.raw >= earlier->shapes->seen_nodes && earlier->inputs)
        for (size_t slot = 0; slot < graft_node_input_count(graph, call); slot++)
            if (graft_port_equal(graft_node_input(graph, call, slot), port))
                return earlier->inputs[slot];
    return port;
}

/* Sets *shapes to the analysis whose pool the fact is from. */
static graft_status find_fact(graft_shapes **shapes, graft_port port, const graft_fact **fact,
                              graft_error *err) {
    const graft_graph *graph = (*shapes)->graph;
    const graft_earlier_shapes *earlier = graph->earlier_shapes;
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    if (port.index >= graft_node_output_count(graph, port.node))
        return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_ARGUMENT, "it has no output %u", port.index);
    graft_port before = earlier ? earlier_port(graph, earlier, port) : port;
    if (earlier && before.node.raw < earlier->shapes->seen_nodes) {
        *shapes = earlier->shapes;
        port = before;
    } else if (earlier && graft_node_traits(graph, port.node) & GRAFT_TRAIT_CONSTANT) { /* A new copy. */
        *shapes = earlier->shapes;
        GRAFT_NEED(graft_shapes_grow_tables(*shapes));
        GRAFT_TRY(graft_shapes_infer_alone(*shapes, port.node.raw, NULL, err));
    } else {
        GRAFT_TRY(graft_shapes_update(*shapes, err));
    }
    *fact = graft_fact_of(*shapes, port);
    return GRAFT_OK;
}

graft_status graft_static_shape(graft_shapes *shapes, graft_port port, graft_arena *storage,
                                graft_shape *shape, graft_error *err) {
    const graft_fact *fact = &graft_unknown_fact;
    GRAFT_TRY(find_fact(&shapes, port, &fact, err));
    GRAFT_NEED(graft_numbers_of(&shapes->pool, fact, storage, shape));
    return GRAFT_OK;
}

static const graft_size *describe_sizes(graft_exprs *pool, graft_list list, int64_t least,
                                        graft_arena *storage) {
    graft_size *sizes = graft_arena_alloc(storage, (size_t)GRAFT_MAX(list.count, 0), sizeof *sizes);
    for (int32_t i = 0; sizes && i < list.count; i++) {
        graft_bounds bounds = graft_bounds_of(pool, list.items[i]);
        graft_buffer text = {storage};
        if (!graft_print_expr(pool, list.items[i], "?", &text))
            return NULL;
        sizes[i] = (graft_size){kind_of_size(pool, list.items[i]), GRAFT_MAX(bounds.low, least), bounds.high,
                                graft_buffer_string(&text)};
    }
    return sizes;
}

graft_status graft_describe_fact(graft_shapes *shapes, const graft_fact *fact, graft_arena *storage,
                                 graft_inferred *out_inferred, graft_error *err) {
    graft_inferred inferred = {0};
    GRAFT_NEED(graft_numbers_of(&shapes->pool, fact, storage, &inferred.shape));
    graft_number_kind kind = graft_kind_of_type(fact->type);
    inferred.type = fact->type;
    GRAFT_NEED(inferred.sizes = describe_sizes(&shapes->pool, graft_dims_of(fact), 0, storage));
    if (kind && kind != GRAFT_FLOAT && (fact->form == GRAFT_BYTES || fact->form == GRAFT_EXPRS) &&
        graft_count_of(&shapes->pool, fact) <= GRAFT_SMALL_TENSOR) {
        graft_eval e = {&shapes->pool, storage, shapes->graph, shapes, .max_elements = GRAFT_SMALL_TENSOR};
        graft_list elements = graft_elements(&e, fact);
        GRAFT_NEED(elements.count >= 0 &&
                   (inferred.elements = describe_sizes(&shapes->pool, elements, INT64_MIN, storage)));
    }
    *out_inferred = inferred;
    return GRAFT_OK;
}

graft_status graft_shapes_of(graft_shapes *shapes, graft_port port, graft_arena *storage,
                             graft_inferred *out_inferred, graft_error *err) {
    GRAFT_REQUIRE(shapes);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_inferred);
    const graft_fact *fact = &graft_unknown_fact;
    GRAFT_TRY(find_fact(&shapes, port, &fact, err));
    return graft_describe_fact(shapes, fact, storage, out_inferred, err);
}

graft_status graft_shapes_input_sizes(graft_shapes *shapes, graft_port port, graft_arena *storage,
                                      const graft_input_size **out_sizes, size_t *out_count,
                                      graft_error *err) {
    GRAFT_REQUIRE(shapes);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_sizes);
    GRAFT_REQUIRE(out_count);
    const graft_fact *fact = &graft_unknown_fact;
    GRAFT_TRY(port.node.raw ? find_fact(&shapes, port, &fact, err) : graft_shapes_update(shapes, err));
    const graft_exprs *pool = &shapes->pool;
    GRAFT_VEC(graft_input_size) sizes = {0};
    for (uint32_t i = 0; i < shapes->input_symbols.count; i++) {
        graft_input_symbol symbol = shapes->input_symbols.items[i];
        graft_input_size size = {
            graft_symbol_text(&pool->names, graft_record_of(pool, symbol.size)->symbol.name), symbol.input,
            symbol.axis};
        bool is_wanted = !port.node.raw;
        for (int32_t axis = 0; axis < fact->rank; axis++)
            is_wanted |= graft_depends_on(pool, fact->dims[axis], symbol.size);
        if (is_wanted && graft_node_exists(shapes->graph, symbol.input.node))
            GRAFT_NEED(graft_string_keep(storage, &size.name) && GRAFT_PUSH(storage, &sizes, size));
    }
    *out_sizes = sizes.items;
    *out_count = sizes.count;
    return GRAFT_OK;
}
