/* Graphs from the notation. Nodes are made first and connected afterwards, so any order and loops parse. */
#include "base/arguments.h"
#include "graft/notation.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/notation/lexer.h"

typedef struct reference {
    uint32_t reader;
    bool control, indexed;
    graft_string name; /* Empty for an input that is left empty. */
    uint32_t index;
    const char *at;
} reference;

typedef struct made_node {
    uint32_t id;
    const char *at;
} made_node;

typedef struct parser {
    graft_graph *graph;
    graft_lexer lexer;
    GRAFT_VEC(reference) references;
    GRAFT_VEC(made_node) nodes;
} parser;

static graft_status parse_statements(parser *p, graft_region_id region);

static graft_status parse_reference(parser *p, uint32_t reader) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    reference input = {reader, .at = lexer->token.start};
    bool empty;
    GRAFT_TRY(graft_lexer_accept(lexer, "_", &empty));
    if (!empty) {
        int64_t index = 0;
        GRAFT_TRY(graft_lexer_accept(lexer, "^", &input.control));
        GRAFT_TRY(graft_lexer_name(lexer, "an input", &input.name));
        if (!input.control)
            GRAFT_TRY(graft_lexer_accept(lexer, ":", &input.indexed));
        if (input.indexed)
            GRAFT_TRY(graft_lexer_int(lexer, "an output index", 0, GRAFT_MAX_OUTPUTS - 1, &index));
        input.index = (uint32_t)index;
    }
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &p->references, input));
    return GRAFT_OK;
}

/* "name", "name: type" or "_", as a new last port of `node` unless it has that port already. */
static graft_status parse_port(parser *p, graft_port port) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    const char *at = lexer->token.start;
    bool unnamed = graft_lexer_at(lexer, "_"), typed;
    graft_string name;
    graft_type type = GRAFT_TYPE_UNKNOWN;
    GRAFT_TRY(graft_lexer_name(lexer, "a tensor's name", &name));
    GRAFT_TRY(graft_lexer_accept(lexer, ":", &typed));
    if (typed)
        GRAFT_TRY(graft_lexer_type(lexer, &type));
    GRAFT_NEED(port.index < graft_node_output_count(p->graph, port.node) ||
               graft_resize_ports(p->graph, port.node.raw, port.index + 1));
    if (type)
        GRAFT_TRY(graft_port_set_type(p->graph, port, type, err));
    return unnamed ? GRAFT_OK : graft_lexer_blame(lexer, at, graft_port_rename(p->graph, port, name, err));
}

/* "(item, item)", where items are the node's inputs or its ports. */
static graft_status parse_list(parser *p, uint32_t node, bool ports) {
    uint32_t first =
        ports && graft_is_rim(graft_node_at(p->graph, node)) ? graft_node_at(p->graph, node)->port_count : 0;
    GRAFT_TRY(graft_lexer_expect(&p->lexer, "("));
    for (uint32_t index = 0;; index++) {
        bool more;
        GRAFT_TRY(graft_lexer_list(&p->lexer, ")", index, &more));
        if (!more)
            return GRAFT_OK;
        GRAFT_TRY(ports ? parse_port(p, graft_port_at(node, first + index)) : parse_reference(p, node));
    }
}

/* "function NAME { ... }", or with an owner, "body NAME { ... }". */
static graft_status parse_region(parser *p, uint32_t owner) {
    graft_lexer *lexer = &p->lexer;
    const char *at = lexer->token.start;
    graft_string name;
    graft_region_id region;
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_name(lexer, "a name", &name));
    GRAFT_TRY(
        graft_lexer_blame(lexer, at,
                          owner ? graft_body_add(p->graph, graft_node_id_of(owner), name, &region, lexer->err)
                                : graft_function_add(p->graph, name, &region, lexer->err)));
    GRAFT_TRY(graft_lexer_expect(lexer, "{"));
    GRAFT_TRY(parse_statements(p, region));
    return graft_lexer_expect(lexer, "}");
}

static graft_status parse_node(parser *p, graft_region_id region) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_node_spec spec = GRAFT_NODE_SPEC_INIT;
    made_node node = {.at = lexer->token.start};
    bool unnamed = graft_lexer_at(lexer, "_"), found;
    GRAFT_TRY(graft_lexer_name(lexer, "a node's name", &spec.name));
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    GRAFT_TRY(graft_lexer_name(lexer, "an op", &spec.op));
    spec.name.size = unnamed ? 0 : spec.name.size;
    /* Nothing else is added before this node, so it gets the next id. */
    if (graft_lexer_at(lexer, "("))
        GRAFT_TRY(parse_list(p, p->graph->nodes.count, false));
    GRAFT_TRY(graft_lexer_attrs(lexer, &spec.attrs, &spec.attr_count));
    GRAFT_TRY(graft_lexer_accept(lexer, "@", &found));
    if (found)
        GRAFT_TRY(graft_lexer_name(lexer, "a device", &spec.device));
    GRAFT_TRY(graft_lexer_accept(lexer, "->", &found));
    spec.output_count = !found;
    GRAFT_TRY(
        graft_lexer_blame(lexer, node.at, graft_add_node(p->graph, region.raw, 0, &spec, 0, &node.id, err)));
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &p->nodes, node));
    if (found)
        GRAFT_TRY(parse_list(p, node.id, true));
    else if (!graft_names_nodes(p->graph) && graft_node_at(p->graph, node.id)->port_count)
        GRAFT_TRY(graft_lexer_blame(lexer, node.at,
                                    graft_port_rename(p->graph, graft_port_at(node.id, 0), spec.name, err)));
    while (graft_lexer_at_keyword(lexer, "body"))
        GRAFT_TRY(parse_region(p, node.id));
    return GRAFT_OK;
}

