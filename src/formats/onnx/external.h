/* What checking external data and saving it share. */
#ifndef GRAFT_FORMATS_ONNX_EXTERNAL_H
#define GRAFT_FORMATS_ONNX_EXTERNAL_H

#include "analysis/ops/recipe.h"
#include "formats/onnx/onnx.h"

/* The type of the field with this tag, if it is a message in which there may be tensors; else NULL. */
const ProtobufCMessageDescriptor *graft_onnx_may_hold_data(const ProtobufCMessageDescriptor *type,
                                                           uint32_t tag);

/* Drops the optional files that are not in the model's folder. One that is may be a model, and brings its own
 * data. `model_path` may be NULL. */
graft_status graft_onnx_settle_optional(graft_onnx_data_list *list, const char *model_path,
                                        graft_arena *arena, graft_error *err);

/* ---- save/computed.c ---- */

/* NULL if the data is in a file. */
const graft_recipe *graft_onnx_recipe_of(const graft_graph *graph, const graft_onnx_data *data);
/* Appends the ranges of files that a recipe reads. False when out of memory. */
bool graft_onnx_list_sources(const graft_recipe *recipe, graft_string owner, graft_arena *arena,
                             graft_onnx_data_list *list);
graft_status graft_onnx_write_computed(const graft_graph *graph, const graft_recipe *recipe, graft_sink sink,
                                       graft_error *err);

#endif
