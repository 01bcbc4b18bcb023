/* The collections that describe v1 conds and loops. A context names its pivots, entries and exits, which must
 * stay, and lists every tensor within it. TensorFlow refuses a list with a name that is gone, and keeping
 * them all would leave nothing to move, so the list follows the graph instead. */
#include "base/keys.h"
#include "formats/protobuf/schema.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

enum { CONTEXT_NAME = 1, VALUES_INNER = 1, VALUES_OUTER };
enum { WHILE_EXIT = 8 };

const ProtobufCMessageDescriptor *graft_tf_context_type(graft_string key) {
    return graft_string_is(key, "cond_context")    ? &graft_tf__cond_context_def__descriptor
           : graft_string_is(key, "while_context") ? &graft_tf__while_context_def__descriptor
                                                   : NULL;
}

/* NULL unless the item is a well-formed context. */
static const ProtobufCMessageDescriptor *context_type(graft_string key, graft_string item) {
    const ProtobufCMessageDescriptor *type = graft_tf_context_type(key);
    bool irregular = false;
    return type && graft_message_check(type, item, 0, &irregular, NULL) == GRAFT_OK ? type : NULL;
}

static void hold_names(graft_graph *graph, const ProtobufCMessageDescriptor *type, graft_string message) {
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            hold_names(graph, known->descriptor, field.bytes);
        /* The first field is the context's own name, a listed tensor, or the outer tensor of an entry. */
        else if (known && known->type == PROTOBUF_C_TYPE_BYTES && known->id != CONTEXT_NAME)
            graft_tf_hold(graph, GRAFT_MAIN, field.bytes);
    }
}

bool graft_tf_hold_context(graft_graph *graph, graft_string key, graft_string item) {
    const ProtobufCMessageDescriptor *type = context_type(key, item);
    if (type)
        hold_names(graph, type, item);
    return type != NULL;
}

static bool is_new(const graft_node *node) {
    return !node->source_size || node->state & GRAFT_TF_FROM_FUNCTION;
}

/* The node that a context's list means, or 0 if it is gone. A new one may only have taken over its name. */
static uint32_t listed_node(const graft_graph *graph, graft_string name) {
    uint32_t id = graft_tf_named_node(graph, GRAFT_MAIN, name);
    return is_new(graft_node_at(graph, id)) ? 0 : id;
}

static bool is_gone(const graft_graph *graph, const graft_field *value) {
    if (value->tag == GRAFT_BYTES_TAG(VALUES_OUTER))
        return !listed_node(graph, graft_last_bytes(value->bytes, TF_ENTRY_KEY));
    return value->tag == GRAFT_BYTES_TAG(VALUES_INNER) && !listed_node(graph, value->bytes);
}

/* Numbers each node once, in order of arrival. */
static void add_node(graft_emitter *emitter, graft_tuples *nodes, uint32_t node) {
    emitter->failed |= !GRAFT_INTERN_KEY(emitter->scratch, nodes, node);
}

static void add_new_users(graft_emitter *emitter, const graft_graph *graph, uint32_t first_edge,
                          graft_tuples *nodes) {
    GRAFT_EACH_EDGE_FROM (edge, graph, first_edge) {
        const graft_node *user = graft_node_at(graph, graph->edges.items[edge].to);
        if (!graft_is_rim(user) && is_new(user))
            add_node(emitter, nodes, graph->edges.items[edge].to);
    }
}

/* A node that graft added is in the context of what it reads or waits for. TensorFlow must know that to
 * differentiate it. `owner` is the context's message. */
static void emit_new_values(graft_emitter *emitter, const graft_graph *graph, graft_string values,
                            graft_string owner) {
    graft_tuples nodes = {0};
    GRAFT_EACH_BYTES (entry, values, VALUES_OUTER)
        add_node(emitter, &nodes, listed_node(graph, graft_last_bytes(entry, TF_ENTRY_KEY)));
    GRAFT_EACH_BYTES (name, owner, WHILE_EXIT)
        add_node(emitter, &nodes, listed_node(graph, name));
    add_node(emitter, &nodes, 0);
    uint32_t first_inner = nodes.list.count;
    GRAFT_EACH_BYTES (name, values, VALUES_INNER)
        add_node(emitter, &nodes, listed_node(graph, name));
    for (uint32_t i = first_inner, first_new = nodes.list.count; i < nodes.list.count; i++) {
        const graft_node *node = graft_node_at(graph, GRAFT_KEY_AT(uint32_t, &nodes, i + 1));
        add_new_users(emitter, graph, node->first_waiter, &nodes);
        for (uint32_t index = 0; index < node->port_count; index++) {
            add_new_users(emitter, graph, graph->ports.items[node->first_port + index].first_reader, &nodes);
            if (i < first_new)
                continue;
            graft_string name =
                graft_string_format(emitter->scratch, "%.*s:%u", GRAFT_FMT(graft_name_of(node)), index);
            emitter->failed |= !name.data;
            graft_emit_bytes(emitter, VALUES_INNER, name.data ? name : GRAFT_S(""));
        }
    }
}

static void emit_context(graft_emitter *emitter, const graft_graph *graph, uint32_t number,
                         const ProtobufCMessageDescriptor *type, graft_string message, graft_string owner) {
    graft_open_field open = graft_emit_open(emitter, number);
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        if (type == &graft_tf__values_def__descriptor && is_gone(graph, &field))
            continue;
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            emit_context(emitter, graph, known->id, known->descriptor, field.bytes, message);
        else
            graft_emit_raw(emitter, graft_field_record(&field));
    }
    if (type == &graft_tf__values_def__descriptor)
        emit_new_values(emitter, graph, message, owner);
    graft_emit_close(emitter, open);
}

void graft_tf_emit_collection(graft_emitter *emitter, const graft_graph *graph, graft_string entry) {
    graft_string key = graft_last_bytes(entry, TF_ENTRY_KEY),
                 items = graft_last_bytes(graft_last_bytes(entry, TF_ENTRY_VALUE), TF_COLLECTION_BYTES);
    if (!items.size || !context_type(key, GRAFT_S(""))) {
        graft_emit_bytes(emitter, TF_META_COLLECTION, entry);
        return;
    }
    graft_open_field whole = graft_emit_open(emitter, TF_META_COLLECTION);
    graft_emit_bytes(emitter, TF_ENTRY_KEY, key);
    graft_open_field value = graft_emit_open(emitter, TF_ENTRY_VALUE);
    graft_open_field list = graft_emit_open(emitter, TF_COLLECTION_BYTES);
    GRAFT_EACH_BYTES (item, items, TF_COLLECTION_ITEM) {
        const ProtobufCMessageDescriptor *type = context_type(key, item);
        if (type)
            emit_context(emitter, graph, TF_COLLECTION_ITEM, type, item, (graft_string){0});
        else
            graft_emit_bytes(emitter, TF_COLLECTION_ITEM, item);
    }
    graft_emit_close(emitter, list);
    graft_emit_close(emitter, value);
    graft_emit_close(emitter, whole);
}
