/** Weights as dense bytes, for graft/graft.hpp. See docs/weights.md. */
#ifndef GRAFT_CPP_WEIGHTS_HPP
#define GRAFT_CPP_WEIGHTS_HPP

#include "graft/cpp/views.hpp"
#include "graft/weights.h"

namespace graft {

namespace detail {

/** The element type that a C++ number stands for. */
template <class T>
constexpr graft_type type_for() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no element type is this C++ type");
    constexpr graft_type of_signed[] = {GRAFT_TYPE_INT8, GRAFT_TYPE_INT16, GRAFT_TYPE_INT32,
                                        GRAFT_TYPE_INT64},
                         of_unsigned[] = {GRAFT_TYPE_UINT8, GRAFT_TYPE_UINT16, GRAFT_TYPE_UINT32,
                                          GRAFT_TYPE_UINT64};
    if constexpr (std::is_same_v<T, bool>)
        return GRAFT_TYPE_BOOL;
    else if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? GRAFT_TYPE_FLOAT32 : GRAFT_TYPE_FLOAT64;
    else
        return (std::is_signed_v<T> ? of_signed : of_unsigned)[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}

} // namespace detail

/** The value of a port. It must not outlive its graph. */
struct Weight {
    graft_type type;
    std::vector<int64_t> dims;
    /** Every element, little-endian, in row-major order and not aligned. It lasts as long as this Weight or
     *  a copy of it. */
    std::string_view bytes;
    Port source;      /**< The constant or the variable. Ports that read one weight have the same. */
    bool is_variable; /**< It is the value in the checkpoint, which a run of the model could change. */
    std::shared_ptr<Arena> storage;

    /** A copy of the elements. Throws unless T is their type: float for float32, and so on. */
    template <class T>
    std::vector<T> to_vector() const {
        if (type != detail::type_for<T>())
            throw Error(GRAFT_ERR_ARGUMENT, "tensor \"" + source.label() + "\" holds " +
                                                graft_type_name(type) + ", not " +
                                                graft_type_name(detail::type_for<T>()));
        if constexpr (std::is_same_v<T, bool>) {
            return {bytes.begin(), bytes.end()};
        } else {
            std::vector<T> elements(bytes.size() / sizeof(T));
            bytes.copy(reinterpret_cast<char *>(elements.data()), bytes.size());
            return elements;
        }
    }
};

namespace detail {

inline graft_weight_options weight_options(graft_weight_cache *cache, bool without_data) noexcept {
    auto options = defaults<graft_weight_options>();
    options.cache = cache;
    options.without_data = without_data;
    return options;
}

inline bool is_weight(Port port, graft_weight_cache *cache) {
    Arena storage;
    graft_weight raw;
    graft_weight_options options = weight_options(cache, true);
    return port && found(graft_port_weight, port.graph(), port.id(), &options, storage.get(), &raw);
}

/** Gives nothing for a port that is no weight, unless one is `required`. */
inline std::optional<Weight> weight_of(Port port, graft_weight_cache *cache, bool required) {
    auto storage = std::make_shared<Arena>();
    graft_weight raw;
    graft_weight_options options = weight_options(cache, false);
    if (required)
        call(graft_port_weight, port.graph(), port.id(), &options, storage->get(), &raw);
    else if (!port || !found(graft_port_weight, port.graph(), port.id(), &options, storage->get(), &raw))
        return std::nullopt;
    return Weight{raw.type,        {raw.shape.dims, raw.shape.dims + raw.shape.rank},
                  view(raw.data),  {port.graph(), raw.source},
                  raw.is_variable, std::move(storage)};
}

} // namespace detail

inline bool Port::is_weight() const {
    return detail::is_weight(*this, nullptr);
}

inline Weight Port::weight() const {
    return detail::weight_of(*this, nullptr, true).value();
}

inline std::optional<Weight> Port::find_weight() const {
    return detail::weight_of(*this, nullptr, false);
}

/** Reads weights as Port does, with a graft_weight_cache of its own, for one of several threads that do so at
 *  once. It borrows the graph, and follows its edits. */
class Weights {
  public:
    explicit Weights(const graft_graph *graph) {
        graft_weight_cache *made = nullptr;
        call(graft_weight_cache_create, graph, &made);
        cache_.reset(made);
    }
    graft_weight_cache *get() noexcept { return cache_.get(); }

    bool has(Port port) { return detail::is_weight(port, get()); }
    Weight of(Port port) { return detail::weight_of(port, get(), true).value(); }
    std::optional<Weight> find(Port port) { return detail::weight_of(port, get(), false); }

  private:
    detail::Owner<graft_weight_cache, graft_weight_cache_destroy> cache_;
};

} // namespace graft

#endif
