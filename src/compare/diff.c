/* Comparing two graphs. It recurses only over the nesting of bodies. */
#include "graft/diff.h"
#include "analysis/values.h"
#include "base/arguments.h"
#include "base/keys.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/notation/print.h"

typedef struct comparer {
    const graft_graph *graphs[2];
    graft_diff_options options;
    uint32_t *partner[2]; /* By node id. */
    graft_arena *scratch;
    graft_error text;         /* The message being made. */
    int64_t told_versions[2]; /* The last op versions that were reported. */
    bool same, stopped;
} comparer;

/* Something of the first graph and its counterpart in the second. */
typedef struct pair {
    uint32_t of[2];
} pair;

static const char *const ordinals[] = {"first", "second"};

#define SAY(c, ...) graft_fail(&(c)->text, GRAFT_ERR_INVALID, __VA_ARGS__)

static void deliver(comparer *c, graft_difference_kind kind, pair nodes) {
    graft_difference difference = {kind, {nodes.of[0]}, {nodes.of[1]}, c->text.message};
    c->same = false;
    c->stopped = c->stopped || !c->options.found || !c->options.found(c->options.user, &difference);
}

static void report(comparer *c, graft_difference_kind kind, pair nodes) {
    size_t side = !nodes.of[0];
    const graft_node *node = graft_node_at(c->graphs[side], nodes.of[side]);
    if (graft_is_rim(node))
        graft_blame_region(c->graphs[side], node->region, GRAFT_ERR_INVALID, &c->text);
    else
        graft_blame_node(c->graphs[side], nodes.of[side], GRAFT_ERR_INVALID, &c->text);
    deliver(c, graft_is_rim(node) ? GRAFT_DIFFERS_IN_INTERFACE : kind, nodes);
}

static void report_texts(comparer *c, graft_difference_kind kind, pair nodes, const char *what,
                         graft_string first, graft_string second) {
    SAY(c, "%s is \"%.*s\" in the first and \"%.*s\" in the second", what, GRAFT_FMT(first),
        GRAFT_FMT(second));
    report(c, kind, nodes);
}

static graft_string first_port_name(const graft_graph *graph, uint32_t node) {
    graft_string name = {0};
    for (uint32_t index = 0; !name.size && index < graft_node_at(graph, node)->port_count; index++)
        name = graft_info_of(graph, graft_port_at(node, index))->name;
    return graft_names_nodes(graph) ? (graft_string){0} : name;
}

/* By the name of a value, else by its own, else in stored order among those that have neither. */
static void pair_nodes(comparer *c, pair regions) {
    const graft_graph *first = c->graphs[0], *second = c->graphs[1];
    graft_node_id unnamed = graft_first_node(second, (graft_region_id){regions.of[1]});
    for (uint32_t at = GRAFT_AT_ARGUMENTS; at < GRAFT_AT_FIRST; at++)
        c->partner[0][graft_node_in_place(first, regions.of[0], at)] =
            graft_node_in_place(second, regions.of[1], at);
    c->partner[0][0] = 0;
    GRAFT_EACH_NODE (node, first, regions.of[0]) {
        graft_string value = first_port_name(first, node), name = graft_name_of(graft_node_at(first, node));
        uint32_t other = value.size ? graft_lookup_port(second, regions.of[1], value).node.raw
                                    : graft_lookup_node(second, regions.of[1], name);
        for (; !value.size && !name.size && !other && unnamed.raw; unnamed = graft_next_node(second, unnamed))
            other = graft_node_name(second, unnamed).size || first_port_name(second, unnamed.raw).size
                        ? 0
                        : unnamed.raw;
        if (other && !c->partner[1][other] && !graft_is_rim(graft_node_at(second, other)))
            c->partner[1][c->partner[0][node] = other] = node;
    }
}

