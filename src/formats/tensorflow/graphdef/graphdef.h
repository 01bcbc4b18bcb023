/* TensorFlow's GraphDef: what the files of this dialect share. */
#ifndef GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_GRAPHDEF_H
#define GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_GRAPHDEF_H

#include "analysis/calls.h"
#include "formats/format.h"
#include "graphdef.pb-c.h"

/* Field numbers of the records that are sliced by hand. */
enum { TF_GRAPH_NODE = 1, TF_GRAPH_LIBRARY, TF_GRAPH_VERSION, TF_GRAPH_VERSIONS, TF_GRAPH_DEBUG_INFO };
enum { TF_NODE_NAME = 1, TF_NODE_OP, TF_NODE_INPUT, TF_NODE_DEVICE, TF_NODE_ATTR, TF_NODE_FULL_TYPE = 7 };
enum { TF_ENTRY_KEY = 1, TF_ENTRY_VALUE };
enum { TF_LIBRARY_FUNCTION = 1, TF_LIBRARY_GRADIENT, TF_LIBRARY_REGISTERED_GRADIENT };
enum {
    TF_FUNCTION_SIGNATURE = 1,
    TF_FUNCTION_NODE = 3,
    TF_FUNCTION_RET,
    TF_FUNCTION_ATTR,
    TF_FUNCTION_CONTROL_RET,
    TF_FUNCTION_ARG_ATTR
};
enum { TF_OP_NAME = 1, TF_OP_INPUT, TF_OP_OUTPUT, TF_OP_IS_STATEFUL = 17, TF_OP_CONTROL_OUTPUT = 20 };
enum { TF_ARG_NAME = 1, TF_ARG_TYPE = 3 };
/* AttrValue and its ListValue agree up to TENSOR. */
enum {
    TF_VALUE_LIST = 1,
    TF_VALUE_STRING,
    TF_VALUE_INT,
    TF_VALUE_FLOAT,
    TF_VALUE_BOOL,
    TF_VALUE_TYPE,
    TF_VALUE_SHAPE,
    TF_VALUE_TENSOR,
    TF_VALUE_PLACEHOLDER,
    TF_VALUE_FUNCTION,
    TF_LIST_FUNCTION = 9
};
enum { TF_TENSOR_TYPE = 1, TF_TENSOR_SHAPE, TF_TENSOR_CONTENT = 4, TF_TENSOR_STRING = 8 };
enum { TF_SHAPE_DIM = 2, TF_SHAPE_UNKNOWN_RANK, TF_DIM_SIZE = 1 };

/* The attribute that marks calls, stubs and relays. Its value names the back end. */
#define GRAFT_TF_MARKER "_graft_backend"
/* The attribute that names a node's own gradient. */
#define GRAFT_TF_GRADIENT "_gradient_op_type"
/* How the arguments and results of an engine's function are named, before their index. */
#define GRAFT_TF_ENGINE_INPUT "tensorrtinputph_"
#define GRAFT_TF_ENGINE_OUTPUT "tensorrtoutputph_"

enum {
    GRAFT_TF_COLOCATED = GRAFT_TRAIT_DIALECT, /* A trait: it has a `_class` attribute. */
    GRAFT_TF_FROM_FUNCTION =
        GRAFT_FORMAT_STATE /* A state: `source` spells its inputs as function bodies do. */
};

typedef struct graft_tf_op {
    const GraftTf__OpDef *def; /* NULL for an unknown op. */
    uint32_t traits;
    bool looked_up;
} graft_tf_op;

typedef struct graft_tf_debug_info graft_tf_debug_info;

/* The dialect's state. */
typedef struct graft_tf {
    graft_graph *graph;
    graft_string message; /* The GraphDef as it was loaded. */
    graft_string library;
    GRAFT_VEC(graft_string) other_fields;   /* All but the nodes, the library and `debug_info`. */
    GRAFT_VEC(graft_string) library_fields; /* All but the functions. */
    const graft_tf_debug_info *debug_info;  /* NULL if it has none. */
    int32_t producer;
    uint32_t loaded_regions;
    GRAFT_VEC(graft_tf_op) ops; /* By op symbol. Filled in by edits only, never by getters. */
    graft_symbols added_names;  /* The caller's ops and the library's functions. */
    GRAFT_VEC(graft_string) added_defs;
    graft_string (*find_op)(void *user, graft_string name);
    void *user;
    bool has_stateful_ops;
    bool has_reserved_names; /* Some name starts like those made up for arguments. */
} graft_tf;

extern const graft_dialect graft_tf_dialect;
extern const graft_codec graft_tf_codec;
extern const struct graft_shape_format graft_tf_shape_format;

static inline graft_tf *graft_tf_of(const graft_graph *graph) {
    return graph->dialect_state;
}

/* Arguments without a name are saved as graft_input_N and graft_output_N, with more underscores after
 * "graft" if need be. Gives how many this name has there, or 0 if it is not of that form. */
static inline size_t graft_tf_reserved_rank(graft_string name) {
    size_t end = strlen("graft_");
    if (!graft_starts_with(name, GRAFT_S("graft_")))
        return 0;
    while (end < name.size && name.data[end] == '_')
        end++;
    graft_string rest = graft_string_from(name, end);
    return graft_starts_with(rest, GRAFT_S("input_")) || graft_starts_with(rest, GRAFT_S("output_"))
               ? end - strlen("graft")
               : 0;
}

/* ---- types.c ---- */

graft_type graft_tf_type(uint64_t data_type);
/* 0 if TensorFlow has no such type. */
uint32_t graft_tf_data_type(graft_type type);

/* ---- read_attr.c ---- */

