/* The shapes that an ONNX file states: reading them as facts, and writing facts back. */
#include "formats/onnx/shapes/rules.h"
#include "formats/protobuf/encoder.h"
#include "graph/edit.h"
#include "os/read.h"

/* Of sequences and optionals within each other. */
enum { MAX_WRAPPING = 4 };

static graft_string tensor_in(graft_string type) {
    graft_string tensor = graft_last_bytes(type, ONNX_TYPE_TENSOR);
    return tensor.data ? tensor : graft_last_bytes(type, ONNX_TYPE_SPARSE);
}

static const graft_fact *read_type(graft_eval *e, graft_string type, uint32_t depth) {
    graft_string tensor = tensor_in(type), shape = graft_last_bytes(tensor, ONNX_TYPE_SHAPE);
    if (!tensor.data) {
        graft_string sequence = graft_last_bytes(type, ONNX_TYPE_SEQUENCE),
                     optional = graft_last_bytes(type, ONNX_TYPE_OPTIONAL);
        if ((!sequence.data && !optional.data) || depth == MAX_WRAPPING)
            return &graft_unknown_fact;
        const graft_fact *item =
            read_type(e, graft_last_bytes(sequence.data ? sequence : optional, ONNX_TYPE_ELEMENT), depth + 1);
        return graft_container(
            e, graft_new_tensor(e, sequence.data ? GRAFT_TYPE_SEQUENCE : GRAFT_TYPE_OPTIONAL, -1).fact,
            (graft_contents){GRAFT_UNKNOWN, item});
    }
    graft_expr dims[GRAFT_MAX_RANK];
    int32_t rank = 0;
    GRAFT_EACH_BYTES (dim, shape, ONNX_SHAPE_DIM) {
        if (rank == GRAFT_MAX_RANK)
            return &graft_unknown_fact;
        graft_field number = graft_last_field(dim, GRAFT_VARINT_TAG(ONNX_DIM_VALUE));
        /* The items of a sequence share a name for an axis on which they differ. */
        dims[rank++] = number.tag && number.number <= INT64_MAX
                           ? graft_number(e->pool, (int64_t)number.number)
                       : depth ? GRAFT_UNKNOWN
                               : graft_stated_size(e, graft_last_bytes(dim, ONNX_DIM_PARAM));
    }
    return graft_tensor_of(e, graft_onnx_type_from_code(graft_last_number(tensor, ONNX_TYPE_ELEMENT)),
                           (graft_list){shape.data ? rank : -1, dims});
}

static const graft_fact *stated(graft_eval *e, graft_port port) {
    return read_type(e, graft_last_bytes(graft_info_of(e->graph, port)->source, ONNX_VALUE_TYPE), 0);
}

static bool states_shape(const graft_graph *graph, graft_port port) {
    graft_string type = graft_last_bytes(graft_info_of(graph, port)->source, ONNX_VALUE_TYPE);
    return graft_last_bytes(tensor_in(type), ONNX_TYPE_SHAPE).data != NULL;
}

typedef struct type_writer {
    graft_encoder encoder;
    graft_exprs *pool;
    bool is_interface; /* An input or output of the model, which must keep a rank and its own names. */
    bool failed;
} type_writer;

static void put_field(type_writer *w, graft_field field) {
    char *at = graft_encoder_room(&w->encoder, GRAFT_MAX_HEADER_SIZE + field.bytes.size);
    w->failed |= !at;
    if (!at)
        return;
    at = graft_put_header(at, &field);
    if (field.bytes.size)
        memcpy(at, field.bytes.data, field.bytes.size);
    graft_encoder_advance(&w->encoder, at + field.bytes.size);
}

/* The fields that are not rewritten, such as a denotation or a doc string. */
static void put_fields_after(type_writer *w, graft_string message, uint32_t number) {
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag >> 3 > number)
            put_field(w, field);
}

static uint32_t open_field(type_writer *w, uint32_t number) {
    uint32_t opened = 0;
    w->failed = w->failed || !graft_encoder_open(&w->encoder, number, &opened);
    return opened;
}

static void close_field(type_writer *w, uint32_t opened) {
    if (!w->failed)
        graft_encoder_close(&w->encoder, opened);
}

