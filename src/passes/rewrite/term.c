/* Computing the values in a rule. */
#include "analysis/constants.h"
#include "base/output.h"
#include "passes/rewrite/steps.h"

static graft_status make_items(graft_match *match, graft_attr_kind kind, const void *items, size_t count,
                               graft_attr *value) {
    graft_error *err = match->err;
    *value = (graft_attr){.kind = kind, .count = count};
    GRAFT_NEED(value->as.items = graft_arena_copy(&match->scratch, items, count, graft_attr_item_size(kind)));
    return GRAFT_OK;
}

/* A negative number is unknown. */
static graft_status make_count(graft_match *match, int64_t number, graft_attr *value) {
    return number < 0 ? GRAFT_OK : make_items(match, GRAFT_ATTR_INT, &number, 1, value);
}

static graft_status evaluate_call(graft_match *match, const graft_term *term, graft_attr *value) {
    graft_attr arguments[GRAFT_MAX_ARGUMENTS];
    const graft_fact *unused;
    for (uint32_t i = 0; i < term->arguments.count; i++) {
        GRAFT_TRY(graft_evaluate_sizes(match, &term->arguments.items[i], &arguments[i]));
        if (!graft_attr_is_set(&arguments[i]) || arguments[i].kind == GRAFT_ATTR_REFERENCE)
            return GRAFT_OK;
    }
    GRAFT_TRY(graft_rewriter_fact(match->rewriter, graft_port_at(match->nodes[0], 0), &unused, match->err));
    return term->function->call(match, arguments, term->function->variant, value);
}

static bool has_listed_op(const graft_graph *graph, graft_node_id node, const graft_attr *ops) {
    bool is_listed = false;
    for (size_t i = 0; ops->kind == GRAFT_ATTR_STRING && i < ops->count; i++)
        is_listed |= graft_string_equal(ops->as.strings[i], graft_node_op(graph, node));
    return is_listed;
}

/* The limit keeps a rule that asks at every node of a long chain linear. */
enum { MOST_LOOKED_THROUGH = 256 };

typedef struct reader_count {
    const graft_attr *ops; /* NULL for all. */
    graft_attr through;    /* The ops whose own readers count too. */
    graft_node_id *passed; /* The nodes of those ops that have been reached. */
    size_t passed_count;
    int64_t count; /* -1 once there are too many nodes to look through. */
} reader_count;

static void add_readers(const graft_graph *graph, graft_port port, reader_count *c) {
    for (graft_reader reader = graft_first_reader(graph, port); reader.node.raw && c->count >= 0;
         reader = graft_next_reader(graph, reader)) {
        c->count += !c->ops || has_listed_op(graph, reader.node, c->ops);
        bool is_new = has_listed_op(graph, reader.node, &c->through);
        for (size_t i = 0; is_new && i < c->passed_count; i++)
            is_new = c->passed[i].raw != reader.node.raw;
        if (is_new && c->passed_count == MOST_LOOKED_THROUGH)
            c->count = -1;
        else if (is_new)
            c->passed[c->passed_count++] = reader.node;
    }
}

static graft_status count_readers(graft_match *match, const graft_term *term, graft_attr *value) {
    const graft_graph *graph = match->graph;
    graft_attr ops = {0};
    graft_port port = graft_port_of(match, term->subject);
    if (match->counted == term && graft_port_equal(match->counted_port, port))
        return make_count(match, match->count, value);
    reader_count c = {term->arguments.count ? &ops : NULL};
    bool is_fixed = true;
    for (uint32_t i = 0; i < term->arguments.count; i++) {
        GRAFT_TRY(graft_evaluate(match, &term->arguments.items[i], i ? &c.through : &ops));
        is_fixed &= term->arguments.items[i].kind == GRAFT_TERM_LITERAL;
    }
    graft_error *err = match->err;
    GRAFT_NEED(!c.through.count || GRAFT_ALLOC(&match->scratch, c.passed, MOST_LOOKED_THROUGH));
    add_readers(graph, port, &c);
    for (size_t i = 0; i < c.passed_count; i++)
        for (uint32_t index = 0; index < graft_node_output_count(graph, c.passed[i]); index++)
            add_readers(graph, graft_output_of(c.passed[i], index), &c);
    match->counted = is_fixed ? term : NULL;
    match->counted_port = port;
    match->count = c.count;
    return make_count(match, c.count, value);
}

