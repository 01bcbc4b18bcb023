/* Folding a node that a rule has made from constants. It is done at once, since a limit may ask that the next
 * node's input be a constant. */
#include "analysis/constants.h"
#include "passes/lower/lowerer.h"
#include "passes/utils/defer.h"

/* A constant that a replacement computes may take this many bytes more than twice those that it reads. */
enum { SPARE_BYTES = 1 << 20 };

static int64_t bytes_of(const graft_lowerer *l, graft_port port) {
    const graft_fact *fact = graft_fact_of(&l->shapes, port);
    int64_t count = graft_count_of(&l->shapes.pool, fact);
    return count < 0 || count > INT32_MAX ? -1 : count * (int64_t)graft_width_of(fact->type);
}

/* Control inputs would be lost with the constants that have them. */
static bool is_foldable(const graft_lowerer *l, uint32_t id) {
    const graft_node *node = graft_node_at(l->graph, id);
    int64_t room = SPARE_BYTES, bytes = node->port_count == 1 ? bytes_of(l, graft_port_at(id, 0)) : -1;
    if (bytes < 0 || node->traits & (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_RANDOM | GRAFT_TRAIT_DEQUANTIZE) ||
        graft_edge_count(node) != node->input_count || !l->graph->dialect.make_node)
        return false;
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port input = graft_edge_source(&graft_edges_of(l->graph, node)[slot]);
        uint32_t constant = graft_constant_behind(l->graph, input);
        uint8_t form = graft_fact_of(&l->shapes, input)->form;
        if (input.node.raw && (!constant || graft_edge_count(graft_node_at(l->graph, constant)) ||
                               (form != GRAFT_BYTES && form != GRAFT_STORED)))
            return false;
        room += 2 * bytes_of(l, input);
    }
    return node->input_count && bytes <= room;
}

static graft_status store(graft_lowerer *l, uint32_t id, const graft_tensor *tensor, graft_error *err) {
    graft_graph *graph = l->graph;
    graft_arena *scratch = &l->evaluator.storage;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t count = node->input_count;
    const graft_edge *inputs = graft_arena_copy(scratch, graft_edges_of(graph, node), count, sizeof *inputs);
    graft_node_spec spec = {sizeof spec, .device = graft_node_device(graph, graft_node_id_of(id))};
    GRAFT_NEED(inputs);
    GRAFT_TRY(graft_constant_spec(graph, l->rewriter.region, tensor, scratch, &spec, err));
    GRAFT_TRY(graft_node_replace(graph, graft_node_id_of(id), &spec, err));
    for (uint32_t slot = 0; slot < count; slot++)
        GRAFT_NEED(!(graft_node_at(graph, inputs[slot].from)->traits & GRAFT_TRAIT_CONSTANT) ||
                   graft_rewriter_drop(&l->rewriter, inputs[slot].from));
    GRAFT_TRY(graft_note_lowering_edits(l, err));
    return graft_shapes_infer_alone(&l->shapes, id, NULL, err);
}

graft_status graft_fold_made_node(graft_lowerer *l, uint32_t id, bool *folded, graft_error *err) {
    graft_evaluator *evaluator = &l->evaluator;
    graft_kernel_facts kernel = {0};
    graft_tensor tensor = {0};
    const graft_recipe *recipe = NULL;
    *folded = false;
    if (!is_foldable(l, id))
        return GRAFT_OK;
    while (l->values.count < l->shapes.facts.count)
        GRAFT_NEED(GRAFT_PUSH(&l->arena, &l->values, NULL));
    evaluator->values = l->values.items;
    GRAFT_TRY(graft_probe_kernel(evaluator, id, &kernel, err));
    graft_status status =
        kernel.exists ? graft_evaluate_port(evaluator, graft_port_at(id, 0), false, &tensor, &recipe, err)
                      : GRAFT_OK;
    *folded = status == GRAFT_OK && tensor.type;
    GRAFT_NEED(!*folded || !recipe || graft_defer_data(l->graph, recipe, &tensor));
    status = *folded ? store(l, id, &tensor, err) : status;
    graft_evaluator_forget(evaluator);
    return status;
}
