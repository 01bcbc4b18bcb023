/* What the files of the ONNX dialect share. docs/onnx.md describes how a model maps to a graph. */
#ifndef GRAFT_FORMATS_ONNX_ONNX_H
#define GRAFT_FORMATS_ONNX_ONNX_H

#include "formats/format.h"
#include "formats/protobuf/schema.h"
#include "onnx.pb-c.h"

/* Functions that graft makes are in this domain, and their ops are named without it. */
#define GRAFT_ONNX_DOMAIN "ai.graft"
/* ONNX takes an attribute that no schema declares only if it starts with two underscores. */
#define GRAFT_ONNX_MARKER "__graft_backend"
/* The op of the nodes that stand for initializers. */
#define GRAFT_ONNX_INITIALIZER "Initializer"
/* The doc_string of a string attribute that names functions, for which ONNX has no type. */
#define GRAFT_ONNX_FUNCTION_NOTE "graft.function"

enum {
    /* An attribute refers to one of the enclosing function's. */
    ONNX_TRAIT_REFERS = GRAFT_TRAIT_DIALECT,
    /* The checker or ONNX Runtime cannot infer the op's types once it is in a function. */
    ONNX_TRAIT_FOREIGN = GRAFT_TRAIT_DIALECT << 1,
    /* Inferring them there fails, or crashes, unless the op's default attributes are written out. */
    ONNX_TRAIT_NEEDS_DEFAULTS = GRAFT_TRAIT_DIALECT << 2
};

/* The checker's limits. */
enum { ONNX_MAX_FUNCTIONS = 10000, ONNX_MAX_CALL_DEPTH = 100 };
/* The IR versions that brought something. */
enum { ONNX_IR_OPSETS = 3, ONNX_IR_UNLISTED_INITIALIZERS = 4, ONNX_IR_FUNCTIONS = 8, ONNX_IR_OVERLOADS = 10 };

/* Field numbers. */
enum { ONNX_MODEL_IR = 1, ONNX_MODEL_GRAPH = 7, ONNX_MODEL_OPSET, ONNX_MODEL_TRAINING = 20 };
enum { ONNX_MODEL_FUNCTION = 25 };
enum { ONNX_OPSET_DOMAIN = 1, ONNX_OPSET_VERSION };
enum { ONNX_GRAPH_NODE = 1, ONNX_GRAPH_NAME, ONNX_GRAPH_INITIALIZER = 5, ONNX_GRAPH_SPARSE = 15 };
enum { ONNX_GRAPH_INPUT = 11, ONNX_GRAPH_OUTPUT, ONNX_GRAPH_VALUE_INFO, ONNX_GRAPH_ANNOTATION };
enum { ONNX_ANNOTATION_TENSOR = 1, ONNX_ANNOTATION_PARAMETER };
enum { ONNX_FUNCTION_NAME = 1, ONNX_FUNCTION_INPUT = 4, ONNX_FUNCTION_OUTPUT, ONNX_FUNCTION_ATTR_NAME };
enum { ONNX_FUNCTION_NODE = 7, ONNX_FUNCTION_OPSET = 9, ONNX_FUNCTION_DOMAIN, ONNX_FUNCTION_ATTR };
enum { ONNX_FUNCTION_VALUE_INFO = 12, ONNX_FUNCTION_OVERLOAD };
enum { ONNX_NODE_INPUT = 1, ONNX_NODE_OUTPUT, ONNX_NODE_NAME, ONNX_NODE_OP, ONNX_NODE_ATTR };
enum { ONNX_NODE_DOMAIN = 7, ONNX_NODE_OVERLOAD, ONNX_NODE_METADATA, ONNX_NODE_DEVICES };
enum { ONNX_DEVICES_SHARDING = 2, ONNX_SHARDING_TENSOR = 1 };
enum { ONNX_ATTR_NAME = 1, ONNX_ATTR_FLOAT, ONNX_ATTR_INT, ONNX_ATTR_STRING, ONNX_ATTR_TENSOR };
enum { ONNX_ATTR_GRAPH = 6, ONNX_ATTR_FLOATS, ONNX_ATTR_INTS, ONNX_ATTR_STRINGS, ONNX_ATTR_TENSORS };
enum { ONNX_ATTR_GRAPHS = 11, ONNX_ATTR_DOC = 13, ONNX_ATTR_TYPE_PROTO, ONNX_ATTR_TYPE = 20 };
enum { ONNX_ATTR_REFERENCE = 21, ONNX_ATTR_SPARSE, ONNX_ATTR_SPARSES };
enum { ONNX_TENSOR_DIMS = 1, ONNX_TENSOR_TYPE, ONNX_TENSOR_FLOATS = 4, ONNX_TENSOR_INT32S };
enum { ONNX_TENSOR_STRINGS = 6, ONNX_TENSOR_INT64S, ONNX_TENSOR_NAME, ONNX_TENSOR_RAW, ONNX_TENSOR_DOUBLES };
enum { ONNX_TENSOR_UINT64S = 11, ONNX_TENSOR_EXTERNAL = 13, ONNX_TENSOR_LOCATION };
enum { ONNX_SPARSE_VALUES = 1, ONNX_SPARSE_INDICES, ONNX_SPARSE_DIMS };
enum { ONNX_VALUE_NAME = 1, ONNX_VALUE_TYPE };
enum { ONNX_TYPE_TENSOR = 1, ONNX_TYPE_SEQUENCE = 4, ONNX_TYPE_MAP };
enum { ONNX_TYPE_SPARSE = 8, ONNX_TYPE_OPTIONAL };
enum { ONNX_TYPE_ELEMENT = 1, ONNX_TYPE_SHAPE, ONNX_MAP_VALUE = 2, ONNX_SHAPE_DIM = 1, ONNX_DIM_VALUE = 1 };
enum { ONNX_DIM_PARAM = 2, ONNX_MAP_KEY = 1 };
enum { ONNX_ENTRY_KEY = 1, ONNX_ENTRY_VALUE };

