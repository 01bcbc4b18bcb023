/** Back ends and plans for graft/graft.hpp. An empty callback agrees to everything. */
#ifndef GRAFT_CPP_BACKEND_HPP
#define GRAFT_CPP_BACKEND_HPP

#include "graft/cpp/views.hpp"
#include "graft/partition.h"

#include <algorithm>

namespace graft {

/** Used under the strategy GRAFT_SELECTOR. */
struct Selector {
    std::function<void()> reset;
    std::function<bool(Node seed)> select;
    std::function<bool(Node member, Node producer)> select_input;
    std::function<bool(Node member, Node reader)> select_output;
    /** Returns the nodes to keep. */
    std::function<std::vector<Node>(std::vector<Node>)> filter;
};

struct Backend {
    std::string name;
    std::optional<std::string> ops; /**< Comma-separated. Not set: every op. Empty: none. */
    std::string except;
    std::function<bool(Node)> supports;
    std::function<bool(Port tensor, Node reader)> allows_input;
    std::function<bool(Port tensor)> allows_output;
    std::function<bool(Segment)> accepts;
    std::optional<Selector> selector;
    /** The other settings: limits on ops, `static_shapes`, `max_weight_bytes`, `rewrites`, `stateful` and the
     * engine. The members above replace their namesakes. */
    graft_backend raw = detail::defaults<graft_backend>();
};

namespace detail {

/** Asks one of the callbacks of the `Holder` that `user` points to. */
template <class Holder, class Callback, class... Arguments>
bool ask(void *user, Callback Holder::*member, Arguments... arguments) noexcept {
    const Callback &callback = static_cast<const Holder *>(user)->*member;
    return !callback || guard(false, [&] { return callback(arguments...); });
}

inline void filter_nodes(void *state, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                         bool *keep) noexcept {
    guard(false, [&] {
        auto offered = counted(count, [&](size_t i) { return Node(graph, nodes[i]); });
        std::vector<uint32_t> kept;
        for (Node node : static_cast<const Selector *>(state)->filter(offered.to_vector()))
            kept.push_back(node.id().raw);
        std::sort(kept.begin(), kept.end());
        for (size_t i = 0; i < count; i++)
            keep[i] = std::binary_search(kept.begin(), kept.end(), nodes[i].raw);
        return true;
    });
}

inline graft_selector to_c(const Selector &selector) {
    auto c = defaults<graft_selector>();
    c.state = const_cast<Selector *>(&selector);
    if (selector.reset)
        c.reset = [](void *state) {
            guard(false, [&] { return static_cast<const Selector *>(state)->reset(), true; });
        };
    c.select = [](void *state, const graft_graph *graph, graft_node_id seed) {
        return ask(state, &Selector::select, Node(graph, seed));
    };
    c.select_input = [](void *state, const graft_graph *graph, graft_node_id member, graft_node_id producer) {
        return ask(state, &Selector::select_input, Node(graph, member), Node(graph, producer));
    };
    c.select_output = [](void *state, const graft_graph *graph, graft_node_id member, graft_node_id reader) {
        return ask(state, &Selector::select_output, Node(graph, member), Node(graph, reader));
    };
    c.filter = selector.filter ? filter_nodes : nullptr;
    return c;
}

/** Callbacks that are not set stay NULL, since some cost the planner extra work. */
inline graft_backend to_c(const Backend &backend, graft_selector &selector) {
    graft_backend c = backend.raw;
    c.name = or_null(backend.name);
    c.ops = backend.ops ? backend.ops->c_str() : nullptr;
    c.except = or_null(backend.except);
    c.user = const_cast<Backend *>(&backend);
    c.supports = nullptr, c.allows_input = nullptr, c.allows_output = nullptr, c.accepts = nullptr;
    if (backend.supports)
        c.supports = [](void *user, const graft_graph *graph, graft_node_id node, const char **) {
            return ask(user, &Backend::supports, Node(graph, node));
        };
    if (backend.allows_input)
        c.allows_input = [](void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
            return ask(user, &Backend::allows_input, Port(graph, tensor), Node(graph, reader));
        };
    if (backend.allows_output)
        c.allows_output = [](void *user, const graft_graph *graph, graft_port tensor) {
            return ask(user, &Backend::allows_output, Port(graph, tensor));
        };
    if (backend.accepts)
        c.accepts = [](void *user, const graft_graph *graph, const graft_segment *segment, const char **) {
            return ask(user, &Backend::accepts, Segment(graph, segment));
        };
    if (backend.selector)
        selector = to_c(*backend.selector);
    c.selector = backend.selector ? &selector : nullptr;
    return c;
}

} // namespace detail

/** The C options with their defaults, and lambdas for their callbacks. Back ends are given separately. */
struct PartitionOptions : graft_partition_options {
    PartitionOptions() noexcept : graft_partition_options(detail::defaults<graft_partition_options>()) {}

