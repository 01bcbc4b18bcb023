#include "segment/support/support.h"

#include "analysis/shapes/open_sizes.h"
#include "graph/dialect_flags.h"
#include "graph/op_names.h"

const char *graft_reason_text(graft_reason reason) {
    switch (reason) {
    case GRAFT_REASON_UNSUPPORTED: return "unsupported op";
    case GRAFT_REASON_UNSUPPORTED_BODY: return "runs a body that is not wholly supported";
    case GRAFT_REASON_INPUT: return "an input, which must stay feedable";
    case GRAFT_REASON_READS_FEED: return "an output that reads a fed tensor directly";
    case GRAFT_REASON_UNKNOWN_OP: return "unknown op";
    case GRAFT_REASON_UNKNOWN_TYPE: return "has a tensor of unknown type";
    case GRAFT_REASON_STATEFUL: return "stateful";
    case GRAFT_REASON_REF: return "touches a ref edge";
    case GRAFT_REASON_HANDLE: return "gives a resource handle; checkpoint variables are not constants";
    case GRAFT_REASON_CONTROL_FLOW: return "control flow";
    case GRAFT_REASON_TANGLED_LOOP: return "a loop of this graph depends on its own result";
    case GRAFT_REASON_IMMOVABLE: return "would not work inside a function";
    case GRAFT_REASON_HELD: return "the model file refers to this node";
    case GRAFT_REASON_ALREADY_DONE: return "made by an earlier partition";
    case GRAFT_REASON_NOT_NEEDED: return "not needed for the declared outputs";
    case GRAFT_REASON_CONSTANT: return "constant, and no one segment has all its readers";
    case GRAFT_REASON_COPIED: return "small constant, copied into the segments that read it";
    case GRAFT_REASON_TRIVIAL: return "identity or no-op with no segment to join";
    case GRAFT_REASON_TOO_SMALL: return "its segment is below the minimum size";
    case GRAFT_REASON_TOO_LARGE: return "it alone, or its group, is above the maximum size";
    case GRAFT_REASON_LIMIT: return "outside the back end's limits";
    case GRAFT_REASON_UNKNOWN_SHAPE: return "a shape that the back end asks about is unknown";
    case GRAFT_REASON_PINNED: return "pinned to the host, or to a back end that cannot take it";
    case GRAFT_REASON_GROUP: return "its group, quantized unit or tensor list cannot all go into one segment";
    case GRAFT_REASON_GROUP_CYCLE:
        return "a path leaves its group and comes back through a node that cannot join";
    case GRAFT_REASON_INPUT_VETO: return "reads a tensor that may not enter a segment";
    case GRAFT_REASON_OUTPUT_VETO: return "gives a tensor that may not leave a segment";
    case GRAFT_REASON_SEGMENT_VETO: return "the back end refused its segment";
    case GRAFT_REASON_NOT_SELECTED: return "the selector did not take it";
    case GRAFT_REASON_NOT_BEST: return "its segment is not among the best that are kept";
    case GRAFT_REASON_ANNOTATED: return "has its own gradient or a compiler's mark, which a call would hide";
    case GRAFT_REASON_BYPASSED: return "a custom gradient goes round it";
    case GRAFT_REASON_ROUNDING: return "in a call, a gradient would pass through its integers";
    case GRAFT_REASON_SLOWER: return "the whole is faster with it on the host";
    }
    return "";
}