/* AttributeProto.type. For the first five, that of a list is ONNX_KIND_LIST more. */
enum { ONNX_KIND_FLOAT = 1, ONNX_KIND_INT, ONNX_KIND_STRING, ONNX_KIND_TENSOR, ONNX_KIND_GRAPH };
enum { ONNX_KIND_LIST = 5 };

/* An op as the file spells it, and what is known of it. */
typedef struct graft_onnx_op {
    graft_string domain, type, overload;
    graft_string schema; /* Its entry in the op table; empty if it has none. */
    graft_string rule;   /* From that, how the type of its first output is found. */
    uint32_t traits;
    /* It is the runtime's own, or of a version that the table does not reach: see ops/signatures.c. */
    bool may_differ;
} graft_onnx_op;

/* A range of a file that lies beside the model. */
typedef struct graft_onnx_data {
    graft_string owner, location;
    uint64_t offset, length;
    bool whole;    /* It is no tensor, so the file must keep its name and contents. */
    bool optional; /* The model is sound without it. */
} graft_onnx_data;

typedef GRAFT_VEC(graft_onnx_data) graft_onnx_data_list;

typedef GRAFT_VEC(graft_string) graft_onnx_strings;

/* The dialect's state. Only loading writes to it. */
typedef struct graft_onnx {
    const graft_graph *graph;
    graft_string model; /* The ModelProto. */
    graft_string
        head; /* The same without the functions at its end, which each stage of a split would pass over. */
    int64_t ir_version;
    graft_symbols domains;        /* Those that the model or one of its functions imports. */
    GRAFT_VEC(int64_t) versions;  /* By domain; 0 if it is not imported. */
    GRAFT_VEC(graft_onnx_op) ops; /* By op symbol, for the ops of the file. */
    /* By loaded region: the fields that are not nodes, initializers, inputs or value_info. */
    GRAFT_VEC(graft_onnx_strings) other_fields;
    /* By loaded function: the stretch that has its imports and defaults, so that asking skips its nodes. */
    graft_onnx_strings headers;
    graft_onnx_data_list external;
} graft_onnx;

static inline graft_string graft_onnx_header(const graft_onnx *onnx, uint32_t region) {
    return region < onnx->headers.count ? onnx->headers.items[region] : (graft_string){0};
}

extern const graft_dialect graft_onnx_dialect;
extern const graft_codec graft_onnx_codec;
extern const struct graft_shape_format graft_onnx_shape_format;

