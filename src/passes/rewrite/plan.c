/* The replacement for one match, as data: from the rule's text or from its callback. */
#include "analysis/ops/ops.h"
#include "base/arguments.h"
#include "passes/rewrite/steps.h"

typedef GRAFT_VEC(graft_attr) attr_list;

/* A later attribute of the same name wins. */
static bool put_attr(graft_match *match, attr_list *list, graft_attr attr) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (graft_string_equal(list->items[i].name, attr.name)) {
            list->items[i] = attr;
            return true;
        }
    }
    return GRAFT_PUSH(&match->scratch, list, attr);
}

static graft_status put_template(graft_match *match, const graft_attr_template *template, attr_list *list) {
    graft_error *err = match->err;
    if (template->term.kind == GRAFT_TERM_ALL_ATTRS) {
        const graft_attr *attrs;
        size_t count;
        GRAFT_TRY(graft_node_attrs(match->graph, match->ports[template->term.subject.slot].node,
                                   &match->scratch, &attrs, &count, err));
        for (size_t i = 0; i < count; i++)
            GRAFT_NEED(put_attr(match, list, attrs[i]));
        return GRAFT_OK;
    }
    graft_attr value;
    GRAFT_TRY(graft_evaluate(match, &template->term, &value));
    if (!graft_attr_is_set(&value))
        return template->optional ? GRAFT_OK
                                  : graft_decline(match, 0, "the value for attribute \"%.*s\" is unknown",
                                                  GRAFT_FMT(template->name));
    /* A format's encoding may hold the old name. */
    if (value.kind < GRAFT_ATTR_FUNCTION && value.count && !graft_string_equal(value.name, template->name))
        value.encoded = (graft_string){0};
    value.name = template->name;
    GRAFT_NEED(put_attr(match, list, value));
    return GRAFT_OK;
}

graft_status graft_plan_attrs(graft_match *match, const graft_attr_templates *templates,
                              graft_node_spec *spec) {
    graft_error *err = match->err;
    attr_list list = {.capacity = templates->count};
    GRAFT_NEED(GRAFT_ALLOC(&match->scratch, list.items, list.capacity));
    for (uint32_t i = 0; i < templates->count; i++)
        GRAFT_STEP(match, put_template(match, &templates->items[i], &list));
    spec->attrs = list.items;
    spec->attr_count = list.count;
    return GRAFT_OK;
}

static bool plan_node(graft_match *match, graft_node_spec spec, graft_node_id *id) {
    *id = graft_node_id_of(GRAFT_PLANNED | match->plan.added.count);
    return GRAFT_PUSH(&match->scratch, &match->plan.added, spec);
}

static bool plan_forward(graft_match *match, uint32_t node, const graft_port *ports, size_t count) {
    graft_forward forward = {node, (uint32_t)count,
                             graft_arena_copy(&match->scratch, ports, count, sizeof *ports)};
    return forward.targets && GRAFT_PUSH(&match->scratch, &match->plan.forwards, forward);
}

/* False if the type cannot hold one of the items. */
static bool convert_items(const graft_attr *value, graft_type type, char *bytes) {
    bool is_real = value->kind == GRAFT_ATTR_FLOAT;
    graft_type from = is_real ? GRAFT_TYPE_FLOAT32 : GRAFT_TYPE_INT64;
    for (size_t i = 0; i < value->count; i++) {
        graft_scalar item = graft_load_scalar(from, value->as.items, i), converted;
        if (!graft_convert(from, type, item, &converted))
            return false;
        graft_store_scalar(type, bytes, i, converted);
        converted = graft_load_scalar(type, bytes, i);
        if (graft_kind_of_type(type) != GRAFT_FLOAT &&
            (is_real ? (double)converted.integer != item.real : converted.integer != item.integer))
            return false;
    }
    return true;
}

