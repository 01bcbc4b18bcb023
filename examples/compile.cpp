// Compiles an ONNX model for the example execution provider. Each segment becomes an EPContext node, with its
// weights in a blob. See docs/guides/compile-in-cpp.md.
// Usage: compile IN.onnx OUT.onnx [--beside]
#include "onnxruntime_provider/blob.h"

#include <algorithm>
#include <graft/graft.hpp>
#include <iostream>
#include <unordered_map>

namespace {

// ---- What the device takes ----

bool is_weight_of_rank(graft::Port port, size_t rank) {
    std::optional<graft::Weight> weight = port.find_weight();
    return weight && weight->dims.size() == rank;
}

graft::Verdict supports(graft::Node node) {
    if (node.region().owner())
        return graft::refuse("the provider runs only the main graph");
    if (node.opset().version < 7)
        return graft::refuse("its opset is older than 7");
    for (graft::Port input : node.inputs())
        if (input && input.type() != GRAFT_TYPE_FLOAT32)
            return graft::refuse("it is not float32");
    if (node.op() == "Conv" && !is_weight_of_rank(node.input(1), 4))
        return graft::refuse("its filter is not a constant for images");
    if ((node.op() == "MatMul" || node.op() == "Gemm") && !is_weight_of_rank(node.input(1), 2))
        return graft::refuse("its second input is not a constant matrix");
    if (node.op() == "Gemm" &&
        (node.attr<bool>("transA") || node.attr<float>("alpha") != 1 || node.attr<float>("beta") != 1))
        return graft::refuse("it scales its inputs, or transposes the first");
    return true;
}

// ---- One segment into a blob ----

class Compiler {
  public:
    explicit Compiler(graft::Shapes &shapes) : shapes_(shapes) {}

    std::string compile(graft::Region function) {
        for (graft::Port input : function.inputs())
            slots_[input] = slot_count_++;
        uint32_t input_count = slot_count_;
        for (graft::Node node : function.sorted_nodes())
            slots_[node.output()] = add_node(node);
        for (graft::Port output : function.outputs())
            write(slots_.at(output));
        blob_header header{BLOB_MAGIC, input_count, slot_count_ - input_count,
                           static_cast<uint32_t>(function.outputs().size())};
        std::copy_n(reinterpret_cast<const char *>(&header), sizeof header, blob_.begin());
        return std::move(blob_);
    }

  private:
    // Each of these returns the slot of its result.
    uint32_t add_node(graft::Node node) {
        if (node.is_constant())
            return add_weight(node.output().weight());
        if (node.op() == "Conv")
            return add_conv(node);
        if (node.op() == "MatMul" || node.op() == "Gemm")
            return add_product(node);
        auto code =
            std::find(elementwise_ops, elementwise_ops + ELEMENTWISE_COUNT, node.op()) - elementwise_ops;
        return add_step(
            {static_cast<uint32_t>(code), operand(node, 0), operand(node, node.inputs().size() - 1)});
    }

    uint32_t add_weight(const graft::Weight &weight) {
        uint32_t slot = add_step({WEIGHT});
        write(static_cast<int32_t>(weight.dims.size()));
        for (int64_t size : weight.dims)
            write(static_cast<int32_t>(size));
        blob_ += weight.bytes;
        return slot;
    }

    uint32_t add_conv(graft::Node node) {
        using Ints = std::vector<int32_t>;
        graft::Attrs attrs = node.attrs(shapes_);
        auto strides = attrs.get<Ints>("strides"), dilations = attrs.get<Ints>("dilations");
        auto auto_pad = attrs.get<std::string>("auto_pad");
        Ints pads = auto_pad == "NOTSET" ? attrs.get<Ints>("pads") : Ints(4);
        blob_step step{CONV, operand(node, 0), operand(node, 1)};
        step.bias = node.input(2) ? operand(node, 2) : NO_SLOT;
        step.groups = attrs.get<int32_t>("group");
        step.padding = auto_pad == "SAME_UPPER"   ? SAME_UPPER
                       : auto_pad == "SAME_LOWER" ? SAME_LOWER
                                                  : GIVEN_PADS;
        step.rows = {strides.at(0), dilations.at(0), pads.at(0), pads.at(2)};
        step.columns = {strides.at(1), dilations.at(1), pads.at(1), pads.at(3)};
        return add_step(step);
    }

    uint32_t add_product(graft::Node node) {
        bool transposes_b = node.op() == "Gemm" && node.attr<bool>("transB");
        uint32_t product = add_step({MATMUL, operand(node, 0), operand(node, 1), transposes_b});
        return node.input(2) ? add_step({ADD, product, operand(node, 2)}) : product;
    }

    uint32_t add_step(const blob_step &step) {
        write(step);
        return slot_count_++;
    }

    uint32_t operand(graft::Node node, size_t input) const {
        return slots_.at(node.input(input));
    }

    template <class T>
    void write(const T &value) {
        blob_.append(reinterpret_cast<const char *>(&value), sizeof value);
    }

    graft::Shapes &shapes_;
    std::string blob_ = std::string(sizeof(blob_header), '\0');
    std::unordered_map<graft::Port, uint32_t> slots_;
    uint32_t slot_count_ = 0;
};

graft::Backend example_backend(const graft::Graph &graph, graft::Shapes &shapes, bool beside) {
    graft::Backend backend;
    backend.name = BLOB_SOURCE;
    backend.ops = "Conv,Gemm,MatMul";
    for (const char *op : elementwise_ops)
        *backend.ops += std::string(",") + op;
    backend.supports = supports;
    backend.engine = graph.engine(beside ? "EPContext-files" : "EPContext");
    backend.engine->compile = [&shapes](graft::Node call, graft::Region function) {
        std::string blob = Compiler(shapes).compile(function);
        std::cout << call.name() << ": " << blob.size() << " bytes\n";
        return blob;
    };
    return backend;
}

} // namespace

int main(int argc, char **argv) try {
    bool beside = argc == 4 && argv[3] == std::string_view("--beside");
    if (argc != 3 && !beside) {
        std::cerr << "usage: compile IN.onnx OUT.onnx [--beside]\n";
        return 2;
    }
    graft::Graph graph = graft::Graph::load(argv[1]);
    graft::Shapes shapes = graph.shapes();
    graft::Backend backend = example_backend(graph, shapes, beside);
    graph.simplify({backend});
    graft::Plan plan = graph.partition({backend});
    for (graft_left_out left : plan.left_out())
        std::cout << graph.node(left.node).op() << " stays on the host: " << left.text << '\n';
    graph.save(argv[2]);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