/* A node's `source` is a whole field, so that its tag tells a node from an initializer. */
static inline bool graft_onnx_is_initializer_record(const graft_field *record) {
    return record->tag == GRAFT_BYTES_TAG(ONNX_GRAPH_INITIALIZER) ||
           record->tag == GRAFT_BYTES_TAG(ONNX_GRAPH_SPARSE);
}

/* The NodeProto that a node came from; empty if there is none. */
static inline graft_string graft_onnx_node_proto(const graft_node *node) {
    graft_field record = graft_first_field(graft_source_of(node));
    return graft_onnx_is_initializer_record(&record) ? (graft_string){0} : record.bytes;
}

/* Whether the port has a ValueInfoProto. */
static inline bool graft_onnx_is_described(const graft_graph *graph, graft_port port) {
    return graft_last_bytes(graft_info_of(graph, port)->source, ONNX_VALUE_NAME).size != 0;
}

/* ---- dialect.c ---- */

/* The tensor of one of a Constant's attributes, of which only one is set. */
graft_status graft_onnx_tensor_of(const graft_attr *attr, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err);

/* ---- ops/ops.c ---- */

/* The fields of an entry of the op table, and of its outputs. ops/generate_op_table.py explains them. */
enum { ONNX_SCHEMA_NAME = 1, ONNX_SCHEMA_SINCE, ONNX_SCHEMA_OUTPUT, ONNX_SCHEMA_ATTR, ONNX_SCHEMA_SINGLE };
enum { ONNX_SCHEMA_FLOW = 6, ONNX_SCHEMA_MIN_INPUTS, ONNX_SCHEMA_REQUIRED, ONNX_SCHEMA_INPUTS };
enum { ONNX_SCHEMA_MAX_OUTPUTS = 10, ONNX_SCHEMA_EARLIER, ONNX_SCHEMA_KNOWN_UNTIL };
enum { ONNX_INPUTS_SLOTS = 1, ONNX_INPUTS_TYPES };
enum { ONNX_FLOW_IF = 1, ONNX_FLOW_LOOP, ONNX_FLOW_SCAN, ONNX_FLOW_BATCHED_SCAN, ONNX_FLOW_MAP };
enum { ONNX_RULE_FIXED = 1, ONNX_RULE_INPUT, ONNX_RULE_INPUT_IF_KNOWN, ONNX_RULE_ATTR, ONNX_RULE_ITEMS };
enum { ONNX_RULE_CHANGE = 6, ONNX_RULE_OPTIONAL };
enum { ONNX_TO_SEQUENCE = 1, ONNX_TO_OPTIONAL, ONNX_TO_ELEMENT, ONNX_TO_PRESENT, ONNX_TO_OTHER_LABEL };

/* The default domain has two spellings; this gives the empty one. */
graft_string graft_onnx_plain_domain(graft_string domain);
/* "domain.type:overload". `data` is NULL when out of memory. */
graft_string graft_onnx_op_name(const graft_onnx_op *op, graft_arena *storage);
/* Fills in what the op table says of the op of this name. */
void graft_onnx_look_up(const graft_onnx *onnx, graft_string name, graft_onnx_op *op);
graft_onnx_op graft_onnx_op_named(const graft_onnx *onnx, graft_string name);
graft_onnx_op graft_onnx_op_of(const graft_onnx *onnx, uint32_t symbol);
/* With the entry of the version that the node's function imports, where the others go by the model's. */
graft_onnx_op graft_onnx_op_at(const graft_onnx *onnx, const graft_node *node);
/* The function that nodes of this op call, or 0. */
uint32_t graft_onnx_callee(const graft_onnx *onnx, const graft_onnx_op *op, graft_string name);
/* The traits that follow from a node's op and its number of inputs, given those of its attributes. */
uint32_t graft_onnx_traits(const graft_onnx *onnx, const graft_onnx_op *op, graft_string name,
                           uint32_t input_count, uint32_t attr_traits);
