/* What the loader's files share. */
#ifndef GRAFT_FORMATS_ONNX_LOAD_H
#define GRAFT_FORMATS_ONNX_LOAD_H

#include "formats/onnx/onnx.h"

typedef struct graft_onnx_loader {
    graft_graph *graph;
    graft_onnx *onnx;
    const graft_load_options *options;
    bool *irregular;
    /* Something refers to values by name, unseen by edges, so every node must stay as it is. */
    bool holds_all;
    uint32_t traits; /* Of all nodes so far. */
} graft_onnx_loader;

/* Checks a message, or some fields of one, that has `depth` messages around it. */
graft_status graft_onnx_check(graft_onnx_loader *loader, const ProtobufCMessageDescriptor *type,
                              graft_string bytes, unsigned depth, graft_error *err);
/* Says where in the file the damage is that a cursor or a check has met. */
graft_status graft_onnx_report_damage(graft_onnx_loader *loader, graft_error *err);
/* The op's symbol, under which its spelling is remembered. */
graft_status graft_onnx_intern_op(graft_onnx_loader *loader, graft_onnx_op op, graft_arena *scratch,
                                  uint32_t *symbol, graft_error *err);
/* Fills an empty region, and the bodies in it, from its `source`: a GraphProto or a FunctionProto. */
graft_status graft_onnx_load_region(graft_onnx_loader *loader, uint32_t region, graft_error *err);

#endif