/* Integers that share a list with other sizes become sizes too. */
static graft_status append_item(graft_match *match, const graft_attr *item, size_t item_size,
                                graft_buffer *items, graft_attr *list) {
    graft_error *err = match->err;
    if (list->count && list->count + item->count > GRAFT_MAX_RULE_ITEMS)
        return graft_fail(err, GRAFT_ERR_LIMIT, "a list would have more than %d items", GRAFT_MAX_RULE_ITEMS);
    GRAFT_NEED(graft_buffer_append(items, (graft_string){item->as.items, item->count * item_size}));
    int64_t *integers = (void *)items->bytes.items;
    bool is_mixed = list->count && list->kind != item->kind;
    if (is_mixed && item->kind == GRAFT_ATTR_INT)
        graft_integers_to_sizes(match, integers + list->count, item->count);
    else if (is_mixed)
        graft_integers_to_sizes(match, integers, list->count);
    list->kind = is_mixed ? GRAFT_ATTR_SIZES : item->kind;
    list->count += item->count;
    return GRAFT_OK;
}

static graft_status evaluate_list(graft_match *match, const graft_terms *terms, graft_attr *value) {
    graft_buffer items = {&match->scratch};
    graft_attr list = {.is_list = true};
    for (uint32_t i = 0; i < terms->count; i++) {
        graft_attr item;
        GRAFT_TRY(graft_evaluate_sizes(match, &terms->items[i], &item));
        if (item.is_list && !item.count)
            continue;
        size_t item_size = graft_holds_sizes(&item) ? sizeof(int64_t) : graft_attr_item_size(item.kind);
        bool fits =
            !list.count || item.kind == list.kind || (graft_holds_sizes(&item) && graft_holds_sizes(&list));
        if (!item_size || item.kind == GRAFT_ATTR_REFERENCE || !fits)
            return GRAFT_OK;
        GRAFT_TRY(append_item(match, &item, item_size, &items, &list));
    }
    list.as.items = items.bytes.items;
    *value = list;
    return GRAFT_OK;
}

static graft_status evaluate_item(graft_match *match, const graft_term *arguments, graft_attr *value) {
    graft_attr list, index;
    GRAFT_TRY(graft_evaluate_sizes(match, &arguments[0], &list));
    GRAFT_TRY(graft_evaluate(match, &arguments[1], &index));
    bool is_shape = list.kind == GRAFT_ATTR_SHAPE && !list.is_list && list.as.shapes->rank >= 0;
    if (is_shape)
        list = graft_attr_list_of(NULL, GRAFT_ATTR_INT, list.as.shapes->dims, (size_t)list.as.shapes->rank);
    if (!list.is_list || index.kind != GRAFT_ATTR_INT || index.is_list)
        return GRAFT_OK;
    size_t at = (size_t)index.as.ints[0] + (index.as.ints[0] < 0 ? list.count : 0);
    if (at < list.count && list.kind == GRAFT_ATTR_SIZES)
        return graft_pick_size(match, &list, at, value);
    if (at < list.count && !(is_shape && list.as.ints[at] < 0))
        *value = graft_attr_of(NULL, list.kind,
                               (const char *)list.as.items + at * graft_attr_item_size(list.kind));
    return GRAFT_OK;
}