static graft_reason reason_in_traits(uint32_t traits) {
    static const struct {
        uint32_t traits;
        graft_reason reason;
    } rules[] = {
        {GRAFT_TRAIT_MARKED, GRAFT_REASON_ALREADY_DONE},
        {GRAFT_TRAIT_INPUT, GRAFT_REASON_INPUT},
        {GRAFT_TRAIT_UNKNOWN, GRAFT_REASON_UNKNOWN_OP},
        {GRAFT_TRAIT_STATEFUL | GRAFT_TRAIT_BLOCKING, GRAFT_REASON_STATEFUL},
        {GRAFT_FLOW_TRAITS, GRAFT_REASON_CONTROL_FLOW},
        {GRAFT_TRAIT_IMMOVABLE | GRAFT_TRAIT_IMPLICIT, GRAFT_REASON_IMMOVABLE},
        {GRAFT_TRAIT_HELD, GRAFT_REASON_HELD},
    };
    for (size_t i = 0; traits && i < GRAFT_COUNT(rules); i++)
        if (traits & rules[i].traits)
            return rules[i].reason == GRAFT_REASON_IMMOVABLE && traits & GRAFT_TRAIT_FENCE
                       ? GRAFT_REASON_ANNOTATED
                       : rules[i].reason;
    return 0;
}

/* A random stream would start again in each copy of the function. State that is found by a string, as old
 * handles are, belongs to the run that made it, and a call is a run of its own. */
static bool call_can_hold(const graft_graph *graph, uint32_t id, uint32_t traits) {
    graft_node_id node = {id};
    graft_type first_input = graft_port_type(graph, graft_node_input(graph, node, 0)),
               first_output = graft_port_type(graph, graft_output_of(node, 0));
    if (traits & (GRAFT_TRAIT_BLOCKING | GRAFT_TRAIT_RANDOM))
        return false;
    return first_input == GRAFT_TYPE_RESOURCE ||
           (first_input != GRAFT_TYPE_STRING && first_output != GRAFT_TYPE_STRING);
}

/* A ref cannot cross a call, and nor can a tensor whose type the call would have to state but nobody knows.
 */
static void exclude_by_output_types(const graft_graph *graph, uint32_t id, graft_support *support) {
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t index = 0; index < node->port_count; index++) {
        graft_type type = graph->ports.items[node->first_port + index].type;
        if (type == GRAFT_TYPE_RESOURCE)
            graft_exclude(support, id, GRAFT_REASON_HANDLE);
        if (!(type & GRAFT_TYPE_REF) && (type || !graft_calls_need_types(graph)))
            continue;
        graft_reason reason = type ? GRAFT_REASON_REF : GRAFT_REASON_UNKNOWN_TYPE;
        graft_exclude(support, id, reason);
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            graft_exclude(support, graph->edges.items[edge].to, reason);
    }
}

static void mark_listed(const graft_graph *graph, const char *list, uint32_t bit, bool listed,
                        uint32_t *by_op) {
    graft_string rest = graft_str(list), op;
    while (graft_string_split(&rest, ',', &op)) {
        uint32_t *bits = &by_op[graft_find_op(graph, graft_string_trim(op))];
        *bits = listed ? *bits | bit : *bits & ~bit;
    }
}

static uint32_t *backends_by_op(const graft_graph *graph, const graft_settings *settings,
                                graft_arena *scratch) {
    uint32_t *by_op;
    if (!GRAFT_ZEROED(scratch, by_op, graph->ops.strings.count + 1))
        return NULL;
    for (size_t i = 0; i < settings->options.backend_count; i++) {
        const graft_backend *backend = &settings->backends[i];
        bool takes_all = !backend->ops && !backend->rule_count;
        for (size_t rule = 0; rule < backend->rule_count; rule++) {
            takes_all |= !strcmp(backend->rules[rule].op, GRAFT_OTHER_OPS);
            by_op[graft_find_op(graph, graft_str(backend->rules[rule].op))] |= 1u << i;
        }
        for (uint32_t op = 0; takes_all && op <= graph->ops.strings.count; op++)
            by_op[op] |= 1u << i;
        mark_listed(graph, backend->ops, 1u << i, true, by_op);
        mark_listed(graph, backend->except, 1u << i, false, by_op);
    }
    by_op[settings->assumed_op] |= 1u << settings->assumed_backend;
    return by_op;
}

bool graft_refuse(graft_support *support, uint32_t node, size_t backend, graft_reason reason,
                  const char *text) {
    if (!(support->backends[node] &= ~(1u << backend)))
        graft_exclude(support, node, reason);
    return support->text[node] ||
           graft_symbol_intern(support->storage, &support->texts, graft_str(text), &support->text[node]);
}

