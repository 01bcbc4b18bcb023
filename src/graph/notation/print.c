/* Graphs in the notation. */
#include "graph/notation/print.h"

#include "base/arguments.h"
#include "graft/notation.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

typedef struct printer {
    const graft_graph *graph;
    uint32_t flags;
    graft_output out;
    unsigned depth;
    bool first; /* No statement has been printed in the current region. */
    graft_error *err;
} printer;

static graft_status print_region(printer *p, uint32_t region);

static void put(printer *p, const char *text) {
    graft_output_text(&p->out, text);
}

static void break_line(printer *p, const char *on_one_line) {
    put(p, p->flags & GRAFT_PRINT_ONE_LINE ? on_one_line : "\n");
    for (unsigned i = 0; i < p->depth && !(p->flags & GRAFT_PRINT_ONE_LINE); i++)
        put(p, "    ");
}

static void start_statement(printer *p) {
    if (!p->first || p->depth)
        break_line(p, p->first ? " " : "; ");
    p->first = false;
}

/* What has no name gets one from its place, so that equal graphs print alike. */
static void print_stand_in(printer *p, const graft_node *node, uint32_t index) {
    put(p, graft_is_rim(node) ? "%in" : "%");
    graft_output_int(&p->out, graft_is_rim(node) ? index : node->position - GRAFT_AT_FIRST);
    if (graft_region_at(p->graph, node->region)->owner) {
        put(p, ".");
        graft_output_int(&p->out, node->region);
    }
}

static bool has_own_name(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    return graft_lookup_node(graph, node->region, graft_name_of(node)) == id;
}

static void print_source(printer *p, const graft_edge *edge) {
    bool control = edge->port & GRAFT_CONTROL_BIT;
    graft_port port = graft_follow_captures(p->graph, graft_edge_source(edge));
    const graft_node *node = graft_node_at(p->graph, port.node.raw);
    graft_string own = control && !graft_is_rim(node) ? GRAFT_S("") : graft_port_name(p->graph, port);
    put(p, control ? "^" : "");
    if (!edge->from)
        put(p, "_");
    else if (own.size)
        graft_print_name(&p->out, own);
    else if (has_own_name(p->graph, port.node.raw))
        graft_print_name(&p->out, graft_name_of(node));
    else
        print_stand_in(p, node, port.index);
    if (port.index && !own.size && !graft_is_rim(node)) {
        put(p, ":");
        graft_output_int(&p->out, port.index);
    }
}

static void print_inputs(printer *p, const graft_node *node) {
    uint32_t own = graft_own_input_count(p->graph, node), printed = 0;
    put(p, "(");
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        if (slot < own || slot >= node->input_count) {
            put(p, printed++ ? ", " : "");
            print_source(p, &graft_edges_of(p->graph, node)[slot]);
        }
    }
    put(p, ")");
}

/* Types that the dialect works out from the op are not repeated. */
static graft_type stated_type(const printer *p, graft_port port) {
    const graft_node *node = graft_node_at(p->graph, port.node.raw);
    bool stated =
        !(p->flags & GRAFT_PRINT_NO_ATTRS) && (graft_is_rim(node) || node->traits & GRAFT_TRAIT_OPEN_OUTPUTS);
    return stated ? graft_port_type(p->graph, port) : GRAFT_TYPE_UNKNOWN;
}

static void print_ports(printer *p, uint32_t id) {
    const graft_node *node = graft_node_at(p->graph, id);
    put(p, "(");
    for (graft_port port = graft_port_at(id, 0); port.index < node->port_count; port.index++) {
        put(p, port.index ? ", " : "");
        if (graft_port_name(p->graph, port).size)
            graft_print_name(&p->out, graft_port_name(p->graph, port));
        else if (graft_is_rim(node))
            print_stand_in(p, node, port.index);
        else
            put(p, "_");
        if (stated_type(p, port)) {
            put(p, ": ");
            graft_print_type(&p->out, stated_type(p, port));
        }
    }
    put(p, ")");
}

/* Whether parsing the node without a list of ports would give it the same ones. */
static bool ports_go_without_saying(const printer *p, uint32_t id) {
    const graft_node *node = graft_node_at(p->graph, id);
    bool names_nodes = graft_names_nodes(p->graph);
    for (graft_port port = graft_port_at(id, 0); port.index < node->port_count; port.index++) {
        graft_string implied = names_nodes || port.index ? GRAFT_S("") : graft_name_of(node);
        if (stated_type(p, port) || !graft_string_equal(graft_port_name(p->graph, port), implied))
            return false;
    }
    return !(node->traits & GRAFT_TRAIT_OPEN_OUTPUTS) || p->flags & GRAFT_PRINT_NO_ATTRS ||
           node->port_count == 1 ||
           (node->port_count &&
            graft_port_record_of(p->graph, graft_port_at(id, node->port_count - 1))->first_reader);
}