static void put_dim(type_writer *w, graft_expr size, graft_string old) {
    uint32_t dim = open_field(w, ONNX_SHAPE_DIM);
    graft_buffer text = {w->encoder.buffer.arena};
    graft_string name = graft_last_bytes(old, ONNX_DIM_PARAM);
    unsigned origins = graft_origins_of(w->pool, size);
    int64_t number;
    if (graft_as_number(w->pool, size, &number)) {
        put_field(w, (graft_field){GRAFT_VARINT_TAG(ONNX_DIM_VALUE), (uint64_t)number});
    } else if (origins && w->is_interface && name.size && !graft_symbol_find(&w->pool->names, name) &&
               graft_is_identifier(name)) {
        put_field(w, (graft_field){GRAFT_BYTES_TAG(ONNX_DIM_PARAM), .bytes = name});
    } else if (!origins) {
        w->failed |= !graft_print_expr(w->pool, size, "", &text);
        put_field(w, (graft_field){GRAFT_BYTES_TAG(ONNX_DIM_PARAM), .bytes = graft_buffer_string(&text)});
    }
    put_fields_after(w, old, ONNX_DIM_PARAM);
    close_field(w, dim);
}

static void put_tensor(type_writer *w, const graft_fact *fact, graft_string old) {
    graft_string old_shape = graft_last_bytes(old, ONNX_TYPE_SHAPE), old_dim;
    uint64_t code = graft_onnx_code_of(fact->type);
    put_field(w, (graft_field){GRAFT_VARINT_TAG(ONNX_TYPE_ELEMENT),
                               code ? code : graft_last_number(old, ONNX_TYPE_ELEMENT)});
    if (fact->rank < 0 && !(w->is_interface && old_shape.data))
        return;
    uint32_t shape = open_field(w, ONNX_TYPE_SHAPE);
    graft_cursor cursor = graft_cursor_over(old_shape);
    for (int32_t axis = 0;; axis++) {
        bool has_old = graft_next_bytes(&cursor, ONNX_SHAPE_DIM, &old_dim);
        if (fact->rank < 0 ? !has_old : axis == fact->rank)
            break;
        put_dim(w, graft_dim(fact, axis), has_old ? old_dim : (graft_string){0});
    }
    close_field(w, shape);
}

/* Whether the fact, with what the file said, makes a whole TypeProto. */
static bool is_writable(const graft_fact *fact, graft_string old) {
    if (fact->type != GRAFT_TYPE_SEQUENCE && fact->type != GRAFT_TYPE_OPTIONAL)
        return graft_onnx_code_of(fact->type) || (!fact->type && tensor_in(old).data);
    graft_string wrapper =
        graft_last_bytes(old, fact->type == GRAFT_TYPE_SEQUENCE ? ONNX_TYPE_SEQUENCE : ONNX_TYPE_OPTIONAL);
    return fact->form == GRAFT_CONTAINER && fact->contents->any &&
           is_writable(fact->contents->any, graft_last_bytes(wrapper, ONNX_TYPE_ELEMENT));
}

static void put_type(type_writer *w, uint32_t number, const graft_fact *fact, graft_string old) {
    enum { DENOTATION = 6 };
    uint32_t kind = fact->type == GRAFT_TYPE_SEQUENCE              ? ONNX_TYPE_SEQUENCE
                    : fact->type == GRAFT_TYPE_OPTIONAL            ? ONNX_TYPE_OPTIONAL
                    : graft_last_bytes(old, ONNX_TYPE_SPARSE).data ? ONNX_TYPE_SPARSE
                                                                   : ONNX_TYPE_TENSOR;
    uint32_t type = open_field(w, number), inner = open_field(w, kind);
    if (kind == ONNX_TYPE_SEQUENCE || kind == ONNX_TYPE_OPTIONAL)
        put_type(w, ONNX_TYPE_ELEMENT, fact->contents->any,
                 graft_last_bytes(graft_last_bytes(old, kind), ONNX_TYPE_ELEMENT));
    else
        put_tensor(w, fact, tensor_in(old));
    close_field(w, inner);
    if (graft_last_bytes(old, DENOTATION).data)
        put_field(w, graft_last_field(old, GRAFT_BYTES_TAG(DENOTATION)));
    close_field(w, type);
}