static graft_status ask_supports(const graft_graph *graph, const graft_settings *settings, size_t index,
                                 uint32_t node, bool *takes, const char **reason, graft_error *err) {
    const graft_backend *backend = &settings->backends[index];
    *takes = backend->supports(backend->user, graph, graft_node_id_of(node), reason);
    return graft_blame_node(graph, node, graft_after_backend(graph, settings, index, err), err);
}

static graft_status ask_backend(const graft_graph *graph, const graft_settings *settings, size_t index,
                                graft_support *support, graft_error *err) {
    for (uint32_t id = 1; settings->backends[index].supports && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        const char *reason = NULL;
        bool takes = true;
        if (support->backends[id] >> index & 1 && !(node->traits & GRAFT_TRAIT_CONSTANT) &&
            (node->op != settings->assumed_op || index != settings->assumed_backend))
            GRAFT_TRY(ask_supports(graph, settings, index, id, &takes, &reason, err));
        GRAFT_NEED(takes || graft_refuse(support, id, index, GRAFT_REASON_UNSUPPORTED, reason));
    }
    return GRAFT_OK;
}

/* A node that runs other regions goes only where all of their nodes could. */
static bool restrict_callers(const graft_graph *graph, const graft_call_graph *calls, graft_arena *scratch,
                             graft_support *support) {
    uint32_t *lacking;
    if (!GRAFT_ZEROED(scratch, lacking, graph->regions.count))
        return false;
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (!(graft_node_at(graph, id)->traits & GRAFT_TRAIT_IMPLICIT))
            lacking[graft_node_at(graph, id)->region] |= ~support->backends[id];
    lacking[0] = UINT32_MAX;
    GRAFT_EACH_REGION (region, graph)
        if (graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN)
            lacking[region] = UINT32_MAX;
    if (!graft_spread_to_callers(graph, calls, lacking, scratch))
        return false;
    for (uint32_t i = 0; i < calls->calls.count; i++) {
        graft_call call = calls->calls.items[i];
        if (!(support->backends[call.node] &= ~lacking[call.region]))
            graft_exclude(support, call.node, GRAFT_REASON_UNSUPPORTED_BODY);
    }
    return true;
}

static void classify_node(const graft_graph *graph, const graft_settings *settings, uint32_t id,
                          uint32_t traits, uint32_t listed, graft_support *support) {
    const graft_node *node = graft_node_at(graph, id);
    graft_reason reason = node->region ? reason_in_traits(traits) : GRAFT_REASON_IMMOVABLE;
    if (reason == GRAFT_REASON_STATEFUL && (listed &= settings->stateful_backends) &&
        call_can_hold(graph, id, traits))
        reason = reason_in_traits(traits & ~(uint32_t)GRAFT_TRAIT_STATEFUL);
    if (traits & ~support->region_traits[node->region])
        support->region_traits[node->region] |= traits;
    if (reason == GRAFT_REASON_ALREADY_DONE && traits & GRAFT_TRAIT_CALL)
        support->earlier_calls++;
    /* A node's own reason says more than one that an edge gave it. */
    support->reason[id] = reason ? (uint8_t)reason : support->reason[id];
    support->backends[id] = support->reason[id] ? 0 : traits & GRAFT_TRAIT_CONSTANT ? UINT32_MAX : listed;
    exclude_by_output_types(graph, id, support);
    if (!support->backends[id])
        graft_exclude(support, id, GRAFT_REASON_UNSUPPORTED);
}

/* A type that is unknown because the model lacks an attribute is a fault of the model, if it costs a back end
 * a node. */
static graft_status check_untyped(const graft_graph *graph, const uint32_t *by_op,
                                  const graft_support *support, graft_error *err) {
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (support->reason[id] == GRAFT_REASON_UNKNOWN_TYPE && by_op[graft_node_at(graph, id)->op])
            GRAFT_TRY(graft_blame_node(graph, id, graft_check_op(graph, id, err), err));
    return GRAFT_OK;
}