static graft_status print_attrs(printer *p, uint32_t id) {
    graft_arena scratch;
    graft_arena_init(&scratch, p->graph->arena.allocator);
    const graft_attr *attrs;
    size_t count = 0;
    graft_status status = graft_node_attrs(p->graph, graft_node_id_of(id), &scratch, &attrs, &count, p->err);
    for (size_t i = 0; i < count; i++) {
        put(p, i ? ", " : " {");
        graft_print_name(&p->out, attrs[i].name);
        put(p, " = ");
        graft_print_value(&p->out, &attrs[i], p->flags & GRAFT_PRINT_BRIEF);
    }
    put(p, count ? "}" : "");
    graft_arena_release(&scratch);
    graft_string device = graft_node_device(p->graph, graft_node_id_of(id));
    if (device.size) {
        put(p, " @");
        graft_print_string(&p->out, device);
    }
    return status;
}

static graft_status print_block(printer *p, const char *keyword, uint32_t region) {
    put(p, keyword);
    graft_print_name(&p->out, graft_region_at(p->graph, region)->name);
    put(p, " {");
    p->depth++;
    p->first = true;
    GRAFT_TRY(print_region(p, region));
    p->depth--;
    p->first = false;
    break_line(p, " ");
    put(p, "}");
    return GRAFT_OK;
}

static bool is_read_by_node_name(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    for (graft_port port = graft_port_at(id, 0); port.index < node->port_count; port.index++)
        if (graft_port_record_of(graph, port)->first_reader && !graft_port_name(graph, port).size)
            return true;
    return node->first_waiter != 0;
}

static graft_status print_node(printer *p, uint32_t id) {
    const graft_node *node = graft_node_at(p->graph, id);
    bool named = has_own_name(p->graph, id);
    start_statement(p);
    if (named)
        graft_print_name(&p->out, graft_name_of(node));
    else if (is_read_by_node_name(p->graph, id))
        print_stand_in(p, node, 0);
    else
        put(p, "_");
    put(p, " = ");
    graft_print_name(&p->out, graft_op_of(p->graph, node));
    print_inputs(p, node);
    if (!(p->flags & GRAFT_PRINT_NO_ATTRS))
        GRAFT_TRY(print_attrs(p, id));
    if (!ports_go_without_saying(p, id) || (!named && node->name_size)) {
        put(p, " -> ");
        print_ports(p, id);
    }
    const graft_node_extra *extra = graft_extra_of(p->graph, node);
    for (uint32_t i = 0; i < extra->body_count; i++)
        GRAFT_TRY(print_block(p, " body ", extra->bodies[i]));
    return GRAFT_OK;
}

static graft_status print_region(printer *p, uint32_t region) {
    uint32_t arguments = graft_node_in_place(p->graph, region, GRAFT_AT_ARGUMENTS);
    const graft_node *results = graft_rim_of(p->graph, region, GRAFT_AT_RESULTS);
    if (graft_node_at(p->graph, arguments)->port_count) {
        start_statement(p);
        put(p, "inputs");
        print_ports(p, arguments);
    }
    GRAFT_EACH_NODE (node, p->graph, region)
        if (!(graft_node_at(p->graph, node)->traits & GRAFT_TRAIT_ABSENT))
            GRAFT_TRY(print_node(p, node));
    if (graft_edge_count(results)) {
        start_statement(p);
        put(p, "outputs");
        print_inputs(p, results);
    }
    return GRAFT_OK;
}

graft_status graft_graph_print(const graft_graph *graph, uint32_t flags, graft_sink sink, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(sink.write);
    char buffer[4096];
    printer p = {graph, flags, graft_output_to(sink, buffer, sizeof buffer), .first = true, .err = err};
    GRAFT_TRY(print_region(&p, GRAFT_MAIN));
    GRAFT_EACH_REGION (region, graph) {
        if (graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION) {
            start_statement(&p);
            GRAFT_TRY(print_block(&p, "function ", region));
        }
    }
    put(&p, p.first || flags & GRAFT_PRINT_ONE_LINE ? "" : "\n");
    return graft_output_finish(&p.out, err);
}
