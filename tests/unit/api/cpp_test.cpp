// graft.hpp. Nothing here may leak, which the sanitized build checks.
#include "cpp_helpers.hpp"

namespace {

void ranges_walk_the_graph(void **) {
    const Graph graph = parsed();
    assert_same(names(graph.nodes()), "xabcy");
    assert_same(names(graph.node("y").controls()), "b");
    assert_int_equal(graph.port("a").readers().to_vector().size(), 2);
    assert_true(graph.node("c").inputs().to_vector() == std::vector({graph.port("a"), graph.port("b")}));
    assert_same(graph.node("a").outputs().begin()->label(), "a");
    assert_false(bool(graph.node("missing")));

    auto nodes = graph.nodes();
    auto is_neg = [](Node node) { return node.op() == "Neg"; };
    assert_int_equal(std::count_if(nodes.begin(), nodes.end(), is_neg), 2);
    assert_true(*std::find_if(nodes.begin(), nodes.end(), is_neg) == graph.node("a"));
}

void edits_apply_and_a_transaction_undoes_them(void **) {
    Graph graph = parsed("x = In(); a = Neg(x); y = Abs(a)");
    const int64_t axis = 3;
    Node sum = graph.add(graph.main(), "s", "Sum", {graph.port("x")},
                         {graft_attr_of("axis", GRAFT_ATTR_INT, &axis)});
    graph.replace_uses(graph.port("a"), sum.output());
    for (Node node : graph.nodes())
        if (node.op() == "Neg")
            graph.remove(node);
    assert_same(names(graph.nodes()), "xys");
    graft::Arena storage;
    assert_int_equal(sum.attr("axis", storage)->as.ints[0], 3);
    assert_false(sum.attr("other", storage).has_value());

    std::string before = text_of(graph);
    assert_true(throws<graft::Error>([&] {
        graph.transaction([&] {
            graph.rename(sum, "t");
            graph.remove(sum); // It has a reader.
        });
    }));
    assert_same(text_of(graph), before);
}

void errors_carry_the_status_and_the_message(void **) {
    try {
        parsed("relu = In()").port("rleu");
    } catch (const graft::Error &error) {
        assert_int_equal(error.status(), GRAFT_ERR_NOT_FOUND);
        assert_non_null(strstr(error.what(), "relu"));
        return;
    }
    fail();
}

void a_graph_keeps_its_bytes_and_views_through_moves(void **) {
    Graph graph = Graph::from_bytes("node { name: 'x' op: 'NoOp' }");
    std::string bytes = graph.to_bytes(); // Short enough to lie inside the string itself.
    graph = Graph::from_bytes(bytes);
    Node node = graph.node("x");
    Graph moved = std::move(graph);
    assert_true(node.op() == "NoOp" && node == moved.node("x"));
    assert_same(moved.to_bytes(), bytes);
}

void lambdas_steer_the_plan(void **) {
    Graph graph = parsed();
    graft::Backend backend = without_erf();
    assert_same(segments_of(graph.plan({backend})), "{a}{cy}");
    backend.supports = [](Node node) { return node.name() != "y"; };
    assert_same(segments_of(graph.plan({backend})), "{a}{c}");
    backend.accepts = [](graft::Segment segment) { return segment.inputs().to_vector().size() == 2; };
    graft::Plan plan = graph.partition({backend});
    assert_same(segments_of(plan), "{c}");
    assert_true(plan.segments().begin()->call() == graph.node("graft_segment_0"));
    assert_same(names(graph.function("graft_segment_0").nodes()), "c");
    assert_int_equal(graph.regions().to_vector().size(), 2);
}

void an_empty_op_list_takes_nothing(void **) {
    Graph graph = parsed();
    graft::Backend backend;
    backend.ops = "";
    assert_int_equal(graph.plan({backend}).size(), 0);
}

void options_take_lambdas(void **) {
    Graph graph = parsed();
    graft::PartitionOptions options;
    options.class_of = [](Node node) { return node.op() == "Add"; };
    assert_same(segments_of(graph.plan({without_erf()}, options)), "{a}{c}{y}");
    options.max_segments = 1;
    options.benefit = [](graft::Segment segment) { return names(segment.nodes()) == "c"; };
    assert_same(segments_of(graph.plan({without_erf()}, options)), "{c}");
    options = {};
    options.group_of = [](Node node) { return node.op() == "Erf" || node.op() == "Add"; };
    assert_same(segments_of(graph.plan({without_erf()}, options)), "{a}{y}");
}

void a_selector_grows_and_filters(void **) {
    Graph graph = parsed("x = In(); a = Conv(x); b = Relu(a); c = Conv(b); d = Relu(c); e = Pool(d)");
    graft::Backend backend;
    graft::Selector &selector = backend.selector.emplace();
    selector.select = [](Node seed) { return seed.op() == "Conv"; };
    selector.select_input = [](Node, Node) { return false; };
    selector.select_output = [](Node, Node reader) { return reader.op() != "Conv"; };
    graft::PartitionOptions options;
    options.strategy = GRAFT_SELECTOR;
    assert_same(segments_of(graph.plan({backend}, options)), "{ab}{cde}");
    selector.filter = [](std::vector<Node> nodes) {
        nodes.erase(std::remove_if(nodes.begin(), nodes.end(), [](Node node) { return node.op() == "Pool"; }),
                    nodes.end());
        return nodes;
    };
    assert_same(segments_of(graph.plan({backend}, options)), "{ab}{cd}");
}

void rules_and_passes_take_lambdas(void **) {
    Graph graph = parsed();
    auto first = [](graft::Match match) { return match["v"].node().op() == "In"; };
    graft::Rules made("rule r { n = Neg(v) where @first => n = Minus(v) }", {{"first", first}});
    graft::Rules rules = std::move(made);
    assert_int_equal(graph.rewrite(rules)[0], 1);
    assert_true(graph.node("a").op() == "Minus" && graph.node("y").op() == "Neg");

    auto retype = [](graft::GraphRef edited, graft_pass_context *context) {
        edited.set_op(edited.node("b"), graft_pass_option(context, "op"));
    };
    std::string changed;
    graph.run("sort, retype(op=Sin)", {{"retype", retype, "op"}},
              [&](const graft_pass_report &report) { changed += report.changed ? report.name : ""; });
    assert_same(changed, "retype");
    assert_true(graph.node("b").op() == "Sin");

    Graph piped = parsed(), direct = parsed();
    graft::Backend named = without_erf();
    named.name = "npu";
    piped.run("partition(backend=npu)", {}, {}, {named});
    assert_int_equal(direct.partition({named}).size(), 2);
    assert_same(text_of(piped), text_of(direct));
}

void an_exception_from_any_callback_comes_out_and_changes_nothing(void **) {
    Graph graph = parsed();
    const std::string before = text_of(graph);
    int calls = 0;
    auto refuse = [&](auto...) -> bool {
        calls++;
        throw Thrown();
    };
    auto check = [&](auto body) {
        calls = 0;
        assert_true(throws<Thrown>(body));
        assert_int_equal(calls, 1);
        assert_same(text_of(graph), before);
    };

    std::vector<graft::Backend> backends(9, without_erf());
    backends[0].supports = refuse;
    backends[1].allows_input = refuse;
    backends[2].allows_output = refuse;
    backends[3].accepts = refuse;
    backends[4].selector.emplace().reset = refuse;
    backends[5].selector.emplace().select = refuse;
    backends[6].selector.emplace().select_output = refuse;
    backends[7].selector.emplace().select = [](Node seed) { return seed.name() == "y"; };
    backends[7].selector->select_input = refuse;
    backends[8].selector.emplace().filter = [&](const auto &nodes) { return refuse(), nodes; };
    for (const graft::Backend &backend : backends) {
        graft::PartitionOptions options;
        options.strategy = backend.selector ? GRAFT_SELECTOR : GRAFT_FEWEST;
        check([&] { graph.partition({backend}, options); });
    }
    std::vector<graft::PartitionOptions> settings(3);
    settings[0].group_of = refuse;
    settings[1].class_of = refuse;
    settings[2].benefit = refuse;
    settings[2].max_segments = 1;
    for (const graft::PartitionOptions &options : settings)
        check([&] { graph.partition({without_erf()}, options); });

    check([&] {
        graph.rewrite(graft::Rules("rule r { n = Neg(v) where @no => n = Minus(v) }", {{"no", refuse}}));
    });
    auto edit = [](graft::GraphRef edited, graft_pass_context *) { edited.set_op(edited.node("a"), "Abs"); };
    auto nested = [&](graft::GraphRef edited, graft_pass_context *) { edited.partition({backends[0]}); };
    check([&] { graph.run("edit, nested", {{"edit", edit}, {"nested", nested}}); });
    check([&] { graph.run("edit", {{"edit", edit}}, refuse); });

    assert_int_equal(graph.partition({without_erf()}).size(), 2);
}

graft_status formula_of(void *, const graft_graph *graph, graft_node_id node, graft_arena *,
                        graft_string *formula, graft_error *) {
    if (graft::view(graft_node_op(graph, node)) == "Dense")
        *formula = graft::str("[product(in0[:-1]), units]");
    return GRAFT_OK;
}

void shapes_follow_formulas_and_edits(void **) {
    auto dialect = graft::detail::defaults<graft_dialect>();
    dialect.shape_formula = formula_of;
    auto options = graft::detail::defaults<graft_graph_options>();
    options.dialect = &dialect;
    Graph graph(&options);
    graph.parse("inputs(x); d = Dense(x) {units = 5}; o = Odd(d); e = Dense(o) {units = 2}; outputs(e)");
    graph.set_sizes({"x=n,3,4"}, "n=1..10");
    graft::Shapes shapes = graph.shapes();
    shapes.check();
    const std::vector<graft::Size> sizes = shapes.of(graph.port("d")).sizes.value();
    assert_same(sizes.at(0).text + " " + sizes.at(1).text, "3*n 5");
    assert_int_equal(sizes[0].max, 30);
    assert_same(shapes.input_sizes(graph.port("d")).at(0).name, "n");
    assert_false(shapes.of(graph.port("o")).sizes.has_value());
    assert_true(shapes.losses().at(0).port == graph.port("o"));

    graph.set_shape(graph.port("o"), "[n, 2, 7]");
    assert_same(shapes.of(graph.port("e")).sizes.value().at(0).text, "2*n");
    assert_true(shapes.losses().empty());
    assert_true(throws<graft::Error>([&] { graph.set_sizes({}, "m=1"); }));
    assert_true(throws<graft::Error>([&] { shapes.of(parsed().port("a")); }));
}

void simplify_takes_its_options(void **) {
    auto last_op = [](bool exact, const std::string &skip) {
        Graph graph = Graph::from_bytes(R"(ir_version: 8 opset_import { version: 17 } graph {
            input { name: "x" type { tensor_type { elem_type: 1 } } } output { name: "y" }
            node { op_type: "Reciprocal" input: "x" output: "r" }
            node { op_type: "Mul" input: "x" input: "r" output: "y" } })");
        graph.simplify(exact, skip);
        return std::string(graph.port("y").node().op());
    };
    assert_same(last_op(false, ""), "Div");
    assert_same(last_op(true, ""), "Mul");
    assert_same(last_op(false, "arithmetic"), "Mul");
    assert_true(throws<graft::Error>([&] { last_op(false, "algebra"); }));
}

