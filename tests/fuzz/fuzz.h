/* What the libFuzzer targets share. Each may refuse its input, but must never crash or contradict itself. */
#ifndef GRAFT_TESTS_FUZZ_H
#define GRAFT_TESTS_FUZZ_H

#include "base/output.h"
#include "base/table.h"
#include "base/text.h"
#include "graft/graft.h"

#include <stdio.h>
#include <stdlib.h>

/* Each target defines this. The arena is released afterwards. */
void fuzz(graft_string input, graft_arena *storage);

extern graft_error fuzz_error;

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0                                                                                   \
                 : (fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, fuzz_error.message), \
                    abort()))
#define SUCCEEDS(call) ((call) == GRAFT_OK)

/* Graphs with a little of everything: a GraphDef, and then an ONNX model. Their input z has open sizes. */
enum { FUZZ_SAMPLES = 2 };
graft_graph *fuzz_sample_graph(size_t index);

/* Requires that a graph is valid, and still is after saving and loading, unless saving refuses it. */
void fuzz_reload(const graft_graph *graph, graft_encoding encoding, graft_arena *storage);

/* Asks for the shapes of a valid graph. */
void fuzz_shapes(const graft_graph *graph, graft_arena *storage);

/* Lowers a valid graph for ops that `seed` picks. */
void fuzz_lower(graft_graph *graph, uint32_t seed);

/* Runs up to three passes that `seed` picks on a valid graph. Each may refuse, but must leave it valid. */
void fuzz_passes(graft_graph *graph, uint32_t seed);

/* Partitions a valid graph by ops that `seed` picks, and requires a valid result that is then final. False if
 * planning refused the graph. */
bool fuzz_partition(graft_graph *graph, uint32_t seed);

#endif