/* Unless told, a float has the root's type if that is a float's. */
static graft_status plan_constant(graft_match *match, const graft_terms *terms, graft_port *port) {
    graft_error *err = match->err;
    const graft_graph *graph = match->graph;
    graft_type of_root = graft_port_type(graph, graft_port_at(match->nodes[0], 0));
    graft_attr value, type = {0};
    GRAFT_TRY(graft_evaluate(match, &terms->items[0], &value));
    if (terms->count > 1)
        GRAFT_TRY(graft_evaluate(match, &terms->items[1], &type));
    struct {
        graft_tensor tensor;
        int64_t count;
    } * made;
    char *bytes;
    GRAFT_NEED(GRAFT_ZEROED(&match->scratch, made, 1) &&
               (bytes = graft_arena_alloc(&match->scratch, value.count, sizeof(graft_scalar))));
    made->count = (int64_t)value.count;
    made->tensor.type =
        terms->count > 1 ? (type.kind == GRAFT_ATTR_TYPE && type.count ? *type.as.types : GRAFT_TYPE_UNKNOWN)
        : value.kind == GRAFT_ATTR_BOOL                          ? GRAFT_TYPE_BOOL
        : value.kind != GRAFT_ATTR_FLOAT                         ? GRAFT_TYPE_INT64
        : !of_root || graft_kind_of_type(of_root) == GRAFT_FLOAT ? of_root
                                                                 : GRAFT_TYPE_FLOAT32;
    if (!graft_attr_is_set(&value) || value.kind > GRAFT_ATTR_FLOAT ||
        !graft_kind_of_type(made->tensor.type) || !graph->dialect.make_node ||
        !convert_items(&value, made->tensor.type, bytes))
        return graft_decline(match, 0, "the value of a constant is unknown, or does not fit its type");
    made->tensor.shape = (graft_shape){value.is_list, &made->count};
    made->tensor.data = (graft_string){bytes, value.count * graft_width_of(made->tensor.type)};
    graft_node_spec spec = {sizeof spec, .name = GRAFT_S("constant")};
    GRAFT_TRY(
        graft_constant_spec(graph, match->rewriter->region, &made->tensor, &match->scratch, &spec, err));
    port->index = 0;
    GRAFT_NEED(plan_node(match, spec, &port->node));
    return GRAFT_OK;
}

/* Optional inputs at the end that are left out take no slot. */
static graft_status plan_inputs(graft_match *match, const graft_rule_operands *operands,
                                graft_node_spec *spec) {
    graft_error *err = match->err;
    GRAFT_VEC(graft_port) ports = {0};
    size_t most = GRAFT_MAX_RULE_ITEMS;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        most += graft_node_at(match->graph, match->nodes[i])->input_count;
    for (uint32_t i = 0; i < operands->count; i++) {
        graft_rule_operand operand = operands->items[i];
        graft_port port =
            operand.kind == GRAFT_NAME_IGNORED ? (graft_port){0} : graft_port_of(match, operand);
        if (operand.kind != GRAFT_NAME_REST) {
            bool is_left_out = operand.kind == GRAFT_NAME_VARIABLE && !port.node.raw;
            if (is_left_out && graft_default_of(match->rule, operand.slot))
                GRAFT_STEP(match, plan_constant(match, graft_default_of(match->rule, operand.slot), &port));
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &ports, port));
            spec->input_count = is_left_out && !port.node.raw ? spec->input_count : ports.count;
            continue;
        }
        const graft_node *node = graft_node_at(match->graph, port.node.raw);
        bool is_front = match->rule->front_slots >> operand.slot & 1;
        uint32_t end = is_front ? port.index : graft_own_input_count(match->graph, node);
        port.index = is_front ? 0 : port.index;
        for (const graft_edge *edges = graft_edges_of(match->graph, node); port.index < end; port.index++)
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &ports, graft_edge_source(&edges[port.index])));
        spec->input_count = ports.count;
        if (ports.count > most)
            return graft_fail(err, GRAFT_ERR_LIMIT, "a node would gain more than %d inputs",
                              GRAFT_MAX_RULE_ITEMS);
    }
    spec->inputs = ports.items;
    return GRAFT_OK;
}