graft_status graft_onnx_restate(graft_exprs *pool, const graft_fact *fact, bool is_interface,
                                graft_arena *storage, graft_string *description, graft_error *err) {
    graft_string old = graft_last_bytes(*description, ONNX_VALUE_TYPE),
                 name = graft_last_bytes(*description, ONNX_VALUE_NAME);
    if (!is_writable(fact, old))
        return GRAFT_OK;
    type_writer w = {{{storage}}, pool, is_interface};
    /* Saving puts in the value's name. This one only marks the description as one to save. */
    put_field(&w,
              (graft_field){GRAFT_BYTES_TAG(ONNX_VALUE_NAME), .bytes = name.size ? name : GRAFT_S("value")});
    put_type(&w, ONNX_VALUE_TYPE, fact, old);
    put_fields_after(&w, *description, ONNX_VALUE_TYPE);
    GRAFT_NEED(!w.failed);
    return graft_encoder_finish(&w.encoder, description, err);
}

static bool is_formal(const graft_node *node) {
    return node->position == GRAFT_AT_CAPTURES ||
           (node->position == GRAFT_AT_ARGUMENTS && node->region != GRAFT_MAIN);
}

graft_status graft_onnx_restate_port(const graft_graph *graph, graft_port port, graft_exprs *pool,
                                     const graft_fact *fact, graft_arena *storage, graft_string *description,
                                     graft_error *err) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    uint32_t outermost = graft_outermost_region(graph, node->region);
    bool is_output = graft_reaches_rim(graph, graft_port_record_of(graph, port)->first_reader);
    /* In a function's bodies, ONNX Runtime refuses even a right shape if its own inference is wrong. */
    if (outermost != GRAFT_MAIN && outermost != node->region && !states_shape(graph, port))
        return GRAFT_OK;
    /* Where a body's argument has no rank, the runtime chooses one, which no statement may change. And it
     * needs the ranks of a Scan's results. */
    if (fact->rank < 0 &&
        (is_formal(node) || (is_output && node->region != GRAFT_MAIN && states_shape(graph, port))))
        return GRAFT_OK;
    return graft_onnx_restate(pool, fact, node->region == GRAFT_MAIN && (is_output || graft_is_rim(node)),
                              storage, description, err);
}

static graft_status write_port(graft_graph *graph, graft_port port, graft_exprs *pool, const graft_fact *fact,
                               graft_arena *scratch, graft_error *err) {
    const graft_port_info info = *graft_info_of(graph, port);
    graft_string description = info.source;
    GRAFT_TRY(graft_onnx_restate_port(graph, port, pool, fact, scratch, &description, err));
    if (graft_string_equal(description, info.source))
        return GRAFT_OK;
    GRAFT_NEED(graft_string_keep(&graph->arena, &description) &&
               graft_label_port(graph, port, info.name, description) &&
               graft_write_edited(graph, port.node.raw, 0));
    return GRAFT_OK;
}

static graft_status write_node(graft_graph *graph, uint32_t id, graft_exprs *pool,
                               const graft_fact *const *facts, graft_arena *scratch, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    uint32_t outermost = graft_outermost_region(graph, node->region), count = node->port_count;
    /* A function could not hold descriptions before IR 10. An initializer is its own. */
    bool is_too_old =
        ((const graft_onnx *)graph->dialect_state)->ir_version < ONNX_IR_OVERLOADS && outermost != GRAFT_MAIN;
    bool adds =
        !is_too_old && !is_formal(node) && !(node->traits & GRAFT_TRAIT_IMPLICIT && !graft_is_rim(node));
    for (uint32_t index = 0; index < count; index++) {
        graft_port port = graft_port_at(id, index);
        if (facts[index] && (adds || graft_onnx_is_described(graph, port)) &&
            (graft_port_name(graph, port).size || graft_port_record_of(graph, port)->first_reader))
            GRAFT_TRY(write_port(graph, port, pool, facts[index], scratch, err));
    }
    return GRAFT_OK;
}

static bool copy_bytes(void *user, const void *bytes, size_t size) {
    char **at = user;
    *at = (char *)memcpy(*at, bytes, size) + size;
    return true;
}

static graft_status read_external(const graft_graph *graph, const graft_tensor *tensor, char *bytes,
                                  size_t size, graft_arena *scratch) {
    /* The loader has checked only the locations that the file has. */
    if (!graph->model->path || !graft_lies_in_file(graph, tensor->location.data) || tensor->length < size)
        return GRAFT_ERR_UNSUPPORTED;
    const char *path = graft_path_beside(scratch, graph->model->path, tensor->location);
    return path ? graft_copy_range(path, tensor->offset, size, (graft_sink){copy_bytes, &bytes}, NULL)
                : GRAFT_ERR_NO_MEMORY;
}

const graft_shape_format graft_onnx_shape_format = {graft_onnx_shape_rule, stated, graft_onnx_is_described,
                                                    write_node, read_external};
