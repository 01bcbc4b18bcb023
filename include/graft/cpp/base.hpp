/** Errors, strings and storage for graft/graft.hpp. */
#ifndef GRAFT_CPP_BASE_HPP
#define GRAFT_CPP_BASE_HPP

#include "graft/base.h"

#include <exception>
#include <functional>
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

/** The `check` of the C API: it stops the call once a callback has thrown. */
inline graft_status check_thrown(void *, graft_error *err) noexcept {
    return thrown ? graft_fail(err, GRAFT_ERR_CANCELLED, "a callback threw an exception") : GRAFT_OK;
}

/** Runs the body of a callback that returns a status. */
template <class Body>
graft_status guard_status(graft_error *err, Body &&body) noexcept {
    guard(false, [&] { return body(), true; });
    return check_thrown(nullptr, err);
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

namespace detail {

/** As `call`, but GRAFT_ERR_NOT_FOUND gives false. */
template <class Function, class... Arguments>
bool found(Function function, Arguments... arguments) {
    graft_status status = GRAFT_OK;
    call([&](graft_error *err) {
        // Writing a message takes longer than most lookups, so only a real failure is asked for one.
        status = function(arguments..., nullptr);
        if (status != GRAFT_OK && status != GRAFT_ERR_NOT_FOUND && !thrown)
            status = function(arguments..., err);
        return status == GRAFT_ERR_NOT_FOUND ? GRAFT_OK : status;
    });
    return status == GRAFT_OK;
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
