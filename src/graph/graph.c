/* A graph as a whole: making it, destroying it, and what it knows. */
#include "base/arguments.h"
#include "graft/rewrite.h"
#include "graph/edit.h"
#include "graph/op_names.h"

static graft_status set_up(graft_graph *graph, const graft_graph_options *options, graft_error *err) {
    graft_arena *arena = &graph->arena;
    GRAFT_TRY(graft_read_options(&graph->dialect, sizeof graph->dialect, options->dialect, err));
    if (!options->dialect)
        graph->dialect = (graft_dialect){sizeof(graft_dialect), "plain", GRAFT_DIALECT_NAMES_NODES};
    graph->dialect_state = options->dialect_state;
    GRAFT_NEED(
        GRAFT_PUSH(arena, &graph->nodes, (graft_node){0}) &&
        GRAFT_PUSH(arena, &graph->edges, (graft_edge){0}) &&
        GRAFT_PUSH(arena, &graph->ports, (graft_port_record){0}) &&
        GRAFT_PUSH(arena, &graph->infos, (graft_port_info){0}) &&
        GRAFT_PUSH(arena, &graph->extras, (graft_node_extra){0}) &&
        GRAFT_PUSH(arena, &graph->regions, (graft_region){0}) &&
        graft_new_region(graph, (graft_region){.kind = GRAFT_REGION_MAIN, .state = GRAFT_REGION_LIVE}));
    return GRAFT_OK;
}

graft_status graft_graph_create(const graft_graph_options *options, graft_graph **out_graph,
                                graft_error *err) {
    GRAFT_REQUIRE(out_graph);
    graft_graph_options settings;
    *out_graph = NULL;
    GRAFT_TRY(graft_read_options(&settings, sizeof settings, options, err));
    GRAFT_TRY(graft_check_allocator(settings.allocator, err));
    graft_graph *graph = graft_new_owner(settings.allocator, sizeof *graph);
    GRAFT_NEED(graph);
    graft_status status = set_up(graph, &settings, err);
    if (status == GRAFT_OK)
        *out_graph = graph;
    else
        graft_graph_destroy(graph);
    return status;
}

void graft_graph_destroy(graft_graph *graph) {
    if (!graph)
        return;
    if (graph->codec && graph->codec->destroy)
        graph->codec->destroy(graph->dialect_state);
    if (graph->release_model)
        graph->release_model(graph->model);
    graft_destroy_owner(graph);
}

const graft_dialect *graft_graph_dialect(const graft_graph *graph) {
    return &graph->dialect;
}

graft_graph_counts graft_graph_count(const graft_graph *graph) {
    graft_graph_counts counts = {0};
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->region && !(node->traits & GRAFT_TRAIT_IMPLICIT)) {
            counts.nodes++;
            uint32_t outermost = node->region;
            while (graft_region_at(graph, outermost)->owner)
                outermost = graft_parent_region(graph, outermost);
            counts.function_nodes += outermost != GRAFT_MAIN;
            counts.data_edges += node->input_count;
            counts.control_edges += node->control_count;
        }
    }
    GRAFT_EACH_REGION (region, graph)
        counts.functions += graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION;
    return counts;
}

graft_string graft_graph_preset(const graft_graph *graph, graft_string name) {
    return graph->dialect.preset ? graph->dialect.preset(graph->dialect_state, name) : (graft_string){0};
}

graft_string graft_graph_known_op(const graft_graph *graph, size_t index) {
    return graph->dialect.known_op ? graph->dialect.known_op(graph->dialect_state, index) : (graft_string){0};
}

enum { LONGEST_RESPELT_OP = 256 };

static graft_string respell(const graft_graph *graph, graft_string op, char room[LONGEST_RESPELT_OP]) {
    return graph->dialect.respell_op && !graft_symbol_find(&graph->ops, op)
               ? graph->dialect.respell_op(graph->dialect_state, op, room, LONGEST_RESPELT_OP)
               : op;
}

uint32_t graft_find_op(const graft_graph *graph, graft_string spelling) {
    char room[LONGEST_RESPELT_OP];
    return graft_symbol_find(&graph->ops, respell(graph, spelling, room));
}

bool graft_graph_knows_op(const graft_graph *graph, graft_string op, graft_string *nearest) {
    char room[LONGEST_RESPELT_OP];
    op = respell(graph, op, room);
    if (graft_symbol_find(&graph->ops, op))
        return true;
    graft_string known;
    for (size_t i = 0; (known = graft_graph_known_op(graph, i)).size; i++)
        if (graft_string_equal(known, op))
            return true;
    if (nearest) {
        graft_nearest search = graft_nearest_to(op);
        for (uint32_t i = 0; i < graph->ops.strings.count; i++)
            graft_nearest_offer(&search, graph->ops.strings.items[i]);
        for (size_t i = 0; (known = graft_graph_known_op(graph, i)).size; i++)
            graft_nearest_offer(&search, known);
        *nearest = search.best;
    }
    return false;
}

graft_status graft_graph_check_op_name(const graft_graph *graph, graft_string op, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE_ITEMS(op.data, op.size);
    graft_string nearest;
    if (graft_find_function(graph, op).raw || graft_graph_knows_op(graph, op, &nearest))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_NOT_FOUND, "\"%.*s\" is not a known op; did you mean \"%.*s\"?",
                      GRAFT_FMT(op), GRAFT_FMT(nearest));
}
