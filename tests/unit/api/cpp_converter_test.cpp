// What a converter needs of graft.hpp: attributes, weights, engines, reasons, lowering, stages and costs.
#include "cpp_helpers.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace {

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

Graph small_network() {
    return Graph::from_bytes(R"(ir_version: 8 opset_import { version: 12 } graph {
        input { name: "x" type { tensor_type { elem_type: 1 shape {
            dim { dim_param: "n" } dim { dim_value: 1 } dim { dim_value: 4 } dim { dim_value: 4 } } } } }
        output { name: "y" }
        initializer { name: "w" data_type: 1 dims: [1, 1, 1, 2] float_data: [2, 3] }
        node { name: "conv" op_type: "Conv" input: ["x", "w"] output: "c"
               attribute { name: "pads" type: INTS ints: [0, 0, 0, 1] } }
        node { name: "leaky" op_type: "LeakyRelu" input: "c" output: "l" }
        node { name: "minus" op_type: "Neg" input: "l" output: "m" }
        node { name: "soft" op_type: "Softmax" input: "m" output: "y" } })");
}

void ranges_have_sizes_and_views_are_keys(void **) {
    Graph graph = parsed();
    Node sum = graph.node("c");
    assert_int_equal(sum.inputs().size(), 2);
    assert_true(sum.inputs()[1] == graph.port("b"));
    assert_same(message_of([&] { sum.inputs()[2]; }), "there is no item 2 among 2");
    assert_int_equal(graph.nodes().size(), 5);
    assert_true(graph.port("y").readers().empty() && !graph.port("a").readers().empty());

    std::unordered_map<Port, int> reads;
    std::set<Port> ordered;
    std::unordered_set<Node> producers;
    for (Node node : graph.nodes())
        for (Port input : node.inputs())
            reads[input]++, ordered.insert(input), producers.insert(input.node());
    assert_int_equal(reads.at(graph.port("a")), 2);
    assert_true(reads.size() == 4 && ordered.size() == 4 && producers.size() == 4);
}

void attributes_are_typed_and_have_their_defaults(void **) {
    Graph graph = small_network();
    Node conv = graph.node("conv");
    assert_true(conv.attr<Ints>("pads") == Ints({0, 0, 0, 1}));
    assert_same(conv.attr<std::string>("auto_pad"), "NOTSET");
    assert_true(graph.node("leaky").attr<float>("alpha") == 0.01f);
    assert_int_equal(graph.node("soft").attr<int>("axis"), 1);
    assert_int_equal(conv.opset().version, 12);
    assert_int_equal(conv.find_attr<int>("other").value_or(7), 7);
    assert_same(message_of([&] { conv.attr<float>("pads"); }),
                R"(node "conv": attribute "pads" is of kind list(int), not float)");

    graft::Shapes shapes = graph.shapes();
    assert_int_equal(conv.own_attrs().size(), 1);
    assert_int_equal(conv.attrs().get<int>("group"), 1);
    assert_null(conv.attrs().find("strides"));
    assert_true(conv.attrs(shapes).get<Ints>("strides") == Ints({1, 1}));
    assert_true(conv.attrs(shapes).get<Ints>("kernel_shape") == Ints({1, 2}));
    assert_true(throws<graft::Error>([&] { conv.attrs().get<int>("other"); }));
}

