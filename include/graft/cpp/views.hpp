/** Nodes, ports, regions and segments for graft/graft.hpp. They are cheap to copy, borrow their graph, and
 *  are false where the C API gives a zero id. */
#ifndef GRAFT_CPP_VIEWS_HPP
#define GRAFT_CPP_VIEWS_HPP

#include "graft/backend.h"
#include "graft/cpp/attrs.hpp"
#include "graft/dialect.h"

#include <tuple>

namespace graft {

class Node;
class Region;
class Shapes;
struct Weight;

/** The op set in which a node's op is defined. */
struct Opset {
    std::string_view domain; /**< Empty for ONNX's own. */
    std::string_view op;     /**< Without the domain. */
    int64_t version;         /**< 0 if the format has no op sets. */
};

class Port {
  public:
    Port(const graft_graph *graph, graft_port port) noexcept : graph_(graph), port_(port) {}
    graft_port id() const noexcept { return port_; }
    const graft_graph *graph() const noexcept { return graph_; }
    explicit operator bool() const noexcept { return port_.node.raw != 0; }
    bool operator==(Port other) const noexcept {
        return graph_ == other.graph_ && graft_port_equal(port_, other.port_);
    }
    bool operator!=(Port other) const noexcept { return !(*this == other); }
    /** An order among the ports of one graph that is the same in every run. */
    bool operator<(Port other) const noexcept {
        return std::tie(port_.node.raw, port_.index) < std::tie(other.port_.node.raw, other.port_.index);
    }

    Node node() const noexcept;
    uint32_t index() const noexcept { return port_.index; }
    graft_type type() const noexcept { return graft_port_type(graph_, port_); }
    /** The name that finds the port. */
    std::string label() const {
        Arena storage;
        graft_string label = graft_port_label(graph_, port_, storage.get());
        if (!label.data && *this)
            throw Error(GRAFT_ERR_NO_MEMORY, "out of memory");
        return std::string(view(label));
    }
    graft_shape shape(Arena &storage) const {
        graft_shape shape;
        call(graft_port_shape, graph_, port_, storage.get(), &shape);
        return shape;
    }
    /** Whether it has the same value in every run. */
    bool is_weight() const;
    /** That value as dense bytes. Throws GRAFT_ERR_NOT_FOUND if there is none, saying what the port is. */
    Weight weight() const;
    std::optional<Weight> find_weight() const;
    /** A constant as the file stores it. Throws GRAFT_ERR_NOT_FOUND if it is not one. */
    graft_tensor constant(Arena &storage) const {
        graft_tensor tensor;
        call(graft_port_constant, graph_, port_, storage.get(), &tensor);
        return tensor;
    }
    /** Nodes, once for each edge. */
    auto readers() const;

  private:
    const graft_graph *graph_;
    graft_port port_;
};

class Node {
  public:
    Node(const graft_graph *graph, graft_node_id node) noexcept : graph_(graph), node_(node) {}
    graft_node_id id() const noexcept { return node_; }
    const graft_graph *graph() const noexcept { return graph_; }
    explicit operator bool() const noexcept { return node_.raw != 0; }
    bool operator==(Node other) const noexcept {
        return graph_ == other.graph_ && node_.raw == other.node_.raw;
    }
    bool operator!=(Node other) const noexcept { return !(*this == other); }
    bool operator<(Node other) const noexcept { return node_.raw < other.node_.raw; }

    std::string_view name() const noexcept { return view(graft_node_name(graph_, node_)); }
    std::string_view label() const noexcept { return view(graft_node_label(graph_, node_)); }
    std::string_view op() const noexcept { return view(graft_node_op(graph_, node_)); }
    std::string_view device() const noexcept { return view(graft_node_device(graph_, node_)); }
    uint32_t traits() const noexcept { return graft_node_traits(graph_, node_); }
    bool is_constant() const noexcept { return (traits() & GRAFT_TRAIT_CONSTANT) != 0; }
    Opset opset() const noexcept {
        graft_opset opset = graft_node_opset(graph_, node_);
        return {view(opset.domain), view(opset.op), opset.version};
    }
    Region region() const noexcept;

