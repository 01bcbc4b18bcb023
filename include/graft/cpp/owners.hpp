/** Graphs, rules and passes for graft/graft.hpp. */
#ifndef GRAFT_CPP_OWNERS_HPP
#define GRAFT_CPP_OWNERS_HPP

#include "graft/cpp/backend.hpp"
#include "graft/cpp/shapes.hpp"
#include "graft/graft.h"

namespace graft {

/** One place where a pattern matched. Valid during the callback that gets it. */
class Match {
  public:
    explicit Match(graft_match *match) noexcept : match_(match) {}
    graft_match *get() const noexcept { return match_; }
    /** What a name of the pattern stands for. */
    Port operator[](const char *name) const noexcept {
        return {graft_match_graph(match_), graft_match_port(match_, name)};
    }

  private:
    graft_match *match_;
};

class Rules {
  public:
    /** What `@name` runs. Returning false declines the match. */
    struct Callback {
        std::string name;
        std::function<bool(Match)> run;
    };

    explicit Rules(std::string_view text, std::vector<Callback> callbacks = {})
        : callbacks_(std::move(callbacks)) {
        auto run = [](void *user, graft_match *match, bool *accepted, graft_error *err) {
            return detail::guard_status(
                err, [&] { *accepted = static_cast<Callback *>(user)->run(Match(match)); });
        };
        std::vector<graft_rule_callback> described;
        described.reserve(callbacks_.size());
        for (Callback &callback : callbacks_)
            described.push_back({callback.name.c_str(), run, &callback});
        auto options = detail::defaults<graft_rules_options>();
        options.callbacks = described.data();
        options.callback_count = described.size();
        graft_rules *made = nullptr;
        call(graft_rules_parse, str(text), &options, &made);
        rules_.reset(made);
    }
    const graft_rules *get() const noexcept { return rules_.get(); }

  private:
    std::vector<Callback> callbacks_; // Moving the vector leaves them where they are.
    detail::Owner<graft_rules, graft_rules_destroy> rules_;
};

class GraphRef;

/** A pass of your own, for GraphRef::run. */
struct Pass {
    std::string name;
    std::function<void(GraphRef, graft_pass_context *)> run;
    std::string options = {}; /**< The names of those that it takes, comma-separated. */
};

/** A graph that something else owns. */
class GraphRef {
  public:
    explicit GraphRef(graft_graph *graph) noexcept : graph_(graph) {}
    graft_graph *get() noexcept { return graph_; }
    const graft_graph *get() const noexcept { return graph_; }

    /* ---- Reading ---- */

    Region main() const noexcept { return {graph_, graft_main_region()}; }
    Region function(std::string_view name) const noexcept {
        return {graph_, graft_find_function(graph_, str(name))};
    }
    auto regions() const {
        return detail::linked(
            graft_main_region(),
            [graph = graph_](graft_region_id id) { return graft_region_next(graph, id); },
            [graph = graph_](graft_region_id id) { return Region(graph, id); });
    }
    /** These three are of the main region. */
    auto nodes() const { return main().nodes(); }
    Node node(std::string_view name) const noexcept { return main().node(name); }
    Port port(std::string_view name) const { return main().port(name); }

    graft_graph_counts counts() const noexcept { return graft_graph_count(graph_); }
    void verify() const { call(graft_graph_verify, graph_); }
    /** In the notation. */
    std::string to_text(uint32_t flags = 0) const {
        return detail::written(graft_graph_print, graph_, flags);
    }
    std::string to_bytes(graft_encoding encoding = GRAFT_BINARY) const {
        return detail::written(graft_save, graph_, encoding);
    }
    void save(const std::string &path) const { call(graft_save_file, graph_, detail::c_path(path)); }
    Plan plan(const std::vector<Backend> &backends, const PartitionOptions &options = {}) const {
        return {graph_, backends, options};
    }
    Shapes shapes() const { return Shapes(graph_); }

    /* ---- Editing ---- */

    /** Runs `edits`, and undoes them all if it throws. */
    template <class Edits>
    void transaction(Edits &&edits) {
        if (!graph_)
            throw Error(GRAFT_ERR_ARGUMENT, "graph is NULL");
        graft_transaction begun = graft_graph_begin(graph_);
        try {
            edits();
        } catch (...) {
            graft_graph_end(graph_, begun, GRAFT_ERR_CANCELLED);
            throw;
        }
        graft_graph_end(graph_, begun, GRAFT_OK);
    }