/* Of sizes: a negative item makes it unknown, and so does a result past 2^31. */
static graft_status evaluate_total(graft_match *match, const graft_term *term, graft_attr *value) {
    graft_attr list;
    GRAFT_TRY(graft_evaluate_sizes(match, term->arguments.items, &list));
    if (list.kind == GRAFT_ATTR_SIZES)
        return graft_total_of_sizes(match, &list, term->kind == GRAFT_TERM_PRODUCT, value);
    int64_t total = term->kind == GRAFT_TERM_PRODUCT;
    for (size_t i = 0; list.kind == GRAFT_ATTR_INT && i < list.count; i++) {
        int64_t size = list.as.ints[i];
        if (size < 0 || size > INT32_MAX)
            return GRAFT_OK;
        total = term->kind == GRAFT_TERM_SUM ? total + size : total * size;
        if (total > INT32_MAX)
            return GRAFT_OK;
    }
    return list.kind == GRAFT_ATTR_INT ? make_count(match, total, value) : GRAFT_OK;
}

static graft_status evaluate_attr(graft_match *match, const graft_term *term, graft_attr *value) {
    const graft_graph *graph = match->graph;
    const graft_node *node = graft_node_at(graph, match->ports[term->subject.slot].node.raw);
    GRAFT_TRY(graft_own_attr(graph, node, term->value.name, &match->scratch, value, match->err));
    if (!graft_attr_is_set(value))
        GRAFT_TRY(graft_default_attr(graph, graft_op_of(graph, node), term->value.name, &match->scratch,
                                     value, match->err));
    return GRAFT_OK;
}

