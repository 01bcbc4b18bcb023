// Runs a pipeline from file to file through the C++ layer. Its own passes do what those of c_api.c do.
// Usage: bench_cpp_layer MODEL OUT PIPELINE
#include <graft/graft.hpp>
#include <iostream>

namespace {

void selector(graft::GraphRef graph, graft_pass_context *) {
    graft::Backend backend;
    backend.except = "Erf";
    graft::Selector &grower = backend.selector.emplace();
    grower.select_input = [](graft::Node, graft::Node other) { return other.op() != "Sigmoid"; };
    grower.filter = [](std::vector<graft::Node> nodes) { return nodes; };
    graft::PartitionOptions options;
    options.strategy = GRAFT_SELECTOR;
    graph.partition({backend}, options);
}

void stepwise(graft::GraphRef graph, graft_pass_context *) {
    graft::Backend backend;
    backend.except = "Erf";
    graft::Plan plan = graph.plan({backend});
    for (size_t i = 0; i < plan.segments().size(); i++)
        graph.apply(plan, i);
}

void backends(graft::GraphRef graph, graft_pass_context *) {
    graph.partition({{"first", "Relu,Tanh,Neg,AddV2,Add,Mul,MatMul,Conv2D,Conv,BiasAdd"},
                     {"second", "Sigmoid,Sin,Cos,Tanh,Softmax,Maximum,Max,AddN,Sum"}});
}

std::vector<graft::Attr> measure_function(graft::Node, graft::Region function) {
    size_t size = 0;
    for (graft::Node node : function.sorted_nodes()) {
        size += static_cast<size_t>(node.opset().version) + node.attrs().size();
        for (graft::Port input : node.inputs())
            if (std::optional<graft::Weight> weight = input.find_weight())
                size += weight->bytes.size();
    }
    return {{"size", size}};
}

void compile(graft::GraphRef graph, graft_pass_context *) {
    graft::Backend backend;
    backend.supports = [](graft::Node node) {
        return node.op() == "Erf" ? graft::refuse("it has no table") : true;
    };
    backend.engine = {graph.format() == "onnx" ? "bench.Engine" : "Engine", "function", {}, measure_function};
    graph.partition({backend});
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 4)
        throw std::invalid_argument("usage: bench_cpp_layer MODEL OUT PIPELINE");
    graft::Graph graph = graft::Graph::map(argv[1]);
    graph.run(argv[3],
              {{"selector", selector}, {"stepwise", stepwise}, {"backends", backends}, {"compile", compile}});
    graph.save(argv[2]);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
