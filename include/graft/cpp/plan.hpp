/** Plans and their options, for graft/graft.hpp. See docs/partition.md. */
#ifndef GRAFT_CPP_PLAN_HPP
#define GRAFT_CPP_PLAN_HPP

#include "graft/cost.h"
#include "graft/cpp/backend.hpp"

namespace graft {

namespace detail {
class BoundOptions;
}

/** The C options with their defaults, and lambdas for their callbacks. Back ends are given separately. */
struct PartitionOptions : graft_partition_options {
    PartitionOptions() noexcept : graft_partition_options(detail::defaults<graft_partition_options>()) {}

    std::function<uint64_t(Node)> group_of, class_of;
    std::function<double(Segment)> benefit;

    /** Lets only one back end, or "host", take the nodes of a name, a source module or a glob. */
    void add_pin(std::string nodes, std::string backend) {
        pins_.emplace_back(std::move(nodes), std::move(backend));
    }
    /** Keeps the nodes of these names or globs in one segment, or all on the host. */
    void add_group(std::vector<std::string> nodes) { groups_.push_back(std::move(nodes)); }
    /** Replaces the estimate of a node's time on the host. */
    void add_time(std::string node, double seconds) { times_.emplace_back(std::move(node), seconds); }

  private:
    friend class detail::BoundOptions;

    std::vector<std::pair<std::string, std::string>> pins_;
    std::vector<std::vector<std::string>> groups_;
    std::vector<std::pair<std::string, double>> times_;
};

namespace detail {

/** A copy of back ends and options, and the C struct that points into it. */
class BoundOptions {
  public:
    BoundOptions(const std::vector<Backend> &backends, PartitionOptions options)
        : backends_(backends), options_(std::move(options)),
          c_(static_cast<const graft_partition_options &>(options_)) {
        c_.backends = backends_.get().data(), c_.backend_count = backends_.get().size();
        c_.cost_model = graft_cost_model();
        c_.user = &options_;
        c_.check = check_thrown;
        c_.group_of = options_.group_of ? key_of<&PartitionOptions::group_of> : nullptr;
        c_.class_of = options_.class_of ? key_of<&PartitionOptions::class_of> : nullptr;
        c_.benefit = options_.benefit ? benefit_of : nullptr;
        for (const auto &[nodes, backend] : options_.pins_)
            pins_.push_back({nodes.c_str(), or_null(backend)});
        for (const auto &[node, seconds] : options_.times_)
            times_.push_back({node.c_str(), seconds});
        for (const auto &nodes : options_.groups_) {
            names_.push_back(converted(nodes, [](const std::string &name) { return name.c_str(); }));
            groups_.push_back({names_.back().data(), nodes.size()});
        }
        join(c_.pins, c_.pin_count, pins_);
        join(c_.groups, c_.group_count, groups_);
        join(c_.times, c_.time_count, times_);
    }
    BoundOptions(const BoundOptions &) = delete;
    BoundOptions &operator=(const BoundOptions &) = delete;
    const graft_partition_options *get() const noexcept { return &c_; }

  private:
    /** Makes the C struct's array its own items and then those of `all`. */
    template <class Item>
    static void join(const Item *&items, size_t &count, std::vector<Item> &all) {
        if (all.empty())
            return;
        all.insert(all.begin(), items, items + count);
        items = all.data(), count = all.size();
    }
    template <std::function<uint64_t(Node)> PartitionOptions::*member>
    static uint64_t key_of(void *user, const graft_graph *graph, graft_node_id node) noexcept {
        const auto &callback = static_cast<const PartitionOptions *>(user)->*member;
        return guard(uint64_t{0}, [&] { return callback(Node(graph, node)); });
    }
    static double benefit_of(void *user, const graft_graph *graph, const graft_segment *segment) noexcept {
        const auto &callback = static_cast<const PartitionOptions *>(user)->benefit;
        return guard(0.0, [&] { return callback(Segment(graph, segment)); });
    }

    BoundBackends backends_;
    PartitionOptions options_;
    graft_partition_options c_;
    std::vector<graft_pin> pins_;
    std::vector<graft_node_time> times_;
    std::vector<graft_group> groups_;
    std::vector<std::vector<const char *>> names_;
};

} // namespace detail

/** A graft_figures that owns those of its segments. */
struct Figures {
    double host_seconds, seconds;
    size_t measured_count, estimated_count, unsized_count;
    std::vector<graft_segment_figures> segments;
};

/** Whether two nodes share a segment, and if not, what keeps them apart. */
struct Why {
    bool together;
    std::string text;
    std::vector<Node> path;
    Node obstacle;
};

/** Owns a plan and borrows its graph. It keeps copies of the back ends and options, whose callbacks run again
 *  when it is applied, and for its figures and suggestions. */
class Plan {
  public:
    Plan(const graft_graph *graph, const std::vector<Backend> &backends, const PartitionOptions &options = {})
        : Plan(graft_plan_create, graph, backends, options) {}
    /** `create` is graft_plan_create or graft_prepare_and_plan. */
    template <class Create, class CGraph>
    Plan(Create create, CGraph graph, const std::vector<Backend> &backends, const PartitionOptions &options)
        : graph_(graph), options_(std::make_unique<detail::BoundOptions>(backends, options)) {
        call([&](graft_error *err) {
            graft_plan *made = nullptr;
            graft_status status = create(graph, options_->get(), &made, err);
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
    /** Each is a graft_left_out, with the reason in its `text`. */
    auto left_out() const & {
        return detail::counted(graft_plan_left_out_count(get()),
                               [plan = get()](size_t i) { return *graft_plan_left_out(plan, i); });
    }
    /** A temporary plan would be gone before the loop began. */
    void segments() && = delete;
    void left_out() && = delete;

    /* These three are for a plan that has not been applied. */

    /** Its bytes and seconds. */
    Figures figures() const {
        Arena storage;
        const graft_figures *c = nullptr;
        call(graft_plan_figures, get(), options(), storage.get(), &c);
        return {
            c->host_seconds,
            c->seconds,
            c->measured_count,
            c->estimated_count,
            c->unsized_count,
            detail::converted(c->segments, size(), [](const graft_segment_figures *one) { return *one; })};
    }
    /** The unsupported ops, those that would help most first. */
    std::vector<graft_suggestion> suggestions() const {
        Arena storage;
        const graft_suggestion *found = nullptr;
        size_t count = 0;
        call(graft_plan_suggest, get(), options(), storage.get(), &found, &count);
        return {found, found + count};
    }
    /** The plan must have been made with `explain`. */
    Why why(Node first, Node second) const {
        Arena storage;
        graft_why c;
        call(graft_plan_why, get(), detail::id_in(graph_, first), detail::id_in(graph_, second),
             storage.get(), &c);
        return {c.together, std::string(view(graft_str(c.text))),
                detail::nodes_of(graph_, c.path, c.path_length), Node(graph_, c.obstacle)};
    }

  private:
    const graft_partition_options *options() const noexcept { return options_ ? options_->get() : nullptr; }

    const graft_graph *graph_;
    std::unique_ptr<detail::BoundOptions> options_;
    detail::Owner<graft_plan, graft_plan_destroy> plan_;
};

} // namespace graft

#endif
