/** Reading, editing and converting a graph, for graft/graft.hpp. */
#ifndef GRAFT_CPP_GRAPH_REF_HPP
#define GRAFT_CPP_GRAPH_REF_HPP

#include "graft/cpp/plan.hpp"
#include "graft/cpp/rules.hpp"
#include "graft/cpp/shapes.hpp"
#include "graft/cpp/simplify.hpp"
#include "graft/cpp/weights.hpp"
#include "graft/graft.h"

#include <atomic>

namespace graft {

class GraphRef;

/** A pass of your own, for GraphRef::run. */
struct Pass {
    std::string name;
    std::function<void(GraphRef, graft_pass_context *)> run;
    std::string options = {}; /**< The names of those that it takes, comma-separated. */
};

/** One model of the chain that GraphRef::split presents. Valid during the callback that gets it. */
struct Stage {
    size_t index, count;
    std::optional<Segment> segment; /**< None for a host stage. */
    std::vector<std::string_view> inputs, outputs;
    const graft_stage *raw;
};

struct FreezeOptions {
    std::string signature = {};  /**< Empty: "serving_default", or the model's only one. */
    std::string checkpoint = {}; /**< Empty: the model's own. */
    std::vector<std::string_view> inputs = {}, outputs = {}; /**< Tensors, in place of the signature's. */
    bool any_size = false; /**< Accept more than the 2 GiB that one GraphDef can hold. */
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
    Node node(graft_node_id id) const noexcept { return {graph_, id}; }

    /** Such as "onnx". Empty if it has no file format. */
    std::string_view format() const noexcept { return view(graft_str(graft_graph_format(graph_))); }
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
    Weights weights() const { return Weights(graph_); }
    /** One of the format's engine presets. */
    Engine engine(const std::string &preset) const { return Engine::preset(graph_, preset); }

    /** Once the flag is set, long calls throw GRAFT_ERR_CANCELLED and change nothing. It is borrowed. */
    void set_cancel(std::atomic<bool> &flag) noexcept {
        auto is_set = [](void *user) { return static_cast<std::atomic<bool> *>(user)->load(); };
        graft_graph_set_cancel(graph_, {is_set, &flag, nullptr});
    }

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
    /** The dialect may know better how many outputs the node has. */
    Node add(Region region, std::string_view name, std::string_view op, const std::vector<Port> &inputs = {},
             const std::vector<Attr> &attrs = {}, size_t output_count = 1) {
        return add(region, name, op, inputs, detail::to_c(attrs), output_count);
    }
    /** The same with C's attributes. As a template, it leaves lists in braces to the one above. */
    template <class Allocator>
    Node add(Region region, std::string_view name, std::string_view op, const std::vector<Port> &inputs,
             const std::vector<graft_attr, Allocator> &attrs, size_t output_count = 1) {
        std::vector<graft_port> ports = own(inputs);
        auto spec = detail::defaults<graft_node_spec>();
        spec.name = str(name), spec.op = str(op), spec.output_count = output_count;
        spec.inputs = ports.data(), spec.input_count = ports.size();
        spec.attrs = attrs.data(), spec.attr_count = attrs.size();
        graft_node_id added;
        call(graft_node_add, graph_, own(region), &spec, &added);
        return {graph_, added};
    }
    /** Adds a constant in the format's own form. `bytes` are as a graft_tensor's, and are copied. */
    Port add_constant(Region region, std::string_view name, graft_type type, const std::vector<int64_t> &dims,
                      std::string_view bytes) {
        graft_tensor value{};
        value.type = type, value.data = str(bytes);
        value.shape = {static_cast<int64_t>(dims.size()), dims.data()};
        graft_port added;
        call(graft_constant_add, graph_, own(region), str(name), &value, &added);
        return {graph_, added};
    }
    /** The same from all of its elements. */
    template <class T>
    Port add_constant(Region region, std::string_view name, const std::vector<int64_t> &dims,
                      const std::vector<T> &elements) {
        graft_shape shape{static_cast<int64_t>(dims.size()), dims.data()};
        if (graft_shape_elements(shape) != static_cast<int64_t>(elements.size()))
            throw Error(GRAFT_ERR_ARGUMENT, "constant \"" + std::string(name) + "\" has " +
                                                std::to_string(elements.size()) +
                                                " elements, which do not fit its shape");
        std::string_view bytes(reinterpret_cast<const char *>(elements.data()), elements.size() * sizeof(T));
        return add_constant(region, name, detail::type_for<T>(), dims, bytes);
    }
    void remove(Node node) {
        graft_node_id id = own(node);
        call(graft_nodes_remove, graph_, &id, size_t{1});
    }
    /** They may read one another. */
    void remove(const std::vector<Node> &removed) {
        std::vector<graft_node_id> ids = own(removed);
        call(graft_nodes_remove, graph_, ids.data(), ids.size());
    }
    void rename(Port port, std::string_view name) { call(graft_port_rename, graph_, own(port), str(name)); }
    void rename(Node node, std::string_view name) { call(graft_node_rename, graph_, own(node), str(name)); }
    void set_op(Node node, std::string_view op) { call(graft_node_set_op, graph_, own(node), str(op)); }
    void set_device(Node node, std::string_view device) {
        call(graft_node_set_device, graph_, own(node), str(device));
    }
    void set_attr(Node node, const Attr &attr) { call(graft_node_set_attr, graph_, own(node), &attr.get()); }
    void remove_attr(Node node, std::string_view name) {
        call(graft_node_remove_attr, graph_, own(node), str(name));
    }
    void set_type(Port port, graft_type type) { call(graft_port_set_type, graph_, own(port), type); }
    void set_inputs(Node node, const std::vector<Port> &inputs) {
        std::vector<graft_port> ports = own(inputs);
        call(graft_node_set_inputs, graph_, own(node), ports.data(), ports.size());
    }
    void set_input(Node node, size_t slot, Port source) {
        call(graft_node_set_input, graph_, own(node), slot, own(source));
    }
    void add_control(Node node, Node source) { call(graft_node_add_control, graph_, own(node), own(source)); }
    void remove_control(Node node, Node source) {
        call(graft_node_remove_control, graph_, own(node), own(source));
    }
    void replace_uses(Node node, Node replacement) {
        call(graft_node_replace_uses, graph_, own(node), own(replacement));
    }
    void replace_uses(Port port, Port replacement) {
        call(graft_port_replace_uses, graph_, own(port), own(replacement));
    }