    void parse(std::string_view notation) { call(graft_graph_parse, graph_, str(notation)); }
    /** Adds a node with one output, unless the dialect knows better. */
    Node add(Region region, std::string_view name, std::string_view op, const std::vector<Port> &inputs = {},
             const std::vector<graft_attr> &attrs = {}) {
        std::vector<graft_port> ports(inputs.size());
        std::transform(inputs.begin(), inputs.end(), ports.begin(), [this](Port port) { return own(port); });
        auto spec = detail::defaults<graft_node_spec>();
        spec.name = str(name), spec.op = str(op), spec.output_count = 1;
        spec.inputs = ports.data(), spec.input_count = ports.size();
        spec.attrs = attrs.data(), spec.attr_count = attrs.size();
        graft_node_id added;
        call(graft_node_add, graph_, own(region), &spec, &added);
        return {graph_, added};
    }
    void remove(Node node) {
        graft_node_id id = own(node);
        call(graft_nodes_remove, graph_, &id, size_t{1});
    }
    void rename(Node node, std::string_view name) { call(graft_node_rename, graph_, own(node), str(name)); }
    void set_op(Node node, std::string_view op) { call(graft_node_set_op, graph_, own(node), str(op)); }
    void set_attr(Node node, const graft_attr &attr) { call(graft_node_set_attr, graph_, own(node), &attr); }
    void set_input(Node node, size_t slot, Port source) {
        call(graft_node_set_input, graph_, own(node), slot, own(source));
    }
    void add_control(Node node, Node source) { call(graft_node_add_control, graph_, own(node), own(source)); }
    void replace_uses(Port port, Port replacement) {
        call(graft_port_replace_uses, graph_, own(port), own(replacement));
    }

    void declare(const std::vector<std::string_view> &inputs, const std::vector<std::string_view> &outputs) {
        std::vector<graft_string> names(inputs.size() + outputs.size());
        std::transform(outputs.begin(), outputs.end(),
                       std::transform(inputs.begin(), inputs.end(), names.begin(), str), str);
        auto signature = detail::defaults<graft_signature>();
        signature.inputs = names.data(), signature.input_count = inputs.size();
        signature.outputs = names.data() + inputs.size(), signature.output_count = outputs.size();
        call(graft_graph_declare, graph_, &signature);
    }

    /** As the command's --shape and --dim. */
    void set_sizes(const std::vector<std::string_view> &input_shapes, std::string_view dims = {}) {
        std::vector<graft_string> texts(input_shapes.size());
        std::transform(input_shapes.begin(), input_shapes.end(), texts.begin(), str);
        auto sizes = detail::defaults<graft_input_sizes>();
        sizes.shapes = texts.data(), sizes.shape_count = texts.size();
        sizes.dims = str(dims);
        call(graft_graph_set_sizes, graph_, &sizes);
    }
    void set_shape(Port port, std::string_view shape) {
        call(graft_port_set_shape, graph_, own(port), str(shape));
    }
    void infer_shapes() { call(graft_infer_shapes, graph_); }

    void apply(Plan &planned) { call(graft_plan_apply, planned.get(), graph_); }
    /** Gives each reader of a dequantize node its own. Call it before `plan`. */
    void separate_quantized() { call(graft_separate_quantized, graph_); }
    /** Separates quantized units, copies cheap values that stages share, and plans. */
    Plan prepare_and_plan(const std::vector<Backend> &backends, const PartitionOptions &options = {}) {
        return {graft_prepare_and_plan, graph_, backends, options};
    }
    /** The same, and then applies the plan. */
    Plan partition(const std::vector<Backend> &backends, const PartitionOptions &options = {}) {
        std::optional<Plan> planned;
        transaction([&] { apply(planned.emplace(prepare_and_plan(backends, options))); });
        return std::move(*planned);
    }

    /** Returns how often each rule fired. */
    std::vector<size_t> rewrite(const Rules &rules) {
        std::vector<size_t> fired(graft_rules_count(rules.get()));
        auto options = detail::defaults<graft_rewrite_options>();
        options.counts = fired.data();
        call(graft_rewrite, graph_, rules.get(), &options);
        return fired;
    }
    /** `skip` names the simplifications to leave out, comma-separated. */
    void simplify(bool exact = false, const std::string &skip = {}) {
        auto options = detail::defaults<graft_simplify_options>();
        options.exact = exact;
        options.skip = skip.c_str();
        call(graft_simplify, graph_, &options);
    }