static bool same_source(const comparer *c, graft_port first, graft_port second) {
    if (!first.node.raw || !second.node.raw)
        return first.node.raw == second.node.raw;
    first = graft_follow_captures(c->graphs[0], first);
    second = graft_follow_captures(c->graphs[1], second);
    return c->partner[0][first.node.raw] == second.node.raw && first.index == second.index;
}

static graft_status compare_inputs(comparer *c, pair nodes, graft_arena *scratch, graft_error *err) {
    size_t counts[2];
    for (size_t side = 0; side < 2; side++)
        counts[side] = graft_node_input_count(c->graphs[side], graft_node_id_of(nodes.of[side])) -
                       graft_node_capture_count(c->graphs[side], graft_node_id_of(nodes.of[side]));
    const char *noun = graft_is_rim(graft_node_at(c->graphs[0], nodes.of[0])) ? "output" : "input";
    if (counts[0] != counts[1]) {
        SAY(c, "the number of %ss is %zu in the first and %zu in the second", noun, counts[0], counts[1]);
        report(c, GRAFT_DIFFERS_IN_INPUTS, nodes);
    }
    for (size_t slot = 0; slot < GRAFT_MIN(counts[0], counts[1]); slot++) {
        graft_port first = graft_node_input(c->graphs[0], graft_node_id_of(nodes.of[0]), slot),
                   second = graft_node_input(c->graphs[1], graft_node_id_of(nodes.of[1]), slot);
        if (same_source(c, first, second))
            continue;
        graft_string what = graft_string_format(scratch, "%s %zu", noun, slot),
                     left = graft_port_label(c->graphs[0], first, scratch),
                     right = graft_port_label(c->graphs[1], second, scratch);
        GRAFT_NEED(what.data && left.data && right.data);
        report_texts(c, GRAFT_DIFFERS_IN_INPUTS, nodes, what.data, left, right);
    }
    return GRAFT_OK;
}

static graft_status compare_controls(comparer *c, pair nodes, graft_arena *scratch, graft_error *err) {
    graft_tuples sets[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        const graft_node *node = graft_node_at(c->graphs[side], nodes.of[side]);
        for (uint32_t slot = node->input_count; slot < graft_edge_count(node); slot++) {
            graft_port source = graft_edge_source(&graft_edges_of(c->graphs[side], node)[slot]);
            GRAFT_NEED(GRAFT_INTERN_KEY(scratch, &sets[side], source));
        }
    }
    for (size_t side = 0; side < 2; side++) {
        const graft_graph *graph = c->graphs[side];
        for (uint32_t i = 0; i < sets[side].list.count; i++) {
            graft_port source = GRAFT_KEY_AT(graft_port, &sets[side], i + 1);
            if (GRAFT_FIND_KEY(&sets[!side], (graft_port){{c->partner[side][source.node.raw]}, source.index}))
                continue;
            graft_string label = graft_is_rim(graft_node_at(graph, source.node.raw))
                                     ? graft_port_label(graph, source, scratch)
                                     : graft_node_label(graph, source.node);
            SAY(c, "it waits for \"%.*s\" only in the %s", GRAFT_FMT(label), ordinals[side]);
            report(c, GRAFT_DIFFERS_IN_CONTROLS, nodes);
        }
    }
    return GRAFT_OK;
}

/* Its start, in the notation. */
static graft_status print_value(const graft_attr *attr, graft_arena *scratch, graft_string *text,
                                graft_error *err) {
    enum { MOST_SHOWN = 200 };
    *text = graft_attr_is_set(attr) ? graft_value_text(attr, scratch) : GRAFT_S("absent");
    GRAFT_NEED(text->data);
    text->size = GRAFT_MIN(text->size, (size_t)MOST_SHOWN);
    return GRAFT_OK;
}