void misuse_throws(void **) {
    Graph graph = parsed(), twin = parsed();
    const std::string before = text_of(graph);
    auto refused = [&](auto body) {
        assert_true(throws<graft::Error>(body));
        assert_same(text_of(graph), before);
    };
    refused([&] { graph.remove(twin.node("y")); });
    assert_true(throws<graft::Error>([] { graft::detail::c_path(std::string("a\0b", 3)); }));
    refused([&] { graph.rename(graph.node("missing"), "found"); });
    refused([&] { graph.add(twin.main(), "n", "Neg"); });
    refused([&] { graph.add(graph.main(), "n", "Neg", {twin.port("a")}); });
    refused([&] { graph.set_input(graph.node("y"), 0, twin.port("a")); });
    refused([&] { graph.set_input(graph.node("y"), 1, graph.port("a")); });
    refused([&] { graph.add_control(graph.node("y"), twin.node("a")); });
    refused([&] { graph.replace_uses(graph.port("b"), twin.port("a")); });

    graft::Plan plan = twin.plan({without_erf()});
    refused([&] { graph.apply(plan); });
    twin.remove(twin.node("y"));
    refused([&] { twin.apply(plan); });

    graft::Rules rules("rule r { n = Neg(v) => n = v }"), taken_rules = std::move(rules);
    Graph taken = std::move(twin);
    // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move): that is the misuse.
    refused([&] { graph.rewrite(rules); });
    refused([&] { twin.run("sort"); });
    refused([&] { twin.to_text(); });
    // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(ranges_walk_the_graph),
        cmocka_unit_test(edits_apply_and_a_transaction_undoes_them),
        cmocka_unit_test(errors_carry_the_status_and_the_message),
        cmocka_unit_test(a_graph_keeps_its_bytes_and_views_through_moves),
        cmocka_unit_test(lambdas_steer_the_plan),
        cmocka_unit_test(an_empty_op_list_takes_nothing),
        cmocka_unit_test(options_take_lambdas),
        cmocka_unit_test(a_selector_grows_and_filters),
        cmocka_unit_test(rules_and_passes_take_lambdas),
        cmocka_unit_test(an_exception_from_any_callback_comes_out_and_changes_nothing),
        cmocka_unit_test(shapes_follow_formulas_and_edits),
        cmocka_unit_test(simplify_takes_its_options),
        cmocka_unit_test(misuse_throws),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
