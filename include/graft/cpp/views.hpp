/** Nodes, ports, regions and segments for graft/graft.hpp. They are cheap to copy, borrow their graph, and
 *  are false where the C API gives a zero id. */
#ifndef GRAFT_CPP_VIEWS_HPP
#define GRAFT_CPP_VIEWS_HPP

#include "graft/backend.h"
#include "graft/cpp/base.hpp"

namespace graft {

class Node;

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
    /** Throws GRAFT_ERR_NOT_FOUND if it is not a constant. */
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

    std::string_view name() const noexcept { return view(graft_node_name(graph_, node_)); }
    std::string_view label() const noexcept { return view(graft_node_label(graph_, node_)); }
    std::string_view op() const noexcept { return view(graft_node_op(graph_, node_)); }
    std::string_view device() const noexcept { return view(graft_node_device(graph_, node_)); }
    uint32_t traits() const noexcept { return graft_node_traits(graph_, node_); }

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

    /** Nothing if the node lacks it and the op has no default. */
    std::optional<graft_attr> attr(std::string_view attr_name, Arena &storage) const {
        graft_attr attr;
        graft_status status = GRAFT_OK;
        call([&](graft_error *err) {
            status = graft_node_attr(graph_, node_, str(attr_name), storage.get(), &attr, err);
            return status == GRAFT_ERR_NOT_FOUND ? GRAFT_OK : status;
        });
        return status == GRAFT_OK ? std::optional(attr) : std::nullopt;
    }

  private:
    const graft_graph *graph_;
    graft_node_id node_;
};

class Region {
  public:
    Region(const graft_graph *graph, graft_region_id region) noexcept : graph_(graph), region_(region) {}
    graft_region_id id() const noexcept { return region_; }
    const graft_graph *graph() const noexcept { return graph_; }
    explicit operator bool() const noexcept { return region_.raw != 0; }

    std::string_view name() const noexcept { return view(graft_region_name(graph_, region_)); }
    graft_region_kind kind() const noexcept { return graft_region_kind_of(graph_, region_); }
    Node arguments() const noexcept { return {graph_, graft_region_arguments(graph_, region_)}; }
    Node results() const noexcept { return {graph_, graft_region_results(graph_, region_)}; }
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

#endif
