/* Rule sets and layout tables that passes take as data. The build embeds the .rules files of this folder. */
#include "formats/tensorflow/graphdef/graphdef.h"

static const char fuse[] = {
#include "rules/tensorflow/graphdef/fuse.inc"
};
static const char lower[] = {
#include "rules/tensorflow/graphdef/lower.inc"
};
static const char mkl[] = {
#include "rules/tensorflow/graphdef/mkl.inc"
};
static const char mkl_native[] = {
#include "rules/tensorflow/graphdef/mkl_native.inc"
};
static const char simplify[] = {
#include "rules/tensorflow/graphdef/simplify.inc"
};

graft_string graft_tf_preset(void *state, graft_string name) {
    static const struct {
        const char *name, *text;
    } presets[] = {
        {"fuse", fuse}, {"lower", lower}, {"mkl", mkl}, {"mkl-native", mkl_native}, {"simplify", simplify}};
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(presets); i++)
        if (graft_string_is(name, presets[i].name))
            return graft_str(presets[i].text);
    return (graft_string){0};
}
