// Prints what a back end reads of a model, for reading.py. Each line has fields between tabs.
// Usage: interop_read_model weights|attrs MODEL
#include <graft/graft.hpp>
#include <iostream>

namespace {

std::string hex(std::string_view bytes) {
    std::string text = "x";
    for (unsigned char byte : bytes)
        text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    return text;
}

std::string dims_text(const int64_t *dims, int64_t rank) {
    std::string text = rank < 0 ? "?" : "[";
    for (int64_t axis = 0; axis < rank; axis++)
        text += std::to_string(dims[axis]) + ",";
    return rank < 0 ? text : text + "]";
}

// A weight's bytes follow its line.
void print_weight(std::string_view when, const std::string &place, graft::Port port) {
    std::cout << when << '\t' << place << '\t' << port.label() << '\t';
    try {
        graft::Weight weight = port.weight();
        std::cout << graft_type_name(weight.type) << '\t'
                  << dims_text(weight.dims.data(), static_cast<int64_t>(weight.dims.size())) << '\t'
                  << weight.bytes.size() << '\n'
                  << weight.bytes;
    } catch (const graft::Error &error) {
        std::cout << error.what() << '\n';
    }
}

// A node keeps its id when it moves into a function, so that and the slot name the same input throughout.
void print_inputs(std::string_view when, graft::Node node) {
    size_t slot = 0;
    for (graft::Port input : node.inputs())
        if (slot++, input)
            print_weight(when, std::to_string(node.id().raw) + ":" + std::to_string(slot), input);
}

void print_weights(graft::Graph &graph) {
    for (graft::Region region : graph.regions()) {
        print_inputs("loaded", region.results());
        for (graft::Node node : region.nodes()) {
            print_inputs("loaded", node);
            if (node.is_constant())
                print_weight("loaded", "constant " + std::to_string(node.id().raw), node.output());
        }
    }
    graft::Backend backend;
    backend.supports = [](graft::Node node) { return node.id().raw % 7 != 0; };
    graft::Plan plan = graph.partition({backend});
    for (graft::Segment segment : plan.segments())
        for (graft::Node node : segment.all_nodes())
            print_inputs("called", node);

    graft::Engine engine;
    engine.op = graph.format() == "onnx" ? "test.Engine" : "Engine";
    engine.function_attr = "function";
    engine.make_attrs = [](graft::Node, graft::Region function) {
        for (graft::Node node : function.nodes())
            print_inputs("compiled", node);
        return graft::Attrs();
    };
    for (graft::Segment segment : plan.segments())
        if (segment.call().region() == graph.main())
            graph.make_engine(segment.call(), engine);
}

void print_items(const graft_attr &attr) {
    for (size_t i = 0; i < attr.count; i++) {
        std::cout << '\t';
        switch (attr.kind) {
        case GRAFT_ATTR_INT:
        case GRAFT_ATTR_BOOL: std::cout << attr.as.ints[i]; break;
        case GRAFT_ATTR_FLOAT: std::cout << attr.as.floats[i]; break;
        case GRAFT_ATTR_STRING:
        case GRAFT_ATTR_FUNCTION: std::cout << hex(graft::view(attr.as.strings[i])); break;
        case GRAFT_ATTR_TYPE: std::cout << graft_type_name(attr.as.types[i]); break;
        case GRAFT_ATTR_SHAPE: std::cout << dims_text(attr.as.shapes[i].dims, attr.as.shapes[i].rank); break;
        case GRAFT_ATTR_TENSOR: std::cout << graft_type_name(attr.as.tensors[i].type); break;
        default: std::cout << '?';
        }
    }
}

void print_attrs(const graft::Graph &graph) {
    graft::Shapes shapes = graph.shapes();
    std::cout.precision(9);
    for (graft::Region region : graph.regions()) {
        for (graft::Node node : region.nodes()) {
            std::cout << "node\t" << node.label() << '\t' << node.opset().version << '\n';
            auto print = [](const char *how, const graft::Attr &attr) {
                std::cout << how << '\t' << attr.name() << '\t' << attr.is_list();
                print_items(attr.get());
                std::cout << '\n';
            };
            for (const graft::Attr &attr : node.attrs()) {
                graft::Arena storage;
                print("listed", attr);
                print("named", node.attr(attr.name(), storage).value());
            }
            for (const graft::Attr &attr : node.attrs(shapes))
                print("with_shapes", attr);
        }
    }
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 3)
        throw std::invalid_argument("usage: interop_read_model weights|attrs MODEL");
    graft::Graph graph = graft::Graph::map(argv[2]);
    if (std::string_view(argv[1]) == "weights")
        print_weights(graph);
    else
        print_attrs(graph);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
