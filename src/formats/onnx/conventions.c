/* What ONNX's documents and exporters go by, beyond the schemas. */
#include "formats/onnx/onnx.h"
#include "formats/protobuf/encoder.h"
#include "graft/shapes.h"
#include "graph/journal.h"

#define SCOPES_KEY "pkg.torch.onnx.name_scopes"

enum { NODE_METADATA = 9, ENTRY_KEY = 1, ENTRY_VALUE };

/* ONNX Runtime's lists of ops write "domain:Op", and its messages "domain::Op". */
graft_string graft_onnx_respell_op(void *state, graft_string spelling, char *room, size_t room_size) {
    graft_string type = spelling, domain;
    (void)state;
    if (!graft_string_split(&type, ':', &domain) || !type.size || spelling.size > room_size)
        return spelling;
    type = graft_string_from(type, type.data[0] == ':');
    if (!graft_onnx_plain_domain(domain).size)
        return type;
    memcpy(room, domain.data, domain.size);
    room[domain.size] = '.';
    memcpy(room + domain.size + 1, type.data, type.size);
    return (graft_string){room, domain.size + 1 + type.size};
}

static graft_status kernel_of_weights(const graft_graph *graph, graft_node_id node, graft_shapes *shapes,
                                      graft_arena *storage, graft_attr *attr, graft_error *err) {
    bool is_quantized = graft_string_is(graft_node_op(graph, node), "QLinearConv");
    graft_port weights = graft_node_input(graph, node, is_quantized ? 3 : 1);
    graft_inferred inferred = {0};
    if (weights.node.raw)
        GRAFT_TRY(graft_shapes_of(shapes, weights, storage, &inferred, err));
    if (inferred.shape.rank > 2 && graft_shape_elements(inferred.shape) >= 0)
        *attr = graft_attr_list_of("kernel_shape", GRAFT_ATTR_INT, inferred.shape.dims + 2,
                                   (size_t)inferred.shape.rank - 2);
    return GRAFT_OK;
}

/* The schemas cannot give these defaults, which have an item for each axis. */
graft_status graft_onnx_implied_attr(void *state, const graft_graph *graph, graft_node_id node,
                                     graft_string name, graft_shapes *shapes, graft_arena *storage,
                                     graft_attr *attr, graft_error *err) {
    static const int64_t zero = 0, one = 1;
    graft_attr padding = {0};
    if (!graft_onnx_declared_attr(state, graft_node_op(graph, node), name).size)
        return GRAFT_OK;
    if (graft_string_is(name, "kernel_shape"))
        return kernel_of_weights(graph, node, shapes, storage, attr, err);
    GRAFT_TRY(
        graft_own_attr(graph, graft_node_at(graph, node.raw), GRAFT_S("auto_pad"), storage, &padding, err));
    bool pads_itself = padding.kind == GRAFT_ATTR_STRING && padding.count &&
                       graft_starts_with(padding.as.strings[0], GRAFT_S("SAME"));
    if (graft_string_is(name, "strides") || graft_string_is(name, "dilations"))
        *attr = graft_attr_of("", GRAFT_ATTR_INT, &one);
    else if (graft_string_is(name, "output_padding") || (graft_string_is(name, "pads") && !pads_itself))
        *attr = graft_attr_of("", GRAFT_ATTR_INT, &zero);
    return GRAFT_OK;
}

/* PyTorch writes a Python list: the modules from the outermost on, each by its whole path, and last the name
 * of the operation, as in ['', 'model', 'model.layers.0', 'add_5']. */
static bool read_scopes(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                        graft_onnx_strings *scopes) {
    graft_string list = {0}, between, scope;
    GRAFT_EACH_BYTES (entry, graft_onnx_node_proto(graft_node_at(graph, node.raw)), NODE_METADATA)
        if (graft_string_is(graft_last_bytes(entry, ENTRY_KEY), SCOPES_KEY))
            list = graft_last_bytes(entry, ENTRY_VALUE);
    while (graft_string_split(&list, '\'', &between) && graft_string_split(&list, '\'', &scope))
        if (scope.size && !GRAFT_PUSH(storage, scopes, scope))
            return false;
    if (scopes->count < 2)
        return true;
    graft_string *last = &scopes->items[scopes->count - 1];
    *last = graft_string_format(storage, "%.*s.%.*s", GRAFT_FMT(last[-1]), GRAFT_FMT(*last));
    return last->data != NULL;
}