    Region add_function(std::string_view name) {
        graft_region_id added;
        call(graft_function_add, graph_, str(name), &added);
        return {graph_, added};
    }
    void remove_function(Region region) { call(graft_function_remove, graph_, own(region)); }
    Port add_argument(Region region, std::string_view name, graft_type type) {
        graft_port added;
        call(graft_region_add_argument, graph_, own(region), str(name), type, &added);
        return {graph_, added};
    }
    void add_result(Region region, Port port) {
        call(graft_region_add_result, graph_, own(region), own(port));
    }

    void declare(const std::vector<std::string_view> &inputs, const std::vector<std::string_view> &outputs) {
        std::vector<graft_string> fed = detail::converted(inputs, str),
                                  fetched = detail::converted(outputs, str);
        auto signature = detail::defaults<graft_signature>();
        signature.inputs = fed.data(), signature.input_count = fed.size();
        signature.outputs = fetched.data(), signature.output_count = fetched.size();
        call(graft_graph_declare, graph_, &signature);
    }

    /** As the command's --shape and --dim. */
    void set_sizes(const std::vector<std::string_view> &input_shapes, std::string_view dims = {}) {
        std::vector<graft_string> texts = detail::converted(input_shapes, str);
        auto sizes = detail::defaults<graft_input_sizes>();
        sizes.shapes = texts.data(), sizes.shape_count = texts.size();
        sizes.dims = str(dims);
        call(graft_graph_set_sizes, graph_, &sizes);
    }
    void set_shape(Port port, std::string_view shape) {
        call(graft_port_set_shape, graph_, own(port), str(shape));
    }
    void infer_shapes() { call(graft_infer_shapes, graph_); }

    /* ---- Converting ---- */

    /** Turns a TensorFlow model's variables into constants. See docs/freeze.md. */
    graft_frozen freeze(const FreezeOptions &options = {}) {
        std::vector<graft_string> fed = detail::converted(options.inputs, str),
                                  fetched = detail::converted(options.outputs, str);
        auto c = detail::defaults<graft_freeze_options>();
        c.signature = detail::or_null(options.signature);
        c.checkpoint = options.checkpoint.empty() ? nullptr : detail::c_path(options.checkpoint);
        c.inputs = fed.data(), c.input_count = fed.size();
        c.outputs = fetched.data(), c.output_count = fetched.size();
        c.any_size = options.any_size;
        graft_frozen frozen;
        call(graft_freeze, graph_, &c, &frozen);
        return frozen;
    }

