/* Binding a pattern to nodes. It backtracks over operand orders and over the readers of a tensor, so a match
 * that a condition or a safety check turns down does not hide another. */
#include "passes/rewrite/steps.h"

#include <stdarg.h>
#include <stdio.h>

/* Each commutative node can double the orders to try. */
enum { MOST_SWAPS = 1 << 20 };
/* Each reader of a tensor could search all the others. */
enum { MOST_SIBLINGS = 256 };
/* Past these, a value is unknown. */
enum { DEEPEST_INFERENCE = 24, MOST_INFERENCES = 256 };

void graft_match_init(graft_match *match, graft_rewriter *rewriter, graft_error *err) {
    *match = (graft_match){rewriter, rewriter->graph, .err = err};
    graft_arena_init(&match->scratch, rewriter->arena->allocator);
}

graft_status graft_decline(graft_match *match, uint32_t node, const char *format, ...) {
    match->accepted = false;
    if (!match->explains || match->progress < match->best_progress)
        return GRAFT_OK;
    match->best_progress = match->progress + 1;
    char text[sizeof match->reason.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    graft_string label = graft_node_label(match->graph, graft_node_id_of(node)),
                 op = graft_node_op(match->graph, graft_node_id_of(node));
    if (node)
        graft_fail(&match->reason, GRAFT_OK, "node \"%.*s\" (%.*s) %s", GRAFT_FMT(label), GRAFT_FMT(op),
                   text);
    else
        graft_fail(&match->reason, GRAFT_OK, "%s", text);
    return GRAFT_OK;
}

static bool has_op(const graft_match *match, const graft_pattern_node *pattern, const graft_node *node) {
    uint32_t symbol = match->rewriter->op_symbols.items[node->op];
    for (uint32_t i = 0; i < pattern->ops.count; i++)
        if (pattern->ops.items[i] == symbol)
            return true;
    return !pattern->ops.count;
}

static bool bind_operand(graft_match *match, graft_rule_operand operand, graft_port port, uint64_t *bound) {
    if (operand.kind == GRAFT_NAME_IGNORED)
        return true;
    if (*bound >> operand.slot & 1)
        return graft_port_equal(graft_port_of(match, operand), port);
    if ((!port.node.raw && !(match->rule->optional_slots >> operand.slot & 1)) ||
        (operand.kind == GRAFT_NAME_MATCHED && port.index != operand.index))
        return false;
    *bound |= UINT64_C(1) << operand.slot;
    match->ports[operand.slot] = graft_port_at(port.node.raw, port.index - operand.index);
    return true;
}

static graft_status finish(graft_match *match) {
    graft_error *err = match->err;
    match->memo = 0;
    GRAFT_NEED((match->rule->result.count && !match->rule->conditions.count) || graft_recall(match));
    GRAFT_STEP(match, graft_check_conditions(match));
    if (match->rule->result.count) {
        graft_attr value;
        GRAFT_TRY(graft_evaluate(match, match->rule->result.items, &value));
        match->inferred = value;
        match->accepted = graft_attr_is_set(&value);
        return GRAFT_OK;
    }
    GRAFT_STEP(match, graft_plan_replacement(match));
    match->progress++;
    return graft_check_replacement(match);
}

static graft_status match_from(graft_match *match, uint32_t step, uint64_t bound);

/* The operands that each stand for one input. */
static uint32_t count_single(const graft_pattern_node *pattern) {
    return pattern->inputs.count - pattern->open_ended - pattern->open_fronted;
}

/* Those operands take the inputs from `first` on. */
static graft_status match_inputs(graft_match *match, uint32_t step, uint32_t first, bool swapped,
                                 uint64_t bound) {
    const graft_pattern_node *pattern = &match->rule->nodes.items[step];
    uint32_t id = match->nodes[step], fixed = count_single(pattern);
    const graft_node *node = graft_node_at(match->graph, id);
    const graft_edge *edges = graft_edges_of(match->graph, node);
    const graft_rule_operand *operands = pattern->inputs.items;
    uint32_t given = pattern->optional_count ? graft_own_input_count(match->graph, node) : UINT32_MAX;
    if (pattern->open_fronted)
        bind_operand(match, *operands++, graft_port_at(id, first), &bound);
    match->progress = 2 * step + 1;
    for (uint32_t i = 0; i < fixed; i++)
        if (!bind_operand(match, operands[i],
                          i < given ? graft_edge_source(&edges[first + (i ^ swapped)]) : (graft_port){0},
                          &bound))
            return graft_decline(match, id, "has another tensor as input %u than \"%.*s\" asks for",
                                 first + (i ^ swapped), GRAFT_FMT(pattern->name));
    if (pattern->open_ended)
        bind_operand(match, operands[fixed], graft_port_at(id, first + fixed), &bound);
    return match_from(match, step + 1, bound);
}

static graft_status count_try(graft_match *match) {
    return ++match->tries > MOST_SWAPS
               ? graft_fail(match->err, GRAFT_ERR_LIMIT, "more than %d orders of operands to try", MOST_SWAPS)
               : GRAFT_OK;
}

static graft_status match_node(graft_match *match, uint32_t step, uint32_t id, uint64_t bound) {
    graft_error *err = match->err;
    const graft_pattern_node *pattern = &match->rule->nodes.items[step];
    const graft_node *node = graft_node_at(match->graph, id);
    uint32_t inputs = graft_own_input_count(match->graph, node);
    uint32_t fixed = count_single(pattern);
    match->progress = 2 * step;
    GRAFT_NEED(node->op < match->rewriter->op_symbols.count || graft_rewriter_op_use(match->rewriter, id));
    if (step && graft_is_rim(node))
        return graft_decline(match, 0, "\"%.*s\" would lie outside the region", GRAFT_FMT(pattern->name));
    if (!has_op(match, pattern, node))
        return graft_decline(match, id, "has another op than \"%.*s\" asks for", GRAFT_FMT(pattern->name));
    match->progress++;
    if (inputs < fixed - pattern->optional_count || (!pattern->open_ended && inputs > fixed))
        return graft_decline(match, id, "has %u inputs, where \"%.*s\" has %u", inputs,
                             GRAFT_FMT(pattern->name), fixed);
    if (pattern->open_fronted && inputs > MOST_SIBLINGS)
        return graft_decline(match, id, "has more than %d inputs to search", MOST_SIBLINGS);
    for (uint32_t earlier = 0; earlier < step; earlier++)
        if (match->nodes[earlier] == id)
            return graft_decline(match, id, "cannot stand for two nodes of the pattern");
    match->nodes[step] = id;
    match->ports[pattern->slot] = graft_port_at(id, step ? 0 : match->root_output);
    bound |= UINT64_C(1) << pattern->slot;
    GRAFT_TRY(match_inputs(match, step, 0, false, bound));
    for (uint32_t first = 1; pattern->open_fronted && !match->accepted && first + fixed <= inputs; first++) {
        GRAFT_TRY(count_try(match));
        GRAFT_TRY(match_inputs(match, step, first, false, bound));
    }
    if (match->accepted || fixed != 2 || pattern->open_ended || pattern->optional_count ||
        !(pattern->commutative || node->traits & GRAFT_TRAIT_COMMUTATIVE))
        return GRAFT_OK;
    GRAFT_TRY(count_try(match));
    return match_inputs(match, step, 0, true, bound);
}

static graft_status match_from(graft_match *match, uint32_t step, uint64_t bound) {
    const graft_graph *graph = match->graph;
    match->progress = 2 * step;
    if (step == match->rule->nodes.count)
        return finish(match);
    const graft_pattern_node *pattern = &match->rule->nodes.items[step];
    if (!pattern->via)
        return match_node(match, step, match->ports[pattern->slot].node.raw, bound);
    graft_port shared = graft_port_of(match, *pattern->via);
    uint32_t readers = 0;
    for (graft_reader reader = graft_first_reader(graph, shared); reader.node.raw;
         reader = graft_next_reader(graph, reader))
        if (++readers > MOST_SIBLINGS)
            return graft_decline(match, shared.node.raw, "has more than %d readers to search", MOST_SIBLINGS);
    graft_decline(match, shared.node.raw, "has no reader that fits \"%.*s\"", GRAFT_FMT(pattern->name));
    if (!readers)
        return GRAFT_OK;
    GRAFT_EACH_READER (edge, graph, shared) {
        GRAFT_TRY(match_node(match, step, graph->edges.items[edge].to, bound));
        if (match->accepted)
            break;
    }
    return GRAFT_OK;
}

graft_status graft_match_rule(graft_match *match, const graft_rule *rule, uint32_t root) {
    match->rule = rule;
    match->accepted = false;
    match->tries = 0;
    match->counted = NULL;
    graft_status status = match_node(match, 0, root, 0);
    if (status == GRAFT_OK)
        return status;
    graft_error_prepend(match->err, "rule %.*s", GRAFT_FMT(rule->name));
    return graft_blame_node(match->graph, root, status, match->err);
}

static graft_status try_clauses(graft_match *match, uint32_t first, graft_port port, graft_attr *value) {
    const graft_rule *clauses = match->rewriter->rules->clauses.items;
    match->explains = match->accepted = false;
    for (uint32_t i = first; !match->accepted && i < match->rewriter->rules->clauses.count; i++) {
        match->rule = &clauses[i];
        match->root_output = port.index;
        if (graft_string_equal(clauses[i].name, clauses[first].name) &&
            !(port.index && clauses[i].nodes.items[0].ops.count))
            GRAFT_TRY(match_node(match, 0, port.node.raw, 0));
    }
    *value = match->accepted ? match->inferred : (graft_attr){0};
    return GRAFT_OK;
}

/* Matches clauses in the middle of another match, which it then restores. */
static graft_status infer_aside(graft_match *match, uint32_t first_clause, graft_port port,
                                graft_attr *value) {
    graft_port ports[GRAFT_MAX_RULE_NAMES];
    uint32_t nodes[GRAFT_MAX_PATTERN_NODES];
    const graft_rule *rule = match->rule;
    uint32_t progress = match->progress, root_output = match->root_output, memo = match->memo;
    bool explains = match->explains, accepted = match->accepted;
    memcpy(ports, match->ports, rule->slot_count * sizeof *ports);
    memcpy(nodes, match->nodes, rule->nodes.count * sizeof *nodes);
    match->inference_depth++;
    graft_status status = try_clauses(match, first_clause, port, value);
    match->inference_depth--;
    memcpy(match->ports, ports, rule->slot_count * sizeof *ports);
    memcpy(match->nodes, nodes, rule->nodes.count * sizeof *nodes);
    match->rule = rule;
    match->progress = progress;
    match->root_output = root_output;
    match->memo = memo;
    match->explains = explains;
    match->accepted = accepted;
    return status;
}

graft_status graft_infer(graft_match *match, uint32_t first_clause, graft_port port, graft_attr *value) {
    graft_error *err = match->err;
    graft_rewriter *rewriter = match->rewriter;
    port = graft_follow_captures(match->graph, port);
    uint32_t age = graft_site_of(rewriter, port.node.raw)->replacements;
    graft_tuple key = {first_clause + age * rewriter->rules->clauses.count, port.node.raw, port.index};
    uint32_t known = graft_tuple_find(&rewriter->inference_keys, key);
    if (known) {
        *value = rewriter->inferences.items[known - 1];
        return GRAFT_OK;
    }
    match->inferences = match->inference_depth ? match->inferences + 1 : 0;
    match->inference_cut &= match->inference_depth != 0;
    if (match->inference_depth == DEEPEST_INFERENCE || match->inferences > MOST_INFERENCES) {
        match->inference_cut = true;
        return GRAFT_OK;
    }
    GRAFT_TRY(infer_aside(match, first_clause, port, value));
    /* Numbers are remembered, and so is a search that ran to its end and found nothing. */
    if (graft_attr_is_set(value) ? value->kind > GRAFT_ATTR_FLOAT : match->inference_cut)
        return GRAFT_OK;
    graft_attr kept = {.kind = value->kind, .is_list = value->is_list, .count = value->count};
    kept.as.items = graft_arena_copy(&rewriter->region_arena, value->as.items, value->count,
                                     graft_attr_item_size(value->kind));
    GRAFT_NEED(kept.as.items &&
               (known = graft_tuple_intern(&rewriter->region_arena, &rewriter->inference_keys, key)));
    GRAFT_NEED(known <= rewriter->inferences.count ||
               GRAFT_PUSH(&rewriter->region_arena, &rewriter->inferences, kept));
    return GRAFT_OK;
}

const graft_graph *graft_match_graph(const graft_match *match) {
    return match->graph;
}

graft_port graft_match_port(const graft_match *match, const char *name) {
    const graft_rule_operand *operand = graft_find_binding(match->rule, graft_str(name));
    return operand && graft_is_tensor(operand) ? graft_port_of(match, *operand) : (graft_port){0};
}

graft_arena *graft_match_scratch(graft_match *match) {
    return &match->scratch;
}
