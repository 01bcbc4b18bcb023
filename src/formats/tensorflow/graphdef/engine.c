/* TRTEngineOp, the node that stands for a compiled segment, as its definition and its kernel in TensorFlow's
 * compiler/tf2tensorrt want it:
 *
 * - Its lists of types cannot be empty. These four types are those that every release allows.
 * - It is not declared stateful, and has a kernel for GPUs only.
 * - The kernel finds an engine's bindings by the names of the function's arguments and results.
 * - It never builds an engine if an input's rank differs from `input_shapes`, as an unknown rank does.
 * - It reads `serialized_segment` only if `static_engine` is set, and builds an engine only if that is not.
 */
#include "formats/tensorflow/graphdef/graphdef.h"

/* clang-format off */
#define ENGINE(precision) \
    "TRTEngineOp(function = segment_func, input_types = InT, output_types = OutT,\n" \
    "  input_shapes = input_shapes, output_shapes = output_shapes,\n" \
    "  compiled = serialized_segment, is_compiled = static_engine,\n" \
    "  port_types = [int8, float16, float32, int32], needs_ports, needs_ranks, pure,\n" \
    "  excluded_devices = '*[Cc][Pp][Uu]*', argument_prefix = " GRAFT_TF_ENGINE_INPUT ")\n" \
    "{serialized_segment = '', precision_mode = '" precision "', calibration_data = '',\n" \
    "  use_calibration = false, workspace_size_bytes = 1073741824, max_cached_engines_count = 1,\n" \
    "  max_batch_size = 1}\n"
/* clang-format on */

graft_string graft_tf_engine_preset(graft_string name) {
    return graft_string_is(name, "engine")        ? GRAFT_S(ENGINE("FP32"))
           : graft_string_is(name, "int8-engine") ? GRAFT_S(ENGINE("INT8"))
                                                  : (graft_string){0};
}
