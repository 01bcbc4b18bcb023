// What the tests of graft.hpp share.
#ifndef GRAFT_TESTS_CPP_HELPERS_HPP
#define GRAFT_TESTS_CPP_HELPERS_HPP

#include <graft/graft.hpp>

#include <csetjmp>
#include <cstdarg>

extern "C" {
#include <cmocka.h>
}

using graft::Graph;
using graft::Node;
using graft::Port;

struct Thrown {};

inline Graph
parsed(std::string_view text = "x = In(); a = Neg(x); b = Erf(a); c = Add(a, b); y = Neg(c, ^b)") {
    Graph graph;
    graph.parse(text);
    return graph;
}

inline std::string text_of(const Graph &graph) {
    return graph.to_text(GRAFT_PRINT_ONE_LINE);
}

template <class Nodes>
std::string names(const Nodes &nodes) {
    std::string joined;
    for (Node node : nodes)
        joined += node.name();
    return joined;
}

inline std::string segments_of(const graft::Plan &plan) {
    std::string joined;
    for (graft::Segment segment : plan.segments())
        joined += "{" + names(segment.nodes()) + "}";
    return joined;
}

inline graft::Backend without_erf() {
    graft::Backend backend;
    backend.except = "In,Erf";
    return backend;
}

inline void assert_same(const std::string &got, const std::string &expected) {
    assert_string_equal(got.c_str(), expected.c_str());
}

template <class Exception, class Body>
bool throws(Body body) {
    try {
        body();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

/// The message of the graft::Error that `body` throws.
template <class Body>
std::string message_of(Body body) {
    try {
        body();
    } catch (const graft::Error &error) {
        return error.what();
    }
    return "nothing was thrown";
}

#endif
