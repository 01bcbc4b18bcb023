/** Engine nodes for graft/graft.hpp. See docs/engines.md. */
#ifndef GRAFT_CPP_ENGINE_HPP
#define GRAFT_CPP_ENGINE_HPP

#include "graft/cpp/views.hpp"

namespace graft {

/** A back end's own op, in place of the portable call. Start from GraphRef::engine, or give `op`. */
struct Engine {
    std::string op;
    std::string function_attr; /**< The attribute that names the fallback function. Empty: none is kept. */
    std::vector<Attr> attrs;   /**< The same on every node. A later one replaces an earlier of its name. */
    /** Returns more attributes for one segment's node. `call` still is the portable call. If it throws, the
     *  whole edit is undone. */
    std::function<std::vector<Attr>(Node call, Region function)> make_attrs;
    /** Likewise returns one segment's blob, for the attribute that `raw.compiled_attr` names. */
    std::function<std::string(Node call, Region function)> compile = {};
    /** The rest of the C struct. The members above replace their namesakes. */
    graft_engine raw = detail::defaults<graft_engine>();
    std::shared_ptr<Arena> storage = {}; /**< What a preset's `raw` points to. */

    static Engine preset(const graft_graph *graph, const std::string &name) {
        Engine engine;
        engine.storage = std::make_shared<Arena>();
        call(graft_engine_preset, graph, name.c_str(), engine.storage->get(), &engine.raw);
        engine.op = view(graft_str(engine.raw.op));
        engine.function_attr = view(graft_str(engine.raw.function_attr));
        for (size_t i = 0; i < engine.raw.attr_count; i++)
            engine.attrs.emplace_back(engine.raw.attrs[i], engine.storage);
        return engine;
    }
};

namespace detail {

/** The C struct of an engine, which it borrows. */
class BoundEngine {
  public:
    explicit BoundEngine(const Engine &engine) : engine_(engine), c_(engine.raw), attrs_(to_c(engine.attrs)) {
        c_.op = or_null(engine.op);
        c_.function_attr = or_null(engine.function_attr);
        c_.attrs = attrs_.data(), c_.attr_count = attrs_.size();
        if (engine.compile && !c_.compiled_attr)
            throw Error(GRAFT_ERR_ARGUMENT, "an engine that compiles needs a compiled_attr for its blob");
        c_.make_attrs = engine.make_attrs || engine.compile ? make_attrs : nullptr;
        c_.user = this;
    }
    BoundEngine(const BoundEngine &) = delete;
    BoundEngine &operator=(const BoundEngine &) = delete;
    const graft_engine *get() const noexcept { return &c_; }

  private:
    static graft_status make_attrs(void *user, const graft_graph *graph, graft_node_id node,
                                   graft_region_id function, graft_arena *, const graft_attr **out_attrs,
                                   size_t *out_count, graft_error *err) noexcept {
        auto &self = *static_cast<BoundEngine *>(user);
        return guard_status(err, [&] {
            self.made_.clear();
            if (self.engine_.make_attrs)
                self.made_ = self.engine_.make_attrs(Node(graph, node), Region(graph, function));
            if (self.engine_.compile)
                self.made_.emplace_back(self.c_.compiled_attr,
                                        self.engine_.compile(Node(graph, node), Region(graph, function)));
            self.made_in_c_ = to_c(self.made_);
            *out_attrs = self.made_in_c_.data(), *out_count = self.made_in_c_.size();
        });
    }

    const Engine &engine_;
    graft_engine c_;
    std::vector<graft_attr> attrs_;
    std::vector<Attr> made_; // C copies these after the callback has returned.
    std::vector<graft_attr> made_in_c_;
};

} // namespace detail
} // namespace graft

#endif