static graft_status plan_action(graft_match *match, const graft_action *action) {
    graft_error *err = match->err;
    if (action->kind == GRAFT_ACTION_CONSTANT)
        return plan_constant(match, &action->constant, &match->ports[action->slot]);
    graft_port *named = &match->ports[action->slot];
    graft_node_spec spec = {sizeof spec, action->op, action->name, action->device,
                            .output_count = action->output_count};
    if (action->op_is_prefix) {
        graft_string op = graft_op_of(match->graph, graft_node_at(match->graph, match->nodes[0]));
        char *text = graft_arena_alloc(&match->scratch, action->op.size + op.size, 1);
        GRAFT_NEED(text);
        memcpy((char *)memcpy(text, action->op.data, action->op.size) + action->op.size, op.data, op.size);
        spec.op = (graft_string){text, action->op.size + op.size};
    }
    if (action->op_like.kind == GRAFT_NAME_MATCHED)
        spec.op = graft_node_op(match->graph, match->ports[action->op_like.slot].node);
    GRAFT_STEP(match, plan_inputs(match, &action->inputs, &spec));
    bool shared = action->kind == GRAFT_ACTION_REPLACE && action->by_attrs && match->memo;
    match->plan.root_is_shared |= shared;
    if (!shared || !graft_memo_of(match, match->memo)->op)
        GRAFT_STEP(match, graft_plan_attrs(match, &action->attrs, &spec));
    switch (action->kind) {
    case GRAFT_ACTION_ADD:
        named->index = 0;
        GRAFT_NEED(plan_node(match, spec, &named->node));
        break;
    case GRAFT_ACTION_REPLACE: match->plan.root = spec; break;
    case GRAFT_ACTION_FORWARD:
        GRAFT_NEED(plan_forward(match, named->node.raw, spec.inputs, spec.input_count));
        break;
    default:
        for (size_t i = 0; i < spec.attr_count; i++)
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &match->plan.settings,
                                  (graft_setting){named->node.raw, spec.attrs[i]}));
    }
    return GRAFT_OK;
}

static bool root_is_planned(const graft_match *match) {
    return match->plan.root.op.size || match->plan.forwards.count;
}

/* Plans the actions with the root's name standing for one output, and gives what takes that output's place.
 */
static graft_status plan_output(graft_match *match, uint32_t index, graft_port *target) {
    const graft_rule *rule = match->rule;
    graft_port *root = &match->ports[rule->nodes.items[0].slot];
    for (uint32_t i = 0; i < rule->actions.count; i++) {
        graft_action action = rule->actions.items[i];
        action.kind = action.kind == GRAFT_ACTION_REPLACE ? GRAFT_ACTION_ADD : action.kind;
        *root = graft_port_at(match->nodes[0], index);
        graft_status status = plan_action(match, &action);
        if (status == GRAFT_OK && match->accepted && action.slot == rule->nodes.items[0].slot)
            *target = action.kind == GRAFT_ACTION_ADD
                          ? *root
                          : *match->plan.forwards.items[--match->plan.forwards.count].targets;
        *root = graft_port_at(match->nodes[0], 0);
        GRAFT_STEP(match, status);
    }
    return GRAFT_OK;
}

/* An output that nothing can see gets no nodes of its own. */
static graft_status plan_each_output(graft_match *match) {
    graft_error *err = match->err;
    uint32_t root = match->nodes[0], count = graft_node_at(match->graph, root)->port_count;
    bool is_fetched = graft_site_of(match->rewriter, root)->flags & GRAFT_SITE_FETCHED;
    graft_port *targets, any = {0};
    GRAFT_NEED(GRAFT_ZEROED(&match->scratch, targets, count));
    for (uint32_t index = 0; index < count; index++) {
        if (is_fetched || graft_first_reader(match->graph, graft_port_at(root, index)).node.raw) {
            GRAFT_STEP(match, plan_output(match, index, &targets[index]));
            any = targets[index];
        }
    }
    if (!any.node.raw)
        return graft_decline(match, root, "has no output that is read");
    for (uint32_t index = 0; index < count; index++)
        targets[index] = targets[index].node.raw ? targets[index] : any;
    GRAFT_NEED(plan_forward(match, root, targets, count));
    return GRAFT_OK;
}

graft_status graft_plan_replacement(graft_match *match) {
    const graft_rule *rule = match->rule;
    match->plan = (graft_replacement){0};
    if (rule->is_per_output)
        return plan_each_output(match);
    for (uint32_t i = 0; i < rule->actions.count; i++)
        GRAFT_STEP(match, plan_action(match, &rule->actions.items[i]));
    if (!rule->replace)
        return GRAFT_OK;
    match->planning = true;
    graft_status status = GRAFT_CALL_BACK(
        match->err, rule->replace->run(rule->replace->user, match, &match->accepted, match->err));
    match->planning = false;
    GRAFT_TRY(status);
    if (!match->accepted)
        return graft_decline(match, 0, "the replacement's callback declined");
    return root_is_planned(match) ? GRAFT_OK
                                  : graft_fail(match->err, GRAFT_ERR_ARGUMENT,
                                               "the callback accepted, but planned nothing for the root");
}