void attributes_are_made_from_values(void **) {
    Graph graph = parsed("x = In()");
    Node node = graph.add(graph.main(), "n", "Op", {graph.port("x")},
                          {{"b", true},
                           {"f", 0.5},
                           {"flags", std::vector<bool>{true, false}},
                           {"i", -300},
                           {"names", std::vector<const char *>{"p", "q"}},
                           {"none", Ints()},
                           {"t", graft::Type{GRAFT_TYPE_INT8}}},
                          2);
    graph.set_attr(node, {"s", std::string("a\0b", 3)});
    assert_true(node.attr<bool>("b") && node.attr<double>("f") == 0.5 && node.attr<short>("i") == -300);
    assert_true(node.attr<std::vector<bool>>("flags") == std::vector<bool>({true, false}));
    assert_same(node.attr<std::vector<std::string>>("names").at(1), "q");
    assert_true(node.attr<Floats>("none").empty());
    assert_int_equal(node.attr<graft::Type>("t").value, GRAFT_TYPE_INT8);
    assert_int_equal(node.attr<std::string>("s").size(), 3);
    assert_int_equal(node.outputs().size(), 2);
    assert_true(throws<graft::Error>([&] { node.attr<int8_t>("i"); }));
    assert_true(throws<graft::Error>([&] { node.attr<size_t>("i"); }));

    Node twin = graph.add(graph.main(), "twin", "Op", {}, node.own_attrs());
    graph.remove_attr(twin, "s");
    assert_int_equal(twin.own_attrs().size(), 7);
    const std::vector<graft_attr> in_c;
    assert_true(graph.add(graph.main(), "bare", "Op", {}, in_c).own_attrs().empty());
}

void edits_build_a_function(void **) {
    Graph graph = parsed();
    graft::Region function = graph.add_function("f");
    Port v = graph.add_argument(function, "v", GRAFT_TYPE_FLOAT32);
    Node last = graph.add(function, "last", "Abs"), first = graph.add(function, "first", "Neg", {v});
    graph.set_inputs(last, {first.output()});
    graph.add_result(function, last.output());
    assert_same(names(function.sorted_nodes()), "firstlast");
    assert_true(function.inputs()[0] == v && function.outputs()[0] == last.output());
    assert_true(last.region() == function);

    graph.remove_control(graph.node("y"), graph.node("b"));
    graph.replace_uses(graph.node("c"), graph.node("a"));
    graph.remove({graph.node("b"), graph.node("c")});
    graph.remove_function(function);
    assert_same(text_of(graph), text_of(parsed("x = In(); a = Neg(x); y = Neg(a)")));
}

void weights_and_shapes_are_read(void **) {
    Graph graph = small_network();
    Node conv = graph.node("conv");
    graft::Weight weight = conv.input(1).weight();
    assert_true(weight.dims == Ints({1, 1, 1, 2}) && weight.to_vector<float>() == Floats({2, 3}));
    assert_same(message_of([&] { weight.to_vector<int32_t>(); }), R"(tensor "w" holds float32, not int32)");
    assert_true(conv.input(1).is_weight() && !conv.input(0).is_weight() && !conv.input(2).is_weight());
    assert_false(conv.output().find_weight() || conv.input(2).find_weight());
    assert_same(message_of([&] { conv.output().weight(); }),
                R"(tensor "c": it is computed at run time, not a constant)");
    graft::Weights weights = graph.weights();
    assert_true(weights.has(conv.input(1)) && !weights.find(conv.input(0)));
    assert_true(weights.of(conv.input(1)).bytes == weight.bytes);

    graph.set_input(conv, 1, graph.add_constant(graph.main(), "halved", weight.dims, Floats{1, 1.5f}));
    assert_true(conv.input(1).weight().to_vector<float>() == Floats({1, 1.5f}));
    assert_true(throws<graft::Error>([&] { graph.add_constant(graph.main(), "long", {1}, Floats{1, 2}); }));
    assert_true(throws<graft::Error>([&] { graph.add_constant(graph.main(), "short", {3}, Floats{1, 2}); }));
    auto add = [&](graft_type type, const Ints &dims, std::string_view bytes) {
        return message_of([&] { graph.add_constant(graph.main(), "bad", type, dims, bytes); });
    };
    assert_same(add(GRAFT_TYPE_INT8, {1}, "ab"), "the constant has 2 bytes, but its shape needs 1");
    assert_same(add(GRAFT_TYPE_INT16, {2}, "abc"), "the constant has 3 bytes, but its shape needs 4");
    assert_same(add(GRAFT_TYPE_INT4, {4}, "a"), "the constant has 1 bytes, but its shape needs 2");
    assert_same(add(GRAFT_TYPE_INT8, {-1}, "a"), "the constant's shape is unknown or too large");
    assert_true(graph.add_constant(graph.main(), "filled", GRAFT_TYPE_INT8, {3}, "ab").weight().bytes ==
                "abb");

    graft::Shapes shapes = graph.shapes();
    assert_false(shapes.of(conv.output()).is_static());
    assert_same(message_of([&] { shapes.dims(conv.output()); }),
                R"(tensor "c" has no static shape: axis 0 is n)");
    graph.set_sizes({}, "n=2");
    assert_true(shapes.dims(conv.output()) == Ints({2, 1, 4, 4}));
}

