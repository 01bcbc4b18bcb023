/* Sizes as text. The first line is a host's shape formula, the second that of --dim, and each other one a
 * --shape. */
#include "fuzz.h"
#include "graphs.h"

static graft_status give_formula(void *state, const graft_graph *graph, graft_node_id node,
                                 graft_arena *storage, graft_string *formula, graft_error *err) {
    (void)storage, (void)err;
    if (graft_string_is(graft_node_op(graph, node), "Dense"))
        *formula = *(graft_string *)state;
    return GRAFT_OK;
}

static void follow_formula(graft_string formula, graft_arena *storage) {
    graft_dialect dialect = test_dialect;
    dialect.shape_formula = give_formula;
    graft_graph_options options = {sizeof options, .dialect = &dialect, &formula};
    graft_graph *graph;
    REQUIRE(SUCCEEDS(graft_graph_create(&options, &graph, &fuzz_error)) &&
            SUCCEEDS(graft_graph_parse(graph, GRAFT_S("x = In(); w = In()"), &fuzz_error)) &&
            SUCCEEDS(graft_port_set_shape(graph, test_port(graph, "x"), GRAFT_S("n,4"), &fuzz_error)) &&
            SUCCEEDS(graft_port_set_shape(graph, test_port(graph, "w"), GRAFT_S("?,4,m"), &fuzz_error)) &&
            SUCCEEDS(graft_graph_parse(graph,
                                       GRAFT_S("d = Dense(x, w, _) {units = 8, sides = [2, -3], s = (2, ?)};"
                                               "e = Dense(d, d:1, x) {units = 0.5}; f = Dense(e:1, e)"),
                                       &fuzz_error)));
    fuzz_shapes(graph, storage);
    graft_graph_destroy(graph);
}

static void set_sizes(size_t sample, const graft_input_sizes *sizes, graft_arena *storage) {
    graft_graph *graph = fuzz_sample_graph(sample);
    graft_string before = test_snapshot(graph, storage);
    if (SUCCEEDS(graft_graph_set_sizes(graph, sizes, &fuzz_error))) {
        fuzz_shapes(graph, storage);
        REQUIRE(SUCCEEDS(graft_pipeline_run(graph, "infer-shapes, fold", NULL, &fuzz_error)));
        fuzz_reload(graph, GRAFT_BINARY, storage);
    } else {
        REQUIRE(graft_string_equal(test_snapshot(graph, storage), before));
    }
    graft_graph_destroy(graph);
}

void fuzz(graft_string input, graft_arena *storage) {
    graft_string formula = {0}, shapes[4];
    graft_input_sizes sizes = {sizeof sizes, shapes};
    graft_string_split(&input, '\n', &formula);
    graft_string_split(&input, '\n', &sizes.dims);
    while (sizes.shape_count < GRAFT_COUNT(shapes) && input.size)
        graft_string_split(&input, '\n', &shapes[sizes.shape_count++]);
    if (formula.size)
        follow_formula(formula, storage);
    for (size_t sample = 0; (sizes.dims.size || sizes.shape_count) && sample < FUZZ_SAMPLES; sample++)
        set_sizes(sample, &sizes, storage);
}
