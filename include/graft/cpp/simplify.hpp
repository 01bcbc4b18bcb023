/** The options and results of simplifying, for graft/graft.hpp. See docs/simplify.md. */
#ifndef GRAFT_CPP_SIMPLIFY_HPP
#define GRAFT_CPP_SIMPLIFY_HPP

#include "graft/cpp/plan.hpp"
#include "graft/simplify.h"

#include <map>

namespace graft {

struct SimplifyOptions {
    bool exact = false;    /**< Keep every bit of every result. */
    std::string skip = {}; /**< The names of the simplifications to leave out, comma-separated. */
    /** How the model will be partitioned. Lowering keeps to its pins and groups. */
    PartitionOptions partition = {};
    bool defer_weights =
        false; /**< Saves memory: large new weights are worked out only when they are read. */
};

/** What one rule of lowering has done. */
struct Lowering {
    std::string op, rule, backend;
    size_t count;
    std::string replaced, made; /**< Comma-separated ops. */
};

struct Simplified {
    std::map<std::string, size_t> counts; /**< How often each simplification did something. */
    std::vector<Lowering> lowered;
};

namespace detail {

/** Hands the C options to `run`, and gathers what they are told. */
template <class Run>
Simplified simplified(const std::vector<Backend> &backends, const SimplifyOptions &options, Run run) {
    Simplified result;
    std::optional<BoundOptions> partition;
    auto c = defaults<graft_simplify_options>();
    c.exact = options.exact;
    c.defer_weights = options.defer_weights;
    c.skip = options.skip.c_str();
    if (!backends.empty())
        c.partition = partition.emplace(backends, options.partition).get();
    c.user = &result;
    c.report = [](void *user, const graft_simplification *simplification, size_t count) {
        guard(size_t{0},
              [&] { return static_cast<Simplified *>(user)->counts[simplification->name] += count; });
    };
    c.lowered = [](void *user, const graft_lowering *done) {
        guard(false, [&] {
            static_cast<Simplified *>(user)->lowered.push_back(
                {std::string(view(done->op)), std::string(view(done->rule)),
                 std::string(view(graft_str(done->backend))), done->count, std::string(view(done->replaced)),
                 std::string(view(done->made))});
            return true;
        });
    };
    run(&c);
    return result;
}

} // namespace detail
} // namespace graft

#endif