void freezing_takes_its_options(void **) {
    Graph graph = Graph::from_bytes(R"(
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "y" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
        node { name: "z" op: "Neg" input: "y" attr { key: "T" value { type: DT_FLOAT } } })");
    graft::FreezeOptions options;
    options.outputs = {"y"};
    options.signature = "absent";
    assert_true(throws<graft::Error>([&] { graph.freeze(options); }));
    options.signature.clear();
    assert_int_equal(graph.freeze(options).variable_count, 0);
    assert_same(names(graph.nodes()), "xy");
}

void refusals_give_their_reasons(void **) {
    Graph graph = parsed();
    graft::Backend backend;
    backend.except = "In";
    backend.supports = [](Node node) -> graft::Verdict {
        return node.op() == "Erf" ? graft::refuse("no table for " + std::string(node.name())) : true;
    };
    backend.accepts = [](graft::Segment segment) {
        return segment.size() > 1 ? true : graft::refuse("alone");
    };
    graft::Plan plan = graph.plan({backend});
    std::map<std::string_view, std::string> reasons;
    for (graft_left_out left : plan.left_out())
        reasons[graph.node(left.node).name()] = left.text;
    assert_same(reasons["b"], "no table for b");
    assert_same(reasons["a"], "alone");
}

// The back end is gone before the plan is applied.
graft::Plan plan_with_engine(Graph &graph,
                             std::function<std::vector<graft::Attr>(Node, graft::Region)> make) {
    graft::Backend backend;
    backend.except = "Neg";
    backend.engine = graft::Engine{"acme.Engine", "fallback", {{"level", 1}, {"blob", ""}}, std::move(make)};
    return graph.plan({backend});
}

void an_engine_compiles_with_weights_and_shapes(void **) {
    Graph graph = small_network();
    graph.set_sizes({}, "n=2");
    graft::Shapes shapes = graph.shapes();
    graft::Plan plan = plan_with_engine(graph, [&](Node, graft::Region function) {
        std::string blob;
        for (Node node : function.sorted_nodes()) {
            blob += std::string(node.op()) + std::to_string(shapes.dims(node.output()).at(0));
            for (Port input : node.inputs())
                if (auto weight = input.find_weight())
                    blob += "*" + std::to_string(static_cast<int>(weight->to_vector<float>().at(1)));
        }
        return std::vector<graft::Attr>{{"blob", std::move(blob)}};
    });
    graft::Plan moved = std::move(plan);
    graph.apply(moved);
    Node first = moved.segments()[0].call();
    assert_same(first.attr<std::string>("blob"), "Conv2*3LeakyRelu2");
    assert_same(moved.segments()[1].call().attr<std::string>("blob"), "Softmax2");
    assert_true(first.op() == "acme.Engine" && first.attr<int>("level") == 1);
    assert_same(names(moved.segments()[0].all_nodes()), "convleaky");
}

