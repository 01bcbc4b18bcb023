/** Back ends for graft/graft.hpp. An empty callback agrees to everything. */
#ifndef GRAFT_CPP_BACKEND_HPP
#define GRAFT_CPP_BACKEND_HPP

#include "graft/cpp/engine.hpp"

#include <algorithm>

namespace graft {

/** The answer of `supports` and `accepts`: true, false, or refuse("why"). */
class Verdict {
  public:
    Verdict(bool agrees) noexcept : agrees_(agrees) {}
    /** Text would turn into true. Use refuse(). */
    Verdict(const char *) = delete;
    explicit operator bool() const noexcept { return agrees_; }
    const std::string &reason() const noexcept { return reason_; }

  private:
    friend Verdict refuse(std::string reason);

    bool agrees_;
    std::string reason_;
};

/** A refusal whose reason the plan reports for each node that it leaves out. */
inline Verdict refuse(std::string reason) {
    Verdict verdict(false);
    verdict.reason_ = std::move(reason);
    return verdict;
}

/** The figures of a graft_cost, and a lambda for its callback. */
struct Cost : graft_cost {
    Cost() noexcept : graft_cost(detail::defaults<graft_cost>()) {}

    std::function<double(Node, const graft_work &, double estimate)> seconds;
};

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
    std::function<Verdict(Node)> supports;
    std::function<bool(Port tensor, Node reader)> allows_input;
    std::function<bool(Port tensor)> allows_output;
    std::function<Verdict(Segment)> accepts;
    std::optional<Selector> selector;
    /** The rest of the C struct, such as `rules` and `stateful`. Members that are set replace their
     *  namesakes. */
    graft_backend raw = detail::defaults<graft_backend>();
    std::optional<Engine> engine = {}; /**< Not set: portable calls. */
    std::optional<Cost> cost = {};     /**< With it, only segments that save time are kept. */
    bool static_shapes = false;        /**< It takes only nodes whose tensors all have static shapes. */
    uint64_t max_weight_bytes = 0, max_activation_bytes = 0; /**< Of one segment. 0: no limit. */
    std::string rewrites = {};                               /**< Its own rules for lowering. */
};

namespace detail {

/** Asks one of the callbacks of the `Holder` that `user` points to. */
template <class Holder, class Callback, class... Arguments>
bool ask(void *user, Callback Holder::*member, Arguments... arguments) noexcept {
    const Callback &callback = static_cast<const Holder *>(user)->*member;
    return !callback || guard(false, [&] { return callback(arguments...); });
}

template <class Subject>
bool judge(const std::function<Verdict(Subject)> &callback, Subject subject, const char **reason) noexcept {
    return guard(false, [&] {
        Verdict verdict = callback(subject);
        if (!verdict.reason().empty()) {
            static thread_local std::string kept; // C copies it after the callback has returned.
            *reason = (kept = verdict.reason()).c_str();
        }
        return static_cast<bool>(verdict);
    });
}

inline void filter_nodes(void *state, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                         bool *keep) noexcept {
    guard(false, [&] {
        std::vector<uint32_t> kept;
        for (Node node : static_cast<const Selector *>(state)->filter(nodes_of(graph, nodes, count)))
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

inline graft_cost to_c(const Cost &cost) {
    graft_cost c = static_cast<const graft_cost &>(cost);
    c.user = const_cast<Cost *>(&cost);
    c.seconds = nullptr;
    if (cost.seconds)
        c.seconds = [](void *user, const graft_graph *graph, graft_node_id node, const graft_work *work,
                       double estimate) {
            const auto &callback = static_cast<const Cost *>(user)->seconds;
            return guard(estimate, [&] { return callback(Node(graph, node), *work, estimate); });
        };
    return c;
}

/** A copy of a back end, and the C structs that point into it. */
class BoundBackend {
  public:
    explicit BoundBackend(Backend backend) : backend_(std::move(backend)), c_(backend_.raw) {
        c_.name = or_null(backend_.name);
        c_.ops = backend_.ops ? backend_.ops->c_str() : nullptr;
        c_.except = or_null(backend_.except);
        c_.selector = backend_.selector ? &(selector_ = to_c(*backend_.selector)) : nullptr;
        if (backend_.engine)
            c_.engine = engine_.emplace(*backend_.engine).get();
        if (backend_.cost)
            c_.cost = &(cost_ = to_c(*backend_.cost));
        if (backend_.static_shapes)
            c_.static_shapes = true;
        if (backend_.max_weight_bytes)
            c_.max_weight_bytes = backend_.max_weight_bytes;
        if (backend_.max_activation_bytes)
            c_.max_activation_bytes = backend_.max_activation_bytes;
        if (!backend_.rewrites.empty())
            c_.rewrites = backend_.rewrites.c_str();
        bind_callbacks();
    }
    BoundBackend(const BoundBackend &) = delete;
    BoundBackend &operator=(const BoundBackend &) = delete;
    const graft_backend &get() const noexcept { return c_; }

  private:
    /** Those that are not set stay NULL, since some cost the planner extra work. */
    void bind_callbacks() {
        c_.user = &backend_;
        c_.check = check_thrown;
        c_.supports = nullptr, c_.allows_input = nullptr, c_.allows_output = nullptr, c_.accepts = nullptr;
        if (backend_.supports)
            c_.supports = [](void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
                return judge(static_cast<Backend *>(user)->supports, Node(graph, node), reason);
            };
        if (backend_.allows_input)
            c_.allows_input = [](void *user, const graft_graph *graph, graft_port tensor,
                                 graft_node_id reader) {
                return ask(user, &Backend::allows_input, Port(graph, tensor), Node(graph, reader));
            };
        if (backend_.allows_output)
            c_.allows_output = [](void *user, const graft_graph *graph, graft_port tensor) {
                return ask(user, &Backend::allows_output, Port(graph, tensor));
            };
        if (backend_.accepts)
            c_.accepts = [](void *user, const graft_graph *graph, const graft_segment *segment,
                            const char **reason) {
                return judge(static_cast<Backend *>(user)->accepts, Segment(graph, segment), reason);
            };
    }

    Backend backend_;
    graft_backend c_;
    graft_selector selector_{};
    graft_cost cost_{};
    std::optional<BoundEngine> engine_;
};

class BoundBackends {
  public:
    explicit BoundBackends(const std::vector<Backend> &backends) {
        for (const Backend &backend : backends)
            c_.push_back(bound_.emplace_back(std::make_unique<BoundBackend>(backend))->get());
    }
    const std::vector<graft_backend> &get() const noexcept { return c_; }

  private:
    std::vector<std::unique_ptr<BoundBackend>> bound_;
    std::vector<graft_backend> c_;
};

} // namespace detail
} // namespace graft

#endif