    /** Runs a pipeline. `report` is called after each pass. A pass's `backend=` picks from `backends` by
     * name. */
    void run(const std::string &pipeline, const std::vector<Pass> &passes = {},
             std::function<void(const graft_pass_report &)> report = {},
             const std::vector<Backend> &backends = {}) {
        auto run_pass = [](graft_graph *graph, graft_pass_context *context, graft_error *err) {
            return detail::guard_status(err, [&] {
                static_cast<const Pass *>(graft_pass_user(context))->run(GraphRef(graph), context);
            });
        };
        std::vector<graft_pass> described;
        described.reserve(passes.size());
        for (const Pass &pass : passes)
            described.push_back(
                {pass.name.c_str(), "", detail::or_null(pass.options), run_pass, const_cast<Pass *>(&pass)});
        auto options = detail::defaults<graft_pipeline_options>();
        options.passes = described.data();
        options.pass_count = described.size();
        struct State {
            decltype(report) &on_report;
            const std::vector<Backend> &known;
        } state{report, backends};
        options.user = &state;
        options.backend = [](void *user, const char *name, graft_backend *found, graft_error *err) {
            for (const Backend &backend : static_cast<State *>(user)->known) {
                graft_selector unused;
                if (backend.name != name)
                    continue;
                *found = detail::to_c(backend, unused);
                found->selector = nullptr; // No pass has the strategy that asks it.
                return GRAFT_OK;
            }
            return graft_fail(err, GRAFT_ERR_NOT_FOUND, "no back end is named \"%s\"", name);
        };
        if (report)
            options.report = [](void *user, const graft_pass_report *made) {
                detail::guard(false, [&] { return static_cast<State *>(user)->on_report(*made), true; });
            };
        // The C API cannot learn that `report` threw, so the undoing is done here.
        transaction([&] { call(graft_pipeline_run, graph_, pipeline.c_str(), &options); });
    }

  protected:
    void point_at(graft_graph *graph) noexcept { graph_ = graph; }

  private:
    template <class View>
    decltype(std::declval<View>().id()) own(View item) const {
        return detail::id_in(graph_, item);
    }

    graft_graph *graph_;
};

/** Owns a graph. Views stay valid when it is moved; the old owner must then not be read. Loading and saving
 *  need graft::graft. */
class Graph : public GraphRef {
  public:
    /** An empty graph with no file format. */
    explicit Graph(const graft_graph_options *options = nullptr) : Graph(made(graft_graph_create, options)) {}
    Graph(Graph &&other) noexcept : GraphRef(nullptr) { *this = std::move(other); }
    Graph &operator=(Graph &&other) noexcept {
        owned_ = std::move(other.owned_);
        bytes_ = std::move(other.bytes_);
        other.point_at(nullptr);
        point_at(owned_.get());
        return *this;
    }

    /** Takes over a graph from the C API. */
    static Graph adopt(graft_graph *graph) noexcept { return Graph(Owner(graph)); }
    static Graph load(const std::string &path, const graft_load_options *options = nullptr) {
        return Graph(made(graft_load_file, detail::c_path(path), options));
    }
    /** The graph keeps the bytes. Move them in to avoid a copy. */
    static Graph from_bytes(std::string bytes, const graft_load_options *options = nullptr) {
        auto kept = std::make_unique<const std::string>(std::move(bytes));
        Graph graph(made(graft_load_buffer, str(*kept), options));
        graph.bytes_ = std::move(kept);
        return graph;
    }

  private:
    using Owner = detail::Owner<graft_graph, graft_graph_destroy>;

    explicit Graph(Owner graph) noexcept : GraphRef(graph.get()), owned_(std::move(graph)) {}

    template <class Function, class... Arguments>
    static Owner made(Function function, Arguments... arguments) {
        graft_graph *graph = nullptr;
        call(function, arguments..., &graph);
        return Owner(graph);
    }

    std::unique_ptr<const std::string> bytes_; // First, so that it outlives the graph.
    Owner owned_;
};

} // namespace graft

#endif