static graft_status report_values(comparer *c, pair nodes, const char *noun, const graft_attr *attrs,
                                  graft_arena *scratch, graft_error *err) {
    graft_string texts[2];
    if (graft_attr_is_set(&attrs[0]) == graft_attr_is_set(&attrs[1]) &&
        graft_attr_equal(&attrs[0], &attrs[1]))
        return GRAFT_OK;
    GRAFT_TRY(print_value(&attrs[0], scratch, &texts[0], err));
    GRAFT_TRY(print_value(&attrs[1], scratch, &texts[1], err));
    SAY(c, "%s \"%.*s\" ", noun, GRAFT_FMT(attrs[0].name));
    if (graft_string_equal(texts[0], texts[1]))
        graft_error_append(&c->text, "holds different data");
    else
        graft_error_append(&c->text, "is %.*s in the first and %.*s in the second", GRAFT_FMT(texts[0]),
                           GRAFT_FMT(texts[1]));
    report(c, GRAFT_DIFFERS_IN_ATTRS, nodes);
    return GRAFT_OK;
}

/* Where the data lies says nothing of what it is. */
static graft_status load_external(const comparer *c, const graft_graph *graph, graft_attr *attr,
                                  graft_arena *scratch, graft_error *err) {
    if (attr->kind != GRAFT_ATTR_TENSOR || !attr->count || !c->options.read_external)
        return GRAFT_OK;
    graft_tensor *tensors = graft_arena_copy(scratch, attr->as.tensors, attr->count, sizeof *tensors);
    GRAFT_NEED(attr->as.tensors = tensors);
    for (graft_tensor *tensor = tensors; tensor < tensors + attr->count; tensor++) {
        char *bytes;
        if (!tensor->location.size)
            continue;
        GRAFT_NEED(tensor->length < SIZE_MAX && GRAFT_ALLOC(scratch, bytes, (size_t)tensor->length));
        GRAFT_TRY(GRAFT_CALL_BACK(err, c->options.read_external(c->options.user, graph, tensor, bytes, err)));
        *tensor = (graft_tensor){tensor->type, tensor->shape, {bytes, (size_t)tensor->length}};
    }
    return GRAFT_OK;
}

/* A reference to an attribute of the enclosing function also stands for that attribute's default. */
static graft_status compare_defaults(comparer *c, pair nodes, graft_string name, graft_arena *scratch,
                                     graft_error *err) {
    graft_attr defaults[2] = {{name}, {name}};
    for (size_t side = 0; side < 2; side++) {
        const graft_graph *graph = c->graphs[side];
        const graft_region *region = graft_region_at(graph, graft_node_at(graph, nodes.of[side])->region);
        while (region->owner)
            region = graft_region_at(graph, graft_node_at(graph, region->owner)->region);
        GRAFT_TRY(graft_default_attr(graph, region->name, name, scratch, &defaults[side], err));
    }
    return report_values(c, nodes, "the default of", defaults, scratch, err);
}

/* Under another version of its op set an op may mean something else. One node stands for all the others. */
static void compare_versions(comparer *c, pair nodes) {
    int64_t versions[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        const graft_graph *graph = c->graphs[side];
        if (!(graft_node_at(graph, nodes.of[side])->traits & GRAFT_TRAIT_IMPLICIT))
            versions[side] = graft_op_version(graph, graft_node_id_of(nodes.of[side]));
    }
    if (versions[0] == versions[1] || !memcmp(versions, c->told_versions, sizeof versions))
        return;
    memcpy(c->told_versions, versions, sizeof versions);
    SAY(c, "its op set has version %lld in the first and %lld in the second", (long long)versions[0],
        (long long)versions[1]);
    report(c, GRAFT_DIFFERS_IN_OP, nodes);
}

