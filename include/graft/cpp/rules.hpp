/** Rewrite rules for graft/graft.hpp. See docs/rewrite.md. */
#ifndef GRAFT_CPP_RULES_HPP
#define GRAFT_CPP_RULES_HPP

#include "graft/cpp/views.hpp"
#include "graft/rewrite.h"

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

} // namespace graft

#endif