/* Decodes a checked AttrValue; the name of `attr` is left alone. */
graft_status graft_tf_decode_attr(graft_string value, graft_arena *storage, graft_attr *attr,
                                  graft_error *err);
/* Reads a checked TensorShapeProto. False when out of memory. */
bool graft_tf_slice_shape(graft_string proto, graft_arena *storage, graft_shape *shape);
/* The value under `key` in a map whose entries are field `number` of `message`; `data` is NULL if none. */
graft_string graft_tf_map_value(graft_string message, uint32_t number, graft_string key);

/* ---- write_attr.c ---- */

/* One entry of an attribute map that is field `number`. */
graft_status graft_tf_emit_attr(graft_emitter *emitter, uint32_t number, const graft_attr *attr,
                                graft_error *err);
void graft_tf_emit_shape(graft_emitter *emitter, uint32_t number, graft_shape shape);

/* ---- ops.c ---- */

/* Adds a serialized OpDef, which must outlive the graph. */
graft_status graft_tf_add_op(graft_tf *tf, graft_string def, graft_error *err);
graft_status graft_tf_add_op_list(graft_tf *tf, graft_string list, graft_error *err);
graft_status graft_tf_default_attr(void *state, const graft_graph *graph, graft_string op, graft_string name,
                                   graft_arena *storage, graft_attr *attr, graft_error *err);
graft_status graft_tf_default_attrs(void *state, const graft_graph *graph, graft_node_id node,
                                    struct graft_shapes *shapes, graft_arena *storage,
                                    const graft_attr **out_attrs, size_t *out_count, graft_error *err);

/* The definition of the op of a node that has been described; NULL if it is unknown. */
static inline const GraftTf__OpDef *graft_tf_def_of(const graft_tf *tf, const graft_node *node) {
    return node->op < tf->ops.count ? tf->ops.items[node->op].def : NULL;
}

/* The tensors that one argument of an op stands for at a node. */
typedef struct graft_tf_run {
    bool known; /* False if an attribute that gives their number is missing. */
    size_t count;
    const graft_type *types; /* One for each, or NULL if all have `type`. */
    graft_type type;
} graft_tf_run;

/* The record need not be in the graph yet. */
graft_status graft_tf_run_of(const graft_tf *tf, const graft_node *node, const GraftTf__OpDef__ArgDef *arg,
                             graft_arena *scratch, graft_tf_run *run, graft_error *err);
/* The types of all the tensors of these arguments, as far as their number is known. */
graft_status graft_tf_types_of(const graft_tf *tf, const graft_node *node,
                               GraftTf__OpDef__ArgDef *const *args, size_t arg_count, graft_arena *scratch,
                               graft_node_facts *facts, graft_error *err);
graft_status graft_tf_describe(graft_tf *tf, const graft_node *node, graft_arena *scratch,
                               graft_node_facts *facts, graft_error *err);

/* ---- annotations.c ---- */

/* Adds the traits that a node has through attributes which are no part of its op. */
graft_status graft_tf_add_annotations(const graft_graph *graph, const graft_node *node, graft_arena *scratch,
                                      uint32_t *traits, graft_error *err);

/* ---- gradients.c ---- */

/* A function and its hand-written gradient must go on matching. */
void graft_tf_freeze_gradients(const graft_tf *tf);
/* Whether this field of the library is a gradient that names a function which is gone. */
bool graft_tf_is_stale_gradient(const graft_graph *graph, const graft_field *field);
bool graft_tf_list_gradients(const graft_graph *graph, graft_arena *storage, graft_u32_vec *owners,
                             graft_u32_vec *functions);

/* ---- weights.c: see graft_codec ---- */

graft_passing graft_tf_passing_of(const graft_graph *graph, uint32_t call);
graft_status graft_tf_settle_data(const graft_graph *graph, uint32_t constant, graft_arena *storage,
                                  graft_tensor *tensor, graft_error *err);
bool graft_tf_reads_variable(const graft_graph *graph, uint32_t node);

/* In variables/values.c. */
graft_status graft_tf_saved_value(const graft_graph *graph, graft_port variable, graft_codec_memo memo,
                                  bool with_data, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err);

/* ---- debug_info.c ---- */

/* Indexes a GraphDebugInfo, whose bytes are borrowed. NULL when out of memory. */
const graft_tf_debug_info *graft_tf_read_debug_info(graft_string message, graft_arena *arena);
/* Emits its fields, as far as they are about the nodes that the graph has now. */
void graft_tf_emit_debug_info(graft_emitter *emitter, const graft_graph *graph,
                              const graft_tf_debug_info *info, graft_arena *scratch);

/* ---- engine.c ---- */

/* Empty if there is none of that name. */
graft_string graft_tf_engine_preset(graft_string name);

/* ---- check.c ---- */

graft_status graft_tf_check_node(void *state, const graft_graph *graph, graft_node_id id,
                                 graft_arena *scratch, graft_error *err);

/* ---- traits.c ---- */

/* What an op's definition does not say about it. */
uint32_t graft_tf_traits_by_name(graft_string op);

/* ---- presets.c ---- */

graft_string graft_tf_preset(void *state, graft_string name);

/* ---- load.c, save.c ---- */

/* Sets up the dialect and loads `message`, which lies within graph->file, `depth` messages deep. */
graft_status graft_tf_load(graft_graph *graph, graft_string message, unsigned depth,
                           const graft_load_options *options, bool *irregular, graft_error *err);
/* Emits the fields of the GraphDef. The subject is the graph. */
graft_status graft_tf_emit(graft_emitter *emitter, const void *subject, graft_error *err);

#endif