/* One that is absent counts as the op's default. */
static graft_status compare_attrs(comparer *c, pair nodes, graft_arena *scratch, graft_error *err) {
    graft_values values[2];
    for (size_t side = 0; side < 2; side++)
        GRAFT_TRY(graft_values_of(c->graphs[side], nodes.of[side], scratch, &values[side], err));
    while (values[0].count || values[1].count) {
        size_t lower =
            !values[0].count ||
            (values[1].count && graft_string_compare(values[1].attrs->name, values[0].attrs->name) < 0);
        graft_attr attrs[2] = {{values[lower].attrs->name}, {values[lower].attrs->name}};
        for (size_t side = 0; side < 2; side++) {
            const graft_graph *graph = c->graphs[side];
            if (values[side].count && graft_string_equal(values[side].attrs->name, attrs[side].name)) {
                attrs[side] = *values[side].attrs++;
                values[side].count--;
            } else {
                GRAFT_TRY(graft_default_attr(graph, graft_node_op(graph, graft_node_id_of(nodes.of[side])),
                                             attrs[side].name, scratch, &attrs[side], err));
            }
            GRAFT_TRY(load_external(c, graph, &attrs[side], scratch, err));
        }
        GRAFT_TRY(report_values(c, nodes, "attribute", attrs, scratch, err));
        if (attrs[0].kind == GRAFT_ATTR_REFERENCE && attrs[0].count)
            GRAFT_TRY(compare_defaults(c, nodes, attrs[0].as.strings[0], scratch, err));
    }
    return GRAFT_OK;
}

/* Types and shapes count only on the rim: elsewhere they follow from the rest, or are mere notes. */
static graft_status compare_port(comparer *c, pair nodes, const graft_port *ports, graft_arena *scratch,
                                 graft_error *err) {
    graft_string names[2];
    graft_type types[2];
    graft_shape shapes[2];
    graft_attr type_attrs[2], shape_attrs[2];
    const graft_node *node = graft_node_at(c->graphs[0], nodes.of[0]);
    bool by_name = !graft_names_nodes(c->graphs[0]);
    for (size_t side = 0; side < 2; side++) {
        names[side] = graft_port_name(c->graphs[side], ports[side]);
        types[side] = graft_port_type(c->graphs[side], ports[side]);
        shapes[side] = (graft_shape){-1};
        if (graft_is_rim(node) && node->region == GRAFT_MAIN && ports[side].node.raw)
            GRAFT_TRY(graft_port_shape(c->graphs[side], ports[side], scratch, &shapes[side], err));
        type_attrs[side] = graft_attr_of("", GRAFT_ATTR_TYPE, &types[side]);
        shape_attrs[side] = graft_attr_of("", GRAFT_ATTR_SHAPE, &shapes[side]);
        type_attrs[side].name = shape_attrs[side].name = names[side];
    }
    if (by_name && !graft_string_equal(names[0], names[1]))
        report_texts(c, GRAFT_DIFFERS_IN_OUTPUTS, nodes, graft_is_rim(node) ? "an input" : "an output",
                     names[0], names[1]);
    if (graft_is_rim(node) && (node->region == GRAFT_MAIN || !by_name))
        GRAFT_TRY(report_values(c, nodes, "the type of", type_attrs, scratch, err));
    return report_values(c, nodes, "the shape of", shape_attrs, scratch, err);
}

static graft_status compare_ports(comparer *c, pair nodes, graft_arena *scratch, graft_error *err) {
    const graft_node *first = graft_node_at(c->graphs[0], nodes.of[0]),
                     *second = graft_node_at(c->graphs[1], nodes.of[1]);
    if (first->port_count != second->port_count && !(first->traits & GRAFT_TRAIT_OPEN_OUTPUTS)) {
        SAY(c, "the number of %s is %u in the first and %u in the second",
            graft_is_rim(first) ? "inputs" : "outputs", first->port_count, second->port_count);
        report(c, GRAFT_DIFFERS_IN_OUTPUTS, nodes);
    }
    for (uint32_t index = 0; index < GRAFT_MIN(first->port_count, second->port_count); index++) {
        const graft_port ports[] = {graft_port_at(nodes.of[0], index), graft_port_at(nodes.of[1], index)};
        GRAFT_TRY(compare_port(c, nodes, ports, scratch, err));
    }
    for (uint32_t slot = 0; graft_is_rim(first) && first->region == GRAFT_MAIN &&
                            slot < GRAFT_MIN(first->input_count, second->input_count);
         slot++) {
        const graft_port ports[] = {graft_edge_source(&graft_edges_of(c->graphs[0], first)[slot]),
                                    graft_edge_source(&graft_edges_of(c->graphs[1], second)[slot])};
        if (same_source(c, ports[0], ports[1]) && graft_string_equal(graft_port_name(c->graphs[0], ports[0]),
                                                                     graft_port_name(c->graphs[1], ports[1])))
            GRAFT_TRY(compare_port(c, nodes, ports, scratch, err));
    }
    return GRAFT_OK;
}