// The first engine node hides the elements of `shape`, from which all later shapes follow.
void a_compiler_sees_the_shapes_from_before_any_engine(void **) {
    for (bool converts_later : {false, true}) {
        Graph graph = Graph::from_bytes(R"(ir_version: 8 opset_import { version: 17 } graph {
            input { name: "x" type { tensor_type { elem_type: 1 shape {
                dim { dim_param: "n" } dim { dim_value: 6 } } } } }
            output { name: "y" }
            initializer { name: "three" data_type: 7 dims: 1 int64_data: 3 }
            node { op_type: "Shape" input: "x" output: "shape" }
            node { op_type: "Mul" input: ["shape", "three"] output: "large" }
            node { op_type: "Identity" input: "large" output: "same" }
            node { op_type: "ConstantOfShape" input: "same" output: "zeros" }
            node { op_type: "Mul" input: ["large", "three"] output: "larger" }
            node { op_type: "Reshape" input: ["zeros", "large"] output: "r" }
            node { op_type: "Tile" input: ["r", "larger"] output: "y" } })");
        graft::Shapes shapes = graph.shapes();
        auto text = [&](auto ports) {
            std::string all;
            for (Port port : ports) {
                graft::Inferred known = shapes.of(port);
                for (const auto &size : known.elements ? *known.elements : known.sizes.value())
                    all += size.text + " ";
            }
            return all;
        };
        std::map<Node, std::string> before;
        for (Node node : graph.nodes())
            before[node] = text(node.inputs()) + text(node.outputs());
        assert_same(text(std::vector{graph.port("r")}), "3*n 18 ");

        int segments = 0;
        graft::Engine engine = graph.engine("EPContext");
        engine.compile = [&](Node call, graft::Region function) {
            for (Node node : function.sorted_nodes())
                assert_same(text(node.inputs()) + text(node.outputs()),
                            node.is_constant() ? "3 " : before.at(node));
            assert_same(text(call.inputs()), text(function.inputs()));
            assert_same(text(call.outputs()), text(function.outputs()));
            return std::to_string(++segments);
        };
        graft::Backend backend;
        backend.except = "ConstantOfShape";
        if (!converts_later)
            backend.engine = engine;
        graft::Plan plan = graph.partition({backend});
        for (graft::Segment segment : plan.segments())
            if (converts_later)
                graph.make_engine(segment.call(), engine);
        assert_int_equal(segments, 2);
    }
}

void an_engine_starts_from_a_preset(void **) {
    Graph graph = Graph::from_bytes(R"(
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "y" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } })");
    graft::Engine engine = graph.engine("engine");
    engine.attrs.emplace_back("precision_mode", "FP16");
    engine.compile = [](Node, graft::Region function) { return names(function.nodes()); };
    graft::Plan plan = graph.partition({graft::Backend()});
    Node call = plan.segments()[0].call();
    graph.make_engine(call, engine, {{"workspace_size_bytes", 64}});
    assert_same(call.attr<std::string>("serialized_segment"), "y");
    assert_int_equal(call.attr<size_t>("workspace_size_bytes"), 64);
    assert_true(call.op() == "TRTEngineOp" && call.attr<bool>("static_engine"));
    assert_same(call.attr<std::string>("precision_mode"), "FP16");
    assert_true(throws<graft::Error>([&] { graph.engine("other"); }));
}

void simplifying_lowers_for_back_ends(void **) {
    graft::Backend backend;
    backend.name = "npu";
    backend.ops = "Conv,LeakyRelu,Softmax,Mul";
    backend.rewrites = "rule negate { y = Neg(x) => y = LeakyRelu(x) }";
    Graph graph = small_network();
    graft::Simplified done = graph.simplify({backend});
    assert_int_equal(done.lowered.size(), 1);
    assert_same(done.lowered[0].op + done.lowered[0].rule + done.lowered[0].backend, "Negnegatenpu");
    assert_int_equal(graph.plan({backend}).size(), 1);

    graft::SimplifyOptions options;
    options.partition.add_pin("minus", "host");
    assert_true(small_network().lower({backend}, options).empty());
    assert_int_equal(small_network().lower({backend}).size(), 1);
}