static bool is_word_at(graft_string text, size_t at) {
    int c = at < text.size ? text.data[at] : ' ';
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* A word that goes on is another kind of device, with kernels of its own: XLA_CPU is not CPU. */
static bool has_kind_at(graft_string device, size_t at, graft_string kind) {
    return device.data[at] == kind.data[0] && graft_starts_with(graft_string_from(device, at), kind) &&
           !(at && is_word_at(device, at - 1) && is_word_at(kind, 0)) &&
           !(is_word_at(device, at + kind.size) && is_word_at(kind, kind.size - 1));
}

static bool device_is(const graft_graph *graph, uint32_t symbol, graft_string kind) {
    graft_string device = graft_symbol_text(&graph->devices, symbol);
    for (size_t at = 0; at + kind.size <= device.size; at++)
        if (!kind.size || has_kind_at(device, at, kind))
            return true;
    return !device.size;
}

bool graft_is_on(const graft_rewriter *rewriter, uint32_t node, graft_string kind) {
    uint32_t device = graft_node_at(rewriter->graph, node)->device;
    bool follows_others = !device && graft_site_of(rewriter, node)->flags & GRAFT_SITE_COLOCATED;
    for (uint32_t i = 0; follows_others && i < rewriter->colocated_devices.list.count; i++)
        if (!device_is(rewriter->graph, rewriter->colocated_devices.list.items[i].a, kind))
            return false;
    return device_is(rewriter->graph, device, kind);
}

/* An optional input that is left out is a constant, with its default as its value. */
static graft_status evaluate_left_out(graft_match *match, const graft_term *term, graft_attr *value) {
    const graft_terms *fallback = graft_default_of(match->rule, term->subject.slot);
    switch (term->kind) {
    case GRAFT_TERM_CONSTANT:
    case GRAFT_TERM_KNOWN: return make_items(match, GRAFT_ATTR_BOOL, &(int64_t){true}, 1, value);
    case GRAFT_TERM_VALUE:
    case GRAFT_TERM_VALUES:
    case GRAFT_TERM_SPLAT:
    case GRAFT_TERM_ELEMENTS:
        return fallback ? graft_evaluate_sizes(match, fallback->items, value) : GRAFT_OK;
    default: return GRAFT_OK;
    }
}

static graft_status evaluate_function(graft_match *match, const graft_term *term, graft_attr *value) {
    const graft_graph *graph = match->graph;
    graft_port port = graft_port_of(match, term->subject);
    if (!port.node.raw)
        return evaluate_left_out(match, term, value);
    switch (term->kind) {
    case GRAFT_TERM_OP:
    case GRAFT_TERM_DEVICE: {
        graft_string text =
            (term->kind == GRAFT_TERM_OP ? graft_node_op : graft_node_device)(graph, port.node);
        return make_items(match, GRAFT_ATTR_STRING, &text, 1, value);
    }
    case GRAFT_TERM_VERSION: return make_count(match, graft_op_version(graph, port.node), value);
    case GRAFT_TERM_OUTPUT: return make_count(match, port.index, value);
    case GRAFT_TERM_OUTPUTS: return make_count(match, graft_node_at(graph, port.node.raw)->port_count, value);
    case GRAFT_TERM_TYPE: {
        graft_type type = graft_port_type(graph, port);
        return type ? make_items(match, GRAFT_ATTR_TYPE, &type, 1, value) : GRAFT_OK;
    }
    case GRAFT_TERM_CONSTANT:
        return make_items(match, GRAFT_ATTR_BOOL, &(int64_t){graft_constant_behind(match->graph, port) != 0},
                          1, value);
    case GRAFT_TERM_VALUE:
    case GRAFT_TERM_VALUES:
    case GRAFT_TERM_SPLAT: return graft_evaluate_values(match, port, term->kind, value);
    case GRAFT_TERM_LIMITS: return graft_evaluate_limits(match, port, value);
    case GRAFT_TERM_KNOWN: {
        bool known;
        GRAFT_TRY(graft_has_known_elements(match, port, &known));
        return make_items(match, GRAFT_ATTR_BOOL, &(int64_t){known}, 1, value);
    }
    case GRAFT_TERM_ON:
    case GRAFT_TERM_PLACED: {
        graft_attr kind;
        GRAFT_TRY(graft_evaluate(match, term->arguments.items, &kind));
        int64_t is_on = kind.kind == GRAFT_ATTR_STRING && kind.count &&
                        graft_is_on(match->rewriter, port.node.raw, kind.as.strings[0]);
        if (is_on && term->kind == GRAFT_TERM_PLACED && !graft_node_device(graph, port.node).size)
            is_on = graft_string_equal(match->rewriter->assumed_device, kind.as.strings[0]);
        return make_items(match, GRAFT_ATTR_BOOL, &is_on, 1, value);
    }
    case GRAFT_TERM_INFERRED: return graft_infer(match, term->first_clause, port, value);
    case GRAFT_TERM_READERS: return count_readers(match, term, value);
    default: return graft_evaluate_shape(match, port, term->kind, value);
    }
}

graft_status graft_evaluate_sizes(graft_match *match, const graft_term *term, graft_attr *value) {
    *value = (graft_attr){0};
    switch (term->kind) {
    case GRAFT_TERM_LITERAL: *value = term->value; return GRAFT_OK;
    case GRAFT_TERM_ATTR: return evaluate_attr(match, term, value);
    case GRAFT_TERM_CALL: return evaluate_call(match, term, value);
    case GRAFT_TERM_LIST: return evaluate_list(match, &term->arguments, value);
    case GRAFT_TERM_ITEM: return evaluate_item(match, term->arguments.items, value);
    case GRAFT_TERM_SUM:
    case GRAFT_TERM_PRODUCT: return evaluate_total(match, term, value);
    case GRAFT_TERM_OR:
        GRAFT_TRY(graft_evaluate(match, &term->arguments.items[0], value));
        return graft_attr_is_set(value) ? GRAFT_OK
                                        : graft_evaluate_sizes(match, &term->arguments.items[1], value);
    default: return evaluate_function(match, term, value);
    }
}

graft_status graft_evaluate(graft_match *match, const graft_term *term, graft_attr *value) {
    GRAFT_TRY(graft_evaluate_sizes(match, term, value));
    if (value->kind == GRAFT_ATTR_SIZES)
        *value = (graft_attr){0};
    return GRAFT_OK;
}