/* Whether the AttributeProto of a declaration has a value. */
bool graft_onnx_has_default(graft_string declared);
/* Moves on to the AttributeProto that declares the next attribute of an entry of the op table. */
bool graft_onnx_next_declaration(graft_cursor *schema, graft_string *declared);
/* The AttributeProto that declares the attribute, in the op table or in the op's function; else empty. */
graft_string graft_onnx_declared_attr(const graft_onnx *onnx, graft_string op, graft_string name);
/* The last rule stands for all further outputs. */
graft_string graft_onnx_output_rule(graft_string schema, uint32_t index);
/* The version of the domain that holds in a region: the imported one, or the one that saving imports. */
int64_t graft_onnx_version(const graft_onnx *onnx, uint32_t region, graft_string domain);
graft_string graft_onnx_known_op(void *state, size_t index);

/* ---- types.c ---- */

/* The element type of the innermost tensor, with bits for what is wrapped around it. */
typedef uint32_t graft_onnx_type;
enum { ONNX_ELEMENT_MASK = 0xff, ONNX_MAP = 1 << 8, ONNX_SEQUENCE = 1 << 9, ONNX_OPTIONAL = 1 << 10 };

graft_type graft_onnx_type_from_code(uint64_t varint);
/* 0 if ONNX lacks the type. */
uint32_t graft_onnx_code_of(graft_type type);
graft_onnx_type graft_onnx_read_type(graft_string type_proto);
graft_type graft_onnx_neutral_type(graft_onnx_type type);
graft_onnx_type graft_onnx_port_type(const graft_graph *graph, graft_port port);
/* A ValueInfoProto with no name. Empty if the type does not say enough; NULL `data` when out of memory. */
graft_string graft_onnx_describe_type(graft_onnx_type type, graft_arena *storage);
/* Leaves `shape` alone if the value has none. False when out of memory. */
bool graft_onnx_read_shape(graft_string value_info, graft_arena *storage, graft_shape *shape);

/* ---- ops/signatures.c ---- */

/* The oldest of the signatures in an entry of the op table that the node fits; empty if it fits none.
 * `types` is by port, or NULL for the types that the ports have. */
graft_string graft_onnx_signature_of(const graft_graph *graph, const graft_node *node, graft_string schema,
                                     const graft_onnx_type *types);
/* Fails if the node has an attribute or an input that the entry lacks, or inputs of types that it refuses. */
graft_status graft_onnx_check_signature(const graft_graph *graph, const graft_node *node, graft_string schema,
                                        graft_error *err);

/* ---- infer.c ---- */

/* Gives every port of a freshly loaded graph the type that the file states or implies. */
graft_status graft_onnx_infer_types(graft_graph *graph, graft_arena *scratch, graft_error *err);
/* The types of a node's first `count` outputs, from those that its inputs have now. */
graft_status graft_onnx_output_types(const graft_onnx *onnx, uint32_t node, graft_type *types, uint32_t count,
                                     graft_error *err);
/* The type that follows from the op of the port's node, which is no call. */
graft_status graft_onnx_output_type(const graft_onnx *onnx, graft_port port, graft_type *type,
                                    graft_error *err);

/* ---- contexts.c ---- */

/* graft_codec.list_ties. */
graft_status graft_onnx_list_ties(const graft_graph *graph, graft_arena *storage, graft_ties *ties,
                                  graft_error *err);

/* ---- tensor.c ---- */

/* Appends the values of a number field, packed or not; varints are cut to `size` bytes. */
bool graft_onnx_read_numbers(const ProtobufCMessageDescriptor *type, graft_string message, uint32_t number,
                             size_t size, graft_buffer *values);
/* Its TensorProto: itself, or the values of a sparse one. */
graft_string graft_onnx_values_of(const graft_field *initializer);
bool graft_onnx_read_dims(graft_string tensor, bool is_sparse, graft_arena *storage, graft_shape *shape);
/* Sets the location, offset and length if the data is external. */
graft_status graft_onnx_read_location(graft_string proto, graft_tensor *tensor, graft_error *err);
graft_status graft_onnx_read_tensor(graft_string proto, graft_arena *storage, graft_tensor *tensor,
                                    graft_error *err);
/* As a dense tensor. */
graft_status graft_onnx_read_sparse(graft_string proto, graft_arena *storage, graft_tensor *tensor,
                                    graft_error *err);

/* graft_codec.settle_data. */
graft_status graft_onnx_settle_data(const graft_graph *graph, uint32_t constant, graft_arena *storage,
                                    graft_tensor *tensor, graft_error *err);

/* ---- ops/defaults.c ---- */

