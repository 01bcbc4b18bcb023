/** Attributes with typed values, for graft/graft.hpp. */
#ifndef GRAFT_CPP_ATTRS_HPP
#define GRAFT_CPP_ATTRS_HPP

#include "graft/attr.h"
#include "graft/cpp/ranges.hpp"

#include <type_traits>

namespace graft {

/** An element type as an attribute's value. A plain graft_type would be taken for a number. */
struct Type {
    graft_type value;
};

namespace detail {

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

template <class T>
inline constexpr bool owns_its_value =
    std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Type>;
template <class T>
inline constexpr bool owns_its_value<std::vector<T>> = owns_its_value<T>;

/** The kind of attribute that holds a T. */
template <class T>
constexpr graft_attr_kind kind_for() {
    if constexpr (std::is_same_v<T, bool>)
        return GRAFT_ATTR_BOOL;
    else if constexpr (std::is_integral_v<T>)
        return GRAFT_ATTR_INT;
    else if constexpr (std::is_floating_point_v<T>)
        return GRAFT_ATTR_FLOAT;
    else if constexpr (std::is_same_v<T, Type>)
        return GRAFT_ATTR_TYPE;
    else if constexpr (std::is_same_v<T, graft_shape>)
        return GRAFT_ATTR_SHAPE;
    else if constexpr (std::is_same_v<T, graft_tensor>)
        return GRAFT_ATTR_TENSOR;
    else {
        static_assert(std::is_convertible_v<T, std::string_view>, "no attribute holds this type");
        return GRAFT_ATTR_STRING;
    }
}

/** A value as a graft_attr's array has it. */
template <class T>
auto item_for(const T &value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<int64_t>(value);
    else if constexpr (std::is_floating_point_v<T>)
        return static_cast<float>(value);
    else if constexpr (std::is_same_v<T, Type>)
        return value.value;
    else if constexpr (kind_for<T>() == GRAFT_ATTR_STRING)
        return str(value);
    else
        return value;
}

inline std::string kind_text(graft_attr_kind kind, bool is_list) {
    const char *names[] = {"nothing", "int",   "bool",   "float",    "string",
                           "type",    "shape", "tensor", "function", "reference"};
    std::string name = kind < GRAFT_ATTR_OPAQUE ? names[kind] : "opaque";
    return is_list ? "list(" + name + ")" : name;
}

} // namespace detail

/** One attribute, cheap to copy. One that was read from a node must not outlive its graph. */
class Attr {
  public:
    /** Borrows what `raw` points to, unless `owner` keeps it. */
    Attr(const graft_attr &raw, std::shared_ptr<const void> owner = {}) noexcept
        : raw_(raw), owner_(std::move(owner)) {}
    /** Keeps a value of any type that `as` gives. Move a large string in. A graft_shape or a graft_tensor
     *  still borrows its arrays. */
    template <class T>
    Attr(std::string_view attr_name, T value) {
        if constexpr (detail::is_vector<T>) {
            using Item = typename T::value_type;
            if constexpr (detail::kind_for<Item>() == GRAFT_ATTR_STRING && !std::is_same_v<Item, std::string>)
                keep(attr_name, std::vector<std::string>(value.begin(), value.end()), true);
            else
                keep(attr_name, std::move(value), true);
        } else {
            std::vector<std::conditional_t<detail::kind_for<T>() == GRAFT_ATTR_STRING, std::string, T>> one;
            one.emplace_back(std::move(value));
            keep(attr_name, std::move(one), false);
        }
    }
    const graft_attr &get() const noexcept { return raw_; }

    std::string_view name() const noexcept { return view(raw_.name); }
    graft_attr_kind kind() const noexcept { return raw_.kind; }
    bool is_list() const noexcept { return raw_.is_list; }
    size_t size() const noexcept { return raw_.count; }

    /** The value as bool, an integer, float, double, std::string, Type, or a std::vector of one of those. It
     *  may also be a std::string_view, graft_shape or graft_tensor, which last as long as this Attr. Throws
     *  if the attribute is of another kind, or if a number does not fit. */
    template <class T>
    T as() const {
        if constexpr (detail::is_vector<T>) {
            using Item = typename T::value_type;
            if (!raw_.is_list || raw_.count)
                expect(detail::kind_for<Item>(), true);
            T items;
            items.reserve(raw_.count);
            for (size_t i = 0; i < raw_.count; i++)
                items.push_back(item<Item>(i));
            return items;
        } else {
            expect(detail::kind_for<T>(), false);
            return item<T>(0);
        }
    }

