/* The state of loading one GraphProto or FunctionProto. */
#ifndef GRAFT_FORMATS_ONNX_LOAD_REGION_H
#define GRAFT_FORMATS_ONNX_LOAD_REGION_H

#include "formats/onnx/load/load.h"
#include "graph/draft.h"
#include "graph/edit.h"

enum { ONNX_KIND_CACHE_SIZE = 64 };

/* All that decides a node's kind. */
typedef struct graft_onnx_kind_key {
    graft_string domain, type, overload;
    uint32_t input_count, output_count, attr_traits;
} graft_onnx_kind_key;

typedef struct graft_onnx_reader {
    graft_onnx_loader *loader;
    graft_graph *graph;
    graft_arena scratch;
    graft_draft draft;
    uint32_t region;
    bool is_function;
    bool unchecked; /* Functions and bodies were checked as a whole. */
    uint32_t first_value;
    graft_u32_vec value_hashes; /* From `first_value` on. */
    uint32_t initializer_end;   /* The values before it are initializers. */
    graft_onnx_strings inputs, outputs, value_infos;
    graft_u32_vec owners; /* The positions of the nodes that have bodies. */
    GRAFT_VEC(graft_link) results;
    GRAFT_VEC(graft_onnx_kind_key) keys; /* By kind. */
    graft_tuples kinds;
    uint32_t recent_kinds[ONNX_KIND_CACHE_SIZE];
} graft_onnx_reader;

GRAFT_INLINE bool graft_onnx_add_value(graft_onnx_reader *r, graft_string name, uint32_t position,
                                       uint32_t index) {
    return GRAFT_PUSH(&r->graph->arena, &r->graph->infos,
                      (graft_port_info){name, .port = graft_port_at(position, index)}) &&
           GRAFT_PUSH(&r->scratch, &r->value_hashes, graft_name_hash(name, r->region));
}

/* ---- node.c ---- */

/* Everything but the nodes, which are only counted, so that initializers come first in the stored order. */
graft_status graft_onnx_read_fields(graft_onnx_reader *r, graft_string source, graft_cursor *nodes,
                                    size_t *node_count, graft_error *err);
graft_status graft_onnx_read_nodes(graft_onnx_reader *r, graft_cursor nodes, size_t count, graft_error *err);
/* The kind of a node that the file has no NodeProto for: an initializer, or a producer that is absent. */
graft_status graft_onnx_implicit_kind(graft_onnx_reader *r, uint32_t traits, uint32_t *index,
                                      graft_error *err);

#endif