graft_status graft_onnx_default_attrs(void *state, const graft_graph *graph, graft_node_id node,
                                      struct graft_shapes *shapes, graft_arena *storage,
                                      const graft_attr **out_attrs, size_t *out_count, graft_error *err);

/* ---- read_attr.c ---- */

/* Sets all but the name. An attribute that holds graphs is not set. */
graft_status graft_onnx_decode_attr(graft_string proto, graft_arena *storage, graft_attr *attr,
                                    graft_error *err);
bool graft_onnx_holds_graphs(graft_string attr_proto);
/* The last AttributeProto of this name in a repeated field; empty if there is none. */
graft_string graft_onnx_find_attr(graft_string message, uint32_t number, graft_string name);
/* The traits that an attribute gives its node. */
uint32_t graft_onnx_attr_traits(graft_string attr_proto);
/* The same over all of a node's attributes, edited ones included. */
uint32_t graft_onnx_traits_of_attrs(const graft_graph *graph, const graft_node *node);

/* ---- save/write_attr.c ---- */

/* The AttributeProto.type as which a value with no stored form is written; 0 if there is none. */
uint64_t graft_onnx_stored_kind(const graft_attr *attr, uint64_t declared);

/* ---- functions.c ---- */

typedef GRAFT_VEC(graft_attr) graft_onnx_attrs;

/* Fails if a function calls itself, or with `limit_depth`, if calls nest deeper than the checker allows. */
graft_status graft_onnx_check_calls(const graft_graph *graph, bool limit_depth, graft_arena *scratch,
                                    graft_error *err);
/* Adds, for each attribute of a function that its nodes refer to, the one by which a call hands it on. */
graft_status graft_onnx_references(const graft_graph *graph, uint32_t function, graft_arena *storage,
                                   graft_onnx_attrs *forwarded, graft_error *err);

/* ---- unknown_ops.c ---- */

/* To the checker. */
static inline bool graft_onnx_is_unknown_op(uint32_t traits) {
    return (traits & (ONNX_TRAIT_FOREIGN | GRAFT_TRAIT_CALL)) == ONNX_TRAIT_FOREIGN;
}

/* Makes nodes of a freshly loaded and typed graph IMMOVABLE. */
graft_status graft_onnx_keep_unknown_ops_in_sight(graft_graph *graph, graft_arena *scratch, graft_error *err);

/* ---- external.c ---- */

/* Appends the external data that a checked message refers to, at any depth. */
graft_status graft_onnx_find_data(const ProtobufCMessageDescriptor *type, graft_string message,
                                  graft_arena *storage, graft_onnx_data_list *list, graft_error *err);
/* Fails unless the data is in the folder of `model_path`. With no path, only the locations are judged. */
graft_status graft_onnx_check_data(const graft_onnx_data_list *list, const char *model_path,
                                   graft_arena *scratch, graft_error *err);

/* ---- The format's hooks ---- */

graft_status graft_onnx_load(graft_graph *graph, const graft_load_options *options, bool *irregular,
                             graft_error *err);
graft_status graft_onnx_emit(graft_emitter *emitter, const void *subject, graft_error *err);
graft_status graft_onnx_list_files(const graft_graph *graph, graft_arena *arena, graft_names *paths,
                                   graft_error *err);
graft_status graft_onnx_bring_files(const graft_graph *graph, graft_saving *saving, const char *name,
                                    graft_arena *scratch, graft_string *message, graft_error *err);
graft_string graft_onnx_preset(void *state, graft_string name);

/* ---- ops/conventions.c and scopes.c: callbacks of the dialect ---- */

graft_string graft_onnx_respell_op(void *state, graft_string spelling, char *room, size_t room_size);
graft_status graft_onnx_implied_attr(void *state, const graft_graph *graph, graft_node_id node,
                                     graft_string name, struct graft_shapes *shapes, graft_arena *storage,
                                     graft_attr *attr, graft_error *err);
graft_status graft_onnx_scopes(void *state, const graft_graph *graph, graft_node_id node,
                               graft_arena *storage, const graft_string **out_scopes, size_t *out_count,
                               graft_error *err);
graft_status graft_onnx_set_scopes(void *state, graft_graph *graph, graft_node_id id,
                                   const graft_string *scopes, size_t count, graft_error *err);

#endif
