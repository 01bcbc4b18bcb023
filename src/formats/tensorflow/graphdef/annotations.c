/* Attributes that start with an underscore belong to no op, and any node may have them. Most are hints. These
 * change what TensorFlow does with the node. */
#include "formats/tensorflow/graphdef/graphdef.h"

static const struct {
    char name[28];
    uint32_t traits;
} table[] = {
    {GRAFT_TF_MARKER, GRAFT_TRAIT_MARKED},
    {"_class", GRAFT_TF_COLOCATED},
    /* TensorFlow ignores it when it differentiates a call. */
    {GRAFT_TF_GRADIENT, GRAFT_ANNOTATED},
    /* Its compilers gather the nodes of a cluster by these, from one graph. */
    {"_tpu_replicate", GRAFT_ANNOTATED},
    {"_replication_info", GRAFT_ANNOTATED},
    {"_xla_compile_id", GRAFT_ANNOTATED},
    {"_xla_outside_compilation", GRAFT_ANNOTATED},
    /* These hold inside a function too, but not for another node. */
    {"_kernel", GRAFT_TRAIT_FENCE},
    {"_XlaSharding", GRAFT_TRAIT_FENCE},
    {"_grappler_do_not_remove", GRAFT_TRAIT_FENCE},
};

static bool note_name(void *rows, graft_string name, graft_string stored) {
    (void)stored;
    for (size_t i = 0; name.size && name.data[0] == '_' && i < GRAFT_COUNT(table); i++)
        *(uint32_t *)rows |= (uint32_t)graft_string_is(name, table[i].name) << i;
    return true;
}

/* tf.function has marked its own calls with their ordinary gradient, and a twin's label follows from its op.
 */
static bool says_nothing(const graft_attr *attr, graft_string op) {
    graft_string value = attr->kind == GRAFT_ATTR_STRING && attr->count ? attr->as.strings[0] : GRAFT_S("");
    if (graft_string_is(attr->name, "_kernel"))
        return !value.size || graft_starts_with(op, GRAFT_S("_"));
    return graft_string_is(attr->name, GRAFT_TF_GRADIENT) &&
           graft_ends_with(op, GRAFT_S("PartitionedCall")) &&
           (graft_starts_with(value, GRAFT_S("PartitionedCall-")) ||
            graft_string_is(value, "PartitionedCallUnused"));
}

graft_status graft_tf_add_annotations(const graft_graph *graph, const graft_node *node, graft_arena *scratch,
                                      uint32_t *traits, graft_error *err) {
    uint32_t rows = 0;
    graft_tf_codec.list_attrs(graft_source_of(node), note_name, &rows);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->attr_count; i++)
        note_name(&rows, extra->attrs[i].name, (graft_string){0});
    for (size_t i = 0; rows >> i; i++) {
        bool holds = rows >> i & 1;
        if (holds && table[i].traits & GRAFT_TRAIT_FENCE) {
            graft_attr attr;
            GRAFT_TRY(graft_own_attr(graph, node, graft_str(table[i].name), scratch, &attr, err));
            holds = graft_attr_is_set(&attr) && !says_nothing(&attr, graft_op_of(graph, node));
        }
        *traits |= holds ? table[i].traits : 0;
    }
    return GRAFT_OK;
}
