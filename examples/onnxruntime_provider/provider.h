/* An ONNX Runtime execution provider that links graft::core alone. See docs/embedding.md.
 *   provider.c  what the runtime calls: the factory, and claiming nodes
 *   describe.c  the runtime's graph, described to graft
 *   compile.c   a segment into a blob, as blob.h lays it out
 *   context.c   reading and writing the EPContext nodes that hold blobs
 *   program.c   loading and running a blob, with the loops of kernels.c */
#ifndef EXAMPLE_PROVIDER_H
#define EXAMPLE_PROVIDER_H

#include "blob.h"

#include <graft/dialect.h>
#include <graft/partition.h>
#include <onnxruntime_c_api.h>

/* These return the runtime's kind of failure. They expect `ort`, and GRAFT_CHECK a graft_error `err`. */
#define ORT_CHECK(call)                                                                                      \
    do {                                                                                                     \
        OrtStatus *failure = (call);                                                                         \
        if (failure)                                                                                         \
            return failure;                                                                                  \
    } while (0)
#define REQUIRE(condition, message)                                                                          \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return ort->CreateStatus(ORT_EP_FAIL, message);                                                  \
    } while (0)
#define GRAFT_CHECK(call) REQUIRE((call) == GRAFT_OK, err.message)
#define MEMORY_CHECK(pointer) REQUIRE(pointer, "out of memory")
#define ALLOCATE(arena, items, count) MEMORY_CHECK((items) = graft_arena_alloc(arena, count, sizeof *(items)))

/* ---- describe.c ---- */

/* An optional input or output that is left out is NULL, and has the empty name. */
typedef struct value_list {
    const OrtValueInfo **items;
    size_t count;
} value_list;

/* Reads one of the runtime's lists: READ_VALUES(arena, Node, Inputs, node, list). */
#define READ_VALUES(arena, Owner, Kind, owner, list)                                                         \
    ORT_CHECK(ort->Owner##_GetNum##Kind(owner, &(list).count));                                              \
    ALLOCATE(arena, (list).items, (list).count);                                                             \
    ORT_CHECK(ort->Owner##_Get##Kind(owner, (list).items, (list).count))

/* Any type but float32 counts as unknown. */
OrtStatus *read_value(const OrtApi *ort, const OrtValueInfo *value, graft_string *name, graft_type *type);

/* One of the runtime's graphs, and its twin. */
typedef struct description {
    const OrtApi *ort;
    graft_arena arena;
    graft_graph *graph;
    const OrtNode **nodes; /* In topological order. */
    size_t node_count;
} description;

/* Values that no node produces become arguments. For a segment, pass the node that stands for it as `fused`:
 * arguments and results are then in the order of its inputs and outputs. Release `d` even after a failure. */
OrtStatus *describe(const OrtApi *ort, const OrtGraph *graph, const OrtNode *fused, description *d);
void description_release(description *d);
/* The index in `nodes` of a node's twin. */
size_t position_of(const description *d, graft_node_id node);

/* ---- compile.c ---- */

/* For this version of the op, on float32. */
bool can_compile(graft_string op, int version);
OrtStatus *compile_segment(const description *d, graft_arena *arena, graft_string *blob);

/* ---- context.c ---- */

/* The session's `ep.context_` options. */
typedef struct context_options {
    bool saves, embeds;
    const char *path;   /* Of the compiled model. May be empty. */
    unsigned next_file; /* The number in the next blob's name. */
} context_options;

OrtStatus *read_context_options(const OrtApi *ort, const OrtSessionOptions *options, graft_arena *arena,
                                context_options *out);
/* Whether it is an EPContext node for this provider. */
OrtStatus *is_own_context(const OrtApi *ort, const OrtNode *node, graft_arena *arena, bool *is_own);
OrtStatus *read_context(const OrtApi *ort, const context_options *options, const OrtGraph *graph,
                        const OrtNode *node, graft_arena *arena, graft_string *blob);
/* The node that takes the place of `fused` in the compiled model. `ports` is as for load_program. */
OrtStatus *write_context(const OrtApi *ort, context_options *options, const OrtGraph *graph,
                         graft_string blob, const OrtNode *ports, const OrtNode *fused, graft_arena *arena,
                         OrtNode **out);

/* ---- program.c ---- */

/* The program of `fused`. `ports` is the node whose inputs and outputs are in the blob's order. Release the
 * program even after a failure. */
OrtStatus *load_program(const OrtApi *ort, graft_string blob, const OrtNode *ports, const OrtNode *fused,
                        OrtNodeComputeInfo **out_program);
/* Accepts NULL. */
void release_program(OrtNodeComputeInfo *info);

/* ---- kernels.c ---- */

typedef struct tensor {
    const int64_t *dims;
    size_t rank, size;
    const float *data;
} tensor;

/* It borrows `dims`. *data is for the caller to fill in. */
OrtStatus *allocate_tensor(const OrtApi *ort, const int64_t *dims, size_t rank, graft_arena *arena,
                           tensor *out, float **data);
OrtStatus *run_kernel(const OrtApi *ort, const blob_step *step, const tensor *slots, graft_arena *arena,
                      tensor *out);

#endif