static graft_status compare_regions(comparer *c, pair regions, graft_error *err);

static graft_status compare_bodies(comparer *c, pair nodes, graft_error *err) {
    const graft_node_extra *extras[2];
    for (size_t side = 0; side < 2; side++)
        extras[side] = graft_extra_of(c->graphs[side], graft_node_at(c->graphs[side], nodes.of[side]));
    bool *taken;
    uint32_t paired = 0;
    GRAFT_NEED(GRAFT_ZEROED(c->scratch, taken, extras[1]->body_count));
    for (uint32_t i = 0; i < extras[0]->body_count; i++) {
        for (uint32_t j = 0; j < extras[1]->body_count; j++) {
            pair bodies = {{extras[0]->bodies[i], extras[1]->bodies[j]}};
            if (taken[j] || !graft_string_equal(graft_region_at(c->graphs[0], bodies.of[0])->name,
                                                graft_region_at(c->graphs[1], bodies.of[1])->name))
                continue;
            taken[j] = true;
            paired++;
            GRAFT_TRY(compare_regions(c, bodies, err));
            break;
        }
    }
    if (paired != extras[0]->body_count || paired != extras[1]->body_count) {
        SAY(c, "its bodies differ in number or name");
        report(c, GRAFT_DIFFERS_IN_ATTRS, nodes);
    }
    return GRAFT_OK;
}

static graft_status compare_parts(comparer *c, pair nodes, graft_arena *scratch, graft_error *err) {
    const graft_graph *a = c->graphs[0], *b = c->graphs[1];
    const graft_node *first = graft_node_at(a, nodes.of[0]), *second = graft_node_at(b, nodes.of[1]);
    graft_string devices[] = {graft_symbol_text(&a->devices, first->device),
                              graft_symbol_text(&b->devices, second->device)};
    if (!graft_string_equal(graft_op_of(a, first), graft_op_of(b, second))) {
        report_texts(c, GRAFT_DIFFERS_IN_OP, nodes, "the op", graft_op_of(a, first), graft_op_of(b, second));
        return GRAFT_OK;
    }
    if (!graft_string_equal(devices[0], devices[1]))
        report_texts(c, GRAFT_DIFFERS_IN_DEVICE, nodes, "the device", devices[0], devices[1]);
    if ((first->traits ^ second->traits) & GRAFT_TRAIT_INPUT) {
        SAY(c, "it can be fed only in the %s", ordinals[!(first->traits & GRAFT_TRAIT_INPUT)]);
        report(c, GRAFT_DIFFERS_IN_INTERFACE, nodes);
    }
    GRAFT_TRY(compare_inputs(c, nodes, scratch, err));
    GRAFT_TRY(compare_controls(c, nodes, scratch, err));
    GRAFT_TRY(compare_ports(c, nodes, scratch, err));
    if (!graft_is_rim(first)) {
        compare_versions(c, nodes);
        GRAFT_TRY(compare_attrs(c, nodes, scratch, err));
    }
    return (first->traits | second->traits) & GRAFT_TRAIT_HAS_BODY ? compare_bodies(c, nodes, err) : GRAFT_OK;
}