    /** False if it is left empty, or past the last. */
    Port input(size_t slot) const noexcept { return {graph_, graft_node_input(graph_, node_, slot)}; }
    Port output(uint32_t index = 0) const noexcept { return {graph_, graft_output_of(node_, index)}; }
    auto inputs() const {
        return detail::counted(graft_node_input_count(graph_, node_), [*this](size_t i) { return input(i); });
    }
    auto outputs() const {
        return detail::counted(graft_node_output_count(graph_, node_),
                               [*this](size_t i) { return output(static_cast<uint32_t>(i)); });
    }
    /** The nodes that this one waits for. */
    auto controls() const {
        return detail::counted(graft_node_control_count(graph_, node_), [*this](size_t i) {
            return Node(graph_, graft_node_control(graph_, node_, i).node);
        });
    }
    /** Regions. */
    auto bodies() const;

    /** An attribute, or its op's default, as any type of Attr::as that owns its value. Throws if there is
     *  neither. */
    template <class T>
    T attr(std::string_view attr_name) const {
        Arena storage;
        graft_attr raw;
        call(graft_node_attr, graph_, node_, str(attr_name), storage.get(), &raw);
        return value_of<T>(raw);
    }
    template <class T>
    std::optional<T> find_attr(std::string_view attr_name) const {
        Arena storage;
        std::optional<graft_attr> raw = attr(attr_name, storage);
        return raw ? std::optional<T>(value_of<T>(*raw)) : std::nullopt;
    }
    /** As C has it. Nothing if the node lacks it and the op has no default. */
    std::optional<graft_attr> attr(std::string_view attr_name, Arena &storage) const {
        graft_attr raw;
        bool has = detail::found(graft_node_attr, graph_, node_, str(attr_name), storage.get(), &raw);
        return has ? std::optional(raw) : std::nullopt;
    }
    /** Its own attributes and its op's defaults. */
    Attrs attrs() const { return Attrs::read(graft_node_full_attrs, graph_, node_, nullptr); }
    /** Also the defaults that have an item for each axis, such as a convolution's strides. */
    Attrs attrs(Shapes &shapes) const;
    Attrs own_attrs() const { return Attrs::read(graft_node_attrs, graph_, node_); }

  private:
    template <class T>
    T value_of(const graft_attr &raw) const {
        static_assert(detail::owns_its_value<T>, "this type would dangle: read it from attrs()");
        try {
            return Attr(raw).as<T>();
        } catch (const Error &error) {
            throw Error(error.status(), "node \"" + std::string(label()) + "\": " + error.what());
        }
    }

    const graft_graph *graph_;
    graft_node_id node_;
};

namespace detail {

inline std::vector<Node> nodes_of(const graft_graph *graph, const graft_node_id *ids, size_t count) {
    return converted(ids, count, [=](graft_node_id id) { return Node(graph, id); });
}

/** The view's id, which in another graph would mean something else. */
template <class View>
auto id_in(const graft_graph *graph, View item) {
    if (item && item.graph() != graph)
        throw Error(GRAFT_ERR_ARGUMENT, "the node, port or region belongs to another graph");
    return item.id();
}

} // namespace detail

class Region {
  public:
    Region(const graft_graph *graph, graft_region_id region) noexcept : graph_(graph), region_(region) {}
    graft_region_id id() const noexcept { return region_; }
    const graft_graph *graph() const noexcept { return graph_; }
    explicit operator bool() const noexcept { return region_.raw != 0; }
    bool operator==(Region other) const noexcept {
        return graph_ == other.graph_ && region_.raw == other.region_.raw;
    }
    bool operator!=(Region other) const noexcept { return !(*this == other); }