/* ---- For callbacks ---- */

/* Reading only these is what rules out cycles, and tensors of another branch or frame. */
static bool is_within_reach(const graft_match *match, graft_port port) {
    if (port.node.raw & GRAFT_PLANNED)
        return (port.node.raw & ~GRAFT_PLANNED) < match->plan.added.count;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++) {
        const graft_node *node = graft_node_at(match->graph, match->nodes[i]);
        if (port.node.raw == match->nodes[i])
            return i > 0;
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            if (graft_port_equal(graft_edge_source(&graft_edges_of(match->graph, node)[slot]), port))
                return true;
    }
    return false;
}

static graft_status check_call(const graft_match *match, const graft_port *inputs, size_t count,
                               bool may_be_empty, graft_error *err) {
    GRAFT_REQUIRE_ITEMS(inputs, count);
    if (!match->planning || root_is_planned(match))
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "only a replacement callback may plan nodes, and the root comes last");
    for (size_t i = 0; i < count; i++)
        if (inputs[i].node.raw ? !is_within_reach(match, inputs[i]) : !may_be_empty)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "input %zu is not a tensor that the match may read",
                              i);
    return GRAFT_OK;
}

static graft_status keep_spec(graft_match *match, const graft_node_spec *given, graft_node_spec *spec,
                              graft_error *err) {
    graft_arena *scratch = &match->scratch;
    GRAFT_TRY(graft_read_options(spec, sizeof *spec, given, err));
    GRAFT_TRY(check_call(match, spec->inputs, spec->input_count, true, err));
    if (!spec->op.size || spec->control_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a planned node needs an op, and takes no control inputs");
    GRAFT_REQUIRE_ITEMS(spec->attrs, spec->attr_count);
    graft_attr *attrs = graft_arena_copy(scratch, spec->attrs, spec->attr_count, sizeof *attrs);
    spec->attrs = attrs;
    spec->inputs = graft_arena_copy(scratch, spec->inputs, spec->input_count, sizeof *spec->inputs);
    GRAFT_NEED(attrs && spec->inputs && graft_string_keep(scratch, &spec->op) &&
               graft_string_keep(scratch, &spec->name) && graft_string_keep(scratch, &spec->device));
    GRAFT_NEED(!spec->output_types ||
               (spec->output_types =
                    graft_arena_copy(scratch, spec->output_types, spec->output_count, sizeof(graft_type))));
    for (size_t i = 0; i < spec->attr_count; i++) {
        GRAFT_TRY(graft_check_attr(&attrs[i], err));
        GRAFT_NEED(graft_attr_keep(match->graph, &attrs[i]));
    }
    return GRAFT_OK;
}

graft_status graft_match_add(graft_match *match, const graft_node_spec *spec, graft_node_id *out_node,
                             graft_error *err) {
    GRAFT_REQUIRE(out_node);
    graft_node_spec kept;
    GRAFT_TRY(keep_spec(match, spec, &kept, err));
    kept.name = kept.name.size ? kept.name : GRAFT_S("new");
    kept.output_count = GRAFT_MAX(kept.output_count, (size_t)!kept.output_types);
    GRAFT_NEED(plan_node(match, kept, out_node));
    return GRAFT_OK;
}

graft_status graft_match_replace(graft_match *match, const graft_node_spec *spec, graft_error *err) {
    graft_node_spec kept;
    GRAFT_TRY(keep_spec(match, spec, &kept, err));
    match->plan.root = kept;
    return GRAFT_OK;
}

graft_status graft_match_forward(graft_match *match, const graft_port *ports, size_t count,
                                 graft_error *err) {
    uint32_t expected = match->rule->nodes.items[0].output_count;
    GRAFT_TRY(check_call(match, ports, count, false, err));
    if (count != expected)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the root has %u outputs in the pattern, not %zu",
                          expected, count);
    GRAFT_NEED(plan_forward(match, match->nodes[0], ports, count));
    return GRAFT_OK;
}