static graft_status parse_statements(parser *p, graft_region_id region) {
    graft_lexer *lexer = &p->lexer;
    while (lexer->token.kind != GRAFT_TOKEN_END && !graft_lexer_at(lexer, "}")) {
        bool inputs = graft_lexer_at_keyword(lexer, "inputs");
        if (graft_lexer_at(lexer, ";")) {
            GRAFT_TRY(graft_lexer_advance(lexer));
        } else if (inputs || graft_lexer_at_keyword(lexer, "outputs")) {
            GRAFT_TRY(graft_lexer_advance(lexer));
            GRAFT_TRY(parse_list(
                p, graft_node_in_place(p->graph, region.raw, inputs ? GRAFT_AT_ARGUMENTS : GRAFT_AT_RESULTS),
                inputs));
        } else if (region.raw == GRAFT_MAIN && graft_lexer_at_keyword(lexer, "function")) {
            GRAFT_TRY(parse_region(p, 0));
        } else {
            GRAFT_TRY(parse_node(p, region));
        }
    }
    return GRAFT_OK;
}

/* Looks in the reader's region, then for data, in those around it. */
static graft_port find_source(const graft_graph *graph, const reference *input) {
    for (uint32_t region = graft_node_at(graph, input->reader)->region; region;) {
        graft_port port = input->indexed ? (graft_port){0} : graft_lookup_port(graph, region, input->name);
        if (input->control && !graft_is_rim(graft_node_at(graph, port.node.raw)))
            port.index = 0;
        if (!port.node.raw)
            port = graft_port_at(graft_lookup_node(graph, region, input->name), input->index);
        if (port.node.raw || input->control)
            return port;
        region = graft_parent_region(graph, region);
    }
    return (graft_port){0};
}

static graft_status connect(graft_graph *graph, const reference *input, graft_error *err) {
    uint32_t region = graft_node_at(graph, input->reader)->region;
    graft_port source = input->name.size ? find_source(graph, input) : (graft_port){0};
    if (input->name.size && !source.node.raw) {
        graft_fail(err, GRAFT_ERR_INVALID, "no node or tensor is named \"%.*s\"", GRAFT_FMT(input->name));
        graft_suggest_name(graph, region, input->name, err);
        return GRAFT_ERR_INVALID;
    }
    if (!input->control)
        GRAFT_TRY(!source.node.raw || graft_node_region(graph, source.node).raw == region
                      ? graft_admit_source(graph, region, source, err)
                      : graft_body_capture(graph, (graft_region_id){region}, source, &source, err));
    GRAFT_NEED(graft_append_input(
        graph, input->reader,
        (graft_source){source.node.raw, source.index | (input->control ? GRAFT_CONTROL_BIT : 0)}));
    return GRAFT_OK;
}

static graft_status parse(parser *p, graft_string text, graft_arena *scratch, graft_error *err) {
    GRAFT_TRY(graft_lexer_start(&p->lexer, text, scratch, err));
    GRAFT_TRY(parse_statements(p, graft_main_region()));
    if (p->lexer.token.kind != GRAFT_TOKEN_END)
        return graft_lexer_expected(&p->lexer, "a node's name");
    /* A node's own inputs come before its bodies in the text, so captured values end up last. */
    for (uint32_t i = 0; i < p->references.count; i++)
        GRAFT_TRY(graft_lexer_blame(&p->lexer, p->references.items[i].at,
                                    connect(p->graph, &p->references.items[i], err)));
    for (uint32_t i = 0; i < p->nodes.count; i++)
        GRAFT_TRY(graft_lexer_blame(&p->lexer, p->nodes.items[i].at,
                                    graft_describe_node(p->graph, p->nodes.items[i].id, err)));
    return GRAFT_OK;
}

graft_status graft_graph_parse(graft_graph *graph, graft_string text, graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    parser p = {graph};
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = parse(&p, text, &scratch, err);
    graft_arena_release(&scratch);
    return graft_end_reshaping(graph, transaction, status, err);
}