    std::string_view name() const noexcept { return view(graft_region_name(graph_, region_)); }
    graft_region_kind kind() const noexcept { return graft_region_kind_of(graph_, region_); }
    Node arguments() const noexcept { return {graph_, graft_region_arguments(graph_, region_)}; }
    Node results() const noexcept { return {graph_, graft_region_results(graph_, region_)}; }
    /** The node that holds a body. */
    Node owner() const noexcept { return {graph_, graft_region_owner(graph_, region_)}; }
    /** The ports of its arguments, and those that it gives as results. */
    auto inputs() const { return arguments().outputs(); }
    auto outputs() const { return results().inputs(); }
    /** Its nodes, producers first. */
    std::vector<Node> sorted_nodes() const {
        Arena storage;
        const graft_node_id *ids = nullptr;
        size_t count = 0;
        call(graft_region_order, graph_, region_, GRAFT_REVERSE_POST_ORDER, nullptr, size_t{0}, storage.get(),
             &ids, &count);
        return detail::nodes_of(graph_, ids, count);
    }
    /** In stored order. The current node may be removed during the walk. */
    auto nodes() const {
        return detail::linked(
            graft_first_node(graph_, region_),
            [*this](graft_node_id node) { return graft_next_node(graph_, node); },
            [*this](graft_node_id node) { return Node(graph_, node); });
    }
    /** False if there is none. */
    Node node(std::string_view node_name) const noexcept {
        return {graph_, graft_find_node(graph_, region_, str(node_name))};
    }
    /** Throws if there is none, suggesting the nearest name. */
    Port port(std::string_view port_name) const {
        graft_port port;
        call(graft_find_port, graph_, region_, str(port_name), &port);
        return {graph_, port};
    }

  private:
    const graft_graph *graph_;
    graft_region_id region_;
};

/** It also borrows its plan, or in a callback, lasts as long as that. */
class Segment {
  public:
    Segment(const graft_graph *graph, const graft_segment *segment) noexcept
        : graph_(graph), segment_(segment) {}
    const graft_segment *get() const noexcept { return segment_; }

    std::string_view name() const noexcept { return view(graft_str(segment_->name)); }
    std::string_view backend() const noexcept { return view(graft_str(segment_->backend)); }
    size_t size() const noexcept { return segment_->node_count; }
    auto nodes() const {
        return detail::counted(size(), [*this](size_t i) { return Node(graph_, segment_->nodes[i]); });
    }
    /** Those, and the small constants of which it gets copies, producers first. */
    std::vector<Node> all_nodes() const {
        Arena storage;
        const graft_node_id *ids = nullptr;
        size_t count = 0;
        graft::call(graft_segment_nodes, graph_, segment_, storage.get(), &ids, &count);
        return detail::nodes_of(graph_, ids, count);
    }
    auto inputs() const {
        return detail::counted(segment_->input_count,
                               [*this](size_t i) { return Port(graph_, segment_->inputs[i]); });
    }
    auto outputs() const {
        return detail::counted(segment_->output_count,
                               [*this](size_t i) { return Port(graph_, segment_->outputs[i]); });
    }
    /** False until it has been applied. */
    Node call() const noexcept { return {graph_, segment_->call}; }

  private:
    const graft_graph *graph_;
    const graft_segment *segment_;
};

inline Node Port::node() const noexcept {
    return {graph_, port_.node};
}

inline Region Node::region() const noexcept {
    return {graph_, graft_node_region(graph_, node_)};
}

inline auto Port::readers() const {
    return detail::linked(
        graft_first_reader(graph_, port_),
        [*this](graft_reader reader) { return graft_next_reader(graph_, reader); },
        [*this](graft_reader reader) { return Node(graph_, reader.node); });
}

inline auto Node::bodies() const {
    return detail::counted(graft_node_body_count(graph_, node_),
                           [*this](size_t i) { return Region(graph_, graft_node_body(graph_, node_, i)); });
}

} // namespace graft

template <>
struct std::hash<graft::Port> {
    size_t operator()(graft::Port port) const noexcept {
        return size_t{port.id().node.raw} + size_t{port.index()} * 0x9e3779b1u;
    }
};

template <>
struct std::hash<graft::Node> {
    size_t operator()(graft::Node node) const noexcept { return node.id().raw; }
};

template <>
struct std::hash<graft::Region> {
    size_t operator()(graft::Region region) const noexcept { return region.id().raw; }
};

#endif