/* The exporter's own optimiser writes no list for the nodes that it makes, such as a convolution with a batch
 * norm folded in. Their weights are still named after the module; with none, they go with what they read. */
static bool recover_scopes(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                           graft_onnx_strings *scopes) {
    graft_port data = graft_node_input(graph, node, 0), weights = graft_node_input(graph, node, 1);
    graft_string path = weights.node.raw ? graft_port_name(graph, weights) : (graft_string){0};
    if (!graft_ends_with(path, GRAFT_S(".weight")))
        return !data.node.raw || read_scopes(graph, data.node, storage, scopes);
    for (size_t end = 1; end <= path.size; end++)
        if ((end == path.size || path.data[end] == '.') &&
            !GRAFT_PUSH(storage, scopes, (graft_string){path.data, end}))
            return false;
    return true;
}

graft_status graft_onnx_scopes(void *state, const graft_graph *graph, graft_node_id node,
                               graft_arena *storage, const graft_string **out_scopes, size_t *out_count,
                               graft_error *err) {
    graft_onnx_strings scopes = {0};
    (void)state;
    GRAFT_NEED(read_scopes(graph, node, storage, &scopes));
    if (!scopes.count && graft_starts_with(graft_node_name(graph, node), GRAFT_S("node_")))
        GRAFT_NEED(recover_scopes(graph, node, storage, &scopes));
    *out_scopes = scopes.items;
    *out_count = scopes.count;
    return GRAFT_OK;
}

static bool encode_scopes(graft_encoder *encoder, const graft_string *scopes, size_t count) {
    graft_buffer *out = &encoder->buffer;
    uint32_t record, entry, key, value;
    if (!graft_encoder_open(encoder, ONNX_GRAPH_NODE, &record) ||
        !graft_encoder_open(encoder, NODE_METADATA, &entry) ||
        !graft_encoder_open(encoder, ENTRY_KEY, &key) || !graft_buffer_append(out, GRAFT_S(SCOPES_KEY)))
        return false;
    graft_encoder_close(encoder, key);
    bool done = graft_encoder_open(encoder, ENTRY_VALUE, &value) && graft_buffer_append(out, GRAFT_S("['"));
    for (size_t i = 0; done && i < count; i++)
        done = graft_buffer_append(out, GRAFT_S("', '")) &&
               graft_buffer_append(
                   out, graft_string_from(scopes[i], i && i + 1 == count ? scopes[i - 1].size + 1 : 0));
    if (!done || !graft_buffer_append(out, GRAFT_S("']")))
        return false;
    graft_encoder_close(encoder, value);
    graft_encoder_close(encoder, entry);
    graft_encoder_close(encoder, record);
    return true;
}

/* The node gets a record that holds only the list, and which the saver then writes with its other fields. */
graft_status graft_onnx_set_scopes(void *state, graft_graph *graph, graft_node_id id,
                                   const graft_string *scopes, size_t count, graft_error *err) {
    graft_encoder encoder = {{&graph->arena}};
    graft_string record;
    (void)state;
    if (graft_node_at(graph, id.raw)->source_size || graft_node_traits(graph, id) & GRAFT_TRAIT_CONSTANT)
        return GRAFT_OK;
    GRAFT_NEED(encode_scopes(&encoder, scopes, count));
    GRAFT_TRY(graft_encoder_finish(&encoder, &record, err));
    graft_node *node = graft_write_node(graph, id.raw, GRAFT_EDITED_FIELDS | GRAFT_EDITED_INPUTS);
    GRAFT_NEED(node);
    node->source = record.data;
    node->source_size = (uint32_t)record.size;
    return GRAFT_OK;
}