void plans_have_stages_costs_and_explanations(void **) {
    Graph graph = small_network();
    graph.set_sizes({}, "n=1");
    graft::PartitionOptions options;
    options.stages = 2;
    options.link = 1e15;
    for (const char *node : {"conv", "leaky", "minus"})
        options.add_time(node, 1);
    options.add_time("soft", 3);
    graft::Plan plan = graph.plan({graft::Backend()}, options);
    assert_same(segments_of(plan), "{convleakyminus}{soft}");
    graft::Figures figures = plan.figures();
    assert_true(figures.host_seconds == 6 && figures.segments.at(0).weight_bytes == 8);
    std::string stages;
    graph.split(plan, [&](const graft::Stage &stage) {
        stages += std::string(stage.inputs.at(0)) + ">" + std::string(stage.outputs.at(0)) + " ";
        assert_true(bool(graph.node("soft")) == (stage.index == 1) && stage.segment);
    });
    assert_same(stages, "x>m m>y ");

    graft::Backend backend;
    backend.except = "Neg";
    backend.cost.emplace().seconds = [](Node node, const graft_work &, double) {
        return node.op() == "Softmax" ? 1.0 : 0.0;
    };
    backend.cost->link = 1e15;
    assert_same(segments_of(graph.plan({backend})), "{convleaky}");

    backend.cost.reset();
    options = {};
    options.explain = true;
    plan = graph.plan({backend}, options);
    assert_true(plan.why(graph.node("conv"), graph.node("soft")).obstacle == graph.node("minus"));
    assert_true(graft::view(plan.suggestions().at(0).op) == "Neg");
    options.add_group({"leaky", "minus"});
    assert_same(segments_of(graph.plan({backend}, options)), "{conv}{soft}");
    graph.extract({"c"}, {"m"});
    assert_same(names(graph.nodes()), "leakyminus");
}

void exceptions_and_cancelling_change_nothing(void **) {
    Graph graph = small_network();
    graph.set_sizes({}, "n=1");
    const std::string before = graph.to_bytes();
    int calls = 0;
    auto refuse = [&](const auto &...) -> bool {
        calls++;
        throw Thrown();
    };
    auto check = [&](auto body) {
        calls = 0;
        assert_true(throws<Thrown>(body));
        assert_int_equal(calls, 1);
        assert_true(graph.to_bytes() == before);
    };
    graft::Plan plan = plan_with_engine(graph, [&](Node, graft::Region) { return refuse(), graft::Attrs(); });
    check([&] { graph.apply(plan); });
    check([&] { graph.split(plan, refuse); });
    graft::Backend timed, picky;
    timed.cost.emplace().seconds = refuse;
    check([&] { graph.partition({timed}); });
    picky.supports = refuse;
    check([&] { graph.simplify({picky}); });
    check([&] { graph.lower({picky}); });
    check([&] { graph.run("sort, sort", {}, refuse); });

    std::atomic<bool> stop{false};
    graph.set_cancel(stop);
    picky.supports = [&](Node) { return calls++, stop = true; };
    calls = 0;
    assert_true(throws<graft::Error>([&] { graph.partition({picky}); }));
    assert_int_equal(calls, 1);
    stop = false;
    assert_true(graph.to_bytes() == before);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(ranges_have_sizes_and_views_are_keys),
        cmocka_unit_test(attributes_are_typed_and_have_their_defaults),
        cmocka_unit_test(attributes_are_made_from_values),
        cmocka_unit_test(edits_build_a_function),
        cmocka_unit_test(weights_and_shapes_are_read),
        cmocka_unit_test(freezing_takes_its_options),
        cmocka_unit_test(refusals_give_their_reasons),
        cmocka_unit_test(an_engine_compiles_with_weights_and_shapes),
        cmocka_unit_test(a_compiler_sees_the_shapes_from_before_any_engine),
        cmocka_unit_test(an_engine_starts_from_a_preset),
        cmocka_unit_test(simplifying_lowers_for_back_ends),
        cmocka_unit_test(plans_have_stages_costs_and_explanations),
        cmocka_unit_test(exceptions_and_cancelling_change_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