    void apply(Plan &planned) { call(graft_plan_apply, planned.get(), graph_); }
    void apply(Plan &planned, size_t segment) {
        call(graft_plan_apply_segment, planned.get(), graph_, segment);
    }
    /** Turns a call that graft made into an engine node. `attrs` replace all others of the same name. */
    void make_engine(Node node, const Engine &described, const std::vector<Attr> &attrs = {}) {
        detail::BoundEngine bound(described);
        std::vector<graft_attr> more = detail::to_c(attrs);
        call(graft_call_to_engine, graph_, own(node), bound.get(), more.data(), more.size());
    }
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

    /** Shows a plan that has not been applied as a chain of models. During each call of `on_stage`, the
     *  graph holds that stage alone, ready to be saved. It ends as it was. Plan with `standalone` set.
     * Returns how many segments cannot run on their own, and so are part of a host stage. */
    size_t split(const Plan &planned, std::function<void(const Stage &)> on_stage) {
        struct Splitting {
            decltype(on_stage) &show;
            size_t kept_on_host;
        } splitting{on_stage, 0};
        auto options = detail::defaults<graft_split_options>();
        options.user = &splitting;
        options.kept_on_host = [](void *user, const graft_segment *) {
            static_cast<Splitting *>(user)->kept_on_host++;
        };
        options.stage = [](void *user, const graft_graph *graph, const graft_stage *c, graft_error *err) {
            return detail::guard_status(err, [&] {
                auto segment = c->segment ? std::optional(Segment(graph, c->segment)) : std::nullopt;
                static_cast<Splitting *>(user)->show(
                    {c->index, c->count, segment, detail::converted(c->inputs, c->input_count, view),
                     detail::converted(c->outputs, c->output_count, view), c});
            });
        };
        call(graft_split, graph_, planned.get(), &options);
        return splitting.kept_on_host;
    }
    /** Cuts the graph down to what computes the outputs from the inputs. */
    void extract(const std::vector<std::string_view> &inputs, const std::vector<std::string_view> &outputs) {
        std::vector<graft_string> fed = detail::converted(inputs, str),
                                  fetched = detail::converted(outputs, str);
        auto options = detail::defaults<graft_extract_options>();
        options.inputs = fed.data(), options.input_count = fed.size();
        options.outputs = fetched.data(), options.output_count = fetched.size();
        call(graft_extract, graph_, &options);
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
    Simplified simplify(bool exact = false, const std::string &skip = {}) {
        return simplify(std::vector<Backend>(), SimplifyOptions{exact, skip});
    }
    /** Simplifies, and then rewrites ops into those that the back ends take. */
    Simplified simplify(const std::vector<Backend> &backends, const SimplifyOptions &options = {}) {
        return detail::simplified(backends, options, [&](const graft_simplify_options *c) {
            transaction([&] { call(graft_simplify, graph_, c); });
        });
    }
    /** Only that last step. */
    std::vector<Lowering> lower(const std::vector<Backend> &backends, const SimplifyOptions &options = {}) {
        auto run_lower = [&](const graft_simplify_options *c) {
            transaction([&] { call(graft_lower, graph_, c, nullptr); });
        };
        return detail::simplified(backends, options, run_lower).lowered;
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
            detail::BoundBackends known;
        } state{report, detail::BoundBackends(backends)};
        options.user = &state;
        options.backend = [](void *user, const char *name, graft_backend *found, graft_error *err) {
            for (const graft_backend &backend : static_cast<State *>(user)->known.get())
                if (graft_string_equal(graft_str(backend.name), graft_str(name)))
                    return *found = backend, GRAFT_OK;
            return graft_fail(err, GRAFT_ERR_NOT_FOUND, "no back end is named \"%s\"", name);
        };
        if (report)
            options.report = [](void *user, const graft_pass_report *made) {
                detail::guard(false, [&] { return static_cast<State *>(user)->on_report(*made), true; });
            };
        // This stops the pipeline after `report` has thrown.
        options.progress = [](void *, const char *, size_t, size_t) { return !detail::thrown; };
        call(graft_pipeline_run, graph_, pipeline.c_str(), &options);
    }

  protected:
    void point_at(graft_graph *graph) noexcept { graph_ = graph; }

  private:
    template <class View>
    decltype(std::declval<View>().id()) own(View item) const {
        return detail::id_in(graph_, item);
    }
    template <class View>
    std::vector<decltype(std::declval<View>().id())> own(const std::vector<View> &items) const {
        return detail::converted(items, [this](View item) { return own(item); });
    }

    graft_graph *graph_;
};

} // namespace graft

#endif