  private:
    template <class T>
    void keep(std::string_view attr_name, std::vector<T> values, bool as_list) {
        struct Kept {
            std::string name;
            std::vector<T> values;
            std::vector<decltype(detail::item_for(std::declval<T>()))> items;
        };
        auto kept = std::make_shared<Kept>(Kept{std::string(attr_name), std::move(values), {}});
        for (const T &value : std::as_const(kept->values))
            kept->items.push_back(detail::item_for(value));
        raw_ = graft_attr_list_of("", detail::kind_for<T>(), kept->items.data(), kept->items.size());
        raw_.name = str(kept->name);
        raw_.is_list = as_list;
        owner_ = std::move(kept);
    }

    [[noreturn]] void fail(const std::string &what) const {
        throw Error(GRAFT_ERR_ARGUMENT, "attribute \"" + std::string(name()) + "\" " + what);
    }

    /** ONNX writes its flags as integers, and a function's name is a string. */
    void expect(graft_attr_kind wanted, bool as_list) const {
        auto plain = [](graft_attr_kind given) {
            return given == GRAFT_ATTR_BOOL       ? GRAFT_ATTR_INT
                   : given == GRAFT_ATTR_FUNCTION ? GRAFT_ATTR_STRING
                                                  : given;
        };
        if (plain(raw_.kind) != plain(wanted) || raw_.is_list != as_list || !raw_.count)
            fail("is of kind " + detail::kind_text(raw_.kind, raw_.is_list) + ", not " +
                 detail::kind_text(wanted, as_list));
    }

    template <class T>
    T item(size_t index) const {
        if constexpr (std::is_same_v<T, bool>) {
            return raw_.as.ints[index] != 0;
        } else if constexpr (std::is_integral_v<T>) {
            int64_t number = raw_.as.ints[index];
            if (static_cast<int64_t>(static_cast<T>(number)) != number ||
                (std::is_unsigned_v<T> && number < 0))
                fail("holds " + std::to_string(number) + ", which does not fit the type that was asked for");
            return static_cast<T>(number);
        } else if constexpr (std::is_floating_point_v<T>) {
            return static_cast<T>(raw_.as.floats[index]);
        } else if constexpr (std::is_same_v<T, Type>) {
            return Type{raw_.as.types[index]};
        } else if constexpr (detail::kind_for<T>() == GRAFT_ATTR_STRING) {
            return T(view(raw_.as.strings[index]));
        } else {
            return static_cast<const T *>(raw_.as.items)[index];
        }
    }

    graft_attr raw_{};
    std::shared_ptr<const void> owner_;
};

/** A node's attributes, sorted by name. */
class Attrs : public std::vector<Attr> {
  public:
    /** NULL if there is none of that name. */
    const Attr *find(std::string_view name) const noexcept {
        for (const Attr &attr : *this)
            if (attr.name() == name)
                return &attr;
        return nullptr;
    }
    /** As Attr::as. Throws if there is none of that name. */
    template <class T>
    T get(std::string_view name) const {
        if (const Attr *attr = find(name))
            return attr->as<T>();
        throw Error(GRAFT_ERR_NOT_FOUND, "there is no attribute \"" + std::string(name) + "\"");
    }

    /** From a C function whose last arguments are those of graft_node_attrs. */
    template <class Function, class... Arguments>
    static Attrs read(Function function, Arguments... arguments) {
        auto storage = std::make_shared<Arena>();
        const graft_attr *raw = nullptr;
        size_t count = 0;
        call(function, arguments..., storage->get(), &raw, &count);
        Attrs attrs;
        attrs.reserve(count);
        for (size_t i = 0; i < count; i++)
            attrs.emplace_back(raw[i], storage);
        return attrs;
    }
};

namespace detail {

/** They borrow from `attrs`. */
inline std::vector<graft_attr> to_c(const std::vector<Attr> &attrs) {
    return converted(attrs, [](const Attr &attr) { return attr.get(); });
}

} // namespace detail
} // namespace graft

#endif
