/** Shape inference for graft/graft.hpp. See docs/shapes.md. */
#ifndef GRAFT_CPP_SHAPES_HPP
#define GRAFT_CPP_SHAPES_HPP

#include "graft/cpp/views.hpp"
#include "graft/shapes.h"

#include <algorithm>

namespace graft {

/** A graft_size that owns its text. */
struct Size {
    graft_size_kind kind;
    int64_t min, max;
    std::string text;
};

struct Inferred {
    graft_type type;
    std::optional<std::vector<Size>> sizes;    /**< None if the rank is unknown. */
    std::optional<std::vector<Size>> elements; /**< Of a small integer or boolean tensor. */

    /** Whether the rank and every size are numbers. */
    bool is_static() const noexcept {
        auto is_number = [](const Size &size) { return size.kind == GRAFT_SIZE_STATIC; };
        return sizes && std::all_of(sizes->begin(), sizes->end(), is_number);
    }
};

struct ShapeLoss {
    Port port;
    std::string reason;
};

struct InputSize {
    std::string name; /**< Empty if it has none. */
    Port input;
    uint32_t axis;
};

/** The analysis of one graph, which it borrows, and whose edits it follows. */
class Shapes {
  public:
    explicit Shapes(const graft_graph *graph) : graph_(graph) {
        graft_shapes *made = nullptr;
        call(graft_shapes_create, graph, &made);
        shapes_.reset(made);
    }
    graft_shapes *get() noexcept { return shapes_.get(); }

    Inferred of(Port port) {
        Arena storage;
        graft_inferred found;
        call(graft_shapes_of, get(), detail::id_in(graph_, port), storage.get(), &found);
        return {found.type, copied(found.sizes, found.shape.rank),
                copied(found.elements, found.elements ? graft_shape_elements(found.shape) : -1)};
    }
    /** The sizes of a static shape. Throws GRAFT_ERR_UNSUPPORTED for any other, naming what is open. */
    std::vector<int64_t> dims(Port port) {
        Arena storage;
        graft_inferred found;
        call(graft_shapes_of, get(), detail::id_in(graph_, port), storage.get(), &found);
        auto open = [&](const std::string &what) {
            return Error(GRAFT_ERR_UNSUPPORTED,
                         "tensor \"" + port.label() + "\" has no static shape: " + what);
        };
        if (found.shape.rank < 0)
            throw open("its rank is unknown");
        for (int64_t axis = 0; axis < found.shape.rank; axis++)
            if (found.sizes[axis].kind != GRAFT_SIZE_STATIC)
                throw open("axis " + std::to_string(axis) + " is " +
                           std::string(view(found.sizes[axis].text)));
        return {found.shape.dims, found.shape.dims + found.shape.rank};
    }
    /** Throws if a node that the outputs need cannot take the shapes that it gets. */
    void check() { call(graft_shapes_check, get()); }
    std::vector<ShapeLoss> losses() {
        Arena storage;
        const graft_shape_loss *found = nullptr;
        size_t count = 0;
        call(graft_shapes_losses, get(), storage.get(), &found, &count);
        auto at = [&](size_t i) {
            return ShapeLoss{{graph_, found[i].port}, std::string(view(found[i].reason))};
        };
        return detail::counted(count, at).to_vector();
    }
    /** Those that the port's sizes depend on, or all. */
    std::vector<InputSize> input_sizes(std::optional<Port> port = {}) {
        Arena storage;
        const graft_input_size *found = nullptr;
        size_t count = 0;
        call(graft_shapes_input_sizes, get(), port ? detail::id_in(graph_, *port) : graft_port{},
             storage.get(), &found, &count);
        auto at = [&](size_t i) {
            return InputSize{std::string(view(found[i].name)), {graph_, found[i].input}, found[i].axis};
        };
        return detail::counted(count, at).to_vector();
    }

  private:
    static std::optional<std::vector<Size>> copied(const graft_size *sizes, int64_t count) {
        if (count < 0)
            return std::nullopt;
        auto at = [&](size_t i) {
            return Size{sizes[i].kind, sizes[i].min, sizes[i].max, std::string(view(sizes[i].text))};
        };
        return detail::counted(static_cast<size_t>(count), at).to_vector();
    }

    const graft_graph *graph_;
    detail::Owner<graft_shapes, graft_shapes_destroy> shapes_;
};

inline Attrs Node::attrs(Shapes &shapes) const {
    return Attrs::read(graft_node_full_attrs, graph_, node_, shapes.get());
}

} // namespace graft

#endif
