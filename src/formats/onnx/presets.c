/* Rule sets and engines that passes take as data. The build embeds the .rules files of this folder. */
#include "formats/onnx/save/save.h"

static const char fuse[] = {
#include "rules/onnx/fuse.inc"
};

static const char simplify[] = {
#include "rules/onnx/simplify.inc"
};

static const char lower[] = {
#include "rules/onnx/lower.inc"
};

/* ONNX Runtime's node for a compiled partition. Its schema has these types, and up to release 1.24 wants an
 * input and an output. In a function, nothing could state its outputs' types to the checker. */
/* clang-format off */
#define CONTEXT(more) \
    "'com.microsoft.EPContext'(compiled = ep_cache_context, name = partition_name, backend = source,\n" \
    "  port_types = [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64,\n" \
    "    float16, bfloat16, float32, float64], needs_ports, pure, takes_weights, outside_functions)\n" \
    "{main_context = 1, embed_mode = 1" more "}\n"
/* clang-format on */

graft_string graft_onnx_preset(void *state, graft_string name) {
    (void)state;
    return graft_str(graft_string_is(name, "fuse")              ? fuse
                     : graft_string_is(name, "simplify")        ? simplify
                     : graft_string_is(name, "lower")           ? lower
                     : graft_string_is(name, "EPContext")       ? CONTEXT("")
                     : graft_string_is(name, "EPContext-files") ? CONTEXT(", " GRAFT_ONNX_OWN_FILE " = 1")
                                                                : NULL);
}
