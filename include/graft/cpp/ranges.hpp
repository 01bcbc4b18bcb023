/** The ranges that graft/graft.hpp returns. They hold no items, and read the graph as they are walked. */
#ifndef GRAFT_CPP_RANGES_HPP
#define GRAFT_CPP_RANGES_HPP

#include "graft/cpp/base.hpp"

#include <iterator>

namespace graft {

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
    bool empty() const { return begin() == end(); }
    /** It takes a walk. */
    size_t size() const { return static_cast<size_t>(std::distance(begin(), end())); }
    std::vector<value_type> to_vector() const { return std::vector<value_type>(begin(), end()); }

  protected:
    const Next &next() const noexcept { return next_; }

  private:
    Next next_;
};

namespace detail {

template <class At>
struct Counter {
    size_t count;
    At at;
    size_t index = 0;

    auto operator()() { return index < count ? std::optional(at(index++)) : std::nullopt; }
};

} // namespace detail

/** A range of at(0), at(1) and so on, which knows its size and can be indexed. */
template <class At>
class IndexedRange : public Range<detail::Counter<At>> {
  public:
    IndexedRange(size_t count, At at) : Range<detail::Counter<At>>({count, std::move(at)}) {}
    size_t size() const noexcept { return this->next().count; }
    /** Throws if it is past the last. */
    auto operator[](size_t index) const {
        if (index >= size())
            throw Error(GRAFT_ERR_ARGUMENT,
                        "there is no item " + std::to_string(index) + " among " + std::to_string(size()));
        return this->next().at(index);
    }
};

namespace detail {

template <class At>
IndexedRange<At> counted(size_t count, At at) {
    return {count, std::move(at)};
}

/** What `convert` makes of each item of an array. */
template <class Item, class Convert>
auto converted(const Item *items, size_t count, Convert convert) {
    std::vector<std::decay_t<std::invoke_result_t<Convert &, const Item &>>> results;
    results.reserve(count);
    for (size_t i = 0; i < count; i++)
        results.push_back(convert(items[i]));
    return results;
}

template <class Item, class Convert>
auto converted(const std::vector<Item> &items, Convert convert) {
    return converted(items.data(), items.size(), convert);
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

} // namespace detail
} // namespace graft

#endif
