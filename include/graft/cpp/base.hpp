/** Errors, strings, ranges and storage for graft/graft.hpp. */
#ifndef GRAFT_CPP_BASE_HPP
#define GRAFT_CPP_BASE_HPP

#include "graft/base.h"

#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace graft {

class Error : public std::runtime_error {
  public:
    Error(graft_status status, const std::string &message) : std::runtime_error(message), status_(status) {}
    graft_status status() const noexcept { return status_; }

  private:
    graft_status status_;
};

inline std::string_view view(graft_string string) noexcept {
    return {string.data, string.size};
}

inline graft_string str(std::string_view string) noexcept {
    return {string.data(), string.size()};
}

namespace detail {

/** What a callback of the current call threw. It is the thread's, since threads may share callbacks. */
inline thread_local std::exception_ptr thrown;

/** Runs a callback's body, or gives `otherwise` if this one or an earlier one of the call has thrown. */
template <class Result, class Body>
Result guard(Result otherwise, Body &&body) noexcept {
    try {
        return thrown ? otherwise : body();
    } catch (...) {
        thrown = std::current_exception();
        return otherwise;
    }
}

/** The same for a callback that returns a status. */
template <class Body>
graft_status guard_status(graft_error *err, Body &&body) noexcept {
    bool done = guard(false, [&] { return body(), true; });
    return done ? GRAFT_OK : graft_fail(err, GRAFT_ERR_CANCELLED, "a callback threw an exception");
}

template <class T, void (*destroy)(T *)>
struct Deleter {
    void operator()(T *object) const noexcept { destroy(object); }
};

template <class T, void (*destroy)(T *)>
using Owner = std::unique_ptr<T, Deleter<T, destroy>>;

} // namespace detail

/** Calls a function of the C API with its last argument supplied, and throws if it fails. */
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    graft_error err;
    err.message[0] = '\0';
    std::exception_ptr outer = std::exchange(detail::thrown, nullptr);
    graft_status status = function(arguments..., &err);
    if (std::exception_ptr thrown = std::exchange(detail::thrown, outer))
        std::rethrow_exception(thrown);
    if (status != GRAFT_OK)
        throw Error(status, err.message);
}

/** Holds decoded attributes, shapes and tensors. */
class Arena {
  public:
    explicit Arena(const graft_allocator *allocator = nullptr) noexcept {
        graft_arena_init(&arena_, allocator);
    }
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;
    ~Arena() { graft_arena_release(&arena_); }
    graft_arena *get() noexcept { return &arena_; }

  private:
    graft_arena arena_;
};

/** The values that `Next` gives until it gives none. Each walk has its own copy of `Next`. */
template <class Next>
class Range {
  public:
    using value_type = typename std::invoke_result_t<Next &>::value_type;

    class iterator {
      public:
        using iterator_category = std::input_iterator_tag;
        using value_type = typename Range::value_type;
        using difference_type = std::ptrdiff_t;
        using pointer = const value_type *;
        using reference = value_type;

        iterator() = default;
        explicit iterator(const Next &next) : next_(next), value_((*next_)()) {}
        iterator(const iterator &) = default;
        iterator &operator=(const iterator &other) { // A lambda cannot be assigned.
            if (this == &other)
                return *this;
            next_.reset();
            if (other.next_)
                next_.emplace(*other.next_);
            value_ = other.value_;
            steps_ = other.steps_;
            return *this;
        }
        reference operator*() const { return *value_; }
        pointer operator->() const { return &*value_; }
        iterator &operator++() {
            value_ = (*next_)();
            steps_++;
            return *this;
        }
        iterator operator++(int) {
            iterator before = *this;
            ++*this;
            return before;
        }
        bool operator==(const iterator &other) const {
            return value_ && other.value_ ? steps_ == other.steps_ : !value_ && !other.value_;
        }
        bool operator!=(const iterator &other) const { return !(*this == other); }

      private:
        std::optional<Next> next_;
        std::optional<value_type> value_;
        size_t steps_ = 0;
    };

    explicit Range(Next next) : next_(std::move(next)) {}
    iterator begin() const { return iterator(next_); }
    iterator end() const { return {}; }
    std::vector<value_type> to_vector() const { return std::vector<value_type>(begin(), end()); }

  private:
    Next next_;
};

namespace detail {

/** at(0), at(1) and so on, up to `count`. */
template <class At>
auto counted(size_t count, At at) {
    return Range([=, index = size_t{0}]() mutable {
        return index < count ? std::optional(at(index++)) : std::nullopt;
    });
}

/** Wraps `first` and what `step` makes of it, up to the first that is false once wrapped. */
template <class Cursor, class Step, class Wrap>
auto linked(Cursor first, Step step, Wrap wrap) {
    return Range([=, cursor = first, started = false]() mutable {
        if (std::exchange(started, true))
            cursor = step(cursor);
        auto item = wrap(cursor);
        return item ? std::optional(item) : std::nullopt;
    });
}

/** Gathers what a C function writes to a sink. */
template <class Function, class... Arguments>
std::string written(Function function, Arguments... arguments) {
    std::string output;
    auto write = [](void *user, const void *bytes, size_t size) {
        return guard(false, [&] {
            static_cast<std::string *>(user)->append(static_cast<const char *>(bytes), size);
            return true;
        });
    };
    call(function, arguments..., graft_sink{write, &output});
    return output;
}

/** A C option struct with its defaults. */
template <class Options>
Options defaults() noexcept {
    Options options{};
    options.struct_size = sizeof options;
    return options;
}

/** C would stop at a NUL, and so use another file. */
inline const char *c_path(const std::string &path) {
    if (path.find('\0') != std::string::npos)
        throw Error(GRAFT_ERR_ARGUMENT, "a path cannot hold a NUL");
    return path.c_str();
}

inline const char *or_null(const std::string &text) noexcept {
    return text.empty() ? nullptr : text.c_str();
}

} // namespace detail
} // namespace graft

#endif
