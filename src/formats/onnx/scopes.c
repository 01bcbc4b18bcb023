/* The PyTorch modules that a node came from, which the exporter notes in its metadata. */
#include "formats/onnx/onnx.h"
#include "formats/protobuf/encoder.h"
#include "graph/journal.h"

#define SCOPES_KEY "pkg.torch.onnx.name_scopes"

/* PyTorch writes a Python list: the modules from the outermost on, each by its whole path, and last the name
 * of the operation, as in ['', 'model', 'model.layers.0', 'add_5']. */
static bool read_scopes(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                        graft_onnx_strings *scopes) {
    graft_string list = {0}, between, scope;
    GRAFT_EACH_BYTES (entry, graft_onnx_node_proto(graft_node_at(graph, node.raw)), ONNX_NODE_METADATA)
        if (graft_string_is(graft_last_bytes(entry, ONNX_ENTRY_KEY), SCOPES_KEY))
            list = graft_last_bytes(entry, ONNX_ENTRY_VALUE);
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
        !graft_encoder_open(encoder, ONNX_NODE_METADATA, &entry) ||
        !graft_encoder_open(encoder, ONNX_ENTRY_KEY, &key) || !graft_buffer_append(out, GRAFT_S(SCOPES_KEY)))
        return false;
    graft_encoder_close(encoder, key);
    bool done =
        graft_encoder_open(encoder, ONNX_ENTRY_VALUE, &value) && graft_buffer_append(out, GRAFT_S("['"));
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
