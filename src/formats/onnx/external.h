/* What checking external data and saving it share. */
#ifndef GRAFT_FORMATS_ONNX_EXTERNAL_H
#define GRAFT_FORMATS_ONNX_EXTERNAL_H

#include "formats/onnx/onnx.h"

/* The type of the field with this tag, if it is a message in which there may be tensors; else NULL. */
const ProtobufCMessageDescriptor *graft_onnx_may_hold_data(const ProtobufCMessageDescriptor *type,
                                                           uint32_t tag);

/* The path of `location` in the model's folder. NULL when out of memory. */
const char *graft_onnx_beside(const char *model_path, graft_string location, graft_arena *storage);
/* Fails unless `path` exists and, with links followed, lies in the model's folder. */
graft_status graft_onnx_check_inside(const char *model_path, const char *path, graft_arena *scratch,
                                     graft_error *err);

#endif