    std::function<uint64_t(Node)> group_of, class_of;
    std::function<double(Segment)> benefit;
};

namespace detail {

template <std::function<uint64_t(Node)> PartitionOptions::*member>
uint64_t key_of(void *user, const graft_graph *graph, graft_node_id node) noexcept {
    const auto &callback = static_cast<const PartitionOptions *>(user)->*member;
    return guard(uint64_t{0}, [&] { return callback(Node(graph, node)); });
}

inline double benefit_of(void *user, const graft_graph *graph, const graft_segment *segment) noexcept {
    const auto &callback = static_cast<const PartitionOptions *>(user)->benefit;
    return guard(0.0, [&] { return callback(Segment(graph, segment)); });
}

inline graft_partition_options to_c(const PartitionOptions &options) {
    graft_partition_options c = static_cast<const graft_partition_options &>(options);
    c.user = const_cast<PartitionOptions *>(&options);
    c.cost_model = graft_cost_model();
    c.group_of = options.group_of ? key_of<&PartitionOptions::group_of> : nullptr;
    c.class_of = options.class_of ? key_of<&PartitionOptions::class_of> : nullptr;
    c.benefit = options.benefit ? benefit_of : nullptr;
    return c;
}

} // namespace detail

/** Owns a plan and borrows its graph. */
class Plan {
  public:
    Plan(const graft_graph *graph, const std::vector<Backend> &backends, const PartitionOptions &options = {})
        : Plan(graft_plan_create, graph, backends, options) {}
    /** `create` is graft_plan_create or graft_prepare_and_plan. */
    template <class Create, class CGraph>
    Plan(Create create, CGraph graph, const std::vector<Backend> &backends, const PartitionOptions &options)
        : graph_(graph) {
        std::vector<graft_selector> selectors(backends.size());
        std::vector<graft_backend> described;
        described.reserve(backends.size());
        for (size_t i = 0; i < backends.size(); i++)
            described.push_back(detail::to_c(backends[i], selectors[i]));
        graft_partition_options c = detail::to_c(options);
        c.backends = described.data();
        c.backend_count = described.size();
        call([&](graft_error *err) {
            graft_plan *made = nullptr;
            graft_status status = create(graph, &c, &made, err);
            plan_.reset(made); // Before a callback's exception is thrown again.
            return status;
        });
    }
    graft_plan *get() const noexcept { return plan_.get(); }

    size_t size() const noexcept { return graft_plan_segment_count(get()); }
    size_t lower_bound() const noexcept { return graft_plan_lower_bound(get()); }
    auto segments() const & {
        return detail::counted(size(), [graph = graph_, plan = get()](size_t i) {
            return Segment(graph, graft_plan_segment(plan, i));
        });
    }
    auto left_out() const & {
        return detail::counted(graft_plan_left_out_count(get()),
                               [plan = get()](size_t i) { return *graft_plan_left_out(plan, i); });
    }
    /** A temporary plan would be gone before the loop began. */
    void segments() && = delete;
    void left_out() && = delete;

  private:
    const graft_graph *graph_;
    detail::Owner<graft_plan, graft_plan_destroy> plan_;
};

} // namespace graft

#endif