graft_status graft_find_support(const graft_graph *graph, const graft_call_graph *calls,
                                const graft_settings *settings, graft_arena *storage, graft_arena *scratch,
                                graft_support *support, graft_error *err) {
    uint32_t count = graph->nodes.count, *by_op = backends_by_op(graph, settings, scratch);
    *support = (graft_support){.storage = storage};
    GRAFT_NEED(by_op && GRAFT_ALLOC(scratch, support->backends, count) &&
               GRAFT_ZEROED(scratch, support->reason, count) &&
               GRAFT_ZEROED(scratch, support->region_traits, graph->regions.count) &&
               (!settings->gives_texts || GRAFT_ZEROED(scratch, support->text, count)));
    support->backends[0] = 0;
    for (uint32_t id = 1; id < count; id++)
        classify_node(graph, settings, id, graft_deep_traits(graph, calls, id),
                      by_op[graft_node_at(graph, id)->op], support);
    uint32_t traits = 0;
    GRAFT_EACH_REGION (region, graph)
        traits |= support->region_traits[region];
    if (!settings->options.standalone &&
        !(graft_region_at(graph, GRAFT_MAIN)->state & GRAFT_REGION_UNTRAINED)) {
        uint32_t cast = graft_symbol_find(&graph->ops, graft_str(graph->dialect.cast_op));
        GRAFT_NEED((traits & GRAFT_ANNOTATED) != GRAFT_ANNOTATED ||
                   graft_exclude_bypassed(graph, scratch, support));
        GRAFT_NEED(!cast || graft_exclude_rounding(graph, cast, scratch, support));
    }
    if (memchr(support->reason, GRAFT_REASON_UNKNOWN_TYPE, count))
        GRAFT_TRY(check_untyped(graph, by_op, support, err));
    for (size_t i = 0; i < settings->options.backend_count; i++) {
        GRAFT_TRY(graft_apply_op_rules(graph, settings, i, scratch, support, err));
        GRAFT_TRY(ask_backend(graph, settings, i, support, err));
    }
    GRAFT_TRY(graft_apply_pins_and_groups(graph, settings, scratch, support, err));
    /* After the pins, by which a caller can keep what is dynamic on the host. */
    for (size_t i = 0; i < settings->options.backend_count; i++)
        if (settings->backends[i].static_shapes)
            GRAFT_TRY(graft_require_static_shapes(graph, settings, i, scratch, support, err));
    GRAFT_NEED(!calls->calls.count || restrict_callers(graph, calls, scratch, support));
    return GRAFT_OK;
}

graft_status graft_ask_backends(graft_node_support *support, uint32_t node, uint32_t *backends,
                                graft_error *err) {
    const graft_graph *graph = support->graph;
    const graft_settings *settings = support->settings;
    if (!support->by_op || support->op_count != graph->ops.strings.count)
        GRAFT_NEED(support->by_op = backends_by_op(graph, settings, support->storage));
    support->op_count = graph->ops.strings.count;
    *backends = reason_in_traits(graft_node_at(graph, node)->traits)
                    ? 0
                    : support->by_op[graft_node_at(graph, node)->op];
    for (size_t i = 0; i < settings->options.backend_count; i++) {
        const graft_backend *backend = &settings->backends[i];
        const char *reason = NULL;
        graft_port open;
        bool takes = *backends >> i & 1;
        if (takes)
            GRAFT_TRY(graft_meets_op_rules(graph, settings, i, node, &takes, err));
        if (takes && backend->static_shapes)
            GRAFT_TRY(graft_shapes_update(settings->shapes, err));
        takes = takes && !(backend->static_shapes &&
                           graft_find_open_tensor(settings->shapes, graft_node_id_of(node), &open));
        if (takes && backend->supports)
            GRAFT_TRY(ask_supports(graph, settings, i, node, &takes, &reason, err));
        if (!takes)
            *backends &= ~(1u << i);
    }
    return GRAFT_OK;
}
