/* A runtime with a graph of its own tells graft about its shapes, its constants and its calls. graft can then
 * plan by shapes, read the weights and apply the plan. It links graft::core alone. */
#include <graft/graft.h>
#include <stdio.h>

static bool is_op(const graft_graph *graph, graft_node_id node, const char *op) {
    return graft_string_equal(graft_node_op(graph, node), graft_str(op));
}

/* Any op that has no trait is a pure function of its inputs. */
static graft_status describe(void *state, const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err) {
    static const graft_type float32 = GRAFT_TYPE_FLOAT32;
    (void)state, (void)scratch, (void)err;
    if (is_op(graph, node, "Launch")) {
        facts->traits = GRAFT_TRAIT_CALL; /* It has as many outputs as its function. */
        return GRAFT_OK;
    }
    uint32_t traits = is_op(graph, node, "Feed")     ? GRAFT_TRAIT_INPUT
                      : is_op(graph, node, "Weight") ? GRAFT_TRAIT_CONSTANT
                      : is_op(graph, node, "Log")    ? GRAFT_TRAIT_STATEFUL
                                                     : 0;
    *facts =
        (graft_node_facts){traits, .knows_output_count = true, .output_count = 1, .output_types = &float32};
    return GRAFT_OK;
}

/* Shapes: an input states its own, and every other op has a formula. */
static graft_status shape(void *state, const graft_graph *graph, graft_port port, graft_arena *storage,
                          graft_shape *out, graft_error *err) {
    graft_attr attr;
    (void)state;
    if (!is_op(graph, port.node, "Feed"))
        return GRAFT_OK;
    graft_status status = graft_node_attr(graph, port.node, graft_str("shape"), storage, &attr, err);
    if (status == GRAFT_OK)
        *out = attr.as.shapes[0];
    return status;
}

static graft_status shape_formula(void *state, const graft_graph *graph, graft_node_id node,
                                  graft_arena *storage, graft_string *formula, graft_error *err) {
    (void)state, (void)storage, (void)err;
    if (is_op(graph, node, "Dense"))
        *formula = graft_str("matmul(in0, in1)");
    else if (is_op(graph, node, "Relu") || is_op(graph, node, "Log"))
        *formula = graft_str("in0");
    return GRAFT_OK;
}

/* Constants: the runtime keeps its weights, and graft borrows them. */
static graft_status constant(void *weights, const graft_graph *graph, graft_node_id node,
                             graft_arena *storage, graft_tensor *out, graft_error *err) {
    graft_attr index;
    graft_status status = graft_node_attr(graph, node, graft_str("index"), storage, &index, err);
    if (status == GRAFT_OK)
        *out = ((const graft_tensor *)weights)[index.as.ints[0]];
    return status;
}

/* Calls: the op that runs a segment's function. */
static graft_status make_node(void *state, const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    (void)state;
    if (request->role != GRAFT_ROLE_CALL)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "this runtime can add only calls");
    struct {
        graft_string name;
        graft_attr attr;
    } *callee = graft_arena_alloc(scratch, 1, sizeof *callee);
    if (!callee)
        return graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory");
    callee->name = graft_region_name(graph, request->function);
    callee->attr = graft_attr_of("program", GRAFT_ATTR_FUNCTION, &callee->name);
    spec->op = graft_str("Launch");
    spec->attrs = &callee->attr;
    spec->attr_count = 1;
    return GRAFT_OK;
}

static bool print(void *user, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, user) == size;
}

static graft_status convert(graft_graph *graph, graft_arena *arena, graft_error *err) {
    /* A real runtime would add its nodes with graft_node_add. */
    graft_string text = graft_str("x = Feed() {shape = (1, 2)}\n"
                                  "w0 = Weight() {index = 0}; hidden = Dense(x, w0); active = Relu(hidden)\n"
                                  "w1 = Weight() {index = 1}; wide = Dense(active, w1); y = Log(wide)\n");
    /* The device has no axis longer than 2, so only the inferred shapes keep `wide` on the host. */
    graft_size_range small = {.max = 2};
    graft_op_rule rule = {sizeof rule, GRAFT_OTHER_OPS, .sizes = &small, .size_count = 1};
    graft_backend device = {sizeof device, "device", .rules = &rule, .rule_count = 1};
    graft_partition_options options = {sizeof options, .backends = &device, .backend_count = 1};
    graft_weight weight;

    graft_status status = graft_graph_parse(graph, text, err);
    if (status == GRAFT_OK)
        status = graft_partition(graph, &options, err);
    if (status == GRAFT_OK)
        status = graft_graph_print(graph, 0, (graft_sink){print, stdout}, err);
    graft_node_id wide = graft_find_node(graph, graft_main_region(), graft_str("wide"));
    if (status == GRAFT_OK)
        status = graft_port_weight(graph, graft_node_input(graph, wide, 1), NULL, arena, &weight, err);
    if (status == GRAFT_OK)
        printf("The host keeps %zu bytes of weights.\n", weight.data.size);
    return status;
}

int main(void) {
    static const float square[] = {1, 2, 3, 4}, oblong[] = {1, 2, 3, 4, 5, 6};
    static const int64_t square_dims[] = {2, 2}, oblong_dims[] = {2, 3};
    graft_tensor weights[] = {
        {GRAFT_TYPE_FLOAT32, {2, square_dims}, .data = {(const char *)square, sizeof square}},
        {GRAFT_TYPE_FLOAT32, {2, oblong_dims}, .data = {(const char *)oblong, sizeof oblong}}};
    graft_dialect dialect = {
        sizeof dialect,       "mine",         .describe = describe,          .make_node = make_node,
        .constant = constant, .shape = shape, .shape_formula = shape_formula};
    graft_graph_options options = {sizeof options, .dialect = &dialect, .dialect_state = weights};

    graft_graph *graph;
    graft_error err;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    bool done =
        graft_graph_create(&options, &graph, &err) == GRAFT_OK && convert(graph, &arena, &err) == GRAFT_OK;
    if (!done)
        fprintf(stderr, "%s\n", err.message);
    graft_graph_destroy(graph);
    graft_arena_release(&arena);
    return !done;
}
