/* Rule sets that passes take as data. The build embeds the .rules files of this folder. */
#include "formats/onnx/onnx.h"

static const char fuse[] = {
#include "rules/onnx/fuse.inc"
};

static const char simplify[] = {
#include "rules/onnx/simplify.inc"
};

static const char lower[] = {
#include "rules/onnx/lower.inc"
};

graft_string graft_onnx_preset(void *state, graft_string name) {
    (void)state;
    return graft_str(graft_string_is(name, "fuse")       ? fuse
                     : graft_string_is(name, "simplify") ? simplify
                     : graft_string_is(name, "lower")    ? lower
                                                         : NULL);
}