static graft_status compare_regions(comparer *c, pair regions, graft_error *err) {
    const graft_region *first = graft_region_at(c->graphs[0], regions.of[0]),
                       *second = graft_region_at(c->graphs[1], regions.of[1]);
    if ((first->state | second->state) & GRAFT_REGION_OPAQUE) {
        SAY(c, "function \"%.*s\" is stored differently", GRAFT_FMT(first->name));
        if (!graft_string_equal(first->source, second->source))
            deliver(c, GRAFT_DIFFERS_IN_FUNCTIONS, (pair){0});
        return GRAFT_OK;
    }
    pair_nodes(c, regions);
    c->partner[1][second->order.items[GRAFT_AT_ARGUMENTS]] = first->order.items[GRAFT_AT_ARGUMENTS];
    for (size_t side = 0; side < 2; side++) {
        GRAFT_EACH_NODE (node, c->graphs[side], regions.of[side]) {
            if (c->partner[side][node] || c->stopped)
                continue;
            SAY(c, "it is only in the %s", ordinals[side]);
            report(c, GRAFT_DIFFERS_IN_NODES, (pair){{side ? 0 : node, side ? node : 0}});
        }
    }
    for (uint32_t at = 1; at < first->order.count && !c->stopped; at++) {
        pair nodes = {{first->order.items[at], c->partner[0][first->order.items[at]]}};
        if (!nodes.of[1] || at == GRAFT_AT_CAPTURES)
            continue;
        graft_arena scratch;
        graft_arena_init(&scratch, c->scratch->allocator);
        graft_status status = compare_parts(c, nodes, &scratch, err);
        graft_arena_release(&scratch);
        GRAFT_TRY(status);
    }
    return GRAFT_OK;
}

static graft_status compare_graphs(comparer *c, graft_error *err) {
    graft_string dialects[] = {graft_str(c->graphs[0]->dialect.name), graft_str(c->graphs[1]->dialect.name)};
    if (!graft_string_equal(dialects[0], dialects[1])) {
        SAY(c, "the first is a graph of %.*s and the second of %.*s", GRAFT_FMT(dialects[0]),
            GRAFT_FMT(dialects[1]));
        deliver(c, GRAFT_DIFFERS_IN_INTERFACE, (pair){0});
        return GRAFT_OK;
    }
    GRAFT_NEED(GRAFT_ZEROED(c->scratch, c->partner[0], c->graphs[0]->nodes.count) &&
               GRAFT_ZEROED(c->scratch, c->partner[1], c->graphs[1]->nodes.count));
    GRAFT_TRY(compare_regions(c, (pair){{GRAFT_MAIN, GRAFT_MAIN}}, err));
    for (size_t side = 0; side < 2; side++) {
        GRAFT_EACH_REGION (id, c->graphs[side]) {
            const graft_region *region = graft_region_at(c->graphs[side], id);
            if (region->kind != GRAFT_REGION_FUNCTION || c->stopped)
                continue;
            uint32_t other = graft_find_function(c->graphs[!side], region->name).raw;
            if (!other) {
                SAY(c, "function \"%.*s\" is only in the %s", GRAFT_FMT(region->name), ordinals[side]);
                deliver(c, GRAFT_DIFFERS_IN_FUNCTIONS, (pair){0});
            } else if (!side) {
                GRAFT_TRY(compare_regions(c, (pair){{id, other}}, err));
            }
        }
    }
    return GRAFT_OK;
}

graft_status graft_graph_diff(const graft_graph *first, const graft_graph *second,
                              const graft_diff_options *options, bool *out_same, graft_error *err) {
    GRAFT_REQUIRE(first);
    GRAFT_REQUIRE(second);
    GRAFT_REQUIRE(out_same);
    graft_arena scratch;
    comparer c = {{first, second}, .scratch = &scratch, .same = true};
    GRAFT_TRY(graft_read_options(&c.options, sizeof c.options, options, err));
    graft_arena_init(&scratch, first->arena.allocator);
    graft_status status = compare_graphs(&c, err);
    graft_arena_release(&scratch);
    *out_same = status == GRAFT_OK && c.same;
    return status;
}
