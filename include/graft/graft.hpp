/** graft for C++17: owners, views, ranges and lambdas over the C API, whose headers give the contracts.
 *  See docs/cpp.md.
 *
 *  A failure is thrown as graft::Error. What a callback throws is caught before it reaches C code, and is
 *  thrown again once the call has been undone. `get()`, `id()` and `raw` lead to the C API for the rest.
 */
#ifndef GRAFT_GRAFT_HPP
#define GRAFT_GRAFT_HPP

#include "graft/cpp/graph.hpp"

#endif
